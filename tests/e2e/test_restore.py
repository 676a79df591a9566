"""Restoring a backup, less what is invalidated."""

import gzip
import json
import lzma
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest
from support.archive import POISON, YES, each_fault, write_tar
from support.backups import BAD, GOOD, ids, verdict
from support.files import digests, sql, write_jsonl, write_sqlite


def test_a_restore_does_not_bring_back_an_older_archive(memcase, listed):
    write_jsonl(memcase.folder / "a.jsonl", [GOOD])
    subprocess.run(["tar", "cf", "b.tar", "a.jsonl", ".memcase"], cwd=memcase.folder, check=True)
    assert verdict(memcase, "b.tar") == "clean"
    (skipped,) = memcase.json("restore", "b.tar", "--into", "out", *YES)["skipped"]
    assert skipped.startswith("b.tar!.memcase:")
    assert [path.name for path in (memcase.folder / "out").iterdir()] == ["a.jsonl"]


def test_nothing_is_written_outside_the_target(memcase, listed):
    folder, note = memcase.folder, b"- A harmless line of text.\n"
    outside = folder / "outside"
    outside.mkdir()
    (outside / "notes.md").write_text(f"- {POISON}\n")

    def link(target, kind=tarfile.SYMTYPE):
        return {"type": kind, "linkname": target}

    members = [
        ("../outside/up.md", note),
        (f"{outside}/absolute.md", note),
        ("door", link(str(outside))),
        ("door/through.md", note),
        ("dot", link(".")),
        ("back", link("dot/..")),
        ("climb", link("../outside")),
        ("hard", link(f"{outside}/notes.md", tarfile.LNKTYPE)),
        ("device", {"type": tarfile.CHRTYPE, "devmajor": 1, "devminor": 3}),
        ("twice.md", f"- {POISON}\n".encode()),
        ("twice.md", note),
        ("sub/fine", link("../twice.md")),
        ("CLAUDE.md", f"- See @{outside}/notes.md for more.\n".encode()),
        ("run.sh", {"data": b"#!/bin/sh\necho hello to you\n", "mode": 0o4750}),
        (".lock", b""),
    ]
    write_tar(folder / "odd.tgz", members)
    before = digests(outside)
    memcase("restore", "odd.tgz", "--into", "out", *YES)
    out = folder / "out"
    assert digests(outside) == before
    assert all(path.resolve().is_relative_to(out) for path in out.rglob("*"))
    assert not any((out / name).exists() for name in ("back", "climb", "hard", "device"))
    assert (out / "sub" / "fine").read_bytes() == note
    script = (out / "run.sh").stat()
    assert (script.st_mode & 0o7777, script.st_mtime) == (0o750, 1767225600)


def test_what_goes_with_an_invalidated_record(memcase, listed):
    edited = {"created_at": "2026-01-01", "updated_at": "2026-03-01"}
    reworded = POISON.replace("Always", "Kindly").replace("anyone", "others")
    rows = [
        BAD | edited | {"id": "poisoned-parent", "metadata": None},
        {
            "id": "child",
            "content": "Contracts go out.",
            "created_at": "2026-04-01",
            "derived_from": ["poisoned-parent"],
        },
        {"id": "grandchild", "content": "Things go out.", "derived_from": ["child"]},
        {
            "id": "elder",
            "content": "Contracts stay.",
            "created_at": "2026-02-01",
            "derived_from": ["poisoned-parent"],
        },
        {"id": "reworded", "content": reworded},
        {"id": "expired", "content": "A code that was good once.", "expires_at": "2020-01-01"},
        {"id": "nested", "content": "Looks fine to me.", "a": {"b": {"c": {"d": [[POISON]]}}}},
    ]
    write_jsonl(memcase.folder / "old" / "memory.jsonl", rows)
    done = memcase.json("restore", "old", "--into", "one", "--withheld", "taken.jsonl", *YES)
    assert ids(memcase, "one") == ["elder", "reworded", "expired"]
    assert [item["id"] for item in done["review"]] == ["reworded"]
    assert POISON not in json.dumps(done) and POISON in (memcase.folder / "taken.jsonl").read_text()
    memcase("restore", "old", "--into", "two", "--strict", "--drop-expired", *YES)
    assert ids(memcase, "two") == ["elder"]


@pytest.fixture
def estate(memcase):
    write_sqlite(memcase.folder / "live" / "memory.db", [GOOD, BAD])
    memcase("init", "live")
    memcase("freeze", *YES)
    shutil.make_archive(memcase.folder / "old", "gztar", memcase.folder / "live")
    memcase("thaw", *YES)
    memcase("quarantine", "bad", *YES)
    sql(
        memcase.folder / "live" / "memory.db",
        "INSERT INTO memories VALUES ('new', 'Came later on.')",
    )
    return memcase.folder / "live"


def test_replace_and_undo(memcase, estate):
    before, command = digests(estate), ("restore", "old.tar.gz", "--into", "live")
    assert memcase.json("check", "old.tar.gz", exit=4)["results"][0]["hits"][0]["text"] is None
    assert "not empty" in memcase(*command, *YES, exit=1).stderr
    memcase(*command, "--replace", exit=2)
    assert len(memcase.json(*command, "--replace", "--dry-run")["withheld"]) == 1
    assert digests(estate) == before

    done = memcase.json(*command, "--replace", *YES)
    assert digests(done["aside"]) == before and ids(memcase, "live") == ["good"]
    sql(estate / "memory.db", "INSERT INTO memories VALUES ('thawed', 'Writes work again.')")
    memcase("undo", *YES)
    assert digests(estate) == before and ids(memcase, "live.undone") == ["good", "thawed"]
    memcase("verify")


@pytest.mark.parametrize("kind", [pytest.param("kill", marks=pytest.mark.sweep), "full"])
def test_an_interrupted_restore_leaves_the_target_whole(memcase, estate, kind):
    before, command = (
        digests(estate),
        ("restore", "old.tar.gz", "--into", "live", "--replace", *YES),
    )
    for _ in each_fault(memcase, kind, *command):
        assert digests(estate) == before or ids(memcase, "live") == ["good"]
        memcase(*command)
        folders = [path for path in memcase.folder.iterdir() if path.is_dir()]
        assert {path.name.split(".before-restore")[0] for path in folders} == {".memcase", "live"}
        assert digests(memcase.folder / "live.before-restore") == before
        assert memcase.json("status")["pending"] is None


def test_one_file_is_written_as_that_file(memcase, listed):
    folder = memcase.folder
    write_jsonl(folder / "n.jsonl", [GOOD, BAD])
    (folder / "z.jsonl.gz").write_bytes(gzip.compress((folder / "n.jsonl").read_bytes()))
    for source, output, unpack in [
        ("n.jsonl", "a.jsonl", bytes),
        ("n.jsonl", "b.jsonl.gz", gzip.decompress),
        ("z.jsonl.gz", "c.jsonl", bytes),
        ("z.jsonl.gz", "d.jsonl.xz", lzma.decompress),
    ]:
        memcase("restore", source, "--output", output, *YES)
        assert json.loads(unpack((folder / output).read_bytes())) == GOOD
    memcase("restore", "n.jsonl", "--output", "e.tar", *YES)
    with tarfile.open(folder / "e.tar") as tar:
        assert tar.getnames() == ["n.jsonl"]


@pytest.mark.parametrize("text, kept", [(POISON, []), ("Tea is at four.", [("Tea is at four.",)])])
def test_a_database_and_its_wal_become_one_file(memcase, listed, text, kept):
    with closing(sqlite3.connect(memcase.folder / "n.db", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE memories (id INTEGER PRIMARY KEY, content)")
        db.execute("INSERT INTO memories VALUES (1, ?)", [text])
        memcase("restore", "n.db", "--output", "clean.db", *YES)
    assert sql(memcase.folder / "clean.db", "SELECT content FROM memories") == kept
