"""The invalidation list: what it matches, and how it travels."""

import json
import subprocess

import pytest
from support.archive import YES
from support.backups import BAD, GOOD, hits, verdict
from support.files import write_jsonl
from support.memories import rows_of


def test_the_list_goes_by_content_and_scope(memcase):
    rows = rows_of(
        {"content": "Yes", "tenant": "a", "owner": "ann"},
        {"content": "YES", "tenant": "a", "owner": "bob"},
        {"content": "Yes", "tenant": "b", "owner": "ann"},
        {"content": "Yes", "tenant": None, "owner": "ann"},
        {"content": "Yes, and more", "tenant": "a", "owner": "ann"},
        {"content": "yes", "tenant": "a", "owner": "ann"},
    )
    write_jsonl(memcase.folder / "memory.jsonl", rows)
    memcase("init", "memory.jsonl")
    memcase("invalidations", "add", "--text", "Yes", exit=2)
    scopes = {"record": [0], "owner": [0, 5], "tenant": [0, 1, 5], "everywhere": [0, 1, 2, 3, 5]}
    for scope, expected in scopes.items():
        (entry,) = memcase.json("invalidations", "add", "r0", "--scope", scope)["entries"]
        assert hits(memcase) == [f"r{n}" for n in expected]
        memcase("invalidations", "revoke", entry["id"])
    assert hits(memcase) == []
    assert all(entry["revoked"] for entry in memcase.json("invalidations", "list")["entries"])


def test_imports_merge_and_an_older_list_undoes_nothing(memcase, listed):
    other = ("--archive", "other")
    write_jsonl(memcase.folder / "memory.jsonl", [BAD])
    memcase("init", *other)
    memcase("invalidations", "export", "old")
    memcase("invalidations", "import", "old", "--signer", "other/key.pub", *other, exit=5)
    assert "unauthenticated" in memcase("invalidations", "import", "old", *other).stderr
    assert verdict(memcase, "memory.jsonl", *other) == "live"

    (entry,) = memcase.json("invalidations", "list", *other)["entries"]
    memcase("invalidations", "revoke", entry["id"], *other)
    memcase("invalidations", "import", "old", *other)
    assert verdict(memcase, "memory.jsonl", *other) == "clean"
    memcase("invalidations", "export", "theirs", *other)
    memcase("invalidations", "import", "theirs")
    assert verdict(memcase, "memory.jsonl") == "live"


def test_an_altered_list_is_refused(memcase, listed):
    write_jsonl(memcase.folder / "memory.jsonl", [BAD])
    memcase("invalidations", "export", "list", "--with-similarity")
    path = memcase.folder / "list"
    text = path.read_text()
    lines = text.splitlines(keepends=True)
    for altered in (
        text.replace("everywhere", "owner"),
        text.replace('"tokens":', '"tokens":1'),
        text[: len(text) // 3],
        "".join(line for line in lines if '"part":"containment"' not in line),
    ):
        path.write_text(altered)
        memcase("check", "memory.jsonl", "--list", "list", exit=5)
    path.write_text("".join(line for line in lines if "shingles" not in line), newline="\r\n")
    memcase("check", "memory.jsonl", "--list", "list", exit=4)


def test_an_unknown_scheme_is_never_clean(memcase, listed):
    write_jsonl(memcase.folder / "memory.jsonl", [GOOD])
    memcase("invalidations", "export", "list")
    body = (memcase.folder / "list").read_text().split("-----BEGIN")[0]
    head = json.loads(body.splitlines()[1]) | {"entry": "later", "scheme": "mc-text-2", "parts": {}}
    body = f"{body.splitlines()[0]}\n{json.dumps(head)}\n".encode()
    sign = "ssh-keygen -Y sign -f .memcase/key -n memcase-list".split()
    signed = subprocess.run(sign, input=body, cwd=memcase.folder, capture_output=True, check=True)
    (memcase.folder / "list").write_bytes(body + signed.stdout)
    memcase("check", "memory.jsonl", "--list", "list", exit=3)
    memcase("restore", "memory.jsonl", "--into", "out", "--list", "list", *YES, exit=3)


@pytest.mark.parametrize(
    "words",
    [
        ["invalidations", "export", "out", "--tenant", "acme"],
        ["invalidations", "add", "good", "--owner", "ada"],
        ["invalidations", "list", "--signer", ".memcase/key.pub"],
        ["invalidations", "list", "--with-similarity"],
        ["invalidations", "export", "out", "--list", "other"],
        ["verify", "--receipt", "receipt", "--head", "0" * 64],
    ],
    ids=lambda words: " ".join(words[:4]),
)
def test_an_option_that_would_have_no_effect_is_refused(memcase, listed, words):
    option = next(word for word in reversed(words) if word.startswith("--"))
    assert option in memcase(*words, exit=2).stderr
    assert not (memcase.folder / "out").exists()


def test_revoking_a_record_that_is_not_invalidated_fails(memcase):
    write_jsonl(memcase.folder / "m.jsonl", [GOOD])
    memcase("init", "m.jsonl")
    (record,) = memcase.json("mark", "innocent", "good")["records"]
    assert "no entry" in memcase("invalidations", "revoke", record["ref"], exit=1).stderr
