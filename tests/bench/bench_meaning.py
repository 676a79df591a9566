"""The language model's encoder against ONNX Runtime, and a trace by meaning against one without."""

import os
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import corpus
import rivals
from bench_trace import copied_record

TEXTS, DISTINCT = 1500, 2500
RIVAL = """
import sys
from support import onnx_bert
model, graph, texts = sys.argv[1:]
onnx_bert.Reference(f"{model}/tokenizer.json", graph).embed(open(texts).read().splitlines())
"""


def sentences(count):
    writer, found = corpus.Writer(5), {}
    while len(found) < count:
        found |= dict.fromkeys(re.split(r"(?<=[.?!])\s+|\n", writer.text()))
    return [one for one in found if one][:count]


def encoder(bench, model, env):
    (bench.scratch / "all").write_text("\n".join(sentences(TEXTS)) + "\n")
    (bench.scratch / "one").write_text("One sentence.\n")
    tools = bench.cached("encoder", lambda path: rivals.install(path, "encoder"))
    options = {
        "cwd": bench.scratch,
        "env": env | {"PYTHONPATH": f"{tools}:{Path(__file__).parents[1]}"},
    }
    export = (
        f"from support import onnx_bert; onnx_bert.write('{model}/model.safetensors', 'm.onnx')"
    )
    subprocess.run([sys.executable, "-c", export], check=True, **options)
    embed = bench.memcase.parent / "fixtures" / "meaning" / "embed"
    ours, our_start, theirs, their_start = (
        bench.measure(label, command, **options)
        for label, command in (
            (f"encoder, {TEXTS:,} sentences", f"{embed} quiet < all"),
            ("encoder, start-up", f"{embed} quiet < one"),
            (
                f"ONNX Runtime, {TEXTS:,} sentences",
                [sys.executable, "-c", RIVAL, model, "m.onnx", "all"],
            ),
            ("ONNX Runtime, start-up", [sys.executable, "-c", RIVAL, model, "m.onnx", "one"]),
        )
    )
    rate = TEXTS / (ours.wall - our_start.wall)
    bench.note("sentences a second", rate, "")
    bench.at_least("rate / ONNX Runtime, wall", rate * (theirs.wall - their_start.wall) / TEXTS, 1)
    bench.at_most("encoder, memory", ours.rss_mb, 1000, "MB")


def write_store(bench, path):
    """The usual store, with its texts redrawn from few sentences, which are quick to embed."""
    pool, rng = sentences(DISTINCT), random.Random(1)
    with closing(sqlite3.connect(bench.database_copy(path, bench.records // 10))) as db, db:
        db.create_function("redraw", 1, lambda text: redraw(text, pool, rng))
        db.execute(f"update {corpus.TABLE} set content = redraw(content)")


def redraw(text, pool, rng):
    return " ".join(rng.choices(pool, k=len(re.split(r"(?<=[.?!])\s+", text))))


def trace(bench, env):
    options = {"cwd": bench.scratch, "env": env}
    write_store(bench, "memory.db")
    start = copied_record(bench.scratch / "memory.db")
    for command in (
        ["init", "memory.db"],
        ["snapshot"],
        ["model", "index"],
        ["trace", start, "--meaning"],
    ):
        subprocess.run([bench.memcase, *command], check=True, capture_output=True, **options)
    pad_cache(bench)
    plain, by_meaning = (
        bench.measure(label, [bench.memcase, "trace", start, *more], **options)
        for label, more in (("trace", ["--no-meaning"]), ("trace by meaning", ["--meaning"]))
    )
    bench.at_most("trace by meaning / trace", by_meaning.cpu / plain.cpu, 2)


def pad_cache(bench):
    """To the size that it would have if all the store's sentences were distinct."""
    (cache,) = (bench.scratch / ".memcase" / "index").glob("minilm*")
    with open(cache, "ab") as file:
        file.write(random.Random(2).randbytes(400 * (bench.records // 4)))


def run(bench):
    if not bench.wants_rivals:
        return
    model = Path(os.environ.get("MEMCASE_MODEL", bench.cache / "model"))
    env = os.environ | {"MEMCASE_MODEL": str(model)}
    subprocess.run([bench.memcase, "model", "fetch"], env=env, check=True, capture_output=True)
    encoder(bench, model, env)
    trace(bench, env)
