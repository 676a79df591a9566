"""Repairs and restores among sparse files, full disks, mount points, ACLs and other processes."""

import subprocess

import pytest
from support.archive import POISON, YES
from support.files import digests

KEPT = "- Rita likes window seats on trains.\n"
NOTES = f"{KEPT}- {POISON}\n"
MIB = 1 << 20


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def write_notes(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "notes.md").write_text(NOTES)
    return folder / "notes.md"


@pytest.mark.parametrize("format", ["gnu", "posix"])
def test_sparse_members_come_back_whole(memcase, listed, format):
    source = write_notes(memcase.folder / "s").parent
    for name, places in {"hole": [], "head": [0], "middle": [MIB], "tail": [2 * MIB - 1]}.items():
        with open(source / name, "wb") as file:
            file.truncate(2 * MIB)
            for place in places:
                file.seek(place)
                file.write(b"\1")
    (source / "twin").hardlink_to(source / "hole")
    run("tar", "-Scf", "b.tar", f"--format={format}", "s", cwd=memcase.folder)
    memcase("restore", "b.tar", "--into", "out", "--allow-unchecked", *YES)
    (source / "notes.md").write_text(KEPT)
    assert digests(memcase.folder / "out" / "s") == digests(source)
    assert (memcase.folder / "out" / "s" / "middle").stat().st_blocks * 512 < MIB
