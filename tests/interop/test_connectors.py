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
