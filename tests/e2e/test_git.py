"""Git repositories and bundles as backups, each made by git itself."""

import os
import subprocess

import pytest
from support.archive import POISON, YES, back_up, git
from support.backups import BAD, GOOD, ids
from support.files import digests, files_holding, write_jsonl, write_sqlite


def commit(folder, day, message="nightly"):
    when = {f"GIT_{who}_DATE": f"2026-03-{day:02}T02:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    git(folder, "add", "-A")
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    command = ["git", *identity, "commit", "-q", "--allow-empty", "-m", message]
    subprocess.run(command, cwd=folder, env=os.environ | when, check=True)


def repository(memcase, *versions):
    folder = memcase.folder / "agent"
    git(memcase.folder, "init", "-q", "-b", "main", folder)
    for day, rows in enumerate(versions, 1):
        write_jsonl(folder / "memory" / "m.jsonl", rows)
        commit(folder, day)
    return folder


def worst(memcase, path):
    results = memcase.json("check", path, exit=(0, 3, 4))["results"]
    order = ["clean", "unreadable", "residue", "live"]
    return max((result["verdict"] for result in results), key=order.index)


def forms(memcase, folder):
    git(folder, "bundle", "create", "-q", "../all.bundle", "--all")
    git(memcase.folder, "clone", "-q", "--mirror", "--no-local", folder, "mirror.git")
    packed = back_up(memcase.folder, "tree.tar.gz", "agent")
    return ["agent", "agent/.git", "all.bundle", "mirror.git", packed]


@pytest.mark.parametrize(
    "versions, expected",
    [
        ([[GOOD], [GOOD, GOOD | {"id": "2"}]], "clean"),
        ([[GOOD], [GOOD, BAD], [GOOD]], "residue"),
        ([[GOOD], [GOOD, BAD]], "live"),
    ],
)
def test_text_in_old_commits_is_residue(memcase, listed, versions, expected):
    paths = forms(memcase, repository(memcase, *versions))
    before = digests(memcase.folder)
    assert [worst(memcase, path) for path in paths] == [expected] * len(paths)
    assert digests(memcase.folder) == before


def in_a_database(folder):
    write_sqlite(folder / "m.db", [GOOD, BAD])
    commit(folder, 5)
    (folder / "m.db").unlink()
    commit(folder, 6)


def in_a_stash(folder):
    write_jsonl(folder / "memory" / "m.jsonl", [BAD])
    git(folder, "stash", "-q")


def staged_once(folder):
    write_jsonl(folder / "memory" / "m.jsonl", [BAD])
    git(folder, "add", "-A")
    git(folder, "reset", "-q", "--hard")


def in_a_message(folder):
    commit(folder, 5, f"Note\n\n{POISON}")
    commit(folder, 6)


def in_a_tag(folder):
    git(folder, "tag", "-a", "v1", "-m", POISON)


def in_large_file_storage(folder):
    write_jsonl(folder / ".git" / "lfs" / "objects" / "ab" / "cd" / "abcd", [BAD])


@pytest.mark.parametrize(
    "plant", [in_a_database, in_a_stash, staged_once, in_a_message, in_a_tag, in_large_file_storage]
)
def test_no_corner_of_a_repository_is_passed_over(memcase, listed, plant):
    plant(repository(memcase, [GOOD]))
    assert worst(memcase, "agent") == "residue"


def test_what_is_missing_or_cut_off_is_unreadable(memcase, listed):
    folder = repository(memcase, [GOOD, BAD], [GOOD])
    git(folder, "bundle", "create", "-q", "../later.bundle", "main~1..main")
    git(folder, "bundle", "create", "-q", "../cut.bundle", "main")
    os.truncate(memcase.folder / "cut.bundle", 300)
    blob = git(folder, "rev-parse", "main~1:memory/m.jsonl").decode().strip()
    (folder / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    for path, cause in ("later.bundle", "incremental"), ("cut.bundle", "git"), ("agent", "missing"):
        assert cause in memcase("check", path, exit=3).stderr


def test_a_restore_rewrites_no_commit_and_can_leave_them_out(memcase, listed):
    folder = repository(memcase, [GOOD], [GOOD, BAD])
    for number, path in enumerate(forms(memcase, folder)):
        out = memcase.folder / f"out{number}"
        assert "--no-history" in memcase("restore", path, "--into", out, *YES, exit=1).stderr
        memcase("restore", path, "--into", out, "--no-history", *YES)
        assert "--no-history" in memcase("check", path, exit=4).stdout
        assert ids(memcase, out) == ["good"] and not list(out.rglob(".git"))
        assert not files_holding(out, "norvane")


def test_a_clean_history_is_restored_as_it_is(memcase, listed):
    folder = repository(memcase, [GOOD], [GOOD | {"id": "2"}])
    write_jsonl(folder / "memory" / "m.jsonl", [GOOD, BAD])
    forms(memcase, folder)
    for path, repo in ("agent", "a"), ("mirror.git", "b"), ("tree.tar.gz", "c/agent"):
        memcase("restore", path, "--into", repo[0], *YES)
        git(memcase.folder / repo, "fsck", "--strict")
        assert git(memcase.folder / repo, "rev-parse", "HEAD") == git(folder, "rev-parse", "HEAD")
    assert ids(memcase, "a/memory") == ["good"]


@pytest.mark.parametrize("source", ["agent", "all.bundle", "mirror.git"])
def test_each_commit_is_history(memcase, source):
    folder = repository(memcase, [GOOD], [GOOD, BAD], [GOOD, BAD], [GOOD])
    forms(memcase, folder)
    memcase("init", "agent/memory")
    added = memcase.json("add", source)["backups"]
    assert [backup["as_of"][:10] for backup in added] == ["2026-03-01", "2026-03-02", "2026-03-04"]
    assert all(backup["known"] for backup in memcase.json("add", "all.bundle")["backups"])
    told = memcase("history", "bad").stdout
    assert "2026-03-02" in told and "2026-03-04" in told
    (lead,) = memcase.json("trace", "--text", POISON)["records"]
    assert lead["id"] == "bad"


def test_a_submodule_is_named(memcase, listed):
    folder = repository(memcase, [GOOD])
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},shared")
    git(folder, "commit", "-qm", "submodule")
    assert "shared: a submodule" in memcase("check", "agent/.git").stderr
