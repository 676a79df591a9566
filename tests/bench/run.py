"""Runs the benchmarks, printing each target beside its result. Exits 1 if one is missed."""

import argparse
import shutil
import sys
from pathlib import Path

import compare
from harness import FULL_SIZE, Bench

ON_REQUEST = {"scale"}


def main():
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(known)}")
    parser.add_argument("--records", type=int, default=FULL_SIZE, help="size of the main store")
    parser.add_argument("--repeat", type=int, default=3, help="runs to take the best of")
    parser.add_argument("--base", type=Path, help="another build of memcase to compare with")
    args = parser.parse_args()
    for name in set(args.names) - set(known):
        parser.error(f"there is no benchmark named {name}")
    for tool in ("time", "sqlite3"):
        if not shutil.which(tool):
            sys.exit(f"the benchmarks need the package {tool}")

    bench = Bench(args.records, args.repeat)
    if args.records != FULL_SIZE and not args.base:
        print(f"The targets are set for {FULL_SIZE:,} records; this run has {args.records:,}.")
    for name in args.names or [name for name in known if name not in ON_REQUEST]:
        print(name, flush=True)
        if args.base:
            compare.run(bench, name, args.base.resolve())
        else:
            bench.run(name)
    print(f"{len(bench.missed)} targets missed")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
