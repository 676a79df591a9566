"""Runs the commands of memcase-tutorial(7). As a program, it writes their output into the page
and the README."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "man" / "memcase-tutorial.7"
README = PAGE.parents[1] / "README.md"
# A command with its here-document, if any, and then what it prints.
STEP = re.compile(r"^\$ (.*<<'END'\n(?s:.*?)^END|.*)\n((?:(?!\$ |\.Ed).*\n)*)", re.M)
VARYING = re.compile(r"20\d\d-\d\d-\d\d(T[\d:.]+Z)?|\b[0-9a-f]{64}\b|\d+ days")


def steps():
    """Pairs of a command and its output."""
    return [
        (command, re.sub(r"^\\&", "", output, flags=re.M).replace("\\e", "\\"))
        for command, output in STEP.findall(PAGE.read_text())
    ]


def run(command, folder, path):
    env = {"PATH": path, "HOME": str(folder), "TMPDIR": os.environ.get("TMPDIR", "/tmp")}
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    output = subprocess.run(["sh", "-c", command], cwd=folder, env=env, **merged).stdout
    return output.replace(str(folder), "/home/you/practice")


def steady(output):
    """Less what differs from run to run, and in any order, as two streams may come."""
    return sorted(VARYING.sub("", output).splitlines())


def findings():
    """The part of the audit that the README shows."""
    command, output = next(step for step in steps() if step[0].startswith("memcase audit"))
    return f"$ {command}\n" + re.search(r"(?s)\d+ findings.*?\n(?=Could not|Next)", output)[0]


def main(binary):
    with tempfile.TemporaryDirectory() as folder:

        def fill(step):
            output = run(step[1], folder, f"{Path(binary).resolve().parent}:{os.defpath}")
            escaped = re.sub(r"^(?=[.'])", r"\\&", output.replace("\\", "\\e"), flags=re.M)
            return f"$ {step[1]}\n{escaped}"

        PAGE.write_text(STEP.sub(fill, PAGE.read_text()))
    place = r"(?s)(?<=<!-- audit -->\n```text\n).*?(?=```)"
    README.write_text(re.sub(place, lambda _: findings(), README.read_text(), count=1))


if __name__ == "__main__":
    main(sys.argv[1])
