"""Listing Graphiti's facts in Neo4j, against its Python driver listing them."""

import os
import subprocess
import sys

from harness import ROOT

sys.path.append(str(ROOT / "tests" / "interop"))
import document_servers  # noqa: E402

FILL = """
UNWIND range({first}, {first} + 9) AS i
CREATE (a:Entity {{uuid: 'a' + i, name: 'user' + i, group_id: 'user' + i}}),
       (b:Entity {{uuid: 'b' + i, name: 'topic', group_id: 'user' + i}})
WITH a, b UNWIND range(1, 1000) AS k
CREATE (a)-[e:RELATES_TO {{uuid: randomUUID(), name: 'NOTES', group_id: a.group_id,
    fact: 'Keeps the minutes of meeting ' + k + ' in the folder of ' + a.name,
    episodes: [randomUUID()], created_at: datetime(), valid_at: datetime()}}]->(b)
WITH e CALL db.create.setRelationshipVectorProperty(
    e, 'fact_embedding', [x IN range(1, 64) | rand()])
"""
# Like Graphiti's own listing, and like memcase's, it leaves the embeddings in the server.
LIST = """
import sys, neo4j
query = "MATCH (a)-[e]->(b) RETURN a.uuid, b.uuid, e{.*, fact_embedding: null}"
with neo4j.GraphDatabase.driver(sys.argv[1], auth=("neo4j", sys.argv[2])) as driver:
    with driver.session() as session:
        for _, _, fact in session.run(query):
            print(fact["uuid"], fact["fact"])
"""


def run(bench):
    if not document_servers.NEO4J.exists():
        subprocess.run([ROOT / "tests/interop/run", "--python", "-c", ""], check=True)
    with document_servers.neo4j(bench.scratch) as server:
        server.run(*(FILL.format(first=first) for first in range(0, bench.records // 10_000, 10)))
        listing = [document_servers.CLIENTS, "-c", LIST, server.bolt, server.PASSWORD]
        client = bench.measure("Neo4j's Python driver", listing)
        env = os.environ | {"NEO4J_PASSWORD": server.PASSWORD}
        ours = bench.measure(
            "memcase records", [bench.memcase, "records", "--json", server.url], env=env
        )
    bench.at_most("wall time, memcase / driver", ours.wall / client.wall, 1)
    bench.at_most("peak memory", ours.rss_mb, 300, "MB")
