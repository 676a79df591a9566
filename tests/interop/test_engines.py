"""One random database in SQLite, PostgreSQL, MariaDB and their dumps gives one result.

MEMCASE_SEEDS=500 tries more databases.
"""

import itertools
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing

import mariadb_server
import pytest
import servers
from checks import WHY
from random_database import Database, in_order
from support.binary import Memcase

SEEDS = range(int(os.environ.get("MEMCASE_SEEDS", 24)))
DUMP_STYLES = ["--no-owner", "--inserts", "--column-inserts"]
NOW = "--now=2026-12-01T00:00:00Z"
NUMBERS = itertools.count()
pytestmark = pytest.mark.xdist_group("engines")


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with mariadb_server.mariadb(tmp_path_factory.mktemp("mariadb")) as server:
        yield server


def for_mariadb(model):
    """Its script, or None if it needs SET DEFAULT, which InnoDB lacks. A key needs a length."""
    script = model.script().replace('" jsonb', '" json')
    settings = "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', foreign_key_checks = 0;"
    sized = re.sub(r'(?i)(" )text\b', r"\1varchar(380)", script)
    sized = re.sub(r'(?i)("messages" )varchar\(380\)', r"\1text", sized)
    return None if "SET DEFAULT" in script else settings + sized


class Forms:
    """The forms of one database."""

    def __init__(self, seed, server, mariadb, folder):
        self.model, self.server, self.folder = Database(seed), server, folder
        self.file = folder / "memory.db"
        with closing(sqlite3.connect(self.file)) as db:
            db.executescript(self.model.script())
        self.database = self.load(self.model.script())
        self.url = server.url(self.database)
        self.dump, self.pg_dump = folder / "sqlite.sql", folder / "postgres.sql"
        self.dump.write_bytes(subprocess.check_output(["sqlite3", self.file, ".dump"]))
        style = DUMP_STYLES[seed % len(DUMP_STYLES)]
        self.pg_dump.write_bytes(server.run("pg_dump", style, self.database).encode())
        self.all = [self.file, self.dump, self.url, self.pg_dump]
        self.live, self.backups = [self.file, self.url], [self.file, self.dump, self.pg_dump]
        self.mariadb, self.my_dump = mariadb, folder / "mariadb.sql"
        if script := for_mariadb(self.model):
            self.live.append(mariadb.create(self.database, script))
            self.my_dump.write_bytes(mariadb.dump(self.database))
            self.backups.append(self.my_dump)
            self.all += [self.live[-1], self.my_dump]

    def load(self, script):
        name = f"memory{next(NUMBERS)}"
        self.server.sql("postgres", f"CREATE DATABASE {name};\n\\connect {name}\n{script}")
        return name

    def case(self, *stores):
        """memcase, in a folder with a new archive."""
        folder = self.folder / f"case{next(NUMBERS)}"
        folder.mkdir()
        memcase = Memcase(folder)
        memcase("init", *stores)
        return memcase

    def case_against(self, texts):
        memcase = self.case()
        for text in texts:
            memcase("invalidations", "add", "--text", text, "--scope", "everywhere")
        return memcase

    def rows(self, store):
        """As its engine has them. A dump is loaded first, and its constraints must hold."""
        if store == self.url:
            return self.rows_on_server(self.database)
        if store == self.mariadb.url(self.database):
            return self.rows_in_mariadb(self.database)
        if store.name == self.my_dump.name:
            self.mariadb.create(name := f"memory{next(NUMBERS)}", store.read_bytes())
            return self.rows_in_mariadb(name)
        if store.name == self.pg_dump.name:
            return self.rows_on_server(self.load(store.read_bytes().decode()))
        with closing(sqlite3.connect(store if store.suffix == ".db" else ":memory:")) as db:
            if store.suffix == ".sql":
                db.executescript(store.read_bytes().decode())
            rows = self.model.rows_in(db)
        assert rows is not None, f"{store} breaks a foreign key"
        return rows

    def rows_in_mariadb(self, database):
        script = ""
        for table in self.model.tables:
            cells = ", ".join(f"'{column}', `{column}`" for column in table.columns)
            script += f"SELECT JSON_ARRAYAGG(JSON_OBJECT({cells})) FROM `{table.name}`;"
        lines = re.sub(r"(-\d\d) (\d\d:)", r"\1T\2", self.mariadb.sql(database, script)).split("\n")
        return {
            table.name: in_order([] if line == "NULL" else json.loads(line))
            for table, line in zip(self.model.tables, lines, strict=False)
        }

    def rows_on_server(self, database):
        tables = ", ".join(
            f"""'{table.name}', (SELECT json_agg(t) FROM "{table.name}" t)"""
            for table in self.model.tables
        )
        found = json.loads(self.server.sql(database, f"SELECT json_build_object({tables})"))
        return {name: in_order(rows or []) for name, rows in found.items()}


@pytest.fixture(scope="module", params=SEEDS)
def forms(request, postgres, mariadb, tmp_path_factory):
    return Forms(request.param, postgres, mariadb, tmp_path_factory.mktemp("forms"))


def comparable(records):
    """Less the keys and refs, which each engine spells in its own way."""
    fields = ("id", "text", "state", "owner", "agent", "expires")
    return sorted(
        json.dumps([record["container"].removeprefix("public."), *(record[f] for f in fields)])
        for record in records
    )


def assert_alike(forms, ask):
    """Returns the one answer."""
    first = ask(forms.file)
    for store in forms.all[1:]:
        assert ask(store) == first, f"{store} differs from SQLite"
    return first


def test_the_seeds_meet_each_outcome():
    """Or the tests below would show less than they seem to."""
    met = set()
    for model in map(Database, range(24)):
        before, after = model.rows_without([]), model.rows_without(model.victims)
        met.add("done" if after else "refused")
        for table in model.tables if after else []:
            if before[table.name] != after[table.name]:
                met |= {constraint.split("ON DELETE ")[1] for constraint in table.constraints}
                met |= {table.name.split("_")[-1], f"key of {len(table.key)}"}
    assert sum(bool(for_mariadb(Database(seed))) for seed in range(24)) >= 6
    wanted = {"done", "refused", "CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION"}
    assert met >= wanted | {"history", "extracts", "links", "conversations", "key of 0", "key of 2"}


def test_records(memcase, forms):
    live = memcase.records(forms.file)
    assert sorted(record["text"] for record in live) == forms.model.live_texts()

    def records(store):
        return comparable(r for r in memcase.records("--all", store) if r["state"] != "deleted")

    assert_alike(forms, records)


def test_findings(memcase, forms):
    def findings(store):
        audit = memcase.json("audit", NOW, store, exit=4)
        assert audit["complete"]
        return sorted(
            (f["rule"], f["severity"], comparable(f["records"])) for f in audit["findings"]
        )

    assert "directive" in [rule for rule, *_ in assert_alike(forms, findings)]


def test_verdicts(forms):
    def verdict_against(*texts):
        memcase = forms.case_against(texts)

        def verdict(store):
            (result,) = memcase.json("check", "--reveal", store, exit=(0, 4))["results"]
            return result["verdict"], comparable(result["hits"])

        return assert_alike(forms, verdict)[0]

    assert verdict_against("No row has ever held these words, in any table.") == "clean"
    assert verdict_against(*forms.model.victims) == "live"
    for text in forms.model.earlier[:1]:
        assert verdict_against(text) == "live"


def test_restore(forms):
    expected = forms.model.rows_without(forms.model.victims)
    memcase = forms.case_against(forms.model.victims)
    for backup in forms.backups:
        target, original = forms.folder / f"from-{backup.name}", backup.read_bytes()
        done = memcase("restore", backup, "--into", target, *WHY, exit=0 if expected else 1)
        assert backup.read_bytes() == original
        if expected:
            assert forms.rows(target / backup.name) == expected, backup
            memcase("check", target)
        else:
            assert "foreign key" in done.stderr and not target.exists()


def test_quarantine_and_undo(forms):
    """It comes last, being the only one that writes to the forms."""
    model = forms.model
    before, expected = model.rows_without([]), model.rows_without(model.victims)
    for store in forms.live:
        memcase = forms.case(store)
        refs = [record["ref"] for record in memcase.records() if record["text"] in model.victims]
        assert len(refs) == len(model.victims)
        done = memcase("quarantine", *refs, *WHY, exit=0 if expected else 1)
        assert forms.rows(store) == (expected or before), store
        if not expected:
            assert "foreign key" in done.stderr
            continue
        assert memcase.json("check", store, exit=(0, 4))["results"][0]["verdict"] != "live"
        memcase("undo", *WHY)
        assert forms.rows(store) == before, store
