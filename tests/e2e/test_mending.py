"""Stores that are damaged, or that a newer SQLite has made."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.archive import YES
from support.files import read_jsonl, sql

TEXTS = {"Wren": "Keeps bees on the roof.", "Kit": "Bakes rye bread.", "Ola": "Rows on Sundays."}
ROWS = {
    "jsonl": [{"id": name, "text": text} for name, text in TEXTS.items()],
    "mcp": [
        {"type": "entity", "name": name, "entityType": "person", "observations": [text]}
        for name, text in TEXTS.items()
    ],
}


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


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("command, kept", [("reindex", [0, 2]), ("rollback --to 1", [0, 1, 2])])
def test_a_torn_file_loads_again(memcase, kind, command, kept):
    path, lines = memcase.folder / "memory.json", [json.dumps(row) for row in ROWS[kind]]
    path.write_text("\n".join(lines))
    memcase("init", path.name)
    memcase("snapshot")
    damaged = f'{lines[1][:20]}\n{lines[2]}"torn tail"]}}'
    path.write_text(f"{lines[0]}\n{damaged}")
    planned = memcase(*command.split(), "--dry-run", exit=3).stdout
    assert "damaged lines (2, from line 2)" in " ".join(planned.split())
    memcase(*command.split(), *YES)
    assert read_jsonl(path) == [ROWS[kind][n] for n in kept]
    memcase("snapshot")
    memcase("undo", *YES, exit=(0, 3))
    assert path.read_text() == f"{lines[0]}\n{damaged}"


def test_a_rollback_of_some_records_leaves_the_damage(memcase):
    path, sound = memcase.folder / "m.jsonl", "".join(json.dumps(r) + "\n" for r in ROWS["jsonl"])
    path.write_text(sound)
    memcase("init", path.name)
    memcase("snapshot")
    path.write_text(sound + '{"id": "torn')
    memcase("rollback", "--to", "1", "Wren", *YES, exit=3)
    assert path.read_text() == sound + '{"id": "torn'


def test_a_libsql_vector_index_goes_with_a_write_to_its_table_and_the_plan_says_so(memcase):
    path = memcase.folder / "m.db"
    index = "CREATE INDEX near ON memories(libsql_vector_idx(embedding))"
    with closing(sqlite3.connect(path)) as db:
        db.create_function("libsql_vector_idx", 1, lambda vector: vector, deterministic=True)
        db.executescript(f"""
            CREATE TABLE memories(id TEXT PRIMARY KEY, text, embedding F32_BLOB(1));
            CREATE TABLE notes(id TEXT PRIMARY KEY, text);
            CREATE TABLE near_shadow(index_key INTEGER PRIMARY KEY, data BLOB);
            CREATE TABLE libsql_vector_meta_shadow(name TEXT PRIMARY KEY, metadata BLOB);
            INSERT INTO libsql_vector_meta_shadow VALUES('near', x'{bytes(range(128, 256)).hex()}');
            INSERT INTO notes VALUES('n', 'Rows on Sundays.');
            INSERT INTO memories VALUES('a', 'Keeps bees.', x'0000803f'),
                                       ('b', 'Bakes rye bread.', x'00000040');
            {index};
        """)
    ours = "SELECT name FROM sqlite_schema WHERE name LIKE 'near%' ORDER BY 1"
    memcase("init", "m.db")
    memcase("quarantine", "n", *YES)
    assert sql(path, ours) == [("near",), ("near_shadow",)]
    [note] = memcase.json("quarantine", "a", *YES)["notes"]
    assert note.endswith(index)
    assert sql(path, ours) == sql(path, "SELECT * FROM libsql_vector_meta_shadow") == []
    assert sql(path, "SELECT id, embedding FROM memories") == [("b", b"\0\0\0@")]
    memcase("reindex", *YES)
    assert b"Keeps bees" not in path.read_bytes()
