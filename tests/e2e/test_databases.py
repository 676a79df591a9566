"""SQLite and LMDB of any schema, with what was deleted from them."""

import json
import pickle
import random
import shutil
import sqlite3
import struct
import zlib
from contextlib import closing

import lmdb
import msgpack
import pytest
from support.files import digests, sql, write_sqlite

WORDS = (
    "amber brook cedar dune ember fjord grove heath inlet knoll ledge marsh north oak pine".split()
)


def texts(records, state="live"):
    return sorted(record["text"] for record in records if record["state"] == state)


def test_julian_days_are_times_and_not_seconds(memcase):
    sql(
        memcase.folder / "m.db",
        "CREATE TABLE m AS SELECT 'Likes tea.' AS content, "
        "julianday('2026-03-01 09:30') AS created_at, julianday('2026-09-01 12:00') AS expires_at",
    )
    (record,) = memcase.records("m.db")
    assert (record["created"], record["expires"]) == (
        "2026-03-01T09:30:00Z",
        "2026-09-01T12:00:00Z",
    )


def test_an_expiry_of_eight_digits_is_a_date_if_it_can_be(memcase):
    rows = [
        {"id": f"r{n}", "content": "Likes tea.", "created": "2026-01-01", "expires": expiry}
        for n, expiry in enumerate([20260301, "20260302", 365 * 86400])
    ]
    write_sqlite(memcase.folder / "m.db", rows)
    days = [record["expires"][:10] for record in memcase.records("m.db")]
    assert days == ["2026-03-01", "2026-03-02", "2027-01-01"]


@pytest.mark.parametrize("column", ["ttl", "expires"])
def test_the_advice_on_a_duration_without_a_start_works(memcase, column):
    write_sqlite(memcase.folder / "m.db", [{"id": "a", "content": "Likes tea.", column: 3600}])
    assert f"--map {column}=none" in memcase("records", "m.db", exit=3).stderr
    memcase("records", "m.db", "--map", f"{column}=none")


def test_text_in_columns_json_and_tables_without_rowid_but_not_in_indexes(memcase):
    with closing(sqlite3.connect(memcase.folder / "any")) as db:
        db.executescript("""
            CREATE TABLE "odd ""name"(k PRIMARY KEY, blurb) WITHOUT ROWID;
            CREATE TABLE docs(id INTEGER PRIMARY KEY, doc, who AS (json_extract(doc, '$.n')));
            CREATE INDEX by_user ON docs(json_extract(doc, '$.metadata.user_id'));
            CREATE VIRTUAL TABLE idx USING fts5(doc, content=docs);
            CREATE VIRTUAL TABLE alone USING fts4(body);
            CREATE VIEW again AS SELECT * FROM docs;
            INSERT INTO "odd ""name" VALUES(x'00ff', 'under an unknown name');
            INSERT INTO docs VALUES(1, '{"text": "inside json", "metadata": {"user_id": "ada"}}');
            INSERT INTO idx(idx) VALUES('rebuild');
            INSERT INTO alone VALUES('only in a search table');
        """)
    records = memcase.records("any")
    assert [(r["text"], r["owner"]) for r in records] == [
        ("inside json", "ada"),
        ("under an unknown name", None),
        ("only in a search table", None),
    ]


@pytest.mark.parametrize("left", ["open", "wal and shm", "wal", "closed"])
def test_rows_in_the_wal_are_read_and_no_file_changes(memcase, left):
    (memcase.folder / "live").mkdir()
    with closing(sqlite3.connect(memcase.folder / "live" / "m.db")) as db:
        db.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE m(text); INSERT INTO m VALUES('a b')"
        )
        folder = "live" if left in ("open", "closed") else "copy"
        if folder == "copy":
            skipped = shutil.ignore_patterns("*-shm" if left == "wal" else "")
            shutil.copytree(memcase.folder / "live", memcase.folder / "copy", ignore=skipped)
        if left != "open":
            db.close()
        before = digests(memcase.folder)
        assert texts(memcase.records(folder, "--all")) == ["a b"]
        assert digests(memcase.folder) == before


def test_a_crashed_writer_s_journal_is_rolled_back_in_a_copy(memcase):
    rows = [{"id": n, "text": f"committed row {n} " * 20} for n in range(300)]
    path = write_sqlite(memcase.folder / "live" / "m.db", rows)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA cache_size=2")
        db.execute("UPDATE memories SET text = 'never committed'")
        shutil.copytree(path.parent, memcase.folder / "crashed")
    before = digests(memcase.folder)
    assert texts(memcase.records("crashed", "--all")) == sorted(row["text"] for row in rows)
    assert digests(memcase.folder) == before


def test_a_damaged_page_costs_only_its_rows(memcase):
    path = write_sqlite(memcase.folder / "m.db", [{"text": f"row {n} " * 30} for n in range(500)])
    with path.open("r+b") as file:
        file.seek(4096 * 9)
        file.write(b"\xff" * 4096)
    assert 460 < len(memcase.records(path, exit=3)) < 500


def test_a_table_of_users_is_not_memory(memcase):
    path = write_sqlite(memcase.folder / "m.db", [{"id": 1, "name": "Ada Lovelace"}], "users")
    write_sqlite(path, [{"id": 1, "user_id": 1, "text": "a b"}])
    assert texts(memcase.records(path)) == ["a b"]


def test_lmdb_values_of_each_kind(memcase):
    large = "long " * 3000
    with lmdb.open(str(memcase.folder / "env"), max_dbs=4, subdir=False) as env:
        with env.begin(write=True, db=env.open_db(b"memories")) as txn:
            txn.put(b"1", json.dumps({"text": "in json", "userId": "ada"}).encode())
            txn.put(b"2", msgpack.packb({"content": "in msgpack", "owner": "bo"}))
            txn.put(b"acme/cy/3", b"in plain text")
            txn.put(b"user:di:note:4", large.encode())
    before = digests(memcase.folder)
    found = [(r["text"], r["owner"]) for r in memcase.records(".")]
    assert found == [
        ("in json", "ada"),
        ("in msgpack", "bo"),
        ("in plain text", "cy"),
        (large, "di"),
    ]
    assert digests(memcase.folder) == before


def test_lmdb_freed_pages_a_live_writer_and_truncation(memcase):
    path = memcase.folder / "env"
    with lmdb.open(str(path)) as env:
        with env.begin(write=True) as txn:
            for n in range(300):
                txn.put(b"%03d" % n, b"the note numbered %d" % n)
        with env.begin(write=True) as txn:
            txn.delete(b"007")
        assert "reader's slot" in memcase("records", path).stderr
    [deleted] = [r for r in memcase.records(path, "--all") if r["state"] != "live"]
    assert (deleted["id"], deleted["text"]) == ("007", "the note numbered 7")
    assert deleted["where"].startswith("freed page")
    for size in (100, 9000, 20000):
        (memcase.folder / "cut.mdb").write_bytes((path / "data.mdb").read_bytes()[:size])
        assert "truncated" in memcase("records", "cut.mdb", exit=3).stderr


def survives(text, raw):
    """Whether `raw` holds all of the text, in one piece for each page that it needs."""
    missing = sum(text[at : at + 300] not in raw for at in range(0, len(text), 300))
    return missing <= (len(text) + 50) // 4092


LAYOUTS = {
    "integer key": ("id INTEGER PRIMARY KEY", "", "DELETE", 40),
    "text key": ("id TEXT PRIMARY KEY", "", "DELETE", 40),
    "without rowid": ("id TEXT PRIMARY KEY", "WITHOUT ROWID", "DELETE", 40),
    "wal": ("id INTEGER PRIMARY KEY", "", "WAL", 40),
    "overflow": ("id INTEGER PRIMARY KEY", "", "DELETE", 1200),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.sampled
def test_deleted_rows_are_recovered_and_none_invented(memcase, layout, record_property):
    key, suffix, journal, longest = LAYOUTS[layout]
    rng, count = random.Random(layout), 10000 if longest < 100 else 1000
    rows = {
        10000 + n: f"<{n} {' '.join(rng.choices(WORDS, k=rng.randint(4, longest)))} {n}>"
        for n in range(count)
    }
    gone = rng.sample(sorted(rows), count // 10)
    with closing(sqlite3.connect(memcase.folder / "m.db")) as db:
        db.executescript(f"""PRAGMA secure_delete=OFF; PRAGMA journal_mode={journal};
            CREATE TABLE m({key}, user_id TEXT, content TEXT, created_at INTEGER) {suffix}""")
        db.executemany("INSERT INTO m VALUES(?, 'ada', ?, 1790000000)", rows.items())
        db.commit()
        db.executemany("DELETE FROM m WHERE id = ?", [(n,) for n in gone])
        db.commit()
        shutil.copytree(memcase.folder, memcase.folder / "copy")
    raw = b"".join(path.read_bytes() for path in (memcase.folder / "copy").iterdir())
    deleted = {rows[n] for n in gone}
    surviving = {text for text in deleted if survives(text.encode(), raw)}
    records = memcase.records("copy", "--all")
    assert texts(records) == sorted(set(rows.values()) - deleted)
    whole = {r["text"] for r in records if r["state"] == "deleted" and r["owner"]}
    record_property("recovered", f"{len(whole & surviving)} of {len(surviving)}")
    assert whole <= deleted and len(whole & surviving) >= 0.95 * len(surviving) > 0.3 * len(gone)


@pytest.mark.parametrize(
    ("journal", "where"), [("WAL", "old WAL frame"), ("PERSIST", "old journal page")]
)
def test_an_overwritten_text_is_found_in_side_files(memcase, journal, where):
    with closing(sqlite3.connect(memcase.folder / "m.db", isolation_level=None)) as db:
        db.executescript(f"""PRAGMA secure_delete=ON; PRAGMA journal_mode={journal};
            CREATE TABLE m(id TEXT PRIMARY KEY, text TEXT);
            INSERT INTO m VALUES('k', 'the earlier wording');
            UPDATE m SET text = 'what it says now'""")
        [_, old] = memcase.records("m.db", "--all")
    assert (old["id"], old["text"], old["state"]) == ("k", "the earlier wording", "deleted")
    assert old["where"].startswith(where)


def test_a_dropped_table_leaves_its_text(memcase):
    text = "This sentence outlives the table that once held it, somewhere in a free page."
    path = write_sqlite(memcase.folder / "m.db", [{"text": "stays here"}])
    write_sqlite(path, [{"a": 1, "b": text, "c": 2}], "gone")
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA secure_delete=OFF; DROP TABLE gone")
    assert texts(memcase.records(path, "--all"), "deleted") == [text]
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


SENTENCE = "The spare key lies under the third flower pot from the left, next to the shed door."


@pytest.mark.parametrize("kind", ["sqlite", "lmdb"])
@pytest.mark.parametrize(
    ("value", "found", "status"),
    [
        (msgpack.packb({"text": SENTENCE}), [SENTENCE], 0),
        (pickle.dumps({"text": SENTENCE}), [SENTENCE], 0),
        (pickle.dumps(SENTENCE), [SENTENCE], 0),
        (zlib.compress(SENTENCE.encode()), [SENTENCE], 0),
        (SENTENCE.encode("utf-16"), [SENTENCE], 0),
        (SENTENCE.encode("cp500"), [], 3),
        (struct.pack("<40f", *(n / 41 for n in range(40))), [], 0),
        (struct.pack("<40d", *(n / 41 for n in range(40))), [], 0),
        (bytes(range(200, 232)), [], 0),
    ],
    ids="msgpack pickle pickled-text zlib utf-16 ebcdic floats doubles digest".split(),
)
def test_a_blob_is_read_or_called_unread(memcase, kind, value, found, status):
    if kind == "sqlite":
        write_sqlite(memcase.folder / "store", [{"id": 1, "value": value}])
    else:
        with lmdb.open(str(memcase.folder / "store")) as env, env.begin(write=True) as txn:
            txn.put(b"1", value)
    assert texts(memcase.records("store", exit=status)) == found
