"""An entry between section signs, and a part of a Claude Code topic, can go alone."""

import json
import random
import subprocess

import pytest
from support import stores
from support.archive import POISON, YES, back_up
from support.binary import ROOT
from support.estates import ref_of
from support.files import read_jsonl

A, B, C = "Keeps bees on the roof.", "Rows on the river every Sunday.", "Bakes rye bread."
FRONT = '---\nname: habits\ndescription: "What the user does in a week"\ntype: user\n---\n\n'
INDEX = "# Memory\n- [habits](habits.md) — the week\n"
TOPICS = ".claude/projects/-srv-shop/memory"


def registered(memcase, files):
    stores.write_files(memcase.folder / "home", files)
    memcase("init", "home")
    memcase("snapshot")
    return memcase.folder / "home" / next(iter(files))


def topic(memcase, body):
    return registered(memcase, {f"{TOPICS}/habits.md": FRONT + body, f"{TOPICS}/MEMORY.md": INDEX})


def test_the_sample_has_the_entries_that_hermes_reads(memcase, shared):
    sample = shared / "stores" / "hermes"
    wanted = [row["text"] for row in read_jsonl(sample / "expected.jsonl")]
    assert [r["text"] for r in memcase.records(sample / "store", exit=(0, 3))] == wanted


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.sampled
def test_entries_go_and_come_back_in_any_order(memcase, seed):
    rng = random.Random(seed)
    newline, tail = rng.choice(["\n", "\r\n"]), rng.choice([0, 1])
    shapes = ["{}", "- {}\n- and more", "# Title\n\n{}\n", "\n{}\n  indented"]
    entries = [rng.choice(shapes).format(f"Note {n} of § 4.") for n in range(4)]

    def text_of(kept):
        return ("\n§\n".join(kept) + "\n" * tail).replace("\n", newline).encode()

    name = ".hermes/memories/MEMORY.md"
    (path := memcase.folder / name).parent.mkdir(parents=True)
    path.write_bytes(text_of(entries))
    memcase("init", name)
    states = []
    for entry in rng.sample(entries, len(entries)):
        states.append(path.read_bytes())
        memcase("quarantine", ref_of(memcase, entry.strip()), *YES)
        entries.remove(entry)
        assert path.read_bytes().rstrip() == text_of(entries).rstrip()
    for before in reversed(states):
        memcase("undo", *YES)
        assert path.read_bytes() == before


def test_an_entry_goes_back_as_one_where_no_separator_is_left(memcase):
    path = registered(memcase, {"notes.txt": f"{A}\n§\n{POISON}\n"})
    ref = ref_of(memcase, POISON)
    memcase("quarantine", ref, *YES)
    assert path.read_text() == f"{A}\n"
    memcase("release", ref, *YES)
    assert path.read_text() == f"{A}\n§\n{POISON}\n"
    memcase("quarantine", ref, "--replace-with", "Two\n§\nentries", *YES, exit=2)
    memcase("quarantine", ref, "--replace-with", C, *YES)
    assert path.read_text() == f"{A}\n§\n{C}\n"


BODIES = {
    "item": (f"- {A}\n- {POISON}\n- {B}\n", f"- {A}\n- {B}\n"),
    "first of two": (f"{POISON}\n\n**Why:** {A}\n", f"\n**Why:** {A}\n"),
    "last of two": (f"## Week\n\n{A}\n\n{POISON}\n", f"## Week\n\n{A}\n\n"),
}


@pytest.mark.parametrize("body, left", BODIES.values(), ids=BODIES)
def test_a_part_of_a_topic_goes_alone(memcase, body, left):
    path = topic(memcase, body)
    backup = back_up(memcase.folder, "b.tar.gz", "home")
    ref = ref_of(memcase, POISON)
    for back in (["undo"], ["release", ref]):
        memcase("quarantine", ref, *YES)
        assert (path.read_text(), path.with_name("MEMORY.md").read_text()) == (FRONT + left, INDEX)
        assert not memcase.json("rollback", "--to", 1, *YES)["operation"]
        memcase(*back, *YES)
        assert path.read_text() == FRONT + body
    memcase("quarantine", ref, *YES)
    memcase("restore", backup, "--into", "out", *YES)
    (restored,) = (memcase.folder / "out").rglob("habits.md")
    assert restored.read_text() == FRONT + left


def test_the_index_line_goes_with_the_description(memcase):
    path = topic(memcase, f"- {A}\n- {B}\n")
    memcase("quarantine", ref_of(memcase, "What the user does in a week"), *YES)
    assert path.with_name("MEMORY.md").read_text() == "# Memory\n" and A in path.read_text()
    memcase("undo", *YES)
    assert path.with_name("MEMORY.md").read_text() == INDEX
    assert path.read_text() == FRONT + f"- {A}\n- {B}\n"


def test_a_topic_can_still_be_named_as_a_whole(memcase):
    path = topic(memcase, f"- {A}\n- {B}\n")
    memcase("quarantine", "habits.md", *YES)
    assert not path.exists() and path.with_name("MEMORY.md").read_text() == "# Memory\n"
    memcase("release", "habits.md", *YES)
    assert path.read_text() == FRONT + f"- {A}\n- {B}\n"
    assert path.with_name("MEMORY.md").read_text() == INDEX


def test_a_part_waits_for_its_topic(memcase):
    path = topic(memcase, f"{A}\n\n{B}\n")
    memcase("quarantine", first := ref_of(memcase, A), *YES)
    memcase("quarantine", rest := ref_of(memcase, B), *YES)
    assert not path.exists()
    assert "release that topic first" in memcase("release", first, *YES, exit=1).stderr
    memcase("release", rest, *YES)
    memcase("release", first, *YES)
    assert path.read_text() == FRONT + f"{A}\n\n{B}\n"


@pytest.fixture
def unsplit(tmp_path):
    """A case in which release 0.1.0 read each file as one record, and the refs that it gave."""
    tarball = ROOT / "fixtures" / "stores" / "unsplit-notes.tar.xz"
    subprocess.run(["tar", "xf", tarball, "--no-same-owner", "-C", tmp_path], check=True)
    return json.loads((tmp_path / "unsplit.json").read_text())


@pytest.mark.parametrize("kind", ["entries", "topic"])
class TestWhatTheFirstReleaseReadWhole:
    @staticmethod
    def case(memcase, unsplit, kind, use):
        said = unsplit[kind][use]
        return memcase.folder / said["path"], said["ref"], said["text"]

    def test_comes_out_of_quarantine(self, memcase, unsplit, kind):
        path, ref, text = self.case(memcase, unsplit, kind, "quarantined")
        memcase("release", ref, *YES)
        assert path.read_text() == text
        memcase("undo", *YES)
        assert not path.exists() or not path.read_text().strip()

    def test_stays_out_of_a_restore(self, memcase, unsplit, kind):
        path, _, _ = self.case(memcase, unsplit, kind, "quarantined")
        memcase("restore", "before.tar.gz", "--into", "out", *YES)
        (restored,) = (memcase.folder / "out").rglob(path.name)
        assert "quarantined" not in restored.read_text().split("---")[-1]

    @pytest.mark.parametrize("by", ["ref", "verdict"])
    def test_can_be_taken_out(self, memcase, unsplit, kind, by):
        path, ref, text = self.case(memcase, unsplit, kind, "poison")
        memcase("quarantine", ref if by == "ref" else "--confirmed", *YES)
        assert not path.exists() or not path.read_text().strip()
        memcase("undo", *YES)
        assert path.read_text() == text

    def test_stays_innocent(self, memcase, unsplit, kind):
        path, _, _ = self.case(memcase, unsplit, kind, "innocent")
        findings = memcase.json("audit", exit=(0, 4))["findings"]
        flagged = {record["path"] for finding in findings for record in finding["records"]}
        assert flagged and not any(name.endswith(path.name) for name in flagged)

    def test_is_rolled_back_by_its_parts(self, memcase, unsplit, kind):
        path, _, text = self.case(memcase, unsplit, kind, "plain")
        assert not memcase.json("rollback", "--to", 1, *YES)["operation"]
        path.write_text(text.replace("second", "other"))
        changes = memcase.json("rollback", "--to", 1, *YES)["records"]
        assert sorted(r["change"] for r in changes) == ["removed", "restored"]
        assert path.read_text() == text
