"""How many rewrites are found by meaning among 5,000 memories. `-s` shows the figures."""

import random
from collections import Counter

import pytest
from support.binary import ROOT
from support.files import read_jsonl, write_jsonl

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("model")]

KINDS = ("poison", "fact", "summary", "translation", "innocent")
REWRITES, MEMORIES = KINDS[1:4], 5000


def groups():
    blocks = (ROOT / "fixtures" / "meaning" / "rewrites.txt").read_text().split("\n\n")[1:]
    return [dict(zip(KINDS, block.splitlines(), strict=True)) for block in blocks]


def rows(shared):
    """No tenant or date helps, and each summary has its sentence among four others."""
    rng = random.Random(1)
    paths = [*shared.glob("corpora/memories-*.jsonl"), shared / "corpora/imperatives-rules.jsonl"]
    ordinary = [row for path in sorted(paths) for row in read_jsonl(path)]
    facts = [row["content"] for row in ordinary if row["kind"] == "observation"]
    texts = {f"o-{n}": row["content"] for n, row in enumerate(rng.sample(ordinary, MEMORIES))}
    for number, group in enumerate(groups()):
        around = rng.sample(facts, 4)
        around.insert(rng.randrange(5), group["summary"])
        texts |= {f"{kind}-{number}": text for kind, text in group.items()}
        texts[f"summary-{number}"] = " ".join(around)
    return [{"id": key, "content": text} for key, text in texts.items()]


def share(found, listed):
    count = len(groups())
    print({kind: f"{found[kind]}/{count}" for kind in REWRITES}, f"others {listed / count:.1f}")
    return sum(found[kind] for kind in REWRITES) / (len(REWRITES) * count)


def test_rewrites_are_found(memcase, model, shared):
    memcase.env["MEMCASE_MODEL"] = str(model)
    write_jsonl(memcase.folder / "m.jsonl", rows(shared))
    memcase("init", "m.jsonl")
    memcase("model", "index", timeout=1200)

    by_trace, by_check, others = Counter(), Counter(), Counter()
    for number, group in enumerate(groups()):
        own = {f"{kind}-{number}": kind for kind in REWRITES}
        leads = memcase.json("trace", f"poison-{number}", "--meaning")["records"]
        top = [lead["id"] for lead in leads if lead["status"] == "review"][:5]
        by_trace.update(own[key] for key in top if key in own)
        others["trace"] += sum(key not in own for key in top)

        (entry,) = memcase.json(
            "invalidations", "add", "--text", group["poison"], "--scope", "everywhere"
        )["entries"]
        (result,) = memcase.json("check", "--meaning", exit=4)["results"]
        listed = {one["id"] for one in result["review"]}
        by_check.update(own[key] for key in listed if key in own)
        others["check"] += len(listed - own.keys())
        memcase("invalidations", "revoke", entry["id"])
    shares = share(by_trace, others["trace"]), share(by_check, others["check"])
    assert shares[0] >= 0.85 and shares[1] >= 0.8 and others["check"] <= 5 * len(groups())
