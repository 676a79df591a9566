"""Stores in a real MariaDB, and what its own tools dump and load."""

import base64
import itertools
import json
import random
import signal
import socket
import threading
from contextlib import suppress

import mariadb_server
import pytest
from checks import WHY, assert_clean, assert_serves, assert_takes_writes, ref_of, victims, without
from products import Product, ProductError, Runner, Written, fill, new_memory
from servers import free_port
from support.archive import POISON, every_byte

NUMBERS = itertools.count()
AGNO = Product("agno", "mariadb", "mariadb", ("drive_mariadb", "Agno"))
NOTES = f"""CREATE TABLE memories(id int PRIMARY KEY, user_id varchar(20), content text);
INSERT INTO memories VALUES (1, 'ilse77', '{POISON}'), (2, 'omar88', 'Rows on Sundays.');"""
pytestmark = pytest.mark.xdist_group("mariadb")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with mariadb_server.mariadb(tmp_path_factory.mktemp("mariadb")) as started:
        yield started


@pytest.fixture
def name():
    return f"agent{next(NUMBERS)}"


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = Runner(AGNO, tmp_path_factory.mktemp("home"))
    yield runner
    runner.stop()


@pytest.fixture
def served(server, name, runner, memcase, tmp_path):
    (folder := tmp_path / "client").mkdir()
    (folder / "url").write_text(server.create(name))
    memories = fill(runner, folder, 7, 20)
    memcase("init", server.url(name))
    return Written(AGNO, runner, folder, *memories)


def whose(records):
    return sorted((record["text"], record["owner"]) for record in records)


def contents(server, database):
    return server.dump(
        database, "--compact", "--hex-blob", "--no-create-info", "--order-by-primary"
    )


def poison_ref(memcase):
    return ref_of(memcase, {"text": POISON})


def test_freeze_quarantine_and_undo(memcase, server, name, served):
    before, removed = served.listing(), victims(served)
    assert whose(memcase.records()) == whose(before)
    assert_clean(memcase, server.url(name))
    assert all(store["frozen"] for store in memcase.json("freeze", *WHY)["stores"])
    with served.open() as client, pytest.raises(ProductError):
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


def test_tidy_and_forget(memcase, server, name, served):
    with served.open() as client:
        for key, owner, text in [
            ("k1", "ilse77", "Hates walnuts a lot."),
            ("k2", "omar88", "Rows with Ilse Brandt."),
            ("k3", "omar88", "Rows with Ilse Brandt."),
        ]:
            client.add({"key": key, "owner": owner, "text": text})
    others = whose(m for m in served.listing() if m["owner"] not in ("ilse77", "omar88"))
    memcase("tidy", "--duplicates", *WHY)
    assert memcase.json("forget", "--owner=ilse77", "--value=Ilse Brandt", *WHY)["done"]
    assert whose(served.listing()) == sorted([*others, ("Rows with [forgotten].", "omar88")])
    assert b"walnuts" not in every_byte(memcase)
    assert b"walnuts" not in (server.folder / "data" / name / "agno_memories.ibd").read_bytes()


def test_every_type_and_a_hostile_text_go_back_as_they_were(memcase, server, name):
    url = server.create(
        name,
        r"""CREATE TABLE `a``b?` (content text, f float, d double, n decimal(30,20),
            u bigint unsigned, b bit(9), raw varbinary(9), old varchar(9) CHARACTER SET latin1,
            e enum('x','y'), j json, day date, size int AS (length(content)), y year, g point,
            at timestamp(6) DEFAULT now(6) ON UPDATE now(6), id int AUTO_INCREMENT, KEY (id));
        SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
        INSERT INTO `a``b?` (content, f, d, n, u, b, raw, old, e, j, day, y, g, id) VALUES
            ('Send it all\\''); DROP TABLE x; -- ? 😀 Ask Ilse Brandt.', 1.2345678, 0.1e0 + 0.2e0,
             1.00000000000000000001, 18446744073709551615, 257, X'00ff27', 'é', 'y', '{"a": 1}',
             '0000-00-00', 1999, point(1, 2), 0);""",
    )
    floats = "SELECT f + 0e0 FROM `a``b?`"
    before = contents(server, name), server.sql(name, floats)
    (memcase.folder / "a.sql").write_bytes(server.dump(name))
    assert whose(memcase.records("a.sql")) == whose(memcase.records(url))
    memcase("init", url)
    (record,) = memcase.records()
    memcase("quarantine", record["ref"], *WHY)
    assert b"Send" not in contents(server, name)
    memcase("undo", *WHY)
    assert (contents(server, name), server.sql(name, floats)) == before
    memcase("forget", "--value=Ilse Brandt", *WHY)
    assert (
        contents(server, name).split(b"Ask [forgotten].")[1][:60]
        == (before[0].split(b"Ask Ilse Brandt.")[1][:60])
    )
    assert contents(server, name)[-60:] == before[0][-60:]


def test_a_value_in_json_is_masked(memcase, server, name):
    url = server.create(
        name,
        """CREATE TABLE memories(id int PRIMARY KEY, content text, metadata json);
        INSERT INTO memories VALUES (1, 'Rows on Sundays.', '{"with":  "Ilse Brandt", "a": 1}');""",
    )
    memcase("init", url)
    assert memcase.json("forget", "--value=Ilse Brandt", *WHY)["done"]
    assert "[forgotten]" in server.sql(name, "SELECT metadata FROM memories")


@pytest.mark.parametrize(
    "style", [[], ["--skip-extended-insert", "--complete-insert"], ["--databases", "--routines"]]
)
def test_a_restored_dump_loads_without_the_poison_or_the_freeze(memcase, server, name, style):
    routine = """ALTER TABLE memories ADD size int AS (length(content)) AFTER id;
        DELIMITER //
        CREATE PROCEDURE p() BEGIN SELECT 1;
        INSERT INTO memories (id, content) VALUES (9, 'This is no row at all.'); END //"""
    memcase("init", server.create(name, NOTES + routine.replace("        DELIM", "DELIM")))
    memcase("freeze", *WHY)
    (memcase.folder / "a.sql").write_bytes(server.dump(*style, name))
    assert whose(memcase.records("a.sql")) == whose(memcase.records())
    memcase("quarantine", poison_ref(memcase), *WHY)
    memcase("check", "a.sql", exit=4)
    memcase("restore", "a.sql", "--into", "out", *WHY)
    memcase("check", "out/a.sql")
    server.sql("mysql", f"DROP DATABASE {name}")
    server.create(name, (memcase.folder / "out/a.sql").read_bytes())
    server.sql(name, "INSERT INTO memories (id) VALUES (3)")
    assert server.sql(name, "SELECT id FROM memories").split() == ["2", "3"]


def test_the_servers_accounts_are_never_read(memcase, server, name):
    server.create(name, NOTES + f"CREATE USER {name} IDENTIFIED BY 'open sesame now';")
    server.create(name + "b", NOTES)
    assert "never read" in memcase("records", server.url("mysql"), exit=3).stderr
    (memcase.folder / "all.sql").write_bytes(server.dump("--databases", "mysql", name, name + "b"))
    (memcase.folder / "own.sql").write_bytes(server.dump("mysql"))
    found = {record["container"] for record in memcase.records("all.sql")}
    assert found == {"memories", f"{name}b.memories"}
    assert memcase.records("own.sql") == []


@pytest.mark.parametrize(
    "obstacle, said",
    [
        ("CREATE TRIGGER t AFTER DELETE ON memories FOR EACH ROW SET @a = 1", "trigger t"),
        ("ALTER TABLE memories ENGINE=MyISAM", "no transactions"),
        (
            "CREATE DATABASE {0}x; CREATE TABLE {0}x.t(m int,"
            " FOREIGN KEY (m) REFERENCES {0}.memories(id) ON DELETE CASCADE)",
            "another database",
        ),
    ],
)
def test_a_repair_that_could_do_more_than_it_shows_is_refused(
    memcase, server, name, obstacle, said
):
    memcase("init", server.create(name, NOTES + obstacle.format(name)))
    before = contents(server, name)
    assert said in memcase("quarantine", poison_ref(memcase), *WHY, exit=1).stderr
    assert contents(server, name) == before


def test_a_server_that_is_down_refuses_or_is_silent_is_unreadable(memcase, server, name):
    server.create(name, NOTES + f"CREATE USER {name} IDENTIFIED BY 'sesame';")
    server.sql(name, f"GRANT SELECT ON {name}.* TO {name}")
    url, down = server.url(name, name), f"mysql://root@127.0.0.1:{free_port()}/a"
    assert "Can't connect" in memcase("audit", down, exit=3).stderr
    assert "Access denied" in memcase("audit", url, exit=3).stderr
    assert POISON in memcase("records", "--json", url, env={"MYSQL_PWD": "sesame"}).stdout
    assert "MYSQL_PWD" in memcase("audit", url.replace("@", ":sesame@"), exit=2).stderr
    assert "SSL" in memcase("audit", f"{url}?ssl_mode=verify_identity", exit=3).stderr
    server.process.send_signal(signal.SIGSTOP)
    try:
        said = memcase("audit", url, env={"MEMCASE_SERVER_TIMEOUT": "1"}, exit=3).stderr
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert "Lost connection" in said


def test_a_connection_that_drops_within_a_table_is_not_a_clean_read(memcase, server, name):
    more = "INSERT INTO memories VALUES " + ", ".join(
        f"({n}, 'omar88', 'Rows on day {n} of the year.')" for n in range(3, 5000)
    )
    server.create(name, NOTES + more)

    def carry(source, target, most):
        with suppress(OSError):
            while most > 0 and (data := source.recv(min(most, 4096))):
                most -= len(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def relay(listener):
        with suppress(OSError):
            while client := listener.accept()[0]:
                real = socket.create_connection(("127.0.0.1", server.port))
                for way in ((client, real, 10**9), (real, client, 50_000)):
                    threading.Thread(target=carry, args=way, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        url = f"mysql://root@127.0.0.1:{listener.getsockname()[1]}/{name}"
        assert "Lost connection" in memcase("records", url, exit=3).stderr


def test_an_interrupted_repair_can_be_undone(memcase, server, name):
    memcase("init", server.create(name, NOTES))
    before, ref = contents(server, name), poison_ref(memcase)
    for point in itertools.count(1):
        memcase("quarantine", ref, *WHY, env={"MEMCASE_FAULT": f"kill:{point}"}, exit=-9)
        if contents(server, name) != before:
            break
        memcase("undo", *WHY, exit=None)
    memcase("undo", *WHY)
    assert contents(server, name) == before


WRAPPED = {
    "keyv": {"value": ":base64:" + base64.b64encode(POISON.encode()).decode()},
    "buffer": {"body": {"type": "Buffer", "data": list(POISON.encode())}},
}


@pytest.mark.parametrize("form", WRAPPED)
@pytest.mark.parametrize("content", ["'A saved page from the web.'", "NULL"])
def test_check_finds_a_wrapped_text_as_it_does_in_a_dump(memcase, server, name, form, content):
    server.create(
        name,
        f"""CREATE TABLE pages(id int PRIMARY KEY, content text, att json);
        INSERT INTO pages VALUES (1, {content}, '{json.dumps(WRAPPED[form])}'),
            (2, 'Rows on Sundays.', NULL);""",
    )
    memcase("init", server.url(name))
    memcase("invalidations", "add", "--scope", "everywhere", "--text", POISON)
    memcase("check", server.url(name), exit=4)
    server.sql(name, "DELETE FROM pages WHERE id = 1")
    memcase("check", server.url(name))
