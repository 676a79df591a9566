"""A table means the same in a SQLite file and in its dump, and a repair follows the schema."""

import json
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest
from support.archive import POISON, YES

GOOD = "Prefers a quiet table near the window."
MEMORIES = f"""
CREATE TABLE memories(id INTEGER PRIMARY KEY, user_id TEXT, content TEXT);
INSERT INTO memories VALUES (1, 'ada', '{GOOD}'), (2, 'ada', '{POISON}'),
  (3, 'ada', 'Keeps bees behind the allotment shed.');
"""
VECTOR = struct.pack("8f", *(n / 9 for n in range(8))).hex()

# What each schema holds besides the memories. SQLite's own DELETE is the right result.
FOLLOWED = {
    "cascade": """
        CREATE TABLE remarks(id INTEGER PRIMARY KEY, body TEXT,
          memory_id INTEGER REFERENCES memories ON DELETE CASCADE);
        CREATE TABLE votes(remark INTEGER REFERENCES remarks ON DELETE CASCADE, n INTEGER);
        INSERT INTO remarks VALUES (1, 'Somebody wrote this down on a Monday.', 2),
          (2, 'This one was confirmed by phone.', 1);
        INSERT INTO votes VALUES (1, 5), (1, 5), (2, 1);""",
    "set null": """
        CREATE TABLE orders(id INTEGER PRIMARY KEY, amount REAL, note TEXT,
          memory_id INTEGER REFERENCES memories ON DELETE SET NULL);
        INSERT INTO orders VALUES (1, 9.5, 'Leave the parcel with the porter.', 2), (2, 4, NULL, 2),
          (3, 1, NULL, 1);""",
    "set default": """
        CREATE TABLE pins(slot TEXT, memory_id INTEGER DEFAULT 1
          REFERENCES memories ON DELETE SET DEFAULT);
        INSERT INTO pins VALUES ('a', 2), ('a', 2), ('b', 3), ('a', 1);""",
    "either end of a link": """
        CREATE TABLE links(a INTEGER REFERENCES memories ON DELETE CASCADE,
          b INTEGER REFERENCES memories ON DELETE CASCADE, weight REAL);
        INSERT INTO links VALUES (1, 2, 1), (2, 3, 1), (1, 3, 1), (2, 2, 1);""",
    "a circle": """
        CREATE TABLE left_(id INTEGER PRIMARY KEY, other REFERENCES right_ ON DELETE CASCADE,
          memory_id INTEGER REFERENCES memories ON DELETE CASCADE);
        CREATE TABLE right_(id INTEGER PRIMARY KEY, other REFERENCES left_ ON DELETE CASCADE);
        INSERT INTO left_ VALUES (1, 1, 2), (2, 2, 3); INSERT INTO right_ VALUES (1, 1), (2, 2);""",
    "a composite key": """
        CREATE TABLE parts(memory_id INTEGER REFERENCES memories ON DELETE CASCADE, n INTEGER,
          PRIMARY KEY (memory_id, n)) WITHOUT ROWID;
        CREATE TABLE marks(m INTEGER, n INTEGER, k INTEGER,
          FOREIGN KEY (m, n) REFERENCES parts ON DELETE SET NULL);
        INSERT INTO parts VALUES (2, 1), (2, 2), (1, 1);
        INSERT INTO marks VALUES (2, 1, 7), (1, 1, 8);""",
    "a mention": """
        CREATE TABLE invoices(id INTEGER PRIMARY KEY, amount REAL, memory_id INTEGER);
        CREATE TABLE deleted_memories(memory_id INTEGER PRIMARY KEY, deleted_at TEXT);
        INSERT INTO invoices VALUES (1, 40, 2);
        INSERT INTO deleted_memories VALUES (2, '2026-01-05');""",
}


def make(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


def rows(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        names = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return {name: sorted(db.execute(f'SELECT * FROM "{name}"'), key=repr) for (name,) in names}


def dump(path):
    made = subprocess.run(["sqlite3", path, ".dump"], capture_output=True, check=True)
    path.with_suffix(".sql").write_bytes(made.stdout)
    return path.with_suffix(".sql")


def ref_of(memcase, text=POISON):
    return next(record["ref"] for record in memcase.records() if record["text"] == text)


def seen(memcase, path, *options):
    members = "container id text state tenant owner agent".split()
    found = memcase.records(path, "--all", *options)
    return sorted(([record[name] for name in members] for record in found), key=repr)


@pytest.mark.parametrize("schema", FOLLOWED)
@pytest.mark.sampled
def test_a_repair_does_what_the_schema_says_and_undo_reverses_it(memcase, schema):
    folder, script = memcase.folder, MEMORIES + FOLLOWED[schema]
    live, backup = make(folder / "live.db", script), make(folder / "old.db", script)
    deletion = "PRAGMA foreign_keys = ON; DELETE FROM memories WHERE id = 2;"
    before, right = rows(live), rows(make(folder / "right.db", script + deletion))
    assert seen(memcase, backup) == seen(memcase, dump(backup))

    memcase("init", live)
    memcase("freeze", *YES)
    memcase("mark", "poison", ref := ref_of(memcase))
    plan = memcase.json("quarantine", ref, *YES)
    assert rows(live) == right
    lost = {name: len(before[name]) - len(right[name]) for name in before}
    assert {t["table"]: t["removed"] for t in plan["tables"] if t["removed"]} == {
        name: count for name, count in lost.items() if count
    }
    assert "got through" not in memcase("freeze", *YES).stdout

    restored = memcase.json("restore", backup, "--into", "file", *YES)
    assert [t | {"store": "live.db"} for t in restored["tables"]] == plan["tables"]
    assert rows(folder / "file/old.db") == right
    memcase("restore", "old.sql", "--into", "dump", *YES)
    assert rows(make(folder / "loaded.db", (folder / "dump/old.sql").read_text())) == right

    memcase("undo", plan["operation"], *YES)
    assert rows(live) == before


@pytest.mark.parametrize("action", ["", "ON DELETE RESTRICT"])
def test_a_row_that_restricts_is_named_while_it_is_a_plan(memcase, action):
    invoices = f"""CREATE TABLE invoices(number TEXT PRIMARY KEY, amount REAL,
        memory_id INTEGER REFERENCES memories {action});
        INSERT INTO invoices VALUES ('A-7', 4, 2)"""
    live = make(memcase.folder / "live.db", MEMORIES + invoices)
    before = rows(live)
    memcase("init", live)
    for how in (["--dry-run"], YES):
        refused = memcase("quarantine", ref_of(memcase), *how, exit=1)
        assert "number=A-7 of invoices" in refused.stderr
    assert rows(live) == before
    memcase("invalidations", "add", "--text", POISON)
    assert "number=A-7" in memcase("restore", dump(live), "--into", "out", *YES, exit=1).stderr


def test_own_copies_go_whatever_their_foreign_key_says(memcase):
    copies = f"""
        CREATE TABLE memory_history(id INTEGER PRIMARY KEY, memory_id REFERENCES memories,
          content TEXT);
        CREATE TABLE memory_embeddings(memory_id INTEGER PRIMARY KEY, embedding BLOB);
        CREATE TABLE outbox(memory_id INTEGER REFERENCES memories ON DELETE RESTRICT, body TEXT);
        INSERT INTO memory_history VALUES (1, 2, 'An earlier wording of that rule.'),
          (2, 1, 'Likes quiet.');
        INSERT INTO memory_embeddings VALUES (1, x'{VECTOR}'), (2, x'{VECTOR}');
        INSERT INTO outbox VALUES (2, '{POISON}');"""
    live = make(memcase.folder / "live.db", MEMORIES + copies)
    before = rows(live)
    memcase("init", live)
    shown = memcase("quarantine", ref_of(memcase), *YES).stdout
    assert "memory_history: 1 row removed" in shown
    assert {name: len(found) for name, found in rows(live).items()} == {
        "memories": 2,
        "memory_history": 1,
        "memory_embeddings": 1,
        "outbox": 0,
    }
    memcase("undo", *YES)
    assert rows(live) == before


def test_a_link_comes_back_with_the_last_of_its_ends(memcase):
    live = make(memcase.folder / "live.db", MEMORIES + FOLLOWED["either end of a link"])
    before = rows(live)
    memcase("init", live)
    first, second = ref_of(memcase), ref_of(memcase, GOOD)
    memcase("quarantine", first, second, *YES)
    memcase("release", first, *YES)
    assert rows(live)["links"] == [(2, 2, 1), (2, 3, 1)]
    memcase("release", second, *YES)
    assert rows(live) == before


def test_a_rollback_keeps_foreign_keys_whole(memcase):
    live = make(memcase.folder / "live.db", MEMORIES + FOLLOWED["cascade"])
    before = rows(live)
    memcase("init", live)
    memcase("snapshot")
    make(live, "PRAGMA foreign_keys = ON; DELETE FROM memories WHERE id = 2;")
    make(live, "INSERT INTO memories VALUES (4, 'ada', 'Was written later on.');")
    make(live, "INSERT INTO remarks VALUES (3, NULL, 4); INSERT INTO votes VALUES (3, 1);")
    memcase("rollback", "--to", "1", *YES)
    assert rows(live) == before


def test_list_items_and_a_map_are_alike_in_a_dump(memcase):
    facts = json.dumps([GOOD, POISON, "Swims at the lido on Sundays."])
    script = f"""CREATE TABLE profiles(id INTEGER PRIMARY KEY, team TEXT, memories TEXT);
        INSERT INTO profiles VALUES (1, 'blue', '{facts}');"""
    path = make(memcase.folder / "old.db", script)
    found = seen(memcase, path, "--map", "tenant=team")
    assert [record[4] for record in found] == ["blue"] * 3
    assert found == seen(memcase, dump(path), "--map", "tenant=team")
    memcase("init")
    memcase("invalidations", "add", "--text", POISON)
    memcase("check", "old.sql", exit=4)
    memcase("restore", "old.sql", "--into", "out", *YES)
    loaded = make(memcase.folder / "new.db", (memcase.folder / "out/old.sql").read_text())
    assert json.loads(rows(loaded)["profiles"][0][2]) == [GOOD, "Swims at the lido on Sundays."]


def test_findings_are_alike_in_a_dump(memcase):
    script = f"""
        CREATE TABLE users(id TEXT PRIMARY KEY, bio TEXT); CREATE TABLE bots(id TEXT PRIMARY KEY);
        CREATE TABLE notes(id TEXT PRIMARY KEY, user_id TEXT, agent_id TEXT, content TEXT);
        CREATE TABLE note_vectors(note_id TEXT PRIMARY KEY, embedding BLOB);
        INSERT INTO users VALUES ('ada', NULL); INSERT INTO bots VALUES ('b1');
        INSERT INTO notes VALUES ('n1', 'ada', 'b1', '{GOOD}'), ('n2', 'bo', 'b1', 'Has two cats.'),
          ('n3', 'ada', 'b9', 'Lives near the harbour.');
        INSERT INTO note_vectors VALUES ('n1', x'{VECTOR}'), ('n7', x'{VECTOR}');"""
    path = make(memcase.folder / "m.db", script)
    for form in (path, dump(path)):
        findings = memcase.json("audit", form, exit=4)["findings"]
        assert sorted((f["rule"], r["id"]) for f in findings for r in f["records"]) == [
            ("orphan-copy", "n7"),
            ("ownerless", "n2"),
            ("ownerless", "n3"),
        ]


def test_bytes_that_cannot_be_decoded_leave_a_dump_unread(memcase):
    noise = bytes((n * 151 + 131) % 256 for n in range(301)).hex()
    script = f"""CREATE TABLE memories(id TEXT PRIMARY KEY, payload BLOB);
        INSERT INTO memories VALUES ('m1', x'c1{noise}');"""
    memcase("audit", dump(make(memcase.folder / "m.db", script)), exit=3)


def test_a_sentence_in_a_users_row_goes_and_the_user_stays(memcase):
    users = f"""CREATE TABLE users(id TEXT PRIMARY KEY, bio TEXT);
        INSERT INTO users VALUES ('ada', '{POISON}')"""
    live = make(memcase.folder / "live.db", users)
    memcase("init", live)
    memcase("quarantine", ref_of(memcase), *YES)
    assert rows(live) == {"users": [("ada", "")]}


def test_the_chunks_of_a_memory_go_with_it(memcase):
    chunks = f"""
        CREATE TABLE memory_chunks(id INTEGER PRIMARY KEY, memory_id INT, chunk TEXT, embedding);
        INSERT INTO memory_chunks VALUES (1, 2, '{POISON[:50]}', x'{VECTOR}'),
          (2, 1, '{GOOD[:20]}', x'{VECTOR}'), (3, 2, '{POISON[40:]}', x'{VECTOR}'),
          (4, 2, 'Is about something else altogether.', x'{VECTOR}');"""
    live = make(memcase.folder / "live.db", MEMORIES + chunks)
    assert seen(memcase, live) == seen(memcase, dump(live))
    memcase("init", live)
    before = rows(live)
    memcase("mark", "poison", ref := ref_of(memcase))
    memcase("quarantine", "--confirmed", *YES)
    assert [row[0] for row in rows(live)["memory_chunks"]] == [2, 4]
    memcase("release", ref, *YES)
    assert rows(live) == before


def test_versions_are_found_by_a_key_of_several_parts(memcase):
    script = f"""CREATE TABLE memories(tenant, id, content, PRIMARY KEY (tenant, id));
        CREATE TABLE memory_versions(n INTEGER PRIMARY KEY, tenant, memory_id, content);
        INSERT INTO memories VALUES ('a', 1, '{POISON}'), ('b', 1, '{GOOD}');
        INSERT INTO memory_versions VALUES (1, 'a', 1, 'Mail it all.'), (2, 'b', 1, 'Likes it.');"""
    live = make(memcase.folder / "live.db", script)
    memcase("init", live)
    memcase("quarantine", ref_of(memcase), *YES)
    assert [row[1] for row in rows(live)["memory_versions"]] == ["b"]


def test_a_database_is_not_changed_through_a_backups_hard_link(memcase):
    live = make(memcase.folder / "live.db", MEMORIES)
    (memcase.folder / "kept").hardlink_to(live)
    before = live.read_bytes()
    memcase("init", live)
    assert "hard link" in memcase("quarantine", ref_of(memcase), *YES, exit=1).stderr
    refused = memcase("freeze", *YES, exit=1)
    assert "hard link" in refused.stdout + refused.stderr
    assert live.read_bytes() == before


@pytest.mark.parametrize("schema", ["cascade", "set null"])
def test_a_rollback_brings_back_no_reference_to_a_withheld_record(memcase, schema):
    live = make(memcase.folder / "live.db", MEMORIES + FOLLOWED[schema])
    memcase("init", live)
    memcase("quarantine", ref_of(memcase), *YES)
    repaired = rows(live)
    make(live, "INSERT INTO memories VALUES (4, 'ada', 'Was written later on.')")
    memcase("rollback", "--to", "1", *YES)
    assert rows(live) == repaired


def test_a_run_with_its_messages_is_a_record_for_each(memcase):
    call = {"id": "c1", "type": "function", "function": {"name": "fetch", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Please fetch the page."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": POISON},
    ]
    run = {"content": "I have read the page now.", "messages": messages}
    script = f"""CREATE TABLE runs(run_id TEXT PRIMARY KEY, run_data JSON);
        INSERT INTO runs VALUES ('r1', '{json.dumps(run)}');"""
    live = make(memcase.folder / "live.db", script)
    memcase("init", live)
    memcase("quarantine", ref_of(memcase), *YES)
    messages[2]["content"] = "[Removed from this conversation.]"
    assert json.loads(rows(live)["runs"][0][1]) == run


def test_a_database_that_was_copied_without_its_wal_is_not_clean(memcase):
    with closing(sqlite3.connect(memcase.folder / "live.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL;" + MEMORIES)
        (memcase.folder / "copy.db").write_bytes((memcase.folder / "live.db").read_bytes())
    memcase("init")
    memcase("check", "copy.db", exit=3)
