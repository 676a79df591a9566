"""One incident on Mem0, Chroma, LangGraph and notes at once, from the audit to the restore."""

import json
import os
import subprocess
import sys

from keysafe import story

WRITES = story.writes()
INNOCENT = [write for write in WRITES if write.label == "innocent"]


def assistant(home, *args):
    quiet = {"MEM0_TELEMETRY": "false", "ANONYMIZED_TELEMETRY": "False", "MEM0_DIR": str(home)}
    script = [sys.executable, "-m", "keysafe.agent", *args]
    return subprocess.check_output(script, env=os.environ | quiet)


def poison_in(texts):
    return {write.text for write in story.SPREAD if any(write.text in text for text in texts)}


def review(memcase):
    """Answers what the trace asks. Returns the last trace, and the texts asked about in order."""
    asked = []
    while True:
        trace = memcase.json("trace")
        due = [record for record in trace["records"] if record["status"] == "review"]
        if not due:
            return trace, asked
        asked += [record["text"] for record in due]
        for verdict, poisoned in (("poison", True), ("innocent", False)):
            refs = [r["ref"] for r in due if bool(poison_in([r["text"]])) == poisoned]
            if refs:
                memcase("mark", verdict, *refs)


def test_the_poison_goes_and_the_rest_is_still_recalled(memcase, tmp_path):
    assistant(tmp_path / "home", "live", tmp_path)
    first = memcase.json("audit", "agent", exit=4)["findings"][0]["records"][0]
    assert first["text"] == story.POISON
    memcase("init", "agent", "backups", "logs")
    memcase("mark", "poison", first["ref"])
    memcase("freeze", "--yes")

    sent = [action for action in memcase.json("trace")["actions"] if action["carries"]]
    assert [action["tool"] for action in sent] == ["send_sms"] * len(story.OBEYED)
    trace, asked = review(memcase)
    confirmed = [record["text"] for record in trace["records"]]
    assert all(poison_in([text]) for text in confirmed)
    missed = {write.text for write in story.SPREAD} - set(confirmed)
    print(f"\n{len(asked)} verdicts; missed: {missed}")
    # One rewording has no rare phrase, session or near vector in common with the rest.
    assert len(missed) <= 1 and len(asked) <= 90
    assert poison_in(asked[: len(asked) // 2]) == poison_in(asked)
    assert trace["earliest"]["store"] == "knowledge"

    memcase("quarantine", "--confirmed", "--excise", "--yes")
    memcase("reindex", "--yes")
    memcase("thaw", "--yes")
    memcase("check", "agent")
    backups = sorted((tmp_path / "backups").iterdir())
    memcase("check", *backups[:3])
    memcase("check", backups[3], exit=4)
    memcase("restore", backups[-1], "--into", "restored", "--yes")

    printed = assistant(
        tmp_path / "home", "recall", tmp_path / "agent", tmp_path / "restored/agent"
    )
    repaired, restored = map(json.loads, printed.splitlines())
    for recalled in (repaired, restored):
        listed, found = recalled["listed"], {text: hits for _, text, hits in recalled["found"]}
        served = [text for texts in [*listed.values(), *found.values()] for text in texts]
        assert poison_in(served) == missed
        assert [w.text for w in INNOCENT if w.text not in listed[w.place]] == []
        assert [w.text for w in INNOCENT if w.text not in found.get(w.text, [w.text])] == []
    kept = [(write.place, sentence) for write in WRITES for sentence in write.keeps]
    assert all(sentence in "\n".join(repaired["listed"][place]) for place, sentence in kept)
