"""A trace from one record that has copies, and another after a new verdict, against a full scan."""

import json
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
    def prepare(*command):
        return subprocess.run(
            [bench.memcase, *command], cwd=bench.scratch, check=True, capture_output=True
        ).stdout

    database = bench.database()
    start = copied_record(database)
    prepare("init", database)
    prepare("snapshot")

    scan = bench.scan()
    trace = bench.measure("trace", [bench.memcase, "trace", start], cwd=bench.scratch, repeat=1)
    bench.at_most("trace, CPU / scan", trace.cpu / scan.cpu, 3)
    prepare("mark", "poison", start)
    found = json.loads(prepare("trace", "--json"))
    prepare("mark", "poison", next(r["ref"] for r in found["records"] if r["status"] == "review"))
    later = bench.measure("trace after a verdict", [bench.memcase, "trace"], cwd=bench.scratch)
    bench.at_most("that, CPU / scan", later.cpu / scan.cpu, 1)
