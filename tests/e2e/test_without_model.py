"""Without the language model, and with files that are not the model."""

import pytest
from support.archive import YES
from support.backups import BAD, GOOD
from support.files import write_jsonl

COMMANDS = [
    ["trace", "bad"],
    ["search", "office"],
    ["check"],
    ["restore", "m.jsonl", "--dry-run", "--output", "out.jsonl", *YES],
]


@pytest.fixture
def estate(memcase):
    write_jsonl(memcase.folder / "m.jsonl", [GOOD, BAD])
    memcase("init", "m.jsonl")
    memcase("snapshot")


def test_results_say_that_meaning_was_not_checked(memcase, estate):
    for command in COMMANDS:
        done = memcase(*command)
        assert "Meaning was not checked" in done.stdout + done.stderr
        assert memcase.json(*command)["meaning"]["checked"] is False
    assert memcase.json("model", "status")["installed"] is False


def test_asking_for_meaning_fails_and_says_what_to_do(memcase, estate):
    for command in [*COMMANDS, ["gate"], ["report"], ["audit"]]:
        assert "memcase model fetch" in memcase(*command, "--meaning", exit=1).stderr
    with open(memcase.folder / ".memcase" / "config", "a") as config:
        config.write("\n[meaning]\nenabled = True\n")
    memcase("check", exit=1)
    memcase("check", "--no-meaning")
    memcase("check", "--budget", "soon", exit=2)


def test_other_files_are_refused_and_do_not_stop_a_repair(memcase, estate):
    (memcase.folder / "other").mkdir()
    for name in "tokenizer.json", "model.safetensors":
        (memcase.folder / "other" / name).write_text("{}")
    assert "SHA-256" in memcase("model", "fetch", "--from", "other", exit=5).stderr
    assert memcase.json("model", "status")["installed"] is False
    memcase.env["MEMCASE_MODEL"] = "other"
    memcase("model", "status", exit=5)
    memcase("trace", "bad", "--meaning", exit=5)
    memcase("quarantine", "bad", *YES)
