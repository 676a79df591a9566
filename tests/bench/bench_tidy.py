"""Tidying identical records, and undoing that, at two sizes."""

import json
import sqlite3
import subprocess
from contextlib import closing

TEXT = "User prefers the Helix editor."


def write_sqlite(folder, count):
    with closing(sqlite3.connect(folder / "memory.db")) as db, db:
        db.execute("create table memories(id text primary key, user_id, content)")
        db.executemany(
            "insert into memories values(?, 'sam', ?)", ((f"n{i}", TEXT) for i in range(count))
        )
    return "memory.db"


def write_lines(folder, count):
    rows = ({"id": f"n{i}", "user_id": "sam", "content": TEXT} for i in range(count))
    (folder / "memory.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "memory.jsonl"


def measure(bench, name, write, count):
    folder = bench.scratch / f"{write.__name__}-{count}"
    folder.mkdir()
    init = [bench.memcase, "init", write(folder, count)]
    subprocess.run(init, cwd=folder, check=True, capture_output=True)
    return {
        step: bench.measure(
            f"{step} of {count:,}, {name}",
            [bench.memcase, step, *options, "--yes"],
            cwd=folder,
            repeat=1,
        )
        for step, options in (("tidy", ["--duplicates"]), ("undo", []))
    }


def run(bench):
    for name, write in (("SQLite", write_sqlite), ("JSON Lines", write_lines)):
        small, large = (measure(bench, name, write, bench.records // part) for part in (50, 5))
        for step, result in large.items():
            bench.at_most(f"{step}, {name}, CPU / a tenth", result.cpu / small[step].cpu, 12)
            bench.at_most(f"{step}, {name}, memory", result.rss_mb, 1000, "MB")
