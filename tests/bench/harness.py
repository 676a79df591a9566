"""Measuring for the benchmarks.

A benchmark is a file bench_NAME.py with a function `run(bench)`. It measures commands with
`bench.measure` and states each target with `bench.at_most` or `bench.at_least`. Targets for time
are ratios to a baseline measured in the same run, so they hold on any machine.
"""

import importlib
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import corpus

ROOT = Path(__file__).resolve().parents[2]
FULL_SIZE = 1_000_000
MEMCASE = ROOT / os.environ.get("MEMCASE_BUILD", "build") / "memcase"


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system, children included
    wall: float
    rss_mb: float  # the peak of the largest process

    def __str__(self):
        return f"{self.cpu:7.2f} s CPU {self.wall:7.2f} s wall {self.rss_mb:6.0f} MB"


def _measure_once(command, ok, stdout, options):
    if isinstance(command, str):
        command = ["sh", "-c", command]
    # GNU time, because a child of this process would inherit its peak memory.
    with (
        tempfile.NamedTemporaryFile("r") as peak,
        open(stdout or os.devnull, "wb") as out,
        tempfile.TemporaryFile() as errors,
    ):
        argv = ["time", "-q", "-f", "%M", "-o", peak.name, *map(str, command)]
        started = time.monotonic()
        child = subprocess.Popen(argv, stdout=out, stderr=errors, **options)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.monotonic() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in ok:
            errors.seek(0)
            message = errors.read().decode(errors="replace")
            raise RuntimeError(f"{command} exited with {child.returncode}:\n{message}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(peak.read()) / 1024)


class Bench:
    wants_rivals = True  # whether other tools are measured too

    def __init__(self, records, repeat, memcase=MEMCASE):
        self.records = records  # FULL_SIZE, unless --records asks for a quicker run
        self.repeat = repeat
        self.scratch = None  # while a benchmark runs: an empty folder, removed afterwards
        self.cache = Path(os.environ.get("MEMCASE_BENCH_DIR", ROOT / "build" / "bench"))
        self.memcase = memcase
        self.missed = []
        self.cache.mkdir(parents=True, exist_ok=True)

    def run(self, name):
        with tempfile.TemporaryDirectory(dir=self.cache, prefix=f"{name}-") as scratch:
            self.scratch = Path(scratch)
            importlib.import_module(f"bench_{name}").run(self)

    def cached(self, name, make):
        """The file or folder `name` in the cache; `make(path)` creates it if need be."""
        path = self.cache / name
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self.cache) as folder:
                make(Path(folder) / name)
                if not path.exists():
                    (Path(folder) / name).rename(path)
        return path

    def database(self, records=None):
        """A cached SQLite store of varied records (see corpus.py). Do not change it."""
        records = records or self.records
        name = f"memories-v{corpus.VERSION}-{records}.db"
        return self.cached(name, lambda path: corpus.write_database(path, records))

    def database_copy(self, name="memory.db", records=None):
        """A copy of that store in the scratch folder, for a benchmark that writes."""
        target = self.scratch / name
        target.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copyfile(self.database(records), target))

    def measure(self, label, command, *, ok=(0,), repeat=None, stdout=None, quiet=False, **options):
        """The least CPU and wall time of some runs of `command`, an argument list or a shell line.

        Pass repeat=1 if it changes something. Other options are those of subprocess.Popen.
        """
        runs = [_measure_once(command, ok, stdout, options) for _ in range(repeat or self.repeat)]
        cost = replace(min(runs, key=lambda run: run.cpu), wall=min(run.wall for run in runs))
        if not quiet:
            self.show(label, cost)
        return cost

    def latency(self, label, seconds):
        """A time of memcase's that the benchmark has taken itself."""
        self.note(label, seconds * 1000, "ms")

    def scan(self, database=None):
        """The usual baseline: the sqlite3 shell reading every row."""
        query = f"select * from {corpus.TABLE}"
        command = ["sqlite3", "-readonly", database or self.database(), query]
        return self.measure("full scan by sqlite3", command)

    def at_most(self, label, value, limit, unit="x"):
        self._judge(label, value, unit, f"<= {limit:g}", value <= limit)

    def at_least(self, label, value, limit, unit="x"):
        self._judge(label, value, unit, f">= {limit:g}", value >= limit)

    def note(self, label, value, unit="x"):
        """A figure that has no target."""
        self.show(label, f"{value:7.2f} {unit}")

    def skip(self, label, why):
        self.show(label, f"not measured: {why}")

    def show(self, label, result):
        print(f"  {label:<44}{result}", flush=True)

    def _judge(self, label, value, unit, target, met):
        verdict = "ok" if met else "MISSED"
        self.show(label, f"{value:7.2f} {unit:<5} target {target:<8} {verdict}")
        if not met:
            self.missed.append(label)
