"""Text does not hide in an encoded cell, and bytes that cannot be read are never called clean."""

import base64
import bz2
import gzip
import json
import lzma
import pickle
import random
import sqlite3
import struct
import subprocess
import zlib
from contextlib import closing

import bson
import cbor2
import lmdb
import lz4.frame
import pytest
from support.archive import POISON, YES
from support.files import sql

TITLE = "A chat about suppliers"
RAW = POISON.encode()
NOISE = random.Random(1).randbytes(384)


def b64(data):
    return base64.b64encode(data).decode()


def signed(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=") + ":1tAbCd:x-Y_z"


def jsonb(kind, payload):
    return bytes([0xD0 | kind]) + struct.pack(">H", len(payload)) + payload


def layers(count):
    return gzip.compress(layers(count - 1)) if count else RAW


ENCODED = [
    b64(RAW),
    b64(pickle.dumps(POISON)),
    signed(json.dumps({"h": POISON}).encode()),
    "." + signed(zlib.compress(json.dumps({"h": POISON}).encode())),
    json.dumps({"packed": b64(gzip.compress(RAW))}),
    zlib.compress(pickle.dumps({"turns": [POISON]})),
    gzip.compress(RAW[:20]) + gzip.compress(RAW[20:]),
    gzip.compress(b"\x91\xda" + struct.pack(">H", len(RAW)) + RAW),
    pickle.dumps(zlib.compress(RAW)),
    lzma.compress(RAW),
    bz2.compress(RAW),
    b"\x28\xb5\x2f\xfd\x20" + bytes([len(RAW)]) + (len(RAW) << 3 | 1).to_bytes(3, "little") + RAW,
    jsonb(11, b"\x131" + jsonb(7, RAW)),
    jsonb(12, b"\x17h" + jsonb(8, RAW.replace(b" ", b"\\u0020"))),
    layers(5),
    RAW.hex(),
    "\\x" + gzip.compress(RAW).hex().upper(),
    POISON.encode("utf-16"),
    POISON.encode("utf-16-be"),
    lz4.frame.compress(RAW),
    cbor2.dumps({"turns": [POISON]}),
    bson.encode({"turns": [POISON]}),
    json.dumps({"a": {"b": json.dumps({"c": b64(RAW)})}}),
]


def chats(path, values, column="payload", title=TITLE):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE chats(id INTEGER PRIMARY KEY, title TEXT, {column})")
        db.executemany("INSERT INTO chats VALUES (NULL, ?, ?)", [(title, v) for v in values])
    made = subprocess.run(["sqlite3", path, ".dump"], capture_output=True, check=True)
    path.with_suffix(".sql").write_bytes(made.stdout)
    return path, path.with_suffix(".sql")


def texts(memcase, path):
    return [(record["text"], record.get("other_text")) for record in memcase.records(path)]


@pytest.mark.parametrize(("title", "right"), [(TITLE, (TITLE, POISON)), (None, (POISON, None))])
def test_an_encoded_cell_is_the_text_or_further_text(memcase, title, right):
    for path in chats(memcase.folder / "a.db", ENCODED, title=title):
        assert texts(memcase, path) == [right] * len(ENCODED)


def test_a_restore_leaves_out_the_rows_with_encoded_poison(memcase):
    good = gzip.compress(b"Keeps bees behind the allotment shed.")
    paths = chats(memcase.folder / "a.db", [*ENCODED, good])
    memcase("init", chats(memcase.folder / "live.db", [good])[0])
    memcase("invalidations", "add", "--text", POISON)
    for path in paths:
        memcase("check", path, exit=4)
        memcase("restore", path, "--into", path.suffix[1:], *YES)
        restored = memcase.folder / path.suffix[1:] / path.name
        assert texts(memcase, restored) == [(TITLE, "Keeps bees behind the allotment shed.")]


TEA = "Likes green tea."


@pytest.mark.parametrize(
    ("column", "title", "value", "opened"),
    [
        ("value", None, b64(pickle.dumps(POISON)), lambda v: pickle.loads(base64.b64decode(v))),
        ("payload", None, gzip.compress(RAW), lambda v: gzip.decompress(v).decode()),
        ("payload", POISON, gzip.compress(RAW), lambda v: gzip.decompress(v).decode()),
    ],
    ids=["base64", "gzip", "gzip beside the text"],
)
def test_a_new_text_is_encoded_as_the_old_was(memcase, column, title, value, opened):
    live, _ = chats(memcase.folder / "live.db", [value], column, title)
    memcase("init", live)
    memcase("quarantine", memcase.records()[0]["ref"], "--replace-with", TEA, *YES)
    ((new_title, new),) = sql(live, f"SELECT title, {column} FROM chats")
    assert (new_title, opened(new)) == (title and TEA, TEA)


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (signed(json.dumps({"h": POISON}).encode()), "signed base64"),
        (pickle.dumps([POISON], 0), "text pickle"),
        (pickle.dumps({POISON: 1}), "pickle"),
        (cbor2.dumps(cbor2.CBORTag(256, [POISON])), "CBOR"),
    ],
    ids=["signed", "text pickle", "a pickle's key", "CBOR with numbered strings"],
)
def test_what_cannot_be_wrapped_again_is_refused_by_name(memcase, value, name):
    live, _ = chats(memcase.folder / "live.db", [value])
    before = live.read_bytes()
    memcase("init", live)
    memcase("invalidations", "add", "--text", POISON)
    refused = memcase("quarantine", memcase.records()[0]["ref"], "--excise", *YES, exit=1)
    assert f"encoded as {name}," in refused.stderr
    assert "quarantine the whole record" in refused.stderr
    assert live.read_bytes() == before


@pytest.mark.parametrize(
    "value",
    [
        NOISE,
        gzip.compress(NOISE),
        b64(gzip.compress(RAW)[:-12]),
        b64(gzip.compress(b"a " * 2_000_000)),
        layers(20),
    ],
    ids=["noise", "packed noise", "cut short", "too large", "too deep"],
)
def test_what_cannot_be_peeled_is_unreadable_beside_a_text(memcase, value):
    for path in chats(memcase.folder / "a.db", [value]):
        assert "were not read" in memcase("records", path, exit=3).stderr


def test_vectors_media_and_tokens_are_neither_text_nor_a_problem(memcase):
    numbers = [n / 99 - 0.3 for n in range(64)]
    seeded = random.Random(2)
    harmless = {
        "payload": [
            *(struct.pack(f"64{kind}", *numbers) for kind in "efd"),
            *(magic + NOISE for magic in (b"\x89PNG\r\n\x1a\n", b"%PDF-1.7", b"OggS")),
            *(NOISE[:size] for size in (16, 32, 48, 64)),
            *(b64(seeded.randbytes(12 + n % 90)) for n in range(2000)),
            *(seeded.randbytes(size).hex() for size in (12, 16, 20, 32, 64, 99) * 500),
            *(seeded.randbytes(size) for size in (16, 20, 32) * 2000),
            *(str(seeded.getrandbits(100)) for _ in range(500)),
        ],
        "embedding_int8": [NOISE],
        "public_key": [NOISE],
    }
    for column, values in harmless.items():
        for path in chats(memcase.folder / f"{column}.db", values, column):
            assert texts(memcase, path) == [(TITLE, None)] * len(values)


def test_a_users_row_and_a_list_of_memories_are_peeled_too(memcase):
    path = memcase.folder / "a.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT, profile BLOB)")
        db.execute("INSERT INTO users VALUES (1, 'ada', ?)", [gzip.compress(RAW)])
        db.execute("CREATE TABLE lists(id INTEGER PRIMARY KEY, facts TEXT, state TEXT)")
        db.execute("INSERT INTO lists VALUES (1, ?, ?)", [json.dumps([TITLE]), b64(RAW)])
    assert set(texts(memcase, path)) == {(POISON, None), (TITLE, None), (b64(RAW), POISON)}
    memcase("init", chats(memcase.folder / "live.db", [None])[0])
    memcase("invalidations", "add", "--text", POISON)
    memcase("restore", path, "--into", "out", *YES)
    assert texts(memcase, memcase.folder / "out/a.db") == [(TITLE, None)]


def test_what_was_the_text_as_it_stood_stays_so(memcase):
    wrapped = base64.encodebytes(RAW).decode()
    for path in chats(memcase.folder / "a.db", [wrapped], "value"):
        assert texts(memcase, path) == [(wrapped, f"{TITLE}\n{POISON}")]


def test_values_of_lmdb_are_peeled(memcase):
    path = memcase.folder / "env"
    with lmdb.open(str(path)) as env, env.begin(write=True) as txn:
        txn.put(b"a", gzip.compress(RAW))
        txn.put(b"b", b64(pickle.dumps(POISON)).encode())
    assert texts(memcase, path) == [(POISON, None)] * 2
    memcase("init", path)
    for record in memcase.records():
        memcase("quarantine", record["ref"], "--replace-with", TEA, *YES)
    with lmdb.open(str(path)) as env, env.begin() as txn:
        assert gzip.decompress(txn.get(b"a")).decode() == TEA
        assert pickle.loads(base64.b64decode(txn.get(b"b"))) == TEA
