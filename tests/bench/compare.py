"""A benchmark's memcase commands, as ratios to those of another build.

Each build goes through the benchmark in a thread and a folder of its own. Only one runs at a time,
and they take turns at each command, so that a slow spell of the machine falls on both.
"""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import Bench, Cost

LIMIT = 1.1
# By a label's first word: the work that is allowed a proof which the first release did not make.
LIMITS = {"quarantine": 1.3, "check,": 1.25}
NOISE = 0.005  # seconds by which two starts of one program differ


class Contender(Bench):
    """Runs benchmarks in silence, and keeps the least time of each memcase command."""

    wants_rivals = False

    def __init__(self, records, memcase):
        super().__init__(records, 1, memcase)
        self.best = {}
        self.other, self.turn, self.finished = None, None, False  # see run_both()

    def run_beside(self, other, name):
        self.other = other
        self.turn.acquire()
        try:
            self.run(name)
        finally:
            self.finished = True
            other.turn.release()

    def give_way(self):
        if not self.other.finished:
            self.other.turn.release()
            self.turn.acquire()

    def measure(self, label, command, **options):
        if str(self.memcase) not in str(command):
            return Cost(math.nan, math.nan, math.nan)
        self.give_way()
        cost = super().measure(label, command, **options | {"repeat": 1})
        self.latency(label, cost.cpu)
        return cost

    def latency(self, label, seconds):
        self.best[label] = min(seconds, self.best.get(label, math.inf))
        self.give_way()

    def show(self, label, result):
        pass


def run_both(name, first, second):
    first.turn, second.turn = threading.Semaphore(1), threading.Semaphore(0)
    first.finished = second.finished = False
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Contender.run_beside, (first, second), (second, first), (name, name)))


def run(bench, name, base_program):
    base, own = Contender(bench.records, base_program), Contender(bench.records, bench.memcase)
    for number in range(bench.repeat):
        run_both(name, *((own, base) if number % 2 else (base, own)))
    for label, seconds in own.best.items():
        before = base.best[label]
        limit = LIMITS.get(label.split()[0], LIMIT)
        met = seconds <= max(before * limit, before + NOISE)
        times = f"{seconds:8.3f} s / {before:8.3f} s = {seconds / before:5.2f} x"
        bench.show(label, f"{times} target <= {limit:g} {'ok' if met else 'MISSED'}")
        if not met:
            bench.missed.append(label)
