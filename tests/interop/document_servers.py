"""Real MongoDB and Neo4j servers, each in a folder of its own and on a loopback port."""

import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

from servers import free_port

INSTALLED = Path(os.environ.get("MEMCASE_INTEROP_DIR", "build/interop")).resolve()
MONGO = INSTALLED / "mongodb/bin"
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
