"""No Qdrant server is packaged, so this one is the official client's own models and local engine:
they reject a request that the API does not allow, and give every answer its shape."""

import hashlib
import http.server
import threading
import urllib.parse
import uuid

import pytest
from checks import WHY
from drivers.embedding import DIMENSIONS, embed
from dumps import some_memories
from qdrant_client import QdrantClient, models

KEY = "a-key-for-the-test"
ENV = {"QDRANT_API_KEY": KEY, "no_proxy": "127.0.0.1"}
MEMORIES = some_memories(8, 1100)


class Api(http.server.BaseHTTPRequestHandler):
    def answer(self, result):
        self.server.answers_left -= 1
        if self.server.answers_left < 0:
            return
        body = b'{"status": "ok", "time": 0.0, "result": %s}' % result.model_dump_json().encode()
        body += b" " * self.server.padding
        self.send_response(200 if self.headers["api-key"] == KEY else 401)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        assert self.path == "/collections"
        self.answer(self.server.engine.get_collections())

    def do_POST(self):
        name = urllib.parse.unquote(self.path.split("/")[2])
        assert self.path.startswith("/collections/") and self.path.endswith("/points/scroll")
        asked = models.ScrollRequest.model_validate_json(
            self.rfile.read(int(self.headers["Content-Length"]))
        )
        if name in self.server.strict:
            return self.send_error(400)
        options = {"with_payload": asked.with_payload, "with_vectors": asked.with_vector}
        points, offset = self.server.engine.scroll(
            name, limit=asked.limit, offset=asked.offset, **options
        )
        self.answer(models.ScrollResult(points=points, next_page_offset=offset))


def point(number, memory):
    payload = {"data": memory["text"], "hash": hashlib.md5(memory["text"].encode()).hexdigest()}
    payload |= {"user_id": memory["owner"], "tenant": memory["tenant"]}
    return models.PointStruct(
        id=str(uuid.UUID(int=number)), vector=embed(memory["text"]), payload=payload
    )


@pytest.fixture
def server():
    engine = QdrantClient(":memory:")
    shape = models.VectorParams(size=DIMENSIONS, distance=models.Distance.COSINE)
    engine.create_collection("mem0", shape)
    engine.upsert("mem0", [point(*numbered) for numbered in enumerate(MEMORIES)])
    engine.create_collection("other notes", {"body": shape})
    note = {"vector": {"body": embed("x")}, "payload": {"page_content": "Not from Mem0"}}
    engine.upsert("other notes", [models.PointStruct(id=7, **note)])
    with http.server.HTTPServer(("127.0.0.1", 0), Api) as server:
        server.engine, server.answers_left = engine, 1000
        server.strict, server.padding = [], 0
        server.url = f"qdrant://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_every_page_of_every_collection_is_read_and_none_changed(memcase, server):
    records = memcase.records(server.url, env=ENV)
    expected = [(m["text"], m["tenant"], m["owner"]) for m in MEMORIES]
    assert [(r["text"], r["tenant"], r["owner"]) for r in records[:-1]] == expected
    assert (records[-1]["id"], records[-1]["text"]) == ("7", "Not from Mem0")
    assert len(memcase.records(server.url + "/other%20notes", env=ENV)) == 1

    memcase("init", server.url, env=ENV)
    assert "only reads" in memcase("quarantine", records[0]["ref"], *WHY, env=ENV, exit=1).stderr


def test_a_refusal_or_a_lost_connection_is_unreadable(memcase, server):
    wrong = memcase("records", server.url, env=ENV | {"QDRANT_API_KEY": "hunter2"}, exit=3)
    assert "401" in wrong.stderr and "hunter2" not in wrong.stderr
    memcase("records", server.url.replace("qdrant:", "qdrants:"), env=ENV, exit=3)
    server.answers_left = 2
    assert (
        memcase.json("audit", server.url, env=ENV, exit=(3, 4))["stores"][0]["status"]
        == "unreadable"
    )


def test_a_collection_that_is_refused_costs_no_other(memcase, server):
    server.strict = ["mem0"]
    assert [r["text"] for r in memcase.records(server.url, env=ENV, exit=3)] == ["Not from Mem0"]


def test_an_answer_beyond_the_limit_is_unreadable(memcase, server):
    server.padding = 256 << 20
    assert "limit of 256 MiB" in memcase("records", server.url, env=ENV, exit=3).stderr
