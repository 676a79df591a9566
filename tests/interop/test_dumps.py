"""Real servers write the dumps, and load them again once they have been filtered."""

import json

import pytest
import servers
from checks import WHY
from dumps import fill_postgres, fill_redis, some_memories

pytestmark = pytest.mark.xdist_group("dumps")


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres() as server:
        yield server


def whose(records):
    return sorted((record["text"], record["tenant"], record["owner"]) for record in records)


def restore_without(memcase, dump, removed):
    memcase("init")
    for memory in removed:
        memcase("invalidations", "add", "--text", memory["text"], "--scope", "everywhere", *WHY[:2])
    memcase("check", dump, exit=4)
    memcase("restore", dump, "--into", "restored", *WHY)
    memcase("check", "restored")


def contents(redis):
    readers = {
        b"string": ("GET",),
        b"list": ("LRANGE", 0, -1),
        b"hash": ("HGETALL",),
        b"set": ("SORT", "ALPHA"),
        b"zset": ("ZRANGE", 0, -1, "WITHSCORES"),
        b"stream": ("XRANGE", "-", "+"),
    }
    found = {}
    for key in redis("KEYS", "*"):
        command, *arguments = readers[redis("TYPE", key)]
        value = redis(command, key, *arguments)
        found[key] = (sorted(value) if command == "HGETALL" else value, redis("PEXPIRETIME", key))
    return found


@pytest.mark.parametrize("seed", [1, 2])
def test_a_redis_snapshot(memcase, tmp_path, seed):
    memories = some_memories(seed, 140)
    removed = memories[:6] + memories[7:13]
    with servers.redis(tmp_path) as redis:
        fill_redis(redis, memories)
        for number, memory in enumerate(memories):
            if memory in removed:
                name, text = f"{memory['tenant']}:{memory['owner']}", memory["text"]
                redis(
                    "LREM",
                    f"chat:{name}",
                    1,
                    json.dumps({"type": "human", "data": {"content": text}}),
                )
                redis("DEL", f"cache:{name}:{number}", f"memory:{name}:{number}")
                redis("SREM", f"facts:{name}", text)
                redis("ZREM", f"notes:{name}", text)
                redis("LREM", f"history:{name}", 1, text)
        expected = contents(redis)

    records = memcase.records("dump.rdb")
    assert whose(records) == whose(memories)
    assert sum(record["expires"] == "2100-01-01T00:00:00Z" for record in records) == 20
    restore_without(memcase, "dump.rdb", removed)
    with servers.redis(tmp_path / "restored") as redis:
        assert contents(redis) == expected


@pytest.mark.parametrize("style", ["--no-owner", "--column-inserts", "--rows-per-insert=4"])
def test_a_postgres_dump(memcase, postgres, tmp_path, style):
    memories, database = some_memories(3, 40), style.split("-")[2]
    fill_postgres(postgres, f"{database}_live", memories)
    (tmp_path / "dump.sql").write_text(postgres.run("pg_dump", style, f"{database}_live"))
    assert whose(memcase.records("dump.sql")) == whose(memories)

    removed = [memories[n] for n in (0, 1, 2, 4, 6, 11, 15, 38, 39)]
    restore_without(memcase, "dump.sql", removed)
    postgres.sql("postgres", f"CREATE DATABASE {database}_restored")
    postgres.sql(f"{database}_restored", (tmp_path / "restored" / "dump.sql").read_text())
    query = """SELECT json_agg(text) FROM (SELECT body FROM app."My Notes" UNION ALL
               SELECT text_content FROM store JOIN store_vectors USING (key)) AS texts (text)"""
    kept = json.loads(postgres.sql(f"{database}_restored", query))
    assert sorted(kept) == sorted(memory["text"] for memory in memories if memory not in removed)
