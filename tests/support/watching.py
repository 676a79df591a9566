"""Runs `memcase watch --json`, and reads its events."""

import json
import queue
import signal
import subprocess
import threading


class Watch:
    """A context manager. `first` has the events before "ready"."""

    def __init__(self, program, folder, env, *options, prefix=()):
        self.process = subprocess.Popen(
            [*prefix, program, "watch", "--json", *options],
            cwd=folder,
            env=env,
            stdout=subprocess.PIPE,
        )
        self.events = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.events.put(json.loads(line))
        self.events.put(None)

    def until(self, event, patience=30, **fields):
        """The events up to the next one of this kind and with these values."""
        seen, wanted = [], {"event": event, **fields}.items()
        while not (seen and wanted <= seen[-1].items()):
            seen.append(self.events.get(timeout=patience))
            assert seen[-1], f"watch ended after {seen}"
        return seen

    def __enter__(self):
        try:
            self.first = self.until("ready", patience=120)[:-1]
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, failure, *_):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(30) == 0 or failure
