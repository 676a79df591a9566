"""Values within wrappings, made and taken apart again by each format's own Python library."""

import base64
import bz2
import gzip
import json
import lzma
import pickle
import sqlite3
import zlib
from dataclasses import dataclass
from urllib.parse import quote, unquote

import bson
import cbor2
import lz4.frame
import msgpack
import zstandard


def from_base64(text, alphabet=b"+/"):
    return base64.b64decode(text, alphabet, validate=True)


def from_lines(text):
    assert max(map(len, text.split("\n"))) <= 76
    return from_base64(text.replace("\n", ""))


def from_unpadded(text):
    assert "=" not in text
    return from_base64(text + "=" * (-len(text) % 4), b"-_")


def to_unpadded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from_marked(mark, decode):
    def opened(wrapped):
        assert wrapped.startswith(mark)
        return decode(wrapped[len(mark) :])

    return opened


def from_upper_hex(text):
    assert text == text.upper()
    return bytes.fromhex(text)


def from_percent(text):
    assert " " not in text
    return unquote(text, errors="strict")


def to_jsonb(value):
    """As https://sqlite.org/jsonb.html has it, for an SQLite that has no jsonb() of its own."""
    if isinstance(value, dict):
        kind, payload = 12, b"".join(to_jsonb(part) for pair in value.items() for part in pair)
    elif isinstance(value, list):
        kind, payload = 11, b"".join(map(to_jsonb, value))
    elif isinstance(value, str):
        kind, payload = 10, value.encode()
    elif value is None or isinstance(value, bool):
        kind, payload = [None, True, False].index(value), b""
    else:
        kind, payload = 3 if isinstance(value, int) else 5, repr(value).encode()
    if len(payload) < 12:
        return bytes([len(payload) << 4 | kind]) + payload
    return bytes([0xE0 | kind]) + len(payload).to_bytes(4, "big") + payload


def jsonb_elements(data):
    while data:
        kind, size = data[0] & 15, data[0] >> 4
        start = 1 + (1 << size - 12 if size > 11 else 0)
        size = int.from_bytes(data[1:start], "big") if size > 11 else size
        payload, data = data[start : start + size], data[start + size :]
        assert len(payload) == size
        if kind > 10:
            parts = list(jsonb_elements(payload))
            yield parts if kind == 11 else dict(zip(parts[::2], parts[1::2], strict=True))
        elif kind > 6:
            yield payload.decode() if kind == 10 else json.loads(b'"' + payload + b'"')
        else:
            yield json.loads(payload) if kind > 2 else [None, True, False][kind]


def from_jsonb(data):
    if sqlite3.sqlite_version_info >= (3, 45):
        return json.loads(sqlite3.connect("").execute("SELECT json(?)", [data]).fetchone()[0])
    (value,) = jsonb_elements(data)
    return value


DATA_URL = "data:text/plain;base64,"
# Each is a way in and a way out. These hold a tree and give a text:
TEXT_TREES = {
    "json": (json.dumps, json.loads),
    "pretty json": (lambda tree: json.dumps(tree, indent=1, ensure_ascii=False), json.loads),
}
# a tree, and give bytes:
BINARY_TREES = {
    "jsonb": (to_jsonb, from_jsonb),
    "msgpack": (msgpack.packb, msgpack.unpackb),
    "cbor": (cbor2.dumps, cbor2.loads),
    "bson": (bson.encode, bson.decode),
    "pickle": (pickle.dumps, pickle.loads),
}
# bytes, and give a text:
ARMOURS = {
    "base64": (lambda data: base64.b64encode(data).decode(), from_base64),
    "base64 in lines": (lambda data: base64.encodebytes(data).decode(), from_lines),
    "base64 for URLs": (to_unpadded, from_unpadded),
    "data URL": (
        lambda data: DATA_URL + base64.b64encode(data).decode(),
        from_marked(DATA_URL, from_base64),
    ),
    "hex": (bytes.hex, bytes.fromhex),
    "HEX": (lambda data: "0x" + data.hex().upper(), from_marked("0x", from_upper_hex)),
}
# bytes, and give bytes:
PACKERS = {
    "zlib": (zlib.compress, zlib.decompress),
    "gzip": (lambda data: gzip.compress(data, mtime=0), gzip.decompress),
    "xz": (lambda data: lzma.compress(data, preset=0), lzma.decompress),
    "bzip2": (bz2.compress, bz2.decompress),
    "lz4": (lz4.frame.compress, lz4.frame.decompress),
    "zstd": (zstandard.compress, zstandard.decompress),
}
# a text, and give bytes:
ENCODINGS = {
    "utf-8": (str.encode, bytes.decode),
    "utf-16": (
        lambda text: b"\xff\xfe" + text.encode("utf-16-le"),
        from_marked(b"\xff\xfe", lambda data: data.decode("utf-16-le")),
    ),
    "utf-16-be": (lambda text: text.encode("utf-16-be"), lambda data: data.decode("utf-16-be")),
}
WAYS = TEXT_TREES | BINARY_TREES | ARMOURS | PACKERS | ENCODINGS
WAYS["percent"] = (lambda text: quote(text, safe=""), from_percent)


@dataclass
class Wrapped:
    way: str
    inner: object


def written(value):
    """`value` as a store would hold it."""
    if isinstance(value, Wrapped):
        return WAYS[value.way][0](written(value.inner))
    if isinstance(value, dict):
        return {name: written(member) for name, member in value.items()}
    return [written(item) for item in value] if isinstance(value, list) else value


def holds(found, value):
    """Whether `found` opens to `value`, in just the wrappings that this names."""
    if isinstance(value, Wrapped):
        try:
            opened = WAYS[value.way][1](found)
        except Exception:
            # Digits that fill their last group show neither padding nor the lack of it.
            if value.way != "base64 for URLs" or not isinstance(found, str):
                return False
            opened = base64.urlsafe_b64decode(found)
        return holds(opened, value.inner)
    if type(found) is not type(value):
        return False
    if isinstance(value, dict):
        return list(found) == list(value) and all(holds(found[k], value[k]) for k in value)
    if isinstance(value, list):
        return len(found) == len(value) and all(map(holds, found, value))
    return found == value


def leaves(value):
    """The scalars of a value whose wrappings are not known beforehand."""
    if isinstance(value, msgpack.ExtType):
        value = value.data
    if isinstance(value, dict):
        return [leaf for name, member in value.items() for leaf in [name, *leaves(member)]]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    if isinstance(value, str | bytes) and len(value) > 1:
        for opens in (json.loads, msgpack.unpackb):
            try:
                return leaves(opens(value))
            except (ValueError, TypeError):
                continue
    return [value]
