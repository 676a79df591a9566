"""Graphiti's graph, and others, in a real Neo4j."""

import itertools
import random
import signal
import threading

import document_servers
import pytest
from checks import WHY, assert_clean, assert_serves, assert_takes_writes, marker, without
from products import Product, Runner, Written, new_memory
from support.archive import POISON, every_byte

GRAPHITI = Product("graphiti", "neo4j", "mongo-neo4j", ("drive_graphiti", "Graph"))
pytestmark = pytest.mark.xdist_group("neo4j")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with document_servers.neo4j(tmp_path_factory.mktemp("neo4j")) as server:
        yield server


@pytest.fixture
def server(started, memcase):
    started.run("MATCH (n) DETACH DELETE n")
    memcase.env["NEO4J_PASSWORD"] = started.PASSWORD
    return started


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = Runner(GRAPHITI, tmp_path_factory.mktemp("home"))
    yield runner
    runner.stop()


@pytest.fixture
def served(server, runner, memcase, tmp_path):
    (folder := tmp_path / "client").mkdir()
    (folder / "login").write_text(f"{server.bolt} neo4j {server.PASSWORD}")
    live = [new_memory(random.Random(number), number) for number in range(6)]
    with runner.open(folder) as client:
        client.index()
        for memory in live:
            client.add(memory)
    memcase("init", server.url)
    return Written(GRAPHITI, runner, folder, live, [])


def refs(memcase, text, kind=None):
    records = memcase.records("--reveal")
    return [r["ref"] for r in records if r["text"] == text and kind in (None, r["kind"])]


def everything(served):
    with served.open() as client:
        return client.everything()


def test_quarantine_and_undo(memcase, server, served):
    before, whole, memory = served.listing(), everything(served), served.live[2]
    assert sorted((r["text"], r["owner"], r["container"]) for r in memcase.records()) == sorted(
        (m["text"], m["owner"], table)
        for m in served.live
        for table in ("[RELATES_TO]", "Episodic", "Entity")
    )
    assert_clean(memcase, server.url)
    memcase("mark", "poison", *refs(memcase, memory["text"], "fact"), "--reason", "interop")
    memcase("quarantine", "--confirmed", *WHY)
    assert_serves(served, without(before, [memory]), [memory])
    left = everything(served)
    assert marker(memory) not in "".join(left)
    # The fact, the episode and its mention go. The entity stays, without its summary.
    assert (len(left), len(set(left) - set(whole))) == (len(whole) - 3, 1)
    memcase("check", server.url)
    memcase("undo", *WHY)
    assert everything(served) == whole
    assert_serves(served, before, [])
    assert "neo4j" in memcase("freeze", *WHY, exit=1).stdout
    assert_takes_writes(served)


def test_a_live_writer_loses_nothing(memcase, served):
    before, memory, added, stop = served.listing(), served.live[0], [], threading.Event()

    def write():
        with served.open() as client:
            for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(200)):
                new = new_memory(random.Random(number), number) | {"owner": memory["owner"]}
                client.add(new)
                added.append(new)

    (writer := threading.Thread(target=write)).start()
    try:
        while not added:
            assert writer.is_alive()
        memcase("quarantine", *refs(memcase, memory["text"]), *WHY)
    finally:
        stop.set()
        writer.join()
    expected = [each["text"] for each in [*without(before, [memory]), *added]]
    assert [each["text"] for each in served.listing()] == sorted(expected)


@pytest.mark.slow
def test_correct_tidy_erase_and_forget(memcase, server, served, embed_url):
    first, second = served.live[:2]
    text = "Corrected: the café opens at nine"
    memcase(
        "quarantine",
        *refs(memcase, first["text"], "fact"),
        "--replace-with",
        text,
        *WHY,
    )
    memcase("reindex", "--embed-url", embed_url, *WHY)
    with served.open() as client:
        assert client.search({"text": text})[0] == text
    first = served.live[2]
    memcase("tidy", "--expired", "--orphans", *WHY)
    assert len(served.listing()) == len(served.live)
    gone = refs(memcase, first["text"])
    memcase("quarantine", *gone, *WHY)
    memcase("erase", *gone, *WHY)
    assert marker(first).encode() not in every_byte(memcase)
    others = [m for m in served.listing() if m["owner"] != second["owner"]]
    memcase("forget", "--owner", second["owner"], *WHY)
    assert served.listing() == others
    assert second["owner"] not in "".join(everything(served))
    assert marker(second).encode() not in every_byte(memcase)


ALL = """MATCH (n) OPTIONAL MATCH (n)-[r]->(m)
RETURN labels(n), properties(n), type(r), properties(r), m.uuid ORDER BY n.uuid"""


@pytest.mark.slow
def test_any_label_and_type_of_value_comes_back(memcase, server):
    server.run(
        f"""CREATE (:`Odd``) DETACH DELETE n //`:`[x` {{uuid: "'}})", text: "{POISON}",
        i: 1, f: 1.0, b: true,
        d: datetime('2026-01-02T03:04:05.123456789[Europe/London]'), u: duration('P1D'),
        p: point({{x: 1, y: 2}}), e: [], days: [date()], embedding: [x IN range(1, 99) | x / 7.0]}})
        -[:`back\\u005Cslash` {{uuid: 'r', w: 0.1}}]->({{uuid: 'z'}})"""
    )
    before = server.run(ALL)
    memcase("init", server.url)
    memcase("quarantine", *refs(memcase, POISON), *WHY)
    assert server.run("MATCH (n) RETURN n.uuid") == ["z"]
    memcase("undo", *WHY)
    assert server.run(ALL) == before


@pytest.mark.parametrize("options", [[], pytest.param(["--excise"], marks=pytest.mark.slow)])
def test_a_node_goes_if_it_has_a_key_and_else_keeps_a_notice(memcase, server, options):
    text = f'text: "{POISON}"'
    server.run(
        "CREATE CONSTRAINT IF NOT EXISTS FOR (n:Note) REQUIRE n.`it's=no` IS UNIQUE",
        f"""CREATE (:Chunk {{id: 'a', {text}}})-[:OF {{uuid: 'r'}}]->(:Book {{id: 1}}),
        (:Fact {{id: 7, {text}}}), (:Note {{`it's=no`: 'é', {text}}}),
        (:Message {{{text}, summary: "He said: {POISON}"}})
        -[:NEXT]->(:Message {{text: 'It rains a lot.'}}),
        (:Twin {{id: 1, {text}}}), (:Twin {{id: 1}}),
        (:Tied {{id: 1, {text}}})-[:IN]->(:Shelf {{id: 1}})""",
    )
    before = sorted(server.run(ALL))
    memcase("init", server.url)
    memcase("mark", "poison", *refs(memcase, POISON))
    memcase("quarantine", "--confirmed", *options, *WHY)
    left = server.run("MATCH (n) RETURN labels(n)[0] AS label ORDER BY label")
    assert left == ["Book", "Message", "Message", "Shelf", "Tied", "Twin", "Twin"]
    assert sorted(server.run("MATCH ()-[r]->() RETURN type(r)")) == ["IN", "NEXT"]
    assert POISON not in "".join(server.run(ALL))
    memcase("check", server.url)
    memcase("undo", *WHY)
    assert sorted(server.run(ALL)) == before


def problem(memcase, url, **env):
    (store,) = memcase.json("audit", url, exit=3, env=env)["stores"]
    assert store["status"] == "unreadable"
    return store["problems"][0]


@pytest.mark.slow
def test_logins_and_a_server_that_fails(memcase, server):
    assert "Invalid credential" in problem(memcase, server.url, NEO4J_PASSWORD="wrong")
    assert "users and settings" in problem(memcase, server.url.removesuffix("neo4j") + "system")
    assert "absent" in problem(memcase, server.url.removesuffix("neo4j") + "absent")
    assert "HTTP API" in problem(memcase, server.bolt)
    server.process.send_signal(signal.SIGSTOP)
    try:
        assert "Timeout" in problem(memcase, server.url, MEMCASE_SERVER_TIMEOUT="1")
    finally:
        server.process.send_signal(signal.SIGCONT)
