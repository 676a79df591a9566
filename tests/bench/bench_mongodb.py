"""Listing a MongoDB collection, against PyMongo listing it."""

import subprocess
import sys

import corpus
from harness import ROOT

sys.path.append(str(ROOT / "tests" / "interop"))
import document_servers  # noqa: E402

FILL = """
import random, sqlite3
source = sqlite3.connect({database!r})
source.row_factory = sqlite3.Row
rng = random.Random(1)
rows = source.execute("SELECT * FROM {table}")
while some := rows.fetchmany(1000):
    db.memories.insert_many(
        dict(row, embedding=[rng.random() for _ in range(384)]) for row in some)
"""
LIST = """
import sys, pymongo
for document in pymongo.MongoClient(sys.argv[1]).get_default_database().memories.find():
    print(document["_id"], document[sys.argv[2]])
"""


def run(bench):
    if not document_servers.CLIENTS.exists():
        subprocess.run([ROOT / "tests/interop/run", "--python", "-c", ""], check=True)
    if not document_servers.MONGO.exists():
        return bench.skip("listing MongoDB", "the server needs micromamba")
    database = str(bench.database(bench.records // 10))
    with document_servers.mongodb(bench.scratch) as server:
        server.run("agent", FILL.format(database=database, table=corpus.TABLE))
        url = server.url("agent")
        client = bench.measure("PyMongo", [document_servers.CLIENTS, "-c", LIST, url, "content"])
        ours = bench.measure("memcase records", [bench.memcase, "records", "--json", url])
    bench.at_most("wall time, memcase / PyMongo", ours.wall / client.wall, 1)
    bench.at_most("peak memory", ours.rss_mb, 300, "MB")
