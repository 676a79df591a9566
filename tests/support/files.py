"""Making and comparing the files of small stores."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path


def digests(folder):
    """The SHA-256 of each file below `folder`, archives apart."""
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file() and ".memcase" not in path.relative_to(folder).parts
    }


def files_holding(folder, text):
    """The files below `folder` whose raw bytes hold `text`."""
    needle = text if isinstance(text, bytes) else text.encode()
    return [p for p in sorted(Path(folder).rglob("*")) if p.is_file() and needle in p.read_bytes()]


def make_writable(folder):
    for path in [Path(folder), *Path(folder).rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)


def copy_store(source, target):
    shutil.copytree(source, target)
    make_writable(target)
    return target


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().split("\n") if line]


def write_jsonl(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def sql(path, statement, parameters=()):
    """Runs and commits one statement, and returns its rows."""
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, parameters).fetchall()


def write_sqlite(path, rows, table="memories"):
    """A table with the first row's keys as columns, and `id` as its key if there is one."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    names = list(rows[0])
    columns = ", ".join(f'"{name}"' + " PRIMARY KEY" * (name == "id") for name in names)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f'CREATE TABLE "{table}"({columns})')
        db.executemany(
            f'INSERT INTO "{table}" VALUES({", ".join("?" * len(names))})',
            [[row.get(name) for name in names] for row in rows],
        )
    return path
