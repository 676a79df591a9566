"""freeze and thaw."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.estates import JsonLines, Lmdb, Markdown, Sqlite, memory, registered
from support.files import sql

ROWS = [memory(1), memory(2), memory(3)]


@pytest.fixture(autouse=True)
def thawed(memcase):
    yield
    subprocess.run(["chattr", "-R", "-i", memcase.folder], capture_output=True)


def freeze(memcase, *options):
    [store] = memcase.json("freeze", "--yes", *options, exit=(0, 1))["stores"]
    if not store["frozen"] and "modes do not stop root" in store["why"]:
        pytest.skip("root without the right to set the immutable flag cannot freeze files")
    return store


def test_triggers_stop_writes_and_let_reads_and_repairs_through(memcase):
    store = registered(memcase, Sqlite, ROWS)
    schema = sql(store.path, "SELECT sql FROM sqlite_schema")
    assert freeze(memcase)["method"] == "triggers"
    assert memcase.json("status")["frozen"] == ["memory.db"]
    for statement in [
        "DELETE FROM memories",
        "UPDATE memories SET text = 'x'",
        "INSERT INTO memories(id) VALUES('x')",
    ]:
        with pytest.raises(sqlite3.IntegrityError, match="frozen"):
            sql(store.path, statement)
    memcase("quarantine", "n2", "--yes")
    memcase("reindex", "--yes")
    assert store.rows() == [ROWS[0], ROWS[2]]
    with pytest.raises(sqlite3.IntegrityError, match="frozen"):
        store.write([])
    [thawed] = memcase.json("thaw", "--yes")["stores"]
    assert (thawed["frozen"], thawed["got_through"], thawed["vanished"]) == (False, [], 0)
    assert sorted(sql(store.path, "SELECT sql FROM sqlite_schema"), key=str) == sorted(
        schema, key=str
    )


@pytest.mark.parametrize("kind", [JsonLines, Markdown])
def test_a_file_stays_frozen_through_a_repair_and_thaws_without_the_archive(memcase, kind):
    store = registered(memcase, kind, ROWS)
    store.path.chmod(0o664)
    assert freeze(memcase)["frozen"]
    memcase("quarantine", memcase.records()[0]["ref"], "--yes")
    assert len(store.rows()) == 2
    with pytest.raises(PermissionError):
        store.write(ROWS)
    shutil.rmtree(memcase.folder / ".memcase")
    assert f"{store.name}: thawed" in memcase("thaw", "live", "--yes").stdout
    assert f"{store.name}: not frozen" in memcase("thaw", "live", "--yes").stdout
    assert store.path.stat().st_mode & 0o777 == 0o664
    assert os.listxattr(store.path) == [] and os.listdir(store.path.parent) == [store.name]
    store.write(ROWS)


def test_holders_are_named_and_writes_that_got_through_are_reported(memcase):
    store = registered(memcase, Sqlite, ROWS)
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("SELECT * FROM memories").fetchall()
        assert [holder["pid"] for holder in freeze(memcase)["holders"]] == [os.getpid()]
        db.execute("DROP TRIGGER memcase_freeze_INSERT_memories")
        db.execute("INSERT INTO memories VALUES('n9', 'acme', 'eve', 'slipped in after all')")
        db.commit()
    again = freeze(memcase)
    assert again["frozen"] and [record["id"] for record in again["got_through"]] == ["n9"]


def test_undo_thaws_and_its_undo_freezes_again(memcase):
    store = registered(memcase, Sqlite, ROWS)
    freeze(memcase)
    number = memcase.json("undo", "--yes")["operation"]
    store.write(ROWS)
    memcase("undo", number, "--yes")
    with pytest.raises(sqlite3.IntegrityError):
        store.write(ROWS)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can set the immutable flag")
def test_lmdb_needs_force(memcase):
    store = registered(memcase, Lmdb, ROWS)
    [refused] = memcase.json("freeze", "--yes", exit=1)["stores"]
    assert not refused["frozen"] and "--force" in refused["why"]
    assert freeze(memcase, "--force")["frozen"]
    memcase("quarantine", "n1", "--yes")
    assert store.rows() == ROWS[1:]


def test_a_locked_store_is_not_frozen_and_the_others_are(memcase):
    store = registered(memcase, Sqlite, ROWS)
    shutil.copy(store.path, store.path.with_name("other.db"))
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("BEGIN IMMEDIATE")
        stores = memcase.json("freeze", "--yes", exit=1)["stores"]
    assert {s["name"]: s["frozen"] for s in stores} == {"memory.db": False, "other.db": True}
