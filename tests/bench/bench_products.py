"""Reading Chroma, and Mem0 on Qdrant, against each product's own listing of the same store."""

import os
import subprocess
from pathlib import Path

from harness import ROOT

SCRIPT = Path(__file__).with_name("products_own.py")


def run(bench):
    count = bench.records // 10
    environments = Path(os.environ.get("MEMCASE_INTEROP_DIR", ROOT / "build" / "interop"))
    subprocess.run([ROOT / "tests/interop/run", "--python", "-c", ""], check=True)
    own = [environments / "python/bin/python", SCRIPT]
    quiet = {"MEM0_TELEMETRY": "false", "ANONYMIZED_TELEMETRY": "False", "MEM0_DIR": bench.scratch}
    env = os.environ | {name: str(value) for name, value in quiet.items()}

    for product in ("chroma", "mem0"):

        def write(folder, product=product):
            subprocess.run([*own, "write", product, folder, str(count)], check=True, env=env)

        store = bench.cached(f"{product}-{count}", write)
        ours = bench.measure(
            f"{product}: memcase records", [bench.memcase, "records", "--json", store]
        )
        if not bench.wants_rivals:
            continue
        timing = bench.scratch / "seconds"
        listing = [*own, "list", product, store, count]
        bench.measure(
            f"{product}: its own listing, with start-up", listing, stdout=timing, env=env, repeat=1
        )
        seconds = float(timing.read_text())
        bench.note(f"{product}: of which opening and listing", seconds, "s")
        bench.at_least(f"{product}: times as fast", seconds / ours.wall, 5)
        bench.at_most(f"{product}: peak memory", ours.rss_mb, 200, "MB")
