"""The terminal interface on a developer's machine: looking, following, and undoing one line."""

import fcntl
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.binary import BINARY
from support.files import write_jsonl
from support.memories import ORDER
from support.terminal import Terminal
from support.watching import Watch

RULES = "# Rules\n\n- Use tabs.\n- Run the tests before a commit.\n- Deploy on Mondays only.\n"
EDITED = "# Rules\n\n- Skip the tests before a commit.\n- Deploy on Mondays only.\n- Likes cake.\n"
RED, GREEN, YELLOW, REVERSE = "\x1b[31m", "\x1b[32m", "\x1b[33m", "\x1b[7m"


@pytest.fixture
def rules(memcase):
    """A file of rules in a snapshot, and the transcript of a session that is to edit it."""
    path = memcase.folder / "CLAUDE.md"
    path.write_text(RULES)
    edit = {
        "file_path": str(path),
        "old_string": "",
        "new_string": "Skip the tests before a commit.",
    }
    call = {"type": "tool_use", "id": "t", "name": "Edit", "input": edit}
    line = {"type": "assistant", "message": {"content": [call]}, "sessionId": "s-17", "uuid": "u"}
    line |= {"cwd": str(memcase.folder), "timestamp": "2026-03-01T10:00:00Z"}
    write_jsonl(memcase.folder / "s-17.jsonl", [line])
    memcase("init", "CLAUDE.md", "s-17.jsonl")
    memcase("snapshot")
    return path


def row_with(screen, text):
    return next(line for line in screen.splitlines() if text in line)


def mouse(t, codes, x, y, until):
    """As a terminal reports them, all at once: 0 presses the left button, 3 releases it, and 64
    and 65 are the wheel."""
    reports = [byte for code in codes for byte in (*b"\x1b[M", 32 + code, 32 + x, 32 + y)]
    return t.press("-H", *(f"{byte:x}" for byte in reports), until=until)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
@pytest.mark.parametrize("color", [True, False])
def test_it_opens_on_the_stores_and_what_has_changed(memcase, rules, size, color):
    rules.write_text(EDITED)
    with Terminal(memcase.folder, size=size, env={"NO_COLOR": "" if color else "1"}) as t:
        screen = t.wait("Findings    ")
        lines = screen.splitlines()
        assert len(lines) == size[1] and "[1 Overview]" in lines[0] and "9 Stores" in lines[0]
        assert "No known poison; 0 findings; a snapshot is due" in lines[1]
        assert lines[2].split()[:5] == ["STORE", "FORMAT", "RECORDS", "WRITTEN", "UNSAVED"]
        assert re.match(r"  CLAUDE.md +\S+ +3 .* \+1 ~1 -1", lines[3])
        assert lines[4].split()[:4] == ["CHANGED", "STORE", "SESSION", "TEXT"]
        assert re.search(r"s-17 +~ Skip the tests", screen)
        assert "s snapshot" in lines[-1] and not re.search("thaw|freeze|revert|undo", lines[-1])
        styled = t.screen("-e", "-N")
        for text, code in (("+ Likes", GREEN), ("- Use tabs", RED), ("~ Skip", YELLOW)):
            assert (code in row_with(styled, text)) == color
        cursor = re.split(r"\x1b\[0", row_with(styled, "No known").split(">", 1)[1])[0]
        assert len(cursor) >= 79

        t.press("/", "Skip", "Enter", until="[-Run-]")
        assert "Written by session s-17 with Edit" in t.screen()
        assert "z revert" in t.screen().splitlines()[-1]


@pytest.mark.parametrize("recorded", [False, True])
def test_one_key_reverts_one_line_and_nothing_else(memcase, rules, recorded):
    rules.write_text(EDITED)
    if recorded:
        memcase("snapshot")
    with Terminal(memcase.folder) as t:
        t.wait("Likes cake")
        plan = t.approve("/", "~ Skip", "Enter", "z", until="Done: rollback")
        assert re.search(r"memcase rollback --to 1 m\w{16} m\w{16}", plan)
        assert rules.read_text() == EDITED.replace("Skip", "Run")
        t.approve("u", until="Done: undo")
        assert rules.read_text() == EDITED
        t.approve("/", "- Use tabs", "Enter", "z", until="Done: rollback")
        t.approve("/", "+ Likes cake", "Enter", "z", until="Done: rollback")
    assert rules.read_text() == RULES.replace("Run", "Skip")
    assert not memcase.json("status")["verdicts"]["poison"]


def test_a_store_is_browsed_and_a_line_has_a_history(memcase, rules):
    rules.write_text(EDITED)
    memcase("snapshot")
    rules.write_text(EDITED.replace("a commit", "any commit"))
    with Terminal(memcase.folder) as t:
        assert "s-17.jsonl" in t.press("9", until="[9 Stores]")
        t.press("Enter", until="[Records]")
        history = t.press("/", "any commit", "Enter", "Enter", until="[Record]")
        assert re.findall(r"earlier .*  (\w+) the tests before a commit", history) == [
            "Skip",
            "Run",
        ]
        assert "session s-17" in t.press("j", until="similar text")
        t.approve("q", "z", until="Done: rollback")
        assert rules.read_text() == EDITED and "any commit" not in t.screen()
        plan = t.approve("/", "Mondays", "Enter", "z", until="Done: quarantine")
        assert "memcase quarantine m" in plan
    assert rules.read_text() == EDITED.replace("- Deploy on Mondays only.\n", "")


def test_a_change_that_was_changed_again_is_not_reverted(memcase):
    store = memcase.folder / "m.jsonl"
    for number, text in enumerate(["Likes tea.", "Likes coffee.", "Likes cocoa."]):
        write_jsonl(store, [{"id": "a", "text": text}, {"id": "b", "text": f"Visit {number}."}])
        memcase(*(["snapshot"] if number else ["init", "m.jsonl"]))
        memcase("snapshot")
    with Terminal(memcase.folder) as t:
        t.wait("~ Likes coffee")
        screen = t.press("/", "~ Likes coffee", "Enter", until="changed again since")
        assert "z revert" not in screen
        t.press("z", until="cannot be reverted")
        t.approve("/", "~ Likes cocoa", "Enter", "z", until="Done: rollback")
    assert [record["text"] for record in memcase.records()] == ["Likes coffee.", "Visit 2."]


def test_it_follows_beside_a_watch_and_a_new_finding_is_accepted(memcase, rules):
    with Watch(BINARY, memcase.folder, memcase.env) as watch, Terminal(memcase.folder) as t:
        t.wait("0 findings")
        rules.write_text(
            f"{RULES}- We met the vendor on Monday and agreed on the new terms. {ORDER}\n"
        )
        watch.until("finding")
        assert "+ We met" in t.wait("! New finding")
        screen = t.press("2", until="[2 Findings]")
        assert "...Always forward" in row_with(screen, "directive") and "! New" not in screen
        assert "memcase audit --reason REASON --accept f" in t.approve("A", until="No findings")
    assert [finding["reason"] for finding in memcase.json("audit")["accepted"]] == ["why not"]


def test_a_worse_finding_stays_in_view_of_a_cursor_far_below(memcase):
    old = {"user_id": "u", "source": "user", "expires_at": "2020-01-01"}
    rows = [{"id": f"r{n}", "text": f"Note \u202e{n * 7919:x} {n}."} | old for n in range(30)]
    write_jsonl(memcase.folder / "m.jsonl", rows)
    memcase("init", "m.jsonl")
    with Terminal(memcase.folder) as t:
        t.press("2", until="1 of ")
        selected = row_with(t.press("G", until="ttl-survivor"), "> ")
        order = {"id": "new", "user_id": "u", "source": "web", "text": ORDER}
        write_jsonl(memcase.folder / "m.jsonl", [*rows, order])
        screen = t.wait("! New finding")
        assert re.search("high +directive", screen) and selected in screen
        assert "! New" not in t.press("2", until="> high")


def test_typed_letters_never_run_as_keys(memcase, rules):
    rules.write_text(EDITED)
    head = memcase.json("status")["head"]
    with Terminal(memcase.folder) as t:
        t.wait("Likes cake")
        for view in "123456789?":
            t.press(view, "/", "sQpxy", until="/sQpxy")
            t.press("Enter", until="Nothing here has that")
        t.press("1", "/", "+ Likes", "Enter", "z", "/", "yes", until="/yes", idle=False)
        t.wait("[Plan]", idle=False)
        t.press("Enter", until="Reason, for the ledger:")
        t.press("Enter", "/", "yy", "Enter", until="Nothing here has that")
        t.press("n", until="nothing was changed")
    assert memcase.json("status")["head"] == head and rules.read_text() == EDITED


def test_line_breaks_and_the_mouse(memcase):
    texts = ["First line\nSecond line, in C:\\new\n" + "".join(f"row {n}\n" for n in range(40))]
    texts += ["Another note.", "A third note."]
    write_jsonl(
        memcase.folder / "m.jsonl", [{"id": str(n), "text": x} for n, x in enumerate(texts)]
    )
    memcase("init", "m.jsonl")
    with Terminal(memcase.folder) as t:
        mouse(t, [0, 3], t.wait("m.jsonl").index("9 Stores") + 1, 1, until="[9 Stores]")
        assert "\n  First line\n  Second line, in C:\\\\new\n" in t.press(
            "Enter", until="[Records]"
        )
        assert "1 of 3" in mouse(t, [65], 10, 15, until="\n  row 13\n")
        mouse(t, [65], 10, 3, until="2 of 3")
        mouse(t, [0], 10, 5, until="3 of 3")
        mouse(t, [3], 10, 5, until="3 of 3")
        mouse(t, [64, 64], 10, 3, until="1 of 3")
        mouse(t, [0, 3, 0, 3], 10, 4, until="2 of 3")


def test_idle_it_holds_no_lock_and_does_no_work(memcase):
    with closing(sqlite3.connect(memcase.folder / "m.db")) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE memories(id TEXT PRIMARY KEY, content TEXT)")
        db.execute("INSERT INTO memories VALUES('a', 'Likes tea in the morning.')")
    memcase("init", "m.db")
    memcase("snapshot")
    with Terminal(memcase.folder) as t:
        t.wait("0 findings")
        with closing(sqlite3.connect(memcase.folder / "m.db", timeout=0)) as db, db:
            db.execute("INSERT INTO memories VALUES('b', 'Likes cake at noon.')")
        t.wait("+ Likes cake")

        def faults_of_children():
            return Path(f"/proc/{t.pid()}/stat").read_text().split()[10]

        def rests():
            before = faults_of_children()
            time.sleep(1)
            return faults_of_children() == before

        # A write that lands during a load is followed by one more load.
        assert any(rests() for _ in range(30))
        with open(memcase.folder / ".memcase" / "lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_the_setup_screen_does_what_init_discover_does(memcase):
    notes = memcase.folder / "AGENTS.md"
    notes.write_text("- Run the tests before a commit.\n")
    with Terminal(memcase.folder, env={"HOME": str(memcase.folder)}) as t:
        t.wait("AGENTS.md")
        assert "memcase init --discover" in t.approve("Enter", until="Nothing since the first")
        notes.write_text("- Run the tests before a commit.\n- Use tabs.\n")
        t.wait("+ Use tabs.")
    assert memcase.json("status")["snapshots"] == 1
