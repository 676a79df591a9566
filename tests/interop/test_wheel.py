"""The wheel and the tarball run the tutorial in a minimal Debian 12."""

import os
import re
import shutil
import subprocess
import tarfile

import pytest
from support import tutorial
from support.binary import BUILD, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("wheel")]

INTEROP = os.environ["MEMCASE_INTEROP_DIR"]
ISOLATED = ["unshare", "-mnpf", "--kill-child"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def inside(root, script):
    """Runs a script in that root, with no network."""
    mounting = 'mount -t proc proc "$1/proc" && mount -t devpts devpts "$1/dev/pts"'
    entering = mounting + ' && exec chroot "$1" sh -ec "$2"'
    env = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "LANG": "C.UTF-8", "TERM": "xterm"}
    return run(*ISOLATED, "sh", "-c", entering, "-", root, script, env=env, timeout=300)


def debian(name, *options):
    """It is made once, beside the products."""
    root = f"{INTEROP}/{name}"
    if not os.path.exists(f"{root}/made"):
        shutil.rmtree(root, ignore_errors=True)
        run("unshare", "-m", "debootstrap", "--variant=minbase", *options, "bookworm", root)
        shutil.rmtree(f"{root}/var/cache/apt")
        run("touch", f"{root}/made")
    return root


@pytest.fixture(scope="module")
def dist():
    if os.geteuid() or not (shutil.which("micromamba") and shutil.which("debootstrap")):
        pytest.skip("this needs root, micromamba and debootstrap")
    run("make", "-s", "-C", ROOT, "wheel", f"BUILD={os.environ.get('MEMCASE_BUILD', 'build')}")
    return BUILD / "dist"


@pytest.fixture
def root(tmp_path):
    yield tmp_path / "root"
    shutil.rmtree(tmp_path / "root", ignore_errors=True)


def runs_the_tutorial(root, program, model):
    """The tutorial, and then what needs a library that is loaded late, or a file of the system."""
    inside(root, f"mkdir /demo; ln -s '{program}' /usr/bin/memcase")
    for command, shown in tutorial.steps():
        printed = inside(root, f"cd /demo; exec 2>&1; set +e\n{command}\ntrue")
        printed = printed.replace("/demo", "/home/you/practice")
        assert tutorial.steady(printed) == tutorial.steady(shown), command

    shutil.copytree(model, root / "root" / ".cache" / "memcase" / "model")
    assert re.search(r"Embedded [1-9]", inside(root, "cd /demo; memcase model index"))
    absent = "'mongodb://127.0.0.1/agent?serverSelectionTimeoutMS=100'"
    said = inside(root, f"memcase audit {absent} 2>&1 || true")
    assert "No suitable servers" in said, said
    assert "Overview" in inside(
        root, "cd /demo; (sleep 2; echo q) | script -qec 'memcase tui' /log"
    )


def test_pip_installs_the_wheel(dist, root, model):
    run("cp", "-a", debian("debian-python", "--include=python3-venv"), root)
    [wheel] = dist.glob("*.whl")
    assert int(re.search(r"manylinux_2_(\d+)_", wheel.name)[1]) <= 35
    shutil.copy(wheel, root)
    inside(root, f"python3 -m venv /v; /v/bin/pip install -q --no-index /{wheel.name}")
    runs_the_tutorial(root, "/v/bin/memcase", model)
    assert (root / "v/share/man/man1/memcase.1").exists()
    said = inside(root, "/v/bin/memcase-connector-duckdb 2>&1 || true")
    assert "duckdb" in said and "memcase_connector'" not in said, said
    inside(root, "/v/bin/pip uninstall -qy memcase")
    assert [path for path in root.glob("v/**/*") if path.is_file() and "memcase" in str(path)] == []


def test_the_tarball_runs_from_any_folder_without_python(dist, root, model):
    run("cp", "-a", debian("debian"), root)
    [tarball] = dist.glob("*.tar.gz")
    with tarfile.open(tarball) as packed:
        packed.extractall(root / "opt")
    [tree] = (root / "opt").iterdir()
    tree = tree.rename(root / "opt" / "any folder")
    inside(root, "if command -v python3; then exit 1; fi")
    runs_the_tutorial(root, "/opt/any folder/bin/memcase", model)

    libraries = sorted((tree / "lib" / "memcase").iterdir())
    licences = tree / "share" / "doc" / "memcase" / "licenses"
    index = re.findall(r"(?m)^(\S+): \S+ (\S+)", (licences / "INDEX").read_text())
    assert sorted(name for name, _ in index) == [path.name for path in libraries]
    assert all(any((licences / package).iterdir()) for _, package in index)
    built_in = bytes(BUILD.resolve())
    assert [path.name for path in libraries if built_in in path.read_bytes()] == []
    loaded = re.findall(r"(\S+) => (?!/opt/)", inside(root, "ldd '/opt/any folder/bin/memcase'"))
    assert {name.split(".")[0] for name in loaded} <= {
        f"lib{name}" for name in ("c", "m", "dl", "rt", "pthread", "resolv")
    }
