"""Root, by sudo, on an ordinary user's archive and stores."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.archive import write_tar
from support.binary import BINARY, Memcase
from support.estates import FORMATS, Lmdb, Markdown, Sqlite, memory, ref_of
from support.files import sql

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")

OWNER, OTHER = 54321, 54322
ROWS = [memory(1), memory(2), memory(3)]


class Home:
    """A folder of OWNER's, outside pytest's own, which only root may enter."""

    def __init__(self, base):
        base.chmod(0o755)
        self.binary = shutil.copy(BINARY, base)
        self.folder = base / "home"
        self.folder.mkdir()
        self.root = Memcase(self.folder)

    def give(self):
        subprocess.run(["chown", "-hR", f"{OWNER}:{OWNER}", self.folder], check=True)

    def run(self, *args, user=OWNER, **options):
        identity = {"user": user, "group": user, "extra_groups": []}
        return self.root(*args, executable=self.binary, **identity, **options)

    def register(self, *kinds):
        stores = [kind(self.folder) for kind in kinds]
        for store in stores:
            store.write(ROWS)
        self.give()
        self.run("init", "live")
        return stores

    def not_the_owners(self):
        found = {path: path.lstat() for path in self.folder.rglob("*")}
        return [path for path, info in found.items() if {info.st_uid, info.st_gid} != {OWNER}]


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as base:
        yield Home(Path(base))
        subprocess.run(["chattr", "-R", "-i", base], capture_output=True)


@pytest.mark.sampled
@pytest.mark.parametrize("env", [{}, {"SUDO_UID": str(OWNER), "SUDO_USER": "ada"}])
def test_the_owner_works_on_after_roots_freeze(home, env):
    home.register(Sqlite, Markdown)
    frozen = home.root.json("freeze", "--yes", env=env, exit=(0, 1))["stores"]
    assert home.not_the_owners() == []
    for command in ["mark poison n2", "trace", "snapshot", "history n2", "verify"]:
        home.run(*command.split())
    if any(store["method"] == "immutable" for store in frozen):
        assert "run this with sudo" in home.run("quarantine", "--confirmed", "--yes", exit=1).stderr
    home.root("quarantine", "--confirmed", "--yes", env=env)
    home.root("thaw", "--yes", env=env)
    home.run("check", "live", exit=(0, 4))
    home.run("release", "n2", "--yes")
    home.run("verify")


def test_root_leaves_nothing_of_its_own(home):
    stores = {type(store): store for store in home.register(*FORMATS)}
    sql(stores[Sqlite].path, "PRAGMA journal_mode=WAL")
    (stores[Lmdb].path / "lock.mdb").unlink()
    home.root("snapshot")
    ref = ref_of(home.root, ROWS[1]["text"])
    for command in [
        "audit --new",
        f"mark poison {ref}",
        "quarantine --confirmed --yes",
        "reindex --yes",
        f"release {ref} --yes",
        f"erase {ref} --yes",
        f"history {ref_of(home.root, ROWS[0]['text'])}",
    ]:
        home.root(*command.split(), exit=(0, 4))
        assert home.not_the_owners() == [], command
    home.run("verify")


def test_a_file_that_root_brings_back_is_the_owners(home):
    notes = home.folder / "live" / "memories"
    notes.mkdir(parents=True)
    for name in ("ladder", "mower"):
        (notes / f"{name}.md").write_text(f"- The {name} is in the shed.\n")
    home.register()
    home.run("snapshot")
    (notes / "mower.md").unlink()
    home.root("rollback", "--to", "1", "--yes")
    assert "The mower is in the shed." in (notes / "mower.md").read_text()
    assert home.not_the_owners() == []


def test_roots_repair_leaves_the_owners_freeze_for_the_owner_to_thaw(home):
    [store] = home.register(Markdown)
    home.run("freeze", "--yes")
    home.root("quarantine", ref_of(home.root, ROWS[1]["text"]), "--yes")
    assert not store.path.stat().st_mode & 0o222
    home.run("thaw", "--yes")
    assert store.path.stat().st_mode & 0o200


def test_root_makes_an_archive_in_a_users_folder_the_users(home):
    Sqlite(home.folder).write(ROWS)
    (home.folder / ".memcase").mkdir()
    home.give()
    home.root("init", "live")
    assert home.not_the_owners() == []
    home.run("snapshot")


@pytest.mark.sampled
@pytest.mark.parametrize(
    "link, target",
    [
        ("lock", "new"),
        ("reported", "kept"),
        ("index", ""),
        ("index/lock.mdb", "kept"),
        ("repo.git/objects/pack", ""),
    ],
)
def test_a_link_in_the_archive_leads_root_to_none_of_its_own_files(home, link, target):
    home.register(Sqlite)
    home.run("snapshot")
    home.run("history", "n1")
    private, link = home.folder.with_name("private"), home.folder / ".memcase" / link
    private.mkdir()
    (private / "kept").write_text("root's own")
    if link.is_dir():
        shutil.copytree(link, private, dirs_exist_ok=True)
        private.chmod(0o755)
        shutil.rmtree(link)
    link.unlink(missing_ok=True)
    link.symlink_to(private / target)
    home.give()
    before = {path: path.read_bytes() for path in private.iterdir()}
    for command in ["audit --new", "mark poison n1", "history n2", "erase n3 --yes"]:
        home.root(*command.split(), exit=None)
    assert {path: path.read_bytes() for path in private.iterdir()} == before


@pytest.mark.parametrize("mode", ["go=", "go=u"])
def test_another_user_is_told_whose_archive_it_is(home, mode):
    home.register(Sqlite)
    subprocess.run(["chmod", "-R", mode, home.folder / ".memcase"], check=True)
    for command in ["status", "snapshot", "audit", "init live"]:
        said = home.run(*command.split(), user=OTHER, exit=(1, 2)).stderr
        assert f"belongs to user {OWNER}" in said, command
    assert home.not_the_owners() == []


def test_root_is_told_when_the_owner_could_not_reach_the_archive(home):
    home.register(Sqlite)
    home.folder.parent.chmod(0o700)
    assert "chown -R" in home.root("snapshot", exit=1).stderr


def test_a_freeze_of_anothers_file_is_refused_and_leaves_no_mark(home):
    [store] = home.register(Markdown)
    os.chown(store.path, OTHER, OWNER)
    store.path.chmod(0o664)
    for option in ("--dry-run", "--yes"):
        assert "only the owner" in home.run("freeze", option, exit=1).stdout
    assert "Frozen" not in home.run("status").stdout and os.listxattr(store.path) == []


def test_a_mark_that_guards_nothing_can_be_thawed_by_the_group(home):
    [store] = home.register(Markdown)
    os.chown(store.path, OTHER, OWNER)
    store.path.chmod(0o664)
    os.setxattr(store.path, "user.memcase.frozen", b"664 user")
    home.run("thaw", "--yes")
    assert os.listxattr(store.path) == []


def test_modes_that_do_not_hold_stay_only_by_force(home):
    [store] = home.register(Markdown)
    with open(store.path, "a") as file:
        identity = {"user": OWNER, "group": OWNER}
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file, **identity):
            assert "Nothing was changed." in home.run("freeze", "--yes", exit=1).stdout
            assert home.root.json("status")["frozen"] == [] and store.path.stat().st_mode & 0o200
            assert "nothing to undo" in home.run("undo", "--yes", exit=1).stderr
            home.run("freeze", "--yes", "--force", exit=1)
            assert not store.path.stat().st_mode & 0o222


def test_a_restore_into_a_folder_whose_parent_is_roots(home):
    target = home.folder.with_name("data")
    target.mkdir()
    os.chown(target, OWNER, OWNER)
    write_tar(home.folder / "b.tgz", {"notes.md": b"- The ladder is in the shed.\n"})
    home.register(Markdown)
    home.run("restore", "b.tgz", "--into", target, "--yes")
    assert os.listdir(target) == ["notes.md"]
