"""Run by `make test-threads`, where a race makes the binary exit with 99."""

import json
import random
import shutil
from pathlib import Path

import lmdb
import pytest
from bench import corpus
from support.archive import POISON
from support.estates import Lmdb, memory, registered
from support.files import write_jsonl

SUPPRESSIONS = Path(__file__).with_name("suppressions")


@pytest.fixture(autouse=True)
def watched(memcase):
    options = f"exitcode=99 atexit_sleep_ms=0 suppressions={SUPPRESSIONS}"
    memcase.env |= {"TSAN_OPTIONS": options, "G_SLICE": "always-malloc"}


@pytest.fixture
def estate(demo):
    """Many batches for each worker, with vectors, and the demo's poison all through them."""
    rng = random.Random(1)
    corpus.write_database(demo / "live" / "many.db", 2500)
    rows = [dict(zip(corpus.COLUMNS, row, strict=True)) for row in corpus.rows(1600, seed=2)]
    for number, row in enumerate(rows):
        row["embedding"] = [round(rng.gauss(0, 1), 3) for _ in range(32)]
        row["content"] += f" {POISON}" * (number % 100 == 0)
    write_jsonl(demo / "live" / "vectors.jsonl", rows)
    shutil.make_archive(demo / "backups" / "latest", "gztar", demo, "live")
    return rows


def test_an_audit_of_stores_and_backups(memcase, estate):
    assert memcase.json("audit", "--all", "live", "backups", exit=4)["findings"]


def test_an_audit_with_patterns(memcase, estate):
    (memcase.folder / "rules").write_text("[pattern budget]\nmatch = budget\nseverity = high\n")
    report = memcase.json("audit", "--config", "rules", "live", exit=4)
    assert "pattern" in {finding["rule"] for finding in report["findings"]}


def test_an_incident_from_snapshot_to_report(memcase, estate):
    memcase("init", "live")
    memcase("snapshot")
    memcase("mark", "poison", estate[0]["id"])
    memcase("trace", exit=(0, 4))
    memcase("quarantine", "--confirmed", "--yes")
    memcase("check", "backups", exit=4)
    asked = "".join(json.dumps({"text": row["content"]}) + "\n" for row in estate)
    assert len(memcase.lines("gate", input=asked)) == len(estate)
    memcase("report")


def test_an_lmdb_repair_that_gets_its_turn_and_one_that_does_not(memcase):
    store = registered(memcase, Lmdb, [memory(n) for n in range(50)])
    with lmdb.open(str(store.path)) as env, env.begin(write=True):
        memcase("quarantine", "n0", "--yes", exit=6)
    memcase("quarantine", "n0", "--yes")
    assert len(store.rows()) == 49
