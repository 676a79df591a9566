"""JSON Lines that a program only appends to, and of which it serves the last line of each id."""

import json
import shutil

import pytest

LEEDS, YORK = "Lives in Leeds with two cats.", "Lives in York now."
PAST, FUTURE = {"$$date": 1711929600000}, {"$$date": 4102444800000}
UNMASKS = "will serve that one again"


def line(name, text, **more):
    return {"_id": name, "userId": "u1", "text": text} | more


def deletion(name):
    return {"$$deleted": True, "_id": name}


def write(memcase, lines):
    path = memcase.folder / "live" / "m.db"
    path.parent.mkdir()
    path.write_text("".join(json.dumps(each) + "\n" for each in lines))
    shutil.copytree(path.parent, memcase.folder / "backup" / "live")
    memcase("init", "live")
    return path


def read(path):
    return [json.loads(each) for each in path.read_text().splitlines()]


def restored(memcase, *options):
    memcase("restore", "backup", "--into", "out", "--yes", *options)
    return read(next((memcase.folder / "out").rglob("m.db")))


DUPLICATES = {
    "deleted": ([line("a", LEEDS), deletion("a"), line("z", LEEDS)], [1, 2]),
    "replaced": ([line("a", LEEDS), line("a", YORK), line("z", LEEDS)], [1, 2]),
    "emptied": ([line("a", LEEDS), {"_id": "a"}, line("z", LEEDS)], [1, 2]),
    "changed back": ([line("a", LEEDS), line("a", YORK), line("a", LEEDS)], [1, 2]),
    "hides another": ([line("z", LEEDS), line("a", YORK), line("a", LEEDS)], [0, 1, 2]),
    "all its lines": ([line("z", LEEDS), line("a", LEEDS), line("a", LEEDS)], [0]),
    "after a deletion": (
        [line("z", LEEDS), line("a", YORK), deletion("a"), line("a", LEEDS)],
        [0, 1, 2],
    ),
}


@pytest.mark.parametrize("case", DUPLICATES)
def test_the_copy_that_stays_is_one_that_is_served(memcase, case):
    lines, staying = DUPLICATES[case]
    path = write(memcase, lines)
    assert UNMASKS not in memcase("tidy", "--duplicates", "--yes").stdout
    assert read(path) == [lines[i] for i in staying] == restored(memcase)
    if len(staying) < len(lines):
        memcase("undo", "1", "--yes")
        assert read(path) == lines


def test_a_finding_keeps_the_copy_that_is_served(memcase):
    lines = [line("a", LEEDS), deletion("a"), *(line(name, LEEDS) for name in "uvwxyz")]
    path = write(memcase, lines)
    found = memcase.json("audit", "--rule", "duplicate", exit=(0, 4))["findings"][0]["id"]
    refusal = memcase("tidy", "--finding", found, "--keep", "a", "--yes", exit=1)
    assert "a later line has replaced it" in refusal.stderr
    memcase("tidy", "--finding", found, "--yes")
    assert read(path) == lines[1:3]


def test_an_expired_last_line_goes_only_with_all_earlier_ones(memcase):
    lines = [
        line("a", LEEDS, expiresAt=FUTURE),
        line("b", YORK, expiresAt=PAST),
        line("a", LEEDS, expiresAt=PAST),
        line("b", YORK, expiresAt=PAST),
    ]
    path = write(memcase, lines)
    assert restored(memcase, "--drop-expired") == [lines[0], lines[2]]
    assert "served again, and stay: 1." in memcase("tidy", "--expired", "--yes").stdout
    assert read(path) == [lines[0], lines[2]]


def test_a_quarantine_warns_only_if_an_earlier_line_is_served_again(memcase):
    write(memcase, [line("a", LEEDS), line("a", YORK), line("a", "Has moved to Hull.")])
    refs = {record["text"]: record["ref"] for record in memcase.records()}
    assert UNMASKS not in memcase("quarantine", refs[YORK], "--dry-run").stdout
    assert UNMASKS in memcase("quarantine", refs["Has moved to Hull."], "--dry-run").stdout
