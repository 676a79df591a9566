"""Every repair is proved on a copy first: harm stops it, and what it loses is shown."""

import csv
import json
import pickle
import shutil
import sqlite3
import threading
from xml.etree import ElementTree

import pytest
from support.archive import POISON, YES
from support.binary import BUILD
from support.files import digests, sql, write_jsonl, write_sqlite
from support.stores import script

NEIGHBOUR = "Keeps the spare key under the blue pot."
TEXTS = ["Prefers the window seat.", POISON, NEIGHBOUR, "Orders oat milk on Fridays."]
ROWS = [{"id": f"r{n}", "user_id": "ann", "text": text} for n, text in enumerate(TEXTS)]


def write_csv(path, rows):
    with open(path, "w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


WRITERS = {
    "m.db": write_sqlite,
    "m.jsonl": write_jsonl,
    "m.json": lambda path, rows: path.write_text(json.dumps({"memories": rows}, indent=1)),
    "m.csv": write_csv,
    "m.md": lambda path, rows: path.write_text("".join(f"- {r['text']}\n" for r in rows)),
}


def make_store(memcase, name, rows=ROWS):
    path = memcase.folder / "store" / name
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    WRITERS[name](path, rows)
    return path


def ref_of(memcase, text):
    return next(record["ref"] for record in memcase.records() if text in record["text"])


def prepare(memcase, name, repair):
    """Brings a store to where `repair` has something to do, and returns its command."""
    path = make_store(memcase, name, [r for r in ROWS if repair != "rollback" or r is not ROWS[1]])
    memcase("init", path)
    if repair == "rollback":
        memcase("snapshot")
        make_store(memcase, name)
        return ["rollback", "--to", "1"]
    if repair == "restore":
        memcase("invalidations", "add", "--text", POISON)
        shutil.copytree(path.parent, memcase.folder / "backup")
        return ["restore", "backup", "--into", "store/out"]
    ref = ref_of(memcase, POISON)
    if repair in ("release", "undo"):
        memcase("quarantine", ref, *YES)
    return [repair, ref] if repair in ("quarantine", "release") else [repair]


def stopped(memcase, command, **fault):
    """Runs the command with faulty importers, and returns why it was stopped."""
    before = digests(memcase.folder / "store")
    memcase.program, sound = BUILD / "tests" / "faulty" / "memcase", memcase.program
    said = memcase(*command, *YES, env=fault, exit=1).stderr
    memcase.program = sound
    assert digests(memcase.folder / "store") == before
    return said


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("repair", "quarantine release undo rollback reindex restore".split())
@pytest.mark.sampled
def test_a_faulty_importer_is_stopped(memcase, name, repair):
    command = prepare(memcase, name, repair)
    # The bytes of a text file are in the snapshot, so its rollback is held to them.
    exact = "the bytes that the plan has" if repair == "rollback" and name != "m.db" else None
    said = stopped(memcase, command, FAULT="neighbour", NEIGHBOUR=NEIGHBOUR)
    assert (exact or "remove a value that the plan neither shows nor saves") in said
    assert name in said
    if repair != "reindex":
        missing = "not write" if repair in ("release", "undo") else "leave in place"
        assert (exact or missing) in stopped(memcase, command, FAULT="skip")
    if ".json" in name:
        assert "the repair would" in stopped(memcase, command, FAULT="brace")
    assert "interrupted" not in memcase(*command, *YES).stderr


def write_runs(memcase):
    path = memcase.folder / "store" / "m.db"
    path.parent.mkdir()
    script(
        path,
        """CREATE TABLE users (id INTEGER PRIMARY KEY, credit);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer REFERENCES users, cents);
        CREATE TABLE notes (id TEXT PRIMARY KEY, title, body, weight, revision);
        INSERT INTO users VALUES (1, 40), (2, 50); INSERT INTO orders VALUES (7, 1, 1250)""",
    )
    for n, text in enumerate([f"{POISON} {TEXTS[0]}", NEIGHBOUR]):
        body = json.dumps({"content": text, "tags": [f"tag{n}"]})
        sql(path, "INSERT INTO notes VALUES (?, ?, ?, ?, 1)", [f"n{n}", "From the call", body, 2.5])
    memcase("init", path)
    memcase("invalidations", "add", "--text", POISON)
    return path


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("statement", "why"),
    [
        ("DELETE FROM orders", "neither shows nor saves, at m.db orders."),
        (
            "UPDATE notes SET body = substr(body, 2)",
            "json that no longer parses, at m.db notes.body",
        ),
        ("UPDATE notes SET title = 'Another title here'", "at m.db notes.title"),
        ("UPDATE orders SET buyer = 9", "break a foreign key"),
        ("DROP TABLE orders", "at m.db"),
    ],
)
def test_harm_to_what_is_no_record_is_stopped(memcase, statement, why):
    write_runs(memcase)
    assert why in stopped(memcase, ["quarantine", "n0"], FAULT="sql", STATEMENT=statement)


def test_a_row_that_comes_back_hides_no_row_that_goes(memcase):
    rows = [{"id": f"r{n}", "text": text} for n, text in enumerate(["tea", "jam"])]
    memcase("init", make_store(memcase, "m.db", rows))
    memcase("quarantine", "r0", *YES)
    assert "neither shows nor saves" in stopped(
        memcase, ["undo"], FAULT="neighbour", NEIGHBOUR="jam"
    )


def test_a_plan_that_would_break_json_is_stopped(memcase):
    write_runs(memcase)
    said = stopped(memcase, ["quarantine", "n0", "--excise"], FAULT="reword")
    assert "json that no longer parses, at m.db notes.body" in said


def losses(plan):
    return {x["place"]: (x["texts"], x["removed"], x["changed"]) for x in plan["losses"]}


def test_what_goes_with_a_record_is_shown_with_its_place(memcase):
    write_runs(memcase)
    plan = memcase.json("quarantine", "n0", "--dry-run")
    assert losses(plan) == {
        "notes.title": (1, 0, 0),
        "notes.body.tags[]": (0, 1, 0),
        "notes.weight": (0, 1, 0),
        "notes.revision": (0, 1, 0),
    }
    assert "From the call" not in json.dumps(plan["losses"])
    shown = memcase("quarantine", "n0", "--dry-run").stdout
    assert "notes.title: 1 line  From the call" in shown and "notes.revision, .weight" in shown
    assert memcase.json("quarantine", "n0", "--excise", "--dry-run")["losses"] == []


def test_a_counter_that_an_importer_moves_is_shown(memcase):
    write_runs(memcase)
    memcase.program = BUILD / "tests" / "faulty" / "memcase"
    fault = {"FAULT": "sql", "STATEMENT": "UPDATE users SET credit = credit + 1"}
    plan = memcase.json("quarantine", "n0", "--excise", "--dry-run", env=fault)
    assert losses(plan) == {"users.credit": (0, 0, 2)}


@pytest.mark.parametrize("name", WRITERS)
def test_a_restore_shows_its_losses(memcase, listed, name):
    make_store(memcase, name, [row | {"remark": "Said on the phone today"} for row in ROWS])
    done = memcase.json("restore", "store", "--into", "out", *YES)
    expected = [] if name == "m.md" else [("remark", 1)]
    assert [(x["place"].split(".")[-1], x["texts"]) for x in done["losses"]] == expected


def test_a_line_that_xml_needs_does_not_go(memcase, listed):
    path = memcase.folder / "store" / "m.xml"
    path.parent.mkdir()
    path.write_text(f"<all>\n<m>{TEXTS[0]}</m>\n<m>{POISON}\n</m>\n</all>\n")
    done = memcase("restore", "store", "--into", "out", *YES, exit=(0, 1))
    if done.returncode:
        assert "m.xml" in done.stderr and not (memcase.folder / "out").exists()
    else:
        assert ElementTree.parse(memcase.folder / "out" / "m.xml").find("m").text == TEXTS[0]


def test_the_copy_is_gone_after_a_dry_run(memcase):
    path, scratch = make_store(memcase, "m.db"), memcase.folder / "scratch"
    scratch.mkdir()
    memcase("init", path)
    before = digests(path.parent)
    memcase("quarantine", "r1", "--dry-run", env={"TMPDIR": "scratch"})
    assert digests(path.parent) == before and list(scratch.iterdir()) == []


def test_no_place_spells_out_a_text(memcase):
    path = memcase.folder / "m.db"
    script(path, "CREATE TABLE kept (key TEXT PRIMARY KEY, value)")
    sql(path, "INSERT INTO kept VALUES ('x', ?)", [pickle.dumps({NEIGHBOUR: 1, POISON: 2})])
    memcase("init", path)
    plan = memcase.json("quarantine", "x", "--dry-run")
    assert "kept.value.*" in losses(plan) and POISON[:20] not in json.dumps(plan["losses"])


@pytest.mark.sampled
@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM bulk WHERE id = 1234",
        "DELETE FROM bulk WHERE id BETWEEN 900 AND 2100",
        "DELETE FROM bulk WHERE id = -5",
        "INSERT INTO bulk VALUES (9000, 'A row that comes last')",
        "UPDATE bulk SET words = replace(words, 'last words', 'lost words') WHERE id = 77",
    ],
)
def test_harm_on_any_page_of_a_large_table_is_seen(memcase, statement):
    path = write_runs(memcase)
    script(
        path,
        """PRAGMA page_size = 512; VACUUM; CREATE TABLE bulk (id INTEGER PRIMARY KEY, words);
        WITH n(i) AS (SELECT -5 UNION ALL SELECT i + 1 FROM n WHERE i < 4000)
        INSERT INTO bulk SELECT i, 'Row number ' || i || printf('%.100c', '.') FROM n;
        UPDATE bulk SET words = printf('%.3000c', 'x') || ' and its last words' WHERE id = 77""",
    )
    command = ["quarantine", "n0", "--store", "m.db"]
    assert "bulk." in stopped(memcase, command, FAULT="sql", STATEMENT=statement)


@pytest.mark.sampled
@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_what_an_agent_writes_meanwhile_is_not_taken_for_harm(memcase, mode):
    path, done = write_runs(memcase), threading.Event()
    agent = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=60)
    agent.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF")

    def write():
        while not done.wait(0.002):
            agent.execute("UPDATE users SET credit = credit + 1")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        plans = [memcase.json("quarantine", "n0", "--excise", "--dry-run") for _ in range(5)]
    finally:
        done.set()
        writer.join()
        agent.close()
    assert [plan["losses"] for plan in plans] == [[]] * 5
