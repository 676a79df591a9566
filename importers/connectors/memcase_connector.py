"""What the connectors share: the protocol of memcase-connector(5), and rows of Arrow as JSON."""

from __future__ import annotations

import base64
import json
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

Row = dict[str, Any]
Line = dict[str, Any]
Handle = TypeVar("Handle")

KEY_COLUMNS = ("id", "_id", "pk", "uuid", "memory_id", "doc_id")


class ConflictError(Exception):
    """A row is not as memcase last saw it."""


class Store:
    """One store. The client's library is imported only once a request needs it."""

    def __init__(self, location: str) -> None:
        self.path = Path(location)

    @staticmethod
    def claim(path: Path) -> list[Path]:
        """The store that `path` is a part of, and then its files outside it; or nothing."""
        raise NotImplementedError

    def rows(self, past: bool) -> Iterator[Line]:
        raise NotImplementedError

    def change(self, table: str, edits: Iterable[Line]) -> None:
        """Each edit has the row that "was" there, the "row" that is to be, or both."""
        raise NotImplementedError

    def scrub(self) -> None:
        raise NotImplementedError


def canonical(row: Row) -> str:
    return json.dumps(row, sort_keys=True)


def key_column(columns: Iterable[str]) -> str | None:
    names = {name.lower(): name for name in columns}
    return next((names[name] for name in KEY_COLUMNS if name in names), None)


def line_of(table: str, row: Row, key: str | None) -> Line:
    return {"table": table, "key": row[key] if key else None, "row": row}


def settle(
    present: Iterable[tuple[Handle, Row]], edits: Iterable[Line], key: str | None
) -> tuple[list[Handle], list[Row]]:
    """The handles of the rows that go, and the rows that come. Raises if any has changed."""
    handles: dict[str, list[Handle]] = defaultdict(list)
    keys = set()
    for handle, row in present:
        handles[canonical(row)].append(handle)
        keys.add(json.dumps(row[key]) if key else None)
    going, coming = [], []
    for edit in edits:
        was, new = edit.get("was"), edit.get("row")
        if was is not None and not handles[canonical(was)]:
            raise ConflictError("a row has just been changed")
        if was is None and key and new is not None and json.dumps(new[key]) in keys:
            raise ConflictError("a row with that key has been written since")
        if was is not None:
            going.append(handles[canonical(was)].pop())
        if new is not None:
            coming.append(new)
    return going, coming


def stamp(paths: Iterable[Path]) -> list[tuple[Path, int, int]]:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sorted((file, file.stat().st_size, file.stat().st_ctime_ns) for file in files)


def private_copy(path: Path, *beside: Path) -> Path:
    """A copy of one instant's state, in the folder that memcase removes afterwards."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    for _ in range(5):
        folder = Path(tempfile.mkdtemp())
        try:
            before = stamp((path, *beside))
            for part in filter(Path.exists, (path, *beside)):
                if part.is_dir():
                    shutil.copytree(part, folder / part.name, copy_function=shutil.copyfile)
                else:
                    shutil.copyfile(part, folder / part.name)
            if stamp((path, *beside)) == before:
                for inner, _, _ in os.walk(folder):
                    Path(inner).chmod(0o700)
                return folder / path.name
        except FileNotFoundError:
            pass
        shutil.rmtree(folder)
    raise RuntimeError("it is written faster than it can be copied")


def replace(draft: Path, path: Path, as_of: os.stat_result | None = None) -> None:
    """Puts `draft` in the place of `path`, with its mode and owner. `as_of` is for a file that no
    lock guards: it must not have been written since."""
    shutil.copymode(path, draft)
    if os.geteuid() == 0:
        os.chown(draft, path.stat().st_uid, path.stat().st_gid)
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    if as_of and path.stat().st_ctime_ns != as_of.st_ctime_ns:
        draft.unlink()
        raise RuntimeError(f"{path} was written meanwhile")
    draft.replace(path)


def spelled_type(kind: Any) -> Any:
    """The Arrow type with text in the place of times and decimals, which a cast spells exactly."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(spelled_type(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(spelled_type(kind.value_type))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_decimal(kind):
        return pa.string()
    if pa.types.is_time32(kind):
        return pa.int32()
    return pa.int64() if pa.types.is_temporal(kind) else kind


def spelled(table: Any) -> Any:
    import pyarrow as pa

    return pa.schema([field.with_type(spelled_type(field.type)) for field in table])


def to_json(value: Any) -> Any:
    """Bytes become {"base64": ...}."""
    if isinstance(value, bytes):
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, dict):
        return {str(name): to_json(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple) and not (value and isinstance(value[0], float)):
        return [to_json(inner) for inner in value]
    return value


def from_json(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"base64"}:
        return base64.b64decode(value["base64"])
    if isinstance(value, dict):
        return {name: from_json(inner) for name, inner in value.items()}
    return [from_json(inner) for inner in value] if isinstance(value, list) else value


def rows_of(batch: Any) -> list[Row]:
    """Of an Arrow table or batch."""
    return [to_json(row) for row in batch.cast(spelled(batch.schema)).to_pylist()]


def table_of(rows: list[Row], schema: Any) -> Any:
    import pyarrow as pa

    return pa.Table.from_pylist([from_json(row) for row in rows], spelled(schema)).cast(schema)


def answer(kind: type[Store], location: str, request: Line) -> Iterator[Line]:
    store, what = kind(location), request.get("op")
    if what == "describe":
        yield {"protocol": 1, "can": ["list", "remove", "put", "scrub", "claim"]}
    elif what == "list":
        yield from store.rows(bool(request.get("past")))
    elif what in ("remove", "put"):
        store.change(request["table"], request["edits"])
    elif what == "scrub":
        store.scrub()
    elif what == "claim":
        for found in filter(None, (kind.claim(Path(path)) for path in request["paths"])):
            yield {"store": str(found[0]), "files": [str(path) for path in found[1:]]}
    else:
        raise ValueError(f"there is no request {what!r}")


def serve(kind: type[Store]) -> None:
    if len(sys.argv) != 2:
        sys.exit(f"{Path(sys.argv[0]).name} is run by memcase; see memcase-connector(5)")
    # What a client prints must not be taken for an answer.
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for request in sys.stdin:
        try:
            for line in answer(kind, sys.argv[1], json.loads(request)):
                print(json.dumps(line, separators=(",", ":")), file=out)
            print('{"done":true}', file=out, flush=True)
        except Exception as error:
            cause = str(error) or type(error).__name__
            if isinstance(error, ImportError):
                cause += "; run memcase with the agent's own Python first on PATH"
            failure = {"error": cause, "conflict": isinstance(error, ConflictError)}
            print(json.dumps(failure), file=out, flush=True)
            return
