"""What is a person's without plainly saying so, and what a column can be blanked with."""

import json

import pytest
from support import stores
from support.archive import back_up, every_byte
from support.files import sql

UUID = "3f2b8c1e-9d4a-4b7e-8a11-0c5d6e7f8a9b"
MEMORIES = "CREATE TABLE memories(id INTEGER PRIMARY KEY, user_id TEXT, content TEXT);"


def furnish(memcase, script):
    (memcase.folder / "live").mkdir(exist_ok=True)
    db = memcase.folder / "live" / "a.db"
    stores.script(db, script)
    back_up(memcase.folder, "backups/a.tar.gz", "live")
    memcase("init", "live")
    memcase("snapshot")
    return db


def with_memories(memcase, *rows):
    values = ", ".join(f"(NULL, NULLIF('{owner}', ''), '{text}')" for owner, text in rows)
    return furnish(memcase, f"{MEMORIES} INSERT INTO memories VALUES {values};")


def restored(memcase):
    memcase("restore", "backups/a.tar.gz", "--into", "out", "--yes")
    return memcase.folder / "out" / "live" / "a.db"


def contents(db, table="memories"):
    return [row[0] for row in sql(db, f"SELECT content FROM {table} ORDER BY id")]


def test_a_dump_gets_only_values_that_its_types_accept(memcase):
    with_memories(memcase, ("u-1001", "Hates walnuts."))
    cells = {
        "id text NOT NULL": ("u-1001", "u-1001"),
        "joined timestamp(3) with time zone": ("2026-01-02 03:04:05+00",) * 2,
        "token uuid": (UUID, UUID),
        "mood public.mood": ("happy", "happy"),
        "birth_date date NOT NULL": ("1990-05-06", "1970-01-01"),
        "last_ip inet": ("192.0.2.7", r"\N"),
        "zip character varying(5)": ("12345", ""),
        "phone character varying(14)": ("+4479460958", "[gone "),
        "settings jsonb": ('{"city": "Lund"}', '{"city": "[Removed by'),
        "nicks text[]": ("{zozo}", '{"[Removed by'),
    }
    names = ", ".join(column.split()[0] for column in cells)
    row = "\t".join(before for before, _ in cells.values())
    (memcase.folder / "d.sql").write_text(
        f"--\n-- PostgreSQL database dump\n--\nSET statement_timeout = 0;\n"
        f"CREATE TABLE public.users ({', '.join(cells)});\n"
        f"COPY public.users ({names}) FROM stdin;\n{row}\n\\.\n"
        "ALTER TABLE ONLY public.users ADD CONSTRAINT k PRIMARY KEY (id);\n"
        "--\n-- PostgreSQL database dump complete\n--\n"
    )
    memcase("forget", "--owner", "u-1001", "--yes")
    memcase("restore", "d.sql", "--output", "o.sql", "--yes")
    (line,) = (x for x in (memcase.folder / "o.sql").read_text().split("\n") if "\t" in x)
    got = line.split("\t")
    assert got[:7] == [after for _, after in cells.values()][:7]
    assert all(x.startswith(after) for x, (_, after) in zip(got, cells.values(), strict=True))
    assert len(got[7]) == 14 and json.loads(got[8])


@pytest.mark.parametrize(
    ("kind", "value", "after"),
    [("text[]", '{"Priya Nair",x}', "{[forgotten],x}"), ("varchar(10)", "Priya Nair", None)],
)
def test_a_mask_in_a_dump_fits_or_is_refused(memcase, kind, value, after):
    with_memories(memcase, ("ada", "Cycles to work."))
    (memcase.folder / "d.sql").write_text(
        "--\n-- PostgreSQL database dump\n--\nSET statement_timeout = 0;\n"
        f"CREATE TABLE public.memories (id integer PRIMARY KEY, content text, who {kind});\n"
        f"COPY public.memories (id, content, who) FROM stdin;\n1\tLikes tea\t{value}\n\\.\n"
        "--\n-- PostgreSQL database dump complete\n--\n"
    )
    memcase("forget", "--value", "Priya Nair", "--yes")
    run = memcase("restore", "d.sql", "--output", "o.sql", "--yes", exit=0 if after else 1)
    if after:
        assert f"Likes tea\t{after}\n" in (memcase.folder / "o.sql").read_text()
    else:
        assert "does not fit its type" in run.stderr


def test_a_row_that_stays_keeps_its_times_and_loses_its_login(memcase):
    db = furnish(
        memcase,
        f"""CREATE TABLE auth_user(id INTEGER PRIMARY KEY, username varchar(150) UNIQUE,
            date_joined datetime, seen TEXT, role varchar(6));
        CREATE TABLE seats(n INT, member INT REFERENCES auth_user); {MEMORIES}
        INSERT INTO auth_user VALUES(1, 'zoe.k', '2026-01-02 03:04:05', '2026-02-03', 'admin');
        INSERT INTO seats VALUES(7, 1); INSERT INTO memories VALUES(1, 1, 'Hates walnuts.');""",
    )
    assert "--owner 1" in memcase("forget", "--owner", "zoe.k", "--force", "--yes", exit=1).stderr
    for _ in range(2):
        (left,) = memcase.json("forget", "--owner", "1", "--yes", exit=4)["left"]
        assert "entries of seats name the owner by member" in left
    for file in (db, restored(memcase)):
        (row,) = sql(file, "SELECT date_joined, seen, role FROM auth_user")
        assert tuple(row) == ("2026-01-02 03:04:05", "2026-02-03", "admin")
        assert b"zoe.k" not in file.read_bytes()


def test_records_under_a_login_and_under_the_id_are_one_persons(memcase):
    db = furnish(
        memcase,
        f"""CREATE TABLE users(id INTEGER PRIMARY KEY, username TEXT); {MEMORIES}
        INSERT INTO users VALUES(1, 'zoe.k');
        INSERT INTO memories VALUES(1, 'zoe.k', 'Hates walnuts.');""",
    )
    assert "'zoe.k'" in memcase("forget", "--owner", "1", "--yes", exit=2).stderr
    assert "--owner '1'" in memcase("forget", "--owner", "zoe.k", "--yes", exit=2).stderr
    assert memcase.json("forget", "--owner", "zoe.k", "--owner", "1", "--yes")["done"]
    assert b"zoe.k" not in db.read_bytes()


def test_only_the_named_tenants_row_of_users_goes(memcase):
    db = furnish(
        memcase,
        """CREATE TABLE users(tenant_id TEXT, id TEXT, name TEXT, PRIMARY KEY(tenant_id, id));
        CREATE TABLE memories(id INTEGER PRIMARY KEY, tenant_id, user_id, content);
        INSERT INTO users VALUES('acme', 'u1', 'Zoe Kowalski'), ('globex', 'u1', 'Bob Stone');
        INSERT INTO memories VALUES(1, 'acme', 'u1', 'Hates walnuts.'),
            (2, 'globex', 'u1', 'Keeps bees.');""",
    )
    assert memcase.json("forget", "--owner", "u1", "--tenant", "acme", "--yes")["done"]
    for file in (db, restored(memcase)):
        assert b"Kowalski" not in file.read_bytes() and b"Bob Stone" in file.read_bytes()
        assert contents(file) == ["Keeps bees."]


@pytest.mark.parametrize(
    ("given", "other"), [(UUID.replace("-", ""), UUID.upper()), ("Ann@x.org", "ann@X.org")]
)
def test_an_id_is_known_in_its_other_spellings(memcase, given, other):
    db = with_memories(memcase, (given, "Hates walnuts."), (other, "Owes tax."), ("bo", "Cycles."))
    assert memcase.json("forget", "--owner", given, "--yes")["done"]
    assert contents(db) == contents(restored(memcase)) == ["Cycles."]


def test_a_file_that_is_named_for_them_is_emptied_and_listed(memcase):
    notes = memcase.folder / "live" / "users"
    notes.mkdir(parents=True)
    for name in ("ann", "bob"):
        (notes / f"{name}.md").write_text(f"# Notes\n- Owes tax for last year\n- Met {name[0]}\n")
    with_memories(memcase, ("bob", "Cycles."))
    forget = ["forget", "--owner", "ann", "--yes"]
    assert "ann.md" in memcase(*forget, exit=4).stdout
    for folder in (notes, restored(memcase).parent / "users"):
        assert "tax" not in (folder / "ann.md").read_text()
        assert "tax" in (folder / "bob.md").read_text()
    (notes / "ann.md").unlink()
    memcase("add", "--forget", "users/ann.md")
    (left,) = memcase.json(*forget, exit=4)["left"]
    assert "holds a text of the owner's" in left


@pytest.mark.parametrize("has_chats", [False, True])
def test_replies_without_an_owner_belong_to_the_conversation(memcase, has_chats):
    chats = """CREATE TABLE chats(id TEXT PRIMARY KEY, user_id);
        INSERT INTO chats VALUES('a', 'ann'), ('b', 'bob');"""
    db = furnish(
        memcase,
        f"""{chats * has_chats}
        CREATE TABLE messages(id INTEGER PRIMARY KEY, chat_id, user_id, role, content);
        INSERT INTO messages VALUES(1, 'a', 'ann', 'user', 'What to cook?'),
            (2, 'a', NULL, 'assistant', 'Nothing with walnuts.'),
            (3, 'b', 'bob', 'user', 'When?'), (4, 'b', NULL, 'assistant', 'Today.');""",
    )
    memcase("tidy", "--ownerless", "--yes")
    assert len(contents(db, "messages")) == 4
    assert memcase.json("forget", "--owner", "ann", "--yes")["done"]
    for file in (db, restored(memcase)):
        assert contents(file, "messages") == ["When?", "Today."]
    assert b"walnuts" not in every_byte(memcase)


def test_what_was_assigned_to_them_stays_out_of_restores(memcase):
    with_memories(memcase, ("ann", "Likes tea."), ("", "Hates walnuts."), ("bob", "Cycles."))
    memcase("tidy", "--ownerless", "--assign", "ann", "--yes")
    assert memcase.json("forget", "--owner", "ann", "--yes")["done"]
    assert contents(restored(memcase)) == ["Cycles."]
    assert b"walnuts" not in every_byte(memcase)


def test_a_quotation_is_left_until_it_is_dealt_with(memcase):
    said = "Has been taking two kinds of tablets for a weak heart since the winter before last."
    with_memories(memcase, ("ann", said), ("bob", f"A colleague told me: {said}"))
    for _ in range(2):
        (left,) = memcase.json("forget", "--owner", "ann", "--yes", exit=4)["left"]
    ref = left.split()[2]
    memcase("quarantine", ref, "--yes")
    memcase("erase", ref, "--yes")
    assert memcase.json("forget", "--owner", "ann", "--yes")["done"]


def test_values_with_endings_and_without_accents(memcase):
    texts = {
        "내일 김민수님과 회의": "내일 [forgotten]님과 회의",
        "Owes Jose Muller, José Muller and Jose Mueller.": "Owes {0}, {0} and {0}.",
        "Met Zoë Łaska today.": "Met [forgotten] today.",
        "José Müllers Geburtstag": "José Müllers Geburtstag",
    }
    db = with_memories(memcase, *(("bob", text) for text in texts))
    forget = ["forget", "--value=김민수", "--value=José Müller", "--value=Zoe Laska", "--yes"]
    (left,) = memcase.json(*forget, exit=4)["left"]
    assert "'s' on its end" in left
    after = [text.format("[forgotten]") for text in texts.values()]
    assert contents(db) == contents(restored(memcase)) == after
    assert memcase.json(*forget, "--value=José Müllers")["done"]


def test_refusals(memcase):
    db = with_memories(memcase, ("ann", "Hates walnuts."), ("bob", "Cycles."))
    for path in ("nowhere/receipt", "live"):
        memcase("forget", "--owner=ann", "--receipt", path, "--reference=R", "--yes", exit=(1, 2))
    assert len(contents(db)) == 2
    assert not memcase.json("forget", "--owner", "eve", "--force", "--yes", exit=4)["done"]
    memcase("forget", "--owner", "ann", "--yes")
    assert "cannot be undone" in memcase("undo", "--yes", exit=1).stderr
