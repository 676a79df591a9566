"""Stores that are damaged, or that a newer SQLite has made."""

import sqlite3
from contextlib import closing

import pytest
from support.archive import YES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16le"])
def test_a_schema_may_call_functions_of_a_newer_sqlite(memcase, encoding):
    def connect():
        db = sqlite3.connect(memcase.folder / "m.db", isolation_level=None)
        db.create_function("octet_length", 1, lambda t: len(t.encode(encoding)), deterministic=True)
        db.create_function("concat", -1, lambda *a: "".join(filter(None, a)), deterministic=True)
        return closing(db)

    with connect() as db:
        db.executescript(f"""
            PRAGMA encoding = '{encoding}';
            CREATE TABLE memories(id TEXT PRIMARY KEY, text CHECK (octet_length(text) < 99));
            CREATE INDEX derived ON memories(octet_length(text), concat(id, NULL, text));
            INSERT INTO memories VALUES('a', 'Zoë likes crêpes.'), ('b', 'Åke rows on Sundays.');
        """)
    memcase("init", "m.db")
    for command, left in [("quarantine a", ["b"]), ("reindex", ["b"]), ("release a", ["a", "b"])]:
        memcase(*command.split(), *YES)
        with connect() as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert [id for (id,) in db.execute("SELECT id FROM memories ORDER BY 1")] == left
