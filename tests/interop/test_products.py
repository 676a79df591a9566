"""memcase reads and repairs each product's store, and the product itself is the judge."""

import contextlib
import os
import random
import shutil
import tarfile

import pytest
from checks import (
    WHY,
    assert_clean,
    assert_serves,
    assert_takes_writes,
    marker,
    memories,
    ref_of,
    victims,
    without,
)
from drivers.embedding import embed
from products import ProductError, new_memory
from support.files import digests, files_holding


def test_reads_what_the_product_lists(memcase, written):
    before = digests(written.folder)
    ours = sorted(memories(memcase, "store"), key=lambda record: record["text"])
    stores = memcase.json("audit", "store", exit=(0, 4))["stores"]
    memcase.records("--all", "store")
    assert_clean(memcase, "store")
    assert digests(written.folder) == before
    assert {store["format"] for store in stores} == {written.product.format}

    theirs = written.listing()
    assert [m["text"] for m in theirs] == sorted(m["text"] for m in written.live)
    assert [r["text"] for r in ours] == [m["text"] for m in theirs]
    for record, memory in zip(ours, theirs, strict=True):
        assert (record["tenant"], record["owner"]) == (memory.get("tenant"), memory.get("owner"))
        assert record["id"].endswith(memory.get("id", ""))


def test_a_frozen_store_is_read_but_not_written(memcase, written):
    before = written.listing()
    memcase("init", "store")
    try:
        assert all(store["frozen"] for store in memcase.json("freeze", *WHY)["stores"])
        assert written.listing() == before
        first, last = written.live[0], written.live[-1]
        attempts = [("add", new_memory(random.Random(2), 151)), ("update", first, "changed text")]
        for method, *arguments in attempts + [("delete", last)] * written.product.can_delete:
            with written.open() as client, contextlib.suppress(ProductError):
                getattr(client, method)(*arguments)
        assert written.listing() == before

        memcase("quarantine", ref_of(memcase, first), *WHY)
        assert written.listing() == without(before, [first])
    finally:
        memcase("thaw", *WHY)
    assert_takes_writes(written)


def test_quarantine_reindex_and_release(memcase, written):
    before, removed = written.listing(), victims(written)
    memcase("init", "store")
    refs = [ref_of(memcase, memory) for memory in removed]

    memcase("quarantine", *refs, *WHY)
    # On a copy, so that the reindex meets the store as the quarantine left it.
    copy = shutil.copytree(written.folder, written.folder.with_name("copy"))
    assert_serves(written, without(before, removed), removed, copy)

    memcase("reindex", *WHY)
    for memory in removed:
        assert files_holding(written.folder, marker(memory)) == []
    findings = memcase.json("audit", exit=(0, 4))["findings"]
    assert "orphan-copy" not in [finding["rule"] for finding in findings]
    assert_serves(written, without(before, removed), removed)
    added = assert_takes_writes(written)

    memcase("release", *refs, *WHY)
    assert without(written.listing(), [added]) == before
    assert_serves(written, written.listing(), [])


def test_undo_gives_back_every_record_and_copy(memcase, written):
    def everything():
        records = memcase.records("--all")
        return sorted(
            (r["ref"], r["text"]) for r in records if r["state"] != "deleted" and r["text"]
        )

    before = written.listing()
    memcase("init", "store")
    records = everything()
    removal = memcase.json("quarantine", *[ref_of(memcase, m) for m in victims(written)], *WHY)
    rebuild = memcase.json("reindex", *WHY)
    memcase("undo", rebuild["operation"], *WHY)
    memcase("undo", removal["operation"], *WHY)
    assert everything() == records
    assert_serves(written, before, [])
    assert_takes_writes(written)


def test_a_corrected_record_is_served(memcase, written, embed_url):
    memory, text = victims(written)[0], 'Corrected: the "Ōsaka" office is open'
    before = written.listing()
    memcase("init", "store")
    memcase("quarantine", ref_of(memcase, memory), "--replace-with", text, *WHY)
    expected = [m["text"] for m in without(before, [memory])] + [text]
    assert [m["text"] for m in written.listing()] == sorted(expected)
    memcase("reindex", "--embed-url", embed_url, *WHY)
    assert files_holding(written.folder, marker(memory)) == []
    with written.open() as client:
        assert client.search(memory | {"text": text})[0] == text
        for listed in client.list():
            assert listed.get("vector") in (None, [round(x, 3) for x in embed(listed["text"])])


def test_every_vector_is_made_anew(memcase, written, embed_url):
    before = written.listing()
    memcase("init", "store")
    memcase("reindex", "--embed-all", "--embed-url", embed_url + "?turned", *WHY)
    for listed in written.listing():
        assert listed.get("vector") in (None, [round(-x, 3) for x in embed(listed["text"])])
    memcase("reindex", "--embed-all", "--embed-url", embed_url, *WHY)
    assert_serves(written, before, [])


def test_a_damaged_index_of_chroma_is_rebuilt(memcase, written, embed_url):
    if written.product.format != "chroma":
        pytest.skip("it has no flushed index of Chroma")
    before = written.listing()
    memcase("init", "store")
    # No snapshot has the vectors at first.
    for harm, source in [
        (lambda ids: os.truncate(ids, 40), ["--embed-url", embed_url]),
        (lambda ids: os.truncate(ids.with_name("data_level0.bin"), 200), []),
        (lambda ids: shutil.rmtree(ids.parent), []),
    ]:
        harm(next(written.folder.glob("*/index_metadata.pickle")))
        memcase("reindex", *source, *WHY)
        assert_serves(written, before, [])
        memcase("snapshot")
    assert_takes_writes(written)


def test_repairs_between_the_products_own_writes(memcase, written):
    rng, live, held = random.Random(5), list(written.live), []
    memcase("init", "store")
    for step in range(14):
        action = rng.choice(["write", "quarantine", "quarantine", "release", "release", "reindex"])
        if action == "write":
            with written.open() as client:
                for number in range(100 + 4 * step, 104 + 4 * step):
                    memory = new_memory(rng, number)
                    live.append(memory | {"id": client.add(memory)})
        elif action == "reindex":
            memcase("reindex", *WHY)
        elif action == "release" and held:
            ref, memory = held.pop(rng.randrange(len(held)))
            memcase("release", ref, *WHY)
            live.append(memory)
        else:
            memory = live.pop(rng.randrange(len(live)))
            held.append((ref_of(memcase, memory), memory))
            memcase("quarantine", held[-1][0], *WHY)
    written.live, listing = live, written.listing()
    assert [memory["text"] for memory in listing] == sorted(memory["text"] for memory in live)
    assert_serves(written, listing, [memory for _, memory in held])


def test_rollback_reverses_the_products_own_writes(memcase, written):
    before = written.listing()
    memcase("init", "store")
    snapshot = memcase.json("snapshot")["snapshot"]
    added = assert_takes_writes(written)
    with written.open() as client:
        client.update(written.live[0], "Something else altogether")
        if written.product.can_delete:
            client.delete(written.live[-1])
    memcase("rollback", "--to", snapshot, *WHY)
    assert_serves(written, before, [added])


def test_a_filtered_restore_is_served(memcase, written, tmp_path):
    removed = victims(written)
    with tarfile.open(tmp_path / "backup.tar.gz", "w:gz") as backup:
        backup.add(written.folder, "store")
    before = written.listing()
    memcase("init", "store")
    memcase("quarantine", *[ref_of(memcase, memory) for memory in removed], *WHY)
    memcase("check", "backup.tar.gz", exit=4)

    memcase("restore", "backup.tar.gz", "--into", "restored", *WHY)
    restored = tmp_path / "restored" / "store"
    for memory in removed:
        assert files_holding(restored, marker(memory)) == []
    assert_serves(written, without(before, removed), removed, restored)
    assert_takes_writes(written, restored)


def test_a_store_that_a_client_caches_is_not_repaired_under_it(memcase, written):
    if written.product.format not in ("mem0", "chroma"):
        pytest.skip("its clients read the store anew, or do not hold it open")
    memcase("init", "store")
    ref = ref_of(memcase, written.live[0])
    with written.open() as client:
        before = client.list()
        memcase("quarantine", ref, *WHY, exit=(1, 6))
    assert len(written.listing()) == len(before)
