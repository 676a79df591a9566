"""Redis 8: vector sets under a freeze, and JSON keys. No JSON module is packaged, so a proxy in
front of the real server has its strings under store stand for such keys."""

import json
import os
import socket
import socketserver
import threading
from pathlib import Path

import pytest
import servers
from support.archive import POISON

PROGRAM = Path(os.environ["MEMCASE_INTEROP_DIR"]) / "redis/bin/redis-server"
pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="Redis 8 comes from conda-forge")


@pytest.fixture
def redis(tmp_path):
    with servers.redis(tmp_path, program=PROGRAM) as server:
        yield server


def test_a_freeze_stops_vector_sets(memcase, redis):
    def add(name):
        return redis("VADD", "vectors", "VALUES", 2, 1, 0, name)

    redis("SET", "note", POISON)
    memcase("init", redis.url)
    memcase("freeze", "--yes")
    with pytest.raises(AssertionError, match="NOPERM"):
        add("a")
    memcase("quarantine", "note", "--yes")
    memcase("thaw", "--yes")
    assert (add("b"), redis("GET", "note")) == (1, None)


def raw_reply(stream):
    line = stream.readline()
    count = int(line[1:]) if line[:1] in b"*$" else -1
    if line[:1] == b"$" and count >= 0:
        return line + stream.read(count + 2)
    return line + b"".join(raw_reply(stream) for _ in range(count))


class JsonKeys(socketserver.StreamRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.real)) as link:
            real = link.makefile("rwb")
            while self.rfile.peek():
                verb, *words = servers.Redis(self.rfile).reply()
                assert verb not in (b"GET", b"SET")
                if verb == b"JSON.SET":
                    assert words.pop(1) == b"."
                words = [verb.removeprefix(b"JSON."), *words]
                real.write(b"*%d\r\n" % len(words))
                real.writelines(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
                real.flush()
                self.wfile.write(raw_reply(real).replace(b"+string\r\n", b"+ReJSON-RL\r\n"))


def test_an_item_of_langgraph_goes_with_its_vector_and_comes_back(memcase, redis):
    keys = {}
    for n, text in enumerate(["Prices are in euros.", POISON]):
        place = {"prefix": "memories.ada", "key": f"k{n}"}
        keys[f"store:0{n}"] = json.dumps(place | {"value": {"content": text}})
        keys[f"store_vectors:0{n}"] = json.dumps(place | {"field_name": "$", "embedding": [0.5, n]})
    redis("MSET", *(word for pair in keys.items() for word in pair))
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), JsonKeys) as proxy:
        proxy.real = redis.port
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            memcase("init", f"redis://127.0.0.1:{proxy.server_address[1]}")
            assert [r["owner"] for r in memcase.records()] == ["ada", "ada"]
            memcase("quarantine", "store:01", "--yes")
            assert sorted(redis("KEYS", "*")) == [b"store:00", b"store_vectors:00"]
            memcase("undo", "--yes")
        finally:
            proxy.shutdown()
    assert {key: redis("GET", key).decode() for key in keys} == keys


def test_the_fields_of_a_hash_keep_their_ttls(memcase, redis):
    when = 4102444800123
    redis("HSET", "h", "content", f"We met on Monday. {POISON} It rained.", "lease", "7", "n", "1")
    redis("HPEXPIREAT", "h", when, "FIELDS", 2, "content", "lease")
    redis("SET", "note", POISON)
    memcase("init", redis.url)
    ref = next(r["ref"] for r in memcase.records() if r["text"] == POISON)
    memcase("mark", "poison", ref, "--whole")
    for step, holds in ((["quarantine", "--confirmed", "--excise"], False), (["undo"], True)):
        memcase(*step, "--yes")
        assert (POISON.encode() in redis("HGET", "h", "content")) == holds
        times = redis("HPEXPIRETIME", "h", "FIELDS", 3, "content", "lease", "n")
        assert list(map(int, times)) == [when, when, -1]


def test_a_plan_warns_that_an_index_may_name_a_removed_key(memcase, redis):
    redis("HSET", "mem:2", "content", POISON)
    redis("SADD", "mem:all", "mem:2")
    memcase("init", redis.url)
    ref = next(r["ref"] for r in memcase.records() if r["text"] == POISON)
    assert "names a removed key" in memcase("quarantine", ref, "--dry-run").stdout
    assert "removed key" not in memcase("quarantine", ref, "--replace-with=No.", "--dry-run").stdout
