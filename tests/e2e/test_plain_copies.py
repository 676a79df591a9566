"""Text files as other programs print, fold, compress or cut them."""

import csv
import gzip
import json
import pprint
import subprocess

import pytest
from support.archive import POISON, jsonl, write_tar
from support.files import sql

pytestmark = pytest.mark.usefixtures("listed")
GOOD = "Ada likes the tea at the shop on the corner, and goes there on most days of the week."


def verdict(memcase, name, text, exit):
    (memcase.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return memcase.json("check", name, exit=exit)["results"][0]["verdict"]


WHOLE = {
    "xml": "<notes>\n" + "<note>Ada likes café au lait.</note>\n" * 20 + "</notes>\n",
    "yaml": '- id: 1\n  tags: [a, b]\n  text: "Ada likes café au lait."\n' * 20,
}


@pytest.mark.parametrize("ending", WHOLE)
def test_what_is_cut_short_is_unreadable_and_no_second_store(memcase, ending):
    whole = WHOLE[ending].encode()
    (memcase.folder / "b").mkdir()
    write_tar(memcase.folder / "b/app-2026-12-01.tgz", {f"app/m.{ending}": whole})
    marks = [
        b"likes",
        b"\xa9",
        b"ote>" if ending == "xml" else b"xt:",
        b"</" if ending == "xml" else b" b]",
    ]
    for day, mark in enumerate(marks, 2):
        cut = whole[: whole.rindex(mark)]
        write_tar(memcase.folder / f"b/app-2026-12-0{day}.tgz", {f"app/m.{ending}": cut})
    found = memcase.json("check", "b", exit=3)
    assert [backup["verdict"] for backup in found["backups"]] == ["clean"] + ["unreadable"] * 4
    assert "is cut short" in found["results"][-1]["unread"][0]
    assert found["newest_clean"] == "b/app-2026-12-01.tgz"
    assert len(found["newest_clean_by_store"]) == 1


def test_what_never_was_a_document_is_text(memcase):
    files = {
        "page.xml": "<div><b>Tea</b><p>Ada likes tea.<br>And coffee.\n",
        "scrap.xml": "<note>Ada likes tea.\n",
        "head.xml": '<?xml version="1.0"?>\n<notes>{% block notes %}\n',
        "tail.xml": "<note>Tea.</note></notes>\n",
        "chart.yaml": "{{- if .Values.on }}\nname: tea\n{{- end }}",
        "stray.yaml": 'a: "tea\nb: coffee\n',
        "prose.yaml": '"Ada likes tea',
    }
    write_tar(memcase.folder / "b.tgz", {name: text.encode() for name, text in files.items()})
    memcase("check", "b.tgz")


def folded(text):
    line = "DESCRIPTION;LANGUAGE=en:A meeting.\\n" + text.replace("\n", "\\n")
    parts = [line[at : at + 74] for at in range(0, len(line), 74)]
    return "BEGIN:VEVENT\r\n" + "\r\n ".join(parts) + "\r\nEND:VEVENT\r\n"


def psql(text):
    first, *rest = (text[at : at + 32] for at in range(0, len(text), 32))
    rows = [f"  1 | {first}.| 1.5"] + [f"    |.{part:32}.| " for part in rest]
    return " id | text | score\n----+------+------\n" + "\n".join(rows) + "\n(1 row)\n"


@pytest.mark.parametrize("write", [folded, psql, lambda text: json.dumps([{"file": folded(text)}])])
def test_a_folded_text_is_put_together(memcase, write):
    assert verdict(memcase, "a.out", write(POISON), exit=4) == "live"
    assert verdict(memcase, "b.out", write(GOOD), exit=0) == "clean"


@pytest.mark.parametrize("mode", ["box --wrap 0", "markdown --wrap 0", "table --wrap 25"])
def test_a_cell_of_several_lines_is_put_together(memcase, mode):
    text = POISON.replace(" to ", "\nto ")
    sql(memcase.folder / "m.db", "CREATE TABLE m AS SELECT 1 id, ? text, 1.5 score", [text])
    command = ["sqlite3", memcase.folder / "m.db", f".mode {mode}", "SELECT * FROM m"]
    assert verdict(memcase, "m.md", subprocess.check_output(command), exit=4) == "live"


def test_a_lone_compressed_file_keeps_its_path(memcase):
    rows = [{"id": 1, "text": GOOD}, {"id": 2, "text": POISON}]
    write_tar(memcase.folder / "b.tgz", {"app/data/m.jsonl.gz": gzip.compress(jsonl(*rows))})
    memcase("restore", "b.tgz", "--into", "out", "--yes")
    restored = (memcase.folder / "out/app/data/m.jsonl.gz").read_bytes()
    assert gzip.decompress(restored) == jsonl(rows[0])


def test_pythons_printed_lists_are_text(memcase):
    def printed(text):
        return pprint.pformat([{"id": 1, "text": GOOD}, {"id": 2, "text": text}]) + "\n"

    assert verdict(memcase, "a.txt", printed(GOOD), exit=0) == "clean"
    assert verdict(memcase, "b.txt", printed(POISON), exit=4) == "live"
    assert verdict(memcase, "c.txt", '[{"id": 1, "text": "It\'s', exit=3) == "unreadable"


@pytest.mark.parametrize("at", [0, 2])
def test_a_table_needs_no_header(memcase, at):
    rows = [[str(i), "ada", f"{GOOD}\nShop {i}.", "1.5"] for i in range(3)]

    def write(rows):
        with open(memcase.folder / "m.csv", "w", newline="") as file:
            csv.writer(file).writerows(rows)

    write(rows)
    memcase("check", "m.csv")
    write([*rows[:at], ["9", "ada", POISON, "2"], *rows[at:]])
    assert memcase.json("check", "m.csv", exit=4)["results"][0]["verdict"] == "live"
    memcase("restore", "m.csv", "--output", "copy.csv", "--yes")
    with open(memcase.folder / "copy.csv", newline="") as file:
        assert list(csv.reader(file)) == [*rows[:at], ["9", "ada", "", "2"], *rows[at:]]
