"""The Ray example on a real cluster of two nodes, of which one is killed."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.archive import jsonl, notes, write_tar
from support.backups import BAD
from support.binary import BINARY, ROOT

pytestmark = pytest.mark.slow

PYTHON = Path(os.environ["MEMCASE_INTEROP_DIR"]) / "ray" / "bin" / "python"
ISOLATED = ["unshare", "-rnpf", "--mount-proc", "--kill-child"]


def test_the_check_outlives_a_node(memcase, listed, tmp_path):
    if not PYTHON.exists():
        pytest.skip("Ray is not installed; `make test-interop-slow` installs it")
    if subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("namespaces cannot be made here")
    (tmp_path / "backups").mkdir()
    for day in range(1, 13):
        rows = notes(20 * day) + [BAD] * (day > 8)
        write_tar(tmp_path / "backups" / f"n-2026-01-{day:02}.tar.gz", {"m.jsonl": jsonl(*rows)})
    check = ["check", "backups", "--full", "--json"]
    example = [PYTHON, ROOT / "man" / "examples" / "memcase-on-ray.py"]
    example += ["--shards=6", "--parts=parts", "--receipt=receipt", "--", *check]
    cluster = [PYTHON, Path(__file__).with_name("drivers") / "ray_cluster.py"]

    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as short:
        done = subprocess.run(
            [*ISOLATED, "sh", "-c", 'ip link set lo up && exec "$@"', "-", *cluster, *example],
            cwd=tmp_path,
            env={
                "PATH": f"{BINARY.parent}:/usr/sbin:/usr/bin:/sbin:/bin",
                "HOME": short,
                "RAY_TMPDIR": short,
                "REAL": str(BINARY),
                "PYTHONUNBUFFERED": "1",
                "PYTHONSAFEPATH": "1",
                "RAY_USAGE_STATS_ENABLED": "0",
            },
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert done.returncode == 4, done.stdout + done.stderr

    def shards_on(node):
        return re.findall(r"--shard=(\d)/6", (tmp_path / f"{node}.log").read_text())

    finished, lost = shards_on("doomed")
    assert lost in shards_on("head") and sorted([finished, *shards_on("head")]) == list("123456")
    merged = json.loads(done.stdout)
    assert merged == json.loads(memcase(*check, exit=4).stdout)
    assert [one["verdict"] for one in merged["backups"]] == ["clean"] * 8 + ["live"] * 4
    memcase("verify", "--receipt", "receipt")
