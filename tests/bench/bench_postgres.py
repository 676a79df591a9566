"""Auditing a PostgreSQL table, against auditing the same rows in SQLite."""

import subprocess
import sys

import corpus
from harness import ROOT

sys.path.append(str(ROOT / "tests" / "interop"))
import servers  # noqa: E402


def run(bench):
    subprocess.run([ROOT / ".ci/packages", "install", "interop"], check=True)
    columns = ", ".join(f"{name} text" for name in corpus.COLUMNS)
    with servers.postgres() as server:
        rows = f"{server.folder}/rows.csv"
        with open(rows, "wb") as file:
            export = ["sqlite3", "-csv", bench.database(), f"SELECT * FROM {corpus.TABLE}"]
            subprocess.run(export, stdout=file, check=True)
        server.sql(
            "postgres",
            f"CREATE TABLE {corpus.TABLE} ({columns}); COPY {corpus.TABLE} FROM '{rows}' CSV;"
            f"ALTER TABLE {corpus.TABLE} ADD PRIMARY KEY (id); VACUUM ANALYZE; CHECKPOINT",
        )
        audit = [bench.memcase, "audit", "--now", corpus.NOW]
        file = bench.measure("audit of SQLite", [*audit, bench.database()], ok=(4,))
        table = bench.measure("audit of PostgreSQL", [*audit, server.url("postgres")], ok=(4,))
    bench.at_most("wall time, PostgreSQL / SQLite", table.wall / file.wall, 1.5)
    bench.at_most("peak memory", table.rss_mb, 500, "MB")
