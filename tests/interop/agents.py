"""Runs real agents against a stub of their model's API, with nothing else in reach.

    with Sandbox(tmp_path) as box:
        box.stub.play(Call("Bash", command="true"), "Done.")
        box.run([program("coding-agents", "claude"), "-p", "Hello"], env={"X": box.url})
        assert "Hello" in box.stub.prompt()

An agent gets a scratch home, only the variables that it is given, and a network namespace that has
nothing but loopback. The stub listens inside that namespace and is served from the test's process.
"""

import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from model_stub import Stub

# Makes the listening socket where the agents are, hands it out, and keeps the namespace alive.
HOLDER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
with socket.socket(fileno=0) as channel:
    socket.send_fds(channel, [b"."], [listener.fileno()])
    channel.recv(1)
"""


def program(environment, name):
    """A program of one of the environments that `run` installs from npm."""
    return Path(os.environ["MEMCASE_INTEROP_DIR"], environment, "node_modules", ".bin", name)


class Sandbox:
    """`home` and `project` are empty folders; `url` is the stub's, without a path."""

    def __init__(self, folder):
        if subprocess.run(["unshare", "-rn", "true"]).returncode:
            pytest.skip("an agent needs a network namespace of its own")
        self.home, self.project, self.tmp = (folder / n for n in ("home", "project", "tmp"))
        for made in (self.home, self.project, self.tmp):
            made.mkdir(parents=True, exist_ok=True)
        self.channel, theirs = socket.socketpair()
        start = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        with theirs:
            self.holder = subprocess.Popen([*start, sys.executable, "-c", HOLDER], stdin=theirs)
        listener = socket.socket(fileno=socket.recv_fds(self.channel, 1, 1)[1][0])
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.stub = Stub(listener)
        threading.Thread(target=self.stub.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stub.shutdown()
        self.stub.server_close()
        self.channel.close()
        self.holder.wait()

    def start(self, command, env=None, cwd=None, **options):
        """Starts a program inside. `env` adds to HOME, TMPDIR and PATH, or replaces them."""
        enter = [shutil.which("nsenter"), f"-t{self.holder.pid}", "-U", "-n"]
        enter.append("--preserve-credentials")
        path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"
        given = {"HOME": self.home, "TMPDIR": self.tmp, "PATH": path, **(env or {})}
        return subprocess.Popen(
            [str(word) for word in (*enter, *command)],
            env={name: str(value) for name, value in given.items()},
            cwd=cwd or self.project,
            **{"stdin": subprocess.DEVNULL, "text": True, **options},
        )

    def run(self, command, env=None, cwd=None, timeout=120, check=True):
        """Runs a program inside to its end, and gives a CompletedProcess."""
        with self.start(command, env, cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            try:
                out, err = child.communicate(timeout=timeout)
            finally:
                child.kill()
        assert not (check and child.returncode), f"exit {child.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(command, child.returncode, out, err)
