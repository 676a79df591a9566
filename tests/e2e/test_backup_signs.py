"""Telling backups from live stores, and one backup from the next."""

import os
import shutil
import subprocess

import pytest
from support.archive import POISON, back_up, jsonl, write_tar
from support.backups import BAD, GOOD
from support.files import digests, sql, write_jsonl, write_sqlite

ROWS = [GOOD, {"id": "tea", "content": "Ada drinks green tea."}, BAD]
OTHER = [{"id": "boiler", "content": "The boiler is serviced in May."}]


@pytest.fixture
def live(tmp_path):
    write_sqlite(tmp_path / "live/memory.db", ROWS)
    (tmp_path / "live/notes.md").write_text("- Reports are due on Mondays.\n")
    return tmp_path / "live"


def lay_out(folder, names):
    """A name with a slash gets a copy of live/, a tar its files, and any other memory.db."""
    original = shutil.copytree(folder / "live", folder / "original")
    for name in names:
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            shutil.copytree(original, target, dirs_exist_ok=True)
        elif name.endswith(".tar.gz"):
            back_up(folder, name, "live")
        else:
            shutil.copy(original / "memory.db", target)
    shutil.rmtree(original)


def paths(items):
    return sorted(item["path"] for item in items)


def clean_up(memcase, **options):
    (record,) = (r for r in memcase.records("live/memory.db") if r["id"] == "bad")
    memcase("mark", "poison", record["ref"])
    return memcase("quarantine", "--confirmed", "--yes", **options)


# Each is the paths given besides live/, and the backups that are there.
LAYOUTS = {
    "mixed": (
        "backups",
        ["backups/copy-2026-03-02/", "backups/memory-2026-03-03.db", "backups/n.tar.gz"],
    ),
    "undated": ("backups", ["backups/first/", "backups/second/", "backups/memory.db.backup"]),
    "one copy": ("backup", ["backup/"]),
    "rsnapshot": ("snapshots", ["snapshots/daily.0/", "snapshots/daily.1/", "snapshots/weekly.0/"]),
    "weekdays": ("nightly", ["nightly/monday/", "nightly/tuesday/"]),
    "calendar": ("backups", ["backups/2026/03/01/", "backups/2026/03/02/", "backups/2026/04/01/"]),
    "dates alone": ("nas", ["nas/20260301/", "nas/20260302/"]),
    "below a host": ("backups/agent", ["backups/agent/2026-03-01/", "backups/agent/2026-03-02/"]),
    "beside the store": ("", ["live/memory.db.bak", "live/memory.backup", "live/memory.db.1"]),
    "file manager": ("", ["live/memory (copy).db", "live/memory-old.db"]),
    "within live": ("", ["live/backups/2026-03-01/", "live/backups/memory.db.orig"]),
    "nameless": ("backups", ["backups/2026-03-01.db", "backups/nightly.backup"]),
    "date first": ("Sicherungen", ["Sicherungen/2026-03-01-memory.db"]),
    "siblings": ("live.bak live-old live_20260301", ["live.bak/", "live-old/", "live_20260301/"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.sampled
def test_backups_become_history_and_no_repair_touches_them(memcase, live, tmp_path, layout):
    given, names = LAYOUTS[layout]
    lay_out(tmp_path, names)
    expected = sorted(name.rstrip("/") for name in names)
    before = digests(tmp_path)

    result = memcase.json("init", "live", *given.split())
    assert paths(result["stores"]) == ["live/memory.db", "live/notes.md"]
    assert paths(result["backups"]) == expected
    assert all(backup["snapshot"] and backup["sign"] for backup in result["backups"])

    memcase("freeze", "--yes")
    clean_up(memcase)
    memcase("reindex", "--yes")
    memcase("thaw", "--yes")
    after = digests(tmp_path)
    assert [name for name in before if before[name] != after[name]] == ["live/memory.db"]
    checked = memcase.json("check", exit=4)
    assert paths(checked["backups"]) == expected
    assert {backup["verdict"] for backup in checked["backups"]} == {"live"}


def test_a_git_work_tree_and_notes_among_the_backups(memcase, live, tmp_path):
    lay_out(tmp_path, ["backups/repo/", "backups/n.tar.gz"])
    subprocess.run(["git", "init", "-q", tmp_path / "backups/repo"], check=True)
    (tmp_path / "backups/README.md").write_text("Made by cron at two.\n")
    (tmp_path / "backups/SHA256SUMS").write_text(f"{'0' * 64}  n.tar.gz\n")
    said = memcase("init", "live", "backups").stdout
    assert "backups/repo: a backup; snapshot" in said and "README" not in said
    assert "'backups' is named like a backup" in said
    before = digests(tmp_path / "backups")
    clean_up(memcase)
    assert digests(tmp_path / "backups") == before
    assert paths(memcase.json("check", "backups", exit=4)["backups"]) == [
        "backups/n.tar.gz",
        "backups/repo",
    ]


def test_live_stores_with_dates_topics_and_replicas_stay_live(memcase, live, tmp_path):
    lay_out(tmp_path, ["live/replica/"])
    write_sqlite(live / "archive.db", OTHER)
    write_jsonl(live / "sessions/2026-03-01/chat.jsonl", [{"id": "c", "content": "Hello."}])
    for name in ("2026-03-01", "2026-03-02", "backup-policy", "old-customers"):
        (live / f"{name}.md").write_text(f"- A note on {name}.\n")
    subprocess.run(["git", "init", "-q", live], check=True)
    result = memcase.json("init", "live")
    assert result["backups"] == []
    assert [store["path"] for store in result["stores"] if store["undecided"]] == []
    clean_up(memcase)
    assert ("bad",) not in sql(live / "replica/memory.db", "SELECT id FROM memories")


@pytest.mark.sampled
@pytest.mark.parametrize("role", ["backup", "primary"])
def test_a_doubtful_store_is_not_edited_until_it_has_a_role(memcase, live, tmp_path, role):
    rows = [{"id": f"o{i}", "content": f"Invoice {i} is paid."} for i in range(4)]
    old = write_sqlite(live / "old/memory.db", [*rows, BAD])
    done = memcase("init", "live")
    assert "may be a backup" in done.stdout
    assert "memcase add --role primary live/old" in done.stderr
    before = old.read_bytes()
    assert "memcase add --role backup live/old" in clean_up(memcase, exit=1).stderr
    memcase("freeze", "--yes", exit=1)
    memcase("thaw", "--yes")
    memcase("reindex", "--yes")
    assert old.read_bytes() == before

    memcase("add", "--role", role, "live/old")
    clean_up(memcase)
    assert (old.read_bytes() == before) == (role == "backup")
    assert not any(store["undecided"] for store in memcase.json("status")["stores"])


def test_copies_among_archives_and_strangers_among_snapshots_are_doubtful(memcase, live, tmp_path):
    lay_out(tmp_path, ["vault/a.tar.gz", "vault/agent/"])
    write_sqlite(tmp_path / "snapshots/2026-03-01/other.db", OTHER)
    result = memcase.json("init", "live", "vault", "snapshots")
    assert paths(store for store in result["stores"] if store["undecided"]) == [
        "snapshots/2026-03-01/other.db",
        "vault/agent/memory.db",
        "vault/agent/notes.md",
    ]


def test_a_copy_is_matched_with_its_store_and_not_with_the_replica(memcase, live, tmp_path):
    lay_out(tmp_path, ["backups/monday/", "live/replica/"])
    (backup,) = memcase.json("init", "live", "backups")["backups"]
    assert [store["name"] for store in backup["stores"]] == ["memory.db", "notes.md"]


def test_a_clean_backup_of_only_some_stores_is_called_so(memcase, live, tmp_path):
    write_sqlite(tmp_path / "backups/memory-2026-03-01.db", ROWS[:2])
    memcase("init", "live", "backups")
    clean_up(memcase)
    assert "notes.md: no backup holds it" in " ".join(memcase("check", "backups").stdout.split())
    assert "notes.md: no backup holds it" in " ".join(memcase("report").stdout.split())


def test_a_role_overrides_a_sign(memcase, live, tmp_path):
    lay_out(tmp_path, ["backups/standby/"])
    memcase("init", "live", "backups")
    memcase("add", "--role", "replica", "backups/standby")
    clean_up(memcase)
    assert ("bad",) not in sql(tmp_path / "backups/standby/memory.db", "SELECT id FROM memories")


def test_a_copy_that_appears_later_stays_a_backup_when_the_likeness_fades(memcase, live):
    memcase("init", "live")
    shutil.copy(live / "memory.db", live / "before-upgrade.db")
    memcase("snapshot")
    sql(live / "memory.db", "DELETE FROM memories")
    status = memcase.json("status")
    assert paths(status["stores"]) == ["live/memory.db", "live/notes.md"]
    assert status["backup_paths"] == ["live/before-upgrade.db"]
    memcase("verify")


def test_a_folder_has_one_verdict_and_the_newest_clean_backup_is_whole(memcase, live, tmp_path):
    lay_out(tmp_path, ["backups/2026-03-01/", "backups/2026-03-05/"])
    (tmp_path / "backups/2026-03-01/memory.db").unlink()
    write_sqlite(tmp_path / "backups/2026-03-01/memory.db", ROWS[:2])
    memcase("init", "live", "backups")
    clean_up(memcase)

    result = memcase.json("check", "backups", "--receipt", "receipt", exit=4)
    assert [(b["path"], b["verdict"], len(b["stores"])) for b in result["backups"]] == [
        ("backups/2026-03-01", "clean", 2),
        ("backups/2026-03-05", "live", 2),
    ]
    assert len(result["results"]) == 4
    assert (result["newest_clean"], result["would_lose"]) == ("backups/2026-03-01", 0)
    assert "backups/2026-03-01;" in memcase("report").stdout
    assert memcase.json("check", "backups/2026-03-05/notes.md")["newest_clean"] is None
    memcase("verify", "--receipt", "receipt")

    memcase("restore", "backups/2026-03-05", "--into", "restored", "--yes")
    assert sorted(os.listdir(tmp_path / "restored")) == ["memory.db", "notes.md"]
    memcase("check", "restored")


@pytest.mark.parametrize(
    "members",
    [
        [("m.jsonl", jsonl(BAD)), ("m.jsonl", jsonl(GOOD))],
        [("m.jsonl", jsonl(GOOD)), (".git/objects/ab", POISON.encode())],
        [("m.jsonl", jsonl(GOOD)), ("memory.db", b"")],
    ],
    ids=["superseded", "git", "empty"],
)
def test_audit_and_check_agree_on_what_was_not_read(memcase, listed, tmp_path, members):
    write_tar(tmp_path / "b.tar.gz", members)
    assert not memcase.json("audit", "b.tar.gz", exit=3)["complete"]
    memcase("check", "b.tar.gz", exit=3)
