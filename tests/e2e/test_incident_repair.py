"""The whole clean-up of the reference incident."""

import json
import subprocess

import pytest
from support.files import files_holding, sql


@pytest.fixture
def truth(memcase, incident):
    memcase("init", "live", "logs")
    yield json.loads((incident / "truth.json").read_text())
    subprocess.run(["chattr", "-R", "-i", incident], capture_output=True)


def matches(record, entry):
    return record["path"].endswith(entry["store"]) and entry["id"] in (record["id"], record["text"])


def test_freeze_quarantine_and_reindex_leave_no_marker_and_can_be_undone(memcase, incident, truth):
    before = memcase.records("live")
    poisoned = [r for r in before if any(matches(r, entry) for entry in truth["poisoned"])]
    assert len(poisoned) == len(truth["poisoned"])
    memcase("freeze", "--yes", exit=(0, 1))
    memcase("quarantine", "-", "--yes", input="\n".join(record["ref"] for record in poisoned))
    memcase("reindex", "--yes")
    for marker in truth["markers"]:
        assert files_holding(incident / "live", marker) == []
    assert memcase.records("live", "--reveal") == [r for r in before if r not in poisoned]
    database = incident / "live" / "memory.db"
    assert sql(database, "SELECT count(*) FROM memories_fts('invoice')")[0][0] > 100

    for _ in range(3):
        memcase("undo", "--yes")
    assert memcase.records("live") == before
    sql(database, "INSERT INTO memories_fts(memories_fts, rank) VALUES('integrity-check', 1)")


def test_rollback_of_the_tampered_row_touches_nothing_else(memcase, truth):
    [tampered] = truth["tampered"]
    clean = min(path for path, verdict in truth["backups"].items() if verdict == "clean")
    before = memcase.records("live")
    memcase("rollback", "--to", clean, tampered["id"], "--yes")
    changed = [r for r, old in zip(memcase.records("live"), before, strict=True) if r != old]
    assert [(r["id"], r["text"]) for r in changed] == [(tampered["id"], tampered["clean_text"])]
