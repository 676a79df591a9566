"""Runs beside the real products: `products_own.py write|list chroma|mem0 FOLDER COUNT`.

`list` prints the seconds that opening the store and listing it took, without Python's imports.
"""

import hashlib
import itertools
import sys
import time

import chromadb
import corpus
import mem0.vector_stores.qdrant  # noqa: F401  (Mem0 would import it late, in the timed part)
import numpy
from mem0 import Memory
from qdrant_client.models import PointStruct

DIMENSIONS, BATCH = 384, 5000


def batches(count):
    rng, rows = numpy.random.default_rng(1), corpus.rows(count)
    while batch := [
        dict(zip(corpus.COLUMNS, r, strict=True)) for r in itertools.islice(rows, BATCH)
    ]:
        yield batch, rng.standard_normal((len(batch), DIMENSIONS), dtype="float32")


def metadata(row):
    names = ("tenant_id", "user_id", "source", "created_at")
    return {name: row[name] for name in names if row[name]} | {"agent_id": "assistant"}


def open_chroma(folder):
    # A coarse graph is quicker to build, and listing does not use it.
    tuning = {"hnsw:construction_ef": 10, "hnsw:sync_threshold": 20_000}
    client = chromadb.PersistentClient(folder)
    return client.get_or_create_collection("memories", metadata=tuning, embedding_function=None)


def write_chroma(folder, count):
    collection = open_chroma(folder)
    for rows, vectors in batches(count):
        ids, texts = [row["id"] for row in rows], [row["content"] for row in rows]
        collection.add(ids, vectors, [metadata(row) for row in rows], texts)


def list_chroma(folder, count):
    collection = open_chroma(folder)  # one get() of them all fails on SQLite's limit of variables
    return sum(len(collection.get(limit=20_000, offset=n)["ids"]) for n in range(0, count, 20_000))


def open_mem0(folder):
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    qdrant = {"path": f"{folder}/qdrant", "embedding_model_dims": DIMENSIONS, "on_disk": True}
    stores = {
        "vector_store": {"provider": "qdrant", "config": qdrant},
        "history_db_path": f"{folder}/history.db",
    }
    return Memory.from_config(stores | {"llm": unused, "embedder": unused})


def write_mem0(folder, count):
    """Through Qdrant's own storage class, as Mem0's add() would commit once for every record."""
    client = open_mem0(folder).vector_store.client
    storage = client._client.collections["mem0"].storage
    storage.storage.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
    for rows, vectors in batches(count):
        for row, vector in zip(rows, vectors, strict=True):
            text = row["content"]
            payload = {
                "data": text,
                "text_lemmatized": text,
                "hash": hashlib.md5(text.encode()).hexdigest(),
            }
            storage.persist(
                PointStruct(
                    id=row["id"], vector={"": vector.tolist()}, payload=payload | metadata(row)
                )
            )
    client.close()


def list_mem0(folder, count):
    return len(open_mem0(folder).get_all(filters={"agent_id": "assistant"}, top_k=count)["results"])


action, product, folder, count = *sys.argv[1:4], int(sys.argv[4])
started = time.monotonic()
found = globals()[f"{action}_{product}"](folder, count)
if action == "list":
    assert found == count, found
    print(time.monotonic() - started)
