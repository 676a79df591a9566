"""Repairs and restores among sparse files, full disks, mount points, ACLs and other processes."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest
from support.archive import POISON, YES, write_tar
from support.estates import Lmdb, Sqlite, memory, ref_of, registered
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


@pytest.fixture
def mount(memcase):
    """Mounts a small empty file system on a new folder of the given name."""
    mounted = []

    def mount(name):
        folder = memcase.folder / name
        folder.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("mounting a file system takes rights that this user lacks")
        mounted.append(folder)
        return folder

    yield mount
    for folder in mounted:
        run("umount", folder)


def fill(disk, spare_pages=0):
    with open(disk / "filler", "ab", buffering=0) as filler:
        with suppress(OSError):
            while filler.write(bytes(MIB)):
                pass
        filler.truncate(filler.tell() - spare_pages * os.sysconf("SC_PAGESIZE"))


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


@pytest.mark.parametrize("spare_pages", [0, 1, 2, 4])
def test_a_full_archive_disk_stops_a_repair_with_a_message(memcase, mount, spare_pages):
    disk, notes = mount(".memcase"), write_notes(memcase.folder / "s")
    memcase("init", "s")
    ref = ref_of(memcase, POISON)
    fill(disk, spare_pages)
    assert "No space left" in memcase("quarantine", ref, *YES, exit=1).stderr
    assert notes.read_text() == NOTES
    (disk / "filler").unlink()
    memcase("quarantine", ref, *YES)
    assert notes.read_text() == KEPT
    memcase("verify")


def test_a_full_disk_stops_the_repair_of_an_lmdb_with_a_message(memcase, mount):
    disk, store = mount("live"), Lmdb(memcase.folder)
    store.write([memory(1), memory(2)])
    (store.path / "lock.mdb").unlink()
    memcase("init", "live")
    fill(disk)
    assert "No space left" in memcase("quarantine", "n1", *YES, exit=1).stderr


@pytest.mark.parametrize("command", ["check b.tgz", "restore b.tgz --into out --dry-run"])
def test_a_full_tmpdir_is_not_blamed_on_the_backup(memcase, listed, mount, command):
    disk = mount("tmp")
    write_tar(memcase.folder / "b.tgz", {"notes.md": NOTES.encode()})
    fill(disk)
    assert "No space left" in memcase(*command.split(), env={"TMPDIR": str(disk)}, exit=1).stderr


def test_freeze_names_the_holder_of_a_replaced_file(memcase):
    store = registered(memcase, Sqlite, [memory(1)])
    with open(store.path):
        os.replace(shutil.copy(store.path, memcase.folder / "new"), store.path)
        [holder] = memcase.json("freeze", *YES)["stores"][0]["holders"]
        assert (holder["pid"], holder["replaced"]) == (os.getpid(), True)
        assert "holds a replaced file" in memcase("thaw", *YES).stdout


def test_repairs_and_restores_name_the_readers_of_what_they_replace(memcase):
    notes, us = write_notes(memcase.folder / "s"), f"(pid {os.getpid()})"
    write_tar(memcase.folder / "b.tgz", {"notes.md": NOTES.encode()})
    memcase("init", "s")
    with open(notes):
        [note] = memcase.json("quarantine", ref_of(memcase, POISON), *YES)["notes"]
        assert us in note and "keeps its old text" in note
        assert f"{us}: a former file" in memcase("undo", "--dry-run").stdout
    with open(write_notes(memcase.folder / "unregistered")):
        assert us in memcase("restore", "b.tgz", "--into", "unregistered", "--replace", *YES).stderr
