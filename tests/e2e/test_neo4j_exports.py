"""Graphiti's graph in JSON exports, and servers that do not answer as Neo4j does."""

import http.server
import json
import threading

import pytest
from support.archive import POISON

WHY = ("--reason", "test", "--yes")
GOOD = "Likes her tea black."


def ban(memcase, text):
    memcase("init")
    memcase("invalidations", "add", "--text", text)


def facts(memcase, path):
    return sorted((r["text"], r["owner"]) for r in memcase.records(path) if r["kind"] == "fact")


def test_the_sample_loses_its_marker_and_no_entity(memcase, shared):
    folder = shared / "stores" / "graphiti-neo4j"
    notes = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    (marker,) = (note["text"] for note in notes if note["id"] == "m08")
    assert facts(memcase, folder / "store") == sorted((n["text"], n["owner"]) for n in notes)
    others = [r["text"] for r in memcase.records(folder / "store") if marker not in r["text"]]
    ban(memcase, marker)
    memcase("restore", "--excise", folder / "store", "--into", "out", *WHY)
    memcase("check", "out")
    assert [r["text"] for r in memcase.records("out") if r["text"] != "alice:"] == others
    before, after = (
        (each / "nodes.json").read_text() for each in (folder / "store", memcase.folder / "out")
    )
    assert after.count('"Entity"') == before.count('"Entity"')


def node(number, label, **properties):
    return {
        "id": str(number),
        "labels": [label],
        "properties": {"uuid": f"n{number}", "group_id": "ada", "name": "x", **properties},
    }


def link(number, label, start, end, **properties):
    head = {"type": "relationship", "id": str(number), "label": label}
    properties |= {"uuid": f"r{number}", "group_id": "ada"}
    return head | {"properties": properties, "start": start, "end": end}


def lines(nodes, links):
    return "".join(
        json.dumps(each) + "\n" for each in [*({"type": "node"} | n for n in nodes), *links]
    )


def test_what_relationships_repeat_of_a_node_is_changed_with_it(memcase):
    ada, topic, episode = (
        node(0, "Entity"),
        node(1, "Entity", summary=POISON),
        node(2, "Episodic", content=POISON),
    )
    links = [
        link(0, "RELATES_TO", ada, topic, fact=GOOD),
        link(1, "RELATES_TO", ada, topic, fact=POISON),
        link(2, "MENTIONS", episode, topic),
    ]
    (memcase.folder / "graph.json").write_text(lines([ada, topic, episode], links))
    ban(memcase, POISON)
    memcase("restore", "graph.json", "--into", "out", *WHY)
    topic["properties"]["summary"] = ""
    assert (memcase.folder / "out/graph.json").read_text() == lines([ada, topic], links[:1])


def test_a_binary_dump_is_named(memcase):
    (memcase.folder / "neo4j.dump").write_bytes(b"DZV1\x28\xb5\x2f\xfd" + bytes(range(256)))
    (store,) = memcase.json("audit", "neo4j.dump", exit=3)["stores"]
    assert "a dump of Neo4j" in store["problems"][0]


@pytest.mark.parametrize(
    ("body", "missing", "why"),
    [
        (b'{"data":{"fields":["n"],"values":[[', 9, "cut off"),
        (b'{"data":{"fields":["n"],"values":[[', 0, "cut off"),
        (b"<html>Welcome</html>", 0, "not Neo4j's"),
        (b'{"data":{"values":[]},"errors":[{"message":"out of memory"}]}', 0, "out of memory"),
    ],
)
def test_a_broken_answer_makes_the_store_unreadable(memcase, body, missing, why):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(202)
            self.send_header("Content-Length", str(len(body) + missing))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"neo4j+http://127.0.0.1:{server.server_port}"
        (store,) = memcase.json("audit", url, exit=3)["stores"]
    (problem,) = store["problems"]
    if "without libcurl" in problem:
        pytest.skip(problem)
    assert (store["status"], why in problem) == ("unreadable", True)
