"""Real Redis and PostgreSQL servers, each in a folder of its own and reached by a socket there."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path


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


@contextlib.contextmanager
def redis(folder):
    """A server that loads `folder`/dump.rdb, and saves there when told to."""
    with tempfile.TemporaryDirectory() as private, socket.socket(socket.AF_UNIX) as connection:
        address = f"{private}/socket"
        options = ["--port", "0", "--unixsocket", address, "--dir", folder, "--save", ""]
        server = subprocess.Popen(["redis-server", *options], stdout=subprocess.PIPE, text=True)
        try:
            assert any("ready to accept" in line.lower() for line in server.stdout)
            while connection.connect_ex(address):
                time.sleep(0.01)
            yield Redis(connection.makefile("rwb"))
        finally:
            server.kill()
            server.communicate()


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def run(self, program, *arguments, input=None):
        env = {"PGHOST": self.folder, "PGUSER": "test", "PGCLIENTENCODING": "UTF8", "PGTZ": "UTC"}
        command = [self.programs / program, *arguments]
        options = {"env": env, "cwd": self.folder, "user": self.user, "capture_output": True}
        done = subprocess.run(command, input=input and input.encode(), **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def sql(self, database, script):
        return self.run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", database, input=script)


@contextlib.contextmanager
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        if server.user:
            shutil.chown(folder, server.user)
        server.run("initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync", "--no-locale")
        settings = f"-c listen_addresses= -c fsync=off -k {folder}"
        server.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)
        try:
            yield server
        finally:
            server.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
