"""sqlite-vec, in the two ways that applications use it."""

import sqlite3
import struct

import sqlite_vec
from embedding import DIMENSIONS, embed


def packed(text):
    return sqlite_vec.serialize_float32(embed(text))


def rounded(vector):
    return [round(x, 3) for x in struct.unpack(f"{DIMENSIONS}f", vector)]


class Base:
    def __init__(self, folder):
        self.db = sqlite3.connect(folder / "vec.db")
        self.db.row_factory = sqlite3.Row
        self.db.enable_load_extension(True)
        sqlite_vec.load(self.db)
        self.db.executescript(self.SCHEMA)

    def update(self, memory, text):
        self.delete(memory)
        return self.add(memory | {"text": text})

    def close(self):
        self.db.commit()
        self.db.close()


class Alone(Base):
    """All of a memory is in the vec0 table, which has every kind of column."""

    SCHEMA = f"""CREATE VIRTUAL TABLE IF NOT EXISTS memories USING vec0(
        id text primary key, tenant text partition key, user_id text partition key,
        coarse bit[{DIMENSIONS}], meaning float[{DIMENSIONS}] distance_metric=cosine,
        small int8[{DIMENSIONS}], pinned boolean, content text, uses integer, weight float,
        label text, +detail text, +size integer, chunk_size=8)"""

    def add(self, memory):
        text = memory["text"]
        self.db.execute(
            "INSERT INTO memories VALUES (:key, :tenant, :owner, vec_quantize_binary(:vector),"
            " :vector, vec_quantize_int8(:vector, 'unit'), :size % 2, :text, -:size, :size / 8.0,"
            " :key, NULL, :size)",
            memory | {"vector": packed(text), "size": len(text)},
        )
        return memory["key"]

    def delete(self, memory):
        self.db.execute("DELETE FROM memories WHERE id = ?", [memory["id"]])

    def list(self):
        rows = self.db.execute(
            "SELECT id, content AS text, tenant, user_id AS owner, meaning, hex(coarse),"
            " hex(small), pinned, uses, weight, label, detail, size FROM memories"
        )
        return [dict(row, meaning=None, vector=rounded(row["meaning"])) for row in rows]

    def search(self, memory):
        rows = self.db.execute(
            "SELECT content FROM memories WHERE meaning MATCH ? AND k = 3 AND user_id = ?"
            " AND content != 'no such text as this'",
            [packed(memory["text"]), memory["owner"]],
        )
        return [content for (content,) in rows]


class Mirror(Base):
    """The vec0 table has only the vectors, under the rowids of an ordinary table."""

    SCHEMA = f"""
        CREATE TABLE IF NOT EXISTS notes(
            id INTEGER PRIMARY KEY AUTOINCREMENT, tenant, user_id, text);
        CREATE VIRTUAL TABLE IF NOT EXISTS vec_notes USING vec0(
            text_embedding float[{DIMENSIONS}])"""

    def add(self, memory):
        added = self.db.execute("INSERT INTO notes VALUES (NULL, :tenant, :owner, :text)", memory)
        self.db.execute(
            "INSERT INTO vec_notes(rowid, text_embedding) VALUES (?, ?)",
            [added.lastrowid, packed(memory["text"])],
        )
        return str(added.lastrowid)

    def delete(self, memory):
        for table in ("notes", "vec_notes"):
            self.db.execute(f"DELETE FROM {table} WHERE rowid = ?", [int(memory["id"])])

    def list(self):
        """A vector without its note would be listed with no text."""
        rows = self.db.execute(
            "SELECT '' || v.rowid AS id, text, tenant, user_id AS owner, text_embedding AS vector"
            " FROM vec_notes v LEFT JOIN notes ON id = v.rowid"
        )
        return [dict(row, vector=rounded(row["vector"])) for row in rows]

    def search(self, memory):
        rows = self.db.execute(
            "SELECT text FROM vec_notes v LEFT JOIN notes ON id = v.rowid"
            " WHERE text_embedding MATCH ? AND k = 3 ORDER BY distance",
            [packed(memory["text"])],
        )
        return [text for (text,) in rows]
