"""A trace that takes a large store from the last one says what a fresh one would."""

import os
import random
import time

import pytest
from support.files import sql, write_jsonl, write_sqlite
from support.memories import NOW, ORDER, filler

REWORDED = ORDER.replace(" the ", " each ", 1) + " Thank you."


def trace(memcase, *args):
    time.sleep(0.05)  # a file that was written this instant is not cached
    return memcase.json("trace", "--now", NOW, *args)


@pytest.fixture
def cached(memcase):
    """A case with a small store before a large one, which has history. Gives the cache's file."""
    large = memcase.folder / "live" / "m.db"
    write_jsonl(memcase.folder / "live" / "a.jsonl", [{"id": "small", "content": ORDER}])
    own = [("bad", ORDER), ("edited", "Likes tea."), ("gone", ORDER), ("like", REWORDED)]
    write_sqlite(large, [{"id": id, "content": text} for id, text in own] + filler(10_000))
    memcase("init", "live")
    memcase("snapshot")
    sql(large, "DELETE FROM memories WHERE id = 'gone'")
    sql(large, "UPDATE memories SET content = ? WHERE id = 'edited'", (f"Likes tea. {ORDER}",))
    memcase("mark", "poison", "bad")
    trace(memcase)
    (file,) = (memcase.folder / ".memcase" / "index").glob("trace-*")
    return file


def confirmed(found):
    return {r["id"] for r in found["records"] if r["status"] == "confirmed"}


def test_a_verdict_keeps_the_cache_and_a_change_does_not(memcase, cached):
    written = cached.stat().st_mtime_ns
    memcase("mark", "poison", "like")
    for args in ([], ["--sweep"], ["filler-7"]):
        assert trace(memcase, *args) == trace(memcase, "--full", *args)
    assert confirmed(trace(memcase)) == {"small", "bad", "edited", "gone", "like"}
    assert cached.stat().st_mtime_ns == written

    large = memcase.folder / "live" / "m.db"
    before = large.stat()
    sql(large, "UPDATE memories SET content = ? WHERE id = 'filler-5000'", (ORDER,))
    os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "filler-5000" in confirmed(trace(memcase))
    memcase("snapshot")
    assert trace(memcase) == trace(memcase, "--full")


def test_a_damaged_cache_is_passed_over(memcase, cached):
    fresh = trace(memcase, "--full")
    whole = cached.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + b"x" * 8 + whole[middle + 8 :], b"\xff" * 9):
        cached.write_bytes(damaged)
        assert trace(memcase) == fresh
        assert cached.stat().st_size == len(whole)


def test_it_holds_no_plain_text_and_goes_with_an_erasure(memcase, cached):
    assert b"Likes tea" not in cached.read_bytes()
    memcase("erase", "gone", "--yes")
    assert not cached.exists()


def test_vectors_come_from_the_cache_too(memcase):
    rng = random.Random(1)
    rows = [row | {"embedding": [rng.gauss(0, 1) for _ in range(32)]} for row in filler(10_000)]
    rows[7]["embedding"] = [value + 0.01 for value in rows[3]["embedding"]]
    write_jsonl(memcase.folder / "m.jsonl", rows)
    memcase("init", "m.jsonl")
    first = trace(memcase, "filler-3")
    assert {r["id"]: r["link"] for r in first["records"]}["filler-7"] == "vector"
    assert list((memcase.folder / ".memcase" / "index").glob("trace-*"))
    assert trace(memcase, "filler-3") == first
