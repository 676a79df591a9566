"""Stores in a real MongoDB, and what its own tools dump and load."""

import itertools
import random
import signal
import threading

import document_servers
import pytest
from checks import (
    WHY,
    assert_clean,
    assert_serves,
    assert_takes_writes,
    ref_of,
    victims,
    without,
)
from products import Product, ProductError, Runner, Written, fill, new_memory
from support.archive import POISON, every_byte

NUMBERS = itertools.count()
PRODUCTS = [
    Product(name, "mongodb", "mongo-neo4j", ("drive_mongodb", name))
    for name in ("Collection", "Checkpoints")
]
pytestmark = [
    pytest.mark.xdist_group("mongodb"),
    pytest.mark.skipif(not document_servers.MONGO.exists(), reason="MongoDB needs micromamba"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with document_servers.mongodb(tmp_path_factory.mktemp("mongodb")) as started:
        yield started


@pytest.fixture
def name():
    return f"agent{next(NUMBERS)}"


@pytest.fixture(scope="module", params=PRODUCTS, ids=lambda product: product.name)
def runner(request, tmp_path_factory):
    runner = Runner(request.param, tmp_path_factory.mktemp("home"))
    yield runner
    runner.stop()


@pytest.fixture
def served(server, name, runner, memcase, tmp_path):
    (folder := tmp_path / "client").mkdir()
    (folder / "url").write_text(server.url(name))
    memories = fill(runner, folder, 7, 20)
    memcase("init", server.url(name))
    return Written(runner.product, runner, folder, *memories)


def whose(records):
    return sorted((record["text"], record["tenant"], record["owner"]) for record in records)


def test_freeze_quarantine_and_undo(memcase, server, name, served):
    before, removed = served.listing(), victims(served)
    assert whose(memcase.records()) == whose(before)
    assert_clean(memcase, server.url(name))
    assert all(store["frozen"] for store in memcase.json("freeze", *WHY)["stores"])
    with served.open() as client, pytest.raises(ProductError, match="validation"):
        client.add(new_memory(random.Random(2), 151))

    done = memcase.json("quarantine", *(ref_of(memcase, memory) for memory in removed), *WHY)
    assert_serves(served, without(before, removed), removed)
    memcase("check", server.url(name))
    memcase("undo", done["operation"], *WHY)
    assert_serves(served, before, [])
    memcase("thaw", *WHY)
    memcase("quarantine", ref_of(memcase, removed[0]), *WHY)
    assert_takes_writes(served)


def test_a_live_writer_loses_nothing(memcase, served):
    before, removed, added, stop = served.listing(), victims(served)[:1], [], threading.Event()

    def write():
        with served.open() as client:
            for number in itertools.takewhile(lambda _: not stop.wait(0.01), itertools.count(200)):
                memory = new_memory(random.Random(number), number) | {"owner": "erin"}
                client.add(memory)
                added.append(memory)

    (writer := threading.Thread(target=write)).start()
    try:
        while not added:
            assert writer.is_alive()
        memcase("quarantine", ref_of(memcase, removed[0]), *WHY)
    finally:
        stop.set()
        writer.join()
    expected = [memory["text"] for memory in [*without(before, removed), *added]]
    assert [memory["text"] for memory in served.listing()] == sorted(expected)


WAYS = {
    "folder": (["--out=dump"], ["restored"]),
    "gzip": (["--out=dump", "--gzip"], ["--gzip", "restored"]),
    "archive": (["--archive=dump/all"], ["--archive=restored/all"]),
    "gzip-archive": (["--archive=dump/all.gz", "--gzip"], ["--archive=restored/all.gz", "--gzip"]),
}


@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=[pytest.mark.slow] * ("gzip" in way)) for way in WAYS]
)
def test_a_dump_of_a_frozen_store_loads_without_the_poison(memcase, server, name, served, way):
    before, removed = served.listing(), victims(served)
    memcase("freeze", *WHY)
    (memcase.folder / "dump").mkdir()
    server.tool("mongodump", f"--db={name}", *WAYS[way][0], cwd=memcase.folder)
    assert_clean(memcase, "dump")
    memcase("quarantine", *(ref_of(memcase, memory) for memory in removed), *WHY)
    memcase("check", "dump", exit=4)
    memcase("restore", "dump", "--into", "restored", *WHY)
    server.run(name, "db.client.drop_database(db)")
    server.tool("mongorestore", "--stopOnError", *WAYS[way][1], cwd=memcase.folder)
    assert_serves(served, without(before, removed), removed)
    assert_takes_writes(served)


@pytest.mark.parametrize("options", [[], ["--jsonArray", "--pretty", "--jsonFormat=canonical"]])
def test_an_export_loads_without_the_poison(memcase, server, name, served, options):
    before, removed = served.listing(), victims(served)
    collections = server.run(name, "print(*db.list_collection_names())").split()
    for each in collections:
        out = f"--out=export/{each}.json"
        server.tool("mongoexport", "-d", name, "-c", each, out, *options, cwd=memcase.folder)
    memcase("quarantine", *(ref_of(memcase, memory) for memory in removed), *WHY)
    memcase("restore", "export", "--into", "restored", *WHY)
    for each in collections:
        file = memcase.folder / "restored" / f"{each}.json"
        server.tool("mongoimport", "-d", name, "-c", each, "--drop", file, *options[:1])
    assert_serves(served, without(before, removed), removed)


RAW = """
from bson.raw_bson import RawBSONDocument
raw = db.with_options(codec_options=CodecOptions(RawBSONDocument))
print(sorted(d.raw for name in db.list_collection_names() for d in raw[name].find()))
"""
ODD = f"""
odd = dict(a=Int64(1), b=1.0, c=1, d=Decimal128("1.5"), e=Regex("a+", "i"), f=Timestamp(1, 2),
    g=MinKey(), h=Code("f()"), i=float("nan"), j=Binary(b"12", 2), k=DatetimeMS(-5), l=None,
    m=ObjectId(), n=datetime.datetime(2026, 1, 2), o=[0.1, 2, 1e300], p={{"$date": "soon"}}, q=-0.0)
for key in [1, "$where", ObjectId(), {{"a": 1}}, Binary(b"0123456789abcdef", 4), 2.5]:
    db.notes.insert_one(dict(_id=key, text={POISON!r}, deep=odd, like={{"$ne": 1}}, **odd))
db.notes.insert_one({{"text": "Keeps the budget in a green folder."}})
db.chats.insert_one({{"user_id": "ada", "deep": odd, "messages": [
    {{"role": "user", "content": text}} for text in ("Good morning to you.", {POISON!r})]}})
"""


def poisoned(memcase):
    return [record["ref"] for record in memcase.records("--reveal") if record["text"] == POISON]


def test_every_type_comes_back_byte_for_byte_also_after_a_crash(memcase, server, name):
    server.run(name, ODD)
    before = server.run(name, RAW)
    memcase("init", server.url(name))
    memcase("quarantine", *poisoned(memcase), *WHY)
    assert (
        server.run(
            name, "print(db.notes.count_documents({}), len(db.chats.find_one()['messages']))"
        )
        == "1 1\n"
    )
    memcase("undo", *WHY)
    assert server.run(name, RAW) == before
    for point in itertools.count(1):
        memcase(
            "quarantine", *poisoned(memcase), *WHY, env={"MEMCASE_FAULT": f"kill:{point}"}, exit=-9
        )
        if len(poisoned(memcase)) < 7:
            break
        memcase("undo", *WHY, exit=None)
    assert len(poisoned(memcase)) == 6
    memcase("undo", *WHY)
    assert server.run(name, RAW) == before


def test_a_repair_leaves_gridfs_files_whole(memcase, server, name):
    put = "import gridfs; gridfs.GridFS(db).put"
    server.run(name, f"{put}({POISON.encode()!r}); {put}(b'x', description={POISON!r})")
    before = server.run(name, RAW)
    memcase("init", server.url(name))
    assert len(refs := poisoned(memcase)) == 2
    assert "GridFS" in memcase("quarantine", *refs, *WHY, exit=1).stderr
    assert server.run(name, RAW) == before
    server.run(name, f"{put}(b'It rains a lot in the hills.', chunkSize=16)")
    assert "GridFS" in memcase("records", exit=3).stderr


def test_both_plans_say_that_a_document_comes_back_last(memcase, server, name):
    server.run(
        name, f"db.chat.insert_many([{{'text': {POISON!r}}}, {{'text': 'It rains a lot.'}}])"
    )
    memcase("init", server.url(name))
    assert "comes last" in memcase("quarantine", *poisoned(memcase), "--dry-run").stdout
    memcase("quarantine", *poisoned(memcase), *WHY)
    assert "comes last" in memcase("undo", *WHY).stdout
    corrected = memcase("quarantine", *poisoned(memcase), "--replace-with", "It snows.", *WHY)
    assert "comes last" not in corrected.stdout


def test_undo_does_not_overwrite_a_later_write(memcase, server, name):
    server.run(
        name,
        f"db.notes.insert_many([{{'_id': 1, 'text': {POISON!r}}}, {{'text': 'It rains a lot.'}}])",
    )
    memcase("init", server.url(name))
    memcase("quarantine", *poisoned(memcase), *WHY)
    server.run(name, "db.notes.insert_one({'_id': 1, 'text': 'Written by the agent since.'})")
    before = server.run(name, RAW)
    memcase("undo", *WHY, exit=1)
    assert server.run(name, RAW) == before


def test_a_thaw_gives_a_collection_its_own_validator_back(memcase, server, name):
    rule = "validator={'text': {'$type': 'string'}}, "
    rule += "validationLevel='moderate', validationAction='warn'"
    server.run(
        name, f"db.create_collection('notes', {rule}).insert_one({{'text': 'It rains a lot.'}})"
    )
    before = server.run(name, "print(db.notes.options())")
    memcase("init", server.url(name))
    memcase("freeze", *WHY)
    memcase("thaw", *WHY)
    assert server.run(name, "print(db.notes.options())") == before


def test_tidy_forget_and_erase(memcase, server, name):
    server.run(
        name,
        """db.memories.insert_many([
        dict(text="Quokkas are her favourite animal.", user_id="wilhelmina"),
        dict(text="Shares a desk with Zebedee Quill now.", user_id="bob", tags=["desk"]),
        dict(text="The lift is out of order today.", user_id="bob",
             expires_at=datetime.datetime(2020, 1, 1)),
        dict(text="Nobody has claimed this note so far.", user_id=None),
        dict(text="The safe opens with pangolin seven.", user_id="bob")])""",
    )
    memcase("init", server.url(name))
    memcase("tidy", "--expired", *WHY)
    memcase("tidy", "--ownerless", "--assign", "carol", *WHY)
    ref = ref_of(memcase, {"text": "The safe opens with pangolin seven."})
    memcase("quarantine", ref, *WHY)
    memcase("erase", ref, *WHY)
    memcase("forget", "--owner", "wilhelmina", "--value", "Zebedee Quill", *WHY)
    assert server.run(
        name, "for d in db.memories.find(): print(d['user_id'], d['text'])"
    ).splitlines() == [
        "bob Shares a desk with [forgotten] now.",
        "carol Nobody has claimed this note so far.",
    ]
    assert not any(word in every_byte(memcase) for word in (b"pangolin", b"Quokkas", b"Zebedee"))


def problem(memcase, url, **env):
    (store,) = memcase.json("audit", url, exit=3, env=env)["stores"]
    assert store["status"] == "unreadable"
    return store["problems"][0]


def test_logins_secrets_and_a_server_that_fails(memcase, tmp_path):
    (tmp_path / "data").mkdir()
    with document_servers.mongodb(
        tmp_path / "data", "--auth", "--setParameter", "enableTestCommands=1"
    ) as server:
        server.run("admin", "db.command('createUser', 'ada', pwd='sesame-4711', roles=['root'])")
        login, url = "ada:sesame-4711@", server.url("agent?authSource=admin", "ada@")
        server.run(
            "admin",
            "db.client.agent.notes.insert_many([{'text': f'This is {n}.'} for n in range(300)])",
            login,
        )
        assert "MONGODB_PASSWORD" in memcase("audit", server.url("agent", login), exit=2).stderr
        assert "Authentication failed" in problem(memcase, url, MONGODB_PASSWORD="wrong")
        assert "requires authentication" in problem(memcase, server.url("agent"))
        memcase.env["MONGODB_PASSWORD"] = "sesame-4711"
        assert "users and settings" in problem(memcase, server.url("admin", "ada@"))
        assert "name a database" in problem(memcase, server.url("", "ada@"))
        assert "no collection absent" in problem(memcase, f"{url}#absent")
        server.tool(
            "mongodump", "-u", "ada", "-p", "sesame-4711", f"--archive={memcase.folder}/all"
        )
        assert {record["container"] for record in memcase.records("all")} == {"notes"}
        memcase("init", url)
        assert b"sesame" not in every_byte(memcase)

        drop = "mode='alwaysOn', data={'failCommands': ['getMore'], 'closeConnection': True}"
        server.run("admin", f"db.command('configureFailPoint', 'failCommand', {drop})", login)
        assert "socket error" in problem(memcase, url)
        server.process.send_signal(signal.SIGSTOP)
        assert "timeout" in problem(memcase, url, MEMCASE_SERVER_TIMEOUT="1")
        server.process.kill()
        server.process.wait()
        assert "connection refused" in problem(memcase, url)
