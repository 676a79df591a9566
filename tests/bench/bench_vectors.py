"""The rule `outlier`, on clustered vectors of 384 dimensions at two sizes."""

import random
import sqlite3
from array import array
from contextlib import closing

import corpus

DIMENSIONS = 384
POOL = 2000


def write_database(path, count):
    """Each vector is pieced together from three of a pool, so that it has near and far others."""
    rng = random.Random(1)
    writer = corpus.Writer(1)
    pool = [array("f", (rng.gauss(0, 1) for _ in range(DIMENSIONS // 3))) for _ in range(POOL)]

    def row(number):
        pieces = (pool[rng.randrange(limit)] for limit in (POOL // 20, POOL // 4, POOL))
        return number, writer.text(), b"".join(piece.tobytes() for piece in pieces)

    with closing(sqlite3.connect(path)) as db, db:
        db.execute("create table memories (id integer primary key, content text, embedding blob)")
        db.executemany("insert into memories values (?, ?, ?)", map(row, range(count)))


def measure(bench, count):
    database = bench.cached(f"vectors-{count}.db", lambda path: write_database(path, count))
    command = [bench.memcase, "audit", "--rule=outlier", database]
    return bench.measure(f"outlier, {count:,} vectors", command, ok=(0, 4), cwd=bench.scratch)


def run(bench):
    small, large = measure(bench, bench.records // 50), measure(bench, bench.records // 5)
    bench.at_most("growth for ten times the vectors", large.cpu / small.cpu, 15)
