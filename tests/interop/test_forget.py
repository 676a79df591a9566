"""A person is forgotten in what real products wrote, and the products are the judges."""

import contextlib
import json
import subprocess
import tarfile
from pathlib import Path

import pytest
import servers
from checks import WHY, marker
from products import ASSISTANTS, ON_SERVERS, PRODUCTS, Runner, Written, fill
from support.archive import every_byte
from support.files import files_holding

pytestmark = pytest.mark.xdist_group("forget")
IN_FILES = ("mem0-qdrant", "chroma", "langgraph-store", "langgraph-checkpoints")
OWNER, NAME = "carol", "Ines Varga"
MENTION = {"key": "m900", "tenant": "acme", "owner": "bob", "text": f"zq: Lunch with {NAME} at one"}


@pytest.fixture(
    params=[p for p in PRODUCTS if p.name in IN_FILES] + ON_SERVERS, ids=lambda p: p.name
)
def runner(request, tmp_path_factory):
    runner = Runner(request.param, tmp_path_factory.mktemp("home"))
    yield runner
    runner.stop()


@pytest.fixture
def url(runner, tmp_path_factory):
    if runner.product.format == "redis":
        with servers.redis(tmp_path_factory.mktemp("redis")) as server:
            yield server.url
    elif runner.product.format == "postgres":
        if not servers.has_pgvector():
            pytest.skip("PostgreSQL with pgvector is not installed; it needs micromamba")
        with servers.postgres(servers.PGVECTOR) as server:
            server.sql("postgres", "CREATE DATABASE agent")
            yield server.url("agent")
    else:
        yield None


def test_nothing_of_the_person_is_served_kept_or_restored(memcase, runner, url, tmp_path):
    folder = tmp_path / "store"
    folder.mkdir()
    if url:
        (folder / "url").write_text(url)
    written = Written(runner.product, runner, folder, *fill(runner, folder, 7, 20))
    with written.open() as client:
        client.add(MENTION)
    theirs = [marker(m) for m in written.live if m["owner"] == OWNER]
    others = [m for m in written.listing() if m["owner"] != OWNER]
    expected = json.loads(json.dumps(others).replace(NAME, "[forgotten]"))
    assert theirs
    with tarfile.open(tmp_path / "backup.tar.gz", "w:gz") as backup:
        backup.add(folder, "store")
    memcase("init", *([url, *folder.glob("history.db")] if url else ["store"]))
    memcase("snapshot")

    result = memcase.json("forget", "--owner", OWNER, "--value", NAME, *WHY)
    assert result["left"] == []
    folders = [folder]
    if not url:
        memcase("restore", "backup.tar.gz", "--into", "restored", *WHY)
        folders.append(tmp_path / "restored" / "store")
    archive = every_byte(memcase)
    for text in (*theirs, NAME, OWNER):
        assert text.encode() not in archive
        assert [path for each in folders for path in files_holding(each, text)] == []
    for each in folders:
        assert written.listing(each) == expected


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_a_restored_dump_lacks_the_persons_threads(memcase, tmp_path, form):
    if not servers.has_pgvector():
        pytest.skip("PostgreSQL with pgvector is not installed; it needs micromamba")
    runner = Runner(ASSISTANTS["postgres"], tmp_path)
    with servers.postgres(servers.PGVECTOR) as server, contextlib.ExitStack() as stack:
        stack.callback(runner.stop)
        server.sql("postgres", "CREATE DATABASE agent; CREATE DATABASE back")
        (tmp_path / "url").write_text(server.url("agent"))
        with runner.open(tmp_path) as client:
            client.chat(f"acme:{OWNER}:health", "I have migraines at night.", ["I am sorry."])
            client.chat("acme:bob:lunch", "I like green tea a lot.", ["That is noted."])
        server.run("pg_dump", "--format", form, "--file", "dump", "agent")
        memcase("init", server.url("agent"))
        assert memcase.json("forget", "--owner", OWNER, *WHY)["left"] == []

        memcase("restore", Path(server.folder) / "dump", "--output", "clean", *WHY)
        script = tmp_path / "clean"
        if form == "custom":
            script = tmp_path / "clean.sql"
            command = [server.programs / "pg_restore", "--file", script, tmp_path / "clean"]
            subprocess.run(command, check=True)
        assert OWNER not in script.read_text()
        server.sql("back", script.read_text())
        (tmp_path / "url").write_text(server.url("back"))
        with runner.open(tmp_path) as client:
            assert client.threads() == ["acme:bob:lunch"]
            assert client.transcript("acme:bob:lunch")[0] == "I like green tea a lot."


def test_rows_of_a_server_that_are_no_records_are_checked_too(memcase):
    with servers.postgres(None) as server:
        server.sql(
            "postgres",
            """CREATE TABLE notes (id int PRIMARY KEY, user_id text, content text);
            CREATE TABLE checkpoints (thread_id text, checkpoint_ns text, checkpoint_id text,
                parent_checkpoint_id text, type text, checkpoint jsonb, metadata jsonb);
            INSERT INTO notes VALUES (1, 'carol', 'Likes green tea');
            INSERT INTO checkpoints VALUES ('acme:carol-1', '', 'c1', NULL, NULL, '{}', '{}')""",
        )
        memcase("init", server.url("postgres"))
        (left,) = memcase.json("forget", "--owner", OWNER, *WHY, exit=4)["left"]
        assert "checkpoints" in left


@pytest.mark.parametrize("owner", ["u-1", "42"])
def test_a_redis_list_and_set_under_a_short_id(memcase, tmp_path, owner):
    with servers.redis(tmp_path) as redis:
        redis("HSET", "mem:a", "user_id", owner, "text", "Likes green tea")
        for text in ("I have migraines", "They come at night"):
            redis("RPUSH", f"chat:{owner}", json.dumps({"role": "user", "content": text}))
        redis("SADD", f"facts:{owner}", "Lives in Leeds with a cat")
        redis("SADD", "facts:u-2", "Lives in York with a dog")
        memcase("init", redis.url)
        forget = ["forget", "--owner", owner, *WHY]
        if owner == "42":
            left = memcase.json(*forget, exit=4)["left"]
            named = sorted(line.split("--key '")[1].split("'")[0] for line in left)
            assert named == ["chat:42"]
            said = memcase(*forget, "--force").stdout
            assert said.count("Left in place by --force") == 1 and redis("EXISTS", "chat:42")
            forget += [f"--key={key}" for key in named]
        assert memcase.json(*forget)["done"]
        assert (redis("DBSIZE"), redis("EXISTS", "facts:u-2")) == (1, 1)
    assert b"migraines" not in every_byte(memcase)
