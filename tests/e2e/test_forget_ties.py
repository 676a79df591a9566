"""Rows and objects that are tied to a person, and what keeps two equal texts apart."""

import json

import pytest
from support import stores
from support.archive import back_up, every_byte
from support.files import sql

USERS = """
CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE memories(id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users, content TEXT);
INSERT INTO users VALUES (1, 'Ilse Brandt'), (2, 'Omar Haddad');
INSERT INTO memories VALUES (1, 1, 'Hates walnuts a lot.'), (2, 2, 'Rows on Sundays.');
"""
MEMORIES = [
    {"id": 1, "userId": 42, "text": "Hates walnuts a lot."},
    {"id": 2, "userId": 7, "text": "Rows on Sundays."},
]


def furnish(memcase, **files):
    live = memcase.folder / "live"
    live.mkdir()
    for name, content in files.items():
        path = live / name.replace("_", ".")
        if path.suffix == ".db":
            stores.script(path, content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    back_up(memcase.folder, "backups/a.tar.gz", "live")
    memcase("init", "live")
    memcase("snapshot")
    return live


def forget(memcase, owner, *more, exit=0):
    return memcase.json("forget", "--owner", owner, *more, "--yes", exit=exit)


def assert_gone(memcase, *words):
    memcase("restore", "backups/a.tar.gz", "--into", "out", "--yes")
    kept = every_byte(memcase) + b"".join(
        path.read_bytes()
        for top in ("live", "out/live")
        for path in (memcase.folder / top).iterdir()
    )
    assert [word for word in words if word.encode() in kept] == []


def test_an_authors_rows_go_and_an_approval_is_listed(memcase):
    live = furnish(
        memcase,
        a_db=USERS
        + """CREATE TABLE notes(id INTEGER PRIMARY KEY, created_by REFERENCES users,
            checked_by REFERENCES users, content TEXT);
        INSERT INTO notes VALUES (1, 1, 2, 'Sees a doctor on Monday.'), (2, 2, 1, 'More oars.');""",
    )
    (left,) = forget(memcase, "1", exit=4)["left"]
    assert "notes" in left and "checked_by" in left
    assert sql(live / "a.db", "SELECT id FROM notes") == [(2,)]
    assert_gone(memcase, "doctor")


def test_what_refers_to_a_removed_object_is_listed_on_every_run(memcase):
    ratings = [{"memoryId": 1, "stars": 5}, {"memoryId": 2, "stars": 1}]
    live = furnish(memcase, memories_json=MEMORIES, ratings_json=ratings)
    for _ in range(2):
        (left,) = forget(memcase, "42", exit=4)["left"]
        assert "ratings.json" in left and "memoryId" in left
    (live / "ratings.json").write_text(json.dumps(ratings[1:]))
    assert forget(memcase, "42")["done"]


def test_objects_without_prose_go_or_are_listed_and_are_exported(memcase):
    live = furnish(
        memcase,
        a_json={
            "memories": MEMORIES,
            "preferences": [{"userId": 42, "diet": "kosher"}, {"userId": 7, "diet": "vegan"}],
            "invoices": [{"userId": 42, "cents": 1250}, {"userId": 7, "cents": 99}],
        },
    )
    (left,) = forget(memcase, "42", "--export", "e.json", exit=4)["left"]
    assert "invoices" in left
    now = json.loads((live / "a.json").read_text())
    assert now["memories"] == MEMORIES[1:] and len(now["invoices"]) == 2
    assert now["preferences"] == [{"userId": 7, "diet": "vegan"}]
    export = json.loads((memcase.folder / "e.json").read_text())
    assert [each["stored"] for each in export["other_data"]] == [{"userId": 42, "cents": 1250}]
    assert "kosher" in json.dumps(export["records"])


def said(text, **more):
    return {"role": "user", "content": text, **more}


def chat(number, owner, title, **more):
    return {"id": number, "userId": owner, "title": title, **more}


SHAPES = {
    "nested": lambda *people: {
        "chats": [chat(n, who, title, messages=[said(text)]) for n, who, title, text in people]
    },
    "linked": lambda *people: {
        "chats": [chat(n, who, title) for n, who, title, _ in people],
        "messages": [said(text, id=n + 10, chatId=n) for n, _, _, text in people],
    },
    "keyed": lambda *people: {"store": {who: [said(text)] for _, who, _, text in people}},
    "pairs": lambda *people: {
        "cache": [[f"user:{who}:{title}", {"text": text}] for _, who, title, text in people]
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_conversation_in_json_goes_whole(memcase, shape):
    ilse = (1, "ilse77", "Custody", "I see a doctor on Monday.")
    omar = (2, "omar88", "Boats", "I need two more oars.")
    live = furnish(memcase, a_json=SHAPES[shape](ilse, omar))
    assert forget(memcase, "ilse77")["done"]
    assert json.loads((live / "a.json").read_text()) == SHAPES[shape](omar)
    assert_gone(memcase, "doctor", "Custody", "ilse77")


def test_a_shared_conversation_keeps_the_others_messages(memcase):
    messages = [said("I see a doctor on Monday."), said("I need two more oars.", userId="omar88")]
    live = furnish(memcase, a_json={"chats": [chat(1, "ilse77", "Custody", messages=messages)]})
    assert not forget(memcase, "ilse77", exit=4)["done"]
    assert json.loads((live / "a.json").read_text())["chats"][0]["messages"] == messages[1:]


def test_an_id_with_a_fraction_of_zero_is_the_same(memcase):
    rest = "2,420.0,Rows on Sundays.\n3,42.05,Buy two more oars.\n"
    live = furnish(memcase, a_csv="id,user_id,text\n1,42.0,Hates walnuts a lot.\n" + rest)
    assert forget(memcase, "42")["done"]
    assert (live / "a.csv").read_text() == "id,user_id,text\n" + rest
    assert_gone(memcase, "walnuts")


def test_overlapping_values_share_a_mask_and_a_stray_one_is_warned_of(memcase):
    text = "Mail ilse@brandt.example or ask Ilse Brandt."
    live = furnish(memcase, a_json=[{"id": 1, "userId": 7, "text": text}])
    values = ["Ilse Brandt", "Ilse Brant", "ilse@brandt.example"]
    out = memcase("forget", *(f"--value={value}" for value in values), "--yes").stdout
    assert out.count("Warning") == 1 and "--value number 2" in out
    masked = json.loads((live / "a.json").read_text())[0]["text"]
    assert masked == "Mail [forgotten] or ask [forgotten]."


def test_tidy_warns_of_a_name_that_no_record_has(memcase):
    furnish(memcase, a_json=[{"id": 1, "tenant": "harbour", "text": "Rows on Sundays."}])
    assert (
        "near matches: harbour" in memcase("tidy", "--expired", "--tenant=harbor", "--yes").stdout
    )
    assert "Warning" not in memcase("tidy", "--expired", "--tenant=harbour", "--yes").stdout


@pytest.mark.parametrize(
    "column, keys, stay",
    [
        ("key", ("line1", "line2"), 2),
        ("id", ("homeAddress", "workAddress"), 2),
        ("id", ("note-1", "note-2"), 1),
    ],
)
def test_keys_that_mean_something_keep_equal_values_apart(memcase, column, keys, stay):
    rows = ", ".join(f"('{key}', 'It is 4 Quay Road, Hull')" for key in keys)
    live = furnish(
        memcase,
        a_db=f"CREATE TABLE kv({column} TEXT PRIMARY KEY, value); INSERT INTO kv VALUES {rows};",
    )
    memcase("tidy", "--duplicates", "--yes")
    assert sql(live / "a.db", "SELECT count(*) FROM kv") == [(stay,)]


def test_a_duplicate_goes_only_if_the_same_is_attached_to_it(memcase):
    live = furnish(
        memcase,
        a_db=USERS
        + """CREATE TABLE tags(id INTEGER PRIMARY KEY,
            memory_id REFERENCES memories ON DELETE CASCADE, tag_no INTEGER);
        INSERT INTO memories VALUES (3, 2, 'Rows on Sundays.'), (4, 2, 'Rows on Sundays.');
        INSERT INTO tags VALUES (1, 2, 70), (2, 3, 70), (3, 4, 80);""",
    )
    memcase("tidy", "--duplicates", "--yes")
    assert sql(live / "a.db", "SELECT memory_id FROM tags") == [(2,), (4,)]
    assert sql(live / "a.db", "SELECT id FROM memories") == [(1,), (2,), (4,)]
