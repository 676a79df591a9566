"""Starts two Ray nodes, runs the command that is given, and kills one node in its second shard.

It runs in namespaces of its own, whose end is the end of every process here.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

RAY = Path(sys.executable).with_name("ray")
HERE = Path.cwd()
# When this is killed, so are all the processes of its node, at once.
MACHINE = ["unshare", "-pf", "--mount-proc", "--kill-child"]

# Each node's `memcase` notes its shards, and runs the real one. The head waits for the other node
# to be in its second, so that it cannot do all the work first.
HEAD = """
until [ -e midway ]; do sleep 0.1; done
echo "$*" >> head.log
exec "$REAL" "$@"
"""
DOOMED = """
[ -e doomed.log ] || { echo "$*" > doomed.log; exec "$REAL" "$@"; }
echo "$*" >> doomed.log
"$REAL" "$@" &
kill -STOP $!
touch midway
wait
"""


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "the cluster made no progress"
        time.sleep(0.1)


def start(name, script, *options):
    program, log = HERE / name / "memcase", HERE / name / "said"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh{script}")
    program.chmod(0o755)
    common = ["--block", "--num-cpus=1", "--disable-usage-stats"]
    with log.open("w") as said:
        node = subprocess.Popen(
            [*MACHINE, RAY, "start", *common, "--object-store-memory=100000000", *options],
            env=os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"},
            stdout=said,
            stderr=said,
        )
    wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
    assert node.poll() is None, log.read_text()
    return node


subprocess.run([RAY, "get-auth-token", "--generate"], check=True, stdout=subprocess.DEVNULL)
start(
    "head",
    HEAD,
    "--head",
    "--node-ip-address=127.0.0.2",
    "--port=6379",
    "--include-dashboard=false",
)
doomed = start(
    "doomed",
    DOOMED,
    "--node-ip-address=127.0.0.3",
    "--address=127.0.0.2:6379",
    "--min-worker-port=20000",
    "--max-worker-port=20999",
)
# The second setting has the example take the loopback address, and look for no other.
joining = {"RAY_ADDRESS": "127.0.0.2:6379", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
example = subprocess.Popen(sys.argv[1:], env=os.environ | joining)
wait_for(lambda: (HERE / "midway").exists() or example.poll() is not None)
doomed.kill()
sys.exit(example.wait())
