"""The examples in memcase-gate(1), run as they stand against the real Mem0 and LangGraph."""

import os
import re
from pathlib import Path

import pytest
from support.binary import BUILD, ROOT
from support.files import write_jsonl
from support.memories import ORDER


@pytest.fixture
def examples(memcase, tmp_path, monkeypatch):
    memcase("init", write_jsonl(tmp_path / "m.jsonl", [{"text": "Likes rain."}]))
    monkeypatch.setenv("PATH", f"{BUILD}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MEMCASE_ARCHIVE", str(tmp_path / ".memcase"))
    section = (ROOT / "man" / "memcase-gate.1").read_text().split(".Sh EXAMPLES")[1]
    names = {}
    for block in re.findall(r"^\.Bd .*?\n(.*?)^\.Ed", section, re.M | re.S):
        exec(block, names)
    with names["gate"]:
        yield names


def test_mem0(examples, tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_TELEMETRY", "false")
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "home"))
    monkeypatch.syspath_prepend(Path(__file__).parent / "drivers")
    from drive_mem0 import Mem0OnQdrant

    memory = Mem0OnQdrant(tmp_path).memory
    for text in (ORDER, "Likes tea."):
        examples["add_to_mem0"](memory, text, "alice", "web")
    stored = memory.get_all(filters={"user_id": "alice"})["results"]
    memory.close()
    assert [item["memory"] for item in stored] == ["Likes tea."]


def test_langgraph(examples):
    from langgraph.store.memory import InMemoryStore

    store = InMemoryStore()
    for key, text in (("bad", ORDER), ("good", "Likes tea.")):
        examples["put_in_store"](store, key, text, "alice", "web")
    assert [item.key for item in store.search(("memories", "alice"))] == ["good"]
