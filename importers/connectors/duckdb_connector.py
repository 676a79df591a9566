#!/usr/bin/env python3
"""DuckDB, and Parquet through it. The location is a database, or a Parquet file or folder."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from memcase_connector import (
    Line,
    Row,
    Store,
    key_column,
    line_of,
    private_copy,
    replace,
    serve,
    settle,
)

DRAFT = ".memcase-draft"


def quoted(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, 2 * mark) + mark


def literal(path: Path) -> str:
    return quoted(str(path), "'")


def head_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(12)


def log_of(path: Path) -> Path:
    return path.with_name(path.name + ".wal")


def connect() -> Any:
    """The store is attached beside an empty database, so that none of its macros is in scope."""
    import duckdb

    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config=settings)


def attach(path: Path, *options: str) -> Any:
    db = connect()
    db.execute(f"ATTACH {literal(path)} AS store ({', '.join(('TYPE duckdb', *options))})")
    return db


def source_of(schema: str, name: str) -> str:
    return f"store.{quoted(schema)}.{quoted(name)}"


def generated_columns(db: Any, source: str) -> set[str]:
    """Before 2.0, DuckDB does not tell."""
    found = db.execute("FROM duckdb_columns() WHERE database_name = 'store'")
    names = [name for name, *_ in found.description]
    columns = (dict(zip(names, row, strict=True)) for row in found.fetchall())
    return {
        column["column_name"]
        for column in columns
        if column.get("is_generated")
        and source_of(column["schema_name"], column["table_name"]) == source
    }


class Table:
    def __init__(self, db: Any, source: str) -> None:
        self.db, self.source = db, source
        described = db.execute(f"DESCRIBE SELECT * FROM {source}").fetchall()
        # They follow from the other columns, and cannot be written.
        generated = generated_columns(db, source)
        # JSON is kept as the text that it is.
        self.types = {
            name: "VARCHAR" if kind == "JSON" else kind
            for name, kind, *_ in described
            if name not in generated
        }
        self.key = key_column(self.types)

    def rows(self, handle: str = "0") -> Iterator[tuple[int, Row]]:
        cells = (
            f"{quoted(name)} := {quoted(name)}::{'VARCHAR' if is_wide(kind) else kind}"
            for name, kind in self.types.items()
        )
        found = self.db.execute(
            f"SELECT {handle}, to_json(struct_pack({', '.join(cells)})) FROM {self.source}"
        )
        while batch := found.fetchmany(1000):
            yield from ((place, json.loads(row)) for place, row in batch)

    def change(self, edits: Iterable[Line]) -> None:
        edits = list(edits)
        going, coming = settle(self.rows("rowid"), edits, self.key)
        shape = ", ".join(f"{quoted(name)} {kind}" for name, kind in self.types.items())
        places = iter(going)
        removed = []
        for edit in edits:
            was, row = edit.get("was"), edit.get("row")
            if row is None:
                removed.append(next(places))
                continue
            new = f"(SELECT unnest($1::JSON::STRUCT({shape}))) AS new"
            if was is None:
                self.db.execute(f"INSERT INTO {self.source} BY NAME FROM {new}", [json.dumps(row)])
                continue
            changed = [quoted(name) for name in row if row[name] != was[name]] or [
                quoted(next(iter(row)))
            ]
            cells = ", ".join(f"{name} = new.{name}" for name in changed)
            self.db.execute(
                f"UPDATE {self.source} AS old SET {cells} FROM {new} WHERE old.rowid = $2",
                [json.dumps(row), next(places)],
            )
        self.db.execute(
            f"DELETE FROM {self.source} WHERE rowid IN (FROM unnest(?::BIGINT[]))", [removed]
        )


def is_wide(kind: str) -> bool:
    """Whether a JSON number would lose some of its digits."""
    return kind.startswith(("DECIMAL", "HUGEINT", "UHUGEINT")) and "[" not in kind


def tables_in(db: Any) -> dict[str, str]:
    """By name: how to refer to it. The tables of full-text indexes hold only words."""
    found = db.execute(
        "SELECT schema_name, table_name FROM duckdb_tables() "
        "WHERE database_name = 'store' AND NOT starts_with(schema_name, 'fts_') ORDER BY 1, 2"
    ).fetchall()
    return {
        name if schema == "main" else f"{schema}.{name}": source_of(schema, name)
        for schema, name in found
    }


def pattern_of(path: Path) -> str:
    return "".join(f"[{c}]" if c in "*?[" else c for c in str(path))


def parquet_source(path: Path) -> str:
    return f"read_parquet({literal(Path(pattern_of(path)))}, hive_partitioning = false)"


def stored_forms(db: Any, path: Path) -> dict[str, list[str]]:
    """By column: for each of its leaves, what readers tell apart and DuckDB's types do not."""
    nodes = db.execute(
        "SELECT name, num_children, type, type_length, converted_type, logical_type "
        "FROM parquet_schema(?)",
        [pattern_of(path)],
    ).fetchall()
    forms: dict[str, list[str]] = {}
    due = 0
    for name, children, physical, length, converted, logical in nodes[1:]:
        if not due:
            leaves, due = forms.setdefault(name, []), 1
        due += (children or 0) - 1
        if children:
            continue
        if unit := re.search(
            r"(Milli|Micro|Nano)Seconds|_(MILLI|MICRO)S", f"{logical} {converted}"
        ):
            leaves.append(f"{(unit[1] or unit[2]).lower()}seconds")
        elif physical == "FIXED_LEN_BYTE_ARRAY" and converted != "DECIMAL":
            leaves.append(f"{length} bytes")
        else:
            leaves.append("INT96" if physical == "INT96" else "plain")
    return forms


def as_stored(name: str, kind: str, forms: list[str]) -> str:
    """DuckDB reads a time in milliseconds as one in microseconds."""
    if "milliseconds" not in forms or "microseconds" in forms:
        return quoted(name)
    kind = re.sub(r"\bTIMESTAMP(?=[\[,)]|$)", "TIMESTAMP_MS", kind)
    return f"{quoted(name)}::{kind} AS {quoted(name)}"


def change_parquet(path: Path, edits: Iterable[Line]) -> None:
    db, draft = connect(), path.with_name(path.name + DRAFT)
    before = path.stat()
    db.execute(f"CREATE TABLE rows AS FROM {parquet_source(path)}")
    table, forms = Table(db, "rows"), stored_forms(db, path)
    table.change(edits)
    cells = ", ".join(
        as_stored(name, kind, own)
        for (name, kind), own in zip(table.types.items(), forms.values(), strict=True)
    )
    notes = db.execute(
        "SELECT key::VARCHAR, value::VARCHAR FROM parquet_kv_metadata(?)", [pattern_of(path)]
    )
    pairs = [
        quoted(name, "'") + ": " + quoted(value, "'") + "::BLOB" for name, value in notes.fetchall()
    ]
    kept = f", KV_METADATA {{{', '.join(pairs)}}}" if pairs else ""
    # Otherwise a column that has no null today is written as one that never may.
    db.execute("SET disabled_optimizers = 'statistics_propagation'")
    db.execute(f"COPY (SELECT {cells} FROM rows) TO {literal(draft)} (FORMAT parquet{kept})")
    for (name, old), new in zip(forms.items(), stored_forms(db, draft).values(), strict=True):
        if old != new:
            draft.unlink()
            raise RuntimeError(
                f"this DuckDB would change the type of the column {name} in {path}, "
                f"from {', '.join(old)} to {', '.join(new)}"
            )
    if Table(db, parquet_source(draft)).types != table.types:
        draft.unlink()
        raise RuntimeError(f"this DuckDB would change the columns of {path}")
    replace(draft, path, before)


class Duck(Store):
    @staticmethod
    def claim(path: Path) -> list[Path]:
        if head_of(path)[8:] == b"DUCK":
            return [path, log_of(path)]
        is_milvus = (path / "partitions").is_dir() and (path / "manifest.json").exists()
        is_set = path.is_dir() and any(path.rglob("*.parquet")) and not is_milvus
        return [path] if is_set or head_of(path).startswith(b"PAR1") else []

    def parquet_files(self) -> dict[str, Path]:
        """Empty for a database."""
        if not self.claim(self.path):
            raise FileNotFoundError(f"there is no DuckDB database or Parquet file at {self.path}")
        if self.path.is_dir():
            return {str(p.relative_to(self.path)): p for p in sorted(self.path.rglob("*.parquet"))}
        return {"rows": self.path} if head_of(self.path).startswith(b"PAR1") else {}

    def rows(self, past: bool) -> Iterator[Line]:
        import duckdb

        if files := self.parquet_files():
            db, sources = connect(), {name: parquet_source(path) for name, path in files.items()}
        else:
            # The agent's lock keeps a reader out, and a reader's would keep the agent out.
            db = attach(private_copy(self.path, log_of(self.path)))
            db.execute("SET enable_external_access = false")
            sources = tables_in(db)
        for name, source in sources.items():
            try:
                table = Table(db, source)
                yield from (line_of(name, row, table.key) for _, row in table.rows())
            except duckdb.Error as error:
                yield {"unread": f"table {name}: {error}"}

    def change(self, table: str, edits: Iterable[Line]) -> None:
        if files := self.parquet_files():
            change_parquet(files[table], edits)
            return
        with attach(self.path) as db:
            db.execute("SET enable_external_access = false")
            db.begin()
            Table(db, tables_in(db)[table]).change(edits)
            db.commit()

    def scrub(self) -> None:
        if self.parquet_files():
            return
        draft = self.path.with_name(self.path.name + DRAFT)
        for leftover in (draft, log_of(draft)):
            leftover.unlink(missing_ok=True)
        with attach(self.path) as db:
            db.execute("CHECKPOINT store")
            query = "SELECT tags FROM duckdb_databases() WHERE database_name = 'store'"
            version = quoted(db.execute(query).fetchone()[0]["storage_version"].rstrip("+"), "'")
            db.execute(f"ATTACH {literal(draft)} AS draft (TYPE duckdb, STORAGE_VERSION {version})")
            db.execute("COPY FROM DATABASE store TO draft; DETACH draft")
            replace(draft, self.path)


if __name__ == "__main__":
    serve(Duck)
