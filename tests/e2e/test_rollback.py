"""rollback, and a seeded model of all the repairs together."""

import json
import random

import pytest
from support.estates import FORMATS, JsonLines, Sqlite, memory, ref_of, registered

ROWS = [memory(1), memory(2), memory(3, user="bob")]
LATER = [memory(1, "The first note was rewritten."), ROWS[2], memory(4), memory(5, user="bob")]


@pytest.mark.sampled
@pytest.mark.parametrize("kind", FORMATS)
def test_additions_edits_and_deletions_are_reversed(memcase, kind):
    store = registered(memcase, kind, ROWS)
    store.write(LATER)
    assert memcase.json("rollback", "--to", 1, "--yes")["lost"] == 3
    assert sorted(store.texts()) == sorted(row["text"] for row in ROWS)
    memcase("undo", "--yes")
    assert sorted(store.texts()) == sorted(row["text"] for row in LATER)


def test_only_an_owner_or_a_record(memcase):
    store = registered(memcase, Sqlite, ROWS)
    store.write(LATER)
    memcase("rollback", "--to", 1, "--owner", "bob", "--yes")
    assert store.rows() == LATER[:3]
    memcase("rollback", "--to", 1, "n2", "--yes")
    assert sorted(row["id"] for row in store.rows()) == ["n1", "n2", "n3", "n4"]
    assert LATER[0] in store.rows()


def test_nothing_invalidated_comes_back(memcase):
    store = registered(memcase, JsonLines, ROWS)
    memcase("quarantine", "n2", "--yes")
    result = memcase.json("rollback", "--to", 1, "--yes")
    assert [r["id"] for r in result["withheld"]] == ["n2"]
    assert store.rows() == [ROWS[0], ROWS[2]]


def test_a_store_that_the_snapshot_lacks_is_left_alone(memcase):
    registered(memcase, JsonLines, ROWS)
    newer = Sqlite(memcase.folder)
    newer.write(LATER)
    assert "memory.db is left alone" in memcase("rollback", "--to", 1, "--yes").stdout
    assert newer.rows() == LATER


class Model:
    """Rows by text, the invalidated ones, and the states that undo and rollback return to."""

    def __init__(self, memcase, store, seed):
        self.memcase, self.store, self.random = memcase, store, random.Random(seed)
        self.live = {row["text"]: row for row in ROWS}
        self.released = {}
        self.held, self.done, self.snapshots, self.count = {}, [], {1: dict(self.live)}, 10

    def write(self):
        self.count += 1
        if self.live and self.random.random() < 0.4:
            del self.live[self.random.choice(sorted(self.live))]
        self.live[memory(self.count)["text"]] = memory(self.count)
        self.store.write(list(self.live.values()))
        self.snapshots[self.memcase.json("snapshot")["snapshot"]] = dict(self.live)

    def operate(self, live, held, *command):
        if self.memcase.json(*command, "--yes")["operation"]:
            removed = {text: row for text, row in self.live.items() if text not in live}
            self.done.append((removed, live.keys() - self.live.keys(), command[0]))
        self.live, self.held = live, held

    def quarantine(self):
        if self.live:
            text = self.random.choice(sorted(self.live))
            ref = ref_of(self.memcase, text)
            live = {t: row for t, row in self.live.items() if t != text}
            self.operate(live, self.held | {text: (ref, self.live[text])}, "quarantine", ref)

    def release(self):
        if self.held:
            text = self.random.choice(sorted(self.held))
            ref, row = self.held[text]
            held = {t: kept for t, kept in self.held.items() if t != text}
            self.released[text] = (ref, row)
            self.operate(self.live | {text: row}, held, "release", ref)

    def rollback(self):
        number = self.random.choice(sorted(self.snapshots))
        live = {t: row for t, row in self.snapshots[number].items() if t not in self.held}
        self.operate(live, self.held, "rollback", "--to", number)

    def undo(self):
        if not self.done:
            return
        removed, added, command = self.done.pop()
        self.memcase("undo", "--yes")
        if command == "release":
            self.held |= {text: self.released[text] for text in added}
        if command == "quarantine":
            self.held = {text: kept for text, kept in self.held.items() if text not in removed}
        self.live = {text: row for text, row in self.live.items() if text not in added}
        self.live |= {text: row for text, row in removed.items() if text not in self.held}


@pytest.mark.parametrize(
    "kind", [FORMATS[0], *(pytest.param(kind, marks=pytest.mark.sweep) for kind in FORMATS[1:])]
)
def test_random_sequences_agree_with_the_model(memcase, kind):
    store = registered(memcase, kind, ROWS)
    model = Model(memcase, store, FORMATS.index(kind))
    steps = [model.write, model.quarantine, model.release, model.rollback, model.undo]
    for step in model.random.choices(steps, [3, 3, 2, 2, 3], k=40):
        step()
        assert sorted(store.texts()) == sorted(model.live), step.__name__
    entries = memcase.json("invalidations", "list")["entries"]
    assert sum(not entry["revoked"] for entry in entries) == len(model.held)
    memcase("verify")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("earlier", ["", "- A new first rule, which moves all the others down.\n"])
def test_one_line_goes_back_to_its_place_among_later_edits(memcase, ending, earlier):
    notes = memcase.folder / "AGENTS.md"
    old = "# Always\n\n- Be brief.\n- Use tabs.\n\n# Never\n\n- Push to main.\n- Guess.\n- Rush.\n"
    notes.write_bytes(old.replace("\n", ending).encode())
    memcase("init", "AGENTS.md")
    memcase("snapshot")
    refs = {record["text"]: record["ref"] for record in memcase.records()}
    new = f"# Always\n\n{earlier}- Use tabs.\n\n# Never\n\n- Guess.\n- Shout.\n- Rush a release.\n"
    notes.write_bytes(new.replace("\n", ending).encode())
    refs |= {record["text"]: record["ref"] for record in memcase.records()}
    named = [refs[text] for text in ("Push to main.", "Rush.", "Rush a release.")]
    memcase("rollback", "--to", 1, *named, "--yes")
    back = new.replace("- Guess", "- Push to main.\n- Guess").replace(" a release", "")
    assert notes.read_bytes() == back.replace("\n", ending).encode()
    memcase("undo", "--yes")
    assert notes.read_bytes() == new.replace("\n", ending).encode()


def test_an_edited_item_of_a_list_goes_back_in_the_place_of_its_edited_form(memcase):
    def write(*texts):
        notes = {"memories": [{"text": text} for text in texts]}
        (memcase.folder / "m.json").write_text(json.dumps(notes))
        return {record["text"]: record["ref"] for record in memcase.records()}

    (memcase.folder / "m.json").write_text('{"memories": [{"text": "Likes tea."}]}')
    memcase("init", "m.json")
    old = write("Likes tea.", "Runs the tests.", "Deploys on Mondays.")["Runs the tests."]
    memcase("snapshot")
    new = write("Skips the tests.", "Deploys on Mondays.")["Skips the tests."]
    memcase("rollback", "--to", 1, new, old, "--yes")
    assert [record["text"] for record in memcase.records()] == [
        "Runs the tests.",
        "Deploys on Mondays.",
    ]
