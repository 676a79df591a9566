"""Every command gets one answer to whether the archive's list may be trusted."""

import json
import shutil

import pytest
from support.archive import POISON, YES, amend, back_up, notes
from support.backups import BAD, GOOD
from support.files import digests, sql, write_jsonl, write_sqlite
from support.terminal import Terminal

DISTRUST = "list is not trusted"


def remove(pattern):
    return lambda work: shutil.rmtree(sorted(work.glob(f"000000/*/{pattern}"))[-1])


def rewrite(pattern, old, new):
    def change(work):
        path = next(p for p in sorted(work.glob(f"000000/{pattern}")) if old in p.read_text())
        path.write_text(path.read_text().replace(old, new))

    return change


@pytest.fixture
def damaged(memcase):
    """A frozen store whose poison was quarantined, and a ledger that has lost the list's sheet."""
    write_sqlite(memcase.folder / "live" / "memory.db", [GOOD, BAD])
    back_up(memcase.folder, "backups/2026-01-01.tgz", "live")
    memcase("init", "live", "backups")
    memcase("quarantine", "bad", *YES)
    memcase("freeze", *YES)
    amend(memcase, "ledger", remove("list"))


def test_nothing_is_judged_or_changed_by_it(memcase, damaged):
    before = digests(memcase.folder), memcase.json("log")["head"]
    for command in (
        "audit",
        "trace good",
        "check",
        "gate",
        "gate --held",
        "invalidations list",
        "invalidations add good",
        "mark innocent bad",
        "erase bad --yes",
        "quarantine good --yes",
        "release bad --yes",
        "rollback --to 1 --yes",
        "reindex --yes",
        "undo 1 --yes",
        "restore backups/2026-01-01.tgz --into out --yes",
    ):
        assert DISTRUST in memcase(*command.split(), exit=5).stderr, command
    assert (digests(memcase.folder), memcase.json("log")["head"]) == before


def test_what_only_looks_says_so_and_conceals_every_text(memcase, damaged):
    for command, exit in (
        ("status", 5),
        ("report", 5),
        ("verify", 5),
        ("log", 0),
        ("show bad", 0),
        ("history bad", 0),
        ("search contract", 0),
        ("diff 1 latest", 0),
        ("records backups", 0),
    ):
        for options in ((), ("--json",)):
            done = memcase(*command.split(), *options, exit=exit)
            said = done.stdout + done.stderr
            assert DISTRUST in said or '"list_trusted":false' in said, command
            assert "norvane" not in said and "Contained" not in said, command
    report = memcase.json("report", exit=5)
    assert (report["state"], report["complete"]) == ("unsure", False)
    assert memcase.json("status", exit=5)["invalidations"] is None
    assert memcase.json("show", "bad", "--reveal")["record"]["text"] == POISON


def test_the_stores_can_still_be_thawed(memcase, damaged):
    assert DISTRUST in memcase("thaw", *YES).stderr
    sql(memcase.folder / "live" / "memory.db", "DELETE FROM memories")


def test_the_interface_shows_the_ledger_and_changes_nothing(memcase, damaged):
    before = digests(memcase.folder)
    with Terminal(memcase.folder, size=(120, 30)) as t:
        assert "Not known" in t.wait(DISTRUST)
        t.press("8", until="quarantine, operation 1")
        for view in "23467":
            assert "clean" not in t.press("1", view, until="Unknown: the archive's")
        t.press("5", "Space", "G", "d", until="[Changes]")
        assert "norvane" not in t.wait("v shows it")
        t.press("5", "g", "b", until=DISTRUST)
    assert digests(memcase.folder) == before


@pytest.mark.sampled
@pytest.mark.parametrize(
    "damage",
    [
        remove("verdicts"),
        remove("edits"),
        rewrite("*/list/*/*.jsonl", '"scope":"everywhere"', '"scope":"record"'),
        rewrite("*/reason/*/*.jsonl", "test", "jest"),
        rewrite("002.json.sig", "U1NIU0lH", "U1NIU0lI"),
    ],
    ids=["verdicts", "edits", "list", "reason", "signature"],
)
def test_what_was_checked_before_is_not_taken_on_trust(memcase, damage):
    path = write_jsonl(memcase.folder / "m.jsonl", [BAD, *notes(600)])
    memcase("init", path)
    memcase("snapshot")
    write_jsonl(path, [BAD])
    memcase("rollback", "--to", "1", *YES)
    memcase("mark", "poison", "bad")
    memcase("invalidations", "add", "bad")
    write = json.dumps({"id": "w", "text": POISON})
    assert memcase.json("gate", input=write)["decision"] == "deny"

    memo = memcase.folder / ".memcase" / "checked"
    memo.write_bytes(bytes(b ^ (n % 52 == 30) for n, b in enumerate(memo.read_bytes())))
    assert memcase.json("status")["list_trusted"]
    amend(memcase, "ledger", damage)
    memcase("gate", input=write, exit=5)
