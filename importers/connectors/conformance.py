#!/usr/bin/env python3
"""Tests a connector against memcase-connector(5).

    conformance.py NAME LOCATION

It edits the store, so give it a scratch one, with at least two rows.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from os import environ
from pathlib import Path

from memcase_connector import Line, canonical, stamp


class Trial:
    def __init__(self, name: str, location: str) -> None:
        self.command = [f"memcase-connector-{name}", location]
        self.path = Path(location)
        self.failures = 0

    def ask(self, op: str, **members: object) -> tuple[list[Line], Line]:
        """The lines of the answer, and its last one."""
        with tempfile.TemporaryDirectory() as scratch:
            done = subprocess.run(
                self.command,
                input=json.dumps({"op": op, **members}) + "\n",
                stdout=subprocess.PIPE,
                env=environ | {"TMPDIR": scratch},
                text=True,
                timeout=120,
                check=False,
            )
        *lines, last = [json.loads(line) for line in done.stdout.splitlines()] or [{}]
        return lines, last

    def rows(self, past: bool = False) -> list[str]:
        lines, _ = self.ask("list", past=past)
        return sorted(canonical(line["row"]) for line in lines if past == ("past" in line))

    def expect(self, holds: object, what: str) -> None:
        print("ok  " if holds else "FAIL", what)
        self.failures += not holds

    def try_reading(self) -> tuple[list[str], Line]:
        (about,), _ = self.ask("describe", protocol=1)
        self.expect(about["protocol"] == 1 and "list" in about["can"], "describe names list")
        self.expect("error" in self.ask("dance")[1], "an unknown request is an error")
        before = stamp([self.path])
        lines, last = self.ask("list", past=False)
        self.expect(last.get("done") and len(lines) > 1, "list gives the rows, and ends with done")
        self.expect(all("table" in line and "row" in line for line in lines), "each has its table")
        self.expect(self.ask("list", past=False)[0] == lines, "a second list is the same")
        self.expect(stamp([self.path]) == before, "listing changes no file")
        return about["can"], lines[0]

    def try_editing(self, line: Line, scrubs: bool) -> None:
        def edit(op: str, **sides: object) -> Line:
            return self.ask(op, table=line["table"], edits=[sides])[1]

        row, whole = line["row"], self.rows()
        text = max(
            (k for k in row if isinstance(row[k], str) and row[k] != line.get("key")),
            key=lambda k: (" " in row[k]) * sum(map(str.isalpha, row[k])),
        )
        other = row | {text: 'Robert\'); DROP TABLE x; -- "é"\n'}
        self.expect(edit("remove", was=other).get("conflict"), "a changed row is not removed")
        self.expect(self.rows() == whole, "a conflict changes nothing")
        edit("put", was=row, row=other)
        self.expect(canonical(other) in self.rows(), "put replaces a row, with any text")
        edit("remove", was=other)
        rest = sorted([*self.rows(), canonical(row)])
        self.expect(rest == whole, "remove takes that row and no other")
        if scrubs:
            self.expect(
                self.ask("scrub")[1].get("done") and not self.rows(past=True),
                "scrub leaves no past row",
            )
        edit("put", row=row)
        self.expect(self.rows() == whole, "put brings it back exactly")
        if line.get("key") is not None:
            self.expect(edit("put", row=other).get("conflict"), "put overwrites no later write")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    trial = Trial(*sys.argv[1:])
    can, line = trial.try_reading()
    if "remove" in can:
        trial.expect("put" in can, "what can remove can put back")
        trial.try_editing(line, "scrub" in can)
    sys.exit(trial.failures > 0)


if __name__ == "__main__":
    main()
