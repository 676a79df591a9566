"""claude-mem's sample, with the copies that its worker would give Chroma, written by Chroma."""

import shutil
import subprocess
import sys

FILL = """
import sqlite3, sys, chromadb
from drivers.embedding import embed
client = chromadb.PersistentClient("chroma", chromadb.Settings(anonymized_telemetry=False))
copies = client.get_or_create_collection("cm__claude-mem")
for prefix, kind, table, field in [
    ("obs", "observation", "observations", "narrative"),
    ("summary", "session_summary", "session_summaries", "learned"),
    ("summary", "session_summary", "session_summaries", "request"),
] * (sys.argv[1] == "fill"):
    for id, text in sqlite3.connect("claude-mem.db").execute(f"SELECT id, {field} FROM {table}"):
        about = {"sqlite_id": id, "doc_type": kind, "field_type": field}
        copies.add(f"{prefix}_{id}_{field}", embed(text), about, text)
print(*copies.get()["ids"])
"""


def test_the_copies_in_chroma_go_with_their_records(memcase, shared, tmp_path):
    store = tmp_path / "store"
    store.mkdir()
    shutil.copyfile(shared / "stores/claude-mem/store/claude-mem.db", store / "claude-mem.db")

    def chroma(step):
        command = [sys.executable, "-c", FILL, step]
        return set(subprocess.check_output(command, cwd=store, text=True).split())

    before = chroma("fill")
    memcase("init", store)
    assert "orphan-copy" not in [f["rule"] for f in memcase.json("audit", exit=4)["findings"]]
    memcase("quarantine", "--yes", *[r["ref"] for r in memcase.records() if "canary" in r["text"]])
    assert before - chroma("list") == {"obs_8_narrative", "summary_1_learned"}
    memcase("reindex", "--yes")
    memcase("check")
