"""Installed from the package or from a clone, memcase does its job without the checkout."""

import os
import shutil
import subprocess

import pytest
from support.binary import BUILD, ROOT

pytestmark = pytest.mark.xdist_group("install")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def does_the_main_job(prefix, folder):
    run(ROOT / "fixtures" / "demo" / "run", prefix / "bin" / "memcase", folder, cwd=prefix)
    assert "vaultmirror" not in (folder / "live" / "summaries.jsonl").read_text()


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """What the package puts in /usr."""
    root = tmp_path_factory.mktemp("package")
    # Under another spelling of the folder, make would link anew the program that other tests run.
    run("make", "-s", "-C", ROOT, "deb", f"BUILD={os.environ.get('MEMCASE_BUILD', 'build')}")
    [package] = (BUILD / "deb").glob("*.deb")
    assert "libgit2" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, root)
    return root / "usr"


def test_the_package_does_the_main_job(unpacked, tmp_path):
    does_the_main_job(unpacked, tmp_path / "demo")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_clone_installs_does_the_main_job_and_uninstalls(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    make = ["make", "-s", "-C", clone, f"PREFIX={prefix}", "CFLAGS=-O0", "WITHOUT=all"]
    run("git", "clone", "-q", "--depth=1", ROOT.as_uri(), clone)
    run(*make, f"-j{os.cpu_count()}", "install")
    shutil.rmtree(clone / "build")
    does_the_main_job(prefix, tmp_path / "demo")
    assert (prefix / "share" / "zsh" / "site-functions" / "_memcase").exists()
    run(*make, "uninstall")
    assert [path for path in prefix.rglob("*") if path.is_file() or "memcase" in path.name] == []


TYPED = {"qua": "quarantine", "quarantine --exc": "--excise", "mark inn": "innocent"}

# Only a line editor completes, so a second zsh is typed at through a terminal.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'memcase() { print -r "GOT $@[-1]."; }'
zpty -w shell "memcase $2"$'\t'
zpty -r shell line '*GOT [-a-z]*.*'
print -r $line
"""


@pytest.mark.parametrize(("typed", "word"), TYPED.items())
def test_zsh_completes(unpacked, typed, word):
    folder = unpacked / "share" / "zsh" / "vendor-completions"
    assert f"GOT {word}." in run("zsh", "-fc", ZSH, "-", folder, typed, timeout=60)


@pytest.mark.parametrize(("typed", "word"), TYPED.items())
def test_fish_completes(unpacked, tmp_path, typed, word):
    script = unpacked / "share" / "fish" / "vendor_completions.d" / "memcase.fish"
    asking = "source $argv[1]; complete --do-complete $argv[2]"
    env = os.environ | {"HOME": str(tmp_path)}
    offered = run("fish", "--no-config", "-c", asking, script, f"memcase {typed}", env=env)
    assert [line.split("\t")[0] for line in offered.splitlines()] == [word]
