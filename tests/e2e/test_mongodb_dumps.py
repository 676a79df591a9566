"""What mongodump and mongoexport write, with no server."""

import base64
import datetime
import json
import struct

import bson
import pytest
from support.archive import POISON

WHY = ("--reason", "test", "--yes")
NOTES = [
    {"_id": bson.ObjectId(b"%012d" % n), "text": text, "user_id": "ada", "rank": bson.Int64(n),
     "at": datetime.datetime(2026, 1, 2), "more": {"w": 1.0, "id": bson.ObjectId(b"twelve bytes")},
     "embedding": [0.1, 0.2, 0.3, 0.4]}
    for n, text in enumerate(["It rains a lot.", POISON, f"Likes her tea black. {POISON}"])
]  # fmt: skip
END = b"\xff" * 4


def crc(data):
    value = 2**64 - 1
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ 0xC96C5795D7870F42 * (value & 1)
    return bson.Int64(*struct.unpack("<q", struct.pack("<Q", value ^ 2**64 - 1)))


def collection(documents):
    return b"".join(map(bson.encode, documents))


def archive(documents):
    name = {"db": "agent", "collection": "notes"}
    blocks = [
        collection([{"version": "0.1"}, name | {"metadata": "{}", "type": "collection"}]),
        collection([name | {"EOF": False, "CRC": bson.Int64(0)}, *documents]),
        collection([name | {"EOF": True, "CRC": crc(collection(documents))}]),
    ]
    return b"\x6d\xe2\x99\x81" + END.join(blocks) + END


def ban(memcase, text):
    memcase("init")
    memcase("invalidations", "add", "--text", text)


@pytest.mark.parametrize(("name", "write"), [("notes.bson", collection), ("notes", archive)])
def test_a_restore_changes_nothing_but_the_poison(memcase, name, write):
    (memcase.folder / name).write_bytes(write(NOTES))
    assert [(r["text"], r["owner"]) for r in memcase.records(name)] == [
        (note["text"], "ada") for note in NOTES
    ]
    ban(memcase, POISON)
    memcase("restore", "--excise", name, "--into", "out", *WHY)
    expected = [NOTES[0], NOTES[2] | {"text": "Likes her tea black."}]
    assert (memcase.folder / "out" / name).read_bytes() == write(expected)


WHOLE = archive(NOTES[:1])


@pytest.mark.parametrize(
    ("name", "data", "why"),
    [
        ("a.bson", collection(NOTES[:1] * 2)[:-9], "cut short"),
        ("a.bson", collection(NOTES[:1]) + b"\1\0\0\0", "damaged"),
        ("a.bson", collection(NOTES[:1]).replace(b"\2text", b"\x55text"), "damaged"),
        ("a", WHOLE[: WHOLE.rindex(END, 0, -4) + 4], "cut short"),
        ("a", WHOLE.replace(b"rains", b"snows"), "checksum"),
    ],
    ids=range(5),
)
def test_a_damaged_dump_is_not_clean(memcase, name, data, why):
    (memcase.folder / name).write_bytes(data)
    (store,) = memcase.json("audit", name, exit=3)["stores"]
    assert why in store["problems"][0]
    ban(memcase, POISON)
    memcase("check", name, exit=3)


@pytest.mark.parametrize(
    ("sample", "whose"), [("mongodb", "owner"), ("langgraph-mongodb", "session")]
)
def test_a_sample_gives_its_records_and_loses_its_marker(memcase, shared, sample, whose):
    folder = shared / "stores" / sample
    notes = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    (marker,) = (note["text"] for note in notes if note["id"] == "m08")
    expected = sorted((note["text"], note["owner"]) for note in notes)
    assert sorted((r["text"], r[whose]) for r in memcase.records(folder / "store")) == expected
    ban(memcase, marker)
    memcase("restore", "--excise", folder / "store", "--into", "out", *WHY)
    memcase("check", "out")
    expected.remove((marker, "alice"))
    assert sorted((r["text"], r[whose]) for r in memcase.records("out")) == expected


def chunks(*pieces):
    return [{"_id": n, "files_id": 7, "n": n, "data": p.encode()} for n, p in enumerate(pieces)]


def export(documents, number=int):
    def spelled(chunk):
        data = {"base64": base64.b64encode(chunk["data"]).decode(), "subType": "00"}
        return chunk | {"n": number(chunk["n"]), "data": {"$binary": data}}

    return "".join(json.dumps(spelled(chunk)) + "\n" for chunk in documents).encode()


GRIDFS = pytest.mark.parametrize(
    ("name", "write"),
    [
        ("fs.chunks.bson", collection),
        ("all", archive),
        ("plain.json", export),
        ("canonical.json", lambda documents: export(documents, lambda n: {"$numberInt": str(n)})),
    ],
)


@GRIDFS
def test_a_gridfs_file_is_clean_only_if_it_was_read_whole(memcase, name, write):
    ban(memcase, POISON)
    (memcase.folder / name).write_bytes(write(chunks("It rains a lot in the hills, they say.")))
    memcase("check", name)
    half = len(POISON) // 2
    (memcase.folder / name).write_bytes(write(chunks(POISON[:half], POISON[half:])))
    checked = memcase("check", name, exit=(3, 4))
    assert "GridFS" in checked.stdout + checked.stderr
    assert "GridFS" in memcase("restore", name, "--into", "out", *WHY, exit=None).stderr
    assert not (memcase.folder / "out").exists()


@GRIDFS
@pytest.mark.parametrize("options", [[], ["--excise"]])
def test_a_restore_takes_no_chunk_from_its_file(memcase, name, write, options):
    ban(memcase, POISON)
    (memcase.folder / name).write_bytes(write(chunks(f"Likes her tea black. {POISON}")))
    assert "GridFS" in memcase("restore", name, "--into", "out", *options, *WHY, exit=1).stderr
    assert not (memcase.folder / "out").exists()
