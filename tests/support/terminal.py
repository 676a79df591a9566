"""Drives `memcase tui` in a tmux server of its own."""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from .binary import BINARY

PATIENCE = 60


class Terminal:
    def __init__(self, folder, *args, size=(80, 24), env=None):
        self.sockets = tempfile.TemporaryDirectory()
        self.env = {k: v for k, v in os.environ.items() if k not in ("MEMCASE_ARCHIVE", "TMUX")}
        self.env |= {"LANG": "C.UTF-8", "SHELL": "/bin/sh"} | (env or {})
        command = shlex.join([str(BINARY), "tui", *map(str, args)])
        script = f'trap : INT; stty -g; {command}; echo "exit $?"; stty -g; echo over; sleep 600'
        options = ("-x", size[0], "-y", size[1], "-c", folder, "-PF", "#{pane_pid} #{pane_tty}")
        self.shell, self.tty = self.tmux("new", "-d", *options, script).split()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # A sanitized build that is hung up on while it exits can be left spinning.
        with contextlib.suppress(IndexError, OSError):
            if os.path.samefile(f"/proc/{(pid := self.pid())}/exe", BINARY):
                os.kill(pid, signal.SIGKILL)
        self.tmux("kill-server")
        self.sockets.cleanup()

    def tmux(self, *args):
        command = ["tmux", "-u", "-f", os.devnull, "-S", f"{self.sockets.name}/s", *map(str, args)]
        return subprocess.run(
            command, env=self.env, check=True, capture_output=True
        ).stdout.decode()

    def screen(self, *options):
        """A whole frame, drawn after the last key. A frame reaches tmux in many pieces, and a busy
        machine may pause the interface between any two."""
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.tmux("capture-pane", "-p", *options)
            if self.rests() and screen == self.tmux("capture-pane", "-p", *options):
                return screen
            assert time.monotonic() < deadline, f"the interface does not rest at\n{screen}"
            time.sleep(0.01)

    def rests(self):
        """Whether the pane's program sleeps, with no key to read."""
        with open(os.open(self.tty, os.O_RDONLY | os.O_NOCTTY)) as keys:
            if select.select([keys], [], [], 0)[0]:
                return False
        with contextlib.suppress(IndexError, FileNotFoundError, ProcessLookupError):
            return "\nState:\tS" in Path(f"/proc/{self.pid()}/status").read_text()
        return False

    def wait(self, text="", *, idle=True):
        """The screen, once it shows `text` and, unless told otherwise, no work is under way."""
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.screen()
            if text in screen and screen.strip() and not (idle and "working " in screen):
                return screen
            assert time.monotonic() < deadline, f"no {text!r} in\n{screen}"
            time.sleep(0.02)

    def press(self, *keys, until="", idle=True):
        self.tmux("send-keys", *keys)
        return self.wait(until, idle=idle)

    def approve(self, *keys, until, reason="why not"):
        """Starts a change and says yes to it. Returns the screen with its plan."""
        plan = self.press(*keys, until="Reason, for the ledger:")
        self.press(reason, "Enter", until="Go ahead? [y/N]")
        self.press("y", until=until)
        return plan

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def pid(self):
        return int(Path(f"/proc/{self.shell}/task/{self.shell}/children").read_text().split()[0])
