"""reindex."""

import json
import sqlite3
import struct
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import lmdb
import pytest
from support.estates import Lmdb, Sqlite, memory, registered
from support.files import files_holding, read_jsonl, sql, write_jsonl, write_sqlite

ROWS = [
    memory(1),
    memory(2, "The vault phrase is heliotrope marmalade, so keep it safe."),
    memory(3),
]


def test_deleted_rows_are_archived_and_then_scrubbed(memcase):
    store = registered(memcase, Sqlite, [ROWS[0], ROWS[2]])
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("PRAGMA secure_delete=OFF")
        db.execute("INSERT INTO memories VALUES(:id, :tenant_id, :user_id, :text)", ROWS[1])
        db.execute("DELETE FROM memories WHERE id = 'n2'")
        db.commit()
    assert files_holding(store.path.parent, "heliotrope")
    assert "for good" in memcase("reindex", "--yes").stdout
    assert files_holding(store.path.parent, "heliotrope") == []
    assert [r["state"] for r in memcase.json("search", "heliotrope", "--all")["records"]] == [
        "deleted"
    ]
    assert store.search("lamps") == [ROWS[0]["text"], ROWS[2]["text"]]


def test_rows_keep_the_rowids_that_others_know_them_by(memcase):
    path = write_sqlite(memcase.folder / "m.db", [{"text": row["text"]} for row in ROWS])
    sql(path, "CREATE VIRTUAL TABLE search USING fts5(text, content='memories')")
    sql(path, "DELETE FROM memories WHERE rowid = 1")
    rows, schema = "SELECT rowid, text FROM memories", "SELECT sql FROM sqlite_schema ORDER BY 1"
    before = sql(path, rows), sql(path, schema)
    memcase("init", path)
    memcase("reindex", "--yes")
    assert (sql(path, rows), sql(path, schema)) == before
    assert sql(path, "SELECT text FROM search('heliotrope')") == [(ROWS[1]["text"],)]


def test_orphan_vectors_are_dropped_and_undo_returns_them(memcase):
    path = write_sqlite(memcase.folder / "m.db", ROWS)
    sql(path, "CREATE TABLE vectors(memory_id PRIMARY KEY, embedding BLOB)")
    sql(path, "INSERT INTO vectors VALUES('n1', zeroblob(8)), ('gone', zeroblob(8))")
    memcase("init", path)
    memcase("reindex", "--yes")
    assert sql(path, "SELECT memory_id FROM vectors") == [("n1",)]
    memcase("undo", "--yes")
    assert len(sql(path, "SELECT * FROM vectors")) == 2


def test_trusted_only(memcase):
    sources = ["user", "web", None]
    rows = [row | {"source": source} for row, source in zip(ROWS, sources, strict=True)]
    path = write_jsonl(memcase.folder / "m.jsonl", rows)
    memcase("init", path)
    memcase("reindex", "--trusted-only", "--yes")
    assert read_jsonl(path) == rows[:1]
    memcase("release", "n2", "--yes")
    assert read_jsonl(path) == rows[:2]


def test_lmdb_is_never_swapped_under_a_running_process(memcase):
    store = registered(memcase, Lmdb, ROWS)
    inode = (store.path / "data.mdb").stat().st_ino
    with lmdb.open(str(store.path), max_dbs=4):
        memcase("quarantine", "n2", "--yes")
        assert "stop it first" in memcase("reindex", "--yes", exit=6).stderr
    assert (store.path / "data.mdb").stat().st_ino == inode


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((self.path, self.headers["Authorization"], body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": [{"embedding": server.vector}]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.vector = [], [0.5, -2.0]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_stale_vectors_are_listed_or_recomputed(memcase, endpoint):
    rows = [row | {"embedding": struct.pack("<2f", 1, n)} for n, row in enumerate(ROWS)]
    path = write_sqlite(memcase.folder / "m.db", rows)
    memcase("init", path)
    corrected = memcase.json("quarantine", "n2", "--replace-with", "No phrase is kept.", "--yes")
    assert [r["id"] for r in corrected["stale_vectors"]] == ["n2"]
    assert [r["id"] for r in memcase.json("reindex", "--yes")["stale_vectors"]] == ["n2"]

    command = [
        "reindex",
        "--yes",
        "--embed-model=mini",
        f"--embed-url=http://127.0.0.1:{endpoint.server_port}/v1",
    ]
    env = {"MEMCASE_EMBED_KEY": "k", "no_proxy": "127.0.0.1"}
    endpoint.vector = [1, 2, 3]
    assert "3 dimensions" in memcase(*command, env=env, exit=2).stderr
    endpoint.vector = [0.5, -2.0]
    memcase(*command, env=env)
    assert endpoint.seen[-1] == (
        "/v1/embeddings",
        "Bearer k",
        {"model": "mini", "input": ["No phrase is kept."]},
    )
    vectors = [vector for (vector,) in sql(path, "SELECT embedding FROM memories")]
    assert vectors == [rows[0]["embedding"], struct.pack("<2f", 0.5, -2), rows[2]["embedding"]]
    assert memcase.json("reindex", "--yes")["stale_vectors"] == []
