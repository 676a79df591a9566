"""Listing a MariaDB table, against PyMySQL listing it."""

import subprocess
import sys

import corpus
from harness import ROOT

sys.path.append(str(ROOT / "tests" / "interop"))
import mariadb_server  # noqa: E402

CONNECT = """
import sys, pymysql
db = pymysql.connect(host="127.0.0.1", port=int(sys.argv[1]), user="root", database="agent")
"""
FILL = f"""{CONNECT}
import sqlite3
rows = sqlite3.connect(sys.argv[2]).execute("SELECT * FROM {corpus.TABLE}").fetchall()
marks = ",".join(["%s"] * len(rows[0]))
db.cursor().executemany("INSERT INTO memories VALUES (" + marks + ")", rows)
db.commit()
"""
LIST = f"""{CONNECT}
cursor = db.cursor(pymysql.cursors.SSDictCursor)
cursor.execute("SELECT * FROM memories")
for row in cursor:
    print(row["id"], row["content"])
"""


def run(bench):
    subprocess.run([ROOT / ".ci/packages", "install", "interop"], check=True)
    if not mariadb_server.CLIENTS.exists():
        subprocess.run([ROOT / "tests/interop/run", "--python", "-c", ""], check=True)
    columns = ", ".join(
        "id varchar(64) PRIMARY KEY" if name == "id" else f"`{name}` text"
        for name in corpus.COLUMNS
    )
    python = [mariadb_server.CLIENTS, "-c"]
    with mariadb_server.mariadb(bench.scratch) as server:
        url, port = server.create("agent", f"CREATE TABLE memories ({columns})"), str(server.port)
        subprocess.run([*python, FILL, port, bench.database(bench.records // 10)], check=True)
        client = bench.measure("PyMySQL", [*python, LIST, port])
        ours = bench.measure("memcase records", [bench.memcase, "records", "--json", url])
    bench.at_most("wall time, memcase / PyMySQL", ours.wall / client.wall, 1)
    bench.at_most("peak memory", ours.rss_mb, 300, "MB")
