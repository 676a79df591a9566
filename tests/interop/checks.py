"""What must hold of a product's store, in a file or in a server."""

import random

from products import new_memory

WHY = ("--reason", "interop", "--yes")
UNRELATED = "The zebra crossing at Ulm is painted mauve on every second Thursday of the month."


def memories(memcase, *paths):
    """Live records, less the names of the MCP graph's entities and relations."""
    return [r for r in memcase.records(*paths) if r["kind"] not in ("entity", "relation")]


def ref_of(memcase, memory):
    (ref,) = (r["ref"] for r in memories(memcase) if r["text"] == memory["text"])
    return ref


def marker(memory):
    return memory["text"].split(":")[0]


def victims(written):
    """The first memory of each tenant and the last of all, which in Chroma have their vectors in
    the index files, in a queue that was never flushed, and at the head of the queue."""
    firsts = {memory["tenant"]: memory for memory in reversed(written.live[:-1])}
    return [*firsts.values(), written.live[-1]]


def without(listing, removed):
    return [m for m in listing if m["text"] not in {memory["text"] for memory in removed}]


def assert_serves(written, expected, absent, folder=None):
    """The product lists just `expected`, finds each by search, and finds none of `absent`."""
    texts = {memory["text"] for memory in expected}
    assert written.listing(folder) == expected
    with written.open(folder) as client:
        for memory in written.live:
            if memory["text"] in texts:
                assert client.search(memory)[0] == memory["text"]
        for memory in absent:
            assert set(client.search(memory)) <= texts
        if written.product.format == "chroma":
            for memory in [*absent, *written.live]:
                found = [memory["text"]] if memory["text"] in texts else []
                assert client.search_words(memory) == found


def assert_takes_writes(written, folder=None):
    memory = new_memory(random.Random(1), 150)
    with written.open(folder) as client:
        client.add(memory)
    with written.open(folder) as client:
        assert client.search(memory)[0] == memory["text"]
    return memory


def assert_clean(memcase, *paths):
    """Against a list that they do not match, with every value matched or free of text."""
    other = ("--archive", "unrelated-archive")
    memcase("init", *other)
    memcase("invalidations", "add", "--text", UNRELATED, *other)
    memcase("invalidations", "add", "--value", "nobody@unheard-of.example", *other)
    results = memcase.json("check", *paths, *other)["results"]
    assert {(r["verdict"], r["values"]["opaque"], *r["set_aside"]) for r in results} == {
        ("clean", 0)
    }
