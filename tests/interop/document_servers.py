"""Real MongoDB and Neo4j servers, each in a folder of its own and on a loopback port."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from servers import free_port

INSTALLED = Path(os.environ.get("MEMCASE_INTEROP_DIR", "build/interop")).resolve()
MONGO = INSTALLED / "mongodb/bin"
NEO4J = INSTALLED / "neo4j/lib"
CLIENTS = INSTALLED / "mongo-neo4j/bin/python"


@contextlib.contextmanager
def running(command, port, folder):
    with (
        open(folder / "output", "wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env={"HOME": str(folder)}) as server,
    ):
        try:
            while True:
                assert server.poll() is None, (folder / "output").read_text()[-2000:]
                with contextlib.suppress(ConnectionRefusedError):
                    socket.create_connection(("127.0.0.1", port)).close()
                    break
                time.sleep(0.05)
            yield server
        finally:
            server.kill()


def script(code, *arguments):
    """What the code prints, with the servers' Python clients at hand."""
    done = subprocess.run(
        [CLIENTS, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Mongo:
    def __init__(self, port, process):
        self.port, self.process = port, process

    def url(self, database, login=""):
        return f"mongodb://{login}127.0.0.1:{self.port}/{database}"

    def run(self, database, code, login=""):
        """Runs Python with `db` and all of `bson` at hand."""
        start = "import sys, pymongo, datetime\nfrom bson import *\n"
        start += "db = pymongo.MongoClient(sys.argv[1]).get_default_database()\n"
        return script(start + code, self.url(database, login))

    def tool(self, name, *arguments, cwd=None):
        command = [MONGO / name, "--host", f"127.0.0.1:{self.port}", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
        assert done.returncode == 0, done.stderr


@contextlib.contextmanager
def mongodb(folder, *options):
    port = free_port()
    command = [MONGO / "mongod", "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", str(port)]
    with running([*command, "--nounixsocket", *options], port, folder) as process:
        yield Mongo(port, process)


class Neo4j:
    PASSWORD = "sesame-4711"

    def __init__(self, http, bolt, process):
        self.url, self.bolt = (
            f"neo4j+http://neo4j@127.0.0.1:{http}/neo4j",
            f"bolt://127.0.0.1:{bolt}",
        )
        self.process = process

    def run(self, *statements):
        """The rows of the last statement, as Python writes them."""
        code = """
import sys, neo4j
with neo4j.GraphDatabase.driver(sys.argv[1], auth=("neo4j", sys.argv[2])) as driver:
    for statement in sys.argv[3:]:
        rows = driver.execute_query(statement).records
for row in rows:
    print(*(sorted(cell.items()) if isinstance(cell, dict) else cell for cell in row))
"""
        return script(code, self.bolt, self.PASSWORD, *statements).splitlines()


@contextlib.contextmanager
def neo4j(folder):
    http, bolt = free_port(), free_port()
    (folder / "neo4j.conf").write_text(
        "dbms.usage_report.enabled=false\nclient.allow_telemetry=false\n"
        "server.http.enabled=true\nserver.bolt.enabled=true\n"
        f"server.http.listen_address=127.0.0.1:{http}\n"
        f"server.bolt.listen_address=127.0.0.1:{bolt}\n"
    )
    java = [
        shutil.which("java"),
        "-Xmx2g",
        "-cp",
        f"{NEO4J}/*",
        "org.neo4j.server.CommunityEntryPoint",
    ]
    with running(
        [*java, f"--home-dir={folder}", f"--config-dir={folder}"], http, folder
    ) as process:
        server = Neo4j(http, bolt, process)
        code = """
import sys, neo4j
with neo4j.GraphDatabase.driver(sys.argv[1], auth=("neo4j", "neo4j")) as driver:
    change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
    driver.execute_query(change, new=sys.argv[2], database_="system")
"""
        script(code, server.bolt, server.PASSWORD)
        yield server
