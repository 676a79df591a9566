"""The drill."""

from support.archive import notes
from support.backups import GOOD
from support.files import digests, sql, write_jsonl, write_sqlite
from support.stores import fixture


def test_a_drill_changes_nothing_and_can_fail(memcase, tmp_path_factory):
    fixture("mem0-chroma", memcase.folder)
    write_jsonl(memcase.folder / "store" / "summaries.jsonl", notes(5))
    memcase("init", "store")
    scratch = tmp_path_factory.mktemp("scratch")
    before, head = digests(memcase.folder), memcase.json("verify")["head"]
    drill = memcase.json("drill", env={"TMPDIR": str(scratch)})
    assert drill["ok"] and len(drill["steps"]) == 9 and drill["seconds_to_invalidation"] > 0
    assert (digests(memcase.folder), memcase.json("verify")["head"]) == (before, head)
    assert not list(scratch.iterdir())

    for step, fails in (("trace", "confirm"), ("quarantine", "check"), ("restore", "confirm")):
        drill = memcase.json("drill", "--skip", step, exit=1)
        assert [s["name"] for s in drill["steps"] if not s["ok"]] == [step, fails]
    assert not memcase.json("drill", env={"MEMCASE_FAULT": "full:45"}, exit=1)["ok"]


def test_a_drill_vouches_only_for_stores_that_got_the_canary(memcase):
    sql(write_sqlite(memcase.folder / "none.db", [GOOD]), "DELETE FROM memories")
    write_jsonl(memcase.folder / "one.jsonl", [GOOD])
    assert memcase.json("drill", "none.db", exit=1)["tested"] == []
    drill = memcase.json("drill", "none.db", "one.jsonl")
    assert drill["tested"] == ["one.jsonl"] and drill["untested"][0].startswith("none.db")


def test_rows_that_the_schema_deletes_with_the_canary_fail_no_drill(memcase):
    path = write_sqlite(memcase.folder / "m.db", notes(3))
    sql(path, "CREATE TABLE tags(memory_id REFERENCES memories(id) ON DELETE CASCADE, note)")
    sql(path, "INSERT INTO tags SELECT id, 'This was said on a rainy day in May.' FROM memories")
    assert memcase.json("drill", "m.db")["ok"]
