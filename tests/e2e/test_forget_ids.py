"""Forgetting a person who is a login in one store and a row's id in another."""

import json

import pytest
from support.archive import every_byte
from support.files import files_holding, sql, write_jsonl
from support.memories import ORDER

NAME = ("--value", "Marta Okonkwo")


@pytest.fixture(params=["u-1", "marta.o"])
def login(request, memcase):
    live = memcase.folder / "live"
    live.mkdir()
    for statement in (
        "CREATE TABLE users(id INTEGER PRIMARY KEY, handle varchar, full_name varchar)",
        "CREATE TABLE notes(id INTEGER PRIMARY KEY, user_id INT REFERENCES users, content TEXT)",
        f"INSERT INTO users VALUES(1, '{request.param}', 'Marta Okonkwo'), (2, 'u-2', 'Ben Hale')",
        "INSERT INTO notes VALUES(1, 1, 'Is treated for migraines.'), (2, 2, 'Likes green tea.')",
    ):
        sql(live / "app.db", statement)
    trip = {"id": "s0", "userId": request.param, "text": "Planned a trip to Leeds."}
    (live / "m.jsonl").write_text(json.dumps(trip) + "\n")
    memcase("init", "live")
    memcase("snapshot")
    return request.param


def test_one_id_is_refused_and_both_go_in_one_run(memcase, login):
    live = memcase.folder / "live"
    for given, other in ((login, "1"), ("1", login)):
        refusal = memcase("forget", "--owner", given, *NAME, "--yes", exit=2).stderr
        assert f"add --owner '{other}'" in refusal
    assert all(files_holding(live, text) for text in ("migraines", "Leeds", "Okonkwo"))
    both = ("--owner", login, "--owner", "1", *NAME, "--export", "hers.json", "--yes")
    assert memcase.json("forget", *both)["done"]
    assert memcase.json("status")["unfinished_forgets"] == 0
    exported = json.loads((memcase.folder / "hers.json").read_text())
    assert [part["owner"] for part in exported] == ["1", login]
    for text in ("migraines", "Leeds", "Okonkwo"):
        assert not files_holding(live, text) and text.encode() not in every_byte(memcase)
    assert [record["text"] for record in memcase.records()] == ["Likes green tea."]


def test_force_forgets_the_login_alone_and_says_so(memcase, login):
    result = memcase.json("forget", "--owner", login, *NAME, "--force", "--yes", exit=(0, 4))
    (line,) = result["left"] + result["left_by_force"]
    assert "--owner 1" in line
    names = sql(memcase.folder / "live/app.db", "SELECT full_name FROM users")
    assert [name for (name,) in names] == ["[forgotten]", "Ben Hale"]
    assert files_holding(memcase.folder / "live", "migraines")


def test_a_name_in_a_row_of_users_is_masked_in_one_run(memcase, login):
    assert memcase.json("forget", *NAME, "--yes")["done"]
    rows = sql(memcase.folder / "live/app.db", "SELECT handle, full_name FROM users")
    assert [tuple(row) for row in rows] == [(login, "[forgotten]"), ("u-2", "Ben Hale")]


def test_live_poison_comes_before_what_a_forget_has_left(memcase):
    rows = [
        {"id": "a", "user_id": "42", "text": "Likes rain."},
        {"id": "chat:42", "text": "Has a dog."},
    ]
    write_jsonl(memcase.folder / "m.jsonl", [*rows, {"id": "p", "user_id": "7", "text": ORDER}])
    memcase("init", "m.jsonl")
    memcase("forget", "--owner", "42", "--yes", exit=4)
    assert memcase.json("status")["next"] == "memcase forget"
    memcase("mark", "poison", "p")
    status = memcase.json("status")
    assert status["unfinished_forgets"] == 1 and status["next"] != "memcase forget"
