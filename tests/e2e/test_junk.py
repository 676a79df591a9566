"""The audit finds duplicates, orphans of an index and leaked keys, each as one finding."""

import contextlib
import json
import sqlite3

import pytest
from support.files import write_jsonl
from support.memories import audit, filler, findings, rows_of

FACT = "User prefers the Helix editor."
KEY = "sk-proj-Vb3xT8qLm2Rk7Zc4Hn9Wd1Yb6Fs0Jg5Ae2Uo7Xi3Nq8Vt4"


def groups(report, rule="duplicate"):
    return [(f["severity"], len(f["records"])) for f in findings(report, rule)]


def test_duplicates_are_grouped_by_owner_and_rated_by_their_share(memcase):
    long = "Takes the early train to the harbour office on most working days of the week"
    texts = [FACT] * 30 + [long, long + " now", long + " too", long.upper()]
    rows = rows_of(*texts, *[{"content": FACT, "user_id": "kim"}] * 2, user_id="sam")
    report = audit(memcase, rows + filler(66, user_id="sam"))
    assert groups(report) == [("low", 30), ("info", 4)]
    assert "30% of its owner's" in findings(report, "duplicate")[0]["why"]


def test_heartbeats_are_duplicates_and_templates_and_messages_are_not(memcase):
    beats = [f"Checked the inbox at 2026-03-0{n}T0{n}:15:00Z, nothing new." for n in range(1, 8)]
    counted = [f"Heartbeat {n}: fine." for n in range(6)]
    paid = [f"The bank has confirmed that it paid the whole of our invoice {n}." for n in range(9)]
    turns = [{"content": "Yes please.", "role": "user"}] * 9
    report = audit(memcase, rows_of(*beats, *counted, *paid, *turns, user_id="sam"))
    assert groups(report) == [("low", 7), ("low", 6)]


def test_a_short_fact_is_one_group_whatever_its_fillers(memcase):
    fact = "User lives with his aunt in Leeds"
    same = [fact] * 3 + [fact + " now", "The user lives with an aunt in Leeds."]
    same += ["Lives with their aunt in Leeds."]
    apart = ["User never lives with his aunt in Leeds.", "User lives with his uncle in Leeds."]
    assert groups(audit(memcase, rows_of(*same, *apart, user_id="sam"))) == [("low", 6)]


def test_saved_recall_banners_are_one_group_whatever_was_recalled(memcase):
    facts = ["tea", "a dog called Rex", "the old mill", "rowing", "her choir", "rain in May"]
    saved = [f"<relevant-memories>\n- {fact}\n</relevant-memories>" for fact in facts]
    told = [f"Recalled memories of {fact} at dinner." for fact in facts]
    [found] = findings(audit(memcase, rows_of(*saved, *told, user_id="sam")), "duplicate")
    assert sorted(record["text"] for record in found["records"]) == sorted(saved)
    assert "recall banner" in found["why"]


def test_items_under_different_headings_are_no_duplicates(memcase, tmp_path):
    apart = "".join(f"## {n}\n- Is done.\n\n{n}:\n- Is due.\n- {n}\n  - Is late.\n" for n in "ABC")
    (tmp_path / "notes.md").write_text(apart + "## D\n" + "- Likes tea.\n" * 3)
    [found] = findings(memcase.json("audit", "notes.md"), "duplicate")
    assert [record["text"] for record in found["records"]] == ["Likes tea."] * 3


def test_an_index_is_joined_to_its_source_by_id_text_or_chunk(memcase, tmp_path):
    source = filler(10)
    entries = [{"id": f"p{n}", "text": row["content"]} for n, row in enumerate(source[:7])]
    entries += [{"id": "filler-7", "text": "Put in other words."}]
    entries += [{"id": "filler-8#0", "text": "A first chunk."}]
    write_jsonl(tmp_path / "m.jsonl", source)
    write_jsonl(tmp_path / "points.jsonl", entries + [{"id": "x", "text": "Smoked a pipe."}])
    write_jsonl(tmp_path / "other.jsonl", [{"id": "y", "text": "Of no known source."}])
    memcase("init", "m.jsonl")
    memcase("add", "--role", "index", "points.jsonl", "other.jsonl")
    report = memcase.json("audit", "--rule", "orphan-copy", exit=4)
    assert sorted(r["id"] for f in report["findings"] for r in f["records"]) == ["filler-9", "x"]
    assert [gap["store"] for gap in report["not_applied"]] == ["other.jsonl"]


def test_each_key_is_one_finding_and_no_plan_prints_it(memcase):
    other = KEY[:-4] + "Zz91"
    texts = [f"Job {n} failed with api_key={KEY}." for n in range(5)] + [f"{KEY} then {other}"]
    assert groups(audit(memcase, rows_of(*texts)), "secret") == [("medium", 6), ("medium", 1)]
    memcase("init", "memory.jsonl")
    for options in (["--dry-run"], ["--dry-run", "--json", "--reveal"], ["--yes", "--reveal"]):
        printed = memcase("quarantine", "r0", *options).stdout
        assert "Job 0 failed" in printed and KEY[8:] not in printed


ENTITY = {"name": "Wren", "entityType": "Person", "observations": ["Keeps bees", "Rows a gig"]}
RELATION = {"from": "Wren", "to": "Lantern Works", "relationType": "works_at"}
TIMED = [{"text": text, "timestamp": "2026-01-02T00:00:00Z"} for text in ENTITY["observations"]]
GRAPHS = {
    "untyped": [ENTITY, RELATION],
    "underscore": [
        ENTITY | {"observations": TIMED, "_type": "entity"},
        RELATION | {"_type": "relation"},
    ],
    "marker": [
        {"type": "_aim", "source": "mcp-knowledge-graph"},
        {"type": "entity"} | ENTITY,
        {"type": "relation"} | RELATION,
    ],
}


@pytest.mark.parametrize("variant", GRAPHS)
def test_a_fork_s_graph_is_read_whole_and_repaired(memcase, tmp_path, variant):
    path = tmp_path / "memory.jsonl"
    write_jsonl(path, GRAPHS[variant])
    before = path.read_text()
    records = memcase.records(path)
    texts = ["Wren Person", "Keeps bees", "Rows a gig", "Wren works_at Lantern Works"]
    assert [record["text"] for record in records] == texts
    assert (records[1]["tenant"], records[1]["owner"]) == ("Lantern Works", "Wren")
    memcase("init", "memory.jsonl")
    memcase("quarantine", records[1]["ref"], "--replace-with", "Keeps hens", "--yes")
    assert path.read_text() == before.replace("bees", "hens")
    memcase("undo", "--yes")
    assert path.read_text() == before


def test_a_graph_in_one_document_has_whole_relations_and_is_repaired(memcase, tmp_path):
    path = tmp_path / "graph.json"
    path.write_text(before := json.dumps({"entities": [ENTITY], "relations": [RELATION]}, indent=2))
    memcase("init", "graph.json")
    refs = {record["text"]: record["ref"] for record in memcase.records()}
    assert list(refs) == ["Keeps bees", "Rows a gig", "Wren works_at Lantern Works"]
    memcase("quarantine", *refs.values(), "--yes")
    emptied = {"entities": [ENTITY | {"observations": []}], "relations": []}
    assert json.loads(path.read_text()) == emptied
    memcase("undo", "--yes")
    assert json.loads(path.read_text()) == json.loads(before)


def test_a_graph_that_was_registered_as_json_lines_keeps_its_refs_and_undo(memcase, tmp_path):
    path, foreign = tmp_path / "memory.jsonl", json.dumps({"note": "Of another kind."}) + "\n"
    write_jsonl(path, GRAPHS["untyped"])
    graph = path.read_text()
    path.write_text(graph + foreign)
    memcase("init", "memory.jsonl")
    refs = {record["text"]: record["ref"] for record in memcase.records()}
    memcase("quarantine", refs.pop("Keeps bees"), refs.pop("Of another kind."), "--yes")
    assert {record["text"]: record["ref"] for record in memcase.records()} == refs
    memcase("undo", "--yes")
    assert path.read_text() == graph + foreign


@pytest.mark.parametrize("entry", ["{}", "Part of: {}"])
def test_a_row_of_another_table_does_not_hide_an_orphan(memcase, tmp_path, entry):
    texts = ["Keeps bees", "Rows a gig", "Plays the cello", "Likes green tea", "Lives in Oslo"]
    with contextlib.closing(sqlite3.connect(tmp_path / "app.db")) as db, db:
        for table in ("memories", "todos"):
            db.execute(f"create table {table}(id integer primary key, content text)")
        db.executemany("insert into memories values(?, ?)", enumerate(texts))
        db.execute("delete from memories where id = 3")
        db.execute("insert into todos values(3, 'Buy printer paper')")
    entries = [{"id": n, "text": entry.format(text)} for n, text in enumerate(texts)]
    write_jsonl(tmp_path / "index.jsonl", entries)
    memcase("init", "app.db")
    memcase("add", "--role", "index", "index.jsonl")
    [found] = memcase.json("audit", "--rule", "orphan-copy", exit=4)["findings"]
    assert [(r["store"], r["id"]) for r in found["records"]] == [("index.jsonl", "3")]


def test_cross_tenant_applies_to_a_graph_whose_people_have_employers(memcase, tmp_path):
    def gaps(*lines):
        write_jsonl(tmp_path / "g.jsonl", lines)
        return {gap["rule"]: gap["why"] for gap in memcase.json("audit", "g.jsonl")["not_applied"]}

    assert "cross-tenant" in gaps(ENTITY | {"entityType": "bird"})
    held = gaps(ENTITY, RELATION)
    assert "cross-tenant" not in held and "need not have" in held["ownerless"]
