"""What SQLite, LMDB, archivers, git and Redis allow, and few applications use."""

import bz2
import ctypes
import gzip
import io
import lzma
import os
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import lmdb
import pytest
from support import stores
from support.archive import POISON, jsonl
from support.estates import ref_of
from support.files import digests, files_holding, sql

TABLE = "CREATE TABLE m(id INTEGER PRIMARY KEY, text);"
ROWS = f"INSERT INTO m(id, text) VALUES(1, 'Ada likes tea'), (2, '{POISON}');"
SCHEMAS = {
    "UTF-16": "PRAGMA encoding='UTF-16be';" + TABLE + ROWS,
    "small pages": "PRAGMA page_size=512; PRAGMA auto_vacuum=2;" + TABLE + ROWS,
    "large pages": "PRAGMA page_size=65536; PRAGMA journal_mode=WAL;" + TABLE + ROWS,
    "strict": "CREATE TABLE m(id INT PRIMARY KEY, text TEXT, a ANY DEFAULT '1') STRICT;" + ROWS,
    "generated": "CREATE TABLE m(id, text, rowid AS (7), low AS (lower(text)) STORED);" + ROWS,
    "wide": f"CREATE TABLE m(id, text, {','.join(f'c{n}' for n in range(1997))});" + ROWS,
    "samples": f"""{TABLE} {ROWS} PRAGMA writable_schema=ON;
        CREATE TABLE sqlite_stat4(tbl, idx, neq, nlt, ndlt, sample);
        INSERT INTO sqlite_stat4(sample) VALUES(CAST('{POISON}' AS BLOB))""",
}


def texts(memcase, *args, **options):
    return [record["text"] for record in memcase.records("--reveal", *args, **options)]


def application(path):
    db = sqlite3.connect(path)
    db.create_collation("own", lambda a, b: (a < b) - (a > b))
    db.create_function("own", 1, len, deterministic=True)
    return closing(db)


@pytest.mark.parametrize("schema", SCHEMAS)
@pytest.mark.sampled
def test_a_row_goes_and_comes_back_in_any_sqlite(memcase, schema):
    path = memcase.folder / "live" / "m.db"
    stores.script(path, SCHEMAS[schema])
    before = sql(path, "SELECT * FROM m")
    memcase("init", "live")
    ref = ref_of(memcase, POISON)
    memcase("quarantine", ref, "--yes")
    memcase("reindex", "--yes")
    assert texts(memcase) == ["Ada likes tea"] and not files_holding(path.parent, POISON)
    memcase("release", ref, "--yes")
    assert sql(path, "SELECT * FROM m") == before


@pytest.mark.parametrize(
    "name, index",
    [
        ("notes_content", "fts5(text, content=notes_content, content_rowid=id)"),
        ("notes_info", "fts5(text)"),
        ("sqlite_notes", "fts4(text)"),
        ("memcase_freeze_notes", "fts4(text)"),
    ],
)
def test_a_table_is_not_passed_over_for_its_name(memcase, name, index):
    table = (TABLE + ROWS).replace(" m(", f" {name}(")
    script = f"PRAGMA writable_schema=ON; {table} CREATE VIRTUAL TABLE notes USING {index}"
    stores.script(memcase.folder / "m.db", script)
    assert POISON in texts(memcase, "m.db")


@pytest.mark.parametrize(
    "column, status",
    [("text COLLATE own", 0), ("text CHECK(own(text))", 1), ("text, n AS (own(text))", 1)],
)
def test_the_application_s_own_code_never_makes_a_removal_final(memcase, column, status):
    with application(memcase.folder / "m.db") as db:
        db.executescript(f"CREATE TABLE m(id INTEGER PRIMARY KEY, {column}); {ROWS}")
    memcase("init", "m.db")
    memcase("quarantine", ref_of(memcase, POISON), "--yes", exit=status)
    if not status:
        memcase("undo", "--yes")
    assert POISON in texts(memcase)


def test_pages_with_checksums_are_read_but_not_written(memcase):
    path = memcase.folder / "m.db"
    stores.script(path, "VACUUM")
    empty = bytearray(path.read_bytes())
    empty[20], empty[105:107] = 8, (len(empty) - 8).to_bytes(2, "big")
    path.write_bytes(empty)
    stores.script(path, TABLE + ROWS)
    memcase("init", path)
    before = digests(memcase.folder)
    for command in (["quarantine", ref_of(memcase, POISON)], ["reindex"], ["freeze"]):
        done = memcase(*command, "--yes", exit=1)
        assert "checksums" in done.stdout + done.stderr
    assert digests(memcase.folder) == before


def write_in_falling_order(path, entries):
    """Through liblmdb itself, since its Python binding takes no function to compare keys."""

    class Value(ctypes.Structure):
        _fields_ = [("size", ctypes.c_size_t), ("data", ctypes.c_char_p)]

    @ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.POINTER(ctypes.c_size_t * 2)] * 2)
    def falling(*keys):
        a, b = (ctypes.string_at(key.contents[1], key.contents[0]) for key in keys)
        return (a < b) - (a > b)

    c, ref = ctypes.CDLL("liblmdb.so.0"), ctypes.byref
    env, txn, dbi = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint()
    path.mkdir()
    assert not (c.mdb_env_create(ref(env)) or c.mdb_env_open(env, bytes(path), 0, 0o600))
    assert not (c.mdb_txn_begin(env, None, 0, ref(txn)) or c.mdb_dbi_open(txn, None, 0, ref(dbi)))
    c.mdb_set_compare(txn, dbi, falling)
    for entry in entries.items():
        assert not c.mdb_put(txn, dbi, *(ref(Value(len(part), part)) for part in entry), 0)
    assert not c.mdb_txn_commit(txn)
    c.mdb_env_close(env)


def test_lmdb_in_its_program_s_own_order_is_read_but_not_repaired(memcase):
    entries = {b"a": b"Ada likes tea", b"b": POISON.encode(), b"c": b"Bo likes milk"}
    write_in_falling_order(memcase.folder / "env", entries)
    memcase("init", "env")
    assert "order" in memcase("quarantine", ref_of(memcase, POISON), "--yes", exit=1).stderr
    assert len(texts(memcase)) == 3


@pytest.mark.parametrize("flag", ["reverse_key", "integerkey", "dupsort"])
def test_lmdb_in_an_order_that_the_file_records_is_repaired(memcase, flag):
    with lmdb.open(str(memcase.folder / "env"), max_dbs=1) as env:
        with env.begin(write=True, db=env.open_db(b"notes", **{flag: True})) as txn:
            for key, text in [(1, "Ada likes tea"), (256, POISON), (513, "Bo likes milk")]:
                txn.put((1 if flag == "dupsort" else key).to_bytes(8, "little"), text.encode())
    memcase("init", "env")
    before = texts(memcase)
    memcase("quarantine", ref_of(memcase, POISON), "--yes")
    assert len(texts(memcase)) == 2
    memcase("undo", "--yes")
    assert texts(memcase) == before


def test_an_archive_survives_a_copy_that_drops_empty_folders(memcase):
    stores.script(memcase.folder / "m.db", TABLE + ROWS)
    memcase("init", "m.db")
    memcase("snapshot")
    subprocess.run(["find", memcase.folder, "-type", "d", "-empty", "-delete"], check=True)
    memcase("verify")
    memcase("quarantine", ref_of(memcase, POISON), "--yes")


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_what_follows_a_compressed_stream_is_read_or_reported(memcase, packer):
    first, second = (jsonl([{"text": text}]) for text in ("Ada likes tea", POISON))
    path, start = memcase.folder / "m.jsonl", packer.compress(first)
    path.write_bytes(start + packer.compress(second) + bytes(1024))
    assert texts(memcase, path) == ["Ada likes tea", POISON]
    for rest in (second, bytes(300_000) + second):
        path.write_bytes(start + rest)
        memcase("records", path, exit=3)


def test_a_restore_keeps_the_bytes_of_a_name(memcase):
    name, content = "re\u0301sume\u0301.md", b"- Ada likes tea\n"
    with tarfile.open(memcase.folder / "b.tar", "w", format=tarfile.PAX_FORMAT) as tar:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    memcase("init")
    memcase("invalidations", "add", "--text", POISON)
    memcase("restore", "b.tar", "--into", "out", "--yes")
    assert os.listdir(memcase.folder / "out") == [name]


@pytest.mark.parametrize("start", ["snapshot", "stamp", "nothing"])
def test_the_commands_of_an_append_only_file_are_replayed(memcase, start):
    snapshot = (stores.FIXTURES / "redis" / "store" / "dump.rdb").read_bytes()
    head = {"snapshot": snapshot, "stamp": b"#TS:1767225600\r\n", "nothing": b""}[start]
    commands = b"*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$3\r\na b\r\n"
    (memcase.folder / "appendonly.aof").write_bytes(head + commands)
    if start == "snapshot":  # it does not say that it starts a log, so no server wrote this
        assert "other data follows" in memcase("records", "appendonly.aof", exit=3).stderr
    else:
        assert [record["text"] for record in memcase.records("appendonly.aof")] == ["a b"]
