"""Seeded properties of the parsers: what another program wrote is read back exactly, and no damage
to it makes memcase crash or hang. tests/fuzz goes on from here."""

import csv
import json
import random
import sqlite3
import struct
import subprocess
from contextlib import closing

import lmdb
import msgpack
import pytest
from support import stores
from support.files import copy_store, sql, write_sqlite

PIECES = [
    *"'\"\\,;|\t\n%#{}[]`",
    "--",
    "\\N",
    "\\u0041",
    "é",
    "月曜日",
    "🐕",
    " ",
    "tea",
    "x" * 300,
]


def some_texts(seed, pieces=PIECES):
    rng = random.Random(seed)
    return [
        f"Note {n} says {''.join(rng.choices(pieces, k=rng.randrange(9)))} end" for n in range(60)
    ]


def any_value(rng, depth=0):
    """Something of every type and width for a parser to step over."""
    scalars = [None, True, 0.25, -1, 300, 70_000, -(2**40), "s", "", [0.5] * rng.randrange(20)]
    if depth > 2 or rng.random() < 0.5:
        return rng.choice(scalars)
    items = [any_value(rng, depth + 1) for _ in range(rng.choice([0, 1, 3, 17]))]
    return items if rng.random() < 0.5 else {f"k{n}": item for n, item in enumerate(items)}


def write_json(path, texts, rng):
    rows = [{"before": any_value(rng), "text": text} for text in texts]
    path.write_text(json.dumps(rows, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1])))


def write_csv(path, texts, rng):
    with path.open("w", newline="") as file:
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        writer = csv.writer(file, delimiter=rng.choice(",;\t"), quoting=quoting)
        writer.writerows([("id", "text"), *enumerate(texts)])


def write_markdown(path, texts, rng):
    starts = ["- ", "* ", "1. ", "\n", "\n> ", "\n## Heading\n- "]
    path.write_text("".join(f"{rng.choice(starts)}{text}\n\n" for text in texts))


def write_pickles(path, texts, rng):
    twice = [any_value(rng), (1, 2), {3}, b"\xff", 2**80]
    payloads = [
        {"a": twice, "b": twice, "text_lemmatized": t, "data": t, "hash": "0"} for t in texts
    ]
    stores.write_points(path, payloads, protocol=rng.randrange(2, 6))


def write_checkpoint(path, texts, rng):
    def message(number, text):
        fields = {"extra": any_value(rng), "content": text, "type": "human", "id": str(number)}
        return msgpack.ExtType(5, msgpack.packb(["module", "HumanMessage", fields, "validate"]))

    state = {"channel_values": {"messages": [message(*pair) for pair in enumerate(texts)]}}
    columns = "thread_id, checkpoint_ns, checkpoint_id, type, checkpoint, metadata"
    stores.script(path, f"CREATE TABLE checkpoints ({columns})")
    sql(
        path,
        "INSERT INTO checkpoints VALUES ('t', '', '1', 'msgpack', ?, '{}')",
        [msgpack.packb(state)],
    )


def write_sql_dump(path, texts, rng):
    database = write_sqlite(
        path.with_suffix(".db"), [{"id": n, "text": t} for n, t in enumerate(texts)]
    )
    with closing(sqlite3.connect(database)) as db:
        by_python = "\n".join(db.iterdump()).encode()
    by_shell = subprocess.run(["sqlite3", database, ".dump"], capture_output=True).stdout
    path.write_bytes(rng.choice([by_python, by_shell]))
    database.unlink()


def write_rdb(path, texts, rng):
    def string(text):
        data = text.encode()
        lengths = [b"\x80" + struct.pack(">I", len(data)), struct.pack(">H", 0x4000 | len(data))]
        return rng.choice(lengths + [bytes([len(data) % 64])] * (len(data) < 64)) + data

    keys = b""
    for number, text in enumerate(texts):
        key, value = string(f"key{number}"), string(text)
        keys += rng.choice([b"", b"\xfc" + struct.pack("<Q", 4_102_444_800_000)])
        keys += rng.choice([b"\0" + key, b"\1" + key + b"\1", b"\4" + key + b"\1" + string("text")])
        keys += value
    path.write_bytes(b"REDIS0009\xfe\0" + keys + b"\xff" + bytes(8))


def write_lmdb(path, texts, rng):
    with lmdb.open(str(path), subdir=False, lock=False, sync=False) as env:
        for number, text in enumerate(texts):
            with env.begin(write=True) as transaction:
                value = {"text": text, "padding": "0" * rng.choice([0, 5000])}
                transaction.put(b"%03d" % number, json.dumps(value).encode())


def write_deleted_rows(path, texts, rng):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA secure_delete = 0; CREATE TABLE m (id TEXT, text TEXT, pad BLOB)")
        rows = [
            (f"id{n}", text, bytes(rng.randrange(20)))
            for n, text in enumerate(["Stays live", *texts])
        ]
        db.executemany("INSERT INTO m VALUES (?, ?, ?)", rows)
        db.commit()
        db.execute("DELETE FROM m WHERE rowid > 1")
        db.commit()


WRITERS = {
    "notes.json": write_json,
    "notes.csv": write_csv,
    "notes.md": write_markdown,
    "storage.sqlite": write_pickles,
    "checkpoints.db": write_checkpoint,
    "dump.sql": write_sql_dump,
    "dump.rdb": write_rdb,
    "notes.mdb": write_lmdb,
}


def damaged(data, rng):
    data = bytearray(data)
    used = [at for at in rng.choices(range(len(data)), k=200) if data[at]] or [0]
    for at in used[: rng.randrange(1, 12)]:
        data[at] = rng.choice([0, 0xFF, 0x80, data[at] ^ 1, rng.randrange(256)])
    return data[: rng.randrange(1, len(data))] if rng.random() < 0.15 else data


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", WRITERS)
def test_what_was_written_is_read_back(memcase, tmp_path, name, seed):
    texts = some_texts(seed, [p for p in PIECES if p != "\n"] if name == "notes.md" else PIECES)
    WRITERS[name](tmp_path / name, texts, random.Random(seed))
    assert [record["text"] for record in memcase.records(name)] == texts


@pytest.mark.parametrize("seed", range(4))
def test_carving_finds_what_survives_and_invents_nothing(memcase, tmp_path, seed):
    texts = some_texts(seed)
    write_deleted_rows(tmp_path / "m.db", texts, random.Random(seed))
    raw = (tmp_path / "m.db").read_bytes()
    deleted = [r for r in memcase.records("--all", "m.db") if r["state"] == "deleted"]
    found = [r["text"] for r in deleted]
    assert all(r["text"] == texts[int(r["id"][2:]) - 1] for r in deleted if r["id"][:2] == "id")
    surviving = {text for text in texts if text.encode() in raw}
    assert len(surviving & set(found)) >= 0.95 * len(surviving) > 0
    assert all(text.encode() in raw for text in found)


def assert_every_store_is_answered(memcase, folder):
    assert memcase.records("--all", folder, exit=(0, 3), timeout=60)
    memcase("init", folder, exit=(0, 3), timeout=60)


@pytest.mark.parametrize("name", [*WRITERS, "deleted.db"])
def test_damage_to_a_file_is_survived(memcase, tmp_path, name):
    rng = random.Random(name)
    WRITERS.get(name, write_deleted_rows)(tmp_path / name, some_texts(0)[:12], rng)
    (tmp_path / "all").mkdir()
    for number in range(60):
        (tmp_path / "all" / f"{number}-{name}").write_bytes(
            damaged((tmp_path / name).read_bytes(), rng)
        )
    assert_every_store_is_answered(memcase, "all")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("chroma", "*/*"), ("chroma-0.4", "*.sqlite3"), ("redis", "*"), ("postgres", "*")]
    + [("llamaindex", "*"), ("mcp-memory", "*"), ("mem0-js", "*"), ("langgraph-store", "*")],
)
def test_damage_to_a_products_store_is_survived(memcase, tmp_path, name, pattern):
    rng = random.Random(name)
    for number in range(15):
        store = copy_store(stores.FIXTURES / name / "store", tmp_path / "all" / str(number))
        for path in sorted(store.glob(pattern)):
            if path.stat().st_size > 1 and rng.random() < 0.6:
                path.write_bytes(damaged(path.read_bytes(), rng))
    assert_every_store_is_answered(memcase, "all")
