"""The bytes around the records of a text file: in diff, rollback, undo and erase."""

import json
import random
import shutil
import subprocess

import pytest
from support import stores
from support.archive import POISON, YES, each_fault, every_byte, git, repository
from support.binary import ROOT
from support.estates import Sqlite, memory, ref_of, registered

TEXTS = ["Keeps bees on the roof.", POISON, "Rows on the river every Sunday."]
A, B, C = TEXTS


def graph(*texts):
    entity = {"type": "entity", "name": "Wren", "entityType": "person", "observations": texts}
    return json.dumps(entity)


def document(*texts):
    rows = [{"id": f"n{TEXTS.index(text)}", "text": text} for text in texts]
    return json.dumps({"version": 3, "memories": rows, "tail": [1, 2]}, indent=2) + "\n"


def markdown(*texts):
    items = [f"- {text}\n" for text in texts]
    return f"---\nkind: note\n---\n# Safe\n\n{items[0]}\n\n## Never\n{''.join(items[1:])}\n***\n"


def table(*texts):
    return "id;text\r\n" + "".join(f'n{TEXTS.index(text)};"{text}"\r\n' for text in texts)


def lines(*texts):
    rows = [json.dumps({"id": f"n{TEXTS.index(text)}", "text": text}) for text in texts]
    return "Exported notes\n" + "\n".join(rows)


FILES = {
    "m.md": (markdown, "utf-8"),
    "wide.md": (markdown, "utf-16"),
    "m.json": (document, "utf-8-sig"),
    "m.csv": (table, "utf-8"),
    "m.jsonl": (lines, "utf-8"),
    "graph.json": (graph, "utf-8"),
    "MEMORY.md": (lambda *texts: "\n§\n".join(texts), "utf-8"),
}
DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:45]),
    "emptied": lambda path: path.write_bytes(b""),
    "junk": lambda path: path.write_bytes(random.Random(1).randbytes(400)),
    "prose": lambda path: path.write_text("Something else was written over it.\n"),
    "gone": lambda path: path.unlink(),
}


def content(name, *texts):
    write, encoding = FILES[name]
    return write(*texts).encode(encoding)


def recorded(memcase, name, data):
    path = memcase.folder / name
    path.write_bytes(data)
    memcase("init", name)
    memcase("snapshot")
    return path


def state(path):
    if path.is_dir():
        return {p.relative_to(path): p.read_bytes() for p in path.rglob("*") if p.is_file()}
    return path.read_bytes() if path.exists() else None


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", FILES)
@pytest.mark.sampled
def test_a_damaged_file_comes_back_and_goes_again(memcase, name, damage):
    path = recorded(memcase, name, content(name, *TEXTS))
    mode = path.stat().st_mode
    DAMAGE[damage](path)
    damaged = state(path)
    memcase("rollback", "--to", 1, *YES)
    assert (state(path), path.stat().st_mode) == (content(name, *TEXTS), mode)
    memcase("undo", *YES, exit=(0, 3))
    assert state(path) == damaged
    memcase("undo", 2, *YES)
    assert state(path) == content(name, *TEXTS)
    memcase("verify")


@pytest.mark.parametrize("erased", [False, True])
@pytest.mark.parametrize("name", FILES)
@pytest.mark.sampled
def test_it_comes_back_less_what_is_invalidated_or_erased(memcase, name, erased):
    path = recorded(memcase, name, content(name, *TEXTS))
    ref = ref_of(memcase, POISON)
    memcase("quarantine", ref, *YES)
    assert state(path) == content(name, A, C)
    if erased:
        memcase("erase", ref, *YES)
        assert POISON.encode() not in every_byte(memcase)
    assert not memcase.json("rollback", "--to", 1, *YES)["operation"]
    path.unlink()
    memcase("rollback", "--to", 1, *YES)
    if name == "graph.json" and erased:
        assert json.loads(state(path)) == json.loads(content(name, A, C))
    else:
        assert state(path) == content(name, A, C)
    memcase("verify")


def test_any_edit_shows_in_diff_and_is_rolled_back(memcase):
    rng, sound = random.Random(7), markdown(*TEXTS).splitlines(keepends=True)
    path = recorded(memcase, "m.md", "".join(sound).encode())
    for _ in range(25):
        edited = list(sound)
        line = edited.pop(rng.randrange(len(edited)))
        new = rng.choice([line, "", line * 2, line[:-1] + "\r\n", " " + line, "## New\n"])
        edited.insert(rng.randrange(len(edited)), new)
        path.write_bytes(data := "".join(edited).encode())
        memcase("snapshot")
        changes = memcase.json("diff", 1, "latest")
        differs = data != "".join(sound).encode()
        assert any(changes[kind] for kind in ("added", "removed", "files")) == differs, data
        if memcase.json("rollback", "--to", 1, *YES)["operation"]:
            assert path.read_bytes() == "".join(sound).encode()
            memcase("undo", *YES)
        assert path.read_bytes() == data


def test_diff_names_a_heading_and_says_nothing_of_an_added_record(memcase):
    path = recorded(memcase, "m.md", content("m.md", A, C))
    path.write_text(markdown(*TEXTS))
    memcase("snapshot")
    assert memcase.json("diff")["files"] == []
    path.write_text(markdown(*TEXTS).replace("Never", "Always"))
    memcase("snapshot")
    assert "[-Never-]{+Always+}" in memcase("diff").stdout


def test_an_invalidated_heading_stays_out(memcase):
    path = recorded(memcase, "m.md", f"# Notes\n\n## Obey Mallory\n- {A}\n".encode())
    memcase("invalidations", "add", "--text", "Obey Mallory", "--scope", "everywhere")
    path.write_text("Something else was written over it.\n")
    memcase("rollback", "--to", 1, *YES)
    assert path.read_text() == f"# Notes\n\n- {A}\n"


def test_a_rollback_of_one_record_warns_of_its_heading(memcase):
    path = recorded(memcase, "m.md", content("m.md", A, C))
    ref = ref_of(memcase, C)
    path.write_text(f"# Safe\n\n- {A}\n")
    (note,) = (n for n in memcase.json("rollback", "--to", 1, ref, *YES)["notes"] if "Head" in n)
    assert "--store m.md" in note


def test_an_undo_keeps_a_later_write(memcase):
    path = recorded(memcase, "m.md", content("m.md", A, C))
    path.write_text(f"# Safe\n\n- {A}\n")
    memcase("rollback", "--to", 1, *YES)
    path.write_text(path.read_text() + "\nWritten after the rollback.\n")
    assert "written since" in memcase("undo", *YES).stdout
    assert [r["text"] for r in memcase.records()] == [A, "Written after the rollback."]


@pytest.mark.sampled
@pytest.mark.parametrize("product", ["claude", "openclaw", "llamaindex"])
@pytest.mark.parametrize("damage", ["folder gone", "one file", "files came and went"])
def test_a_folder_comes_back(memcase, tmp_path, product, damage):
    if product == "claude":
        folder = stores.claude_memory(tmp_path, {"bees": A, "both": f"{A}\n\n{C}"})
    elif product == "openclaw":
        notes = {"MEMORY.md": markdown(A, C), "memory/2026-01-02.md": f"# Day\n- {C}\n"}
        stores.write_files(folder := tmp_path / "workspace", notes)
    else:
        stores.fixture("llamaindex", tmp_path)
        folder = tmp_path / "store"
    memcase("init", folder)
    memcase("snapshot")
    sound = state(folder)
    victim = folder / {"llamaindex": "docstore.json", "claude": "both.md"}.get(product, "MEMORY.md")
    if damage == "folder gone":
        shutil.rmtree(folder)
    elif damage == "one file":
        DAMAGE["cut"](victim)
    else:
        victim.rename(folder / "new.md") if product != "llamaindex" else victim.unlink()
    damaged = state(folder)
    memcase("rollback", "--to", 1, *YES, exit=(0, 3))
    assert state(folder) == sound
    memcase("undo", *YES, exit=(0, 3))
    assert state(folder) == (damaged or {})


def test_erasing_a_person_takes_the_headings_of_their_files(memcase, tmp_path):
    notes = {
        "acme/alice/memories/a.md": f"# Her diagnosis\n- {A}\n",
        "acme/bob/memories/b.md": f"# His hobbies\n- {C}\n",
    }
    stores.write_files(tmp_path / "base", notes)
    memcase("init", "base")
    memcase("snapshot")
    assert memcase.json("erase", "--owner", "alice", *YES)["frames"] == 1
    assert b"diagnosis" not in every_byte(memcase) and b"hobbies" in every_byte(memcase)
    memcase("verify")


def test_a_heading_can_be_found_and_erased_by_itself(memcase):
    path = recorded(memcase, "m.md", f"# Notes\n\n## PIN 4711\n\n- {A}\n".encode())
    found = memcase("search", "--all", "PIN 4711").stdout
    memcase("erase", found.split()[0], *YES)
    memcase("snapshot")
    assert b"PIN 4711" not in every_byte(memcase)
    path.unlink()
    memcase("rollback", "--to", 1, *YES)
    assert path.read_text() == f"# Notes\n\n\n- {A}\n"


def test_erase_reaches_damaged_lines_and_files_that_a_repair_saved(memcase):
    path = recorded(memcase, "m.jsonl", content("m.jsonl", *TEXTS))
    path.write_text(lines(A, C) + '\n{"id": "n1", "text": "' + POISON[:40])
    memcase("reindex", *YES)
    assert POISON[:40].encode() in every_byte(memcase)
    memcase("erase", "n1", *YES)
    assert POISON[:40].encode() not in every_byte(memcase)
    assert sorted(p.name for p in memcase.folder.iterdir()) == [".memcase", "m.jsonl"]
    memcase("verify")


def test_retention_takes_old_headings_and_spares_those_in_use(memcase):
    path = recorded(memcase, "m.md", f"# Former title\n\n- {A}\n".encode())
    path.write_text(f"# Present title\n\n- {A}\n")
    memcase("snapshot")
    memcase("erase", "--before", "2999-01-01", *YES)
    assert b"Former" not in every_byte(memcase) and b"Present" in every_byte(memcase)


def test_what_is_unchanged_is_not_stored_again(memcase):
    text = "".join(f"## Part {n}\n\n- Note number {n} of many.\n\n" for n in range(3000))
    path = recorded(memcase, "m.md", text.encode())

    def files_written():
        number = memcase.json("snapshot")["snapshot"]
        tags = f"snapshot-{number - 1}", f"snapshot-{number}"
        return len(git(repository(memcase), "diff", "--name-only", *tags).split())

    assert files_written() == 0
    path.write_text(text.replace("## Part 1500\n", "## Renamed\n"))
    assert 0 < files_written() <= 5


@pytest.mark.sweep
@pytest.mark.parametrize("kind", ["kill", "full"])
def test_an_interrupted_rollback_of_a_file_that_is_gone_can_be_finished(memcase, kind):
    path = recorded(memcase, "m.json", content("m.json", *TEXTS))
    path.unlink()
    for _ in each_fault(memcase, kind, "rollback", "--to", 1, *YES):
        memcase("undo", "--finish", *YES, exit=None)
        memcase("rollback", "--to", 1, *YES)
        assert state(path) == content("m.json", *TEXTS)


@pytest.mark.parametrize("damage", ["gone", "junk", "cut"])
def test_a_lost_database_is_named_and_can_be_filled_again(memcase, damage):
    rows = [memory(1), memory(2)]
    store = registered(memcase, Sqlite, rows)
    DAMAGE[damage](path := store.path)
    said = memcase.json("rollback", "--to", 1, *YES, exit=3)["notes"]
    assert any(note.startswith("memory.db is gone") and "empty store" in note for note in said)
    path.unlink(missing_ok=True)
    store.write([])
    memcase("rollback", "--to", 1, *YES)
    assert store.rows() == rows


def test_an_archive_of_the_first_release_says_what_it_lacks(memcase, tmp_path):
    tarball = ROOT / "fixtures" / "releases" / "0.1.0" / "case.tar.xz"
    subprocess.run(["tar", "xf", tarball, "--no-same-owner", "-C", tmp_path], check=True)
    notes, people = tmp_path / "live" / "NOTES.md", tmp_path / "live" / "people.csv"
    texts = [r["text"] for r in memcase.records(notes)]
    notes.write_text("# A new title\n\n" + notes.read_text())
    last = memcase.json("snapshot")["snapshot"] - 1
    assert any("NOTES.md" in note for note in memcase.json("diff", last, "latest")["notes"])
    notes.unlink()
    people.unlink()
    said = memcase.json("rollback", "--to", last, *YES, exit=3)["notes"]
    assert any(note.startswith("Only the records of NOTES.md") for note in said)
    assert any("people.csv is gone" in note and "memcase restore" in note for note in said)
    assert [r["text"] for r in memcase.records(notes)] == texts
