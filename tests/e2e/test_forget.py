"""Forgetting a person or a secret."""

import hashlib
import json
import os

import pytest
from support import stores
from support.archive import back_up, each_fault, every_byte
from support.estates import JsonLines, Sqlite, memory
from support.files import digests, files_holding, sql

OWNER, NAME = "u-77123", "Inès Varga"
FORGET = ["forget", "--owner", OWNER, "--value", NAME, "--yes"]
ROWS = [
    memory(1, "Is allergic to walnuts.", OWNER),
    memory(2, "Met INÈS  VARGA, not Inès Vargas, on Friday; Inès Varga paid."),
    memory(3, "Cycles to work."),
]
AFTER = ["Cycles to work.", "Met [forgotten], not Inès Vargas, on Friday; [forgotten] paid."]


def furnish(memcase, *kinds, rows=ROWS):
    made = [kind(memcase.folder) for kind in kinds]
    for store in made:
        store.write(rows)
    memcase("init", "live")
    memcase("snapshot")
    return made


def assert_gone(memcase):
    archive = every_byte(memcase)
    for text in (OWNER, "walnuts", "Varga paid"):
        assert not files_holding(memcase.folder / "live", text)
        assert text.encode() not in archive


@pytest.mark.parametrize("kind", [Sqlite, JsonLines])
def test_the_person_leaves_stores_archive_and_restores(memcase, kind):
    kind(memcase.folder).write([*ROWS, memory(4, "Only the backup has this.", OWNER)])
    backup = back_up(memcase.folder, "backups/nightly.tar.gz", "live")
    (store,) = furnish(memcase, kind)
    memcase("add", "backups")
    result = memcase.json(*FORGET)
    assert result["done"] and "nightly.tar.gz" in result["out_of_reach"][0]
    assert sorted(store.texts()) == AFTER
    assert_gone(memcase)
    memcase("verify")
    assert "Memory incident" not in memcase("report").stdout
    memcase("check", backup, exit=4)
    memcase("restore", backup, "--into", "out", "--yes")
    assert sorted(kind(memcase.folder / "out").texts()) == AFTER
    assert_gone(memcase)
    memcase("undo", "1", "--yes", exit=None)
    assert sorted(store.texts()) == AFTER


def test_erase_after_quarantine_keeps_the_owner_out_of_restores(memcase):
    JsonLines(memcase.folder).write([*ROWS, memory(4, "Only the backup has this.", OWNER)])
    backup = back_up(memcase.folder, "backups/nightly.tar.gz", "live")
    furnish(memcase, JsonLines)
    memcase("quarantine", "--owner", OWNER, "--yes")
    memcase("erase", "--owner", OWNER, "--yes")
    memcase("restore", backup, "--into", "out", "--yes")
    assert JsonLines(memcase.folder / "out").rows() == ROWS[1:]


def test_a_killed_run_is_finished_by_the_next(memcase):
    """At a sample of the write points; MEMCASE_EVERY_FAULT=1 takes all, in most of a minute."""
    (store,) = furnish(memcase, Sqlite)
    step = 1 if os.environ.get("MEMCASE_EVERY_FAULT") else 11
    for _ in each_fault(memcase, "kill", *FORGET, step=step):
        assert memcase.json(*FORGET)["done"]
        assert sorted(store.texts()) == AFTER
        assert_gone(memcase)


@pytest.mark.parametrize("road", [["undo", "--finish"], ["undo"]])
def test_a_stopped_run_is_shown_until_it_is_run_again(memcase, road):
    furnish(memcase, JsonLines, rows=[*ROWS, memory(4, "Plays the oboe.", "u-other")])
    pending = 0
    for stopped in each_fault(memcase, "full", *FORGET, step=5):
        status = memcase.json("status")
        if stopped.returncode == 0 or not status["unfinished_forgets"]:
            untouched = files_holding(memcase.folder / "live", "walnuts")
            assert untouched or b"walnuts" not in every_byte(memcase)
            continue
        assert "run the same 'memcase forget' again" in stopped.stderr
        assert status["next"] == "memcase forget"
        other = 0
        if status["pending"]:
            pending += 1
            said = memcase(*road, "--yes").stdout
            assert "run the same 'memcase forget' again" in said and "reverses it" not in said
            other = not memcase.json("forget", "--owner", "u-other", "--yes", exit=(0, 4))["done"]
        assert f"Unfinished:   {1 + other} forget" in memcase("status").stdout
        assert memcase.json(*FORGET)["done"]
        assert memcase.json("status")["unfinished_forgets"] == other
        assert_gone(memcase)
    assert pending


def test_export_and_receipt(memcase):
    furnish(memcase, JsonLines)
    before, export = digests(memcase.folder / "live"), memcase.folder / "export.json"
    memcase("forget", "--owner", OWNER, "--export", export, "--dry-run")
    assert digests(memcase.folder / "live") == before and export.stat().st_mode & 0o077 == 0
    for _ in range(2):
        memcase(*FORGET, "--export", export, "--receipt", "receipt", "--reference", "R-88")
        assert [r["text"] for r in json.loads(export.read_text())["records"]] == [ROWS[0]["text"]]
    memcase("verify", "--receipt", "receipt")
    receipt = (memcase.folder / "receipt").read_text()
    head = json.loads(receipt.split("\n")[0])
    salted = (head["reference_salt"] + "R-88").encode()
    assert head["reference_sha256"] == hashlib.sha256(salted).hexdigest()
    assert OWNER not in receipt and "Varga" not in receipt


def test_it_is_not_done_while_something_is_left(memcase):
    furnish(memcase, JsonLines, rows=[*ROWS, memory(5, f"Shares a desk with {OWNER}.")])
    result = memcase.json(*FORGET, "--receipt", "receipt", "--reference", "R", exit=4)
    assert not result["done"] and not (memcase.folder / "receipt").exists()
    assert memcase.json(*FORGET, "--value", OWNER)["done"]


@pytest.mark.parametrize("has_order", [False, True])
def test_a_row_of_users_goes_unless_orders_depend_on_it(memcase, has_order):
    db = memcase.folder / "shop.db"
    stores.script(
        db,
        f"""CREATE TABLE users(id TEXT PRIMARY KEY, name TEXT, email TEXT UNIQUE);
        CREATE TABLE orders(id INTEGER PRIMARY KEY, total REAL,
            user_id REFERENCES users ON DELETE CASCADE);
        CREATE TABLE memories(id TEXT PRIMARY KEY, user_id REFERENCES users, text);
        INSERT INTO users VALUES('{OWNER}', '{NAME}', 'iv@mail.example'), ('ada', 'Ada', 'a@b.c');
        INSERT INTO orders VALUES(1, 9.5, '{OWNER if has_order else "ada"}');
        INSERT INTO memories VALUES('a', '{OWNER}', 'Is allergic to walnuts.'),
            ('b', 'ada', 'Cycles to work.');""",
    )
    backup = back_up(memcase.folder, "backups/shop.tar.gz", "shop.db")
    memcase("init", db)
    proposed = memcase.json("forget", "--owner", OWNER, "--dry-run")["proposed"]
    assert sorted(proposed) == [NAME, "iv@mail.example"]
    result = memcase.json("forget", "--owner", OWNER, "--yes", exit=4 * has_order)
    assert any("orders" in line for line in result["left"]) == has_order
    assert len(sql(db, "SELECT * FROM orders")) == 1
    assert len(sql(db, "SELECT * FROM users")) == 1 + has_order
    memcase("restore", backup, "--into", "out", "--yes")
    restored = memcase.folder / "out" / "shop.db"
    assert len(sql(restored, "SELECT * FROM orders")) == 1
    for text in (b"iv@mail", b"Varga", b"walnuts"):
        assert text not in db.read_bytes() + restored.read_bytes() + every_byte(memcase)


def test_doubtful_requests_change_nothing(memcase):
    twin = memory(9, "Keeps bees.", OWNER) | {"tenant_id": "globex"}
    (store,) = furnish(memcase, JsonLines, rows=[*ROWS, twin, *map(memory, range(10, 30))])
    before = store.rows()
    for words, hint in [
        (["--owner", "u-77132"], OWNER),
        (["--owner", OWNER], "--tenant"),
        (["--value", "about"], "common word"),
        (["--value", "spare lamps"], "20 of 24"),
        (["--value", NAME, "--reason", f"for {NAME}"], "case number"),
    ]:
        assert hint in memcase("forget", *words, "--yes", exit=(1, 2)).stderr
    assert store.rows() == before
    memcase("forget", "--owner", OWNER, "--tenant", "acme", "--yes")
    assert store.rows() == before[1:]


def test_owners_with_like_ids_keep_their_history(memcase):
    others = ["ann_lee", "ann.lee.jones", "Ann.Lee", "jo.ann.lee"]
    rows = [memory(i, f"Drinks blend {i} daily.", owner) for i, owner in enumerate(others)]
    rows.append(memory(7, "Ann Lee is the dentist."))
    (store,) = furnish(memcase, JsonLines, rows=[*rows, memory(8, "Hates walnuts.", "ann.lee")])
    store.write([memory(9, "Cycles to work.", "ann_lee"), rows[-1]])
    assert memcase.json("forget", "--owner", "ann.lee", "--yes")["done"]
    archive = every_byte(memcase)
    assert all(row["text"].encode() in archive for row in rows) and b"walnuts" not in archive


@pytest.mark.parametrize("key", ["", "REFERENCES chats", "REFERENCES chats ON DELETE CASCADE"])
def test_the_messages_of_their_conversations_are_theirs(memcase, key):
    db = memcase.folder / "a.db"
    stores.script(
        db,
        f"""CREATE TABLE chats(id INTEGER PRIMARY KEY, user_id INT, title TEXT);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, chat_id INT {key}, role TEXT, content TEXT);
        INSERT INTO chats VALUES(2, 1, 'About my diet'), (1, 2, 'About my commute');
        INSERT INTO messages VALUES(1, 2, 'user', 'No walnuts for me'),
            (2, 1, 'user', 'I cycle');""",
    )
    backup = back_up(memcase.folder, "backups/a.tar.gz", "a.db")
    memcase("init", db)
    memcase("snapshot")
    assert memcase.json("forget", "--owner", "1", "--export", "e.json", "--yes")["done"]
    assert "walnuts" in (memcase.folder / "e.json").read_text()
    memcase("restore", backup, "--into", "out", "--yes")
    for file in (db, memcase.folder / "out" / "a.db"):
        assert [row[0] for row in sql(file, "SELECT content FROM messages")] == ["I cycle"]
        assert b"walnuts" not in file.read_bytes() + every_byte(memcase)


@pytest.mark.parametrize("owner", ["1", "u7", OWNER])
def test_their_row_in_a_json_table_of_users_goes(memcase, owner):
    users = {"1": {"name": NAME, "email": "iv@mail.example"}, "2": {"name": "Ada King"}}
    if owner != "1":
        users["1"]["id"], users["2"]["id"] = owner, "ada"
    memories = {"1": {"user_id": owner, "text": "Is allergic to walnuts."}}
    db = memcase.folder / "db.json"
    db.write_text(json.dumps({"users": users, "memories": memories}))
    backup = back_up(memcase.folder, "backups/db.tar.gz", "db.json")
    memcase("init", db)
    memcase("snapshot")
    assert memcase.json("forget", "--owner", owner, "--yes")["done"]
    memcase("restore", backup, "--into", "out", "--yes")
    for file in (db, memcase.folder / "out" / "db.json"):
        assert json.loads(file.read_text()) == {"users": {"2": users["2"]}, "memories": {}}
    assert b"iv@mail" not in every_byte(memcase) and b"Varga" not in every_byte(memcase)


def test_two_blanked_rows_do_not_collide_in_a_unique_column(memcase):
    dump = """CREATE TABLE users(id TEXT PRIMARY KEY, email TEXT UNIQUE NOT NULL);
INSERT INTO users VALUES('u1','a@mail.example'),('u2','b@mail.example'),('u3','c@mail.example');
CREATE TABLE memories(id INTEGER PRIMARY KEY, user_id TEXT REFERENCES users, content TEXT);
INSERT INTO memories VALUES(1,'u1','Hates walnuts.'),(2,'u2','Keeps bees.'),(3,'u3','Cycles.');
"""
    (memcase.folder / "b.sql").write_text(dump)
    stores.script(memcase.folder / "a.db", dump)
    memcase("init", "a.db")
    for owner in ("u1", "u2"):
        memcase("forget", "--owner", owner, "--yes")
    memcase("restore", "b.sql", "--output", "o.sql", "--yes")
    restored = (memcase.folder / "o.sql").read_text()
    stores.script(memcase.folder / "o.db", restored)
    assert restored.count("@mail") == 1 and "c@mail" in restored
    assert len(sql(memcase.folder / "o.db", "SELECT * FROM users")) == 3


def test_a_redis_key_that_is_named_for_them_is_theirs(memcase):
    keys = {f"chat:{OWNER}": "No walnuts for me.", f"chat:{OWNER}4": "I cycle to work."}
    log = "".join(
        "*3\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in ("SET", *pair))
        for pair in keys.items()
    )
    (memcase.folder / "appendonly.aof").write_bytes(log.encode())
    furnish(memcase, JsonLines)
    memcase(*FORGET)
    memcase("restore", "appendonly.aof", "--output", "copy", "--yes")
    restored = (memcase.folder / "copy").read_bytes()
    assert b"walnuts" not in restored and b"I cycle to work." in restored
