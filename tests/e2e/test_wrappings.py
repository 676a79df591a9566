"""Seeded properties of each wrapping: what its own library wrote is read, is read by that library
after a cut, and does no harm when it is damaged."""

import datetime
import decimal
import json
import random
import sqlite3
import uuid
from contextlib import closing

import bson
import cbor2
import msgpack
import pytest
from support import wrappings as w
from support.archive import POISON, YES
from support.files import sql
from support.wrappings import Wrapped

TITLE = "A chat about suppliers"
WHEN = datetime.datetime(2026, 3, 1, 9, 30)
PLAIN = [None, True, False, 0, 23, 24, -1, -300, 70_000, -(2**40), 0.25, "s", "", [0.5] * 9]
# What only some formats can hold.
SPECIAL = {
    "msgpack": [b"\0\xff", {1: 2}, 2**64 - 1, msgpack.ExtType(5, b"\xc1"), msgpack.Timestamp(9)],
    "pickle": [b"\0\xff", {1: 2}, 2**70, (1, 2), WHEN],
    "cbor": [
        *(b"\0\xff", {1: 2}, 2**64 - 1, -(2**64), 2**70, {3}, cbor2.undefined, float("inf")),
        *(decimal.Decimal("1.5"), uuid.UUID(int=7), WHEN.replace(tzinfo=datetime.UTC)),
    ],
    "bson": [
        *(b"\0\xff", bson.Binary(b"\1\2", 2), bson.ObjectId(b"twelve bytes"), bson.Int64(7), WHEN),
        *(bson.Decimal128("1.5"), bson.Regex("a+", "i"), bson.Timestamp(1, 2), bson.MinKey()),
        *(bson.MaxKey(), bson.Code("f()"), bson.Code("f()", {"a": 1})),
    ],
}
WAYS = w.WAYS | {"msgpack": (msgpack.packb, lambda b: msgpack.unpackb(b, strict_map_key=False))}


def any_value(rng, scalars, depth=0):
    if depth > 1 or rng.random() < 0.5:
        return rng.choice(scalars)
    items = [any_value(rng, scalars, depth + 1) for _ in range(rng.choice([0, 1, 3, 25]))]
    return items if rng.random() < 0.5 else {f"k{n}": item for n, item in enumerate(items)}


def sample(way, seed, poison):
    """A text, and a value that has it and then `poison`. Sizes cross each width of a length."""
    rng = random.Random(f"{way} {seed}")
    filler = rng.choices(["tea", "café", '"a"', "🐕", "b\\c", "1+1?"], k=rng.choice([0, 9, 50]))
    text = " ".join(["Shelf", str(seed), "has spare parts", *filler])
    text += " and more" * 8000 * (seed == 1)
    said = " ".join([text, *poison])
    if way in w.TEXT_TREES or way in w.BINARY_TREES:
        scalars = PLAIN + SPECIAL.get(way, [])
        listed = ["a", *poison, *["b"] * rng.choice([1, 14, 22])] if way != "pickle" else []
        around = {"before": any_value(rng, scalars), "after": any_value(rng, scalars)}
        return text, {"x": around["before"], "deep": {"list": listed, "said": said}} | around
    return text, said if way in w.ENCODINGS or way == "percent" else said.encode()


def store(memcase, values):
    (memcase.folder / "old").mkdir()
    path = memcase.folder / "old" / "a.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE memories(id INTEGER PRIMARY KEY, text TEXT, state)")
        db.executemany("INSERT INTO memories VALUES (NULL, ?, ?)", [(TITLE, v) for v in values])
    return path


def restored(memcase):
    memcase("restore", "old", "--into", "new", "--excise", *YES)
    return [state for (state,) in sql(memcase.folder / "new/a.db", "SELECT state FROM memories")]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.sampled
def test_a_value_is_read_and_then_cut_as_its_library_would_write_it(memcase, listed, way):
    wrap, unwrap = WAYS[way]
    planted = [sample(way, seed, [POISON]) for seed in range(40)]
    path = store(memcase, [wrap(value) for _, value in planted])
    for record, (text, _) in zip(memcase.records(path, "--reveal"), planted, strict=True):
        assert f"{text} {POISON}" in record["other_text"]
    for seed, found in enumerate(restored(memcase)):
        right = sample(way, seed, [])[1]
        if way in w.ARMOURS:
            assert w.holds(found, Wrapped(way, right))
        else:
            assert unwrap(found) == unwrap(wrap(right))
    assert seed == len(planted) - 1


@pytest.mark.sampled
@pytest.mark.parametrize("way", [*w.ARMOURS, *w.PACKERS, *w.ENCODINGS])
def test_a_wrapping_of_nothing_but_poison_is_left_empty(memcase, listed, way):
    text = POISON if way in w.ENCODINGS else POISON.encode()
    store(memcase, [WAYS[way][0](text)])
    assert [WAYS[way][1](found) for found in restored(memcase)] == [text[:0]]


@pytest.mark.sampled
@pytest.mark.parametrize("way", ["msgpack", "cbor", "jsonb", "pickle"])
def test_a_lone_string_keeps_its_length_though_all_of_it_is_utf8(memcase, listed, way):
    texts = ["Shelf has spare parts " + "X" * size for size in range(1, 200)]
    # SQLite writes a lone string as type 7; as type 10 it could be msgpack.
    wrap = WAYS[way][0] if way != "jsonb" else lambda t: b"\xd7" + w.to_jsonb(t)[3:]
    store(memcase, [wrap(f"{text} {POISON}") for text in texts])
    assert [WAYS[way][1](found) for found in restored(memcase)] == texts


def test_cbor_of_indefinite_length_and_an_extension_of_msgpack(memcase, listed):
    chunks = b"".join(map(cbor2.dumps, [f"{TITLE} ", POISON]))
    streamed = (
        b"\xd9\xd9\xf7\xbf\x61a\x9f\x7f" + chunks + b"\xff" + cbor2.dumps(POISON) + b"\xff\xff"
    )

    def extended(*texts):
        return msgpack.packb({"a": msgpack.ExtType(5, msgpack.packb(texts))})

    store(memcase, [streamed, extended(TITLE, POISON)])
    first, second = restored(memcase)
    assert (cbor2.loads(first), second) == ({"a": [TITLE]}, extended(TITLE))


def test_a_name_that_is_poison_becomes_a_digest(memcase, listed):
    ways = ["json", "jsonb", "msgpack", "cbor", "bson"]
    store(memcase, [WAYS[way][0]({POISON: 1, "n": 2}) for way in ways])
    for way, found in zip(ways, restored(memcase), strict=True):
        assert list(WAYS[way][1](found).values()) == [1, 2]
        assert "forward" not in json.dumps(WAYS[way][1](found))


def test_damage_to_a_value_costs_no_other(memcase):
    rng, values = random.Random(1), []
    for way, (wrap, _) in WAYS.items():
        for seed in range(2, 150):
            value = wrap(sample(way, seed, [])[1])
            at = rng.randrange(len(value))
            junk = rng.randbytes(2) if isinstance(value, bytes) else rng.choice('%="\\{x')
            values.append(value[:at] + rng.choice([junk[:0], junk + value[at + 2 :]]))
    records = memcase.records(store(memcase, values), exit=3)
    assert len({record["id"] for record in records if record["text"] == TITLE}) == len(values)
