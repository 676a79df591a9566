"""Repairs that are killed, or run out of disk, at each of their write points."""

import itertools
import os
import shutil
import subprocess

import pytest
from support import stores
from support.binary import BINARY
from support.estates import JsonLines, Lmdb, Sqlite, memory
from support.files import sql

KINDS = [Sqlite, Lmdb, JsonLines]


def rows_of(index):
    return [memory(10 * index + n) for n in (1, 2)]


class Case:
    """Three stores and their archive, which `reset` returns to how they were at `save`."""

    def __init__(self, memcase):
        self.memcase = memcase
        self.stores = [kind(memcase.folder) for kind in KINDS]
        for index, store in enumerate(self.stores):
            store.write(rows_of(index))
        memcase("init", "live")

    def texts(self):
        return [sorted(store.texts()) for store in self.stores]

    def save(self):
        for name in ("live", ".memcase"):
            shutil.copytree(self.memcase.folder / name, self.memcase.folder / "saved" / name)

    def reset(self):
        for name in ("live", ".memcase"):
            shutil.rmtree(self.memcase.folder / name)
            shutil.copytree(self.memcase.folder / "saved" / name, self.memcase.folder / name)


QUARANTINE = ["quarantine", "n1", "n11", "n21"]
COMMANDS = {
    "quarantine": ([], QUARANTINE),
    "release": ([QUARANTINE], ["release", *QUARANTINE[1:]]),
    "reindex": ([QUARANTINE], ["reindex"]),
    "undo": ([QUARANTINE], ["undo"]),
}


@pytest.mark.parametrize(
    "name, fault",
    [
        ("quarantine", "full"),
        *[pytest.param(name, "kill", marks=pytest.mark.sweep) for name in COMMANDS],
        *[pytest.param(name, "full", marks=pytest.mark.sweep) for name in ("release", "reindex")],
    ],
)
def test_no_record_is_lost_at_any_point(memcase, name, fault, record_property):
    case = Case(memcase)
    earlier, command = COMMANDS[name]
    for step in earlier:
        memcase(*step, "--yes")
    case.save()
    before = case.texts()
    memcase(*command, "--yes")
    after = case.texts()

    for point in itertools.count(1):
        case.reset()
        if (
            memcase(
                *command, "--yes", env={"MEMCASE_FAULT": f"{fault}:{point}"}, exit=(0, 1, -9)
            ).returncode
            == 0
        ):
            break
        if not memcase.json("status")["pending"]:
            assert case.texts() in (before, after)
            continue
        assert "undo --finish" in memcase("reindex", "--yes", exit=1).stderr
        finish = point % 2 == (fault == "kill")
        memcase("undo", "--yes", *["--finish"] * finish)
        assert case.texts() == (after if finish else before)
        entries = memcase.json("invalidations", "list")["entries"]
        missing = sum(2 - len(texts) for texts in case.texts())
        assert sum(not entry["revoked"] for entry in entries) == missing
    memcase("verify")
    record_property("points", point - 1)
    assert point > 10


def killed_runs(memcase, reset, command):
    """Kills `command` at each point in turn. Wherever that leaves it pending, it is finished or
    reversed, alternately; yields whether it was finished."""
    for point in itertools.count(1):
        reset()
        fault = {"MEMCASE_FAULT": f"kill:{point}"}
        if memcase(*command, "--yes", env=fault, exit=(0, -9)).returncode == 0:
            return
        if memcase.json("status")["pending"]:
            memcase("undo", "--yes", *["--finish"] * (point % 2))
            yield point % 2


PRODUCTS = {
    "llamaindex": lambda folder: stores.fixture("llamaindex", folder),
    "claude-code": lambda folder: stores.claude_memory(
        folder / "store", {"tea": "Ada likes green tea early", "bike": "Bob rides a red bike"}
    ),
}


@pytest.mark.sweep
@pytest.mark.parametrize("product", PRODUCTS)
def test_a_rollback_across_a_products_files_is_finished_or_reversed(memcase, tmp_path, product):
    def state():
        records = memcase.records("--all", "--reveal")
        return sorted((r["ref"], r["state"], r["text"]) for r in records if r["state"] != "deleted")

    def reset():
        for name in ("store", ".memcase"):
            shutil.rmtree(tmp_path / name)
            shutil.copytree(tmp_path / "saved" / name, tmp_path / name)

    # From a state without the first record to one without the second.
    PRODUCTS[product](tmp_path)
    memcase("init", "store")
    first, second = (record["ref"] for record in memcase.records()[:2])
    memcase("quarantine", second, "--yes")
    wanted = memcase.json("snapshot")["snapshot"]
    memcase("undo", "--yes")
    memcase("quarantine", first, "--yes")
    [entry] = [e for e in memcase.json("invalidations", "list")["entries"] if not e["revoked"]]
    memcase("invalidations", "revoke", entry["id"])
    for name in ("store", ".memcase"):
        shutil.copytree(tmp_path / name, tmp_path / "saved" / name)
    command, states = ["rollback", "--to", wanted], [state()]
    memcase(*command, "--yes")
    states.append(state())
    assert first in str(states[1]) and second not in str(states[1])
    assert {(done, state() == states[done]) for done in killed_runs(memcase, reset, command)} == {
        (0, True),
        (1, True),
    }


@pytest.mark.sweep
@pytest.mark.parametrize("command", ["freeze", "thaw", "quarantine"])
def test_a_freeze_is_whole_or_gone_after_a_kill(memcase, command):
    database, lines = Sqlite(memcase.folder), JsonLines(memcase.folder)

    def reset():
        memcase("thaw", "live", "--yes")
        shutil.rmtree(memcase.folder / ".memcase")
        write()
        if command != "freeze":
            memcase("freeze", "--yes")

    def write():
        database.write(rows_of(0))
        lines.write(rows_of(1))
        memcase("init", "live")

    write()
    try:
        if memcase("freeze", "--yes", exit=(0, 1)).returncode:
            pytest.skip("files cannot be frozen here")
        arguments = [command, *["n1", "n11"] * (command == "quarantine")]
        for done in killed_runs(memcase, reset, arguments):
            frozen = {"freeze": done, "thaw": not done}.get(command, True)
            triggers = sql(database.path, "SELECT 1 FROM sqlite_schema WHERE name LIKE 'memcase%'")
            assert (bool(triggers), not os.access(lines.path, os.W_OK)) == (frozen, frozen)
            for store in memcase.json("thaw", "--dry-run")["stores"]:
                assert (store["got_through"], store["vanished"]) == ([], 0)
    finally:
        memcase("thaw", "live", "--yes")


def test_a_read_only_file_is_refused_before_anything_changes(memcase):
    case = Case(memcase)
    before, path = case.texts(), case.stores[2].path
    path.chmod(0o444)
    if os.geteuid() == 0 and subprocess.run(["chattr", "+i", path], capture_output=True).returncode:
        pytest.skip("root can write any file here")
    try:
        assert "memory.jsonl" in memcase(*QUARANTINE, "--yes", exit=1).stderr
    finally:
        subprocess.run(["chattr", "-i", path], capture_output=True)
    assert case.texts() == before and memcase.json("invalidations", "list")["entries"] == []


def test_a_plan_is_refused_if_its_record_changes_while_the_user_thinks(memcase):
    case = Case(memcase)
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [BINARY, *QUARANTINE], cwd=memcase.folder, stdin=theirs, stderr=theirs, stdout=theirs
    ) as run:
        seen = b""
        while b"[y/N]" not in seen:
            seen += os.read(ours, 4096)
        case.stores[0].write([memory(1, "Rewritten in the meantime."), memory(2)])
        changed = case.texts()
        os.write(ours, b"y\n")
        while b"nothing was changed" not in seen:
            seen += os.read(ours, 4096)
    assert run.returncode == 1 and case.texts() == changed
