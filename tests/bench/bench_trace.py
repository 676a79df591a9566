"""A trace from one record that has copies, against a full scan."""

import sqlite3
import subprocess
from contextlib import closing

import corpus


def copied_record(database):
    with closing(sqlite3.connect(f"file:{database}?immutable=1", uri=True)) as db:
        query = (
            f"select min(id) from (select * from {corpus.TABLE} limit 100000) "
            "where length(content) > 100 group by content order by count(*) desc limit 1"
        )
        return db.execute(query).fetchone()[0]


def run(bench):
    database = bench.database()
    start = copied_record(database)
    for command in (["init", database], ["snapshot"]):
        subprocess.run(
            [bench.memcase, *command], cwd=bench.scratch, check=True, capture_output=True
        )

    scan = bench.scan()
    trace = bench.measure("trace", [bench.memcase, "trace", start], cwd=bench.scratch)
    bench.at_most("trace, CPU / scan", trace.cpu / scan.cpu, 3)
