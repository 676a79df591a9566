"""`watch`, and the snapshots that it takes of only what changed."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.archive import POISON
from support.watching import Watch


@pytest.fixture
def notes(memcase, tmp_path):
    memcase.env = {k: v for k, v in memcase.env.items() if k.endswith("SAN_OPTIONS")}
    memcase.env["HOME"] = str(tmp_path)
    folder = tmp_path / "notes"
    folder.mkdir()
    (folder / "a.md").write_text("# Rules\n\n- Prices are in euros.\n")
    (folder / "b.md").write_text("- The review is on Thursdays.\n")
    memcase("init", "notes")
    memcase("snapshot")
    return folder


def watch(memcase, *options, **more):
    return Watch(memcase.program, memcase.folder, memcase.env, *options, **more)


def add(path, text):
    with path.open("a") as file:
        file.write(f"- {text}\n")


def replace(path, text):
    draft = path.with_name("draft.tmp")
    draft.write_text(text)
    draft.rename(path)


@pytest.mark.parametrize("options", [(), ("--poll",)])
def test_a_planted_order_is_shown_found_and_left_in_place(memcase, notes, options):
    with watch(memcase, *options) as running:
        assert running.first == []
        add(notes / "a.md", POISON)
        added, finding = running.until("finding")
    assert (added["event"], added["store"], added["text"]) == ("added", "a.md", POISON)
    assert (finding["rule"], finding["records"][0]["ref"]) == ("directive", added["ref"])
    assert POISON in (notes / "a.md").read_text()


def test_its_snapshots_cover_the_stores_that_did_not_change(memcase, notes):
    with watch(memcase) as running:
        add(notes / "a.md", "Invoices go out on Mondays.")
        running.until("added", snapshot=2)
        add(notes / "b.md", POISON)
        running.until("added", snapshot=3)
    memcase("verify")
    diff = memcase.json("diff")
    assert ([r["text"] for r in diff["added"]], diff["unknown"]) == ([POISON], [])
    assert memcase.json("audit", "--at", 3, exit=4)["checked"] == 4
    last = next(e for e in memcase.json("log")["entries"] if e["snapshot"] == 3)
    assert {s["name"]: s["added"] for s in last["stores"]} == {"a.md": 0, "b.md": 1}
    add(notes / "a.md", "A later thought.")
    memcase("rollback", "--to", 2, "--yes")
    assert (notes / "a.md").read_text().endswith("- Invoices go out on Mondays.\n")
    assert (notes / "b.md").read_text() == "- The review is on Thursdays.\n"


def test_it_follows_replaced_files_and_folders_and_new_ones(memcase, notes):
    with watch(memcase) as running:
        for text in ("First draft stands.", "Second draft stands."):
            replace(notes / "b.md", f"- {text}\n")
            running.until("added", text=text)
        (notes / "deep" / "er").mkdir(parents=True)
        add(notes / "deep" / "er" / "c.md", "A note far down.")
        running.until("added", store="deep/er/c.md")
        subprocess.run("cp -r notes new; mv notes old; mv new notes", shell=True, cwd=notes.parent)
        add(notes / "a.md", "After the swap.")
        running.until("added", text="After the swap.")
        add(notes / "deep" / "er" / "c.md", "Still followed.")
        running.until("added", text="Still followed.")
        replace(notes / "a.md", (notes / "a.md").read_text().replace("Rules", "Old rules"))
        assert "Old rules" in running.until("file")[-1]["after"]
        (notes / "b.md").unlink()
        running.until("removed", store="b.md")


def test_a_write_through_a_link_or_to_a_journal_is_seen(memcase, notes, tmp_path):
    (tmp_path / "dotfiles").mkdir()
    add(tmp_path / "dotfiles" / "rules.md", "Tabs are four wide.")
    (notes / "linked.md").symlink_to(tmp_path / "dotfiles" / "rules.md")
    with closing(sqlite3.connect(notes / "m.db", isolation_level=None)) as db:
        db.executescript("pragma journal_mode=wal; create table memories(id, content)")
        with watch(memcase) as running:
            add(tmp_path / "dotfiles" / "rules.md", "Lines end at 100.")
            running.until("added", text="Lines end at 100.")
            db.execute("insert into memories values(1, ?)", (POISON,))
            running.until("finding", rule="directive")


def test_a_touch_records_nothing_and_other_commands_run_beside_it(memcase, notes):
    with watch(memcase) as running:
        os.utime(notes / "a.md")
        add(notes / "b.md", POISON)
        ref = running.until("finding", snapshot=2)[0]["ref"]
        memcase("mark", "poison", ref)
        memcase("quarantine", "--confirmed", "--yes")
        memcase("reindex", "--yes")
        assert running.until("removed")[-1]["text"] is None
        add(notes / "b.md", POISON)
        running.until("finding", rule="invalidated")
    memcase("verify")


def test_what_came_while_it_was_down_is_found_once(memcase, notes):
    add(notes / "a.md", POISON)
    memcase("audit", "--new", exit=4)
    with watch(memcase) as running:
        assert [event["event"] for event in running.first] == ["finding"]
    with watch(memcase) as running:
        assert running.first == []


def test_it_notifies_without_record_text(memcase, notes, tmp_path):
    os.mkfifo(tmp_path / "notice")
    command = f"/bin/dd status=none of={tmp_path}/notice"
    with watch(memcase, "--quiet", "--notify-command", command) as running:
        add(notes / "a.md", POISON)
        assert len(running.until("finding")) == 1
        notice = (tmp_path / "notice").read_text()
    assert json.loads(notice)["findings"][0]["rule"] == "directive" and POISON[:20] not in notice


def test_without_file_watches_it_polls_and_says_so(memcase, notes):
    script = 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'
    own_limits = ["/usr/bin/unshare", "-Ur", "/bin/sh", "-c", script, "-"]
    if subprocess.run([*own_limits, "true"], capture_output=True).returncode:
        pytest.skip("there is no user namespace in which to lower the limit")
    with watch(memcase, prefix=own_limits) as running:
        assert "polling" in running.first[0]["problem"]
        add(notes / "a.md", POISON)
        running.until("finding")


def test_a_store_that_appears_in_a_usual_place_is_taken_in(memcase, notes, tmp_path):
    memcase("add", "--discover")
    with watch(memcase, "--interval", "1s") as running:
        add(tmp_path / ".cursorrules", POISON)
        assert running.until("finding")[-1]["records"][0]["store"] == ".cursorrules"
