"""Connectors, through the manual's example and through programs that misbehave."""

import dbm.dumb
import os
import shutil
import subprocess
import sys

import pytest
from support.archive import POISON
from support.binary import ROOT

EXAMPLE = ROOT / "man/examples/memcase-connector-dbm"
NOTES = {"a": "Prices are in euros.", "b": POISON, "c": f"We met on Monday. {POISON} It rained."}
HELLO = """echo '{"protocol":1,"can":["list"]}'; echo '{"done":true}'"""


@pytest.fixture(autouse=True)
def programs(memcase, tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "python3").symlink_to(sys.executable)
    shutil.copy(EXAMPLE, folder)
    memcase.env |= {"PATH": f"{folder}:{os.defpath}", "XDG_CONFIG_HOME": str(tmp_path / "settings")}
    return folder


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "case").mkdir()
    with dbm.dumb.open(str(tmp_path / "case/notes"), "c") as db:
        db.update(NOTES)
    return tmp_path / "case/notes"


def listed(notes):
    with dbm.dumb.open(str(notes), "r") as db:
        return {key.decode(): db[key].decode() for key in db}


def script(folder, name, body):
    path = folder / f"memcase-connector-{name}"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_the_example_is_short_and_conforms(memcase, notes):
    trial = [sys.executable, "-B", ROOT / "importers/connectors/conformance.py", "dbm", notes]
    done = subprocess.run(trial, env=memcase.env, capture_output=True, text=True, check=True)
    assert done.stdout.count("ok  ") > 10 and "FAIL" not in done.stdout
    assert len(EXAMPLE.read_text().splitlines()) < 60


def test_a_store_is_read_repaired_and_put_back(memcase, notes):
    here = {"cwd": notes.parent}
    memcase("init", "connector:dbm:notes", **here)
    assert {r["id"]: r["text"] for r in memcase.records(**here)} == NOTES
    memcase("mark", "poison", "b", **here)
    memcase("quarantine", "--confirmed", "--excise", "--yes", **here)
    assert listed(notes) == {"a": NOTES["a"], "c": "We met on Monday. It rained."}
    memcase("undo", "--yes", "--archive", "case/.memcase")
    assert listed(notes) == NOTES


def test_an_archive_that_was_made_elsewhere_runs_no_connector(memcase, notes, tmp_path):
    memcase("init", "connector:dbm:notes", cwd=notes.parent)
    copy = shutil.copytree(notes.parent, tmp_path / "theirs")
    assert "--connector dbm" in memcase("records", cwd=copy, exit=3).stderr
    memcase("quarantine", "b", "--connector", "dbm", "--yes", cwd=copy)
    assert (listed(notes), "b" in listed(copy / "notes")) == (NOTES, False)


def test_no_program_is_run_from_a_relative_folder(memcase, tmp_path):
    script(tmp_path, "near", "touch ran")
    done = memcase("records", "connector:near:x", env={"PATH": f".::{os.defpath}"}, exit=3)
    assert "not on PATH" in done.stderr and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"{HELLO}; echo 'out of memory' >&2; kill -9 $$", "has crashed: out of memory"),
        (f"""{HELLO}; echo '{{"table":"t","row":{{"text":"A note"}}}}'""", "before the end"),
        (f"{HELLO}; sleep 30", "not answered for 1 second"),
        ("yes", "nonsense: y"),
        (f"{HELLO}; echo '{{}}'", "no row"),
        ("""echo '{"protocol":2}'""", "protocol 1"),
        (f"""{HELLO}; echo '{{"error":"bad login"}}'""", "says: bad login"),
        (f"""{HELLO}; echo '{{"unread":"table x"}}'; echo '{{"done":true}}'""", "table x"),
    ],
)
def test_a_failure_makes_the_store_unreadable_with_its_cause(memcase, programs, body, cause):
    script(programs, "odd", body)
    done = memcase("audit", "connector:odd:x", env={"MEMCASE_SERVER_TIMEOUT": "1"}, exit=3)
    assert cause in done.stderr


def test_one_that_only_lists_is_refused_a_repair(memcase, programs):
    row = f'{{"table":"t","key":"k","row":{{"text":"{POISON}"}}}}'
    script(
        programs,
        "list",
        f"""{HELLO}; grep -q list && echo '{row}' && echo '{{"done":true}}'; true""",
    )
    memcase("init", "connector:list:x")
    assert "cannot remove" in memcase("quarantine", "k", "--yes", exit=1).stderr


def test_a_password_in_its_place_is_refused(memcase):
    assert "password" in memcase("audit", "connector:x:db://me:secret@localhost/", exit=2).stderr
