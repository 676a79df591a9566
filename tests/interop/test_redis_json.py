"""JSON keys in a server with the real module. No registry has it built, so these tests run where
$MEMCASE_REJSON names a librejson.so."""

import json
import os
import time
from pathlib import Path

import pytest
import servers
from support.archive import POISON

PROGRAM = Path(os.environ["MEMCASE_INTEROP_DIR"]) / "redis/bin/redis-server"
MODULE = os.environ.get("MEMCASE_REJSON")
pytestmark = pytest.mark.skipif(not (MODULE and PROGRAM.exists()), reason="needs RedisJSON")

NEVER = 4102444800123
NUMBERS = {"big": 2**63 - 1, "whole": 1.0, "tiny": 1e-7, "vector": [0.1, -0.25, 3]}
KEYS = {
    "mem:1": {"user_id": "ada", "content": "Likes caf\u00e9 \U0001f600 at nine."},
    "mem:2": {"user_id": "ada", "content": POISON} | NUMBERS,
    "sum:1": {"user_id": "bo", "content": f"We met on Monday. {POISON} It rained."} | NUMBERS,
    "chat:1": {
        "messages": [
            {"role": "user", "content": text}
            for text in ("When does the next train leave?", POISON)
        ]
    },
}
CLEAN = "We met on Monday. It rained."


def serve(folder, *options):
    folder.mkdir(exist_ok=True)
    return servers.redis(folder, "--loadmodule", MODULE, *options, program=PROGRAM)


def fill(redis):
    for key, value in KEYS.items():
        redis("JSON.SET", key, "$", json.dumps(value))
    redis("PEXPIREAT", "sum:1", NEVER)


def held(redis):
    return {key.decode(): redis("JSON.GET", key).decode() for key in redis("KEYS", "*")}


def list_the_poison(memcase):
    (memcase.folder / "m.txt").write_text("Likes rain.")
    memcase("init", "m.txt")
    memcase("invalidations", "add", "--text", POISON, "--scope=everywhere")


def assert_is_repaired(redis):
    now = {key: json.loads(value) for key, value in held(redis).items()}
    assert POISON not in str(now) and now["mem:1"] == KEYS["mem:1"]
    assert now["sum:1"] == KEYS["sum:1"] | {"content": CLEAN}
    assert now["chat:1"]["messages"][0] == KEYS["chat:1"]["messages"][0]
    assert int(redis("PEXPIRETIME", "sum:1")) == NEVER


def test_an_incident_under_a_freeze_and_its_undo(memcase, tmp_path):
    with serve(tmp_path / "data") as redis:
        fill(redis)
        before = held(redis)
        memcase("init", redis.url)
        memcase("mark", "poison", "mem:2")
        memcase("freeze", "--yes")
        with pytest.raises(AssertionError, match="NOPERM"):
            redis("JSON.SET", "mem:1", "$.content", '"Likes tea."')
        memcase("quarantine", "--confirmed", "--excise", "--yes")
        memcase("thaw", "--yes")
        assert_is_repaired(redis)
        memcase("undo", "2", "--yes")
        assert held(redis) == before
        assert int(redis("PEXPIRETIME", "sum:1")) == NEVER


@pytest.mark.parametrize("how", ["dump.rdb", "commands", "changed"])
def test_a_restored_backup_loads_without_the_poison(memcase, tmp_path, how):
    kind = how if how == "dump.rdb" else "appendonlydir"
    options = ["--appendonly", "yes", "--appendfsync", "always"] * (kind != "dump.rdb")
    with serve(tmp_path / "data", *options) as redis:
        fill(redis)
        redis("SAVE")
        if how == "changed":
            redis("BGREWRITEAOF")
            while b"aof_rewrite_in_progress:1" in redis("INFO", "persistence"):
                time.sleep(0.01)
            redis("PEXPIREAT", "sum:1", NEVER)
    list_the_poison(memcase)
    memcase("check", f"data/{kind}", exit=4)
    into = "out" if kind == "dump.rdb" else f"out/{kind}"
    memcase("restore", f"data/{kind}", "--into", into, "--excise", "--yes")
    memcase("check", "out")
    with serve(tmp_path / "out", *options) as redis:
        assert_is_repaired(redis)


def test_poison_that_a_log_sets_within_a_document_is_found(memcase, tmp_path):
    with serve(tmp_path / "data", "--appendonly", "yes", "--appendfsync", "always") as redis:
        redis("JSON.SET", "chat", "$", '{"notes": ["Likes rain."]}')
        redis("JSON.ARRAPPEND", "chat", "$.notes", json.dumps(POISON))
    list_the_poison(memcase)
    assert memcase.json("check", "data/appendonlydir", exit=4)["results"][0]["verdict"] == "live"


def test_a_person_is_forgotten(memcase, tmp_path):
    with serve(tmp_path / "data") as redis:
        fill(redis)
        redis("DEL", "mem:2")
        memcase("init", redis.url)
        memcase("forget", "--owner", "ada", "--yes")
        assert sorted(held(redis)) == ["chat:1", "sum:1"]
