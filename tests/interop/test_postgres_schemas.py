"""Schemas that only PostgreSQL allows. The server's own DELETE gives the right result."""

import itertools

import pytest
import servers
from checks import WHY
from support.archive import POISON
from support.binary import Memcase

pytestmark = pytest.mark.xdist_group("postgres schemas")
GOOD = "Likes green tea in the afternoon."
NUMBERS = itertools.count()
SCHEMAS = {
    "partitions": f"""
        CREATE TABLE memories(id int, y int, content text, PRIMARY KEY (id, y))
          PARTITION BY RANGE (y);
        CREATE TABLE early PARTITION OF memories FOR VALUES FROM (0) TO (5);
        CREATE TABLE late PARTITION OF memories FOR VALUES FROM (5) TO (9) PARTITION BY HASH (id);
        CREATE TABLE late_0 PARTITION OF late FOR VALUES WITH (modulus 1, remainder 0);
        CREATE TABLE uses(id int, y int, n int,
          FOREIGN KEY (id, y) REFERENCES memories ON DELETE CASCADE) PARTITION BY LIST (n);
        CREATE TABLE all_uses PARTITION OF uses DEFAULT;
        INSERT INTO memories VALUES (1, 1, '{GOOD}'), (2, 6, '{POISON}');
        INSERT INTO uses VALUES (2, 6, 1), (1, 1, 1);""",
    "a circle, with generated columns": f"""
        CREATE SCHEMA "My App";
        CREATE TABLE memories(id int PRIMARY KEY, content text, current int);
        CREATE TABLE "My App"."Steps"(id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
          twice int GENERATED ALWAYS AS (id * 2) STORED,
          m int NOT NULL REFERENCES memories ON DELETE CASCADE);
        ALTER TABLE memories ADD FOREIGN KEY (current) REFERENCES "My App"."Steps";
        INSERT INTO memories VALUES (1, '{GOOD}'), (2, '{POISON}');
        INSERT INTO "My App"."Steps"(m) VALUES (1), (2); UPDATE memories SET current = id;""",
    "null in some columns": f"""
        CREATE TABLE memories(t int, id int, content text, PRIMARY KEY (t, id));
        CREATE TABLE posts(n int PRIMARY KEY, t int NOT NULL, m int,
          FOREIGN KEY (t, m) REFERENCES memories ON DELETE SET NULL (m));
        INSERT INTO memories VALUES (1, 1, '{POISON}'), (1, 2, '{GOOD}');
        INSERT INTO posts VALUES (1, 1, 1), (2, 1, 2);""",
    "equal keys that are spelt differently": f"""
        CREATE EXTENSION citext;
        CREATE TABLE memories(id citext PRIMARY KEY, content text);
        CREATE TABLE prices(id numeric(5, 2) PRIMARY KEY,
          m citext REFERENCES memories ON DELETE CASCADE);
        CREATE TABLE sales(price numeric REFERENCES prices ON DELETE CASCADE);
        INSERT INTO memories VALUES ('Ab', '{POISON}'), ('c', '{GOOD}');
        INSERT INTO prices VALUES (1.5, 'aB'), (10, 'c'); INSERT INTO sales VALUES (1.5), (10);""",
    "inheritance": f"""
        CREATE TABLE memories(id int PRIMARY KEY, content text);
        CREATE TABLE older(n int) INHERITS (memories);
        INSERT INTO older VALUES (1, '{POISON}', 3); INSERT INTO memories VALUES (1, '{GOOD}');""",
}


@pytest.fixture(scope="module")
def server():
    with servers.postgres() as running:
        yield running


def load(server, script):
    name = f"d{next(NUMBERS)}"
    server.sql("postgres", f"CREATE DATABASE {name};\n\\connect {name}\n{script}")
    return name


def rows(server, database):
    lines = server.run("pg_dump", "--data-only", "--inserts", database).splitlines()
    return sorted(line for line in lines if line.startswith("INSERT"))


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_repair_of_the_server_or_its_dumps_equals_a_delete(server, tmp_path, schema):
    memcase, live = Memcase(tmp_path), load(server, SCHEMAS[schema])
    deletion = f"DELETE FROM memories WHERE content = '{POISON}';"
    before, right = rows(server, live), rows(server, load(server, SCHEMAS[schema] + deletion))
    for name, style in [("copy.sql", "--no-owner"), ("inserts.sql", "--inserts")]:
        (tmp_path / name).write_text(server.run("pg_dump", style, live))
    memcase("init", server.url(live))
    memcase("freeze", *WHY)
    ref = next(record["ref"] for record in memcase.records() if record["text"] == POISON)
    memcase("mark", "poison", ref)
    operation = memcase.json("quarantine", ref, *WHY)["operation"]
    assert rows(server, live) == right
    for name in ["copy.sql", "inserts.sql"]:
        memcase("restore", name, "--into", f"from-{name}", *WHY)
        assert rows(server, load(server, (tmp_path / f"from-{name}" / name).read_text())) == right
    memcase("undo", operation, *WHY)
    assert rows(server, live) == before


def test_a_tidy_assigns_owners_and_holds_in_a_dump(server, tmp_path):
    script = f"""
        CREATE TABLE memories(id int PRIMARY KEY, user_id int, content text,
          created_at timestamptz DEFAULT now());
        INSERT INTO memories VALUES (1, 7, '{GOOD}'), (2, 7, '{GOOD}'), (3, NULL, 'Is away.');"""
    memcase, live = Memcase(tmp_path), load(server, script)
    before = rows(server, live)
    (tmp_path / "old.sql").write_text(server.run("pg_dump", "--no-owner", live))
    memcase("init", server.url(live))
    memcase("tidy", "--duplicates", "--ownerless", "--assign", "8", *WHY)
    assert rows(server, live) == [before[0], before[2].replace("NULL", "8")]
    memcase("restore", "old.sql", "--into", "out", *WHY)
    assert rows(server, load(server, (tmp_path / "out" / "old.sql").read_text())) == before[::2]
    memcase("undo", 1, *WHY)
    assert rows(server, live) == before
