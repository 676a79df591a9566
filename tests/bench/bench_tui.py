"""The interface on a large case against a small one: first screen, key presses, memory, idling."""

import json
import os
import pty
import select
import sqlite3
import statistics
import subprocess
import termios
import time
from contextlib import closing
from pathlib import Path

import corpus

SMALL = 3000
KEYS = "jjkGkgj\tjk\t" * 20


def make_case(bench, records):
    """A store in which every tenth record is a finding of its own."""
    database = bench.database_copy(f"{records}/memory.db", records)
    with closing(sqlite3.connect(database)) as db, db:
        db.execute(
            f"update {corpus.TABLE} set content = content || char(8238) || hex(randomblob(8)) "
            "where rowid % 10 = 0"
        )
    subprocess.run(
        [bench.memcase, "init", "memory.db"], cwd=database.parent, check=True, capture_output=True
    )
    return database.parent


class Session:
    def __init__(self, bench, folder):
        self.fd, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        self.started = time.perf_counter()
        env = os.environ | {"TERM": "vt100"}
        self.process = subprocess.Popen(
            [bench.memcase, "tui"], cwd=folder, env=env, stdin=theirs, stdout=theirs
        )
        os.close(theirs)

    def read_until(self, text):
        seen = b""
        while text not in seen:
            seen += os.read(self.fd, 65536)

    def drain(self, quiet):
        while select.select([self.fd], [], [], quiet)[0]:
            os.read(self.fd, 65536)

    def press(self, key):
        """Seconds until the screen starts to change, or None if it does not."""
        started = time.perf_counter()
        os.write(self.fd, key.encode())
        changed = select.select([self.fd], [], [], 0.1)[0]
        took = time.perf_counter() - started
        self.drain(0.005)
        return took if changed else None

    def heap_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) / 1024

    def cpu_seconds(self):
        """Of the interface, the children that it has now, and those that have ended."""
        pid = self.process.pid
        pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        running = sum(int(Path(f"/proc/{n}/schedstat").read_text().split()[0]) for n in pids)
        ended = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[15:17]))
        return running / 1e9 + ended / os.sysconf("SC_CLK_TCK")

    def idle_minute(self, seconds=6):
        self.drain(1)
        before = self.cpu_seconds()
        time.sleep(seconds)
        return (self.cpu_seconds() - before) * 60 / seconds

    def close(self):
        os.write(self.fd, b"Q")
        while self.process.poll() is None and select.select([self.fd], [], [], 0.1):
            try:
                self.drain(0.01)
            except OSError:
                self.process.wait()
        os.close(self.fd)


def measure(bench, records):
    folder = make_case(bench, records)
    audit = subprocess.run([bench.memcase, "audit", "--json"], cwd=folder, capture_output=True)
    findings = len(json.loads(audit.stdout)["findings"])
    firsts = []
    for _ in range(7):
        session = Session(bench, folder)
        session.read_until(b"not frozen")
        firsts.append(time.perf_counter() - session.started)
        session.close()
    session = Session(bench, folder)
    session.read_until(b" high")
    session.drain(1)
    session.press("2")
    presses = [took for took in map(session.press, KEYS) if took]
    figures = min(firsts), statistics.median(presses), session.heap_mb(), session.idle_minute()
    session.close()
    bench.latency(f"first screen, {records} records", figures[0])
    bench.latency(f"key press, {records} records", figures[1])
    bench.note(f"findings in {records} records", findings, "")
    return figures


def run(bench):
    small, large = measure(bench, SMALL), measure(bench, bench.records)
    bench.at_most("first screen, large / small", large[0] / small[0], 2)
    bench.at_most("key press, large / small", large[1] / small[1], 2)
    bench.at_most("heap of the interface", large[2], 100, "MB")
    bench.at_most("CPU of an idle minute", large[3], 0.1, "s")
