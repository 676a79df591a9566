"""The stores that real products wrote for fixtures/, and imitations of those that we cannot run."""

import json
import pickle
import sqlite3
import sys
import types
from contextlib import closing

from support.binary import ROOT
from support.files import copy_store, sql

FIXTURES = ROOT / "fixtures" / "stores"
PRODUCTS = sorted(path.parent.name for path in FIXTURES.glob("*/expected.json"))


def fixture(name, folder):
    """Copies a product's store to `folder`/store, and returns what the product said of it."""
    copy_store(FIXTURES / name / "store", folder / "store")
    return json.loads((FIXTURES / name / "expected.json").read_text())


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(text)


class PointStruct:
    """Is pickled as pydantic pickles Qdrant's class."""

    __module__ = "qdrant_models"

    def __init__(self, **fields):
        self.fields = fields

    def __getstate__(self):
        return {"__dict__": self.fields, "__pydantic_fields_set__": set(self.fields)}


sys.modules["qdrant_models"] = types.SimpleNamespace(PointStruct=PointStruct)


def write_points(path, payloads, protocol=4):
    script(path, "CREATE TABLE points (id TEXT PRIMARY KEY, point BLOB)")
    points = [PointStruct(id=n, vector={"": [0.5] * 12}, payload=p) for n, p in enumerate(payloads)]
    with closing(sqlite3.connect(path)) as db, db:
        rows = [(str(n), pickle.dumps(point, protocol)) for n, point in enumerate(points)]
        db.executemany("INSERT INTO points VALUES (?, ?)", rows)


def claude_memory(folder, topics):
    """`topics` maps a name to its text. Returns the memory folder."""
    memory = folder / ".claude" / "projects" / "-srv-shop" / "memory"
    front = '---\nname: {}\ndescription: "In short: {}"\ntype: user\n---\n\n{}\n'
    files = {f"{name}.md": front.format(name, text[:24], text) for name, text in topics.items()}
    index = [f"- [{name}]({name}.md) — {text[:24]}\n" for name, text in topics.items()]
    write_files(memory, files | {"MEMORY.md": "# Memory\n" + "".join(index)})
    return memory


def openclaw(folder, notes, current):
    """A workspace of `notes`, and an index in the current or the older layout. Returns the index's
    path and the name of its full-text table."""
    write_files(folder / "workspace", notes)
    path = folder / ("agents/main/agent/openclaw-agent.sqlite" if current else "memory/main.sqlite")
    chunks = "memory_index_chunks" if current else "chunks"
    sources = "memory_index_sources" if current else "files"
    key = "chunk_rowid INTEGER PRIMARY KEY, id" if current else "id PRIMARY KEY"
    columns = "text, id, path, source, model, start_line, end_line"
    script(
        path,
        f"""CREATE TABLE {sources} (path TEXT PRIMARY KEY, source, hash);
            CREATE TABLE {chunks} ({key}, path, source, start_line, end_line, hash, model, text);
            CREATE VIRTUAL TABLE {chunks}_fts USING fts5({columns});
            CREATE TABLE auth_profiles (secret);
            INSERT INTO auth_profiles VALUES ('a token that must stay where it is');""",
    )
    for name, text in notes.items():
        sql(path, f"INSERT INTO {sources} VALUES (?, 'memory', 'abc')", [name])
        values = [text, f"chunk of {name}", name]
        sql(path, f"INSERT INTO {chunks} ({columns}) VALUES (?, ?, ?, 'memory', 'm', 1, 9)", values)
    sql(path, f"INSERT INTO {chunks}_fts (rowid, {columns}) SELECT rowid, {columns} FROM {chunks}")
    return path, f"{chunks}_fts"


def open_webui(folder):
    """Real Chroma files, with one collection renamed as a user's, beside a table of the same
    memories. Returns those memories."""
    copy_store(FIXTURES / "chroma" / "store", folder / "vector_db")
    rename = "UPDATE collections SET name = 'user-memory-u1' WHERE name = 'acme_memories'"
    sql(folder / "vector_db" / "chroma.sqlite3", rename)
    script(
        folder / "webui.db",
        """CREATE TABLE memory (id PRIMARY KEY, user_id, content, updated_at, created_at);
           CREATE TABLE chat (id); CREATE TABLE user (id); INSERT INTO user VALUES ('u1');
           CREATE TABLE auth (password); INSERT INTO auth VALUES ('a hash that must stay here');""",
    )
    live = json.loads((FIXTURES / "chroma" / "expected.json").read_text())["live"]
    memories = [memory for memory in live if memory["tenant"] == "acme"]
    for memory in memories:
        insert = "INSERT INTO memory VALUES (?, 'u1', ?, 1767225600, 1767225600)"
        sql(folder / "webui.db", insert, [memory["id"], memory["text"]])
    return memories
