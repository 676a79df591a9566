"""Reading 1,000 tables against reading 100, in a SQLite file and in its dump.

The tables are short, so that the time goes into the schema. Every other one is the child of the one
before it.
"""

import itertools
import sqlite3
import subprocess
from contextlib import closing

import corpus

FEW, MANY, ROWS = 100, 1000, 5


def write_database(path, tables):
    writer = corpus.Writer(1)
    ids = (f"m{number}" for number in itertools.count())
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("begin")
        for number in range(tables // 2):
            parent, child = f"memories_{number}", f"notes_{number}"
            db.execute(f"create table {parent} (id text primary key, user_id text, content text)")
            db.execute(
                f"create table {child} (id text primary key, user_id text, content text, "
                f"memory_id text references {parent} (id) on delete cascade)"
            )
            for key in itertools.islice(ids, ROWS):
                db.execute(f"insert into {parent} values (?, 'u', ?)", (key, writer.text()))
                row = (f"{key}-note", writer.text(), key)
                db.execute(f"insert into {child} values (?, 'u', ?, ?)", row)
        db.execute("commit")


def stores(bench, tables):
    database = bench.cached(f"tables-{tables}.db", lambda path: write_database(path, tables))

    def write_dump(path):
        with open(path, "wb") as file:
            subprocess.run(["sqlite3", "-readonly", database, ".dump"], stdout=file, check=True)

    return {"SQLite": database, "dump": bench.cached(f"tables-{tables}.sql", write_dump)}


def read(bench, kind, tables):
    listing = bench.scratch / "records"
    command = [bench.memcase, "records", "--json", stores(bench, tables)[kind]]
    cost = bench.measure(f"{kind}, {tables:,} tables", command, stdout=listing, cwd=bench.scratch)
    found = listing.read_text().count('"ref"')
    assert found == tables * ROWS, f"{found} records in {tables} tables of {ROWS} rows"
    return cost


def run(bench):
    for kind in ("SQLite", "dump"):
        few, many = read(bench, kind, FEW), read(bench, kind, MANY)
        bench.at_most(f"{kind}: {MANY:,} tables / {FEW}", many.cpu / few.cpu, 12)
