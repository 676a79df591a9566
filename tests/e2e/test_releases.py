"""What each release stored opens whole in this version. fixtures/releases/make.py keeps it."""

import json
import shutil
import subprocess

import pytest
from support.binary import ROOT

RELEASES = sorted(path.parent for path in (ROOT / "fixtures" / "releases").glob("*/case.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def expected(request, tmp_path):
    """Unpacks a release's case into this test's folder, and gives what that release said of it."""
    tarball = request.param / "case.tar.xz"
    subprocess.run(["tar", "xf", tarball, "--no-same-owner", "-C", tmp_path], check=True)
    return json.loads((request.param / "expected.json").read_text())


def cut_down(now, then):
    """`now` without the keys that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: cut_down(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_down, now, then))
    return now


@pytest.mark.parametrize("index", ["kept", "lost"])
def test_the_archive_list_receipt_and_config_say_what_they_said(memcase, tmp_path, expected, index):
    if index == "lost":
        shutil.rmtree(tmp_path / ".memcase" / "index")
    for question, then in expected["answers"].items():
        assert cut_down(memcase.json(*question.split(), exit=(0, 4)), then) == then, question


def test_unchanged_stores_are_unchanged_in_a_new_snapshot(memcase, expected):
    memcase("release", *(record["ref"] for record in expected["quarantined"]), "--yes")
    before = expected["answers"]["verify --signer .memcase/key.pub"]["snapshots"]
    memcase("snapshot")
    changes = memcase.json("diff", before, before + 2)
    assert [changes[kind] for kind in ("added", "changed", "removed", "unknown")] == [[]] * 4
    memcase("verify", "--head", expected["answers"]["verify --signer .memcase/key.pub"]["head"])


def test_what_was_quarantined_can_be_put_back(memcase, expected):
    wanted = {record["ref"]: record["text"] for record in expected["quarantined"]}
    assert not wanted.keys() & {record["ref"] for record in memcase.records()}
    memcase("undo", "--yes")
    assert wanted.items() <= {record["ref"]: record["text"] for record in memcase.records()}.items()


def test_the_list_alone_still_finds_the_poison(memcase, tmp_path, expected):
    (tmp_path / ".memcase" / "key.pub").rename(tmp_path / "key.pub")
    shutil.rmtree(tmp_path / ".memcase")
    checked = memcase.json("check", "backups", "--list=poison.list", "--signer=key.pub", exit=4)
    then = expected["answers"]["verify --receipt receipt.txt --signer .memcase/key.pub"]
    verdicts = [[result["verdict"] for result in said["results"]] for said in (checked, then)]
    assert verdicts == [["clean", "live"]] * 2
