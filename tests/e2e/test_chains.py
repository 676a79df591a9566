"""Chains of incremental tars, as GNU tar writes and restores them."""

import os
import random
import shutil
import subprocess
import time

import pytest
from support.archive import POISON, YES

TICK = 0.012  # tar compares times by the kernel's coarse clock
ANY = (0, 3, 4)


class Chain:
    def __init__(self, memcase, *options):
        self.folder, self.options = memcase.folder, options
        self.agent = self.folder / "agent"
        self.write("FACTS.md", "Likes rye bread")
        self.write("notes/TRIPS.md", "Prefers the window seat")

    def write(self, name, *lines):
        (self.agent / name).parent.mkdir(parents=True, exist_ok=True)
        (self.agent / name).write_text("".join(f"- {line}\n" for line in lines))

    def tar(self, name, *options, keep=True, paths=("agent",)):
        """Without `keep` it is a differential: the next one does not build on it."""
        time.sleep(TICK)
        state = "state" if keep else shutil.copy(self.folder / "state", self.folder / "spent")
        (self.folder / "b" / name).parent.mkdir(parents=True, exist_ok=True)
        command = ["tar", "-g", state, *self.options, *options, "-caf", f"b/{name}", *paths]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        time.sleep(TICK)
        return tree(self.agent)


def tree(folder):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()

    return {str(path.relative_to(folder)): content(path) for path in folder.rglob("*")}


def restored(memcase, name, *options):
    shutil.rmtree(memcase.folder / "out", ignore_errors=True)
    memcase("restore", f"b/{name}", "--into", "out", *options, *YES)
    return tree(memcase.folder / "out" / "agent")


def verdicts(memcase, path="b"):
    found = memcase.json("check", path, exit=ANY)
    return {b["path"].removeprefix("b/"): b["verdict"] for b in found["backups"]}, found


@pytest.mark.parametrize(("form", "ending"), [("gnu", "tar.gz"), ("posix", "tar")])
def test_an_increment_stands_for_its_whole_tree(memcase, listed, form, ending):
    chain = Chain(memcase, f"--format={form}")
    chain.write("x" * 120 + "/OLD.md", "Kept a cat")
    (chain.agent / "link").symlink_to("FACTS.md")
    chain.tar(f"sun.{ending}")
    chain.write("PLANS.md", "Books the train")
    (chain.agent / "notes").rename(chain.agent / "moved")
    chain.tar(f"mon.{ending}")
    (chain.agent / "PLANS.md").unlink()
    last = chain.tar(f"tue.{ending}")
    each, found = verdicts(memcase)
    assert list(each.items()) == [(f"{day}.{ending}", "clean") for day in ("sun", "mon", "tue")]
    assert found["newest_clean"] == f"b/tue.{ending}"
    assert restored(memcase, f"tue.{ending}") == last


def test_folders_that_swap_their_names(memcase, listed):
    chain = Chain(memcase)
    chain.write("other/deep/TRIPS.md", "Books the train")
    chain.tar("full.tar")
    for old, new in [("notes", "aside"), ("other", "notes"), ("aside", "other")]:
        (chain.agent / old).rename(chain.agent / new)
    assert chain.tar("inc.tar") == restored(memcase, "inc.tar")


def test_text_that_a_later_increment_removed_still_counts(memcase, listed):
    chain = Chain(memcase)
    chain.tar("full.tar")
    chain.write("PLANS.md", "Books the train", POISON)
    chain.tar("inc1.tar")
    chain.write("FACTS.md", "Likes green tea")
    chain.tar("inc2.tar")
    (chain.agent / "PLANS.md").unlink()
    last = chain.tar("inc3.tar")
    each, found = verdicts(memcase)
    assert each.pop("inc3.tar") == "residue"
    assert each == {"full.tar": "clean", "inc1.tar": "live", "inc2.tar": "live"}
    assert found["newest_clean"] == "b/full.tar"
    assert restored(memcase, "inc2.tar")["PLANS.md"] == b"- Books the train\n"
    assert restored(memcase, "inc3.tar") == last


def test_a_differential_needs_only_its_base(memcase, listed):
    chain = Chain(memcase)
    chain.tar("a.tar")
    chain.write("PLANS.md", POISON)
    chain.write("FACTS.md", "Likes green tea")
    (chain.agent / "notes").rename(chain.agent / "moved")
    chain.tar("b.tar", keep=False)
    (chain.agent / "PLANS.md").unlink()
    last = chain.tar("c.tar", keep=False)
    assert verdicts(memcase)[0] == {"a.tar": "clean", "b.tar": "live", "c.tar": "clean"}
    assert restored(memcase, "c.tar") == last


@pytest.mark.sampled
@pytest.mark.parametrize("lost", ["full.tar", "inc1.tar", "inc2.tar"])
def test_an_increment_without_its_predecessor_is_not_whole(memcase, listed, lost):
    chain = Chain(memcase, "--format=posix")
    chain.tar("full.tar")
    chain.write("PLANS.md", "Books the train")
    chain.tar("inc1.tar")
    chain.write("FACTS.md", "Likes green tea")
    chain.tar("inc2.tar")
    chain.write("PLANS.md", "Books the ferry")
    chain.tar("inc3.tar")
    (memcase.folder / "b" / lost).unlink()
    each, found = verdicts(memcase)
    assert each["inc3.tar"] == "unreadable" and found["newest_clean"] != "b/inc3.tar"
    assert "not whole" in memcase("restore", "b/inc3.tar", "--into", "out", *YES, exit=3).stderr


def test_a_damaged_predecessor_spoils_the_chain(memcase, listed):
    chain = Chain(memcase)
    chain.tar("full.tar.gz")
    chain.write("PLANS.md", "Books the train")
    chain.tar("inc.tar.gz")
    full = memcase.folder / "b" / "full.tar.gz"
    full.write_bytes(full.read_bytes()[:-6])
    assert set(verdicts(memcase)[0].values()) == {"unreadable"}


@pytest.mark.sampled
@pytest.mark.parametrize("form", ["posix", "gnu"])
def test_excluded_files_and_files_named_by_themselves(memcase, listed, form):
    chain = Chain(memcase, f"--format={form}", "--exclude=*.wav")
    (memcase.folder / "USER.md").write_text("- Lives by the sea\n")
    chain.write("a.wav")
    chain.tar("2026-03-01/agent-full.tar", paths=("agent", "USER.md"))
    chain.write("b.wav")
    chain.write("PLANS.md", "Books the train")
    last = chain.tar("2026-03-02/agent-inc.tar", paths=("agent", "USER.md"))
    assert verdicts(memcase)[1]["newest_clean"] == "b/2026-03-02/agent-inc.tar"
    assert set(last) - set(restored(memcase, "2026-03-02/agent-inc.tar")) == {"a.wav", "b.wav"}
    assert (memcase.folder / "out" / "USER.md").read_text() == "- Lives by the sea\n"


def test_another_agent_s_tar_is_no_predecessor(memcase, listed):
    chain = Chain(memcase)
    chain.tar("agent1-full.tar")
    (memcase.folder / "state").unlink()
    chain.tar("agent2-full.tar")
    chain.write("PLANS.md", "Books the train")
    chain.tar("agent2-inc.tar")
    assert verdicts(memcase, "b/agent2-inc.tar")[0] == {"agent2-inc.tar": "clean"}
    (memcase.folder / "b" / "agent2-full.tar").unlink()
    assert verdicts(memcase, "b/agent2-inc.tar")[0] == {"agent2-inc.tar": "unreadable"}


def test_each_increment_is_recorded_whole(memcase):
    chain = Chain(memcase)
    chain.tar("full.tar")
    chain.write("FACTS.md", "Likes green tea")
    chain.tar("inc.tar")
    assert [record["text"] for record in memcase.records("b/inc.tar")] == ["Likes green tea"]
    memcase("init", "agent")
    full, increment = memcase.json("add", "b")["backups"]
    assert increment["path"] == "b/inc.tar" and increment["snapshot"] == 2
    assert {s["name"] for s in increment["stores"]} == {s["name"] for s in full["stores"]}
    assert len(increment["stores"]) == 2 and increment["unmatched"] == []
    assert memcase.json("check")["newest_clean"] == "b/inc.tar"


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(20))
def test_random_changes_are_restored_as_they_were(memcase, listed, seed):
    dice = random.Random(seed)
    chain = Chain(memcase, f"--format={dice.choice(['gnu', 'posix'])}")
    trees = {"n0.tar": chain.tar("n0.tar")}
    for step in range(1, 5):
        for change in range(dice.randrange(4)):
            files, name = sorted(chain.agent.rglob("*.md")), f"n{step}{change}"
            folders = sorted(path for path in chain.agent.iterdir() if path.is_dir())
            act = dice.choice(["new", "new", "edit", "delete", "rename"])
            if act == "edit":
                dice.choice(files).write_text(f"- Changed in {name}\n")
            elif act == "delete" and len(files) > 1:
                dice.choice(files).unlink()
            elif act == "rename":
                dice.choice(folders).rename(chain.agent / name)
            else:
                chain.write(f"{dice.choice(['.', 'notes', name + '/deep'])}/{name}.md", name)
        trees[f"n{step}.tar"] = chain.tar(f"n{step}.tar")
    for name, expected in trees.items():
        assert restored(memcase, name) == expected, name
