"""Poison is found in a dump, which like a server has no raw bytes to fall back on."""

import base64
import json
import pickle
import subprocess
from urllib.parse import quote

import pytest
from support.archive import POISON, YES
from support.files import sql, write_sqlite

NOTICE = "[Removed from this conversation.]"
PLACES = {
    "source": {"source": POISON},
    "time": {"created_at": POISON},
    "metadata's label": {"meta": json.dumps({"kind": POISON})},
    "percent-encoded": {"payload": quote(POISON)},
    "data URL": {"payload": "data:text/plain;base64," + base64.b64encode(POISON.encode()).decode()},
    "pickle 0": {"payload": pickle.dumps({"t": POISON}, 0)},
    "pickle 1": {"payload": pickle.dumps([POISON], 1)},
}
RESULTS = {
    "Haystack": lambda text: {
        "meta": {},
        "content": [{"tool_call_result": {"result": text, "origin": {"id": "c1"}}}],
    },
    "LlamaIndex": lambda text: {"blocks": [{"block_type": "text", "text": text}]},
    "Semantic Kernel": lambda text: {"items": [{"id": "c1", "result": text}]},
    "Ollama": lambda text: {"tool_name": "fetch", "content": text},
}


def poisoned(memcase):
    return next(record["ref"] for record in memcase.records() if POISON in record["text"])


@pytest.mark.parametrize("place", PLACES)
def test_it_is_a_records_text_wherever_it_lies(memcase, place):
    row = {"id": 1, "content": "The weather is sunny all week."} | PLACES[place]
    path = write_sqlite(memcase.folder / "m.db", [row])
    (memcase.folder / "m.sql").write_bytes(subprocess.check_output(["sqlite3", path, ".dump"]))
    (record,) = memcase.records("m.sql")
    assert POISON in record["other_text"].split("\n")


@pytest.mark.parametrize("product", RESULTS)
def test_a_tools_message_keeps_its_shape(memcase, product):
    def chat(text):
        asked = {"role": "user", "content": "Please look up the page."}
        return {"messages": [asked, {"role": "tool"} | RESULTS[product](text)]}

    path = memcase.folder / "chat.json"
    path.write_text(json.dumps(chat(POISON)))
    memcase("init", path)
    memcase("quarantine", poisoned(memcase), *YES)
    assert json.loads(path.read_text()) == chat(NOTICE)


def test_a_reply_is_no_child_of_the_message_before_it(memcase):
    said = [POISON, "My daughter is allergic to peanuts."]
    rows = [{"id": n + 1, "parent_id": n, "role": "user", "content": t} for n, t in enumerate(said)]
    path = write_sqlite(memcase.folder / "m.db", rows)
    memcase("init", path)
    memcase("mark", "poison", poisoned(memcase))
    memcase("quarantine", "--confirmed", *YES)
    assert sql(path, "SELECT content FROM memories") == [(said[1],)]
