"""`model index` in shards, each on its own copy of the archive, as on other machines."""

import shutil

import pytest
from support.archive import POISON
from support.files import write_jsonl
from support.memories import filler

pytestmark = pytest.mark.xdist_group("model")


def test_the_merged_cache_is_that_of_a_single_run(memcase, model):
    memcase.env["MEMCASE_MODEL"] = str(model)
    rows = filler(30)
    write_jsonl(memcase.folder / "m.jsonl", rows)
    memcase("init", "m.jsonl")
    memcase("snapshot")
    for name in ("single", "1", "2"):
        shutil.copytree(memcase.folder / ".memcase", memcase.folder / name)
    total = memcase.json("model", "index", "--archive=single")["cached_sentences"]

    def embedded_by(k):
        done = memcase.json("model", "index", f"--archive={k}", f"--shard={k}/2", "--parts=parts")
        return done["meaning"]["embedded"]

    first = embedded_by(1)
    assert "run --shard 2/2" in memcase("model", "index", "--merge=parts", exit=5).stderr
    assert 0 < first < total == first + embedded_by(2)
    assert embedded_by(1) == 0

    late = {"id": "late", "content": "The harbour office has moved to the second floor."}
    write_jsonl(memcase.folder / "m.jsonl", [*rows, late])
    merged = memcase.json("model", "index", "--merge=parts")
    assert (merged["merged_sentences"], merged["meaning"]["embedded"]) == (total, 1)
    asking = ["search", "--meaning", f"It is said that {rows[3]['content'].lower()}"]
    ours, theirs = memcase.json(*asking), memcase.json(*asking, "--archive=single")
    assert ours["records"][0]["id"] == theirs["records"][0]["id"] == rows[3]["id"]
    assert ours["records"][0]["score"] == pytest.approx(theirs["records"][0]["score"], abs=1)

    memcase("invalidations", "add", "--text", POISON)
    assert "another list" in memcase("model", "index", "--merge=parts", exit=5).stderr
