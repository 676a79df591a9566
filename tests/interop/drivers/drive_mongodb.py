"""LangGraph's checkpointer on MongoDB, and an application with a collection of its own."""

import datetime

from bson import ObjectId
from embedding import embed
from langgraph.checkpoint.mongodb import MongoDBSaver
from pymongo import MongoClient
from threads import Threads


class Checkpoints(Threads):
    def __init__(self, folder):
        self.client = MongoClient((folder / "url").read_text())
        super().__init__(MongoDBSaver(self.client, self.client.get_default_database().name))

    def close(self):
        self.client.close()


class Collection:
    def __init__(self, folder):
        self.client = MongoClient((folder / "url").read_text())
        self.memories = self.client.get_default_database().memories
        self.memories.create_index([("memory", "text")])

    def add(self, memory):
        document = {
            "memory": memory["text"],
            "user_id": memory["owner"],
            "metadata": {"tenant": memory["tenant"], "score": 1.0},
            "created_at": datetime.datetime.now(datetime.UTC),
            "embedding": embed(memory["text"]),
        }
        return str(self.memories.insert_one(document).inserted_id)

    def update(self, memory, text):
        change = {"$set": {"memory": text, "embedding": embed(text)}}
        self.memories.update_one({"_id": ObjectId(memory["id"])}, change)
        return memory["id"]

    def delete(self, memory):
        self.memories.delete_one({"_id": ObjectId(memory["id"])})

    def list(self):
        return [
            {
                "text": d["memory"],
                "tenant": d["metadata"]["tenant"],
                "owner": d["user_id"],
                "all": repr(d),
            }
            for d in self.memories.find()
        ]

    def search(self, memory):
        word = memory["text"].split(":")[0]
        return [found["memory"] for found in self.memories.find({"$text": {"$search": word}})]

    def close(self):
        self.client.close()
