"""vec0 tables are repaired with their slots. In tests/interop the real extension is the judge."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import vec0
from support.archive import POISON, back_up
from support.estates import ref_of
from support.files import digests, files_holding, read_jsonl, sql

KEYS = {"text": "id text primary key", "integer": "id integer primary key"}


def notes(count=20, key="text", seed=1):
    """The fourth is POISON, and the fifth fits in its slot."""
    rng = random.Random(seed)
    texts = {3: POISON, 4: "Likes tea"}
    return [
        vec0.row(
            rng,
            f"n{n}" if key == "text" else 10 * n - 15,
            texts.get(n, f"Café note {n} is about the {rng.getrandbits(40):x} depot"),
            "bob" if n % 4 == 1 else "ada",
        )
        for n in range(count)
    ]


def by_key(rows, without=()):
    return {r["key"]: r for r in rows if r["text"] not in without}


@pytest.fixture
def path(memcase):
    return memcase.folder / "v.db"


@pytest.mark.parametrize("key", KEYS)
def test_a_row_goes_and_comes_back_with_its_slot(memcase, path, key):
    rows = notes(key=key)
    memcase("init", vec0.write(path, rows, KEYS[key]))
    assert {(r["id"], r["owner"], r["text"]) for r in memcase.records()} == {
        (str(r["key"]), r["user"], r["text"]) for r in rows
    }
    going = [rows[0]["text"], POISON, "Likes tea"]
    refs = [ref_of(memcase, text) for text in going]
    removal = memcase.json("quarantine", *refs, "--yes")
    assert vec0.read(path) == by_key(rows, going)
    for bytes_ in (POISON[:12].encode(), b"Likes tea", rows[3]["meaning"]):
        assert bytes_ not in path.read_bytes()
    memcase("undo", removal["operation"], "--yes")
    assert vec0.read(path) == by_key(rows)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.sampled
def test_seeded_repairs_keep_every_slot_true(memcase, path, key):
    """Bob's only chunk is emptied and dropped, so that a release has to make one."""
    rng, rows = random.Random(3), notes(key=key)
    memcase("init", vec0.write(path, rows, KEYS[key]))
    refs = {r["text"]: r["ref"] for r in memcase.records()}
    held = [r["text"] for r in rows if r["user"] == "bob"]
    memcase("quarantine", *map(refs.get, held), "--yes")
    memcase("reindex", "--yes")
    assert b"bob" not in path.read_bytes()
    for text in rng.choices(sorted(refs), k=12):
        memcase("release" if text in held else "quarantine", refs[text], "--yes")
        held = sorted(set(held) ^ {text})
        assert vec0.read(path) == by_key(rows, held)
    memcase("release", *map(refs.get, held), "--yes")
    assert vec0.read(path) == by_key(rows)


@pytest.mark.parametrize("text", ["Short", "A correction that is too long for a slot"])
def test_a_correction_reaches_the_slot_too(memcase, path, text):
    rows = notes()
    memcase("init", vec0.write(path, rows))
    memcase("quarantine", ref_of(memcase, POISON), "--replace-with", text, "--yes")
    assert vec0.read(path) == by_key(rows) | {"n3": rows[3] | {"text": text}}


def test_rollback_and_restore(memcase, path):
    rows = notes()
    memcase("init", vec0.write(path, rows[:3] + rows[4:]))
    snapshot = memcase.json("snapshot")["snapshot"]
    later = [rows[1] | {"text": "Changed since, and moved", "user": "ada"}, *rows[2:]]
    backup = back_up(memcase.folder, "backup.tar.gz", vec0.write(path, later).name)
    memcase("invalidations", "add", "--text", POISON)
    memcase("rollback", "--to", snapshot, "--yes")
    assert vec0.read(path) == by_key(rows, [POISON])
    memcase("restore", backup, "--into", "restored", "--yes")
    assert vec0.read(memcase.folder / "restored" / "v.db") == by_key(later, [POISON])
    assert files_holding(memcase.folder / "restored", POISON[:12]) == []


def test_reindex_clears_what_an_older_sqlite_vec_left(memcase, path):
    rows = notes()
    vec0.write(path, rows)
    sql(path, "DELETE FROM m_rowids WHERE id = 'n3'")
    sql(path, "UPDATE m_chunks SET validity = x'fb' WHERE chunk_id = 1")
    memcase("init", path)
    memcase("reindex", "--yes")
    assert vec0.read(path) == by_key(rows, [POISON])


def mirrored(path, table, name, key):
    """An ordinary table, and a vec0 table with its vectors and one that has lost its note."""
    sql(path, f"CREATE TABLE notes({table}, text)")
    rows = [r | {"text": ""} for r in notes(6, "text" if "text" in key else "integer")]
    for n, r in enumerate(rows[:-1]):
        text = POISON if n == 3 else f"Note {n} is about the depot"
        own = r["key"] if "text" in key or "INTEGER" in table else f"u{n}"
        rowid = n if "text" in key else r["key"]
        sql(path, "INSERT INTO notes(rowid, id, text) VALUES (?, ?, ?)", [rowid, own, text])
    vec0.write(path, rows, key, name, text="label")
    return rows


@pytest.mark.sampled
@pytest.mark.parametrize(
    "table, name, key",
    [
        ("id INTEGER PRIMARY KEY", "vec_notes", "rowid integer primary key"),
        ("id TEXT PRIMARY KEY", "notes_vec_384", "rowid integer primary key"),
        ("id", "note_embeddings", "rowid integer primary key"),
        ("id TEXT PRIMARY KEY", "notes_vec", "id text primary key"),
        ("id TEXT PRIMARY KEY", "search", "note_id text primary key"),
    ],
)
def test_a_vector_goes_with_the_row_that_it_mirrors(memcase, path, table, name, key):
    rows = mirrored(path, table, name, key)
    memcase("init", path)
    ref = ref_of(memcase, POISON)
    memcase("quarantine", ref, "--yes")
    assert vec0.read(path, name) == by_key(rows[:3] + rows[4:])
    memcase("reindex", "--yes")
    assert vec0.read(path, name) == by_key(rows[:3] + rows[4:5])
    memcase("release", ref, "--yes")
    assert vec0.read(path, name) == by_key(rows[:5])


def test_vectors_of_no_known_table_are_named(memcase, path):
    mirrored(path, "id INTEGER PRIMARY KEY", "vec_items", "rowid integer primary key")
    sql(path, "CREATE TABLE facts(text)")
    assert "vec_items has vectors of no known record" in memcase("records", path).stderr


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE m_rowids SET chunk_offset = 0 WHERE id = 'n3'",
        "UPDATE m_rowids SET chunk_offset = -9 WHERE id = 'n3'",
        "UPDATE m_rowids SET chunk_id = 77 WHERE id = 'n3'",
    ],
)
def test_a_row_that_has_lost_its_slot_costs_no_other(memcase, path, damage):
    sql(vec0.write(path, notes()), damage)
    done = memcase("records", path, exit=3)
    assert "lost their slots: 1" in done.stderr and done.stdout.count("\n") == 19


@pytest.mark.sampled
@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_table_is_repaired_in_its_sound_rows_or_left_as_it_is(memcase, path, seed):
    rng = random.Random(seed)
    vec0.write(path, notes())
    cells = [
        (ending, "vectors" if "vec" in ending else "data") for ending, _ in vec0.LANES.values()
    ]
    cells += [("chunks", "validity"), ("chunks", "rowids"), ("rowids", "chunk_offset")]
    for ending, column in rng.sample(cells, 2):
        value = rng.choice([None, -1, 2**40, "text", rng.randbytes(rng.choice([1, 8, 64, 128]))])
        sql(path, f"UPDATE m_{ending} SET {column} = ? WHERE rowid = ?", [value, rng.randint(2, 3)])
    memcase("init", path, exit=(0, 3))
    before = {r["ref"]: r["text"] for r in memcase.records(exit=(0, 3))}
    ref = next(ref for ref, text in before.items() if text == POISON)
    if memcase("quarantine", ref, "--yes", exit=(0, 1, 3)).returncode != 1:
        del before[ref]
    assert {r["ref"]: r["text"] for r in memcase.records(exit=(0, 3))} == before


def test_a_freeze_stops_the_rows(memcase, path):
    memcase("init", vec0.write(path, notes()))
    memcase("freeze", "--yes")
    with pytest.raises(sqlite3.IntegrityError, match="frozen"):
        sql(path, "DELETE FROM m_rowids")


def declare(path, more="", name="m", key=KEYS["text"], text="content"):
    """With `more`, memcase reads only the tables of texts, as its release 0.1.0 always did."""
    vec0.declare(path, vec0.DECLARED.format(key=key, text=text) + more, name)


UNKNOWN = ", later float[2] indexed by diskann()"


def test_an_unknown_layout_is_read_and_refused(memcase, path):
    declare(vec0.write(path, notes()), UNKNOWN)
    memcase("init", path)
    refused = memcase("quarantine", ref_of(memcase, POISON), "--dry-run", exit=1)
    assert "m is a table of sqlite-vec" in refused.stderr


def test_an_earlier_ref_takes_the_whole_row(memcase, path):
    rows = notes()
    declare(vec0.write(path, rows), UNKNOWN)
    memcase("init", path)
    memcase("snapshot")
    ref = ref_of(memcase, POISON)
    declare(path)
    text = "A correction that is too long for a slot"
    memcase("quarantine", ref, "--replace-with", text, "--yes")
    assert vec0.read(path) == by_key(rows) | {"n3": rows[3] | {"text": text}}
    memcase("undo", "--yes")
    assert vec0.read(path) == by_key(rows)
    memcase("quarantine", ref, "--yes")
    assert vec0.read(path) == by_key(rows, [POISON])
    memcase("release", ref, "--yes")
    assert vec0.read(path) == by_key(rows)


@pytest.mark.sampled
@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("how", [[], ["--replace-with", "Ask Grace about the contracts"]])
def test_an_earlier_quarantine_of_a_text_alone_is_undone(memcase, path, key, how):
    """Without the declaration, the table of texts is edited like any other, as 0.1.0 did."""
    rows = notes(key=key)
    with closing(sqlite3.connect(vec0.write(path, rows, KEYS[key]))) as db:
        db.executescript("PRAGMA writable_schema = ON; DELETE FROM sqlite_master WHERE name = 'm'")
    memcase("init", path, exit=(0, 3))
    ref = next(r["ref"] for r in memcase.records(exit=(0, 3)) if r["text"] == POISON)
    memcase("quarantine", ref, *how, "--yes", exit=(0, 3))
    assert not sql(path, "SELECT 1 FROM m_metadatatext03 WHERE data = ?", [POISON])
    declare(path, key=KEYS[key])
    memcase("undo", "--yes")
    assert vec0.read(path) == by_key(rows)


def test_a_rollback_to_an_earlier_snapshot_takes_only_later_rows(memcase, path):
    rows = notes()
    declare(vec0.write(path, rows[:-2]), UNKNOWN)
    memcase("init", path)
    snapshot = memcase.json("snapshot")["snapshot"]
    vec0.write(path, rows)
    memcase("rollback", "--to", snapshot, "--yes")
    assert vec0.read(path) == by_key(rows[:-2])


def test_a_rollback_to_an_earlier_snapshot_keeps_the_vectors(memcase, path):
    shape = {"name": "notes_vec", "key": KEYS["text"]}
    rows = mirrored(path, "id TEXT PRIMARY KEY", **shape)
    declare(path, UNKNOWN, text="label", **shape)
    memcase("init", path)
    snapshot = memcase.json("snapshot")["snapshot"]
    declare(path, text="label", **shape)
    sql(path, "INSERT INTO notes VALUES ('n5', 'A note that has come since')")
    memcase("rollback", "--to", snapshot, "--yes")
    assert vec0.read(path, "notes_vec") == by_key(rows[:5])


def test_the_reference_store(memcase, shared):
    path = shutil.copyfile(shared / "stores/sqlite-vec/store/vec0.db", memcase.folder / "v.db")
    before = digests(memcase.folder)
    ours = memcase.records(path)
    assert digests(memcase.folder) == before
    theirs = read_jsonl(shared / "stores/sqlite-vec/expected.jsonl")
    assert sorted((r["id"], r["text"]) for r in ours) == sorted(
        (r["id"], r["text"]) for r in theirs
    )
