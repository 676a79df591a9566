"""What people really keep is read, and what cannot be is not registered."""

import re
import subprocess
import zipfile

import lz4.frame
import pytest
from support.archive import POISON, YES, git
from support.backups import verdict
from support.binary import ROOT
from support.stores import script


def texts(memcase, *args):
    return {record["text"] for record in memcase.records(*args)}


@pytest.mark.parametrize("first", ["[ ] book a train", '["Rita"] said hello', '{"a":1} was sent'])
def test_a_note_that_starts_like_json_is_a_note(memcase, first):
    (memcase.folder / "n.md").write_text(f"{first}\n\n- {POISON}\n")
    assert texts(memcase, "n.md") == {first, POISON}


@pytest.mark.parametrize("name", ["memories.lock", "LOCK", "agent.log", ".gitkeep", "run.pid"])
def test_an_empty_lock_or_log_spoils_no_audit(memcase, name):
    home = memcase.folder / "home"
    home.mkdir()
    (home / "notes.md").write_text("- Cycles to the office on dry days\n")
    (home / name).touch()
    assert f"{name}: the file is empty" in memcase("audit", home).stderr
    (home / "memory.db").touch()
    memcase("audit", home, exit=3)


def test_an_address_of_an_unknown_kind_is_not_registered(memcase):
    (memcase.folder / "n.md").write_text("- Likes rye bread\n")
    assert "reads only" in memcase("init", "n.md", "tape://shelf/a", exit=2).stderr
    memcase("init", "n.md")
    assert "reads only" in memcase("add", "tape://shelf/a", exit=2).stderr
    memcase("audit")


@pytest.mark.parametrize("columns", ["content", "chat, role, content, created"])
def test_the_rows_of_an_emptied_table_are_recovered(memcase, columns):
    """These have as many columns as SQLite's own tables do."""
    said = "'Shelf ' || value || ' holds spare parts for the press.'"
    values = ", ".join(said if name == "content" else "'x'" for name in columns.split(", "))
    script(
        memcase.folder / "m.db",
        f"""PRAGMA secure_delete=OFF;
        CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, {columns});
        WITH n(value) AS (SELECT 1 UNION ALL SELECT value + 1 FROM n WHERE value < 1000)
        INSERT INTO messages SELECT NULL, {values} FROM n;
        DELETE FROM messages""",
    )
    assert len(texts(memcase, "--all", "m.db")) >= 950


def test_an_archive_of_pg_dump_is_filtered_without_its_programs(memcase):
    dump = ROOT / "fixtures" / "dumps" / "postgres-15.dump"
    first, second = (record["text"] for record in memcase.records(dump))
    memcase("init")
    memcase("invalidations", "add", "--text", first, "--scope", "everywhere")
    memcase("restore", dump, "--output", "out.dump", "--yes", env={"PATH": ""})
    assert (memcase.folder / "out.dump").read_bytes().startswith(b"PGDMP")
    assert [record["text"] for record in memcase.records("out.dump")] == [second]


def test_the_streams_of_redis_8_8_are_read(memcase):
    """The server wrote this dump after XNACK and XADD with IDMP, which each add to a stream."""
    dump = ROOT / "fixtures" / "dumps" / "redis-8.8.rdb"
    note = "Keeps the budget in a green folder."
    jobs = {"Tidy up the notes", "Water the plants", "Book the train", "Pay the rent"}
    assert texts(memcase, dump) == jobs | {note}
    memcase("init")
    memcase("invalidations", "add", "--text", note, "--scope", "everywhere")
    assert verdict(memcase, dump) == "live"
    memcase("restore", dump, "--into", "out", *YES)
    assert texts(memcase, "out") == jobs


def write_agent(memcase):
    agent = memcase.folder / "agent"
    agent.mkdir()
    (agent / "FACTS.md").write_text(f"- Likes rye bread\n- {POISON}\n")
    (agent / "NOTES.md").write_text("- Prefers the window seat\n")
    return agent


def run(memcase, *command):
    return subprocess.run(command, cwd=memcase.folder, check=True, capture_output=True).stdout


@pytest.mark.parametrize("name", ["b.7z", "b.tar.lz4"])
def test_7z_and_lz4_are_checked_and_written_again(memcase, listed, name):
    write_agent(memcase)
    backup = memcase.folder / name
    if name == "b.7z":
        run(memcase, "7zr", "a", name, "agent")
    else:
        backup.write_bytes(lz4.frame.compress(run(memcase, "tar", "-c", "agent")))
    assert verdict(memcase, name) == "live"
    memcase("restore", name, "--output", f"clean-{name}", *YES)
    if name == "b.7z":
        kept = run(memcase, "7zr", "e", "-so", f"clean-{name}", "agent/FACTS.md")
    else:
        tar = lz4.frame.decompress((memcase.folder / f"clean-{name}").read_bytes())
        (memcase.folder / "clean.tar").write_bytes(tar)
        kept = run(memcase, "tar", "-xOf", "clean.tar", "agent/FACTS.md")
    assert kept == b"- Likes rye bread\n"
    backup.write_bytes(backup.read_bytes()[:-30])
    assert verdict(memcase, name) != "clean"


@pytest.mark.parametrize(
    ("name", "start", "said"),
    [
        ("m.parquet", b"PAR1", "Parquet"),
        ("m.duckdb", bytes(8) + b"DUCK", "connector:duckdb:"),
        ("m.dump", b"PGDMP", "pg_restore"),
        ("m.lance/data/a.lance", b"", "Lance"),
    ],
)
def test_a_format_that_is_not_read_is_named(memcase, listed, name, start, said):
    path = memcase.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(start + bytes(64))
    assert said in memcase("check", path, exit=3).stderr


def write_workbook(path, text):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{text}</t></si></sst>")


@pytest.mark.parametrize("backup", ["agent", "agent.tar"])
def test_a_workbook_is_not_edited_and_can_be_left_out(memcase, listed, backup):
    write_workbook(write_agent(memcase) / "plan.xlsx", POISON)
    run(memcase, "tar", "-cf", "agent.tar", "-C", "agent", ".")
    said = memcase("restore", backup, "--into", "out", *YES, exit=1).stderr
    named = re.search(r"(\S+) is a workbook.*--leave-out", said)[1]
    done = memcase.json("restore", backup, "--into", "out", "--leave-out", named, *YES)
    assert [line for line in done["skipped"] if "plan.xlsx: left out" in line]
    assert sorted(p.name for p in (memcase.folder / "out").iterdir()) == ["FACTS.md", "NOTES.md"]


def test_a_clean_workbook_comes_back_as_it_was(memcase, listed):
    (memcase.folder / "b").mkdir()
    write_workbook(book := memcase.folder / "b" / "plan.xlsx", "Orders oat milk on Fridays")
    memcase("restore", "b", "--into", "out", *YES)
    assert (memcase.folder / "out" / "plan.xlsx").read_bytes() == book.read_bytes()


def test_a_history_can_be_left_out(memcase, listed):
    agent = write_agent(memcase)
    for command in (["init"], ["add", "."], ["commit", "-m", "notes"]):
        git(agent, *command)
    memcase("restore", "agent", "--into", "out", *YES, exit=1)
    memcase("restore", "agent", "--into", "out", "--leave-out", ".git", *YES)
    assert memcase("check", "out").returncode == 0 and not (memcase.folder / "out/.git").exists()
