"""Reading and repairing a store while its agent goes on writing to it."""

import json
import signal
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager

import lmdb
import pytest
from support.archive import POISON, jsonl
from support.binary import BINARY
from support.estates import JsonLines, Lmdb, Sqlite, memory, registered

ROWS = [memory(0, POISON)] + [memory(n) for n in range(1, 50)]
MANY = [memory(n) for n in range(12000)]


@contextmanager
def sqlite_writer(path, journal):
    with closing(sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)) as db:
        db.executescript(f"PRAGMA journal_mode={journal}; PRAGMA synchronous=OFF")
        insert = "INSERT INTO memories VALUES(:id, :tenant_id, :user_id, :text)"
        yield lambda row: db.execute(insert, row)


@contextmanager
def lmdb_writer(path):
    with lmdb.open(str(path), max_dbs=4, map_size=1 << 30, sync=False) as env:
        table = env.open_db(b"memories")

        def write(row):
            with env.begin(write=True, db=table) as txn:
                txn.put(row["id"].encode(), json.dumps(row).encode())

        yield write


@contextmanager
def line_writer(path):
    def write(row):
        with path.open("ab") as file:
            file.write(jsonl(row))

    yield write


@contextmanager
def busy(writer, pause):
    """Gives the rows that have been added, which grow in number until the block ends."""
    added, failures, stop = [], [], threading.Event()

    def work():
        try:
            while not stop.wait(pause):
                row = memory(1000 + len(added))
                write(row)
                added.append(row)
        except Exception as failure:
            failures.append(failure)

    with writer as write:
        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield added
        finally:
            stop.set()
            thread.join()
    assert not failures


WRITERS = {
    "wal": (Sqlite, lambda path: sqlite_writer(path, "WAL")),
    "journal": (Sqlite, lambda path: sqlite_writer(path, "DELETE")),
    "lmdb": (Lmdb, lmdb_writer),
    "lines": (JsonLines, line_writer),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", WRITERS)
def test_a_read_under_a_writer_gives_the_store_as_it_once_was(memcase, name):
    kind, writer = WRITERS[name]
    store = kind(memcase.folder)
    store.write(ROWS)
    with busy(writer(store.path), 0.001) as added:
        reads = [(len(added), memcase("records", "--json", "live", exit=(0, 3))) for _ in range(6)]
    whole = [(least, done.stdout) for least, done in reads if done.returncode == 0]
    assert whole
    for least, printed in whole:
        found = sorted(json.loads(line)["text"] for line in printed.splitlines())
        count = max(len(found) - len(ROWS), least)
        assert found == sorted(row["text"] for row in ROWS + added[:count])


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.sampled
def test_a_repair_under_a_writer_loses_none_of_its_writes(memcase, name):
    kind, writer = WRITERS[name]
    store = registered(memcase, kind, ROWS)
    # A database takes the repair in its turn. A file that is replaced may have to refuse it.
    status = (0, 1, 6) if kind is JsonLines else 0
    with busy(writer(store.path), 0.003) as added:
        for _ in range(3):
            if gone := memcase("quarantine", "n0", "--yes", exit=status).returncode == 0:
                gone = memcase("undo", "--yes", exit=status).returncode != 0
            if gone:
                break
    assert sorted(store.texts()) == sorted(row["text"] for row in ROWS[gone:] + added)
    memcase("verify")


def test_a_file_is_not_replaced_under_a_writer_that_no_process_shows(memcase):
    """A descriptor on its way through a socket is as hidden as one in another container."""
    store = registered(memcase, JsonLines, ROWS)
    sender, receiver = socket.socketpair()
    with sender, receiver:
        with store.path.open("ab") as file:
            socket.send_fds(sender, [b"."], [file.fileno()])
        assert "open for writing" in memcase("quarantine", "n0", "--yes", exit=6).stderr
    assert store.rows() == ROWS
    memcase("quarantine", "n0", "--yes")


@contextmanager
def held_in_mid_read(memcase, path):
    """A read that has begun, and waits for us to take what it has printed."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([BINARY, "records", "--json", path], env=memcase.env, **pipes) as reader:
        reader.stdout.read(1)
        yield reader


@pytest.mark.sampled
@pytest.mark.parametrize(("mode", "status"), [("ab", 0), ("wb", 3), ("r+b", 3)])
def test_a_file_that_is_written_anew_during_a_read_is_unread(memcase, mode, status):
    store = JsonLines(memcase.folder)
    store.write(MANY)
    with held_in_mid_read(memcase, store.path) as reader:
        with store.path.open(mode) as file:
            file.write(jsonl(MANY[0] | {"user_id": "eve"}, *MANY[1:]))
        _, said = reader.communicate()
    assert reader.returncode == status and (b"try again" in said) == bool(status)


def test_a_read_that_is_cut_off_leaves_no_reader_in_lmdb(memcase):
    store = Lmdb(memcase.folder)
    store.write(MANY)
    with lmdb.open(str(store.path)) as env:
        with held_in_mid_read(memcase, store.path) as reader:
            assert f"{reader.pid} " in env.readers()
            reader.stdout.close()
            assert reader.stderr.read() == b""
        assert reader.returncode == -signal.SIGPIPE and f"{reader.pid} " not in env.readers()

        with held_in_mid_read(memcase, store.path) as reader:
            reader.kill()
        memcase("records", store.path)
        assert env.reader_check() == 0


@pytest.mark.parametrize("naming", ["folder", "file", "link"])
@pytest.mark.sampled
def test_an_lmdb_repair_gives_way_to_a_writer_that_keeps_the_lock(memcase, naming):
    data = memcase.folder / "env" / "data.mdb"
    data.parent.mkdir()
    (memcase.folder / "link").symlink_to(data)
    with lmdb.open(str(data if naming == "file" else data.parent), subdir=naming != "file") as env:
        with env.begin(write=True) as txn:
            txn.put(b"n0", POISON.encode())
        memcase("init", "link" if naming == "link" else "env")
        with env.begin(write=True):
            assert "locked" in memcase("quarantine", "n0", "--yes", exit=6, timeout=30).stderr
        assert env.stat()["entries"] == 1
        memcase("quarantine", "n0", "--yes")
        assert env.stat()["entries"] == 0
