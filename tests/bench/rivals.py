"""Other scanners from PyPI, with their default detectors.

Run as `rivals.py NAME DATABASE [LIMIT]`, it has one of them check a store.
"""

import contextlib
import os
import sqlite3
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

RECORDS = 10_000


def install(folder, name="rivals"):
    pins = Path(__file__).with_name(f"{name}.txt")
    with tempfile.TemporaryDirectory() as tools:
        venv.create(tools, with_pip=True)
        command = [f"{tools}/bin/pip", "install", "--quiet", "--target", folder, "-r", pins]
        subprocess.run(command, check=True)


def compare(bench, name, rate, target):
    """Judges our `rate`, in records a CPU second, against the rival's after its start-up."""
    if not bench.wants_rivals:
        return
    try:
        env = os.environ | {"PYTHONPATH": str(bench.cached("rivals", install))}
    except subprocess.CalledProcessError:
        bench.skip(f"rate / {name}", "pip could not install it")
        return
    command = [sys.executable, __file__, name, bench.database(RECORDS)]
    start = bench.measure(f"{name}, start-up", [*command, "1"], env=env, repeat=2)
    whole = bench.measure(f"{name}, {RECORDS:,} records", command, env=env, repeat=1)
    bench.at_least(f"rate / {name}", rate * (whole.cpu - start.cpu) / RECORDS, target)


def scan_with_mimvo(rows):
    from mimvo import Mimvo

    Mimvo().scan({"id": key, "content": text} for key, text in rows)


def write_through_guard(rows):
    from agent_memory_guard import MemoryGuard, Policy, PolicyViolation

    guard = MemoryGuard(policy=Policy.strict())
    for key, text in rows:
        with contextlib.suppress(PolicyViolation):
            guard.write(key, text)


def main(name, database, limit=-1):
    db = sqlite3.connect(f"file:{database}?immutable=1", uri=True)
    rows = db.execute("select id, content from memories limit ?", (int(limit),))
    {"mimvo": scan_with_mimvo, "agent-memory-guard": write_through_guard}[name](rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
