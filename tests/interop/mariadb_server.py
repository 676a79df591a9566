"""A real MariaDB server, in a folder of its own and on a loopback port.

MEMCASE_MYSQL names the folder of MySQL's programs, to run that in its place."""

import contextlib
import getpass
import os
import subprocess
import time
from pathlib import Path

from servers import free_port

CLIENTS = Path(os.environ.get("MEMCASE_INTEROP_DIR", "build/interop")).resolve()
CLIENTS /= "mariadb/bin/python"
MYSQL = os.environ.get("MEMCASE_MYSQL")
PATH = f"{MYSQL or '/usr/sbin'}:/usr/bin:/bin"


class MariaDB:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def run(self, program, *arguments, input=b""):
        address = ["--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-uroot"]
        command = [program, *address, "--default-character-set=utf8mb4", *arguments]
        done = subprocess.run(command, input=input, capture_output=True, env={"PATH": PATH})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def sql(self, database, script):
        script = script if isinstance(script, bytes) else script.encode()
        return self.run("mysql", "-BNr", "--binary-mode", database, input=script).decode()

    def create(self, database, script=""):
        self.sql("mysql", f"CREATE DATABASE {database} CHARACTER SET utf8mb4")
        self.sql(database, script)
        return self.url(database)

    def dump(self, *arguments):
        return self.run("mysqldump", *arguments)

    def url(self, database, user="root"):
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"


@contextlib.contextmanager
def mariadb(folder):
    server = MariaDB(folder)
    place = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": {"PATH": PATH}}
    if MYSQL:
        subprocess.run(["mysqld", *place, "--initialize-insecure"], check=True, **quiet)
    else:
        open_root = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(["mariadb-install-db", *place, *open_root], check=True, **quiet)
    options = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={folder}/socket"]
    options += ["--innodb-flush-log-at-trx-commit=0", "--loose-mysqlx=0", "--skip-log-bin"]
    with subprocess.Popen(["mysqld", *place, *options], **quiet) as server.process:
        try:
            while not (Path(folder) / "socket").exists():
                assert server.process.poll() is None
                time.sleep(0.05)
            yield server
        finally:
            server.process.kill()
