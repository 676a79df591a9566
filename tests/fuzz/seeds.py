"""Writes starting inputs for each target into FOLDER/TARGET, from the project's own fixtures."""

import pickle
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import lmdb

STORES = Path(__file__).resolve().parents[2] / "fixtures" / "stores"
MARKDOWN = (
    "---\nname: a\n---\n# Title\n- one\n  two\n\n> quoted\n\n```\ncode\n```\n| a |\n|---|\n| b |\n"
)


def files(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(STORES.glob(pattern))]


def query(pattern, sql):
    with closing(sqlite3.connect(f"file:{STORES / pattern}?immutable=1", uri=True)) as db:
        return [row[0] for row in db.execute(sql)] if sql else ["\n".join(db.iterdump()).encode()]


def hnsw_folders():
    for ids in sorted(STORES.rglob("index_metadata.pickle")):
        parts = [
            ids.with_name(name).read_bytes() for name in ("header.bin", "length.bin", ids.name)
        ]
        data = ids.with_name("data_level0.bin").read_bytes()[:8192]
        yield b"".join(len(part).to_bytes(2, "little") + part for part in parts) + data


def lmdb_file():
    with tempfile.TemporaryDirectory() as folder, lmdb.open(folder, max_dbs=2) as env:
        notes = env.open_db(b"notes")
        for size in (1, 300, 2):
            with env.begin(write=True, db=notes) as transaction:
                transaction.put(b"a", b'{"text": "%s"}' % (b"Prefers green tea " * size))
        return [(Path(folder) / "data.mdb").read_bytes()]


def seeds():
    shared = [1.5] * 9
    databases = files(
        "mem0-[jq]*/**/*.db", "mem0-q*/**/*.sqlite", "lang*/**/*.db", "openai*/**/*.db"
    )
    return {
        "json": files("llamaindex/store/*.json") + [b'[1, {"a": "\\ud83d\\n", "a": NaN}, []]'],
        "csv": [b'id,text\r\n1,"a ""b""\nc"\r\n\r\n2;x\t|y\n'],
        "markdown": files("memory-tool/**/*.md") + [MARKDOWN.encode()],
        "pickle": query(
            "mem0-qdrant/store/qdrant/collection/mem0/storage.sqlite", "SELECT point FROM points"
        )[:3]
        + [pickle.dumps({"a": shared, (1, 2): [shared, {b"x"}, 2**70]}, p) for p in range(2, 6)],
        "msgpack_tree": query(
            "langgraph-checkpoints/store/checkpoints.db", "SELECT checkpoint FROM checkpoints"
        )[:9],
        "rdb": files("redis/store/*"),
        "sql_dump": files("postgres/store/*") + query("openai-agents/store/sessions.db", None),
        "hnsw": list(hnsw_folders()),
        "sqlite_carve": databases,
        "lmdb": lmdb_file(),
        "importers": databases
        + files("chroma*/store/*.sqlite3", "mem0-chroma/**/*.sqlite3", "*/store/docstore.json")
        + files("mcp-memory/store/*", "redis/store/*", "postgres/store/*"),
    }


for target, inputs in seeds().items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)
