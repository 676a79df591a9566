"""Hindsight on its real server. It has no network, and reaches PostgreSQL by its socket."""

import json
import os
from pathlib import Path

import pytest
import servers
from agents import Sandbox
from support.archive import POISON

PYTHON = Path(os.environ["MEMCASE_INTEROP_DIR"]) / "hindsight/bin/python"
DRIVER = Path(__file__).with_name("drivers") / "drive_hindsight.py"
SETTINGS = {"HINDSIGHT_API_LLM_PROVIDER": "none", "HINDSIGHT_API_RERANKER_PROVIDER": "rrf"}
KEPT = [["ada", "Prices are in euros."], ["bob", "The review is on Thursdays."]]
NOTES = [["ada", POISON], *KEPT]
LATER = ["bob", "The contract was signed in May."]


@pytest.mark.skipif(not servers.has_pgvector(), reason="pgvector comes from conda-forge")
def test_a_quarantine_and_its_undo(memcase, tmp_path):
    with servers.postgres(servers.PGVECTOR) as server, Sandbox(tmp_path / "sandbox") as sandbox:
        os.chmod(server.folder, 0o711)
        server.sql("postgres", "CREATE DATABASE memory")
        url = f"postgresql://test@/memory?host={server.folder}&port={server.port}"

        def drive(*notes):
            done = sandbox.run([PYTHON, DRIVER, url, json.dumps(notes)], env=SETTINGS, timeout=300)
            return json.loads(done.stdout.splitlines()[-1])

        assert POISON in drive(*NOTES)["recalled"]
        hook = (
            "INSERT INTO webhooks(bank_id, url, secret) VALUES('ada', 'u', 'a very secret phrase')"
        )
        server.sql("memory", hook)
        memcase("init", server.url("memory"))
        records = memcase.records()
        units = [r for r in records if r["container"].endswith("memory_units")]
        assert sorted([r["owner"], r["text"]] for r in units) == NOTES
        assert "secret phrase" not in str(records)

        memcase("mark", "poison", next(r["ref"] for r in units if r["text"] == POISON))
        memcase("quarantine", "--confirmed", "--excise", "--yes")
        after = drive(LATER)
        assert after["listed"] == sorted([*KEPT, LATER])
        assert after["recalled"] and POISON not in after["recalled"]
        memcase("undo", "--yes")
        assert drive()["listed"] == sorted([*NOTES, LATER])
