"""Each change gives the same stores and ledger entries by keys as from the command line."""

import itertools
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from support.archive import git, repository
from support.binary import Memcase
from support.files import sql
from support.terminal import Terminal

REASON = ("--reason", "why not")
# What is random, depends on the clock or the inode, or is a digest of such things.
VOLATILE = set("archive digest holder inode milliseconds previous root salt signer value".split())
CLOCK_OR_ID = re.compile(r'"(\d{4}-\d\d-\d\dT[\d:]+(\.\d+)?Z|[0-9a-f]{16})"')


def steady(value):
    if isinstance(value, dict):
        return {key: None if key in VOLATILE else steady(item) for key, item in value.items()}
    return [steady(item) for item in value] if isinstance(value, list) else value


def ledger(memcase):
    """Every entry, and every line of its sheets."""
    names = git(repository(memcase), "ls-tree", "-r", "--name-only", "ledger").decode().split()
    names = [name for name in names if name.endswith((".json", ".jsonl"))]
    text = git(repository(memcase), "show", *(f"ledger:{name}" for name in names)).decode()
    lines = CLOCK_OR_ID.sub("0", text.replace(str(memcase.folder), "")).splitlines()
    return names + [steady(json.loads(line)) for line in lines]


def content(path):
    if path.suffix != ".db":
        return path.read_bytes()
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as db:
        tables = db.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()
        return tables, db.execute("SELECT * FROM memories").fetchall()


def stores(memcase):
    files = (path for name in ("live", "restored") for path in (memcase.folder / name).rglob("*"))
    return {path.relative_to(memcase.folder): content(path) for path in files if path.is_file()}


class Twins:
    """Two copies of one estate: keys change the first, and commands the second."""

    def __init__(self, terminal, keyed, typed):
        self.terminal, self.keyed, self.typed = terminal, keyed, typed

    def compare(self):
        assert stores(self.keyed) == stores(self.typed)
        assert ledger(self.keyed) == ledger(self.typed)

    def change(self, *keys, until, command):
        """The command is the one that the plan on the screen names."""
        assert f"memcase {command}" in self.terminal.approve(*keys, until=until)
        words = shlex.split(command)
        asks = words[0] not in ("init", "add", "snapshot")
        self.typed(*words, *REASON, *["--yes"] * asks)
        self.compare()

    def go_to_the_poison(self):
        self.terminal.press("2", "f", "directive from now", "Enter", until="filtered")
        self.terminal.press("Enter", until="[Finding]")
        self.terminal.press("/", "memory.db", "Enter")
        return next(record["ref"] for record in self.typed.records() if record["id"] == "mem-40")

    def mark(self, key, verdict, id):
        self.terminal.press(key, until=f"as {verdict}")
        self.typed("mark", verdict, id)
        self.compare()


@pytest.fixture
def twins(demo, tmp_path_factory):
    other = tmp_path_factory.mktemp("typed")
    shutil.copytree(demo / "live", demo / "more" / "copy-2026-04-10")
    shutil.copytree(demo, other, dirs_exist_ok=True)
    with Terminal(demo, "live", "backups", size=(120, 50)) as terminal:
        terminal.wait("[Set up]")
        pair = Twins(terminal, Memcase(demo), Memcase(other))
        pair.change("Enter", until="Press 2", command="init live backups")
        yield pair
    subprocess.run(["chattr", "-R", "-i", other], capture_output=True)


def test_a_clean_up(twins):
    twins.change("a", "more", "Enter", until="and 1 backup", command="add more")
    twins.change("s", until="Snapshot 4", command="snapshot")
    twins.go_to_the_poison()
    twins.mark("p", "poison", "mem-40")
    twins.change("F", until="Done: freeze", command="freeze")
    twins.change("E", until="Done: quarantine", command="quarantine --excise --confirmed")
    twins.change("I", until="Done: reindex", command="reindex")
    twins.change("T", until="Done: thaw", command="thaw")
    twins.terminal.press("6", until="copy-2026-04-10")
    restore = "restore more/copy-2026-04-10 --into restored"
    twins.change("/", "copy-", "Enter", "r", "Enter", until="Restored into", command=restore)
    twins.change("u", until="Done: undo", command="undo")


def test_a_release_and_a_rollback_to_a_backup_that_is_new(twins):
    ref = twins.go_to_the_poison()
    keys = ("S", "tenant", "Enter")
    twins.change(*keys, until="Done: quarantine", command=f"quarantine {ref} --scope tenant")
    twins.terminal.press("7", until="mem-40")
    twins.change("r", until="Done: release", command=f"release {ref}")

    for memcase in (twins.keyed, twins.typed):
        sql(memcase.folder / "live/memory.db", "DELETE FROM memories WHERE id = 'mem-03'")
    twins.terminal.press("c", "more", "Enter", until="copy-2026-04-10")
    time.sleep(1)  # for the refresh that the deletion brings
    assert "copy-2026-04-10" in twins.terminal.wait()
    twins.change("b", until="Done: rollback", command="rollback --to more/copy-2026-04-10")


def test_the_other_verdicts_and_quarantines_and_an_interrupted_repair(twins):
    ref = twins.go_to_the_poison()
    twins.mark("t", "trusted", ref)
    twins.mark("i", "innocent", ref)
    twins.mark("p", "poison", ref)
    twins.change("x", until="Done: quarantine", command=f"quarantine {ref}")
    twins.change("X", until="operation 2", command="quarantine --confirmed")

    for point in itertools.count(1):
        for memcase in (twins.keyed, twins.typed):
            memcase("undo", "--yes", env={"MEMCASE_FAULT": f"kill:{point}"}, exit=-9)
        if twins.typed.json("status")["pending"]:
            break
    twins.change("U", until="Done: ", command="undo --finish")
    twins.change("!", until="Done: freeze", command="freeze --force")
