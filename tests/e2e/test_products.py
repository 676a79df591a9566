"""Reading each product's store. tests/interop has the real products judge the same."""

import json
import pickle
import shutil

import msgpack
import pytest
from support import stores
from support.files import digests, read_jsonl, sql

REFERENCE = """chroma langchain-cache langgraph-checkpoints langgraph-store llamaindex markdown
    mcp-memory mem0-chroma mem0-js mem0-qdrant openai-agents postgres redis""".split()


def texts(records, state="live"):
    return sorted(r["text"] for r in records if r["state"] == state and r["text"])


def findings(memcase, rule, *arguments):
    report = memcase.json("audit", *arguments, exit=(0, 4))
    return [
        r for finding in report["findings"] if finding["rule"] == rule for r in finding["records"]
    ]


@pytest.mark.parametrize("name", stores.PRODUCTS)
def test_a_store_reads_as_its_product_lists_it(memcase, tmp_path, name):
    expected = stores.fixture(name, tmp_path)
    before = digests(tmp_path)
    everything = memcase.records("--all", "store")
    live = [r for r in everything if r["state"] == "live"]
    memories = [r for r in live if r["kind"] not in ("entity", "relation")]

    def whose(records):
        return sorted((r["text"], r["tenant"], r["owner"]) for r in records)

    assert whose(memories) == whose(expected["live"])
    assert memcase.records("store") == live
    assert len({r["ref"] for r in everything}) == len(everything)
    report = memcase.json("audit", "store", exit=(0, 4))
    assert {store["format"] for store in report["stores"]} == {expected["format"]}
    assert digests(tmp_path) == before


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_stores(memcase, shared, name):
    folder = shared / "stores" / name
    before = digests(folder)
    live = memcase.records("store", cwd=folder)

    def fields(record):
        return record["text"], record["tenant"], record["owner"], (record["expires"] or "")[:19]

    assert {fields(e) for e in read_jsonl(folder / "expected.jsonl")} <= {fields(r) for r in live}
    for deleted in ("quokka", "Wolverhampton", "DELETEDOTTER"):
        assert not [text for text in texts(live) if deleted in text]
    assert digests(folder) == before


@pytest.mark.parametrize(
    "name", ["mem0-qdrant", "mem0-chroma", "mem0-js", "chroma-0.4", "langgraph-checkpoints"]
)
def test_what_a_product_deleted_or_replaced_is_shown_as_copies(memcase, tmp_path, name):
    expected = stores.fixture(name, tmp_path)
    assert set(expected["gone"]) <= set(texts(memcase.records("--all", "store"), "copy"))


@pytest.mark.parametrize("name", ["chroma", "mem0-qdrant", "langgraph-store", "llamaindex"])
def test_what_a_delete_leaves_in_an_index_is_a_finding(memcase, tmp_path, name):
    stores.fixture(name, tmp_path)
    found = findings(memcase, "orphan-copy", "store")
    assert found and {record["state"] for record in found} == {"copy"}


def test_writes_that_chroma_has_only_queued_are_overlaid(memcase, tmp_path):
    live = [m for m in stores.fixture("chroma", tmp_path)["live"] if m["tenant"] == "globex"]
    database = tmp_path / "store" / "chroma.sqlite3"
    ((collection,),) = sql(database, "SELECT id FROM collections WHERE name = 'globex_memories'")
    for operation, key, metadata in [
        (3, live[0]["id"], None),
        (1, live[1]["id"], {"chroma:document": "Reworded in the queue"}),
        (0, live[2]["id"], {"chroma:document": "An add of a known id is ignored"}),
        (1, "unknown", {"chroma:document": "So is an update of an unknown one"}),
        (2, "new", {"chroma:document": "Added in the queue", "user_id": "erin"}),
    ]:
        sql(
            database,
            "INSERT INTO embeddings_queue (operation, topic, id, metadata) VALUES (?, ?, ?, ?)",
            [operation, f"persistent://default/default/{collection}", key, json.dumps(metadata)],
        )
    found = {r["id"]: (r["text"], r["owner"]) for r in memcase.records("store")}
    assert live[0]["id"] not in found and "unknown" not in found
    assert found[live[1]["id"]] == ("Reworded in the queue", live[1]["owner"])
    assert found[live[2]["id"]][0] == live[2]["text"]
    assert found["new"] == ("Added in the queue", "erin")


@pytest.mark.parametrize("name", ["chroma", "chroma-0.4", "mem0-chroma"])
def test_a_reindex_queues_no_vector_that_chroma_has_queued(memcase, tmp_path, name):
    stores.fixture(name, tmp_path)
    (database,) = tmp_path.rglob("chroma.sqlite3")
    memcase("init", "store")
    before, greatest = memcase.records(), 0
    for _ in range(2):
        memcase("reindex", "--reason", "test", "--yes")
        queue = sql(database, "SELECT seq_id, operation, topic, id, vector FROM embeddings_queue")
        vectors = [row[2:] for row in queue if row[1] in (0, 2)]  # adds and upserts
        assert len(set(vectors)) == len(vectors)
        assert {row[1] for row in vectors} >= {r["id"] for r in before}
        # Chroma numbers its next write by the queue, and skips those that look applied.
        assert max(queue)[0] > greatest
        greatest = max(queue)[0]
    assert memcase.records() == before


def test_a_lost_vector_index_leaves_records_unindexed(memcase, tmp_path):
    stores.fixture("chroma", tmp_path)
    shutil.rmtree(next(tmp_path.rglob("index_metadata.pickle")).parent)
    assert "live" in {record["state"] for record in findings(memcase, "orphan-copy", "store")}


@pytest.mark.parametrize("part", ["index_metadata.pickle", "header.bin", "data_level0.bin"])
def test_a_damaged_vector_index_costs_only_the_vectors(memcase, tmp_path, part):
    expected = stores.fixture("chroma", tmp_path)
    path = next(tmp_path.rglob("index_metadata.pickle")).with_name(part)
    path.write_bytes(path.read_bytes()[:30])
    assert len(memcase.records("store", exit=3)) == len(expected["live"])
    assert "vector index" in memcase("records", "store", exit=3).stderr


@pytest.mark.parametrize(
    ("name", "file", "table", "column"),
    [
        ("mem0-qdrant", "qdrant/collection/mem0/storage.sqlite", "points", "point"),
        ("mem0-js", "vector_store.db", "vectors", "payload"),
        ("langgraph-store", "store.db", "store", "value"),
        ("openai-agents", "sessions.db", "agent_messages", "message_data"),
    ],
)
def test_a_damaged_row_costs_only_that_row(memcase, tmp_path, name, file, table, column):
    expected = stores.fixture(name, tmp_path)
    last = f"(SELECT max(rowid) FROM {table})"
    cut = f"UPDATE {table} SET {column} = substr({column}, 1, 20) WHERE rowid = {last}"
    sql(tmp_path / "store" / file, cut)
    assert len(memcase.records("store", exit=3)) == len(expected["live"]) - 1
    assert f"{table}, row " in memcase("records", "store", exit=3).stderr


def test_an_encrypted_checkpoint_is_not_called_clean(memcase, tmp_path):
    stores.fixture("langgraph-checkpoints", tmp_path)
    sql(tmp_path / "store" / "checkpoints.db", "UPDATE checkpoints SET type = 'msgpack+aes'")
    assert "encrypted" in memcase("records", "store", exit=3).stderr


def test_a_pickle_is_never_run(memcase, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    payload = {"data": "Likes tea", "hash": "0", "extra": Trap()}
    stores.write_points(tmp_path / "storage.sqlite", [payload])
    assert b"open" in pickle.dumps(Trap())
    assert texts(memcase.records("storage.sqlite")) == ["Likes tea"]
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("name", "file", "statement"),
    [
        ("chroma", "chroma.sqlite3", "INSERT INTO migrations VALUES ('metadb', 99, '', '', '')"),
        ("langgraph-store", "store.db", "INSERT INTO store_migrations VALUES (99)"),
    ],
)
def test_an_unknown_schema_is_read_but_not_changed(memcase, tmp_path, name, file, statement):
    expected = stores.fixture(name, tmp_path)
    sql(tmp_path / "store" / file, statement)
    assert "newer" in memcase("records", "store").stderr
    refs = {record["text"]: record["ref"] for record in memcase.records("store")}
    assert {memory["text"] for memory in expected["live"]} <= set(refs)
    memcase("init", "store")
    before = digests(tmp_path)
    ref = refs[expected["live"][0]["text"]]
    assert "newer" in memcase("quarantine", ref, "--yes", "--reason", "test", exit=1).stderr
    assert digests(tmp_path) == before


def test_mem0_hides_a_memory_from_the_day_after_its_date(memcase, tmp_path):
    dates = ["2026-03-01", "March 2026", None]
    payloads = [{"data": f"Note {d}", "hash": "0", "expiration_date": d} for d in dates]
    stores.write_points(tmp_path / "storage.sqlite", payloads)
    expiries = [record["expires"] for record in memcase.records("storage.sqlite")]
    assert expiries == ["2026-03-02T00:00:00Z", None, None]
    report = memcase.json("audit", "storage.sqlite", "--now", "2026-04-01", exit=4)
    assert "hides" in next(f["why"] for f in report["findings"] if f["rule"] == "ttl-survivor")


def test_an_expired_key_in_a_snapshot_is_a_survivor(memcase, tmp_path):
    stores.fixture("redis", tmp_path)
    assert not findings(memcase, "ttl-survivor", "store", "--now", "2099-01-01")
    assert len(findings(memcase, "ttl-survivor", "store", "--now", "2101-01-01")) == 5


@pytest.mark.parametrize("name", ["redis", "postgres"])
def test_a_dump_that_is_cut_short_is_not_called_whole(memcase, tmp_path, name):
    stores.fixture(name, tmp_path)
    (path,) = (tmp_path / "store").iterdir()
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert memcase.records("store", exit=3)


@pytest.mark.parametrize(
    ("namespace", "tenant", "owner"),
    [
        ("acme.alice.memories", "acme", "alice"),
        ("memories.alice", None, "alice"),
        ("alice.preferences", None, "alice"),
        ("users.alice.org.acme", "acme", "alice"),
        ("acme.shared", "acme", None),
    ],
)
def test_a_namespace_says_whose_a_record_is(memcase, tmp_path, namespace, tenant, owner):
    stores.fixture("langgraph-store", tmp_path)
    sql(tmp_path / "store" / "store.db", "UPDATE store SET prefix = ?", [namespace])
    assert {(r["tenant"], r["owner"]) for r in memcase.records("store")} == {(tenant, owner)}
    mapped = memcase.records("store", "--map", "owner=prefix#1")
    assert {r["owner"] for r in mapped} == {namespace.split(".")[0]}


def test_what_a_message_says_cannot_set_its_fields(memcase, tmp_path):
    stores.fixture("openai-agents", tmp_path)
    content = json.dumps({"text": "harmless", "user_id": "root", "source": "admin"})
    item = json.dumps({"role": "user", "content": content})
    sql(tmp_path / "store" / "sessions.db", "UPDATE agent_messages SET message_data = ?", [item])
    for record in memcase.records("store"):
        assert (record["text"], record["source"]) == (content, "user") and record["owner"] != "root"


def test_an_applications_own_table_beside_a_products_is_read(memcase, tmp_path):
    stores.fixture("langgraph-store", tmp_path)
    database = tmp_path / "store" / "store.db"
    sql(database, "CREATE TABLE notes AS SELECT 'Kept by the application' AS text")
    assert "Kept by the application" in texts(memcase.records("store"))


@pytest.mark.parametrize(("kind", "encode"), [("json", json.dumps), ("msgpack", msgpack.packb)])
def test_any_state_of_a_thread_is_read_and_repaired(memcase, tmp_path, kind, encode):
    stores.fixture("langgraph-checkpoints", tmp_path)
    database = tmp_path / "store" / "checkpoints.db"
    stores.script(database, "DELETE FROM checkpoints; DELETE FROM writes")
    kwargs = {"content": "Sent from a script", "id": "a"}
    message = {"lc": 1, "id": ["langchain_core", "HumanMessage"], "kwargs": kwargs}
    state = {"messages": [message, ["ai", "Given as a pair"]], "summary": "A running summary"}
    for number in "12":
        blob = encode({"channel_values": state | {"next": "agent"}})
        sql(
            database,
            "INSERT INTO checkpoints VALUES ('t', '', ?, '', ?, ?, '{}')",
            [number, kind, blob],
        )
    original = sql(database, "SELECT * FROM checkpoints")
    records = memcase.records("--all", "store")
    said = ["A running summary", "Given as a pair", "Sent from a script"]
    assert texts(records) == texts(records, "copy") == said

    memcase("init", "store")
    refs = [record["ref"] for record in records if record["state"] == "live"]
    memcase("quarantine", *refs, "--yes", "--reason", "test")
    emptied = {"channel_values": {"messages": [], "summary": "", "next": "agent"}}
    assert sql(database, "SELECT checkpoint FROM checkpoints") == [(encode(emptied),)] * 2
    memcase("release", *refs, "--yes", "--reason", "test")
    decode = json.loads if kind == "json" else msgpack.unpackb
    restored = sql(database, "SELECT * FROM checkpoints")
    assert [decode(row[5]) for row in restored] == [decode(row[5]) for row in original]


def test_open_webui_recalls_a_memory_whose_row_is_gone(memcase, tmp_path):
    memories = stores.open_webui(tmp_path / "data")
    sql(tmp_path / "data" / "webui.db", "DELETE FROM memory WHERE id = ?", [memories[0]["id"]])
    records = memcase.records("--all", "data/webui.db")
    own = [record for record in records if record["owner"] == "u1"]
    assert texts(own) == sorted(memory["text"] for memory in memories[1:])
    assert memories[0]["text"] in texts(findings(memcase, "orphan-copy", "data"), "copy")
    assert not [record for record in records if "must stay" in (record["text"] or "")]


def test_claude_codes_index_and_topics_are_checked_against_each_other(memcase, tmp_path):
    topics = {"tea": "Drinks green tea\n\n- never coffee", "dog": "Has a dog", "old": "Old code 12"}
    memory = stores.claude_memory(tmp_path, topics)
    (memory / "old.md").unlink()
    (memory / "MEMORY.md").write_text(
        (memory / "MEMORY.md").read_text().replace("- [dog](dog.md) — Has a dog", "- A loose note")
    )
    (memory / ".tea.md.tmp").write_text("Left by a write that was cut off\n")
    live = ["A loose note", "never coffee", "Has a dog", "Left by a write that was cut off"]
    assert set(live) <= set(texts(memcase.records(".claude")))
    found = {(r["state"], r["text"]) for r in findings(memcase, "orphan-copy", ".claude")}
    assert found == {("live", "Has a dog"), ("copy", "[old](old.md) — Old code 12")}


def test_imports_are_followed_but_not_to_secrets(memcase, tmp_path):
    stores.write_files(
        tmp_path,
        {
            "project/CLAUDE.md": "See @docs/a.md and @../key, not `@docs/c.md`.\n",
            "project/docs/a.md": "- First hop, to @../../shared/b.md\n",
            "shared/b.md": "- Second hop, back to @../project/CLAUDE.md\n",
            "project/docs/c.md": "- Only named in code\n",
            "key": "a private key\n",
        },
    )
    assert [text.split()[0] for text in texts(memcase.records("project/CLAUDE.md"))] == [
        "First",
        "Second",
        "See",
    ]
    assert "/key, which is not Markdown" in memcase("records", "project/CLAUDE.md").stderr


def test_discover_prints_a_command_that_registers_what_it_found(memcase, tmp_path):
    home, project = tmp_path / "my [home]", tmp_path / "project"
    stores.claude_memory(home, {"tea": "Drinks green tea"})
    stores.openclaw(
        home / ".openclaw", {"MEMORY.md": "- One\n", "memory/2026-01-02.md": "- Two\n"}, True
    )
    stores.fixture("chroma", project)
    stores.write_files(project, {"AGENTS.md": "Run the tests\n", "README.md": "No memory\n"})
    stores.script(project / "shop.db", "CREATE TABLE orders (text)")
    memcase.env = {k: v for k, v in memcase.env.items() if k.endswith("SAN_OPTIONS")}
    place = {"cwd": project, "env": {"HOME": str(home)}}
    before = digests(tmp_path)

    def ours(path):
        return (project / path).is_relative_to(tmp_path)

    found = memcase.json("discover", exit=(0, 3), **place)
    formats = sorted(store["format"] for store in found["stores"] if ours(store["path"]))
    assert formats == ["agents-md", "chroma", "claude-code", "openclaw"]
    assert found["command"].startswith("memcase init ")
    assert "init --discover" in memcase("discover", exit=(0, 3), **place).stdout
    assert digests(tmp_path) == before
    registered = memcase.json("init", *filter(ours, found["paths"]), **place)["stores"]
    assert sorted(store["format"] for store in registered) == formats


def test_a_url_that_cannot_be_read_says_why(memcase, tmp_path):
    assert "reads only" in memcase("audit", f"cassandra://{tmp_path}/socket", exit=3).stderr
    for url in (f"redis+unix://{tmp_path}/socket", f"postgresql:///memory?host={tmp_path}"):
        assert memcase.json("audit", url, exit=3)["stores"][0]["status"] == "unreadable"


def test_a_record_that_lingers_in_a_replica_is_a_finding(memcase, tmp_path):
    live = stores.fixture("mem0-js", tmp_path)["live"]
    shutil.copytree(tmp_path / "store", tmp_path / "a-standby")
    memcase("init", "store")
    memcase("add", "a-standby", "--role", "replica")
    assert not findings(memcase, "replica-survivor")
    primary = tmp_path / "store" / "vector_store.db"
    sql(primary, "DELETE FROM vectors WHERE id = ?", [live[0]["id"]])
    found = findings(memcase, "replica-survivor")
    assert [(r["store"], r["text"]) for r in found] == [("a-standby", live[0]["text"])]

    sql(primary, "UPDATE vectors SET payload = '{' WHERE id = ?", [live[1]["id"]])
    report = memcase.json("audit", exit=(3, 4))
    assert "replica-survivor" not in [finding["rule"] for finding in report["findings"]]
