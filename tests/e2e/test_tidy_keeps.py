"""What looks like junk by its times or its shape, and must stay."""

import json

from support import stores
from support.files import sql

NOW = "--now=2027-03-10T12:00:00Z"


def furnish(memcase, *rows, more=""):
    db = memcase.folder / "a.db"
    table = (
        "CREATE TABLE memories(id INTEGER PRIMARY KEY, user_id, content, created_at, expires_at)"
    )
    stores.script(db, f"{table}; INSERT INTO memories VALUES {', '.join(rows)}; {more}")
    memcase("init", db)
    return db


def ids(db):
    return [row[0] for row in sql(db, "SELECT id FROM memories")]


def test_zero_times_never_expire_and_a_date_lasts_through_its_day(memcase):
    kept = ["'0001-01-01T00:00:00Z'", "'1970-01-01 00:00:00'", "'2027-03-10'", "20270310"]
    gone = ["'2027-03-09'", "'2027-03-10T00:00:00Z'", "1804636800"]
    rows = [f"({i}, 'ann', 'Note {i}', '2026-01-01', {x})" for i, x in enumerate(kept + gone)]
    db = furnish(memcase, *rows)
    memcase("tidy", "--expired", NOW, "--yes")
    assert ids(db) == [0, 1, 2, 3]


def test_the_duplicate_that_lasts_longest_stays_too(memcase):
    ends = ["'2027-04-01'", "'2027-03-20'", "'2027-05-01'", "NULL", "NULL"]
    db = furnish(
        memcase, *(f"({i}, 'ann', 'Hates nuts', '2026-01-1{i}', {x})" for i, x in enumerate(ends))
    )
    memcase("tidy", "--duplicates", NOW, "--yes")
    assert ids(db) == [0, 3]


def test_turns_that_are_known_by_their_type_are_no_duplicates(memcase):
    turns = [{"type": "human", "data": {"content": "yes", "id": f"lc_{i}"}} for i in range(2)]
    chat = memcase.folder / "chat.json"
    chat.write_text(json.dumps(turns))
    memcase("init", chat)
    memcase("tidy", "--duplicates", "--yes")
    assert json.loads(chat.read_text()) == turns


def test_assign_needs_an_owner_that_the_store_lists(memcase):
    users = "CREATE TABLE users(id TEXT PRIMARY KEY); INSERT INTO users VALUES('ann');"
    rows = "(1, 'ann', 'Likes tea', NULL, NULL)", "(2, NULL, 'Hates nuts', NULL, NULL)"
    db = furnish(memcase, *rows, more=users)
    run = memcase("tidy", "--ownerless", "--assign", "anne", "--yes", exit=1)
    assert "near matches: ann" in run.stderr
    memcase("tidy", "--ownerless", "--assign", "ann", "--yes")
    assert [row[0] for row in sql(db, "SELECT user_id FROM memories")] == ["ann", "ann"]
