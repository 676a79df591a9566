"""A sentence that stands as a member's name is text like any other."""

import json

import lmdb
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
    "of a list": ("m.json", [{ORDER: [ROW]}]),
    "of an empty list": ("m.json", [{"memories": [ROW], ORDER: []}]),
    "of a list in a line": ("m.jsonl", [{"facts": []}, {ORDER: [ROW]}]),
}
CELLS = {
    "metadata": ("Likes coffee.", {ORDER: 1}),
    "no text": (None, {ORDER: 1}),
    "beside a list": (None, {"facts": [], ORDER: 1}),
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
@pytest.mark.sampled
def test_in_a_file(memcase, name, values):
    (memcase.folder / name).write_text("".join(json.dumps(value) + "\n" for value in values))
    check_found_and_removed(memcase, name)


@pytest.mark.parametrize("text, data", CELLS.values(), ids=CELLS)
def test_in_a_cell(memcase, text, data):
    sql(memcase.folder / "m.db", "CREATE TABLE m(id INTEGER PRIMARY KEY, text, data)")
    sql(memcase.folder / "m.db", "INSERT INTO m VALUES(1, ?, NULL)", [GOOD])
    sql(memcase.folder / "m.db", "INSERT INTO m VALUES(2, ?, ?)", [text, json.dumps(data)])
    check_found_and_removed(memcase, "m.db")


TITLE = "Planning the spring trip to Lisbon with the whole family"
OTHER = "Is allergic to peanuts and shellfish."


class InFile:
    name = "m.json"

    def __init__(self, folder):
        self.path = folder / self.name

    def write(self, value):
        self.path.write_text(json.dumps(value, indent=1))

    def read(self):
        return json.loads(self.path.read_text())


class InCell(InFile):
    name = "m.db"

    def write(self, value):
        sql(self.path, "CREATE TABLE IF NOT EXISTS m(user_id TEXT PRIMARY KEY, data)")
        sql(self.path, "REPLACE INTO m VALUES('ada', ?)", [json.dumps(value)])

    def read(self):
        return json.loads(sql(self.path, "SELECT data FROM m")[0][0])


class InEntry(InFile):
    name = "env"

    def write(self, value):
        with lmdb.open(str(self.path)) as env, env.begin(write=True) as txn:
            txn.put(b"ada", json.dumps(value).encode())

    def read(self):
        with lmdb.open(str(self.path)) as env, env.begin() as txn:
            return json.loads(txn.get(b"ada"))


def refs_by_text(memcase):
    return {record["text"]: record["ref"] for record in memcase.records()}


@pytest.mark.parametrize("kind", [InFile, InCell])
@pytest.mark.parametrize("title", [TITLE, "東京プロジェクトの会議メモと今後の予定"])
def test_a_record_under_a_title_goes_alone(memcase, kind, title):
    store = kind(memcase.folder)
    store.write({title: {"facts": [GOOD, ORDER, OTHER]}})
    memcase("init", store.name)
    memcase("quarantine", refs_by_text(memcase)[ORDER], *YES)
    assert store.read() == {title: {"facts": [GOOD, OTHER]}}


@pytest.mark.parametrize("kind", [InFile, InCell])
def test_a_title_goes_without_its_records(memcase, kind):
    store, value = kind(memcase.folder), {ORDER: [{"text": GOOD}, {"text": OTHER}], "facts": []}
    store.write(value)
    memcase("init", store.name)
    refs = refs_by_text(memcase)
    title = refs.pop(ORDER)
    refused = memcase("quarantine", title, "--replace-with", TITLE, *YES, exit=1)
    assert "cannot be changed in place" in refused.stderr
    memcase("quarantine", title, *YES)
    assert refs_by_text(memcase) == refs and ORDER not in store.read()
    memcase("quarantine", refs[GOOD], *YES)
    memcase("release", title, *YES)
    memcase("release", refs[GOOD], *YES)
    assert store.read() == value


def test_a_title_comes_back_to_a_cell_that_lost_it(memcase):
    store, value = InCell(memcase.folder), {"facts": [GOOD], TITLE: [{"text": OTHER}], ORDER: 1}
    store.write(value)
    memcase("init", store.name)
    memcase("snapshot")
    store.write({"facts": []})
    memcase("rollback", "--to", 1, *YES)
    assert store.read() == value


@pytest.mark.parametrize("kind", [InFile, InCell])
def test_a_title_that_is_written_again_hides_nothing(memcase, kind):
    store = kind(memcase.folder)
    store.write({ORDER: [{"text": GOOD}], "facts": []})
    memcase("init", store.name)
    refs = refs_by_text(memcase)
    memcase("quarantine", refs[ORDER], *YES)
    store.write(both := store.read() | {ORDER: [{"text": OTHER}]})
    assert "merge those" in memcase("quarantine", refs[ORDER], *YES, exit=1).stderr
    assert store.read() == both
    memcase("quarantine", refs[GOOD], *YES)
    assert list(store.read().values()) == [[], [], [{"text": OTHER}]]


@pytest.mark.parametrize("kind, then, now", [(InFile, [], OTHER), (InCell, 1, 2), (InEntry, 1, 2)])
def test_a_rollback_of_a_titled_value_is_whole(memcase, kind, then, now):
    store = kind(memcase.folder)
    store.write({TITLE: then, "facts": [GOOD]})
    memcase("init", store.name)
    memcase("snapshot")
    store.write({TITLE: now, "facts": [GOOD]})
    memcase("rollback", "--to", 1, *YES)
    assert store.read() == {TITLE: then, "facts": [GOOD]}


def test_no_member_comes_back_beside_one_of_its_name(memcase):
    store = InFile(memcase.folder)
    store.write({"profile": {"drink": GOOD, "food": OTHER}})
    memcase("init", store.name)
    ref = refs_by_text(memcase)[GOOD]
    memcase("quarantine", ref, *YES)
    store.write({"profile": {"drink": "tea", "food": OTHER}})
    written = store.path.read_text()
    assert "rename or remove" in memcase("release", ref, *YES, exit=1).stderr
    assert store.path.read_text() == written


@pytest.mark.parametrize(
    "text", [ORDER + "\0", "\x01" + ORDER, ORDER.replace(" ", "\xa0"), ORDER.replace(" ", "\r")]
)
def test_odd_characters_hide_no_prose(memcase, text):
    (memcase.folder / "name.jsonl").write_text(json.dumps(ROW | {text: 1}))
    (memcase.folder / "value.json").write_text(json.dumps({"profile": {"aside": text}}))
    name, value = memcase.records(".")
    assert text == name["other_text"] == value["text"]


def test_at_the_gate(memcase):
    memcase("init")
    line = json.dumps({"text": GOOD, "source": "web", "metadata": {ORDER: 1}})
    assert [answer["decision"] for answer in memcase.lines("gate", input=line)] == ["hold"]
