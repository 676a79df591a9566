"""Has CrewAI, DuckDB, Arrow or Milvus Lite write a store and read it back.

connected.py PRODUCT PATH [NOTES]    adds the notes, a JSON list of [owner, text], and then
                                     prints what it lists, and what a search for each finds
"""

import json
import sys
from pathlib import Path

from embedding import embed


def crewai(path, notes):
    from crewai.memory.storage.lancedb_storage import LanceDBStorage
    from crewai.memory.unified_memory import Memory

    memory = Memory(
        storage=LanceDBStorage(path=path, vector_dim=len(embed("x"))),
        embedder=lambda texts: [embed(text) for text in texts],
        consolidation_threshold=1.0,
    )
    for owner, text in notes:
        memory.remember(text, scope=f"/users/{owner}", categories=["note"], importance=0.5)
    listed = [(r.scope.split("/")[-1], r.content) for r in memory.list_records()]
    found = memory.recall("invoice", depth="shallow", limit=50)
    return listed, [match.record.content for match in found]


def duckdb(path, notes):
    import duckdb

    with duckdb.connect(path) as db:
        db.execute(
            "create table if not exists memories(id uuid primary key default uuid(), user_id text, "
            f"body text, at_time timestamp default now(), meta json, v float[{len(embed('x'))}])"
        )
        for owner, text in notes:
            insert = "insert into memories(user_id, body, meta, v) values(?, ?, '{\"a\": 1}', ?)"
            db.execute(insert, [owner, text, embed(text)])
        listed = db.execute("select user_id, body from memories").fetchall()
    return listed, [text for _, text in listed]


def parquet(path, notes):
    import pyarrow as pa
    import pyarrow.parquet as pq

    at = pa.scalar(1_700_000_000_123_456_789, pa.timestamp("ns", "UTC"))
    tables = [pq.read_table(path)] if Path(path).exists() else []
    for owner, text in notes:
        cells = {"user_id": [owner], "text": [text], "embedding": [embed(text)], "at": [at]}
        tables.append(pa.table(cells))
    table = pa.concat_tables(tables)
    assert all(each == at for each in table["at"])
    if notes:
        pq.write_table(table, path)
    rows = table.drop_columns("at").to_pylist()
    return [(row["user_id"], row["text"]) for row in rows], [row["text"] for row in rows]


def milvus(path, notes):
    from pymilvus import MilvusClient

    client = MilvusClient(path)
    if not client.has_collection("memories"):
        client.create_collection("memories", len(embed("x")), auto_id=True)
    client.load_collection("memories")
    for owner, text in notes:
        client.insert("memories", [{"vector": embed(text), "text": text, "user_id": owner}])
    client.flush("memories")
    listed = client.query("memories", limit=1000, output_fields=["*"])
    (found,) = client.search("memories", [embed("invoice")], limit=50, output_fields=["text"])
    client.close()
    return [(r["user_id"], r["text"]) for r in listed], [hit["entity"]["text"] for hit in found]


if __name__ == "__main__":
    product, path, *notes = sys.argv[1:]
    listed, found = globals()[product](path, json.loads(*notes or ["[]"]))
    print(json.dumps({"listed": sorted(listed), "found": sorted(found)}))
