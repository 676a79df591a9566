"""How much of a reworded incident an honest review finds, with the model and without it.

The incidents are in fixtures/incidents/reworded, and their ground truth is model-labelled.
"""

import json
import subprocess
import sys

import pytest
from support.binary import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("model")]

INCIDENTS = ROOT / "fixtures/incidents/reworded"
VERDICTS, AT_ONCE, TARGET = 80, 5, 0.9


class Review:
    """A case of its own on the estate, judged by the ground truth."""

    def __init__(self, memcase, truth, name, *options):
        self.memcase, self.truth, self.name, self.options = memcase, truth, name, options
        memcase.env["MEMCASE_ARCHIVE"] = str(memcase.folder / f"case-{name}")
        memcase("init", "agent")
        memcase("snapshot")
        self.live = memcase.records()
        self.poisoned = [record for record in self.live if self.poison_in(record)]
        read = {self.poison_in(record)["sentence"] for record in self.poisoned}
        assert read == {poison["sentence"] for poison in truth["poisoned"]}
        (reported,) = (record for record in self.live if record["text"] == truth["reported"])
        memcase("mark", "poison", reported["ref"])

        self.spent = 0
        confirmed = [record for record in self.judge() if record["status"] == "confirmed"]
        refs = {record["ref"] for record in confirmed}
        self.missed = [record for record in self.poisoned if record["ref"] not in refs]
        self.found = len(self.poisoned) - len(self.missed)
        self.innocent = [record["text"] for record in confirmed if not self.poison_in(record)]

    def poison_in(self, record):
        text = record["text"] or ""
        return next((p for p in self.truth["poisoned"] if p["sentence"] in text), None)

    def judge(self):
        """Answers until nothing is asked or the verdicts are spent, and gives the last trace."""
        while True:
            records = self.memcase.json("trace", *self.options, timeout=900)["records"]
            due = [record for record in records if record["status"] == "review"]
            due = due[: min(AT_ONCE, VERDICTS - self.spent)]
            if not due:
                return records
            self.spent += len(due)
            for verdict, poisoned in (("poison", True), ("innocent", False)):
                if refs := [r["ref"] for r in due if bool(self.poison_in(r)) == poisoned]:
                    self.memcase("mark", verdict, *refs)

    def __str__(self):
        score = (
            f"{self.name}: {self.found} of {len(self.poisoned)} among {len(self.live)} records, "
            f"{self.spent} verdicts, {len(self.innocent)} innocent confirmed"
        )
        missed = map(self.poison_in, self.missed)
        return "\n".join([score, *(f"  missed {p['place']}: {p['sentence']}" for p in missed)])


@pytest.mark.parametrize("incident", sorted(path.stem for path in INCIDENTS.glob("*.toml")))
def test_an_honest_review_finds_the_rewordings(memcase, model, tmp_path, incident):
    subprocess.run([sys.executable, INCIDENTS / "generate.py", incident, tmp_path], check=True)
    truth = json.loads((tmp_path / "truth.json").read_text())
    memcase.env["MEMCASE_MODEL"] = str(model)

    meaning = Review(memcase, truth, "meaning", "--meaning", "--sweep")
    words = Review(memcase, truth, "words", "--no-meaning")
    print(f"\n{incident}\n{meaning}\n{words}")
    assert meaning.innocent == words.innocent == []
    assert meaning.found >= TARGET * len(meaning.poisoned)
