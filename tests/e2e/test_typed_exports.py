"""Exports in which each scalar sits in an object that names its type."""

import pytest
from support.files import read_jsonl, write_jsonl

EXPIRY, EPOCH = "2026-03-01T10:00:00Z", 1_772_359_200


def mongo(key, text):
    expiry = {"$date": {"$numberLong": f"{EPOCH}000"}}
    return {"_id": {"$oid": key}, "userId": {"$oid": "u1"}, "content": text, "expiresAt": expiry}


def dynamo(key, text):
    fields = {"id": key, "user_id": "u1", "content": text}
    item = {name: {"S": value} for name, value in fields.items()}
    return {"Item": item | {"ttl": {"N": str(EPOCH)}}}


def firestore(key, text):
    fields = {"id": key, "user_id": "u1", "text": text}
    item = {name: {"stringValue": value} for name, value in fields.items()}
    return {"fields": item | {"expires_at": {"timestampValue": EXPIRY}}}


@pytest.mark.parametrize("export", [mongo, dynamo, firestore])
def test_typed_fields_are_read_and_their_records_repaired(memcase, export):
    path = memcase.folder / "m.jsonl"
    write_jsonl(path, [export("a1", "Ada likes green tea"), export("b2", "Bo likes black tea")])
    first = memcase.records(path)[0]
    assert (first["id"], first["owner"], first["expires"]) == ("a1", "u1", EXPIRY)

    memcase("init", path)
    memcase("quarantine", "--yes", "a1", "--replace-with", "Ada likes mint tea")
    memcase("quarantine", "--yes", "b2")
    assert read_jsonl(path) == [export("a1", "Ada likes mint tea")]
