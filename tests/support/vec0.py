"""A vec0 table as sqlite-vec 0.1.9 lays it out, written and judged without the extension."""

import sqlite3
import struct
from contextlib import closing

SLOTS = 8
DECLARED = (
    "{key}, user_id text partition key, meaning float[2], small int8[3], coarse bit[8],"
    " pinned boolean, uses integer, weight float, {text} text, +detail text, chunk_size=8"
)
# For each column with a blob in every chunk: its table, and the bits of a slot.
LANES = {
    "meaning": ("vector_chunks00", 64),
    "small": ("vector_chunks01", 24),
    "coarse": ("vector_chunks02", 8),
    "pinned": ("metadatachunks00", 1),
    "uses": ("metadatachunks01", 64),
    "weight": ("metadatachunks02", 64),
    "text": ("metadatachunks03", 128),
}


def row(rng, key, text, user="ada"):
    return {
        "key": key,
        "user": user,
        "meaning": struct.pack("<2f", rng.random(), rng.random()),
        "small": rng.randbytes(3),
        "coarse": rng.randbytes(1),
        "pinned": bytes([rng.randrange(2)]),
        "uses": struct.pack("<q", rng.randrange(-9, 9)),
        "weight": struct.pack("<d", rng.random()),
        "text": text,
        "detail": rng.choice([None, "x"]),
    }


def text_slot(text):
    return struct.pack("<i12s", len(text.encode()), text.encode())


def joined(slots, bits):
    number = sum(int.from_bytes(slot, "little") << bits * n for n, slot in enumerate(slots))
    return number.to_bytes(bits * SLOTS // 8, "little")


def parted(blob, bits):
    assert len(blob) == bits * SLOTS // 8
    number = int.from_bytes(blob, "little")
    slots = (number >> bits * n & (1 << bits) - 1 for n in range(SLOTS))
    return [slot.to_bytes((bits + 7) // 8, "little") for slot in slots]


def declare(path, arguments, name="m"):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA writable_schema = ON")
        db.execute("DELETE FROM sqlite_master WHERE name = ?", [name])
        statement = f"CREATE VIRTUAL TABLE {name} USING vec0({arguments})"
        db.execute("INSERT INTO sqlite_master VALUES ('table', ?1, ?1, 0, ?2)", [name, statement])


def write(path, rows, key="id text primary key", name="m", text="content"):
    """Makes the table anew. A text key's rowid is its place in `rows`, from 1."""
    tables = {
        "chunks": "chunk_id INTEGER PRIMARY KEY AUTOINCREMENT, size, partition00, validity, rowids",
        "rowids": "rowid INTEGER PRIMARY KEY AUTOINCREMENT, id UNIQUE, chunk_id, chunk_offset",
        "auxiliary": "rowid INTEGER PRIMARY KEY, value00",
        "metadatatext03": "rowid PRIMARY KEY, data TEXT",
    } | {
        t: "rowid PRIMARY KEY, " + ("vectors" if "vec" in t else "data") for t, _ in LANES.values()
    }
    rows = [r | {"rowid": n if "text" in key else r["key"]} for n, r in enumerate(rows, 1)]
    users = [[r for r in rows if r["user"] == user] for user in sorted({r["user"] for r in rows})]
    chunks = [own[at : at + SLOTS] for own in users for at in range(0, len(own), SLOTS)]
    with closing(sqlite3.connect(path)) as db, db:

        def insert(table, *cells):
            db.execute(f"INSERT INTO {name}_{table} VALUES ({','.join('?' * len(cells))})", cells)

        for table, columns in tables.items():
            db.execute(f"DROP TABLE IF EXISTS {name}_{table}")
            db.execute(f"CREATE TABLE {name}_{table}({columns})")
        for number, chunk in enumerate(chunks, 1):
            rowids = joined([struct.pack("<q", r["rowid"]) for r in chunk], 64)
            insert(
                "chunks", number, SLOTS, chunk[0]["user"], joined([b"\1"] * len(chunk), 1), rowids
            )
            for column, (table, bits) in LANES.items():
                slots = [text_slot(r["text"]) if column == "text" else r[column] for r in chunk]
                insert(table, number, joined(slots, bits))
            for offset, r in enumerate(chunk):
                insert("rowids", r["rowid"], r["key"] if "text" in key else None, number, offset)
                insert("auxiliary", r["rowid"], r["detail"])
                if len(r["text"].encode()) > 12:
                    insert("metadatatext03", r["rowid"], r["text"])
    declare(path, DECLARED.format(key=key, text=text), name)
    return path


def read(path, name="m"):
    """The rows by their keys. All parts must agree, and each free slot must be zeros."""
    found = {}
    with closing(sqlite3.connect(path)) as db:

        def table(ending, key="rowid"):
            return {r[0]: r[2:] for r in db.execute(f"SELECT {key}, * FROM {name}_{ending}")}

        places, texts, details = table("rowids"), table("metadatatext03"), table("auxiliary")
        lanes = {column: table(ending, "_rowid_") for column, (ending, _) in LANES.items()}
        for chunk, (_, user, validity, rowids) in table("chunks").items():
            slots = {c: parted(lanes[c].pop(chunk)[0], bits) for c, (_, bits) in LANES.items()}
            for offset, (rowid,) in enumerate(struct.iter_unpack("<q", rowids)):
                cells = {column: slots[column][offset] for column in LANES}
                if not validity[0] >> offset & 1:
                    assert not rowid and not any(b"".join(cells.values()))
                    continue
                key, *place = places.pop(rowid)
                length, start = struct.unpack("<i12s", cells["text"])
                text = texts.pop(rowid)[0] if length > 12 else start[:length].decode()
                assert place == [chunk, offset] and cells["text"] == text_slot(text)
                cells |= {"key": key or rowid, "user": user, "text": text}
                found[cells["key"]] = cells | {"detail": details.pop(rowid)[0]}
    assert not (places or texts or details or any(lanes.values()))
    return found
