#!/usr/bin/env python3
"""LanceDB, and CrewAI's memory in it. The location is a table's folder, or the one around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

from memcase_connector import (
    Line,
    Row,
    Store,
    canonical,
    key_column,
    line_of,
    rows_of,
    serve,
    settle,
    table_of,
)

ROW_ID = "_rowid"
# CrewAI sets this at each recall, which is no change of the memory.
RECALLED = "last_accessed"
CREWAI_COLUMNS = {"id", "content", "scope", "categories_str", "source", "created_at", RECALLED}


def crewai_fields(row: Row) -> Line:
    """A scope such as /org/acme/users/alice says whose it is. Failing that, `source` does."""
    parts = (row["scope"] or "").split("/")
    after = dict(pairwise(parts))
    owner = after.get("users") or after.get("user") or after.get("customer") or row["source"]
    tenant = after.get("tenants") or after.get("tenant") or after.get("org")
    return {"text": row["content"], "owner": owner or None, "tenant": tenant, "source": None}


def lines_of(name: str, table: Any) -> Iterator[Line]:
    columns = table.schema.names
    key, is_crewai = key_column(columns), set(columns) >= CREWAI_COLUMNS
    for batch in table.search().limit(None).to_batches():
        for row in rows_of(batch):
            if is_crewai:
                del row[RECALLED]
            yield line_of(name, row, key) | (crewai_fields(row) if is_crewai else {})


def only_adds(version: Line, following: Line) -> bool:
    names = ("total_rows", "total_data_file_rows", "total_fragments")
    if not all(name in side["metadata"] for name in names for side in (version, following)):
        return False
    rows, stored, fragments = (
        int(following["metadata"][name]) - int(version["metadata"][name]) for name in names
    )
    return rows == stored > 0 and fragments > 0


def past_lines(name: str, table: Any, seen: set[int]) -> Iterator[Line]:
    """What an older version still serves. One that the next only added to has nothing more."""
    versions = sorted(table.list_versions(), key=lambda version: version["version"])
    for version, following in reversed(list(pairwise(versions))):
        if only_adds(version, following):
            continue
        table.checkout(version["version"])
        for line in lines_of(name, table):
            if (mark := hash(canonical(line["row"]))) not in seen:
                seen.add(mark)
                yield line | {"past": f"version {version['version']}"}


class Lance(Store):
    @staticmethod
    def claim(path: Path) -> list[Path]:
        return [path] if path.suffix == ".lance" and (path / "_versions").is_dir() else []

    def folders(self) -> dict[str, Path]:
        found = self.claim(self.path) or sorted(self.path.glob("*.lance"))
        if not found:
            raise FileNotFoundError(f"there is no Lance table at {self.path}")
        return {folder.stem: folder for folder in found}

    def open(self, name: str) -> Any:
        import lancedb
        from lancedb.embeddings import EmbeddingFunctionRegistry

        # A table may name a model to load, or a service to call, whenever a row is added.
        EmbeddingFunctionRegistry.parse_functions = lambda *_: {}
        return lancedb.connect(self.folders()[name].parent).open_table(name)

    def rows(self, past: bool) -> Iterator[Line]:
        for name, folder in self.folders().items():
            seen = set()
            try:
                table = self.open(name)
                for line in lines_of(name, table):
                    if past:
                        seen.add(hash(canonical(line["row"])))
                    yield line
                if past:
                    yield from past_lines(name, table, seen)
            except (RuntimeError, ValueError, OSError) as error:
                yield {"unread": f"table {name}: {error}"}
            if any(folder.glob("_refs/branches/*")):
                yield {"unread": f"table {name}: its other branches are not read"}

    def change(self, table: str, edits: Iterable[Line]) -> None:
        opened, edits = self.open(table), list(edits)
        key = key_column(opened.schema.names)
        batches = opened.search().with_row_id(True).limit(None).to_batches()
        present = [(row.pop(ROW_ID), row) for batch in batches for row in rows_of(batch)]
        if set(opened.schema.names) >= CREWAI_COLUMNS:
            recalled = {row["id"]: row.pop(RECALLED) for _, row in present}
            going, coming = settle(present, edits, key)
            coming = [
                row | {RECALLED: recalled.get(row["id"], row["created_at"])} for row in coming
            ]
        else:
            going, coming = settle(present, edits, key)
        is_unique = key and len({str(row[key]) for _, row in present}) == len(present)
        if is_unique and all(
            "row" in e and e.get("was", {}).get(key) == e["row"][key] for e in edits
        ):
            merge = opened.merge_insert(key).when_matched_update_all()
            merge.execute(table_of(coming, opened.schema))
            return
        # A row that is written meanwhile gets another id, and stays.
        if going:
            opened.delete(f"{ROW_ID} IN ({', '.join(map(str, going))})")
        if coming:
            opened.add(table_of(coming, opened.schema))

    def scrub(self) -> None:
        for name in self.folders():
            table = self.open(name)
            # Compaction passes over a file in which few rows are deleted. An update of every row
            # leaves none of the old files in use.
            latest = max(table.list_versions(), key=lambda version: version["version"])
            if int(latest["metadata"].get("total_deletion_files", 1)):
                column = table.schema.names[0]
                table.update(values_sql={column: "`" + column.replace("`", "``") + "`"})
            table.optimize(cleanup_older_than=timedelta(0))


if __name__ == "__main__":
    serve(Lance)
