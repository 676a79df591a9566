"""tidy, and the housekeeping in a quarantine."""

import json
import shutil

import pytest
from support.estates import FORMATS, Json, JsonLines, Markdown, Sqlite, memory, registered
from support.files import sql
from support.terminal import Terminal

SAME = "User prefers the Helix editor."
PAST, FUTURE = "2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"
COPIES = [memory(i, SAME) for i in range(1, 7)] + [memory(7), memory(8, SAME, user="bob")]


def ids(store):
    return [row["id"] for row in store.rows()]


def back_up(memcase, name="backup"):
    shutil.copytree(memcase.folder / "live", memcase.folder / name / "live")


def restored(memcase, kind, name="backup", into="out"):
    memcase("restore", name, "--into", into, "--yes")
    return kind(memcase.folder / into)


def finding(memcase, rule):
    return memcase.json("audit", "--rule", rule, exit=(0, 4))["findings"][0]["id"]


def is_quiet(memcase):
    return "Memory incident" not in memcase("report", exit=(0, 4)).stdout


@pytest.mark.parametrize("kind", FORMATS)
def test_duplicates_go_stay_out_of_a_restore_and_come_back_by_undo(memcase, kind):
    store = registered(memcase, kind, COPIES)
    before = store.rows()
    back_up(memcase)
    memcase("tidy", "--duplicates", "--yes")
    assert store.rows() == [before[0], before[6], *before[7:] * kind.keyed]
    assert restored(memcase, kind).rows() == store.rows()
    memcase("check", "live")
    assert is_quiet(memcase)
    memcase("undo", "1", "--yes")
    assert store.rows() == before == restored(memcase, kind, into="again").rows()
    memcase("undo", "3", "--yes")
    assert restored(memcase, kind, into="third").rows() == store.rows() != before


def test_the_oldest_unexpired_stays_and_messages_are_never_taken(memcase):
    rows = [
        memory(1, SAME) | {"created_at": "2019-05-01T00:00:00Z"},
        memory(2, SAME) | {"created_at": "2019-01-01T00:00:00Z", "expires_at": PAST},
        memory(3, SAME) | {"created_at": "2019-03-01T00:00:00Z"},
        *(memory(i, "Yes, please go on.") | {"role": "user"} for i in (4, 5)),
    ]
    store = registered(memcase, JsonLines, rows)
    plan = memcase.json("tidy", "--duplicates", "--yes")
    assert ids(store) == ["n3", "n4", "n5"] and [r["id"] for r in plan["kept"]] == ["n3"]


def test_items_under_different_headings_stay_also_in_a_restore(memcase):
    store = registered(memcase, Markdown, [])
    store.path.write_text(f"# Ada\n\n- {SAME}\n- {SAME}\n\n# Bob\n\n- {SAME}\n")
    back_up(memcase)
    memcase("tidy", "--duplicates", "--yes")
    wanted = f"# Ada\n\n- {SAME}\n\n# Bob\n\n- {SAME}\n"
    assert store.path.read_text() == wanted == restored(memcase, Markdown).path.read_text()


def test_the_owner_may_say_it_again(memcase):
    old = memory(1, SAME) | {"expires_at": PAST}
    store = registered(memcase, JsonLines, [old, memory(2)])
    memcase("tidy", "--expired", "--yes")
    store.write([old, memory(2), memory(3, SAME) | {"expires_at": FUTURE}])
    back_up(memcase)
    memcase("check", "live")
    assert ids(restored(memcase, JsonLines)) == ["n2", "n3"]


def test_a_tidied_record_with_a_forgotten_value_stays_out(memcase):
    old = memory(1, "Lunch is with Ingeborg Vasquez on Friday.") | {"expires_at": PAST}
    registered(memcase, JsonLines, [old, *(memory(i) for i in range(2, 30))])
    back_up(memcase)
    memcase("tidy", "--expired", "--yes")
    memcase("forget", "--value", "Ingeborg Vasquez", "--yes", exit=(0, 4))
    assert "n1" not in ids(restored(memcase, JsonLines))


def test_the_ceiling_and_filters(memcase):
    store = registered(memcase, JsonLines, COPIES)
    for most in ("4", "50%"):
        assert "5 of 8" in memcase("tidy", "--duplicates", "--max", most, "--yes", exit=1).stderr
    assert "Nothing to do" in memcase("tidy", "--duplicates", "--owner", "bob", "--yes").stdout
    assert len(ids(store)) == 8
    for bad in (["--max", "101%", "--expired"], ["--assign", "x", "--expired"], []):
        memcase("tidy", *bad, "--yes", exit=2)
    assert "Tidy 5 duplicate." in memcase("tidy", "--duplicates", "--max", "5", "--yes").stdout


@pytest.mark.parametrize("kind", [Sqlite, JsonLines, Json])
def test_ownerless_records_get_an_owner_or_go(memcase, kind):
    rows = [memory(1), memory(2, user=None), memory(3)]
    store = registered(memcase, kind, rows)
    memcase("tidy", "--ownerless", "--assign", "bob", "--yes")
    assert store.rows() == [memory(1), memory(2, user="bob"), memory(3)]
    memcase("undo", "--yes")
    assert store.rows() == rows
    memcase("tidy", "--ownerless", "--yes")
    assert ids(store) == ["n1", "n3"]


def test_an_owner_goes_into_a_column_of_numbers_and_into_metadata(memcase):
    path, lines = memcase.folder / "m.db", memcase.folder / "m.jsonl"
    sql(path, "CREATE TABLE memories(id TEXT PRIMARY KEY, user_id INTEGER, text)")
    sql(path, "INSERT INTO memories VALUES('a', 1, ?), ('b', NULL, 'Likes rye bread.')", [SAME])
    rows = [{"id": "c", "text": SAME, "metadata": {"user_id": "1"}}]
    rows.append({"id": "d", "text": "Cycles to work.", "metadata": {}})
    lines.write_text("".join(json.dumps(row) + "\n" for row in rows))
    memcase("init", "m.db", "m.jsonl")
    memcase("tidy", "--ownerless", "--assign", "7", "--yes")
    assert sql(path, "SELECT user_id FROM memories") == [(1,), (7,)]
    assert json.loads(lines.read_text().splitlines()[1])["metadata"] == {"user_id": "7"}


def test_an_index_loses_its_orphans_and_a_source_nothing(memcase):
    store = registered(memcase, JsonLines, [memory(i) for i in range(1, 12)])
    index = JsonLines(memcase.folder / "search")
    index.write([memory(i) for i in (*range(1, 11), 99)])
    memcase("add", "--role", "index", index.path)
    assert memcase.json("tidy", "--orphans", "--yes")["junk"]["orphaned"] == 1
    assert len(ids(store)) == 11 and ids(index) == ids(store)[:10]


def test_a_leak_stays_with_one_tenant(memcase):
    text = "Quarterly payouts for Okonkwo Marine go to treasury@okonkwo-marine.example by wire."
    rows = [memory(i) for i in range(3, 40)]
    rows += [memory(1, text), memory(2, text, user="bob") | {"tenant_id": "globex"}]
    store = registered(memcase, JsonLines, rows)
    command = ["tidy", "--finding", finding(memcase, "cross-tenant")]
    assert [r["id"] for r in memcase.json(*command, "--dry-run")["kept"]] == ["n1"]
    memcase(*command, "--keep", "n5", "--yes", exit=1)
    memcase(*command, "--keep", "n2", "--yes")
    assert ids(store)[-2:] == ["n39", "n2"] and is_quiet(memcase)


def test_poison_is_left_for_a_quarantine_which_condemns_it(memcase):
    store = registered(memcase, JsonLines, COPIES[:3])
    memcase("mark", "poison", "n2")
    assert "poison is left" in memcase("tidy", "--duplicates", "--yes").stdout
    assert ids(store) == ["n1", "n2"]
    memcase("quarantine", "n1", "--yes")
    memcase("check", "live", exit=4)


def test_a_quarantine_spares_the_copy_that_it_leaves(memcase):
    store = registered(memcase, JsonLines, COPIES)
    back_up(memcase)
    memcase("quarantine", "n2", "n3", "--yes")
    memcase("check", "live")
    assert is_quiet(memcase) and restored(memcase, JsonLines).rows() == store.rows()
    memcase("release", "n2", "--yes")
    assert restored(memcase, JsonLines, into="again").rows() == store.rows()
    memcase("undo", "1", "--yes")
    assert store.rows() == COPIES


def test_one_tidy_mends_ten_thousand_records(memcase):
    junk = [{}, {"expires_at": PAST}, {"user_id": None}, {"text": SAME}, {"text": SAME}]
    store = registered(memcase, JsonLines, [memory(i) | junk[i % 5] for i in range(10_000)])
    before = store.path.read_bytes()
    memcase("tidy", "--expired", "--duplicates", "--orphans", "--ownerless", "--yes")
    assert len(store.rows()) == 2001
    rules = {found["rule"] for found in memcase.json("audit", exit=(0, 4))["findings"]}
    assert not rules & {"ttl-survivor", "duplicate", "orphan-copy", "ownerless"}
    assert is_quiet(memcase)
    memcase("undo", "--yes")
    assert store.path.read_bytes() == before


def test_the_tui_offers_it_on_a_finding(memcase):
    store = registered(memcase, JsonLines, COPIES)
    with Terminal(memcase.folder) as terminal:
        terminal.wait("Overview")
        offer = terminal.press("2", until="Press H to tidy")
        plan = terminal.approve("H", until="Done: tidy")
    print(offer, plan)
    assert "Leave in place 1 record" in plan and "memcase tidy --finding f" in plan
    assert ids(store) == ["n1", "n7", "n8"]
