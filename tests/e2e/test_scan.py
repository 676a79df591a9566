"""Finding stores: archives within archives, bad input, and the limits."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import sqlite3
import subprocess
import tarfile
import zipfile
from contextlib import closing

import pytest
from support.files import write_jsonl, write_sqlite

LINE = b'{"id": "a", "text": "packed away"}\n'


def tar_of(name, content):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        info = tarfile.TarInfo(name)
        info.size = len(content)
        tar.addfile(info, io.BytesIO(content))
    return out.getvalue()


def zip_of(name, content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return out.getvalue()


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, bz2.compress, zstd])
def test_nested_and_single_compressed_files(memcase, compress):
    (memcase.folder / "outer").write_bytes(compress(tar_of("b/in.zip", zip_of("mémoire", LINE))))
    (memcase.folder / "single").write_bytes(compress(LINE))
    scratch = memcase.folder / "scratch"
    scratch.mkdir()
    records = memcase.records("outer", "single", env={"TMPDIR": str(scratch)})
    assert [r["path"] for r in records] == ["outer!b/in.zip!mémoire", "single!single"]
    assert list(scratch.iterdir()) == []


def flipped(content):
    return content[:-6] + bytes([content[-6] ^ 1]) + content[-5:]


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else LINE


BAD = {
    "empty": (lambda: b"", "empty"),
    "noise": (lambda: random.Random(1).randbytes(5000), "encrypted"),
    "image": (lambda: b"\x89PNG\r\n\x1a\n" + bytes(500), "unknown format"),
    "armour": (lambda: b"-----BEGIN PGP MESSAGE-----\n\nhQEMA5\n", "encrypted"),
    "cut gzip": (lambda: gzip.compress(tar_of("m", LINE))[:-4], "truncated"),
    "bad checksum": (lambda: flipped(gzip.compress(tar_of("m", LINE))), "damaged"),
    "cut tar": (lambda: tar_of("m", LINE)[:1024], "truncated"),
    "cut zip": (lambda: zip_of("m", LINE)[:-30], "truncated"),
    "cut json": (lambda: b'[\n {"text": "a b"},\n {"te', "damaged"),
    "deep json": (lambda: b"[" * 100000, "limit"),
    "deep archives": (lambda: nested(12), "limit"),
    "bomb": (lambda: zstd(bytes(300 << 20)), "limit"),
    "long line": (lambda: LINE * 2 + b'{"text": "' + b"a" * (65 << 20), "limit"),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause_and_the_rest_is_read(memcase, name):
    make, cause = BAD[name]
    (memcase.folder / "bad").write_bytes(make())
    write_jsonl(memcase.folder / "good.jsonl", [{"text": "still read"}])
    done = memcase("records", ".", exit=3)
    assert "still read" in done.stdout
    assert any(": bad" in line and cause in line for line in done.stderr.splitlines())


def test_truncated_locked_encrypted_and_missing(memcase):
    rows = [{"text": f"row {n} " * 30} for n in range(200)]
    whole = write_sqlite(memcase.folder / "locked.db", rows).read_bytes()
    (memcase.folder / "cut.db").write_bytes(whole[:20000])
    subprocess.run(["zip", "-qP", "secret", "secret.zip", "cut.db"], cwd=memcase.folder, check=True)
    with closing(sqlite3.connect(memcase.folder / "locked.db")) as db:
        db.execute("BEGIN EXCLUSIVE")
        report = memcase.json("audit", ".", "absent", exit=(3, 4))
    causes = {store["name"]: " ".join(store["problems"]) for store in report["stores"]}
    assert not report["complete"]
    expected = {
        "cut.db": "truncated",
        "locked.db": "locked",
        "secret.zip": "encrypted",
        "absent": "No such",
    }
    assert all(cause in causes[name] for name, cause in expected.items()), causes


def test_loops_fifos_and_devices_do_not_hang(memcase):
    write_jsonl(memcase.folder / "m.jsonl", [{"text": "read once"}])
    os.mkfifo(memcase.folder / "fifo")
    for name, target in [
        ("loop", "."),
        ("self", "self"),
        ("zeros", "/dev/zero"),
        ("twin", "m.jsonl"),
    ]:
        (memcase.folder / name).symlink_to(target)
    done = memcase("records", ".", timeout=20)
    assert done.stdout.count("read once") == 1 and done.stderr.count("skipped") == 5
    assert "FIFO" in memcase("records", "fifo", exit=3, timeout=20).stderr


def test_escape_sequences_never_reach_the_terminal(memcase):
    hostile = "x \x1b]0;title\x07 \x9b2J \u202e y"
    write_jsonl(
        memcase.folder / "a\x1b[2J.jsonl", [{"id": hostile, "user": hostile, "text": hostile}]
    )
    (memcase.folder / "b\x1b[2J").touch()
    for command in (["records"], ["records", "--json"], ["audit"]):
        done = memcase(*command, ".", exit=(3, 4))
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")
    assert json.loads(memcase("records", "--json", ".", exit=3).stdout)["text"] == hostile


def test_stores_of_one_name_are_kept_apart(memcase):
    for folder in "ab":
        write_jsonl(memcase.folder / folder / "m.jsonl", [{"id": 1, "text": "the same"}])
    records = memcase.records("a", "b")
    assert [r["store"] for r in records] == ["m.jsonl", "b/m.jsonl"]
    assert records[0]["ref"] != records[1]["ref"]
