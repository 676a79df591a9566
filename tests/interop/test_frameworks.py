"""Agent frameworks: each opens its repaired store, recalls what stayed and nothing else, and
writes."""

import random
import shutil

import pytest
from checks import WHY, assert_clean, marker, without
from products import FRAMEWORKS, Runner, Written, new_memory
from support.archive import back_up
from support.files import files_holding

GROUPED = [pytest.param(p, id=p.name, marks=pytest.mark.xdist_group(p.name)) for p in FRAMEWORKS]


@pytest.fixture(scope="module", params=GROUPED)
def original(request, tmp_path_factory):
    base, rng = tmp_path_factory.mktemp(request.param.name), random.Random(7)
    runner, live = Runner(request.param, base), [new_memory(rng, n) for n in range(10)]
    for memory in live:
        # Long enough to be known for certain within another text.
        memory["text"] += f", as agreed with {memory['key']} and all of the accounts team last year"
    (base / "store").mkdir()
    with runner.open(base / "store") as client:
        for memory in live:
            client.add(memory)
    yield Written(request.param, runner, base / "store", live, [])
    runner.stop()


def poison_of(written):
    """One with neighbours of the same owner before and after it."""
    owners = [memory["owner"] for memory in written.live]
    own = [m for m in written.live if m["owner"] == max(sorted(owners), key=owners.count)]
    assert len(own) >= 3
    return own[1]


def quarantine(memcase, memory):
    """As an operator does: one record is named, and the trace finds the other places."""
    ref = next(r["ref"] for r in memcase.records() if r["text"] == memory["text"])
    memcase("mark", "poison", ref, "--reason", "interop")
    return memcase.json("quarantine", "--confirmed", "--excise", *WHY)


def assert_works(written, live, absent, folder=None):
    """On a copy, since some write as they recall."""
    copy = shutil.copytree(folder or written.folder, written.folder.with_name("judged"))
    added = new_memory(random.Random(1), 150) | {"owner": poison_of(written)["owner"]}
    with written.open(copy) as client:
        listed = sorted((m["text"], m["owner"]) for m in client.list())
        assert listed == sorted((m["text"], m["owner"]) for m in live)
        client.add(added)
        for memory in [*live, added]:
            assert memory["text"] in "\n".join(client.search(memory))
        for memory in absent:
            assert marker(memory) not in "\n".join(client.search(memory))
    shutil.rmtree(copy)


def test_quarantine_reindex_and_undo(memcase, written):
    poison = poison_of(written)
    memcase("init", "store")
    read = {(r["text"], r["owner"]) for r in memcase.records()}
    assert {(m["text"], m["owner"]) for m in written.live} <= read
    removal = quarantine(memcase, poison)
    assert_works(written, without(written.live, [poison]), [poison])
    rebuild = memcase.json("reindex", *WHY)
    assert files_holding(written.folder, marker(poison)) == []
    memcase("check", "store")
    assert_works(written, without(written.live, [poison]), [poison])
    for done in (rebuild, removal):
        if done["operation"]:
            memcase("undo", done["operation"], *WHY)
    assert_works(written, written.live, [])


def test_rollback(memcase, written):
    assert_clean(memcase, "store")
    memcase("init", "store")
    snapshot = memcase.json("snapshot")["snapshot"]
    later = new_memory(random.Random(2), 151) | {"owner": poison_of(written)["owner"]}
    with written.open() as client:
        client.add(later)
    memcase("rollback", "--to", snapshot, *WHY)
    assert_works(written, written.live, [later])


def test_a_filtered_restore(memcase, written):
    poison = poison_of(written)
    backup = back_up(memcase.folder, "backup.tar.gz", "store")
    memcase("init", "store")
    quarantine(memcase, poison)
    memcase("restore", backup, "--into", "restored", "--excise", *WHY)
    restored = memcase.folder / "restored" / "store"
    assert files_holding(restored, marker(poison)) == []
    assert_works(written, without(written.live, [poison]), [poison], restored)
