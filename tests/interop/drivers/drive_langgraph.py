"""LangGraph's SQLite store and checkpointer, and LangChain's SQLite cache."""

import sqlite3

from embedding import DIMENSIONS, embed
from langchain_community.cache import SQLiteCache
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore
from threads import Threads


def namespace(memory):
    return (memory["tenant"], memory["owner"], "memories")


class Store:
    def __init__(self, folder):
        self.db = sqlite3.connect(
            folder / "store.db", check_same_thread=False, isolation_level=None
        )
        index = {"dims": DIMENSIONS, "embed": lambda texts: [embed(t) for t in texts]}
        self.store = SqliteStore(self.db, index=index | {"text_fields": ["text"]})
        self.store.setup()

    def add(self, memory):
        return self.update(memory, memory["text"])

    def update(self, memory, text):
        self.store.put(namespace(memory), memory["key"], {"text": text})
        return memory["key"]

    def delete(self, memory):
        self.store.delete(namespace(memory), memory["key"])

    def list(self):
        return [
            {
                "id": i.key,
                "text": i.value["text"],
                "tenant": i.namespace[0],
                "owner": i.namespace[1],
            }
            for i in self.store.search((), limit=1000)
        ]

    def search(self, memory):
        found = self.store.search(namespace(memory), query=memory["text"], limit=3)
        return [item.value["text"] for item in found if item.score is not None]

    def close(self):
        self.db.close()


class Checkpoints(Threads):
    def __init__(self, folder):
        self.db = sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)
        super().__init__(SqliteSaver(self.db))

    def close(self):
        self.db.close()


class Cache:
    """A cache has no listing and no delete of one entry, so every possible prompt is looked up."""

    MODEL = "scripted-model"
    KEYS = [f"m{n:03}" for n in range(200)]

    def __init__(self, folder):
        self.cache = SQLiteCache(str(folder / ".langchain.db"))

    def add(self, memory):
        return self.update(memory, memory["text"])

    def update(self, memory, text):
        self.cache.update(memory["key"], self.MODEL, [ChatGeneration(message=AIMessage(text))])

    def search(self, memory):
        return [
            answer.message.content for answer in self.cache.lookup(memory["key"], self.MODEL) or []
        ]

    def list(self):
        return [{"text": text} for key in self.KEYS for text in self.search({"key": key})]

    def close(self):
        self.cache.engine.dispose()
