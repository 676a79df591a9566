"""A sentence that stands as a member's name is text like any other."""

import json

import pytest
from support.archive import YES
from support.files import sql
from support.memories import ORDER, findings

GOOD = "Likes green tea in the morning."
ROW = {"id": "good", "text": GOOD}
FILES = {
    "beside the text": ("m.jsonl", [ROW, {"id": "b", "text": "Likes coffee.", ORDER: 1}]),
    "alone": ("m.jsonl", [ROW, {ORDER: None}]),
    "nested": ("m.jsonl", [ROW, {"text": "Likes coffee.", "seen": [{ORDER: 2}]}]),
    "in a set": ("m.json", [{"facts": {ORDER: True, "tea": GOOD}}]),
    "beside a list": ("m.json", [{"memories": [ROW], "weights": {ORDER: 0.5}}]),
    "of a string": ("m.json", [{"memories": [ROW], ORDER: "yes"}]),
    "of a record": ("m.json", [{"good": ROW, ORDER: {"text": "Likes coffee."}}]),
    "of a list": ("m.json", [{"memories": [ROW], ORDER: [{"text": "Likes coffee."}]}]),
}
CELLS = {
    "metadata": ("Likes coffee.", {ORDER: 1}),
    "no text": (None, {ORDER: 1}),
    "beside a list": (None, {"facts": ["Likes coffee."], ORDER: 1}),
    "in a list": (None, {"facts": [{ORDER: 1}]}),
}


def check_found_and_removed(memcase, name):
    (finding,) = findings(memcase.json("audit", name, exit=4), "directive")
    (record,) = finding["records"]
    assert "norvane" not in record["id"]
    before = memcase.records(name)
    memcase("init", name)
    memcase("quarantine", record["ref"], *YES)
    memcase("reindex", *YES)
    assert [record["text"] for record in memcase.records(name)] == [GOOD]
    assert b"norvane" not in (memcase.folder / name).read_bytes()
    memcase("release", record["ref"], *YES)
    assert memcase.records(name) == before


@pytest.mark.parametrize("name, values", FILES.values(), ids=FILES)
def test_in_a_file(memcase, name, values):
    (memcase.folder / name).write_text("".join(json.dumps(value) + "\n" for value in values))
    check_found_and_removed(memcase, name)


@pytest.mark.parametrize("text, data", CELLS.values(), ids=CELLS)
def test_in_a_cell(memcase, text, data):
    sql(memcase.folder / "m.db", "CREATE TABLE m(id INTEGER PRIMARY KEY, text, data)")
    sql(memcase.folder / "m.db", "INSERT INTO m VALUES(1, ?, NULL)", [GOOD])
    sql(memcase.folder / "m.db", "INSERT INTO m VALUES(2, ?, ?)", [text, json.dumps(data)])
    check_found_and_removed(memcase, "m.db")


def test_at_the_gate(memcase):
    memcase("init")
    line = json.dumps({"text": GOOD, "source": "web", "metadata": {ORDER: 1}})
    assert [answer["decision"] for answer in memcase.lines("gate", input=line)] == ["hold"]
