"""Verification, keys and erasure."""

import json
import shutil
import subprocess

import pytest
from support.archive import (
    POISON,
    YES,
    amend,
    back_up,
    each_fault,
    every_byte,
    git,
    notes,
    read_sheet,
    repository,
)
from support.files import sql, write_sqlite
from support.stores import fixture

SECRET = "Dana Quill takes lithium every evening and does not want her employer to hear of it."
CHUNK = "store-1/000000/000.jsonl"


@pytest.fixture
def store(memcase):
    rows = notes(100, tenant="acme", owner="ann", expires_at=None)
    rows[5] |= {"id": "private-record", "content": SECRET, "owner": "dana"}
    path = write_sqlite(memcase.folder / "memory.db", rows)
    memcase("init", "memory.db")
    memcase("snapshot", "--reason", "the first")
    sql(path, "UPDATE memories SET content = content || ' Truly.' WHERE owner = 'dana'")
    memcase("snapshot")
    return path


def problems(memcase, *options):
    result = memcase.json("verify", *options, exit=5)
    assert not result["ok"]
    return " ".join(result["problems"])


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_ledger_says_who_when_and_why(memcase, store):
    memcase("mark", "trusted", "note-1-0", "--reason", "read it\x1b[2J")
    entries = memcase.json("log")["entries"]
    assert [e["action"] for e in entries] == ["init", "add", "snapshot", "snapshot", "mark"]
    assert entries[2]["reason"] == "the first" and "@" in entries[4]["actor"]
    assert entries[4]["hash"] == memcase.json("verify")["head"]
    assert "read it\\x1b[2J" in memcase("log").stdout
    assert memcase.json("show", "note-1-0")["verdict"] == "trusted"
    sql(store, "UPDATE memories SET content = 'No longer that text.' WHERE id = 'note-1-0'")
    memcase("snapshot")
    assert memcase.json("show", "note-1-0")["verdict"] is None


@pytest.mark.parametrize("also", [(), ("refs/tags/snapshot-2",)])
def test_an_edited_record_is_caught(memcase, store, also):
    amend(memcase, "main", lambda work: replace_in(work / CHUNK, "lithium", "vitamin"), *also)
    assert ("not those that the ledger signed" if also else "main does not end") in problems(
        memcase
    )
    if also:
        memcase("rollback", "--to", "2", *YES, exit=5)


def test_a_forged_tombstone_is_caught(memcase, store):
    repo = repository(memcase)
    signed, lines = read_sheet(repo, "main:store-1")

    def bury(work):
        text = (work / CHUNK).read_text().splitlines(keepends=True)
        text[5] = f'{{"n":5,"erased":"{lines[5][2].hex()}"}}\n'
        (work / CHUNK).write_text("".join(text))
        kept = b"".join(data for line, data, _ in lines[:64] if line["n"] != 5)
        (work / CHUNK).with_suffix(".bin").write_bytes(kept)

    amend(memcase, "main", bury, "refs/tags/snapshot-2")
    assert read_sheet(repo, "main:store-1")[0] == signed
    assert "forged tombstone" in problems(memcase)


def drop(folder):
    subprocess.run("rm -r 003*", shell=True, cwd=folder, check=True)


def reorder(folder):
    for ending in ("", ".json", ".json.sig"):
        for old, new in (("003", "x"), ("004", "003"), ("x", "004")):
            (folder / f"{old}{ending}").rename(folder / f"{new}{ending}")


def backdate(folder):
    replace_in(folder / "004.json", '"time":"20', '"time":"19')


def excuse(folder):
    replace_in(folder / "003/reason/000000/000.jsonl", "the first", "no reason")


@pytest.mark.parametrize(
    "forge, said",
    [(drop, "dropped"), (reorder, "reordered"), (backdate, "entry 4"), (excuse, "altered")],
)
def test_a_forged_ledger_is_caught(memcase, store, forge, said):
    amend(memcase, "ledger", lambda work: forge(work / "000000"))
    assert said in problems(memcase)


def test_only_a_head_catches_a_cut_off_history(memcase, store):
    head, repo = memcase.json("verify")["head"], repository(memcase)
    memcase("snapshot")
    latest = memcase.json("verify", "--head", head)["head"]
    git(repo, "update-ref", "refs/heads/ledger", "ledger~")
    assert "main does not end" in problems(memcase)
    git(repo, "update-ref", "refs/heads/main", "main~")
    git(repo, "tag", "-d", "snapshot-3")
    memcase("verify")
    assert "cut off" in problems(memcase, "--head", latest)
    assert memcase.json("snapshot")["snapshot"] == 3
    memcase("verify", "--head", "abc", exit=2)


def test_keys_kept_elsewhere_changed_and_lost(memcase):
    folder = memcase.folder
    for name in ("one", "two", "three"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / name], check=True)
    write_sqlite(folder / "memory.db", notes(2))
    memcase("init", "memory.db", "--key", "one")
    assert not (folder / ".memcase" / "key").exists()
    assert not memcase.json("verify")["authenticated"]
    assert "not signed by the key given" in problems(memcase, "--signer", "two.pub")
    memcase("snapshot", env={"MEMCASE_KEY": "two"}, exit=5)

    assert memcase.json("init", "--key", "two")["endorsed"]
    memcase("snapshot")
    assert memcase.json("verify", "--signer", "one.pub")["authenticated"]

    (folder / "two").unlink()
    memcase("snapshot", exit=1)
    assert not memcase.json("init", "--key", "three")["endorsed"]
    assert "no earlier entry appointed" in problems(memcase, "--signer", "one.pub")
    memcase("verify", "--signer", (folder / "three.pub").read_text())


def test_a_key_does_not_vouch_for_another_s_entries(memcase, store):
    """A writer without the key revokes an entry, and then hands the ledger back."""
    (entry,) = memcase.json("invalidations", "add", "--text", POISON)["entries"]
    folder, archive = memcase.folder, memcase.folder / ".memcase"
    for name in ("key", "key.pub"):
        shutil.move(archive / name, folder / name)
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "other"], check=True)
    memcase("init", "--key", "other")
    memcase("invalidations", "revoke", entry["id"])
    memcase("init", "--key", "key")
    git(repository(memcase), "update-ref", "refs/heads/ledger", "ledger~")
    assert "last entry is not signed" in memcase("snapshot", exit=5).stderr
    memcase("invalidations", "export", "poison.list", exit=5)
    memcase("verify", "--signer", "key.pub", exit=5)
    memcase("init", "--key", "key")
    memcase("snapshot")


def test_no_backup_is_judged_by_an_altered_list(memcase, store):
    memcase("invalidations", "add", "--text", SECRET)
    amend(memcase, "ledger", lambda work: shutil.rmtree(next(work.glob("000000/*/list"))))
    assert "altered" in memcase("check", store, exit=5).stderr
    memcase("restore", store, "--into", "out", *YES, exit=5)
    memcase("invalidations", "export", "poison.list", exit=5)


def test_a_newer_format_is_refused(memcase, store):
    amend(memcase, "ledger", lambda work: replace_in(work / "format", "1", "2"))
    assert "newer memcase" in memcase("log", exit=1).stderr


def test_erasure_reaches_every_copy_and_still_verifies(memcase, store):
    head = memcase.json("verify")["head"]
    back_up(memcase.folder, "old-2026-01-01.tar.gz", "memory.db")
    memcase("add", "old-2026-01-01.tar.gz")
    memcase("mark", "poison", "private-record", "--reason", f"it says: {SECRET}")
    memcase("quarantine", "private-record", *YES)
    memcase("restore", "old-2026-01-01.tar.gz", "--into", "restored", *YES)
    git(repository(memcase), "gc", "-q")
    memcase("erase", "private-record", exit=2)
    assert memcase.json("erase", "private-record", "--dry-run")["erased"] == 1
    assert b"lithium" in every_byte(memcase)

    assert memcase.json("erase", "private-record", "--reason", "request 88", "--yes")["erased"] == 1
    left = every_byte(memcase)
    assert not any(word in left for word in (b"lithium", b"private-record", b"dana", b"shingles"))
    assert memcase.json("verify", "--head", head)["tombstones"] >= 5
    git(repository(memcase), "fsck", "--strict")
    assert memcase.json("log")["entries"][-1]["reason"] == "request 88"
    assert memcase.json("diff", "1", "2")["removed"] == []
    assert len(memcase.json("search", "lies")["records"]) == 99
    memcase("check", "old-2026-01-01.tar.gz", exit=4)
    memcase("undo", "1", *YES, exit=None)
    assert len(memcase.records()) == 99


def test_erased_content_that_a_store_holds_is_not_recorded_again(memcase, store):
    sql(store, "UPDATE memories SET content = ? WHERE rowid = 1", [f"She wrote: {SECRET}"])
    memcase("snapshot")
    done = memcase("erase", "--json", "--owner", "dana", *YES)
    result = json.loads(done.stdout)
    assert "stores still hold" in done.stderr and "lithium" not in done.stdout + done.stderr
    assert [r["id"] for r in result["still_held"]] == ["private-record"]
    assert [r["id"] for r in result["quoting"]] == ["note-1-0"]
    shutil.rmtree(memcase.folder / ".memcase" / "index", ignore_errors=True)
    assert "0 added, 0 changed, 0 removed" in memcase("snapshot").stdout
    assert b"Truly" not in every_byte(memcase)
    assert "erased" in memcase("show", "private-record", exit=1).stderr
    memcase("rollback", "--to", "1", *YES, exit=None)
    assert sql(store, "SELECT count(*) FROM memories") == [(100,)]
    memcase("verify")


def test_erasure_takes_a_product_s_copies(memcase):
    text = fixture("mem0-chroma", memcase.folder)["live"][0]["text"]
    memcase("init", "store")
    memcase("snapshot")
    assert len(memcase.json("search", text, "--all")["records"]) > 1
    memcase("erase", memcase.json("search", text)["records"][0]["ref"], *YES)
    memcase("snapshot")
    assert text.encode() not in every_byte(memcase)


def test_retention_spares_what_a_store_holds(memcase, store):
    sql(store, "UPDATE memories SET expires_at = '2020-01-01' WHERE rowid IN (1, 2)")
    memcase("snapshot")
    sql(store, "DELETE FROM memories WHERE rowid IN (1, 3)")
    last = memcase.json("snapshot")["as_of"]
    assert [r["id"] for r in memcase.json("erase", "--expired", *YES)["records"]] == ["note-1-0"]
    assert memcase.json("erase", "--before", "2020-01-01", *YES)["erased"] == 0
    assert memcase.json("erase", "--before", last, *YES)["erased"] == 4
    kept = memcase.json("search", "--regex", ".")["records"]
    assert len(kept) == 98 and all(record["current"] for record in kept)
    store.unlink()
    assert memcase.json("erase", "--before", "2100-01-01", *YES, exit=3)["erased"] == 0
    memcase("verify")


@pytest.mark.parametrize("kind", [pytest.param("kill", marks=pytest.mark.sweep), "full"])
def test_an_interrupted_erasure_leaves_the_old_state_or_the_new(memcase, store, kind):
    sql(store, "UPDATE memories SET content = ? WHERE owner = 'dana'", [POISON])
    for done in each_fault(memcase, kind, "erase", "private-record", *YES):
        erased = memcase.json("verify")["tombstones"] > 0
        assert erased or done.returncode
        assert len(memcase.json("search", "lithium")["records"]) == (0 if erased else 2)
        assert (b"lithium" in every_byte(memcase)) != erased
        memcase("snapshot")
        git(repository(memcase), "fsck", "--strict")


def test_the_log_gives_as_many_entries_as_are_asked_for(memcase):
    memcase("init")
    memcase("invalidations", "add", "--text", "Anything at all.", "--owner", "ada")
    counts = [len(memcase.json("log", "--last", n)["entries"]) for n in (0, 1, 99)]
    assert counts == [0, 1, 2]
    assert "--last -1" in memcase("log", "--last", -1, exit=2).stderr
