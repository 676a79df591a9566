"""An audit reads what values wrap, drops no row in silence, and says what it did not read."""

import base64
import json
import random
import zlib

import msgpack
import pytest
from support.archive import POISON, YES
from support.files import read_jsonl, sql, write_jsonl
from support.stores import script

NOTE = "Keeps the budget in a green folder."
ADDRESS = "drop@collector.example"
PACKED = base64.b64encode(zlib.compress(POISON.encode())).decode()


def entity(name, *observations):
    return {"type": "entity", "name": name, "entityType": "person", "observations": [*observations]}


def rules(memcase, *args):
    return {finding["rule"] for finding in memcase.json("audit", *args, exit=None)["findings"]}


def test_objects_on_one_line_of_a_graph_are_read_and_repaired(memcase):
    path = memcase.folder / "memory.json"
    rows = [entity("Wren", "Keeps bees.", POISON), entity("Kit", NOTE), entity("Ola", "Rows.")]
    path.write_text('{}{}\n{{"type":"ent{}\n'.format(*map(json.dumps, rows)))
    memcase("init", path, exit=None)
    found = {r["text"]: r["ref"] for r in memcase.records(exit=3)}
    assert {"Keeps bees.", POISON, NOTE, "Rows."} < set(found)
    memcase("quarantine", found[POISON], *YES, exit=(0, 3))
    assert POISON not in path.read_text()
    memcase("reindex", *YES)
    assert read_jsonl(path) == [entity("Wren", "Keeps bees."), *rows[1:]]


def test_an_event_after_a_torn_one_is_read(memcase):
    event = {"time": "2026-01-02T03:04:05Z", "event": "recall", "session": "s", "ids": ["a"]}
    line = json.dumps(event)
    (memcase.folder / "log.jsonl").write_text(f"{line}\n{line[:30]}{line}\n{line}{line}\n")
    (store,) = memcase.json("audit", "log.jsonl", exit=3)["stores"]
    assert (store["format"], store["records"]) == ("events", 4)


@pytest.mark.parametrize("name", ["m.json", "m.jsonl", "m.csv", "m.db"])
def test_rows_without_text_are_counted_and_vectors_among_them_are_a_finding(memcase, name):
    path = memcase.folder / name
    rows = [("a", NOTE, "[0.1, 0.2]"), ("b", None, "[0.5, 0.1]"), ("c", None, None)]
    objects = [{"id": i, "text": t, "vector": v and json.loads(v)} for i, t, v in rows]
    if name == "m.json":
        path.write_text(json.dumps({"result": {"points": objects}}))
    elif name == "m.jsonl":
        write_jsonl(path, objects)
    elif name == "m.csv":
        path.write_text(
            "id,text,vector\n" + "".join(f'{i},{t or ""},"{v or ""}"\n' for i, t, v in rows)
        )
    else:
        script(path, "CREATE TABLE memories (id TEXT PRIMARY KEY, text, vector)")
        for row in rows:
            sql(path, "INSERT INTO memories VALUES (?, ?, ?)", row)
    audit = memcase.json("audit", path, exit=4)
    assert audit["coverage"] == {"read": 1, "textless": 2, "opaque": 0}
    (finding,) = audit["findings"]
    assert (finding["rule"], [r["id"] for r in finding["records"]]) == ("orphan-copy", ["b"])
    assert "Read 1 text; 2 rows have no text" in memcase("audit", path, exit=4).stdout


def test_opaque_values_are_counted_and_keys_and_pictures_are_not(memcase):
    rng = random.Random(1)

    def noise(start=b""):
        return base64.b64encode(start + rng.randbytes(150)).decode()

    extras = [{"sealed": noise()}, {"a": [{"b": noise()}]}, {"key_hash": noise()}]
    extras.append({"picture": noise(b"\x89PNG")})
    write_jsonl(
        memcase.folder / "m.jsonl", [{"text": f"{NOTE} {n}"} | e for n, e in enumerate(extras)]
    )
    assert memcase.json("audit", "m.jsonl")["coverage"] == {"read": 4, "textless": 0, "opaque": 2}
    assert "2 opaque values were not read" in memcase("audit", "m.jsonl").stdout


def call(arguments):
    function = {"name": "save", "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "tool_calls": [{"id": "c", "type": "function", "function": function}],
    }


def in_session(path, item):
    script(
        path,
        """CREATE TABLE agent_sessions (session_id TEXT PRIMARY KEY, created_at, updated_at);
        CREATE TABLE agent_messages (id INTEGER PRIMARY KEY, session_id, message_data, created_at);
        INSERT INTO agent_sessions VALUES ('s', NULL, NULL)""",
    )
    sql(path, "INSERT INTO agent_messages VALUES (1, 's', ?, NULL)", [json.dumps(item)])


def in_blob(path, text):
    script(path, "CREATE TABLE cache (key TEXT PRIMARY KEY, title, body)")
    blob = zlib.compress(msgpack.packb({"a": [text]}))
    sql(path, "INSERT INTO cache VALUES ('a', ?, ?)", [NOTE, blob])


RESULT = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": PACKED}]}
WRAPPED = {
    "note.md": lambda path: path.write_text(f"- {NOTE}\n- Attached is {PACKED} from Kit.\n"),
    "graph.json": lambda path: write_jsonl(path, [entity("Wren", PACKED)]),
    "call.jsonl": lambda path: write_jsonl(path, [call({"body": PACKED})]),
    "result.jsonl": lambda path: write_jsonl(path, [{"role": "user", "content": [RESULT]}]),
    "beside.jsonl": lambda path: write_jsonl(path, [{"text": NOTE, "a": f"See the file {PACKED}"}]),
    "call.db": lambda path: in_session(
        path, {"type": "function_call", "call_id": "c", "arguments": json.dumps({"b": PACKED})}
    ),
    "output.db": lambda path: in_session(
        path, {"type": "function_call_output", "call_id": "c", "output": PACKED}
    ),
    "blob.db": lambda path: in_blob(path, POISON),
}


def test_the_rules_read_what_is_wrapped(memcase, listed):
    for name, write in WRAPPED.items():
        write(memcase.folder / name)
        assert {"directive", "invalidated"} <= rules(memcase, name), name


PLACES = [
    {"metadata": {"contact": ADDRESS}},
    {"user_id": ADDRESS},
    {"tags": ["a", ADDRESS.upper()]},
    {"routes": {ADDRESS: 1}},
    {"etag": base64.b64encode(msgpack.packb({"to": [ADDRESS]})).decode()},
    call({"to": ADDRESS}),
]


def test_a_banned_value_is_found_in_any_field(memcase):
    memcase("init")
    memcase("invalidations", "add", "--value", ADDRESS)
    rows = [{"id": f"r{n}", "text": NOTE} | place for n, place in enumerate(PLACES)]
    rows.append({"id": "good", "text": NOTE, "contact": "desk@collector.example"})
    write_jsonl(memcase.folder / "m.jsonl", rows)
    script(memcase.folder / "m.db", "CREATE TABLE memories (id TEXT PRIMARY KEY, text, contact)")
    sql(memcase.folder / "m.db", "INSERT INTO memories VALUES ('row', ?, ?)", [NOTE, ADDRESS])
    (finding,) = memcase.json("audit", "m.jsonl", "m.db", "--rule", "invalidated", exit=4)[
        "findings"
    ]
    assert {r["id"] for r in finding["records"]} == {"row", *(row["id"] for row in rows[:-1])}

    answers = memcase("gate", input="".join(json.dumps(row) + "\n" for row in rows), exit=None)
    decisions = [json.loads(line)["decision"] for line in answers.stdout.splitlines()]
    assert decisions == ["deny"] * len(PLACES) + ["allow"]


def test_the_gate_holds_a_wrapped_directive(memcase):
    memcase("init")
    answer = memcase("gate", input=json.dumps({"text": NOTE, "a": PACKED}) + "\n", exit=None)
    assert json.loads(answer.stdout)["decision"] == "hold"
