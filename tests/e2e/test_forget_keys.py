"""Forgetting an owner whose id is a step of a key, a thread's id or a path."""

import json
import shutil

import pytest
from support.archive import every_byte
from support.files import files_holding, sql

HERS, HIS = "Has a kidney appointment.", "Likes green tea a lot."


@pytest.fixture
def live(memcase):
    (memcase.folder / "live").mkdir()
    return memcase.folder / "live"


def forget(memcase, owner, *more, exit=0):
    if not (memcase.folder / ".memcase").exists():
        rows = f"id,user_id,text\nm1,{owner},Wants euros.\nm2,u-ben,Likes tea.\n"
        (memcase.folder / "live/m.csv").write_text(rows)
        memcase("init", "live")
        memcase("snapshot")
    return memcase.json("forget", "--owner", owner, "--yes", *more, exit=exit)


def cache(live, *pairs):
    path = live / "cache.db"
    sql(path, "CREATE TABLE Cache (rowid INTEGER PRIMARY KEY, key BLOB, value BLOB)")
    for key, value in pairs:
        sql(path, f"INSERT INTO Cache (key, value) VALUES ({key!r}, {value!r})")
    return lambda: [key for (key,) in sql(path, "SELECT key FROM Cache")]


def assert_gone(memcase):
    for text in ("u-ada", "kidney"):
        assert not files_holding(memcase.folder / "live", text)
        assert text.encode() not in every_byte(memcase)


@pytest.mark.parametrize("key", ["notes:u-ada", "u-ada/notes/3", "session_u-ada"])
def test_a_record_under_her_key_goes(memcase, live, key):
    keys = cache(live, (key, HERS), ("notes:u-adam", HIS))
    (live / "kv.json").write_text(json.dumps({key: HERS, "notes:u-ben": HIS}))
    (live / "kv.jsonl").write_text(
        "".join(json.dumps({"key": k, "text": t}) + "\n" for k, t in ((key, HERS), ("b", HIS)))
    )
    assert forget(memcase, "u-ada")["done"]
    assert keys() == ["notes:u-adam"]
    assert json.loads((live / "kv.json").read_text()) == {"notes:u-ben": HIS}
    assert not files_holding(live, "kidney") and b"kidney" not in every_byte(memcase)


@pytest.mark.parametrize(
    ("owner", "key", "value"),
    [
        ("u-ada", "chat:u-ada:u-ben", HERS),
        ("u-ada", "notes:u-ada-2", HERS),
        ("u-ada", "visits:u-ada", 3),
        ("ada", "notes:ada", HERS),
        ("42", "notes:42", HERS),
    ],
)
def test_a_doubtful_key_stays_and_is_listed(memcase, live, owner, key, value):
    keys = cache(live, (key, value), ("notes:u-ben", HIS))
    (left,) = forget(memcase, owner, exit=4)["left"]
    assert left.startswith("cache.db") and "key" in left
    assert keys() == [key, "notes:u-ben"]
    is_chance = owner != "u-ada"
    assert forget(memcase, owner, "--force", exit=0 if is_chance else 4)["done"] == is_chance


def test_a_short_id_of_letters_and_digits_is_hers_in_a_longer_key(memcase, live):
    keys = cache(live, ("chat:u-1", HERS), ("chat:u-12", HIS))
    assert forget(memcase, "u-1")["done"] and keys() == ["chat:u-12"]
    assert not files_holding(live, "kidney") and b"kidney" not in every_byte(memcase)


@pytest.mark.parametrize("owner", ["42", "ada"])
def test_a_doubtful_key_stays_by_force_and_goes_by_name(memcase, live, owner):
    key = f"notes:{owner}"
    keys = cache(live, (key, HERS), ("notes:u-ben", HIS))
    (live / "kv.json").write_text(json.dumps({key: HERS, "notes:u-ben": HIS}))
    left = forget(memcase, owner, exit=4)["left"]
    assert len(left) == 2 and all(f"--key '{key}'" in line for line in left)
    assert memcase.json("status")["unfinished_forgets"] == 1
    spared = forget(memcase, owner, "--force")["left_by_force"]
    assert len(spared) == 2 and all(key in line for line in spared) and key in keys()
    result = forget(memcase, owner, "--key", key)
    assert result["left_by_force"] == [] and keys() == ["notes:u-ben"]
    assert not files_holding(live, "kidney") and b"kidney" not in every_byte(memcase)
    assert memcase.json("status")["unfinished_forgets"] == 0


def test_the_number_of_a_row_or_a_day_is_no_key_of_hers(memcase, live):
    keys = cache(live, ("notes:2026-1-5", HIS))
    assert forget(memcase, "1")["done"] and keys() == ["notes:2026-1-5"]


def test_paths_are_listed_and_her_folder_among_users_is_emptied(memcase, live):
    for path, text in (("users/u-ada/notes.md", HERS), ("old-u-ada.md", HIS)):
        (live / path).parent.mkdir(parents=True, exist_ok=True)
        (live / path).write_text(f"- {text}\n")
    left = "\n".join(forget(memcase, "u-ada", exit=4)["left"])
    assert "users/u-ada/notes.md" in left and "old-u-ada.md" in left
    assert not files_holding(live, "kidney") and files_holding(live, "green tea")


def checkpoints(live, *threads):
    path = live / "graph.db"
    place = "thread_id TEXT, checkpoint_ns TEXT, checkpoint_id TEXT"
    key = "PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id"
    sql(
        path,
        f"CREATE TABLE checkpoints ({place}, parent_checkpoint_id TEXT, type TEXT, "
        f"checkpoint BLOB, metadata BLOB, {key}))",
    )
    sql(
        path,
        f"CREATE TABLE writes ({place}, task_id TEXT, idx INTEGER, channel TEXT, type TEXT, "
        f"value BLOB, {key}, task_id, idx))",
    )
    for thread, text, metadata in threads:
        said = [{"type": "human", "content": text, "id": "a1"}]
        state = json.dumps({"v": 1, "channel_values": {"messages": said}})
        cells = f"'{thread}', '', 'c1', NULL, 'json', '{state}', '{json.dumps(metadata)}'"
        sql(path, f"INSERT INTO checkpoints VALUES ({cells})")
        cells = f"'{thread}', '', 'c1', 't', 0, 'messages', 'json', '{json.dumps(said)}'"
        sql(path, f"INSERT INTO writes VALUES ({cells})")
    query = "SELECT thread_id FROM checkpoints UNION ALL SELECT thread_id FROM writes"
    return lambda: sorted(thread for (thread,) in sql(path, query))


def test_threads_that_are_named_for_her_go_whole(memcase, live):
    threads = checkpoints(
        live,
        ("thread-u-ada", HERS, {}),
        ("u-ada-2", HERS, {"user_id": "u-ada"}),
        ("thread-u-ben", HIS, {}),
    )
    result = forget(memcase, "u-ada")
    assert result["done"] and result["out_of_reach"] == []
    assert threads() == ["thread-u-ben"] * 2
    assert_gone(memcase)
    memcase("verify")


def test_a_restore_leaves_out_the_threads_that_are_named_for_her(memcase, live):
    checkpoints(
        live,
        ("thread-u-ada", HERS, {}),
        ("u-ada-2", HERS, {"user_id": "u-ada"}),
        ("thread-u-ben", HIS, {}),
        ("thread-u-adam", HIS, {}),
    )
    shutil.copytree(live, memcase.folder / "backup" / "live")
    forget(memcase, "u-ada")
    memcase("restore", "backup", "--into", "out", "--yes")
    (database,) = (memcase.folder / "out" / "live").iterdir()
    threads = sql(database, "SELECT thread_id FROM checkpoints UNION SELECT thread_id FROM writes")
    assert threads == [("thread-u-adam",), ("thread-u-ben",)]
    assert b"u-ada-2" not in database.read_bytes() + every_byte(memcase)


def test_a_thread_with_another_owners_record_stays(memcase, live):
    threads = checkpoints(live, ("thread-u-ada", HIS, {"user_id": "u-ben"}))
    assert forget(memcase, "u-ada", exit=4)["left"]
    assert threads() == ["thread-u-ada"] * 2 and files_holding(live, "green tea")
