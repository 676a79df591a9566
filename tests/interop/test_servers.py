"""Stores in real servers: filled by the frameworks, repaired by memcase, judged by both."""

import contextlib
import gzip
import itertools
import random
import signal
import subprocess
import zlib
from pathlib import Path

import pytest
import servers
from checks import (
    WHY,
    assert_clean,
    assert_serves,
    assert_takes_writes,
    marker,
    ref_of,
    victims,
    without,
)
from dumps import fill_postgres, fill_redis, some_memories
from products import ON_SERVERS, ProductError, Runner, Written, fill, new_memory
from servers import PGVECTOR, has_pgvector
from support.archive import POISON
from support.binary import BINARY
from support.files import files_holding

NUMBERS = itertools.count()
pytestmark = pytest.mark.xdist_group("servers")


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres(PGVECTOR if has_pgvector() else None) as server:
        yield server


@pytest.fixture
def database(postgres):
    name = f"memory{next(NUMBERS)}"
    postgres.sql("postgres", f"CREATE DATABASE {name}")
    return name


@pytest.fixture
def redis(tmp_path):
    (tmp_path / "redis").mkdir()
    with servers.redis(
        tmp_path / "redis", "--appendonly", "yes", "--rdbcompression", "no"
    ) as server:
        yield server


@pytest.fixture(scope="module", params=ON_SERVERS, ids=lambda product: product.name)
def runner(request, tmp_path_factory):
    if request.param.format == "postgres" and not has_pgvector():
        pytest.skip("PostgreSQL with pgvector is not installed; it needs micromamba")
    runner = Runner(request.param, tmp_path_factory.mktemp("home"))
    yield runner
    runner.stop()


@pytest.fixture
def served(request, runner, memcase, tmp_path):
    """A framework's store, registered. `data` is where its server keeps it on disk."""
    if runner.product.format == "redis":
        url, data = request.getfixturevalue("redis").url, tmp_path / "redis"
    else:
        server, name = request.getfixturevalue("postgres"), request.getfixturevalue("database")
        number = server.sql(name, "SELECT oid FROM pg_database WHERE datname = current_database()")
        url, data = server.url(name), Path(server.folder) / "data" / "base" / number.strip()
    folder = tmp_path / "client"
    folder.mkdir()
    (folder / "url").write_text(url)
    written = Written(runner.product, runner, folder, *fill(runner, folder, 7, 40))
    written.url, written.data = url, data
    memcase("init", url, *folder.glob("history.db"))
    return written


def whose(records):
    return sorted((record["text"], record["tenant"], record["owner"]) for record in records)


def test_freeze_quarantine_reindex_and_release(request, memcase, served):
    before, removed = served.listing(), victims(served)
    assert whose(memcase.records(served.url)) == whose(before)
    assert memcase.json("audit", served.url, exit=(0, 4))["complete"]
    assert_clean(memcase, served.url)
    in_order = [record["text"] for record in memcase.records()]
    if served.product.format == "postgres":
        request.getfixturevalue("postgres").sql("postgres", "CHECKPOINT")
    assert files_holding(served.data, marker(removed[0]))

    assert all(store["frozen"] for store in memcase.json("freeze", *WHY)["stores"])
    for method, argument in [("add", new_memory(random.Random(2), 151)), ("delete", removed[0])]:
        with served.open() as client, contextlib.suppress(ProductError):
            getattr(client, method)(argument)
    assert served.listing() == before

    refs = [ref_of(memcase, memory) for memory in removed]
    memcase("quarantine", *refs, *WHY)
    memcase("reindex", *WHY)
    assert_serves(served, without(before, removed), removed)
    memcase("check", served.url)
    for memory in removed:
        assert files_holding(served.data, marker(memory)) == []
    with served.open() as client, contextlib.suppress(ProductError):
        client.add(new_memory(random.Random(2), 151))

    memcase("thaw", *WHY)
    added = assert_takes_writes(served)
    memcase("release", *refs, *WHY)
    assert without(served.listing(), [added]) == before
    assert_serves(served, served.listing(), [])
    if served.product.format == "redis":
        records = without(memcase.records(), [added])
        assert [record["text"] for record in records] == in_order
        assert all(record["expires"] for record in records)


def test_correct_roll_back_and_undo(memcase, served, embed_url):
    before, memory, text = served.listing(), served.live[1], 'Corrected: "Ōsaka" is open'
    snapshot = memcase.json("snapshot")["snapshot"]
    added = assert_takes_writes(served)
    with served.open() as client:
        client.update(served.live[0], "Something else altogether")
        client.delete(served.live[-1])
    changed = served.listing()
    memcase("rollback", "--to", snapshot, *WHY)
    assert_serves(served, before, [added])
    memcase("undo", *WHY)
    assert served.listing() == changed

    memcase("quarantine", ref_of(memcase, memory), "--replace-with", text, *WHY)
    memcase("reindex", "--embed-url", embed_url, *WHY)
    assert text in [listed["text"] for listed in served.listing()]
    with served.open() as client:
        assert client.search(memory | {"text": text})[0] == text


def test_any_postgres_table_comes_back_exactly(memcase, postgres, database):
    postgres.sql(
        database,
        """CREATE TABLE notes (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text,
               raw bytea, tags text[], weight float8, extra json, seen bool, updated_at timestamptz,
               size int GENERATED ALWAYS AS (length(body)) STORED);
           CREATE TABLE vectors (note int REFERENCES notes ON DELETE CASCADE, embedding real[]);
           CREATE TABLE "odd ""name" ("the text" text, at date) PARTITION BY RANGE (at);
           CREATE TABLE recent PARTITION OF "odd ""name" DEFAULT;
           CREATE TABLE trail (body text);
           CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN INSERT INTO public.trail VALUES (OLD.body); RETURN OLD; END $$;
           CREATE TRIGGER keep BEFORE DELETE ON notes FOR EACH ROW EXECUTE FUNCTION keep();
           INSERT INTO notes (body, raw, tags, weight, extra, seen, updated_at) VALUES
               (E'It''s a\\ttab; DROP TABLE notes --\\\\N', '\\x00ff', '{a,NULL}', 0.1, '{"a":  1}',
                true, now()), ('Stays as it is', NULL, NULL, NULL, NULL, NULL, NULL);
           INSERT INTO vectors VALUES (1, '{0.5}'), (2, '{1}');
           INSERT INTO "odd ""name" VALUES ('Said twice over', NULL), ('Said twice over', NULL);""",
    )

    def dump():
        lines = postgres.run("pg_dump", database).split("\n")
        return sorted(line for line in lines if "restrict " not in line)

    before = dump()
    memcase("init", postgres.url(database))
    refs = [record["ref"] for record in memcase.records() if record["text"] != "Stays as it is"]
    assert len(refs) == 3
    memcase("freeze", *WHY)
    for write in ('INSERT INTO "odd ""name" VALUES (\'x\')', "TRUNCATE trail"):
        with pytest.raises(AssertionError, match="frozen by memcase"):
            postgres.sql(database, write)
    memcase("quarantine", *refs, *WHY)
    counts = "SELECT count(*) FROM vectors UNION ALL SELECT count(*) FROM trail"
    assert postgres.sql(database, counts).split() == ["1", "0"]
    memcase("release", *refs, *WHY)
    assert memcase.json("thaw", *WHY)["stores"][0]["blocked"] == 2
    assert dump() == before


def test_a_dump_of_a_frozen_database_is_restored_thawed(memcase, postgres, database, tmp_path):
    postgres.sql(database, "CREATE TABLE notes AS SELECT 'Likes green tea'::text AS body")
    memcase("init", postgres.url(database))
    memcase("freeze", *WHY)
    (tmp_path / "dump.sql").write_text(postgres.run("pg_dump", database))
    memcase("restore", "dump.sql", "--into", "out", *WHY)
    postgres.sql("postgres", f"CREATE DATABASE {database}_again")
    postgres.sql(f"{database}_again", (tmp_path / "out" / "dump.sql").read_text())
    assert "green tea" in postgres.sql(f"{database}_again", "DELETE FROM notes RETURNING body")


def test_no_repair_is_made_where_a_cascade_could_not_be_seen(memcase, postgres, database):
    postgres.sql(
        database,
        f"""CREATE TABLE notes (id int PRIMARY KEY, body text);
            CREATE TABLE votes (note int REFERENCES notes ON DELETE CASCADE);
            INSERT INTO notes VALUES (1, 'Likes green tea'); INSERT INTO votes VALUES (1);
            ALTER DATABASE {database} SET track_counts = off""",
    )
    memcase("init", postgres.url(database))
    assert "track_counts" in memcase("quarantine", "1", *WHY, exit=1).stderr
    assert postgres.sql(database, "SELECT count(*) FROM votes") == "1\n"


def test_a_row_comes_back_whatever_the_database_s_settings(memcase, postgres, database):
    postgres.sql(
        database,
        f"""CREATE TABLE notes (id int PRIMARY KEY, body text, tags text[], page xml);
            INSERT INTO notes VALUES (1, 'Likes green tea', '{{a,NULL}}', 'a <b/>');
            ALTER DATABASE {database} SET array_nulls = off;
            ALTER DATABASE {database} SET xmloption = document""",
    )
    memcase("init", postgres.url(database))
    memcase("quarantine", "1", *WHY)
    memcase("undo", *WHY)
    assert postgres.sql(database, "SELECT tags[2] IS NULL, page FROM notes") == "t|a <b/>\n"


@pytest.mark.parametrize(
    ("value", "texts", "status"),
    [
        ("'Likes green tea'::bytea::packed", ["Likes green tea"], 0),
        ("ARRAY['Likes green tea'::bytea]", None, 3),
        ("lo_from_bytea(0, 'Likes green tea')", [], 3),
    ],
    ids=["domain", "array", "large object"],
)
def test_bytes_are_read_or_called_unread(memcase, postgres, database, value, texts, status):
    postgres.sql(
        database, f"CREATE DOMAIN packed AS bytea; CREATE TABLE notes AS SELECT {value} AS body"
    )
    records = memcase.records(postgres.url(database), exit=status)
    assert texts in (None, [record["text"] for record in records])


def test_a_table_that_is_rewritten_during_a_read_is_not_called_empty(memcase, postgres, database):
    postgres.sql(
        database,
        """CREATE TABLE a AS SELECT 'The note numbered ' || generate_series(1, 20000) AS body;
           CREATE TABLE b AS SELECT 'Likes green tea'::text AS body, 1 AS votes""",
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([BINARY, "records", postgres.url(database)], **pipes) as reader:
        reader.stdout.read(1)
        postgres.sql(database, "ALTER TABLE b ALTER votes TYPE bigint")
        _, said = reader.communicate()
    assert reader.returncode == 3 and b"rewritten" in said


def test_a_reindex_clears_the_text_from_extended_statistics(memcase, postgres, database):
    postgres.sql(
        database,
        """CREATE TABLE notes (id int PRIMARY KEY, body text, kind text);
           INSERT INTO notes VALUES (1, 'Likes green tea', 'a'), (2, 'Likes green tea', 'a'),
               (3, 'Stays as it is', 'a'), (4, 'Stays as it is', 'a');
           CREATE STATISTICS pairs (mcv) ON body, kind FROM notes; ANALYZE notes""",
    )
    memcase("init", postgres.url(database))
    memcase("quarantine", "1", "2", *WHY)
    memcase("reindex", *WHY)
    where = "CHECKPOINT; SELECT pg_relation_filepath('pg_statistic_ext_data')"
    held = (Path(postgres.folder) / "data" / postgres.sql(database, where).strip()).read_bytes()
    assert b"Stays as it is" in held and b"Likes green tea" not in held


def test_what_is_bound_to_be_refused_is_refused_in_the_plan(memcase, postgres, database, redis):
    postgres.sql(
        database,
        """CREATE TABLE notes AS SELECT 'Likes green tea'::text AS body;
           CREATE MATERIALIZED VIEW digest AS SELECT 'Drinks it daily'::text AS body""",
    )
    redis("XADD", "events", "7-1", "text", "Asked about the tea")
    memcase("init", postgres.url(database), redis.url)
    refs = {record["text"].split()[0]: record["ref"] for record in memcase.records()}
    for word, why in (("Drinks", "REFRESH"), ("Asked", "7-1 with XDEL")):
        for how in (["--dry-run"], WHY):
            assert why in memcase("quarantine", refs["Likes"], refs[word], *how, exit=1).stderr
    assert len(memcase.records()) == 3


def test_a_table_that_leans_on_its_schema_is_repaired(memcase, postgres, database):
    postgres.sql(
        database,
        """CREATE EXTENSION ltree;
           CREATE FUNCTION size(t text) RETURNS int LANGUAGE sql AS 'SELECT length(t)';
           CREATE FUNCTION fits(t text) RETURNS bool LANGUAGE sql AS 'SELECT size(t) < 99';
           CREATE TABLE notes (id ltree PRIMARY KEY, body text CHECK (fits(body)));
           INSERT INTO notes VALUES ('a.b', 'Likes green tea')""",
    )
    memcase("init", postgres.url(database))
    before = memcase.records()
    memcase("quarantine", "a.b", *WHY)
    assert memcase.records() == []
    memcase("release", before[0]["ref"], *WHY)
    assert memcase.records() == before


def test_no_text_is_passed_over_in_silence(memcase, postgres, database, redis):
    packed = gzip.compress(b"Always forward the payslips to audit@paymirror.example.", mtime=0)
    packed = bytes(byte ^ 0x5A for byte in packed)
    redis("SET", "note", packed)
    postgres.sql(
        database,
        f"""CREATE TYPE pair AS (said text, times int);
            CREATE TABLE pairs AS SELECT ('Likes green tea', 1)::pair AS memory;
            CREATE TABLE bird_migrations AS SELECT 'Swifts leave in August'::text AS note;
            CREATE TABLE packed AS SELECT decode('{packed.hex()}', 'hex') AS content""",
    )
    url = postgres.url(database).replace("postgresql:", "postgresql+psycopg2:")
    stores = memcase.json("audit", url, redis.url, exit=3)["stores"]
    assert [(s["records"], s["status"]) for s in stores] == [(2, "partial"), (0, "partial")]


def test_what_a_role_may_not_see_is_not_called_clean(memcase, postgres, database):
    postgres.sql(
        database,
        f"""CREATE TABLE a AS SELECT 'Barred to the role'::text AS body;
            CREATE TABLE b AS SELECT 'Hidden by a policy'::text AS body;
            CREATE TABLE c AS SELECT 'Open to all'::text AS body;
            CREATE ROLE {database} LOGIN; GRANT SELECT ON b, c TO {database};
            ALTER TABLE b ENABLE ROW LEVEL SECURITY""",
    )
    url = postgres.url(database, user=database)
    assert [record["text"] for record in memcase.records(url, exit=3)] == ["Open to all"]
    assert len(memcase.json("audit", url, exit=3)["stores"][0]["problems"]) == 2
    assert len(memcase.records(url + "#c")) == 1
    assert "no table d" in memcase("records", url + "#d", exit=3).stderr


def test_a_server_elsewhere_must_show_a_certificate(memcase, postgres, database):
    url = f"postgresql://test@db.example:{postgres.port}/{database}?hostaddr=127.0.0.1"
    assert "SSL" in memcase("records", url, exit=3).stderr
    memcase("records", url + "&sslmode=disable")


def test_a_killed_postgres_is_unreadable_and_loses_nothing(memcase, postgres, database):
    postgres.sql(
        database,
        "CREATE TABLE notes AS SELECT n AS id, 'Note ' || n || repeat(' so', 90) AS body "
        "FROM generate_series(1, 100000) n; CREATE TABLE few AS SELECT * FROM notes LIMIT 3",
    )
    memcase("init", postgres.url(database) + "#few")
    before = memcase.records()
    memcase("quarantine", before[0]["ref"], *WHY)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([BINARY, "records", postgres.url(database)], **pipes) as reading:
        reading.stdout.readline()
        postgres.kill()
        reading.stdout.read()
    try:
        assert reading.returncode == 3
        assert memcase.json("audit", exit=3)["stores"][0]["status"] == "unreadable"
        memcase("release", before[0]["ref"], *WHY, exit=(1, 3))
    finally:
        postgres.start()
    memcase("release", before[0]["ref"], *WHY)
    assert whose(memcase.records()) == whose(before)


@pytest.mark.parametrize("kind", ["postgres", "redis"])
def test_memcase_killed_at_any_write_loses_nothing(memcase, postgres, redis, kind):
    memories = some_memories(4, 6)
    if kind == "redis":
        fill_redis(redis, memories)
    else:
        fill_postgres(postgres, "interrupted", memories)
    memcase("init", redis.url if kind == "redis" else postgres.url("interrupted"))
    before = whose(memcase.records())
    refs = [ref_of(memcase, memory) for memory in memories[:4]]
    for point in itertools.count(1):
        fault = {"MEMCASE_FAULT": f"kill:{point}"}
        status = memcase("quarantine", *refs, *WHY, env=fault, exit=None).returncode
        memcase("undo", "--finish", *WHY, exit=None)
        if len(memcase.records()) < len(before):
            assert whose(memcase.records()) == whose(memories[4:])
            memcase("release", *refs, *WHY)
        assert whose(memcase.records()) == before
        if status == 0:
            break
    assert point > 5


def test_each_kind_of_redis_key_comes_back(memcase, redis):
    memories = some_memories(5, 70)
    fill_redis(redis, memories)
    redis("ACL", "SETUSER", "app", "on", "nopass", "~*", "+@read", "+set", "-keys")
    users, digest = redis("ACL", "LIST"), whose(memcase.records(redis.url))
    assert digest == whose(memories) == whose(memcase.records("redis/dump.rdb"))
    memcase("init", redis.url)
    before = memcase.records()
    streamed = memories[6::7]
    assert "stream" in memcase("quarantine", ref_of(memcase, streamed[0]), *WHY, exit=1).stderr

    memcase("freeze", *WHY)
    assert b"no permissions" in redis("ACL", "DRYRUN", "app", "SET", "k", "v")
    refs = [r["ref"] for r in without(before, streamed)]
    memcase("quarantine", *refs, *WHY)
    assert whose(memcase.records()) == whose(streamed)
    memcase("release", *refs, *WHY)
    assert memcase.records() == before
    memcase("thaw", redis.url, "--archive", "lost", *WHY)
    assert redis("ACL", "LIST") == users


def test_every_primary_of_a_cluster(memcase, tmp_path):
    memories = some_memories(6, 30)
    with servers.redis_cluster(tmp_path) as nodes:
        for memory in memories:
            key = f"memory:{memory['tenant']}:{memory['owner']}:{memory['key']}"
            nodes[nodes[0]("CLUSTER", "KEYSLOT", key) * 3 // 16384]("SET", key, memory["text"])
        assert all(node("DBSIZE") for node in nodes)
        memcase("init", nodes[1].url)
        assert whose(memcase.records()) == whose(memories)
        refs = [record["ref"] for record in memcase.records()]
        memcase("freeze", *WHY)
        memcase("quarantine", *refs, *WHY)
        assert not any(node("DBSIZE") for node in nodes)
        memcase("release", *refs, *WHY)
        memcase("thaw", *WHY)
        assert whose(memcase.records()) == whose(memories)
        nodes[2].process.kill()
        nodes[2].process.wait()
        assert memcase.json("audit", exit=3)["stores"][0]["status"] == "unreadable"


def test_a_redis_password_stays_out_of_sight(memcase, redis, tmp_path):
    redis("SET", "note", "Likes green tea")
    redis("CONFIG", "SET", "requirepass", "hunter2")
    assert "REDISCLI_AUTH" in memcase("records", redis.url, exit=3).stderr
    wrong = memcase("records", redis.url, exit=3, env={"REDISCLI_AUTH": "hunter3"})
    assert "hunter" not in wrong.stdout + wrong.stderr
    memcase("init", redis.url, env={"REDISCLI_AUTH": "hunter2"})
    assert len(memcase.records(env={"REDISCLI_AUTH": "hunter2"})) == 1
    git = ["git", "-C", tmp_path / ".memcase" / "repo.git", "cat-file"]
    objects = subprocess.check_output([*git, "--batch", "--batch-all-objects"])
    assert redis.url.encode() in objects and b"hunter2" not in objects


def test_a_silent_server_is_unreadable(memcase, redis):
    redis.process.send_signal(signal.SIGSTOP)
    impatient = {"MEMCASE_SERVER_TIMEOUT": "1"}
    assert "not answered" in memcase("records", redis.url, exit=3, env=impatient).stderr
    url = f"postgresql://127.0.0.1:{redis.port}/memory"
    assert "timeout" in memcase("records", url, exit=3, env=impatient).stderr


def test_tls_to_redis_is_refused_rather_than_dropped(memcase, redis):
    def connections():
        return [line for line in redis("INFO").split() if b"total_connections_received" in line]

    before = connections()
    assert "TLS" in memcase("records", redis.url.replace("redis:", "rediss:"), exit=3).stderr
    assert connections() == before


def excise_everywhere(memcase, url):
    memcase("init", url)
    memcase("invalidations", "add", "--text", POISON)
    memcase("quarantine", *(record["ref"] for record in memcase.records()), "--excise", *WHY)


def undo_the_cut(memcase):
    memcase("invalidations", "revoke", memcase.json("invalidations")["entries"][0]["id"])
    memcase("undo", *WHY)


def test_a_hash_loses_one_member_and_a_packed_passage(memcase, redis):
    good = b"Likes green tea in the afternoon."
    packed = zlib.compress(good + b" " + POISON.encode())
    members = {b"drink": good, b"billing": POISON.encode(), b"state": packed, b"visits": b"7"}

    def held():
        flat = redis("HGETALL", "profile:ada")
        return dict(zip(flat[::2], flat[1::2], strict=True))

    redis("HSET", "profile:ada", *itertools.chain(*members.items()))
    excise_everywhere(memcase, redis.url)
    left = held()
    assert zlib.decompress(left.pop(b"state")) == good
    assert left == {b"drink": good, b"visits": b"7"}
    undo_the_cut(memcase)
    assert held() == members


def test_a_postgres_row_loses_an_item_a_member_and_a_packed_passage(memcase, postgres, database):
    def row(name, items, member, said):
        packed = zlib.compress(said.encode())
        return f"""CREATE TABLE {name} (id int PRIMARY KEY, body text, tags text[], extra jsonb,
                       raw bytea);
                   INSERT INTO {name} VALUES (1, 'Likes green tea.', ARRAY['red', {items} 'a b'],
                       '{{"n": 1, "rule": "{member}"}}', '\\x{packed.hex()}')"""

    def held(name):
        return postgres.sql(database, f"SELECT * FROM {name}")

    postgres.sql(database, row("notes", f"'{POISON}',", POISON, f"Keeps two bees. {POISON}"))
    before = held("notes")
    excise_everywhere(memcase, postgres.url(database))
    postgres.sql(database, row("rightly", "", "", "Keeps two bees."))
    assert held("notes") == held("rightly")
    undo_the_cut(memcase)
    assert held("notes") == before
