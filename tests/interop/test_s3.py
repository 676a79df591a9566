"""SeaweedFS, in a network namespace that has only loopback, where curl and memcase join it."""

import json
import os
import subprocess
import tarfile
import time
from pathlib import Path
from urllib.parse import quote

import pytest
from support.archive import POISON, YES, every_byte
from support.binary import BINARY
from support.files import write_sqlite

WEED = Path(os.environ.get("MEMCASE_INTEROP_DIR", "build/interop")).resolve() / "seaweedfs/bin/weed"
ENDPOINT, KEY, SECRET = "http://127.0.0.1:8333", "tester", "wJalrXUtnFEMI/K7MDENG+bPxRfiCY"
GOOD, BAD = {"id": "good", "content": "The office closes at six."}, {"id": "bad", "content": POISON}
ODD = "ü & <a>+b=c?d#e%20 ~'(1)*.md"

pytestmark = [
    pytest.mark.xdist_group("s3"),
    pytest.mark.skipif(not WEED.exists(), reason="SeaweedFS comes by micromamba"),
]


class Server:
    def __init__(self, process):
        self.enter = ["nsenter", f"--target={process.pid}", "--user", "--net"]
        self.enter += ["--preserve-credentials"]

    def put(self, key, path=None, check=True):
        command = ["curl", "-qsf", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{KEY}:{SECRET}"]
        command += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-X", "PUT", "-m", "20"]
        command += ["--data-binary", f"@{path or os.devnull}", "-H", "Content-Type: a/b"]
        command += [f"{ENDPOINT}/{quote(key, safe='/[]')}"]
        env = {"PATH": os.environ["PATH"]}
        return subprocess.run([*self.enter, *command], env=env, check=check).returncode == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("network namespaces are not allowed here")
    folder = tmp_path_factory.mktemp("weed")
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    identities = [{"name": KEY, "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    command = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && echo && exec "$@"', "-", WEED]
    command += ["server", "-dir=.", "-ip=127.0.0.1", "-s3", "-s3.config=s3.json"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-master.peers=none"]
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": str(folder)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=env, **pipes) as process:
        try:
            assert process.stdout.readline(), "the namespace was not made"
            running = Server(process)
            while not running.put("vault", check=False):
                assert process.poll() is None
                time.sleep(0.1)
            yield running
        finally:
            process.kill()


@pytest.fixture
def inside(memcase, listed, server):
    """Has `memcase` run in the server's namespace."""
    memcase.program = memcase.folder / "inside"
    memcase.program.write_text(f'#!/bin/sh\nexec {" ".join(server.enter)} "{BINARY}" "$@"\n')
    memcase.program.chmod(0o755)
    memcase.env = {"PATH": os.environ["PATH"], "HOME": str(memcase.folder)}
    memcase.env |= {"AWS_ENDPOINT_URL": ENDPOINT}
    memcase.env |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}


def test_backups_in_a_bucket_are_checked_restored_and_recorded(memcase, inside, server):
    agent = memcase.folder / "agent"
    agent.mkdir()
    (agent / "note.md").write_text("- Likes rye bread\n")
    write_sqlite(agent / "memory.db", [GOOD])
    with tarfile.open(memcase.folder / "a.tgz", "w:gz") as packed:
        packed.add(agent, "agent")
    server.put("vault/my backups/agent-2026-03-01.tgz", memcase.folder / "a.tgz")
    (agent / "memory.db").unlink()
    write_sqlite(agent / "memory.db", [GOOD, BAD])
    server.put("vault/my backups/2026-03-02/memory.db", agent / "memory.db")
    server.put(f"vault/my backups/2026-03-02/{ODD}", agent / "note.md")

    old, new = "s3://vault/my backups/agent-2026-03-01.tgz", "s3://vault/my backups/2026-03-02"
    found = memcase.json("check", "s3://vault/my backups", exit=4)
    assert [(b["path"], b["verdict"]) for b in found["backups"]] == [(old, "clean"), (new, "live")]
    memcase("restore", new, "--into", "out", *YES)
    assert [record["id"] for record in memcase.records("out/memory.db")] == ["good"]
    assert (memcase.folder / "out" / ODD).read_text() == "- Likes rye bread\n"

    memcase("add", "agent")
    recorded = memcase.json("add", "s3://vault/my backups/")["backups"]
    assert [(b["path"], b["snapshot"]) for b in recorded] == [(old, 1), (new, 2)]
    assert all(b["known"] for b in memcase.json("add", "s3://vault/my backups/")["backups"])
    assert SECRET.encode() not in every_byte(memcase)


def test_the_second_page_of_a_listing_is_read(memcase, inside, server):
    (memcase.folder / "bad.md").write_text(f"- {POISON}\n")
    server.put("vault/many/[1000-2000].lock")
    server.put("vault/many/z.md", memcase.folder / "bad.md")
    found = memcase.json("check", "s3://vault/many", exit=4)
    assert "live" in [backup["verdict"] for backup in found["backups"]]


def test_wrong_keys_and_a_missing_bucket_are_unreadable(memcase, inside):
    done = memcase("check", "s3://vault", env={"AWS_SECRET_ACCESS_KEY": "wrong"}, exit=3)
    assert "SignatureDoesNotMatch" in done.stderr
    assert "NoSuchBucket" in memcase("check", "s3://absent", exit=3).stderr
