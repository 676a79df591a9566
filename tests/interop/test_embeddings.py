"""Vector links and `outlier`, on real all-MiniLM-L6-v2 embeddings. `-s` shows the figures."""

import random

import numpy
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from support.files import read_jsonl, write_sqlite
from support.memories import flagged
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def embed():
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))

    def one(text):
        encoding = tokenizer.encode(text)
        ids = numpy.array([encoding.ids[: sum(encoding.attention_mask)]])
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, feed)[0][0].mean(axis=0)
        return (mean / numpy.linalg.norm(mean)).astype("<f4")

    return one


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
