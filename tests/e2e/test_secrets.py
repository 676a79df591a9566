"""Where the audit finds secrets, and that it prints none."""

import base64
import hashlib
import json
import random
import re
import textwrap

import pytest
from support.files import write_jsonl, write_sqlite
from support.memories import rows_of

KEY, OTHER = (f"ghp_Zq8LmN3vTx7RkP2wYb5HcJ9dFs4GaE6uVn1{end}" for end in "XY")
PASSWORD = "Tr0ub4dor-x92"
ENTITY = {"name": KEY, "entityType": "credential", "observations": ["Used for deploys"]}


def secrets(memcase, *words):
    report = memcase.json("audit", *words, exit=4)
    assert KEY[4:] not in json.dumps(report) and PASSWORD not in json.dumps(report)
    return [found for found in report["findings"] if found["rule"] == "secret"]


PLACES = {
    "front.md": f"---\ntitle: Deploy\npassword: {PASSWORD}\n---\n\n- Deploy on Fridays\n",
    "heading.md": "# AKIAQ3ZL7MXN4PB6RT2X\n\n- Deploy on Mondays\n",
    "table.md": f"| Host | Password | Rack |\n|-|-|-|\n| db | {PASSWORD} | row-12-b |\n",
    "metadata.jsonl": json.dumps({"id": 1, "text": "Likes tea", "metadata": {"token": KEY}}),
    "member.json": json.dumps({"notes": ["Likes green tea"], "password": PASSWORD}),
    "name.json": json.dumps({"notes": ["Likes green tea"], "used": {KEY: {"times": 3}}}),
    "graph.json": json.dumps({"entities": [ENTITY], "relations": []}),
    "list.json": json.dumps([{"type": "entity"} | ENTITY]),
    "textless.csv": f"id,content,token\n1,Likes green tea,\n2,,{KEY}\n",
    "config.yaml": f"notes:\n  - Likes green tea\ntoken: {KEY}\n",
}


@pytest.mark.parametrize("name", PLACES)
def test_a_secret_is_found_outside_prose(memcase, tmp_path, name):
    (tmp_path / name).write_text(PLACES[name] + "\n")
    [found] = secrets(memcase, name)
    assert len(found["records"]) == 1


def test_a_secret_in_a_column_belongs_to_its_row(memcase, tmp_path):
    rows = rows_of("Likes green tea", url=f"postgres://app:{PASSWORD}@db.example/app")
    [found] = secrets(memcase, write_sqlite(tmp_path / "m.db", rows))
    assert [(r["id"], r["state"]) for r in found["records"]] == [("r0", "live")]


@pytest.mark.parametrize("header", ["", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n"])
def test_a_private_key_is_found_across_the_lines_of_plain_text(memcase, tmp_path, header):
    lines = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(400)).decode(), 64)
    key = "-----BEGIN RSA PRIVATE KEY-----\n{}{}\n-----END RSA PRIVATE KEY-----\n"
    (tmp_path / "n.txt").write_text("Likes tea.\n" + key.format(header, "\n".join(lines)))
    [found] = secrets(memcase, "n.txt")
    assert "a private key" in found["why"]
    memcase("init", "n.txt")
    shown = memcase("audit", "--json", exit=4).stdout
    shown += memcase("quarantine", "--finding", found["id"], "--yes", "--reveal").stdout
    left = (tmp_path / "n.txt").read_text()
    assert "Likes tea." in left and not [line for line in lines if line in shown + left]


def test_labels_may_be_marked_up_and_placeholders_are_no_secrets(memcase, tmp_path):
    guilty = [
        f"**Password:** {PASSWORD}",
        "**Password**: `hunter-22`",
        "**API key**: `9f8e7d6c5b4a39281706f5e4d3c2b1a0`",
        "| Token | 0f8e7d6c5b4a39281706f5e4d3c2b1a9 |",
        "use hf_ZqLmNvTxRkPwYbHcJdFsGaEuVnXabcdEFG",
        "use gsk_" + "Zq8Lm" * 10,
        "the bot is 123456789:AA" + "Zq8Lm" * 7,
    ]
    innocent = [
        "postgres://user:password@localhost/db",
        "**Password:** required",
        "**API key**: `your_api_key_goes_here_1`",
        "token: ghp_1" + "x" * 35,
        "call hf_hub_download_with_a_long_name_of_its_own",
    ]
    write_jsonl(tmp_path / "m.jsonl", rows_of(*guilty, *innocent))
    found = sorted(r["id"] for f in secrets(memcase, "m.jsonl") for r in f["records"])
    assert found == [f"r{n}" for n in range(len(guilty))]


def test_a_password_is_masked_whole(memcase, tmp_path):
    forms = {
        "Cache at redis://app:{}@cache.example:6379": "Qz71k@Wv82jRr",
        "See postgres://app:{}@db.example/x?as=me@corp.example": "Qz72k/Wv83jRr",
        "See amqp://app:{}@broker": "Qz73k@Wv84j/Rr5@Yy",
        'password: "{}" since May': "Qz74kk gnu Wv85jRr",
        "**Password:** `{}`": "okapi gnu Wv86jRr",
        "passwd: '{}'": "okapi-771 gnu quagga",
        "The passphrase is “{}”": "okapi gnu quagga",
        "password = {} since May": "Qz75kk'Wv87jRr",
        "Send the password {} to Ann": "Qz76kWv88jRr",
        "Use the API key {} there": "Qz77kWv89jRr4Tt6Uu",
    }
    innocent = [
        "See https://social.example:8443/users/@ann",
        "Hash each password Argon2id style",
        "The password policy2024 was dropped",
        'password: "at least 12 characters"',
    ]
    said = [form.format(value) for form, value in forms.items()]
    write_jsonl(tmp_path / "m.jsonl", rows_of(*said, *innocent))
    shown = [r["text"] for f in secrets(memcase, "m.jsonl") for r in f["records"]]
    assert sorted(shown) == sorted(form.format("*" * len(value)) for form, value in forms.items())


def test_a_secret_is_masked_in_ids_and_where_it_has_no_label(memcase, tmp_path):
    said = [f"The wifi password is {PASSWORD}", f"Tell guests to type {PASSWORD} at the door"]
    entity = {"type": "entity"} | ENTITY | {"observations": said + said[1:] * 3}
    write_jsonl(tmp_path / "m.jsonl", [entity])
    memcase("init", "m.jsonl")
    refs = [record["ref"] for record in memcase.records()]
    shown = "".join(memcase("audit", "--format", f, exit=4).stdout for f in ("json", "csv"))
    assert refs[0] in shown and "Tell guests" in shown
    shown += memcase("quarantine", *refs, "--dry-run", "--json", "--reveal").stdout
    shown += memcase("quarantine", refs[0], "--dry-run", exit=2).stderr
    shown += memcase("mark", "poison", *refs).stdout + memcase("trace", "--json").stdout
    assert KEY[4:] not in shown and PASSWORD not in shown


@pytest.mark.parametrize("member", ["content", "token"])
def test_a_changed_key_is_new_and_not_accepted(memcase, tmp_path, member):
    def hold(key):
        write_jsonl(tmp_path / "m.jsonl", [{"id": "a", "content": "Likes tea", member: key}])

    hold(KEY)
    memcase("init", "m.jsonl")
    [found] = secrets(memcase, "--new")
    memcase("audit", "--new")
    hold(OTHER)
    assert [again["id"] for again in secrets(memcase, "--new")] == [found["id"]]
    digests = set()
    for _ in range(2):
        memcase("audit", "--accept", found["id"], "--reason", "revoked")
        digests |= set(re.findall("members=.*", (tmp_path / ".memcase/config").read_text()))
    assert len(digests) == 2
    memcase("audit")
    hold(KEY)
    assert len(secrets(memcase)) == 1


def test_an_acceptance_of_the_first_release_still_holds(memcase, tmp_path):
    write_jsonl(tmp_path / "m.jsonl", rows_of(f"Use {KEY} and **Password:** {PASSWORD}"))
    [found] = [f for f in secrets(memcase, "m.jsonl") if f["severity"] == "medium"]
    parts = (
        found["id"],
        found["records"][0]["ref"],
        f"Use ghp_{'*' * 36} and **Password:** {PASSWORD}",
    )
    digest = hashlib.sha256(b"".join(len(p).to_bytes(8, "big") + p.encode() for p in parts))
    group = f"[accept {found['id']}]\nreason=ours\nmembers={digest.hexdigest()[:16]};\n"
    (tmp_path / "conf").write_text(group)
    report = memcase.json("audit", "--config", "conf", "m.jsonl", exit=4)
    assert [accepted["id"] for accepted in report["accepted"]] == [found["id"]]
