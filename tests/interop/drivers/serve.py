"""Runs one product's driver for the tests: `serve.py MODULE CLASS`.

Each line of stdin is a JSON call, `[method, argument...]`, answered by one line with `result` or
`error`. A session runs from `open` to `close` in a child process. So every session is a freshly
started client, with no cache and no lock left over, while the slow imports are paid for once.

A driver is a class built from the store's folder. A memory is a dict with `key`, `text`, `tenant`
and `owner`, and once added also `id`.

    add(memory) -> id       update(memory, text) -> id       delete(memory)
    list() -> memories      search(memory) -> texts, best first      close()
"""

import importlib
import json
import os
import sys
from pathlib import Path


def answer(out, function, *args):
    try:
        reply = {"result": function(*args)}
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(reply), file=out, flush=True)
    return "result" in reply


def session(out, driver_class, folder):
    drivers = []
    if not answer(out, lambda: drivers.append(driver_class(Path(folder)))):
        return
    while line := sys.stdin.readline():
        method, *args = json.loads(line)
        if method == "close":
            drivers[0].close()
            return
        answer(out, getattr(drivers[0], method), *args)


def main():
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a product prints must not be taken for an answer
    driver_class = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
    while line := sys.stdin.readline():
        method, *args = json.loads(line)
        if method != "open":
            answer(out, lambda: None)
            continue
        if (child := os.fork()) == 0:
            session(out, driver_class, *args)
            os._exit(0)
        # Answered only now, so that the caller knows the client's process is gone.
        print(json.dumps({"result": os.waitpid(child, 0)[1]}), file=out, flush=True)


if __name__ == "__main__":
    main()
