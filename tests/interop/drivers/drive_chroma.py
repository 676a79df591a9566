"""Chroma's PersistentClient, of whichever version the environment holds."""

import chromadb
from chromadb.config import Settings
from embedding import embed


class Chroma:
    """One collection a tenant. The first flushes its index often and the second never does, so a
    store has vectors both in index files and in the queue."""

    def __init__(self, folder):
        self.client = chromadb.PersistentClient(str(folder), Settings(anonymized_telemetry=False))

    def collection(self, tenant):
        name = f"{tenant}_memories"
        if name in [c.name for c in self.client.list_collections()]:
            return self.client.get_collection(name, embedding_function=None)
        tuning = {"hnsw:space": "cosine", "hnsw:sync_threshold": 10, "hnsw:batch_size": 5}
        return self.client.create_collection(
            name, metadata=tuning if tenant == "acme" else None, embedding_function=None
        )

    def add(self, memory):
        metadata = {"tenant": memory["tenant"], "user_id": memory["owner"], "weight": 0.5}
        if not chromadb.__version__.startswith("0."):
            metadata |= {"tags": ["b", "a"], "counts": [3, 1, 2]}
        self.collection(memory["tenant"]).add(
            ids=[memory["key"]],
            documents=[memory["text"]],
            embeddings=[embed(memory["text"])],
            metadatas=[metadata | {"pinned": True, "uses": 3}],
        )
        return memory["key"]

    def update(self, memory, text):
        self.collection(memory["tenant"]).update(
            ids=[memory["id"]], documents=[text], embeddings=[embed(text)]
        )
        return memory["id"]

    def delete(self, memory):
        self.collection(memory["tenant"]).delete(ids=[memory["id"]])

    def list(self):
        found = []
        for collection in self.client.list_collections():
            got = collection.get(include=["documents", "metadatas", "embeddings"])
            for i, key in enumerate(got["ids"]):
                metadata = got["metadatas"][i]
                found.append(
                    {
                        "id": key,
                        "text": got["documents"][i],
                        "tenant": metadata["tenant"],
                        "owner": metadata["user_id"],
                        "metadata": metadata,
                        "vector": [round(float(x), 3) for x in got["embeddings"][i]],
                    }
                )
        return found

    def search(self, memory):
        collection = self.collection(memory["tenant"])
        near = collection.query(query_embeddings=[embed(memory["text"])], n_results=3)
        return near["documents"][0]

    def search_words(self, memory):
        collection = self.collection(memory["tenant"])
        return collection.get(where_document={"$contains": memory["text"][:30]})["documents"]

    def close(self):
        pass
