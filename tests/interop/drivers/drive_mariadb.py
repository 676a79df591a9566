"""Agno's user memories on the server whose URL is in the folder."""

from agno.db.mysql import MySQLDb
from agno.db.schemas.memory import UserMemory
from sqlalchemy import JSON, Table, event


@event.listens_for(Table, "column_reflect")
def as_declared(inspector, table, column):
    """MariaDB shows JSON as LONGTEXT, so Agno could not use its table on a second start."""
    if type(column["type"]).__name__ == "LONGTEXT":
        column["type"] = JSON()


class Agno:
    def __init__(self, folder):
        url = (folder / "url").read_text().replace("mysql:", "mysql+pymysql:")
        self.db = MySQLDb(db_url=url, db_schema=url.rsplit("/", 1)[1])

    def add(self, memory):
        return self.update(memory, memory["text"])

    def update(self, memory, text):
        saved = UserMemory(text, memory["key"], ["notes"], memory["owner"])
        assert self.db.upsert_user_memory(saved), "the write was refused"
        return memory["key"]

    def delete(self, memory):
        self.db.delete_user_memory(memory["key"])

    def list(self):
        return [{"text": m.memory, "owner": m.user_id} for m in self.db.get_user_memories()]

    def search(self, memory):
        words = memory["text"].split(":")[0]
        found = self.db.get_user_memories(user_id=memory["owner"], search_content=words)
        return [m.memory for m in found]

    def close(self):
        self.db.db_engine.dispose()
