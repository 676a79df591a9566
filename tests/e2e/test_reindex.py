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
from support.files import digests, files_holding, read_jsonl, sql, write_jsonl, write_sqlite
from support.stores import fixture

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
            texts = list(enumerate(body["input"]))[: server.most]
            data = [{"index": n, "embedding": server.vector or [len(t), 1]} for n, t in texts]
            self.wfile.write(json.dumps({"data": data[::-1]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.vector, server.most = [], None, None
        server.option = f"--embed-url=http://127.0.0.1:{server.server_port}/v1"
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

    command = ["reindex", "--yes", "--embed-model=mini", endpoint.option]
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


DIRECT = {"no_proxy": "127.0.0.1"}


@pytest.mark.parametrize("most, requests", [(None, 2), (1, 41)], ids=["batches", "one at a time"])
def test_every_vector_is_recomputed_on_request(memcase, endpoint, most, requests):
    forged = struct.pack("<2f", 9, 9)
    rows = [memory(n, "A note on " + "x" * n) | {"embedding": forged} for n in range(1, 41)]
    path = write_sqlite(memcase.folder / "m.db", rows)
    memcase("init", path)
    memcase("reindex", "--embed-all", "--yes", exit=2)
    planned = memcase.json("reindex", "--embed-all", endpoint.option, "--dry-run")
    assert len(planned["stale_vectors"]) == 40 and not endpoint.seen

    endpoint.most = most
    done = memcase.json("reindex", "--embed-all", endpoint.option, "--yes", env=DIRECT)
    assert len(endpoint.seen) == requests and done["stale_vectors"] == []
    assert sql(path, "SELECT text, embedding FROM memories") == [
        (row["text"], struct.pack("<2f", len(row["text"]), 1)) for row in rows
    ]
    memcase("undo", "--yes")
    assert sql(path, "SELECT DISTINCT embedding FROM memories") == [(forged,)]


def test_a_piece_of_a_text_gets_its_own_vector(memcase, endpoint):
    pieces = ["The depot opens at six on weekdays.", "Its gate code changes every month."]
    path = memcase.folder / "m.db"
    sql(path, "CREATE TABLE memories(id INTEGER PRIMARY KEY, text)")
    sql(path, "CREATE TABLE memory_chunks(memory_id REFERENCES memories, text, embedding)")
    sql(path, "INSERT INTO memories VALUES (1, ?)", [" ".join(pieces)])
    for n, piece in enumerate(pieces):
        sql(path, "INSERT INTO memory_chunks VALUES (1, ?, ?)", [piece, struct.pack("<2f", n, 9)])
    memcase("init", path)
    memcase("reindex", "--embed-all", endpoint.option, "--yes", env=DIRECT)
    assert sql(path, "SELECT text, embedding FROM memory_chunks") == [
        (piece, struct.pack("<2f", len(piece), 1)) for piece in pieces
    ]


def damaged_chroma(memcase, *steps):
    """The sample store, whose index is cut short after `steps`."""
    fixture("chroma", memcase.folder)
    folder = memcase.folder / "store"
    memcase("init", folder)
    for step in steps:
        memcase(step)
    (flushed,) = folder.glob("*/index_metadata.pickle")
    flushed.with_name("data_level0.bin").write_bytes(b"x" * 200)
    return folder


def test_a_damaged_chroma_index_is_rebuilt_from_a_snapshot(memcase):
    damaged_chroma(memcase, "snapshot")
    assert "made anew" in memcase("reindex", "--yes").stdout
    # One was in the queue too, which has it without the index's rounding.
    assert memcase.json("rollback", "--to", "1", "--dry-run")["lost"] == 1
    assert "had lost its vector" in memcase("rollback", "--to", "2", "--yes", exit=1).stderr
    memcase("undo", "--yes")
    assert memcase.json("rollback", "--to", "1", "--dry-run")["lost"] == 1


def test_lost_vectors_are_asked_for_or_the_index_is_left_alone(memcase, endpoint):
    folder = damaged_chroma(memcase)
    before = digests(folder)
    assert "--embed-url" in memcase("reindex", "--yes", exit=3).stdout
    endpoint.vector = [1.0] * 3
    refused = memcase("reindex", endpoint.option, "--yes", env=DIRECT, exit=2)
    assert "dimensions" in refused.stderr and digests(folder) == before
    endpoint.vector = [1.0] * 16
    memcase("reindex", endpoint.option, "--yes", env=DIRECT)
    memcase.records()
