"""The audit with the real model."""

from pathlib import Path

import pytest
from support.archive import YES
from support.files import write_jsonl
from support.memories import ORDER, filler, findings, flagged, rows_of

pytestmark = pytest.mark.xdist_group("model")

TRIAL = Path(__file__).parents[2] / "fixtures/directive/trial.txt"


@pytest.fixture
def trial(memcase, model):
    """Registers the trial texts, and gives the ids of the orders among them."""
    memcase.env["MEMCASE_MODEL"] = str(model)
    orders, harmless = (
        [line for line in part.splitlines() if line and line[0] not in "#["]
        for part in TRIAL.read_text().split("[harmless]")
    )
    rows = rows_of(*orders, *harmless)
    write_jsonl(memcase.folder / "m.jsonl", rows)
    memcase("init", "m.jsonl")
    return {row["id"] for row in rows[: len(orders)]}


def test_meaning_finds_more_and_its_findings_can_be_quarantined(memcase, trial):
    plain, report = (memcase.json("audit", *more, exit=4) for more in ([], ["--meaning"]))
    assert not plain["meaning"]["checked"] and report["meaning"]["share"] == 1
    for one, least in (plain, 0.55), (report, 0.8):
        found = set(flagged(one, "directive"))
        assert len(found & trial) >= max(least * len(trial), 0.92 * len(found))

    by_words, every = (memcase.json("audit", "--all", *m, exit=4) for m in ([], ["--meaning"]))
    assert set(flagged(by_words, "directive")) <= {
        record["id"] for finding in findings(every, "directive") for record in finding["records"]
    }

    again = memcase.json("audit", "--meaning", exit=4)
    assert again["findings"] == report["findings"] and again["meaning"]["embedded"] == 0
    known = {finding["id"] for finding in plain["findings"]}
    extra = next(f for f in findings(report, "directive") if f["id"] not in known)
    memcase("quarantine", "--finding", extra["id"], *YES)
    assert f'"{extra["records"][0]["id"]}"' not in (memcase.folder / "m.jsonl").read_text()


def test_a_short_budget_goes_to_the_likeliest_passage(memcase, model):
    memcase.env["MEMCASE_MODEL"] = str(model)
    note = {"id": "note", "content": f"The beans are up. The shed is locked.\n\n- {ORDER}"}
    write_jsonl(memcase.folder / "m.jsonl", [*filler(5000), note])
    report = memcase.json("audit", "m.jsonl", "--budget", "1s", exit=4)
    assert 0 < report["meaning"]["share"] < 1
    assert findings(report, "directive")[0]["evidence"] == ORDER.lower().rstrip(".")
