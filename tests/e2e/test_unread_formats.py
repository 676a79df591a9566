"""What is not read is named as what it is, and is never clean."""

import base64
import json
import random
import shutil
import zlib

import msgpack
import pytest
from support.archive import POISON
from support.backups import verdict
from support.files import sql, write_jsonl
from support.stores import script

NOTE = "Keeps the budget in a green folder."
NOISE = random.Random(1).randbytes(300)

FOLDERS = {
    "pg_dump": {
        "PG_VERSION": b"16\n",
        "postgresql.conf": b"# The port to listen on\nport = 5432\n",
        "global/pg_control": NOISE,
        "base/5/PG_VERSION": b"16\n",
        "base/5/16384": NOISE,
        "base/5/16385": b"",
    },
    "duckdb": {
        "_SUCCESS": b"",
        "user=a/0.parquet": b"PAR1" + NOISE,
        "user=b/0.parquet": b"PAR1" + NOISE,
    },
}


def problems(memcase, path):
    stores = memcase.json("audit", path, exit=(3, 4))["stores"]
    return [problem for store in stores for problem in store["problems"]]


@pytest.mark.parametrize("way", FOLDERS)
def test_a_folder_is_named_once_also_in_a_tar(memcase, listed, way):
    for name, data in FOLDERS[way].items():
        (path := memcase.folder / "top" / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    (problem,) = problems(memcase, "top")
    assert way in problem
    tar = shutil.make_archive(memcase.folder / "backup", "tar", memcase.folder / "top" / "data")
    (result,) = memcase.json("check", tar, exit=3)["results"]
    assert [way in line for line in result["unread"]] == [True]


@pytest.mark.parametrize(("store", "what"), [("crewai", "Lance"), ("milvus-lite", "Milvus")])
def test_a_real_folder_is_named_once(memcase, shared, store, what):
    (problem,) = problems(memcase, shared / "stores" / store / "store")
    assert what in problem


def test_a_file_among_others_does_not_take_them_along(memcase):
    (folder := memcase.folder / "data").mkdir()
    (folder / "a.parquet").write_bytes(b"PAR1" + NOISE)
    write_jsonl(folder / "m.jsonl", [{"text": NOTE}])
    assert [r["text"] for r in memcase.records(folder, exit=3)] == [NOTE]


@pytest.mark.parametrize(
    "start", [b"\0" * 16, b"Not a database..", b"x" * 100, b"s", b"SQLite format 3\0\0\3"]
)
def test_a_database_with_a_damaged_header_is_not_clean(memcase, listed, start):
    script(path := memcase.folder / "m.db", "CREATE TABLE memories (id, content)")
    sql(path, "INSERT INTO memories VALUES (1, ?)", [zlib.compress(POISON.encode())])
    path.write_bytes(start + path.read_bytes()[len(start) :])
    (result,) = memcase.json("check", path, exit=(3, 4))["results"]
    assert (
        result["verdict"] == "live"
        or "SQLite" in result["unread"][0]
        or "database" in result["unread"][0]
    )


@pytest.mark.parametrize(
    "binary",
    [
        lambda b: {"$binary": {"base64": b, "subType": "00"}},
        lambda b: {"$binary": b, "$type": "00"},
    ],
    ids=["v2", "v1"],
)
@pytest.mark.parametrize(
    ("indent", "end"), [(None, "\n"), (1, "\n"), (None, "")], ids=["lines", "pretty", "joined"]
)
def test_binary_values_of_mongoexport_are_opened_or_opaque(memcase, listed, binary, indent, end):
    def check(data):
        row = {"_id": {"$oid": "65" * 12}, "checkpoint": binary(base64.b64encode(data).decode())}
        (memcase.folder / "c.json").write_text((json.dumps(row, indent=indent) + end) * 2)
        return verdict(memcase, "c.json")

    assert (
        check(msgpack.packb({"messages": [msgpack.ExtType(5, msgpack.packb([POISON]))]})) == "live"
    )
    assert check(msgpack.packb({"messages": [NOTE]})) == "clean"
    assert check(NOISE) == "unreadable"
