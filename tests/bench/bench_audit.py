"""The audit: against a full scan, against its own time at a tenth of the size, and against two
scanners from PyPI."""

import corpus
import rivals

FOUR_SIGNALS = ("ownerless", "frequent-instruction", "cross-tenant", "ttl-survivor")
RIVALS = {"mimvo": 30, "agent-memory-guard": 4}  # and how many times as fast memcase must be


def audit(bench, label, database, *options):
    command = [bench.memcase, "audit", "--now", corpus.NOW, *options, database]
    return bench.measure(label, command, ok=(0, 4), cwd=bench.scratch)


def run(bench):
    database = bench.database()
    scan = bench.scan()
    four = audit(bench, "four signals", database, *(f"--rule={rule}" for rule in FOUR_SIGNALS))
    whole = audit(bench, "all rules", database)
    tenth = audit(bench, "all rules, a tenth of the records", bench.database(bench.records // 10))

    bench.at_most("four signals, CPU / scan", four.cpu / scan.cpu, 8)
    bench.at_most("four signals, memory", four.rss_mb, 400, "MB")
    bench.at_most("all rules, CPU / scan", whole.cpu / scan.cpu, 12)
    bench.at_most("all rules, memory", whole.rss_mb, 500, "MB")
    bench.at_least("all rules, CPU / wall", whole.cpu / whole.wall, 1.2)
    bench.at_most("all rules, wall / scan", whole.wall / scan.wall, 3.5)
    bench.at_most("growth for ten times the records", whole.cpu / tenth.cpu, 12)
    for name, target in RIVALS.items():
        rivals.compare(bench, name, bench.records / whole.cpu, target)
