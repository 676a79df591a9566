"""What people really keep is read, and what cannot be is not registered."""

import pytest
from support.archive import POISON, YES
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
