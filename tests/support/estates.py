"""One small store in each generic format, which a test can write as an outside program would."""

import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import lmdb

from .files import sql

FIELDS = ["id", "tenant_id", "user_id", "text"]


def memory(number, text=None, user="ada"):
    text = text or f"Note {number} says that the shelf by door {number * 7} holds spare lamps."
    return {"id": f"n{number}", "tenant_id": "acme", "user_id": user, "text": text}


class Store:
    """`write` makes the store hold just these rows; `texts` is what its own library reads."""

    keyed = True

    def __init__(self, folder):
        self.path = Path(folder) / "live" / self.name
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def texts(self):
        return [row["text"] for row in self.rows()]


class Sqlite(Store):
    name = "memory.db"
    schema = """
        CREATE TABLE IF NOT EXISTS memories(id TEXT PRIMARY KEY, tenant_id, user_id, text);
        CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(text, content='memories');
        CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON memories BEGIN
            INSERT INTO search(rowid, text) VALUES(new.rowid, new.text); END;
        CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON memories BEGIN
            INSERT INTO search(search, rowid, text) VALUES('delete', old.rowid, old.text); END;
    """

    def write(self, rows):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.executescript(self.schema + "DELETE FROM memories;")
            db.executemany("INSERT INTO memories VALUES(:id, :tenant_id, :user_id, :text)", rows)

    def rows(self):
        sql(self.path, "INSERT INTO search(search, rank) SELECT 'integrity-check', 1")
        return [
            dict(zip(FIELDS, row, strict=True)) for row in sql(self.path, "SELECT * FROM memories")
        ]

    def search(self, query):
        return [text for (text,) in sql(self.path, "SELECT text FROM search(?)", [query])]


class Lmdb(Store):
    name = "env"

    def write(self, rows):
        with lmdb.open(str(self.path), max_dbs=4) as env:
            table = env.open_db(b"memories")
            with env.begin(write=True, db=table) as txn:
                txn.drop(table, delete=False)
                for row in rows:
                    txn.put(row["id"].encode(), json.dumps(row).encode())

    def rows(self):
        with lmdb.open(str(self.path), max_dbs=4, readonly=True, lock=False) as env:
            with env.begin(db=env.open_db(b"memories", create=False)) as txn:
                return [json.loads(value) for _, value in txn.cursor()]


class JsonLines(Store):
    name = "memory.jsonl"

    def write(self, rows):
        self.path.write_text("".join(json.dumps(row) + "\n" for row in rows) or "\n")

    def rows(self):
        return [json.loads(line) for line in self.path.read_text().split("\n") if line]


class Json(Store):
    name = "memory.json"

    def write(self, rows):
        self.path.write_text(json.dumps({"version": 1, "memories": rows}, indent=2))

    def rows(self):
        return json.loads(self.path.read_text())["memories"]


class Csv(Store):
    name = "memory.csv"

    def write(self, rows):
        with self.path.open("w", newline="") as file:
            writer = csv.DictWriter(file, FIELDS, delimiter=";")
            writer.writeheader()
            writer.writerows(rows)

    def rows(self):
        with self.path.open(newline="") as file:
            return list(csv.DictReader(file, delimiter=";"))


class Markdown(Store):
    name = "notes.md"
    keyed = False

    def write(self, rows):
        self.path.write_text("# Notes\n\n" + "".join(f"- {row['text']}\n" for row in rows))

    def rows(self):
        lines = self.path.read_text().splitlines()
        return [{"text": line[2:]} for line in lines if line.startswith("- ")]


FORMATS = [Sqlite, Lmdb, JsonLines, Json, Csv, Markdown]


def ref_of(memcase, text):
    [ref, *_] = [record["ref"] for record in memcase.records("--reveal") if record["text"] == text]
    return ref


def registered(memcase, kind, rows):
    """A store of this kind with these rows, in a new archive that has a snapshot of it."""
    store = kind(memcase.folder)
    store.write(rows)
    memcase("init", "live")
    memcase("snapshot")
    return store
