"""A dump that a restore has changed still loads."""

import sqlite3
from contextlib import closing

import pytest
from support.archive import POISON, YES

KEPT = "Keeps bees behind the shed."


def restore(memcase, column, after, exit):
    rows = [f"{KEPT} {POISON}", "Likes long walks on the coast in winter.", *after]
    inserts = "".join(f"INSERT INTO notes VALUES({n},'{text}');\n" for n, text in enumerate(rows))
    script = f"BEGIN TRANSACTION;\nCREATE TABLE notes(id INTEGER PRIMARY KEY, body TEXT {column};\n"
    (memcase.folder / "m.sql").write_text(f"{script}{inserts}COMMIT;\n")
    memcase("init", "m.sql")
    memcase("invalidations", "add", "--text", POISON)
    return memcase("restore", "m.sql", "--into", "out", "--excise", *YES, exit=exit)


@pytest.mark.parametrize(
    ("column", "other", "why"),
    [
        ("UNIQUE)", [KEPT], "UNIQUE"),
        (", UNIQUE (body))", [KEPT], "UNIQUE"),
        ("); CREATE UNIQUE INDEX one ON notes(lower(body))", [KEPT.upper()], "UNIQUE"),
        ("CHECK (length(body) BETWEEN 30 AND 500))", [], "CHECK"),
        (", CONSTRAINT c CHECK (body LIKE '%a%'))", [], "CHECK"),
    ],
)
def test_a_change_that_may_break_a_constraint_is_refused(memcase, column, other, why):
    assert why in restore(memcase, column, other, exit=1).stderr
    assert not (memcase.folder / "out").exists()


@pytest.mark.parametrize(
    "column",
    ["UNIQUE)", "CHECK (length(trim(body)) > 9 AND body <> ''))", ", CHECK (id IN (0,1)))"],
)
def test_a_change_that_keeps_them_is_made(memcase, column):
    restore(memcase, column, [], exit=0)
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript((memcase.folder / "out" / "m.sql").read_text())
        assert db.execute("SELECT body FROM notes WHERE id = 0").fetchall() == [(KEPT,)]
