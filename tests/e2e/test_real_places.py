"""Repairs and restores among sparse files, full disks, mount points, ACLs and other processes."""

import os
import shutil
import subprocess
import tarfile
from contextlib import suppress

import pytest
from support.archive import POISON, YES, write_tar
from support.estates import Lmdb, Sqlite, memory, ref_of, registered
from support.files import digests
from support.stores import claude_memory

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


@pytest.mark.parametrize("full", ["live", "tmp"])
@pytest.mark.parametrize("kind", [Sqlite, Lmdb])
def test_a_repair_that_has_no_room_fails_as_a_plan(memcase, mount, kind, full):
    disks = {name: mount(name) for name in ("live", "tmp")}
    store = kind(memcase.folder)
    store.path = disks["live"] / "m.db" if kind is Sqlite else store.path
    store.write([memory(1), memory(2)])
    memcase("init", "live")
    fill(disks[full])
    done = memcase("quarantine", "n1", "--dry-run", env={"TMPDIR": str(disks["tmp"])}, exit=1)
    assert "No space left" in done.stderr and ("TMPDIR" in done.stderr) == (full == "tmp")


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


def setfacl(*arguments):
    if not shutil.which("setfacl") or subprocess.run(["setfacl", *arguments]).returncode:
        pytest.skip("setfacl is absent, or this file system has no ACLs")


def acls(folder):
    """Those of everything below the folder, modes included."""
    return {p.relative_to(folder): run("getfacl", "-cnp", p) for p in folder.rglob("*")}


@pytest.mark.parametrize("own", ["-b", "--modify=u:4321:r"])
def test_a_repaired_file_keeps_exactly_its_own_acl(memcase, own):
    notes = write_notes(memcase.folder / "s")
    setfacl(own, notes)
    setfacl("-dm", "u:65534:rw", notes.parent)
    before = acls(notes.parent)
    memcase("init", "s")
    memcase("quarantine", ref_of(memcase, POISON), *YES)
    assert notes.read_text() == KEPT and acls(notes.parent) == before


@pytest.mark.parametrize("own", ["-b", "--modify=u:4321:r"])
def test_a_topic_file_comes_back_with_its_own_acl(memcase, own):
    claude_memory(memcase.folder / "s", {"billing": POISON})
    [topic] = memcase.folder.rglob("billing.md")
    setfacl(own, topic)
    setfacl("-dm", "u:65534:rw", topic.parent)
    before = acls(topic.parent)
    memcase("init", "s")
    memcase("quarantine", "billing.md", *YES)
    assert not topic.exists()
    memcase("undo", *YES)
    assert acls(topic.parent) == before


@pytest.fixture
def with_acls(memcase, listed):
    """A folder `s`, with ACLs on a store and a folder and none on another file."""
    notes = write_notes(memcase.folder / "s" / "in")
    (notes.parent / "plain.md").write_text(KEPT)
    setfacl("-m", "u:4321:rw,u:daemon:r,g:daemon:r", notes)
    setfacl("-dm", "u:4322:r", notes.parent)
    return memcase.folder / "s"


@pytest.mark.parametrize("how", ["folder", "--acls", "--xattrs", "--output"])
def test_a_restore_gives_the_backups_acls_and_no_others(memcase, with_acls, how):
    target = memcase.folder / "srv" / "out"
    target.mkdir(parents=True)
    setfacl("-m", "u:4323:rx,d:u:65534:rw", target, target.parent)
    own = run("getfacl", "-cnp", target)
    if how == "--output":
        memcase("restore", "s", "--output", "b.tar", *YES)
    elif how != "folder":
        run("tar", how, "-cf", "../b.tar", "in", cwd=with_acls)
    backup = "s" if how == "folder" else "b.tar"
    [note] = memcase.json("restore", backup, "--into", target, *YES)["notes"]
    assert "default ACL" in note and (target / "in" / "notes.md").read_text() == KEPT
    assert acls(target) == acls(with_acls) and run("getfacl", "-cnp", target) == own


def test_folders_with_only_a_default_acl_keep_their_modes(memcase, listed):
    """There are enough for headers to fall at the edges of the blocks that are read."""
    with tarfile.open(memcase.folder / "b.tgz", "w:gz") as tar:
        for number in range(800):
            folder = tarfile.TarInfo(f"in{number}")
            folder.type, folder.mode = tarfile.DIRTYPE, 0o750
            folder.pax_headers = {"SCHILY.acl.default": "u::rwx,g::r-x,o::-"}
            tar.addfile(folder)
    memcase("restore", "b.tgz", "--output", "c.tar", "--allow-unchecked", *YES)
    with tarfile.open(memcase.folder / "c.tar") as tar:
        assert [member.mode for member in tar] == [0o750] * 800


def test_a_restore_says_which_acls_it_does_not_carry_over(memcase, with_acls):
    [note] = memcase.json("restore", "s", "--output", "b.zip", *YES)["notes"]
    assert note.startswith("in and 1 more: its ACL is left out")
    [note] = memcase.json("restore", "b.zip", "--into", "s", "--replace", *YES)["notes"]
    assert note.startswith("in and 1 more: the ACL that it has now")
    acl = "user::rw-,user:no-such-user:r--,group::r--,mask::r--,other::---"
    member = {"data": KEPT.encode(), "pax_headers": {"SCHILY.acl.access": acl}}
    write_tar(memcase.folder / "far.tgz", {"notes.md": member})
    [note] = memcase.json("restore", "far.tgz", "--into", "out", *YES)["notes"]
    assert "unknown users" in note


def shown(folder):
    """The files that the agent sees."""
    return {p.name: p.read_text() for p in folder.glob("[!.]*") if p.is_file()}


def test_a_restore_into_a_mount_point_and_its_undo(memcase, listed, mount):
    volume = mount("vol")
    (volume / "lost+found").mkdir()
    write_tar(memcase.folder / "b.tgz", {"notes.md": NOTES.encode()})
    memcase("restore", "b.tgz", "--into", "vol", *YES)
    assert sorted(os.listdir(volume)) == ["lost+found", "notes.md"]
    assert shown(volume) == {"notes.md": KEPT} and volume.stat().st_mode & 0o777 == 0o700
    assert "is not empty" in memcase("restore", "b.tgz", "--into", "vol", *YES, exit=1).stderr
    memcase("undo", *YES)
    assert shown(volume) == {} and shown(volume / ".memcase-aside.undone") == {"notes.md": KEPT}


@pytest.mark.sampled
@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_mount_point_gets_its_files_back_wherever_a_restore_stops(memcase, listed, mount, fault):
    volume, old = mount("vol"), {"notes.md": NOTES, "old.md": KEPT}
    for name, text in old.items():
        (volume / name).write_text(text)
    write_tar(memcase.folder / "b.tgz", {"notes.md": NOTES.encode(), "new.md": KEPT.encode()})
    command = ["restore", "b.tgz", "--into", "vol", "--replace", *YES]
    for point in range(1, 40):
        done = memcase(*command, env={"MEMCASE_FAULT": f"{fault}:{point}"}, exit=(0, 1, -9))
        if done.returncode == 0:
            break
        memcase("undo", *YES, exit=(0, 1))
        assert shown(volume) == old, point
    assert point > 5 and shown(volume) == {"notes.md": KEPT, "new.md": KEPT}
    assert shown(volume / ".memcase-aside.before-restore") == old
    assert len(memcase.records("vol")) == 2
    memcase("undo", *YES)
    assert shown(volume) == old
