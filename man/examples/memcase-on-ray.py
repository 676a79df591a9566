#!/usr/bin/env python3
"""Runs `memcase check` or `memcase model index` in shards on a Ray cluster, and merges them here.

    memcase-on-ray.py --shards 16 --parts /shared/parts --receipt checked.txt -- \\
        check s3://backups/agent --list /shared/poison.list

Each node needs the same memcase on its PATH, and this folder, the parts and the backups under the
same paths. RAY_ADDRESS names the cluster. The exit status is that of the merge.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

import ray

# `model index` writes its part, and exits with 3, if it could read a store only in part.
PART_WRITTEN = (0, 3)


def run_shard(command: list[str], folder: str) -> tuple[int, str]:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    return done.returncode, done.stdout + done.stderr


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shards", type=int, required=True, help="how many parts to make")
    parser.add_argument("--parts", required=True, help="a folder that every node can write")
    parser.add_argument("--cpus", type=int, default=1, help="how many each shard reserves")
    parser.add_argument("--receipt", help="of the merged check")
    parser.add_argument("--key", help="signs the receipt; only this machine needs it")
    parser.add_argument("words", nargs="+", help="the command, without `memcase`")
    args = parser.parse_args()
    command = ["memcase", *args.words]

    # Ray reports a lost node on standard output, which is kept for the merge's result.
    result = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    ray.init(address=os.environ.get("RAY_ADDRESS", "auto"))
    # A shard can be run again safely, so Ray may move one whose node has died.
    task = ray.remote(num_cpus=args.cpus, max_retries=5)(run_shard)
    running = [
        task.remote([*command, f"--shard={k}/{args.shards}", f"--parts={args.parts}"], os.getcwd())
        for k in range(1, args.shards + 1)
    ]
    outcomes: list[tuple[int, str]] = ray.get(running)
    ray.shutdown()
    for _, said in outcomes:
        sys.stderr.write(said)
    if any(status not in PART_WRITTEN for status, _ in outcomes):
        print("A shard failed, so nothing is merged.", file=sys.stderr)
        return 1

    given = {"merge": args.parts, "receipt": args.receipt, "key": args.key}
    options = [f"--{name}={value}" for name, value in given.items() if value]
    return subprocess.run([*command, *options], stdout=result).returncode


if __name__ == "__main__":
    sys.exit(main())
