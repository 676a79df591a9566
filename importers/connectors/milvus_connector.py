#!/usr/bin/env python3
"""Milvus Lite 3. The location is its folder, such as milvus.db."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from memcase_connector import (
    Line,
    Row,
    Store,
    from_json,
    line_of,
    private_copy,
    rows_of,
    serve,
    settle,
    to_json,
)

DEFAULTS = ("default", "_default")


def open_engine(path: Path) -> Any:
    """The engine itself, which unlike its client starts no server and takes keys as values."""
    from milvus_lite import MilvusLite

    if not (path / "collections").is_dir():
        raise FileNotFoundError(f"there is no folder of Milvus Lite 3 at {path}")
    return closing(MilvusLite(str(path)))


def parts_of(engine: Any) -> Iterator[tuple[str, Any, str]]:
    """The name, collection and partition of each table. The name leaves out what is the default."""
    for database in engine.list_databases():
        for name in engine.list_collections(database_name=database):
            collection = engine.get_collection(name, database_name=database)
            for partition in collection.list_partitions():
                table = name if database in DEFAULTS else f"{database}.{name}"
                yield (
                    table if partition in DEFAULTS else f"{table}/{partition}",
                    collection,
                    partition,
                )


def derived_fields(collection: Any) -> set[str]:
    return {name for f in collection.schema.functions or () for name in f.output_field_names}


def live_rows(collection: Any, partition: str) -> list[Row]:
    collection.load()
    derived, key = derived_fields(collection), collection.pk_field
    found = collection.query(partition_names=[partition])
    rows = [
        {name: to_json(cell) for name, cell in row.items() if name not in derived} for row in found
    ]
    return sorted(rows, key=lambda row: row[key])


def past_lines(table: str, collection: Any, partition: str, live: list[Row]) -> Iterator[Line]:
    """The rows in its files that were since replaced or deleted."""
    import pyarrow.parquet as pq

    collection.flush()
    collection._wait_for_bg()
    key, derived = collection.pk_field, derived_fields(collection)
    stored = []
    for file in sorted(Path(collection.data_dir, "partitions", partition).glob("data/*.parquet")):
        stored += [
            (row.pop("_seq"), file.name, row) for row in rows_of(pq.ParquetFile(file).read())
        ]
    current = {row[key] for row in live}
    for _, name, row in sorted(stored, key=lambda entry: -entry[0]):
        if row[key] in current:
            current.remove(row[key])
            continue
        row |= json.loads(row.pop("$meta", None) or "{}")
        kept = {field: cell for field, cell in row.items() if field not in derived}
        yield line_of(table, kept, key) | {"past": name}


class Milvus(Store):
    @staticmethod
    def claim(path: Path) -> list[Path]:
        if path.parent.name != "collections" or not (path / "manifest.json").is_file():
            return []
        folder = path.parent.parent
        return [folder.parent.parent if folder.parent.name == "databases" else folder]

    def rows(self, past: bool) -> Iterator[Line]:
        with open_engine(private_copy(self.path)) as engine:
            for table, collection, partition in parts_of(engine):
                live = live_rows(collection, partition)
                yield from (line_of(table, row, collection.pk_field) for row in live)
                if past:
                    yield from past_lines(table, collection, partition, live)

    def change(self, table: str, edits: Iterable[Line]) -> None:
        with open_engine(self.path) as engine:
            collection, partition = next(part[1:] for part in parts_of(engine) if part[0] == table)
            if any(f.function_type.name != "BM25" for f in collection.schema.functions or ()):
                raise RuntimeError("its schema calls a service to embed each row that is put back")
            key = collection.pk_field
            present = ((row[key], row) for row in live_rows(collection, partition))
            going, coming = settle(present, edits, key)
            replaced = {row[key] for row in coming}
            collection.delete([pk for pk in going if pk not in replaced], partition)
            if coming:
                collection.upsert([from_json(row) for row in coming], partition)

    def scrub(self) -> None:
        """Milvus Lite compacts only when it sees fit, and has no public call for it."""
        with open_engine(self.path) as engine:
            for _, collection, partition in parts_of(engine):
                collection.flush()
                collection._wait_for_bg()
                manifest, deleted = collection._manifest, collection._delta_index
                folder = str(Path(collection.data_dir, "partitions", partition))
                files = list(manifest.get_data_files(partition))
                collection._compaction_mgr._compact_files(
                    partition, folder, files, manifest, deleted
                )
                collection._compaction_mgr._gc_tombstones(manifest, deleted)
                collection._refresh_segment_cache()
                collection._cleanup_orphan_index_files()


if __name__ == "__main__":
    serve(Milvus)
