"""A quarantine against a second snapshot by release 0.1.0, and a re-index against SQLite's own
rebuild."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import corpus
from harness import ROOT

REBUILD = "insert into search(search) values('rebuild')"
RELEASE = "build/base/d9bfa69/build/memcase"


def run(bench):
    database = bench.database_copy()

    def memcase(label, *command, **options):
        return bench.measure(
            label, [bench.memcase, *command], cwd=bench.scratch, repeat=1, **options
        )

    with closing(sqlite3.connect(database)) as db, db:
        db.execute(f"create virtual table search using fts5(content, content={corpus.TABLE})")
        db.execute(REBUILD)
        ids = [id for (id,) in db.execute(f"select id from {corpus.TABLE} where rowid % 1000 = 1")]
    subprocess.run(["make", "-s", "BUILD=build", RELEASE], cwd=ROOT, check=True)
    released = bench.scratch / "released"
    released.mkdir()
    for command in (["init", database], ["snapshot"]):
        for program, folder in ((bench.memcase, bench.scratch), (ROOT / RELEASE, released)):
            subprocess.run([program, *command], cwd=folder, check=True, capture_output=True)
    with closing(sqlite3.connect(database)) as db, db:
        db.execute(f"update {corpus.TABLE} set updated_at = '2026-12-01' where rowid % 1000 = 500")
        corpus.insert(db, corpus.rows(bench.records // 100, seed=2))

    memcase("second snapshot", "snapshot")
    second = bench.measure("that by 0.1.0", [ROOT / RELEASE, "snapshot"], repeat=1, cwd=released)
    quarantine = memcase(f"quarantine of {len(ids)} records", "quarantine", "--yes", *ids)
    bench.at_most("quarantine, CPU / that", quarantine.cpu / second.cpu, 2)
    bench.at_most("quarantine, memory", quarantine.rss_mb, 500, "MB")

    twin = shutil.copyfile(database, bench.scratch / "twin.db")
    plain = bench.measure("FTS rebuild and VACUUM", ["sqlite3", twin, REBUILD, "vacuum"], repeat=1)
    reindex = memcase("reindex", "reindex", "--yes")
    bench.at_most("reindex, CPU / rebuild and VACUUM", reindex.cpu / plain.cpu, 2)
