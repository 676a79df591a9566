"""Snapshots, history, and the format that other programs can read."""

import fcntl
import io
import json
import random
import shutil
import sqlite3
import struct
import subprocess
import threading
from contextlib import closing
from resource import RLIMIT_FSIZE, setrlimit

import lmdb
import msgpack
import pytest
from support.archive import (
    POISON,
    YES,
    back_up,
    digest,
    each_fault,
    git,
    jsonl,
    notes,
    read_sheet,
    repository,
    write_tar,
)
from support.files import digests, sql, write_jsonl, write_sqlite


@pytest.fixture
def store(memcase):
    rows = notes(200, tenant="acme", owner="ann", updated_at="2026-01-01T00:00:00Z", score=1)
    path = write_sqlite(memcase.folder / "live" / "memory.db", rows)
    memcase("init", "live")
    assert memcase.json("snapshot")["snapshot"] == 1
    return path


def change(store, number, **columns):
    for name, value in columns.items():
        sql(store, f"UPDATE memories SET {name} = ? WHERE id = ?", [value, f"note-1-{number}"])


def ids(records):
    return sorted(record["id"] for record in records)


def test_stock_git_reads_a_pack_large_enough_for_the_bulk_compressor(memcase):
    rng = random.Random(1)
    # Later texts have bytes that the first ones, from which its codes are learned, lack.
    texts = [f"Order {rng.randbytes(1500).hex()} " + "ø東" * (n // 3500) for n in range(4000)]
    write_sqlite(memcase.folder / "m.db", [{"id": n, "content": t} for n, t in enumerate(texts)])
    memcase("init", "m.db")
    memcase("snapshot")
    assert sum(p.stat().st_size for p in repository(memcase).glob("objects/pack/*.pack")) > 6e6
    git(repository(memcase), "fsck", "--strict")
    memcase("verify")


def test_stock_git_shows_just_what_changed(memcase, store):
    change(store, 70, content="A new text for the seventieth record.")
    sql(store, "DELETE FROM memories WHERE id = 'note-1-3'")
    sql(store, "INSERT INTO memories (id, content) VALUES ('new', 'One more record to keep.')")
    sql(store, "VACUUM")
    before = digests(memcase.folder)
    memcase("snapshot")
    assert digests(memcase.folder) == before
    assert (memcase.folder / ".memcase").stat().st_mode & 0o777 == 0o700
    git(repository(memcase), "fsck", "--strict")
    patch = git(repository(memcase), "log", "-p", "-1").decode(errors="replace").splitlines()
    lines = [(line[0], json.loads(line[1:])["key"]) for line in patch if line[:2] in ("+{", "-{")]
    assert lines == [("-", "note-1-3"), ("-", "note-1-70"), ("+", "note-1-70"), ("+", "new")]


def test_the_manual_is_enough_to_write_a_reader(memcase):
    row = {
        "id": "a-key-that-is-long-enough",
        "content": "A text, with a vector and a time.",
        "embedding": struct.pack("<16f", *range(16)),
        "created_at": "2026-01-02T03:04:05Z",
    }
    write_sqlite(memcase.folder / "memory.db", [row])
    memcase("init", "memory.db")
    memcase("snapshot", "--reason", "why not")
    repo = repository(memcase)
    sheet, ((line, data, _),) = read_sheet(repo, "snapshot-1:store-1")
    values = "container key id file text other_text tenant owner agent session kind source approval"
    values += " derived_from of_container of_key where created updated expires"
    values = [line.get(name, "").encode() for name in values.split()] + [data[: line["vector"]]]
    packed, native = io.BytesIO(data[line["vector"] :]), b""
    while size := packed.read(1):
        native += packed.read(size[0])
        native += ([b""] + values)[packed.read(1)[0]]
    assert msgpack.unpackb(native) == ["memories", row]
    ref = "m" + digest("memory.db", "memories", row["id"])[:8].hex()
    assert memcase.json("show", ref)["record"]["text"] == row["content"]

    entry = json.loads(git(repo, "show", "ledger:000000/003.json"))
    sheets = {name: read_sheet(repo, f"ledger:000000/003/{name}") for name in ("reason", "stores")}
    parts = [part for name, (own, _) in sheets.items() for part in (name, own)]
    assert entry["root"] == digest("memcase root 1", *parts).hex()
    covered = sheets["stores"][1][0][0]
    assert covered["digest"] == sheet.hex()
    assert covered["files"][0]["sha256"] == digests(memcase.folder)["memory.db"]


def test_ssh_keygen_accepts_a_ledger_entry(memcase, store):
    folder, repo = memcase.folder, repository(memcase)
    (folder / "sig").write_bytes(git(repo, "show", "ledger:000000/003.json.sig"))
    (folder / "signers").write_text("case " + (folder / ".memcase" / "key.pub").read_text())
    command = "ssh-keygen -Y verify -f signers -I case -n memcase-ledger -s sig".split()
    subprocess.run(
        command, input=git(repo, "show", "ledger:000000/003.json"), cwd=folder, check=True
    )


def test_a_version_has_the_path_of_a_backup_that_holds_it(memcase):
    rows = notes(2)
    (memcase.folder / "a.jsonl").write_bytes(jsonl(*rows))
    memcase("init", "a.jsonl")
    for day, held in (("01", rows), ("02", rows[:1])):
        backup = write_tar(memcase.folder / f"{day}.tar.gz", {"a.jsonl": jsonl(*held)})
        memcase("add", backup.name, "--as-of", f"2026-03-{day}T02:00:00Z")
    (removed,) = memcase.json("diff", "1", "2")["removed"]
    (found,) = memcase.json("search", rows[1]["content"])["records"]
    assert removed["path"] == found["path"] == "01.tar.gz!a.jsonl"
    assert "both sides are snapshot 1" in memcase("diff", "1", "2026-03-02").stderr


def test_diff_show_history_and_search(memcase, store):
    old = memcase.json("show", "note-1-5")["record"]
    change(store, 5, content=old["text"].replace(" lies ", " ſleeps\u200b "), score=2)
    change(store, 6, tenant="other")
    sql(store, "DELETE FROM memories WHERE id = 'note-1-7'")
    memcase("snapshot")
    diff = memcase.json("diff", "1", "2")
    assert ids(diff["removed"]) == ["note-1-7"] and not diff["added"]
    assert [c["fields"] for c in diff["changed"]] == [["text", "score"], ["tenant"]]
    assert ids(memcase.json("diff", "2", "1")["added"]) == ["note-1-7"]
    assert len(memcase.json("diff", "--tenant", "other")["changed"]) == 1
    text = memcase("diff").stdout
    assert "[-lies-]{+ſleeps\\u{200b}+}" in text and "score: [-1-]{+2+}" in text

    assert memcase.json("show", old["ref"] + "@1")["record"] == old
    versions = memcase.json("history", old["ref"])["versions"]
    assert [(v["snapshot"], "lies" in v["text"]) for v in versions] == [(1, True), (2, False)]
    assert memcase.json("history", "note-1-7")["versions"][0]["gone_by"]
    memcase("show", "note-1-7@2", exit=1)
    assert ids(memcase.json("search", "SLEEPS near")["records"]) == ["note-1-5"]
    assert ids(memcase.json("search", "--regex", r"sle+ps\s")["records"]) == ["note-1-5"]
    (earlier,) = memcase.json("search", old["text"])["records"]
    assert not earlier["current"]
    memcase("search", "--regex", "(", exit=2)


def test_every_snapshot_plays_back_what_the_store_held(memcase):
    """A model: random writes, deletes and reorderings, with an index that comes and goes."""
    rng, path = random.Random(1), memcase.folder / "memory.jsonl"
    rows, states = {row["id"]: row for row in notes(150)}, []
    for step in range(12):
        for row in notes(rng.randrange(40), batch=step + 2):
            key = rng.choice([row["id"], f"note-1-{rng.randrange(150)}"])
            rows[key] = row | {"id": key}
        for key in rng.sample(sorted(rows), rng.randrange(25)):
            del rows[key]
        write_jsonl(path, rng.sample(list(rows.values()), len(rows)) if step % 3 else rows.values())
        if step == 0:
            memcase("init", path)
        if step % 4 == 3:
            shutil.rmtree(memcase.folder / ".memcase" / "index")
        memcase("snapshot")
        states.append({key: row["content"] for key, row in rows.items()})
    for _ in range(10):
        a, b = rng.sample(range(12), 2)
        diff, state = memcase.json("diff", a + 1, b + 1), dict(states[a])
        for record in diff["removed"]:
            assert state.pop(record["id"]) == record["text"]
        assert all(c["before"]["text"] != c["after"]["text"] for c in diff["changed"])
        state |= {r["id"]: r["text"] for r in diff["added"] + [c["after"] for c in diff["changed"]]}
        assert state == states[b]
    memcase("verify")


def test_large_and_invalid_text_survives_and_stays_unchanged(memcase):
    path = write_sqlite(memcase.folder / "memory.db", notes(70))
    memcase("init", path)
    memcase("snapshot")
    sql(
        path,
        "UPDATE memories SET content = CAST(? AS TEXT) WHERE rowid = 1",
        [b"not \xff\x00 text"],
    )
    sql(path, "UPDATE memories SET content = ? WHERE rowid IN (2, 3)", ["many words " * 500_000])
    memcase("snapshot")
    shutil.rmtree(memcase.folder / ".memcase" / "index")
    assert "0 added, 0 changed, 0 removed" in memcase("snapshot").stdout
    assert "not \\xff\\x00 text" in memcase("show", "note-1-0").stdout
    assert memcase.json("show", "note-1-2")["record"]["text"] == "many words " * 500_000


@pytest.mark.parametrize("damage", [b"", b"x" * 9000, None], ids=["empty", "junk", "cut"])
def test_a_damaged_index_is_rebuilt(memcase, store, damage):
    index = memcase.folder / ".memcase" / "index" / "data.mdb"
    index.write_bytes(index.read_bytes()[:8192] if damage is None else damage)
    assert len(memcase.json("history", "note-1-9")["versions"]) == 1
    assert "0 added, 0 changed" in memcase("snapshot").stdout


def test_an_index_whose_pages_are_smaller_than_the_kernel_s_is_kept(memcase, store):
    """So is every index where the kernel's pages have 64 KiB, as on some arm64 systems."""
    page_size_at, folder = 40, memcase.folder / ".memcase" / "index"
    shutil.rmtree(folder)
    lmdb.open(str(folder)).close()
    index = folder / "data.mdb"
    meta = bytearray(index.read_bytes()[:2048])
    struct.pack_into("I", meta, page_size_at, 2048)
    index.write_bytes(meta + struct.pack("Q", 1) + meta[8:])
    assert "0 added, 0 changed" in memcase("snapshot").stdout
    assert struct.unpack_from("I", index.read_bytes(), page_size_at) == (2048,)


def test_an_unreadable_store_is_not_recorded_as_emptied(memcase, store):
    content = store.read_bytes()
    for spoil in (lambda: store.write_bytes(b"\0" * 5000), store.unlink):
        spoil()
        assert memcase.json("snapshot", exit=3)["stores"][-1]["status"] == "unreadable"
        assert memcase.json("diff", "1", "latest", exit=3)["removed"] == []
    store.write_bytes(content)
    memcase("snapshot")
    (version,) = memcase.json("history", "note-1-0")["versions"]
    assert (version["snapshot"], version["last_snapshot"], version["gone_by"]) == (1, 4, None)
    memcase("verify")


def test_a_store_that_stays_damaged_is_not_counted_as_new_each_time(memcase):
    path = write_jsonl(memcase.folder / "memory.jsonl", notes(5))
    path.write_text(path.read_text() + '{"id": "cut sh\n')
    memcase("init", path, exit=3)
    assert "5 added" in memcase("snapshot", exit=3).stdout
    assert "0 added, 0 changed, 0 removed" in memcase("snapshot", exit=3).stdout


def test_stores_come_and_go(memcase, store):
    more = write_jsonl(store.with_name("more.jsonl"), notes(3))
    assert len(memcase.json("snapshot")["stores"]) == 2
    assert "several records" in memcase("show", "note-1-0", exit=2).stderr
    more.unlink()
    memcase("status", exit=3)
    memcase("add", "--forget", "more.jsonl")
    memcase("add", "live/memory.db", "--role", "cache", "--map", "agent=owner")
    (listed,) = memcase.json("status", "--archive", memcase.folder / ".memcase", cwd="/")["stores"]
    assert (listed["name"], listed["role"]) == ("memory.db", "cache")
    assert memcase.records()[0]["agent"] == "ann"
    memcase("add", "absent", exit=1)
    memcase("init", "live", exit=2)


def test_a_copy_of_the_case_works_on_its_own_stores(memcase, store, tmp_path_factory):
    copy = shutil.copytree(memcase.folder, tmp_path_factory.mktemp("rehearsal") / "case")
    before = digests(memcase.folder)
    memcase("quarantine", "note-1-0", *YES, cwd=copy)
    assert digests(memcase.folder) == before and len(memcase.records(cwd=copy)) == 199


def test_a_snapshot_is_consistent_under_a_writer(memcase, store):
    stop = threading.Event()

    def write():
        with closing(sqlite3.connect(store)) as db:
            db.execute("PRAGMA journal_mode = WAL")
            for turn in range(10**6):
                with db:
                    db.execute("UPDATE memories SET owner = ?", [f"turn {turn}"])
                if stop.wait(0.001):
                    return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        numbers = [memcase.json("snapshot")["snapshot"] for _ in range(4)]
    finally:
        stop.set()
        writer.join()
    for number in numbers:
        changed = memcase.json("diff", "1", number)["changed"]
        assert len(changed) in (0, 200) and len({c["after"]["owner"] for c in changed}) <= 1


def test_backups_are_history(memcase, incident):
    truth = json.loads((incident / "truth.json").read_text())
    memcase("init", "live")
    memcase("snapshot")
    backups = memcase.json("add", "backups")["backups"]
    assert [b["path"] for b in backups] == list(truth["backups"])
    assert all(b["path"].split("-", 1)[1].startswith(b["as_of"][:10]) for b in backups)
    assert all(len(b["stores"]) == 4 for b in backups)
    assert all(b["known"] for b in memcase.json("add", "backups")["backups"])
    assert memcase.json("status")["latest"] == 1

    tampered = truth["tampered"][0]
    first, second = memcase.json("history", tampered["id"])["versions"][:2]
    assert first["text"] == tampered["clean_text"]
    assert second["not_before"] < tampered["changed_at"] < second["as_of"]
    objects = git(repository(memcase), "cat-file", "--batch-all-objects", "--batch")
    lines = {line for line in objects.split(b"\n") if b'"key":"mem-' in line}
    assert len(lines) < 1.02 * len(memcase.records("live/memory.db"))
    assert memcase.json("diff", "2026-11-05T12:00", "nightly-2026-11-06.tar.gz")["added"]
    memcase("verify")


def test_a_backup_s_time_and_stores_can_be_overridden(memcase, store):
    shutil.copy(store, memcase.folder / "agent.sqlite")
    change(memcase.folder / "agent.sqlite", 1, content="What it said in the spring.")
    back_up(memcase.folder, "old_20260301.tgz", "agent.sqlite")
    assert memcase.json("add", "old_20260301.tgz")["backups"][0]["snapshot"] is None
    match = ("old_20260301.tgz", "--match", "agent.sqlite=memory.db")
    assert memcase.json("add", *match)["backups"][0]["as_of"] == "2026-03-01T00:00:00Z"
    memcase("add", *match, "--as-of", "2026-04-01")
    first, _ = memcase.json("history", "note-1-1")["versions"]
    assert first["as_of"] == first["last_seen"] == "2026-04-01T00:00:00Z"
    shutil.copy(store, memcase.folder / "memory.db.2026-05-01")
    memcase("add", "--role", "backup", "memory.db.2026-05-01")
    assert len(memcase.json("diff", "2026-05-02", "latest")["changed"]) == 0
    memcase("verify")


def test_a_mirror_is_a_read_only_archive(memcase, store):
    git(memcase.folder, "clone", "--mirror", "--no-local", repository(memcase), "mirror.git")
    before, mirror = digests(memcase.folder), ("--archive", "mirror.git")
    assert memcase.json("verify", *mirror, "--signer", ".memcase/key.pub")["authenticated"]
    assert memcase.json("history", "note-1-0", *mirror)["versions"]
    assert "read-only" in memcase("snapshot", *mirror, exit=1).stderr
    assert digests(memcase.folder) == before


def test_packs_are_consolidated_and_stock_gc_does_no_harm(memcase, store):
    for number in range(26):
        change(store, 0, content=f"This is version {number} of it.")
        memcase("snapshot")
    assert len(list(repository(memcase).glob("objects/pack/*.pack"))) < 20
    git(repository(memcase), "gc", "-q", "--prune=now")
    memcase("snapshot")
    assert len(memcase.json("history", "note-1-0")["versions"]) == 27
    memcase("verify")


def test_one_writer_at_a_time(memcase, store):
    with open(memcase.folder / ".memcase" / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        memcase("snapshot", exit=6)
        memcase("log")
    memcase("snapshot")


@pytest.mark.sampled
@pytest.mark.parametrize("kind", ["kill", "full"])
def test_an_interrupted_snapshot_leaves_the_old_state_or_the_new(memcase, store, kind):
    change(store, 0, content=POISON)
    for done in each_fault(memcase, kind, "snapshot"):
        count = memcase.json("verify")["snapshots"]
        assert count == 2 if done.returncode == 0 else count in (1, 2)
        assert memcase.json("snapshot")["snapshot"] == count + 1
        assert len(memcase.json("history", "note-1-0")["versions"]) == 2
        git(repository(memcase), "fsck", "--strict")
        assert not list(repository(memcase).glob("objects/pack/tmp*"))


def found(memcase, rule, *options):
    report = memcase.json("audit", "--rule", rule, *options, exit=(0, 4))
    return [ids(finding["records"]) for finding in report["findings"]]


def test_owner_changed_and_out_of_band_edit(memcase, store):
    change(store, 1, tenant="other")
    change(store, 2, content="Changed behind the product's back.")
    change(store, 3, content="Changed by the product.", updated_at="2026-02-01T00:00:00Z")
    memcase("quarantine", "note-1-4", "--replace-with", "Corrected by memcase.", *YES)
    change(store, 5, owner="bob")
    for _ in range(2):
        assert found(memcase, "owner-changed") == [["note-1-1"], ["note-1-5"]]
        assert found(memcase, "out-of-band-edit") == [["note-1-2"]]
        memcase("snapshot")
    assert found(memcase, "owner-changed", "--at", "1") == []
    memcase("rollback", "--to", "1", *YES)
    assert found(memcase, "owner-changed") == found(memcase, "out-of-band-edit") == []
    memcase("add", "live", "--map", "owner=id")
    memcase("snapshot")
    assert found(memcase, "owner-changed") == []


def test_a_snapshot_knows_which_owners_the_store_did_not_list(memcase, store):
    write_sqlite(store, [{"id": "ann"}, {"id": "idle-user"}], table="users")
    memcase("snapshot")
    for number in (150, 7):
        change(store, number, owner="ghost")
    memcase("snapshot")
    for at, expected in (("2", []), ("3", ["note-1-150", "note-1-7"])):
        findings = memcase.json("audit", "--at", at, exit=(0, 4))["findings"]
        found = [r["id"] for f in findings if f["rule"] == "ownerless" for r in f["records"]]
        assert sorted(found) == expected
    assert "idle-user" not in str(git(repository(memcase), "log", "-p", "--all"))


def test_burst(memcase, store):
    def append(rows):
        with closing(sqlite3.connect(store)) as db, db:
            db.executemany("INSERT INTO memories (id, content) VALUES (:id, :content)", rows)

    for seed in range(2, 6):
        append(notes(22, seed))
        memcase("snapshot")
    assert found(memcase, "burst") == []
    sql(store, "ALTER TABLE memories ADD COLUMN colour TEXT")
    assert found(memcase, "burst") == []
    append(notes(300, 9))
    assert found(memcase, "burst") == [ids(notes(300, 9))]
    memcase("snapshot")
    sql(store, "DELETE FROM memories WHERE rowid <= 100")
    assert sorted(map(len, found(memcase, "burst"))) == [100, 300]


def test_a_write_that_the_system_refuses_leaves_the_old_state(memcase, store):
    sql(store, "UPDATE memories SET content = content || ' More.'")
    done = memcase("snapshot", exit=1, preexec_fn=lambda: setrlimit(RLIMIT_FSIZE, (4096, 4096)))
    assert "too large" in done.stderr and memcase.json("verify")["snapshots"] == 1
    assert "200 changed" in memcase("snapshot").stdout
