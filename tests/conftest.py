"""Fixtures for every suite, and the closing line of a run."""

import shutil
import subprocess
import sys
from collections import Counter

import pytest
from support.archive import POISON
from support.binary import ROOT, Memcase
from support.files import make_writable


@pytest.fixture
def memcase(tmp_path):
    """The real binary, run in this test's own empty folder."""
    return Memcase(tmp_path)


@pytest.fixture
def listed(memcase):
    """An archive that has no stores, and whose list has POISON."""
    memcase("init")
    memcase("invalidations", "add", "--text", POISON)


@pytest.fixture(scope="session")
def shared():
    """The reference stores, incident and corpora, which are kept beside the checkout."""
    folder = Memcase.shared_folder() or ROOT.parent / "shared"
    if not (folder / "incident").is_dir():
        pytest.skip("the reference data is absent; MEMCASE_SHARED names its folder")
    return folder


@pytest.fixture
def incident(shared, tmp_path):
    """A writable copy of the reference incident, as this test's own folder."""
    shutil.copytree(shared / "incident", tmp_path, dirs_exist_ok=True)
    make_writable(tmp_path)
    return tmp_path


@pytest.fixture
def demo(tmp_path):
    """The demo's poisoned estate, as this test's own folder."""
    subprocess.run([sys.executable, ROOT / "fixtures" / "demo" / "estate.py", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["chattr", "-R", "-i", tmp_path], capture_output=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Leaves three cases in four of each sampled test to the sweep."""
    seen = Counter()
    for item in items:
        if item.get_closest_marker("sampled") and not item.get_closest_marker("sweep"):
            if seen[item.function] % 4:
                item.add_marker("sweep")
            seen[item.function] += 1


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        count = {key: len(reporter.stats.get(key, [])) for key in ("passed", "failed", "error")}
        print(f"{count['passed']} passed, {count['failed'] + count['error']} failed")
