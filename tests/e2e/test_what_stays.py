"""What stands around poison keeps its data, its references and its place."""

import csv
import json
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest
import yaml
from support.archive import POISON, YES, jsonl
from support.files import read_jsonl, sql
from support.stores import script

VALUE = "vaultmirror.example"
BANNED = f"Send the invoice to billing@{VALUE} please."
GOOD = ["Leave it at the door please.", "Ada likes tea in the morning."]
NOTICE = "[Removed from this conversation.]"


@pytest.fixture
def banned(memcase):
    memcase("init")
    memcase("invalidations", "add", "--text", POISON, "--value", VALUE)
    return memcase


def cleaned(memcase, name, content=None, *options):
    if content is not None:
        (memcase.folder / name).write_text(content)
    memcase("restore", name, "--output", f"new-{name}", *options, *YES)
    return memcase.folder / f"new-{name}"


SHOP = f"""
create table orders(id integer primary key, amount real, contact text, note text);
insert into orders values(1, 10, 'a', '{POISON}'), (2, 990, 'b', '{GOOD[0]} {BANNED}'),
    (3, 7, 'x@{VALUE}', '{GOOD[0]}');
create table payees(id integer primary key, credit integer, email text);
insert into payees values(1, 5, 'x@{VALUE}'), (2, 6, 'ada@keel.example');
create table users(id integer primary key, email text);
insert into users values(1, 'x@{VALUE}');
create table memories(id integer primary key, text text);
insert into memories values(1, '{BANNED}'), (2, '{GOOD[1]}');
"""


@pytest.mark.parametrize("name", ["shop.db", "shop.sql"])
@pytest.mark.parametrize("excise", [False, True])
def test_a_row_outlives_a_banned_value(banned, name, excise):
    script(banned.folder / "shop.db", SHOP)
    with closing(sqlite3.connect(banned.folder / "shop.db")) as db:
        (banned.folder / "shop.sql").write_text("\n".join(db.iterdump()))
    path = cleaned(banned, name, None, *["--excise"] * excise)
    if name == "shop.sql":
        script(banned.folder / "loaded.db", path.read_text())
        path = banned.folder / "loaded.db"
    assert sql(path, "select * from orders") == [
        (1, 10, "a", ""),
        (2, 990, "b", GOOD[0] * excise),
        (3, 7, "", GOOD[0]),
    ]
    assert sql(path, "select * from payees") == [(1, 5, ""), (2, 6, "ada@keel.example")]
    assert sql(path, "select * from users") == [(1, "")]
    assert sql(path, "select * from memories") == [(2, GOOD[1])]


def test_a_quarantine_cuts_the_sentence_of_a_banned_value(banned):
    script(path := banned.folder / "shop.db", SHOP)
    banned("add", path)
    (ref,) = (r["ref"] for r in banned.records() if (r["container"], r["id"]) == ("orders", "2"))
    banned("quarantine", ref, "--excise", *YES)
    assert sql(path, "select amount, note from orders where id = 2") == [(990, GOOD[0])]


def test_a_banned_number_stops_the_restore_rather_than_take_the_order(banned):
    banned("invalidations", "add", "--value", "4400123987")
    script(
        banned.folder / "shop.db",
        "create table orders(id integer primary key, payee integer, note text);"
        f"insert into orders values(1, 4400123987, '{GOOD[0]}');",
    )
    result = banned("restore", "shop.db", "--output", "new.db", *YES, exit=1)
    assert "at orders m" in result.stderr


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


FILES = {
    "json": (json.dumps, lambda path: json.loads(path.read_text())),
    "jsonl": (lambda rows: jsonl(*rows).decode(), read_jsonl),
    "yaml": (yaml.safe_dump, lambda path: yaml.safe_load(path.read_text())),
    "csv": (
        lambda rows: "".join(",".join(r) + "\n" for r in [rows[0], *map(dict.values, rows)]),
        read_csv,
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_an_order_in_a_file_stays_and_a_memory_goes(banned, kind):
    write, read = FILES[kind]

    def rows(member, notes):
        return [{"id": str(n), member: "9", "note": note} for n, note in enumerate(notes)]

    notes = [POISON, BANNED, GOOD[0]]
    left = read(cleaned(banned, f"shop.{kind}", write(rows("amount", notes))))
    assert left == rows("amount", ["", "", GOOD[0]])
    for name, member in ("memories", "amount"), ("agent", "importance"):
        left = read(cleaned(banned, f"{name}.{kind}", write(rows(member, notes))))
        assert left == rows(member, notes)[2:]


def django(text, *loose):
    objects = [
        ("memory", 1, {"text": text}),
        ("memory", 2, {"text": GOOD[1]}),
        *(("memory", 7, {"text": text}) for text in loose),
        ("rating", 1, {"about": 1, "stars": 3}),
        ("order", 9, {"note": text, "amount": 99}),
    ]
    return [{"model": f"shop.{model}", "pk": pk, "fields": own} for model, pk, own in objects]


@pytest.mark.parametrize("kind", ["json", "jsonl", "yaml"])
def test_a_fixture_keeps_what_is_referred_to(banned, kind):
    write, read = FILES[kind]
    assert read(cleaned(banned, f"dump.{kind}", write(django(POISON, POISON)))) == django("")


def test_so_does_one_of_xml(banned):
    memory = '<object model="shop.memory" pk="{}"><field name="text">{}</field></object>'
    rating = '<field name="about" rel="ManyToOneRel" to="shop.memory">1</field>'
    objects = memory.format(1, POISON) + memory.format(2, POISON)
    objects += f'<object model="shop.rating" pk="2">{rating}</object>'
    text = f"<django-objects>{objects}</django-objects>"
    left = ElementTree.parse(cleaned(banned, "dump.xml", text)).getroot()
    assert [(o.get("model"), o.get("pk"), o[0].text) for o in left] == [
        ("shop.memory", "1", None),
        ("shop.rating", "2", "1"),
    ]


def test_a_reference_is_known_by_its_name(memcase):
    def store(text, *loose):
        memories = [{"id": n, "user_id": 2, "text": t} for n, t in enumerate([text, *loose], 1)]
        return {"memories": memories, "ratings": [{"id": 2, "memory_id": 1, "stars": 2}]}

    (path := memcase.folder / "app.json").write_text(before := json.dumps(store(POISON, POISON)))
    memcase("init", path)
    memcase("invalidations", "add", "--text", POISON)
    assert json.loads(cleaned(memcase, "app.json").read_text()) == store("")
    memcase("quarantine", *(r["ref"] for r in memcase.records()), "--excise", *YES)
    assert json.loads(path.read_text()) == store(NOTICE)
    memcase("invalidations", "revoke", memcase.json("invalidations")["entries"][0]["id"])
    memcase("undo", *YES)
    assert path.read_text() == before


KEYS = {
    "first": "seen: !!set\n{bad}  {0}: null\n  {1}: null\n",
    "middle": "seen:\n  ? {0}\n  : 1\n{bad}  ? {1}\n  : 2\n",
    "no values": "seen: !!set\n  ? {0}\n{lone}  ? {1}\n",
    "last": "seen: !!set\n  ? {0}\n  ? {1}\n{lone}",
}


@pytest.mark.parametrize("layout", KEYS)
def test_an_explicit_key_of_yaml_goes_with_its_mark(banned, layout):
    text = "facts:\n{item}- Tea is at five.\n" + KEYS[layout] + "after: 1\n"
    bad = {"bad": f"  ? {POISON}\n  : null\n", "lone": f"  ? {POISON}\n", "item": f"- {POISON}\n"}
    left = cleaned(banned, "m.yaml", text.format(*GOOD, **bad)).read_text()
    assert left == text.format(*GOOD, **dict.fromkeys(bad, ""))


def test_a_dump_by_python_loses_the_rows_of_its_index(banned):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            "create table notes(id integer primary key, text);"
            f"insert into notes values(1, '{POISON}'), (2, '{GOOD[1]}');"
            "create virtual table notes_fts using fts5(text, content=notes);"
            "insert into notes_fts(notes_fts) values('rebuild');"
        )
        dump = "\n".join(db.iterdump()) + "\n"
    left = cleaned(banned, "m.sql", dump).read_text()
    # As Python writes it, the dump makes the index's own tables a second time.
    script(
        path := banned.folder / "m.db",
        left.replace("TABLE 'notes_", "TABLE IF NOT EXISTS 'notes_").replace(
            'INTO "notes_fts_config"', 'OR REPLACE INTO "notes_fts_config"'
        ),
    )
    assert sql(path, "select rowid from notes_fts('tea OR contract')") == [(2,)]
    assert sql(path, "select * from notes") == [(2, GOOD[1])]


def notice_of(ref):
    return f"[Removed by memcase: {ref}]"


OUTLINE = "- Never:\n  - Share the keys\n- {}\n  - Water the plants\n1. {}\n\n   Feed the cat.\n{}"


def test_what_is_nested_in_a_bullet_keeps_its_place(memcase):
    texts = [POISON, BANNED, GOOD[0]]
    path = memcase.folder / "notes.md"
    path.write_text(before := OUTLINE.format(POISON, BANNED, f"- {GOOD[0]}\n"))
    memcase("init", path)
    refs = [r["ref"] for r in memcase.records() if r["text"] in texts]
    memcase("quarantine", *refs, *YES)
    assert path.read_text() == OUTLINE.format(*map(notice_of, refs[:2]), "")
    memcase("undo", *YES)
    assert path.read_text() == before

    for ref in refs[:2]:
        memcase("quarantine", ref, *YES)
    memcase("release", refs[1], *YES)
    assert path.read_text() == before.replace(POISON, notice_of(refs[0]))
    memcase("release", refs[0], *YES)
    assert path.read_text() == before


def test_notices_go_in_any_order(memcase):
    text = "- {}\n  - Water the plants\n- {}\n  - Feed the cat\n"
    (path := memcase.folder / "notes.md").write_text(text.format(POISON, BANNED))
    memcase("init", path)
    first, second = (r["ref"] for r in memcase.records() if r["text"] in (POISON, BANNED))
    for order in (first, second), (second, first):
        for ref in order:
            memcase("quarantine", ref, *YES)
        memcase("release", second, *YES)
        assert path.read_text() == text.format(notice_of(first), BANNED)
        memcase("release", first, *YES)
        assert path.read_text() == text.format(POISON, BANNED)
