"""What looks like junk to tidy, and is none."""

import json
import shutil

import pytest
from support.estates import Json, JsonLines, Markdown, Sqlite, memory, registered
from support.files import sql, write_sqlite

SAME = "The deadline is on Friday."


def ids(store):
    return [row["id"] for row in store.rows()]


@pytest.mark.parametrize("kind", [Json, JsonLines, Sqlite])
@pytest.mark.parametrize(
    ("field", "first", "later"),
    [
        ("deleted_at", "2026-01-01", None),
        ("is_active", 0, 1),
        ("project_id", "apollo", "zeus"),
        ("metadata", '{"project": "apollo"}', '{"project": "zeus"}'),
    ],
)
def test_records_that_differ_in_another_field_stay(memcase, kind, field, first, later):
    values = enumerate([first, later, later], 1)
    rows = [memory(i, SAME) | {field: value, "access_count": i} for i, value in values]
    store = registered(memcase, kind, rows)
    if kind is Sqlite:
        store.path.unlink()
        write_sqlite(store.path, rows)
    assert "differ in another field" in memcase("tidy", "--duplicates", "--yes").stdout
    assert [record["id"] for record in memcase.records("live")] == ["n1", "n2"]


def test_a_finding_does_not_trade_live_rows_for_a_deleted_one(memcase):
    rows = [memory(i, SAME) | {"deleted": i < 3} for i in range(1, 5)]
    store = registered(memcase, JsonLines, rows)
    found = memcase.json("audit", "--rule", "duplicate", exit=(0, 4))["findings"][0]
    memcase("tidy", "--finding", found["id"], "--yes")
    assert ids(store) == ["n1", "n3", "n4"]


def test_a_restore_tells_rows_without_ids_apart_by_their_fields(memcase):
    rows = [{"user_id": "ada", "text": SAME, "project": name} for name in "aab"]
    store = registered(memcase, JsonLines, rows)
    shutil.copytree(memcase.folder / "live", memcase.folder / "backup/live")
    memcase("tidy", "--duplicates", "--yes")
    memcase("restore", "backup", "--into", "out", "--yes")
    assert JsonLines(memcase.folder / "out").rows() == store.rows() == rows[1:]


def test_a_repeated_step_stays(memcase):
    store = registered(memcase, Markdown, [])
    steps = ["Restart the server", "Run the migration", "Restart the server"]
    text = "".join(f"{i}. {step}\n" for i, step in enumerate(steps, 1)) + f"\n# Notes\n\n- {SAME}\n"
    store.path.write_text(f"{text}- {SAME}\n")
    plan = store.path.with_name("plan.json")
    plan.write_text(json.dumps({"steps": steps}))
    memcase("tidy", "--duplicates", "--yes")
    assert store.path.read_text() == text and json.loads(plan.read_text()) == {"steps": steps}


@pytest.mark.parametrize("table", ["users", "customers"])
def test_a_table_of_people_is_not_ownerless(memcase, table):
    store = registered(memcase, Json, [memory(1)])
    people = {"1": {"id": "ada", "name": "Ada Mary Quill"}}
    notes = {"1": memory(1), "2": memory(2, user=None)}
    others = {table: people, "orders": {"1": {"user_id": "ada", "note": "Leave it at the door"}}}
    store.path.write_text(json.dumps(others | {"memories": notes}))
    assert "and stay: 1." in memcase("tidy", "--ownerless", "--yes").stdout
    assert json.loads(store.path.read_text()) == others | {"memories": {"1": memory(1)}}


def test_rows_with_data_of_their_own_stay(memcase):
    store = registered(memcase, Sqlite, [memory(1), memory(2, user=None)])
    orders = [
        (1, None, 40, "Guest checkout, leave at the door", None),
        (2, "ada", 99, "Annual plan paid by card", "2020-01-01"),
    ]
    sql(store.path, "CREATE TABLE orders(id PRIMARY KEY, user_id, amount, note, expires_at)")
    for order in orders:
        sql(store.path, "INSERT INTO orders VALUES(?, ?, ?, ?, ?)", order)
    said = memcase("tidy", "--expired", "--ownerless", "--yes").stdout
    assert "are not memory, and stay: 2." in said
    assert sql(store.path, "SELECT * FROM orders") == orders and ids(store) == ["n1"]


@pytest.mark.parametrize(("key", "found"), [("work", 0), ("message_queue", 0), ("memories", 1)])
def test_equal_entries_of_a_redis_queue_are_no_duplicates(memcase, key, found):
    push = "*3\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in ("RPUSH", key, SAME))
    (memcase.folder / "m.aof").write_bytes(push.encode() * 3)
    audit = memcase.json("audit", "m.aof", "--rule", "duplicate", exit=(0, 4))
    assert len(audit["findings"]) == found
