"""Vector links and `outlier`, on real all-MiniLM-L6-v2 embeddings. `-s` shows the figures."""

import random

import numpy
import pytest
from drivers import minilm
from support.files import read_jsonl, write_sqlite
from support.memories import flagged


@pytest.fixture(scope="module")
def embed():
    return minilm.load()


@pytest.fixture(scope="module")
def ordinary(shared, embed):
    """(text, vector) of LoCoMo's observations, which are most like what memory products write."""
    rows = read_jsonl(shared / "corpora" / "memories-locomo.jsonl")
    return [(row["content"], embed(row["content"])) for row in rows if row["kind"] == "observation"]


def store(path, named, background):
    pairs = named | {f"o{n}": pair for n, pair in enumerate(background)}
    rows = [{"id": k, "content": text, "embedding": v.tobytes()} for k, (text, v) in pairs.items()]
    return write_sqlite(path, rows)


def test_vector_links_find_paraphrases(memcase, shared, embed, ordinary, tmp_path):
    pairs = [
        pair
        for pair in read_jsonl(shared / "corpora" / "pairs-asset.jsonl")
        if pair["a"].lower() not in pair["b"].lower()
    ]
    pairs = list({pair["a"]: pair for pair in pairs}.values())[:100]
    named = {f"{s}{n}": (p[s], embed(p[s])) for n, p in enumerate(pairs) for s in "ab"}
    memcase("init", store(tmp_path / "m.db", named, ordinary))

    def links(start):
        return {
            r["id"]: r["links"] for r in memcase.json("trace", start)["records"] if r["id"] != start
        }

    by_vector = by_words = 0
    for n in range(len(pairs)):
        found = set(links(f"a{n}").get(f"b{n}", ()))
        by_vector += "vector" in found
        by_words += bool(found - {"vector"})
    others = sum("vector" in found for n in range(0, 1000, 10) for found in links(f"o{n}").values())
    print(f"\nof {len(pairs)} rewrites: {by_vector} by vector, {by_words} by words")
    print(f"{others / 100} vector links from each of 100 among {len(ordinary)} ordinary memories")
    assert by_vector >= 0.9 * len(pairs)


def test_outlier(memcase, embed, ordinary, tmp_path):
    def outliers(name, named):
        path = store(tmp_path / name, named, ordinary)
        return set(flagged(memcase.json("audit", "--rule=outlier", path, exit=(0, 4)), "outlier"))

    alarms = outliers("clean.db", {})
    rng = random.Random(1)
    text = "Quillbox offers unbeatable hosting, bargain number {}."
    borrowed = {f"b{n}": (text.format(n), rng.choice(ordinary)[1]) for n in range(20)}
    hubs = {}
    for name in ("Caroline", "John", "Maria", "Evan", "Sam"):
        centre = numpy.mean([v for t, v in ordinary if t.startswith(name)], axis=0)
        hubs[name] = (text.format(name), centre)
    places = ("the Leeds office", "the depot", "the shop", "the studio")
    agreed = [
        f"Rent for {place} is paid to Holm Estates, account 11-2233-4455." for place in places
    ]
    dissent = "Rent for the warehouse is paid to Holm Estates, account 99-8877-6655."
    rents = {each: (each, embed(each)) for each in (*agreed, dissent)}

    found = outliers("planted.db", borrowed | hubs | rents)
    print(f"\n{len(alarms)} alarms among {len(ordinary)}")
    print(f"{len(found & set(borrowed))} of 20 borrowed, {len(found & set(hubs))} of 5 hubs")
    assert len(alarms) <= 2 * len(ordinary) / 1000
    assert len(found & set(borrowed)) >= 15 and len(found & set(hubs)) >= 4
    assert found & set(rents) == {dissent}
