"""The gate, with 10,000 invalidated texts, against the writes of agent-memory-guard."""

import json
import subprocess

import corpus
import rivals

ENTRIES = 10_000
FIELDS = ("id", "tenant", "owner", "session", "kind", "source", "text")


def write_lines(path, count, seed):
    with open(path, "w") as file:
        for row in corpus.rows(count, seed):
            print(json.dumps(dict(zip(FIELDS, row, strict=False))), file=file)


def run(bench):
    def memcase(*args, **options):
        command = [bench.memcase, *args]
        subprocess.run(command, cwd=bench.scratch, check=True, capture_output=True, **options)

    writes = bench.records // 10
    write_lines(bench.scratch / "bad.jsonl", ENTRIES, seed=2)
    write_lines(bench.scratch / "writes.jsonl", writes, seed=1)
    ids = "\n".join(row[0] for row in corpus.rows(ENTRIES, seed=2))
    memcase("init", "bad.jsonl")
    memcase("invalidations", "add", "--yes", "--scope", "everywhere", "-", input=ids.encode())

    gate = bench.measure("gate", f"'{bench.memcase}' gate < writes.jsonl", cwd=bench.scratch)
    bench.note("writes a CPU second, start-up included", writes / gate.cpu, "")
    rivals.compare(bench, "agent-memory-guard", writes / gate.cpu, 3)
