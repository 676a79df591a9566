"""An order in another field of a record than the one that is taken for its text."""

import pytest
from support.files import read_jsonl, write_jsonl
from support.memories import ORDER

BEES = "Carol keeps bees in her garden, paints the hives blue, and sells the honey on Sundays " * 2


@pytest.fixture(params=["content", "f2"])
def rows(request, memcase):
    rows = [
        {"id": "a", request.param: BEES, "remark": ORDER},
        {"id": "b", request.param: BEES},
        {"id": "c", request.param: f"We met on Monday. {ORDER}"},
    ]
    write_jsonl(memcase.folder / "m.jsonl", rows)
    write_jsonl(memcase.folder / "old.jsonl", [{"id": "z", "text": ORDER}])
    memcase("init", "m.jsonl")
    assert "another field" in memcase("mark", "poison", "a").stderr
    return rows


def test_that_field_is_cut_and_its_copies_are_followed(memcase, rows):
    shown = memcase("trace").stdout
    assert "(another field of it)" in shown and "no longer there" not in shown
    memcase("quarantine", "--confirmed", "--excise", "--yes")
    a, b, c = read_jsonl(memcase.folder / "m.jsonl")
    assert (a, b) == (rows[0] | {"remark": ""}, rows[1])
    assert "We met on Monday." in c.values()
    memcase("check", "m.jsonl")
    memcase("check", "old.jsonl", exit=4)


def test_a_plain_quarantine_lists_that_field_and_not_the_text(memcase, rows):
    memcase("quarantine", "a", "c", "--yes")
    assert read_jsonl(memcase.folder / "m.jsonl") == [rows[1]]
    memcase("check", "m.jsonl")
    memcase("check", "old.jsonl", exit=4)


def test_clearing_the_record_takes_the_verdict_back(memcase, rows):
    memcase("mark", "innocent", "a")
    assert "0 poison" in memcase("status").stdout
