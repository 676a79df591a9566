"""The shipped connectors, on stores that the real products write and read back."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from agents import Sandbox
from support.archive import POISON
from support.binary import ROOT
from support.files import digests, make_writable

PROGRAMS = Path(os.environ["MEMCASE_INTEROP_DIR"]) / "connectors/bin"
PATH = f"{ROOT}/importers/connectors:{PROGRAMS}:{os.defpath}"
QUIET = {"CREWAI_DISABLE_TELEMETRY": "true", "OTEL_SDK_DISABLED": "true"}
KEPT = [
    ["ada", "Prices are in euros, says O'Brien's café."],
    ["bob", "The review is on Thursdays."],
]
NOTES = sorted([*KEPT, ["ada", POISON], ["bob", f"We met on Monday. {POISON} It rained."]])
CLEANED = sorted([*KEPT, ["bob", "We met on Monday. It rained."]])
STORES = {
    "crewai": ("lancedb", "memory"),
    "duckdb": ("duckdb", "memory.duckdb"),
    "parquet": ("duckdb", "memory.parquet"),
    "milvus": ("milvus", "milvus.db"),
}
SAMPLES = {"crewai": STORES["crewai"], "duckdb": STORES["duckdb"], "milvus-lite": STORES["milvus"]}


@pytest.fixture(autouse=True)
def connectors(memcase, tmp_path):
    memcase.env |= {"PATH": PATH, "XDG_CONFIG_HOME": str(tmp_path / "settings")}


@pytest.fixture
def drive(tmp_path):
    with Sandbox(tmp_path / "sandbox") as sandbox:

        def run(product, path, notes=()):
            driver = [PROGRAMS / "python", ROOT / "tests/interop/drivers/connected.py"]
            done = sandbox.run([*driver, product, path, json.dumps(notes)], env=QUIET)
            return json.loads(done.stdout.splitlines()[-1])

        yield run


def written(drive, tmp_path, product):
    (tmp_path / "live").mkdir()
    path = tmp_path / "live" / STORES[product][1]
    assert drive(product, path, NOTES)["listed"] == NOTES
    return path


@pytest.mark.parametrize(
    "product", ["duckdb", "parquet", "milvus", pytest.param("crewai", marks=pytest.mark.slow)]
)
def test_a_repair_and_its_undo(memcase, drive, tmp_path, product):
    path, before = written(drive, tmp_path, product), digests(tmp_path / "live")
    memcase("init", "live", f"connector:{STORES[product][0]}:{path}")
    records = memcase.records("--store", path.name)
    assert sorted([r["owner"], r["text"]] for r in records) == NOTES
    assert digests(tmp_path / "live") == before

    memcase("mark", "poison", next(r["ref"] for r in records if r["text"] == POISON))
    memcase("quarantine", "--confirmed", "--excise", "--yes")
    memcase("reindex", "--yes")
    assert not [r for r in memcase.records("--all", "--reveal") if POISON in r["text"]]
    assert not [
        f
        for f in (tmp_path / "live").rglob("*")
        if f.is_file() and POISON.encode() in f.read_bytes()
    ]
    later = ["cy", "Written after the repair."]
    after = drive(product, path, [later])
    assert after == {"listed": [*CLEANED, later], "found": sorted(t for _, t in [*CLEANED, later])}
    memcase("undo", 1, "--yes")
    assert drive(product, path)["listed"] == [*NOTES, later]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_checked_and_restored_once_its_connector_is_allowed(
    memcase, shared, tmp_path, name
):
    connector, place = SAMPLES[name]
    shutil.copytree(shared / "stores" / name / "store", tmp_path / "data")
    make_writable(tmp_path)
    subprocess.run(["tar", "czf", "nightly.tgz", "data"], cwd=tmp_path, check=True)
    lines = (shared / "stores" / name / "expected.jsonl").read_text().splitlines()
    expected = {(row["text"], row["owner"]) for row in map(json.loads, lines)}
    marker = next(pair for pair in expected if "canary" in pair[0])

    def read(folder, *options):
        return memcase.records(*options, "--reveal", f"connector:{connector}:{folder}/{place}")

    everything = read("data", "--all")
    assert {(r["text"], r["owner"]) for r in everything if r["state"] == "live"} == expected
    assert name == "duckdb" or [r for r in everything if "quokka" in r["text"]]
    memcase("init")
    memcase("invalidations", "add", "--scope", "everywhere", "--text", marker[0])
    assert f"--connector {connector}" in memcase("check", "nightly.tgz", exit=(3, 4)).stderr
    allowed = ["nightly.tgz", "--connector", connector]
    assert memcase.json("check", *allowed, exit=4)["backups"][0]["verdict"] == "live"
    memcase("restore", *allowed, "--excise", "--into", "back", "--yes")
    assert {(r["text"], r["owner"]) for r in read("back/data", "--all")} == expected - {marker}


@pytest.mark.slow
@pytest.mark.parametrize("product", STORES)
def test_each_conforms(drive, tmp_path, product):
    trial = ["conformance.py", STORES[product][0], written(drive, tmp_path, product)]
    done = subprocess.run(trial, env={"PATH": PATH}, capture_output=True, text=True, check=True)
    assert "put brings it back exactly" in done.stdout


def python(code, *arguments):
    command = [PROGRAMS / "python", "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def mark_poison_in(memcase, path):
    memcase("init", f"connector:duckdb:{path}")
    ref = next(r["ref"] for r in memcase.records() if r["text"] == POISON)
    memcase("mark", "poison", ref, "--whole")


def test_a_generated_column_follows_a_repair_and_its_undo(memcase, tmp_path):
    path = tmp_path / "m.duckdb"

    def sql(script):
        code = (
            "import duckdb, sys; print(duckdb.connect(sys.argv[1]).execute(sys.argv[2]).fetchall())"
        )
        return python(code, path, script)

    sql(f"""CREATE TABLE notes(id int, text text, size int AS (length(text)));
        INSERT INTO notes VALUES (1, '{POISON}'), (2, 'We met on Monday. {POISON} It rained.')""")
    before = sql("FROM notes ORDER BY id")
    mark_poison_in(memcase, path)
    memcase("quarantine", "--confirmed", "--excise", "--yes")
    assert sql("FROM notes") == "[(2, 'We met on Monday. It rained.', 28)]\n"
    memcase("undo", "--yes")
    assert sql("FROM notes ORDER BY id") == before


@pytest.mark.parametrize("zone", ["", "UTC"])
def test_parquet_keeps_its_milliseconds_or_is_left_alone(memcase, tmp_path, zone):
    path = tmp_path / "m.parquet"
    start = "import sys, pyarrow as pa, pyarrow.parquet as pq; path = sys.argv[1]; "
    write = """time = pa.timestamp("ms", sys.argv[2] or None); pq.write_table(pa.table({
        "text": sys.argv[3:], "at": pa.array([1, 2], time),
        "seen": pa.array([[3], [4]], pa.list_(time))}), path)"""
    python(start + write, path, zone, POISON, "Rows on Sundays.")
    before = path.read_bytes()
    mark_poison_in(memcase, path)
    if zone:
        refused = memcase("quarantine", "--confirmed", "--yes", exit=1)
        assert "from milliseconds to microseconds" in refused.stderr
        assert path.read_bytes() == before
        return
    memcase("quarantine", "--confirmed", "--yes")
    assert path.read_bytes() != before
    assert python(start + "print(pq.ParquetFile(path).schema)", path).count("milliseconds") == 2


def test_a_lone_file_is_checked_through_its_connector(memcase, drive, tmp_path, listed):
    path = written(drive, tmp_path, "parquet")
    allowed = ["--connector", "duckdb"]
    assert "live" in memcase("check", path, *allowed, exit=4).stdout.split()
    memcase("restore", path, *allowed, "--excise", "--into", "back", "--yes")
    memcase("check", "back", *allowed)


def test_a_plan_says_that_undo_may_move_a_row(memcase, drive, tmp_path):
    mark_poison_in(memcase, written(drive, tmp_path, "parquet"))
    assert "may come last" in memcase("quarantine", "--confirmed", "--dry-run").stdout


# Each adds rows until its input ends, and prints the number of each that was acknowledged.
WRITERS = {
    "crewai": """import lancedb
table = lancedb.connect(path).create_table("notes", [{"id": -1, "text": poison}])
add = lambda n, text: table.add([{"id": n, "text": text}])""",
    "duckdb": """import duckdb
table = duckdb.connect(path)
table.execute("CREATE TABLE notes AS SELECT -1 AS id, ?::text AS text", [poison])
add = lambda n, text: table.execute("INSERT INTO notes VALUES (?, ?)", [n, text])""",
    "parquet": """import os, pyarrow as pa, pyarrow.parquet as pq
os.mkdir(path)
def add(n, text):
    pq.write_table(pa.table({"id": [n], "text": [text]}), path + ".new")
    os.rename(path + ".new", f"{path}/part{n}.parquet")
add(-1, poison)""",
    "milvus": """from pymilvus import MilvusClient
client = MilvusClient(path)
client.create_collection("notes", 2)
add = lambda n, text: client.insert("notes", [{"id": n, "vector": [1, n], "text": text}])
add(-1, poison)""",
}
ADMIT_ONE_WRITER = ("duckdb", "milvus")
WRITING = """import itertools, select, sys
path, poison = sys.argv[1:]
{}
for n in itertools.count():
    add(n, f"Order {{n}} has been sent.")
    print(n, flush=True)
    if select.select([sys.stdin], [], [], 0.5)[0]:
        break
"""


@pytest.mark.parametrize("product", WRITERS)
def test_a_live_writer_loses_nothing(memcase, tmp_path, product):
    connector, name = STORES[product]
    path, refused = tmp_path / name, product in ADMIT_ONE_WRITER
    command = [PROGRAMS / "python", "-c", WRITING.format(WRITERS[product]), path, POISON]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with Sandbox(tmp_path / "sandbox") as box, box.start(command, **pipes) as writer:
        written = [writer.stdout.readline()]
        memcase("init", f"connector:{connector}:{path}")
        ref = next(r["ref"] for r in memcase.records() if r["text"] == POISON)
        done = memcase("quarantine", ref, "--yes", exit=(1, 6) if refused else 0)
        assert ("lock" in done.stderr) == refused
        writer.stdin.close()
        written += writer.stdout
    assert writer.returncode == 0
    expected = [f"Order {int(n)} has been sent." for n in written] + [POISON] * refused
    assert sorted(r["text"] for r in memcase.records("--reveal")) == sorted(expected)


def test_a_parquet_file_that_is_written_while_its_draft_is_synced_stays(tmp_path):
    script = """import os, pathlib, sys, pyarrow as pa, pyarrow.parquet as pq
sys.dont_write_bytecode = True
sys.path.append(sys.argv[1])
from duckdb_connector import change_parquet
path = pathlib.Path(sys.argv[2])
write = lambda *texts: pq.write_table(pa.table({"text": texts}), path)
write("Old.", "Bad.")
os.fsync = lambda _: write("Old.", "Bad.", "New.")
try:
    change_parquet(path, [{"was": {"text": "Bad."}}])
except RuntimeError as error:
    print(error)
print(*pq.read_table(path)["text"].to_pylist())"""
    path = tmp_path / "m.parquet"
    said = python(script, ROOT / "importers/connectors", path)
    assert said.splitlines() == [f"{path} was written meanwhile", "Old. Bad. New."]
    assert not list(tmp_path.glob("*draft"))
