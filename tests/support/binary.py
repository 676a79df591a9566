"""Runs the memcase binary."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("MEMCASE_BUILD", "build")
BINARY = BUILD / "memcase"


class Memcase:
    """`memcase("audit", path, exit=4)` checks the exit status and returns the finished process.

    `exit` is a status, a tuple of them, or None for any.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self.program = BINARY
        self.env = {
            key: value
            for key, value in os.environ.items()
            if key not in ("MEMCASE_ARCHIVE", "MEMCASE_MODEL")
        }
        self.env["XDG_CACHE_HOME"] = f"{self.folder}-cache"
        # A sanitizer's report must not pass for one of our own exit codes.
        self.env |= {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}

    @staticmethod
    def shared_folder():
        named = os.environ.get("MEMCASE_SHARED")
        return Path(named) if named else None

    def __call__(self, *args, exit=0, input="", env=None, cwd=None, timeout=120, **options):
        done = subprocess.run(
            [self.program, *map(str, args)],
            input=input if isinstance(input, bytes) else input.encode(),
            capture_output=True,
            cwd=cwd or self.folder,
            env=self.env | (env or {}),
            timeout=timeout,
            **options,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        allowed = exit if isinstance(exit, tuple) else (exit,)
        assert (
            exit is None or done.returncode in allowed
        ), f"memcase {args} gave {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
        return done

    def json(self, command, *args, **options):
        """The one JSON value that the command prints."""
        return json.loads(self(command, "--json", *args, **options).stdout)

    def lines(self, command, *args, **options):
        """The JSON values that the command prints, one a line."""
        printed = self(command, "--json", *args, **options).stdout
        return [json.loads(line) for line in printed.split("\n") if line]

    def records(self, *args, **options):
        return self.lines("records", *args, **options)
