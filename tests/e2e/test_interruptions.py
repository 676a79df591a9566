"""Repairs that are killed, or run out of disk, at each of their write points."""

import itertools
import os
import shutil
import subprocess

import pytest
from support.binary import BINARY
from support.estates import JsonLines, Lmdb, Sqlite, memory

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
}


@pytest.mark.parametrize("fault", [pytest.param("kill", marks=pytest.mark.sweep), "full"])
@pytest.mark.parametrize(
    "name",
    [
        name if name == "quarantine" else pytest.param(name, marks=pytest.mark.sweep)
        for name in COMMANDS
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
