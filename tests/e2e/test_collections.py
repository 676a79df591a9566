"""Several people's records in a list under a name for text, as LokiJS saves a collection."""

import json
import shutil

import pytest
from support.archive import every_byte
from support.memories import ORDER

ROWS = [
    {"userId": user, "text": text, "$loki": n}
    for n, (user, text) in enumerate(
        [("ben", ORDER), ("ada", "Owns a red bicycle."), ("cy", "Plays the oboe.")]
    )
]


def rows_in(folder):
    return json.loads((folder / "loki.json").read_text())["collections"][0]["data"]


@pytest.fixture
def live(memcase):
    folder = memcase.folder / "live"
    folder.mkdir()
    database = {"collections": [{"name": "mem", "data": ROWS, "maxId": 3}], "databaseVersion": 1.5}
    (folder / "loki.json").write_text(json.dumps(database))
    shutil.copytree(folder, memcase.folder / "backup" / "live")
    memcase("init", "live")
    memcase("snapshot")
    return folder


def test_one_goes_and_comes_back_alone(memcase, live):
    (ref,) = (record["ref"] for record in memcase.records() if record["owner"] == "ben")
    memcase("quarantine", ref, "--yes")
    assert rows_in(live) == ROWS[1:]
    memcase("undo", "--yes")
    assert rows_in(live) == ROWS


def test_a_person_stays_out_of_the_archive_and_of_restores(memcase, live):
    assert memcase.json("forget", "--owner", "ada", "--yes")["done"]
    assert b"bicycle" not in every_byte(memcase)
    memcase("check", "backup", exit=4)
    memcase("restore", "backup", "--into", "out", "--yes")
    assert rows_in(live) == rows_in(memcase.folder / "out" / "live") == ROWS[::2]
