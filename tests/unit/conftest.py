"""Lets pytest run each case of the GLib test programs in this folder."""

import subprocess

import pytest
from support.binary import BUILD, ROOT


class Program(pytest.File):
    def collect(self):
        program = BUILD / "tests" / "unit" / self.path.stem
        listing = subprocess.run([program, "-l"], capture_output=True, text=True, check=True)
        for line in listing.stdout.splitlines():
            if line.startswith(("/", "# /")):
                yield Case.from_parent(self, name=line.removeprefix("# "), program=program)


class Case(pytest.Item):
    def __init__(self, *, program, **options):
        super().__init__(**options)
        self.program = program

    def runtest(self):
        done = subprocess.run([self.program, "-p", self.name], capture_output=True, cwd=ROOT)
        if done.returncode:
            pytest.fail((done.stdout + done.stderr).decode(errors="replace"), pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name


def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".c" and file_path.name.startswith("test_"):
        return Program.from_parent(parent, path=file_path)
    return None
