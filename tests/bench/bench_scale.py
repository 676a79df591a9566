"""Audit, snapshot, trace and check at ten times the records. It needs 25 GB of disk."""

import shutil
import subprocess

import bench_audit
import bench_check
import bench_trace


def measure(bench, records):
    database = bench.database(records)
    folder = bench.scratch / "case"
    folder.mkdir()
    (folder / "poison.txt").write_text("\n".join(bench_check.poison(database, bench_check.LONG)))

    def prepare(*command):
        subprocess.run([bench.memcase, *command], cwd=folder, check=True, capture_output=True)

    def memcase(*command, **options):
        label = f"{command[0]}, {records:,} records"
        return bench.measure(label, [bench.memcase, *command], cwd=folder, ok=(0, 4), **options)

    costs = {"audit": bench_audit.audit(bench, f"audit, {records:,} records", database)}
    prepare("init", database)
    costs["snapshot"] = memcase("snapshot", repeat=1)
    costs["trace"] = memcase("trace", bench_trace.copied_record(database), repeat=1)
    prepare("invalidations", "add", "--scope=everywhere", "--texts=poison.txt")
    prepare("invalidations", "export", "poison.list")
    costs["check"] = memcase("check", database, "--list=poison.list")
    shutil.rmtree(folder)
    return costs


def run(bench):
    small, large = measure(bench, bench.records), measure(bench, 10 * bench.records)
    for name, cost in large.items():
        bench.at_most(f"{name}, CPU growth", cost.cpu / small[name].cpu, 12)
        bench.at_most(f"{name}, wall growth", cost.wall / small[name].wall, 12)
        bench.at_most(f"{name}, memory", cost.rss_mb, 1000 if name == "trace" else 2000, "MB")
