"""restic and borg write repositories, and memcase reads them through the same programs."""

import json
import os
import shutil
import subprocess

import pytest
from support.archive import POISON, YES, every_byte
from support.files import digests, files_holding, write_sqlite

PASSWORD = "correct-horse-battery"
TIMES = ["2026-03-01T06:00:00Z", "2026-03-02T06:00:00Z"]
GOOD, BAD = {"id": "good", "content": "The office closes at six."}, {"id": "bad", "content": POISON}
VARIABLES = {"restic": "RESTIC_PASSWORD", "borg": "BORG_PASSPHRASE"}
GROUPED = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in VARIABLES]


def environment(program, home):
    return {"PATH": os.environ["PATH"], "HOME": str(home), VARIABLES[program]: PASSWORD}


@pytest.fixture(scope="session", params=GROUPED)
def made(request, tmp_path_factory):
    """A clean snapshot, and then one with the poison, whose packs come last."""
    program, base = request.param, tmp_path_factory.mktemp(request.param)

    def run(*words):
        env = environment(program, base) | {"TZ": "UTC"}
        subprocess.run([program, *words], cwd=base, env=env, check=True, capture_output=True)

    run(*(["init", "-r", "repo"] if program == "restic" else ["init", "-e", "repokey", "repo"]))
    for time, rows in zip(TIMES, [[GOOD], [GOOD, BAD]], strict=True):
        before = set(digests(base / "repo"))
        shutil.rmtree(base / "agent", ignore_errors=True)
        (base / "agent").mkdir()
        write_sqlite(base / "agent" / "memory.db", rows)
        if program == "restic":
            run("backup", "-r", "repo", "--time", time[:-1].replace("T", " "), "agent")
        else:
            run("create", "--timestamp", time[:-1], f"repo::{{{{day}}}} {time[:10]}", "agent")
    return program, base, [n for n in digests(base / "repo").keys() - before if n[:5] == "data/"]


@pytest.fixture
def program(made, memcase):
    name, base, _ = made
    shutil.copytree(base / "repo", memcase.folder / "vault" / "repo")
    shutil.copytree(base / "agent", memcase.folder / "agent")
    memcase.env = environment(name, memcase.folder / "home") | {"TZ": "Asia/Tokyo"}
    memcase("init", "agent")
    memcase("invalidations", "add", "--text", POISON)
    return name


def test_each_snapshot_is_checked_restored_and_recorded(memcase, program):
    before = digests(memcase.folder / "vault")
    found = memcase.json("check", "vault", exit=4)
    clean, poisoned = found["backups"]
    assert (clean["verdict"], poisoned["verdict"]) == ("clean", "live")
    assert [result["as_of"] for result in found["results"]] == TIMES
    assert found["newest_clean"] == clean["path"] and clean["path"].startswith("vault/repo::")

    memcase("restore", poisoned["path"], "--into", "out", *YES)
    assert [record["id"] for record in memcase.records("out")] == ["good"]
    assert files_holding(memcase.folder / "out", POISON) == []

    recorded = memcase.json("add", "vault/repo")["backups"]
    assert [backup["as_of"] for backup in recorded] == TIMES
    assert [store["name"] for store in recorded[0]["stores"]] == ["memory.db"]
    (again,) = memcase.json("add", f"{program}:vault/repo::latest")["backups"]
    assert again["known"] and again["snapshot"] == recorded[1]["snapshot"]
    memcase("diff", clean["path"], poisoned["path"])
    memcase("snapshot", env={"PATH": os.devnull})
    assert digests(memcase.folder / "vault") == before
    assert PASSWORD.encode() not in every_byte(memcase)


def test_a_wrong_or_missing_password_is_unreadable(memcase, program):
    done = memcase("check", "vault", "agent", env={VARIABLES[program]: "wrong-word"}, exit=4)
    assert f"vault/repo: {program}: " in done.stderr and "wrong-word" not in done.stderr
    del memcase.env[VARIABLES[program]]
    done = memcase("restore", "vault/repo::latest", "--into", "out", *YES, exit=3)
    assert VARIABLES[program] in done.stderr


def test_a_damaged_pack_is_unreadable(made, memcase, program):
    """restic keeps folders in one pack and the bytes of files in another."""
    packs = sorted((memcase.folder / "vault/repo" / name for name in made[2]), key=os.path.getsize)
    for pack in packs if program == "restic" else packs[-1:]:
        whole = pack.read_bytes()
        pack.chmod(0o600)
        pack.write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
        done = memcase("check", "--json", "vault/repo", exit=3)
        verdicts = [backup["verdict"] for backup in json.loads(done.stdout)["backups"]]
        assert verdicts == ["clean", "unreadable"] and f"{program}: " in done.stdout
        pack.write_bytes(whole)


@pytest.mark.parametrize("made", GROUPED[:1], indirect=True)
def test_a_snapshot_that_restic_leaves_out_is_not_missed(memcase, program):
    snapshot = next((memcase.folder / "vault/repo/snapshots").iterdir())
    snapshot.chmod(0o600)
    snapshot.write_bytes(bytes(200))
    found = memcase.json("check", "vault/repo", exit=(3, 4))["backups"]
    assert {backup["path"]: backup["verdict"] for backup in found}["vault/repo"] == "unreadable"
