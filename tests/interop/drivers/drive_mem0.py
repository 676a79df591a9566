"""Mem0 for Python. A scripted model stands in for the LLM, and extracts each message as it is."""

import json

import chromadb  # noqa: F401  (Mem0 imports its stores late; loading them here spares each session)
import mem0.embeddings.openai
import mem0.llms.openai
import mem0.vector_stores.qdrant  # noqa: F401
from embedding import DIMENSIONS, embed
from mem0 import Memory

OWNERS = ["alice", "bob", "carol", "dmitri"]


class Embedder:
    def embed(self, text, _action=None):
        return embed(text)

    def embed_batch(self, texts, _action=None):
        return [embed(text) for text in texts]


class Extractor:
    text = ""

    def generate_response(self, *_args, **_options):
        return json.dumps({"memory": [{"id": "0", "text": self.text}]})


class Mem0:
    def __init__(self, folder):
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        self.memory = Memory.from_config(
            {
                "vector_store": self.vector_store(folder),
                "history_db_path": str(folder / "history.db"),
                "llm": unused,
                "embedder": unused,
            }
        )
        self.memory.embedding_model = Embedder()
        self.memory.llm = Extractor()

    def add(self, memory):
        self.memory.llm.text = memory["text"]
        added = self.memory.add(
            memory["text"],
            user_id=memory["owner"],
            metadata={"tenant": memory["tenant"]},
            infer=memory["owner"] == "alice",  # the default path, which also fills `messages`
        )
        return added["results"][0]["id"]

    def update(self, memory, text):
        self.memory.update(memory["id"], text)
        return memory["id"]

    def delete(self, memory):
        self.memory.delete(memory["id"])

    def list(self):
        return [
            {
                "id": item["id"],
                "text": item["memory"],
                "tenant": item["metadata"]["tenant"],
                "owner": item["user_id"],
                "history": [event["new_memory"] for event in self.memory.history(item["id"])],
            }
            for owner in OWNERS
            for item in self.memory.get_all(filters={"user_id": owner}, top_k=1000)["results"]
        ]

    def search(self, memory):
        found = self.memory.search(memory["text"], filters={"user_id": memory["owner"]}, top_k=3)
        return [item["memory"] for item in found["results"]]

    def close(self):
        self.memory.close()


class Mem0OnQdrant(Mem0):
    def vector_store(self, folder):
        config = {"path": str(folder / "qdrant"), "embedding_model_dims": DIMENSIONS}
        return {"provider": "qdrant", "config": config | {"on_disk": True}}


class Mem0OnChroma(Mem0):
    def vector_store(self, folder):
        return {"provider": "chroma", "config": {"path": str(folder / "chroma")}}


class Mem0OnPostgres(Mem0):
    def vector_store(self, folder):
        config = {"connection_string": (folder / "url").read_text()}
        return {"provider": "pgvector", "config": config | {"embedding_model_dims": DIMENSIONS}}
