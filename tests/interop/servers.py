"""Real Redis and PostgreSQL servers, each in a folder of its own and on a loopback port."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

PGVECTOR = Path(os.environ.get("MEMCASE_INTEROP_DIR", "build/interop")).resolve() / "postgres/bin"
NEW_REDIS = PGVECTOR.parents[1] / "redis/bin/redis-server"


class Redis:
    """`redis("GET", key)` gives the reply, with bulk strings as bytes."""

    def __init__(self, stream):
        self.stream = stream

    def __call__(self, *words):
        parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
        bulk = b"".join(b"$%d\r\n%s\r\n" % (len(part), part) for part in parts)
        self.stream.write(b"*%d\r\n%s" % (len(parts), bulk))
        self.stream.flush()
        return self.reply()

    def reply(self):
        line = self.stream.readline()
        kind, rest = line[:1], line[1:-2]
        assert kind != b"-", rest
        if kind == b"*":
            return [self.reply() for _ in range(int(rest))]
        if kind == b"$":
            return self.stream.read(int(rest) + 2)[:-2] if int(rest) >= 0 else None
        return int(rest) if kind == b":" else rest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def redis(folder, *options, program="redis-server"):
    """A server that loads `folder`/dump.rdb, and saves there when told to."""
    port = free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder]
    quiet = {"stdout": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--save", "", *options], **quiet) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(ConnectionRefusedError, AssertionError):
                    client = Redis(socket.create_connection(("127.0.0.1", port)).makefile("rwb"))
                    client("PING")  # refused while it loads
                    break
                time.sleep(0.01)
            client.process, client.port, client.url = server, port, f"redis://127.0.0.1:{port}"
            yield client
        finally:
            server.kill()


@contextlib.contextmanager
def redis_cluster(folder):
    """Three primaries, with a third of the slots each."""
    with contextlib.ExitStack() as stack:
        nodes, buses = [], [free_port() for _ in range(3)]
        for number, bus in enumerate(buses):
            (folder / str(number)).mkdir()
            options = ["--cluster-enabled", "yes", "--cluster-port", str(bus)]
            nodes.append(stack.enter_context(redis(folder / str(number), *options)))
            nodes[-1]("CLUSTER", "ADDSLOTS", *range(number * 16384 // 3, (number + 1) * 16384 // 3))
            nodes[-1]("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        while not all(b"cluster_state:ok" in node("CLUSTER", "INFO") for node in nodes):
            time.sleep(0.05)
        yield nodes


def has_pgvector():
    """As root the server runs as another user, who must be able to reach it."""
    reachable = os.geteuid() or all(p.stat().st_mode & 1 for p in PGVECTOR.parents if p.exists())
    return PGVECTOR.exists() and reachable


class Postgres:
    def __init__(self, folder, programs):
        self.folder, self.port = folder, free_port()
        self.programs = programs or max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def run(self, program, *arguments, input=None):
        env = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGUSER": "test"}
        env |= {"PGCLIENTENCODING": "UTF8", "PGTZ": "UTC"}
        command = [self.programs / program, *arguments]
        options = {"env": env, "cwd": self.folder, "user": self.user, "capture_output": True}
        done = subprocess.run(command, input=input and input.encode(), **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def url(self, database, user="test"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def start(self):
        settings = f"-c listen_addresses=127.0.0.1 -c fsync=off -k {self.folder}"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)

    def kill(self):
        self.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def sql(self, database, script):
        return self.run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", database, input=script)


@contextlib.contextmanager
def postgres(programs=None):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder, programs)
        if server.user:
            shutil.chown(folder, server.user)
        server.run("initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync", "--no-locale")
        server.start()
        try:
            yield server
        finally:
            server.kill()
