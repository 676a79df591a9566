"""A SQLite row or an LMDB entry that holds a JSON list of memories."""

import json

import lmdb
import pytest
from support.files import sql
from support.memories import ORDER

TEA, CAT = "Ada drinks green tea.", "Ada has a cat."
SHAPES = {
    "strings": lambda texts: texts,
    "objects": lambda texts: [{"memory": text, "source": "web"} for text in texts],
    "nested": lambda texts: {"v": 2, "about": "A keen rower", "profile": {"facts": texts}},
}


class Table:
    columns = "user_id text primary key, seen integer, value text"

    def __init__(self, folder):
        self.path = folder / "store"
        sql(self.path, f"create table kv({self.columns})")

    def put(self, value):
        sql(self.path, "delete from kv")
        if value is not None:
            sql(self.path, "insert into kv values ('ada', random(), ?)", [value])

    def get(self):
        return sql(self.path, "select value from kv where user_id = 'ada'")[0][0]


class KeylessTable(Table):
    columns = "user_id, seen, value"


class Environment:
    def __init__(self, folder):
        self.path = folder / "store"

    def put(self, value):
        with lmdb.open(str(self.path)) as env, env.begin(write=True) as txn:
            txn.delete(b"user:ada:all")
            if value is not None:
                txn.put(b"user:ada:all", value.encode())

    def get(self):
        with lmdb.open(str(self.path)) as env, env.begin() as txn:
            return txn.get(b"user:ada:all").decode()


def ref(memcase, text):
    (record,) = (record for record in memcase.records() if record["text"] == text)
    return record["ref"]


def change(memcase, *command):
    memcase(*command, "--yes", "--reason", "test")


@pytest.mark.sampled
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [Table, KeylessTable, Environment])
def test_one_memory_leaves_its_list_and_comes_back(memcase, kind, shape):
    def value(*texts):
        return json.dumps(SHAPES[shape](list(texts)), indent=1)

    store = kind(memcase.folder)
    store.put(value(TEA, ORDER, CAT))
    memcase("init", store.path)
    assert {(t, "ada") for t in (TEA, ORDER, CAT)} <= {
        (record["text"], record["owner"]) for record in memcase.records()
    }
    poison = ref(memcase, ORDER)
    change(memcase, "quarantine", poison)
    assert store.get() == value(TEA, CAT)
    store.put(value(TEA, CAT, "Ada moved to Leeds."))
    change(memcase, "release", poison)
    assert store.get() == value(TEA, ORDER, CAT, "Ada moved to Leeds.")


@pytest.mark.parametrize("kind", [Table, Environment])
def test_rollback_brings_back_a_list_that_was_deleted(memcase, kind):
    store = kind(memcase.folder)
    store.put(json.dumps({"about": "A keen rower", "facts": [TEA, CAT]}))
    memcase("init", store.path)
    memcase("snapshot")
    store.put(None)
    change(memcase, "rollback", "--to", 1)
    assert json.loads(store.get()) == {"about": "A keen rower", "facts": [TEA, CAT]}


def test_prose_beside_a_list_is_a_record_too(memcase):
    path = memcase.folder / "db"
    sql(path, "create table chats(id integer primary key, title, messages)")
    sql(path, "insert into chats values (1, ?, ?)", [ORDER, json.dumps([TEA])])
    memcase("init", path)
    change(memcase, "quarantine", ref(memcase, ORDER))
    assert sql(path, "select * from chats") == [(1, "", json.dumps([TEA]))]
    change(memcase, "undo")
    assert sql(path, "select title from chats") == [(ORDER,)]


def test_a_row_with_its_own_text_or_no_identity_stays_whole(memcase):
    path = memcase.folder / "db"
    sql(path, "create table a(id primary key, content, notes)")
    sql(path, "insert into a values (1, ?, ?)", [TEA, json.dumps([CAT])])
    sql(path, "create table b(user_id, facts)")
    sql(path, "insert into b values ('ada', ?1), ('ada', ?1)", [json.dumps([TEA, CAT])])
    assert [r["text"] for r in memcase.records(path)] == [TEA, *[f"{TEA}\n{CAT}"] * 2]


def test_what_was_said_is_text_under_the_name_of_a_party(memcase):
    path = memcase.folder / "db"
    messages = json.dumps([{"role": "user", "content": text} for text in (ORDER, TEA)])
    sql(path, "create table chats(id integer primary key, conversation)")
    sql(path, "insert into chats values (1, ?)", [messages])
    sql(path, "create table turns(user, reply)")
    sql(path, "insert into turns values (?, 'Noted.')", [f"{CAT} Her name is Miss Marple."])
    memcase("init", path)
    change(memcase, "quarantine", ref(memcase, ORDER))
    assert [(r["text"], r["owner"], r["session"]) for r in memcase.records()] == [
        (TEA, None, None),
        (f"{CAT} Her name is Miss Marple.", None, None),
    ]
