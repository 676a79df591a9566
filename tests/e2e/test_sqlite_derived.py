"""What SQLite stores derive from their records is changed only on evidence, and else is named."""

import random
import sqlite3
from contextlib import closing

import pytest
from support import vec0
from support.archive import POISON, back_up
from support.estates import ref_of
from support.files import sql

TEXTS = ["Ada prefers green tea.", POISON, "The review is in Lisbon."]
UUIDS = [f"7c9e6679-7425-40de-944b-e07fc1f90ae{n}" for n in range(3)]


@pytest.fixture
def path(memcase):
    return memcase.folder / "m.db"


def script(path, statements):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(statements)


def make_notes(path, column="other", values=(None, None, None)):
    sql(path, f"CREATE TABLE notes(id INTEGER PRIMARY KEY, body TEXT, {column})")
    for text, value in zip(TEXTS, values, strict=True):
        sql(path, "INSERT INTO notes VALUES (NULL, ?, ?)", [text, value])


def make_vectors(path, name, keys):
    rng = random.Random(1)
    key = "id text primary key" if isinstance(keys[0], str) else "rowid integer primary key"
    rows = [vec0.row(rng, k, "") | {"detail": None} for k in keys]
    vec0.write(path, rows, key, name, text="label")


def take_poison(memcase, path):
    memcase("init", path)
    done = memcase("quarantine", ref_of(memcase, POISON), "--yes")
    return done.stdout + done.stderr


def check_repairs(memcase, path, name, keys, left):
    """Each repair leaves the vectors `left`. Gives what the quarantine said."""
    backup = back_up(memcase.folder, "backup.tar.gz", path.name)
    memcase("init", path)
    ref, snapshot = ref_of(memcase, POISON), memcase.json("snapshot")["snapshot"]
    done = memcase("quarantine", ref, "--yes")
    assert set(vec0.read(path, name)) == left
    memcase("reindex", "--yes")
    memcase("rollback", "--to", snapshot, "--yes")
    assert set(vec0.read(path, name)) == left
    memcase("restore", backup, "--into", "restored", "--yes")
    assert set(vec0.read(memcase.folder / "restored" / path.name, name)) == left
    memcase("release", ref, "--yes")
    assert set(vec0.read(path, name)) == set(keys)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "name, column, keys",
    [
        ("vec_notes", "vec_rowid", [2, 3, 4]),
        ("vec_notes", "embeddingId", [3, 1, 2]),
        ("lookup", "lookup_id", [3, 1, 2]),
        ("vec_notes", "slot", [2, 3, 4]),
        ("lookup", "handle", UUIDS),
    ],
)
@pytest.mark.sampled
def test_a_vector_is_found_through_the_right_column(memcase, path, name, column, keys):
    make_notes(path, column, keys)
    make_vectors(path, name, keys)
    assert "left alone" not in check_repairs(memcase, path, name, keys, {keys[0], keys[2]})


@pytest.mark.sampled
@pytest.mark.parametrize(
    "trigger",
    [
        "AFTER DELETE ON notes BEGIN DELETE FROM lookup WHERE rowid = old.slot",
        'AFTER INSERT ON notes BEGIN INSERT INTO "Lookup"(rowid, uses) VALUES (NEW.slot, 0)',
    ],
)
def test_a_trigger_tells_the_column(memcase, path, trigger):
    make_notes(path, "slot", [3, 1, 2])
    make_vectors(path, "lookup", [1, 2, 3])
    sql(path, f"CREATE TRIGGER t {trigger}; END")
    assert "will not run" not in check_repairs(memcase, path, "lookup", [1, 2, 3], {2, 3})


@pytest.mark.sampled
@pytest.mark.parametrize(
    "name, column, values, keys",
    [
        ("vec_images", "other", [None] * 3, [1, 2, 3]),
        ("vec_notes", "other", [None] * 3, [2, 3, 4]),
        ("vec_notes", "other", [None] * 3, list(range(1, 9))),
        ("vec_notes", "slot", [3, 1, 2], [1, 2, 3]),
        ("vec_notes", "vec_rowid", [7, 8, 9], [1, 2, 3]),
        ("vec_notes", "vec_rowid", [7, 8, 2], [1, 2, 3]),
    ],
)
def test_a_guess_removes_no_vector(memcase, path, name, column, values, keys):
    make_notes(path, column, values)
    make_vectors(path, name, keys)
    said = take_poison(memcase, path)
    assert f"The vectors of {name} " in said and "left alone" in said
    assert set(vec0.read(path, name)) == set(keys)
    memcase("reindex", "--yes")
    assert set(vec0.read(path, name)) == set(keys)


def test_a_shared_vector_stays(memcase, path):
    make_notes(path, "vec_rowid", [1, 1, 2])
    make_vectors(path, "vec_notes", [1, 2])
    assert "share its vectors" in check_repairs(memcase, path, "vec_notes", [1, 2], {1, 2})


def test_a_repair_may_weaken_the_evidence(memcase, path):
    make_notes(path)
    make_vectors(path, "vec_notes", [1, 2, 3, 4, 5, 6])
    take_poison(memcase, path)
    assert set(vec0.read(path, "vec_notes")) == {1, 3, 4, 5, 6}
    memcase("undo", "--yes")
    assert len(vec0.read(path, "vec_notes")) == 6


def test_a_plain_table_that_is_pointed_at_does_not_share_the_key(memcase, path):
    make_notes(path, "embedding_id", [2, 3, 4])
    sql(path, "CREATE TABLE note_embeddings(id INTEGER PRIMARY KEY, embedding)")
    for key in (2, 3, 4):
        sql(path, "INSERT INTO note_embeddings VALUES (?, '[0.5, 0.25, 0.125, 1.0]')", [key])
    take_poison(memcase, path)
    memcase("reindex", "--yes")
    assert sql(path, "SELECT id FROM note_embeddings WHERE id != 3") == [(2,), (4,)]


def matching(path, word):
    sql(path, "INSERT INTO words(words) VALUES ('integrity-check')")
    return [rowid for (rowid,) in sql(path, "SELECT rowid FROM words(?)", [word])]


def make_index(path, options="", rows="id, body FROM notes"):
    make_notes(path)
    sql(path, f"CREATE VIRTUAL TABLE words USING fts5(body, content=''{options})")
    sql(path, f"INSERT INTO words(rowid, body) SELECT {rows}")


WORD = max(filter(str.isalpha, POISON.split()), key=len)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "options", ["", ", tokenize='porter ascii', prefix=2", ", detail=none", ", columnsize=0"]
)
def test_an_index_without_content_loses_the_words(memcase, path, options):
    make_index(path, options)
    assert "full-text index" not in take_poison(memcase, path)
    assert matching(path, WORD) == [] and matching(path, "tea") == [1]
    memcase("undo", "--yes")
    assert matching(path, WORD) == [2]
    memcase("quarantine", ref_of(memcase, POISON), "--replace-with", "Ask Grace first.", "--yes")
    memcase("reindex", "--yes")
    assert matching(path, WORD) == [] and matching(path, "grace") == [2]


@pytest.mark.sampled
@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize("rows", ["id + 1, body FROM notes", "id, 'note ' || body FROM notes"])
def test_an_index_of_other_words_is_named_and_stays(memcase, path, rows, fed):
    make_index(path, rows=rows)
    if fed:
        sql(path, "CREATE TRIGGER t AFTER INSERT ON notes BEGIN INSERT INTO words VALUES (1); END")
    before = matching(path, WORD), matching(path, "tea")
    assert "The full-text index words keeps the words" in take_poison(memcase, path)
    memcase("reindex", "--yes")
    assert (matching(path, WORD), matching(path, "tea")) == before


def test_words_of_rows_that_are_gone_are_named(memcase, path):
    make_index(path)
    sql(path, "DELETE FROM notes WHERE id = 1")
    assert "rows that notes no longer has" in take_poison(memcase, path)
    assert matching(path, WORD) == []


def test_the_plan_names_the_triggers_that_leave_other_tables_stale(memcase, path):
    make_notes(path)
    script(
        path,
        """CREATE TABLE totals(n); INSERT INTO totals VALUES (3);
        CREATE TABLE note_embeddings(note_id, embedding);
        INSERT INTO note_embeddings VALUES (2, '[0.5, 0.25, 0.125, 1.0]');
        CREATE VIRTUAL TABLE words USING fts5(body, content=notes);
        CREATE TRIGGER "count down" AFTER DELETE ON Notes BEGIN
            SELECT ';'; /* ; */ UPDATE OR IGNORE [Totals] SET n = n - 1; END;
        CREATE TRIGGER count_up AFTER INSERT ON notes BEGIN UPDATE totals SET n = n + 1; END;
        CREATE TRIGGER edited AFTER UPDATE OF other, body ON notes BEGIN DELETE FROM totals; END;
        CREATE TRIGGER unwatched AFTER UPDATE OF other ON notes BEGIN DELETE FROM totals; END;
        CREATE TRIGGER in_step AFTER DELETE ON notes BEGIN
            DELETE FROM note_embeddings WHERE note_id = old.id; -- ; UPDATE totals
            INSERT INTO words(words, rowid, body) VALUES ('delete', old.id, old.body); END;""",
    )
    memcase("init", path)
    memcase("freeze", "--yes")
    ref = ref_of(memcase, POISON)

    def named(*command):
        notes = memcase.json(*command)["notes"]
        return [note.split(" on ")[0] for note in notes if "will not run" in note]

    assert named("quarantine", ref, "--replace-with", "No.", "--dry-run") == ["The trigger edited"]
    assert named("quarantine", ref, "--yes") == ["The trigger count down"]
    assert named("undo", "--dry-run") == ["The trigger count_up"]
