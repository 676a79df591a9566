"""LangGraph's store in PostgreSQL, and LangChain's chat histories in Redis."""

import drive_langgraph
import psycopg
from embedding import DIMENSIONS, embed
from langchain_community.chat_message_histories import RedisChatMessageHistory
from langchain_core.messages import HumanMessage
from langgraph.store.postgres import PostgresStore

SESSIONS = ["acme:alice", "acme:bob", "globex:carol", "globex:dmitri"]


def connect(folder):
    options = {"autocommit": True, "row_factory": psycopg.rows.dict_row}
    return psycopg.connect((folder / "url").read_text(), **options)


class Store(drive_langgraph.Store):
    def __init__(self, folder):
        self.db = connect(folder)
        index = {"dims": DIMENSIONS, "embed": lambda texts: [embed(t) for t in texts]}
        self.store = PostgresStore(self.db, index=index | {"fields": ["text"]})
        self.store.setup()


class Histories:
    def __init__(self, folder):
        url = (folder / "url").read_text()
        self.histories = {name: RedisChatMessageHistory(name, url, ttl=9000) for name in SESSIONS}

    def history(self, memory):
        return self.histories[f"{memory['tenant']}:{memory['owner']}"]

    def add(self, memory):
        self.history(memory).add_message(HumanMessage(memory["text"]))

    def delete(self, memory):
        """A history can only be cleared, so the other messages are added again."""
        history = self.history(memory)
        others = [message for message in history.messages if message.content != memory["text"]]
        history.clear()
        history.add_messages(others)

    def update(self, memory, text):
        self.delete(memory)
        self.add(memory | {"text": text})

    def list(self):
        return [
            dict(zip(("tenant", "owner"), name.split(":"), strict=True), text=message.content)
            for name, history in self.histories.items()
            for message in history.messages
        ]

    def search(self, memory):
        return [m.content for m in self.history(memory).messages if m.content == memory["text"]]

    def close(self):
        pass
