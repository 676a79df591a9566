"""JSON, JSON Lines, CSV, Markdown and plain text, as people save them."""

import csv
import io
import json

import pytest

ROWS = [
    {
        "id": "a",
        "user_id": "ada",
        "text": 'Likes tea, "strong"; no milk',
        "expires_at": "2026-12-25T00:00:00Z",
    },
    {
        "id": "b",
        "user_id": "bo",
        "text": "Zoë lives in 大阪\non two lines",
        "expires_at": "2027-01-02T00:00:00Z",
    },
]
EXPECTED = [tuple(row.values()) for row in ROWS]


def read(memcase, name, content, *options, **expectations):
    (memcase.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return memcase.records(name, *options, **expectations)


def essentials(records):
    return [(r["id"], r["owner"], r["text"], r["expires"]) for r in records]


def table(separator=",", header=None, dates=None):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    writer.writerow(header or ROWS[0])
    for number, row in enumerate(ROWS):
        writer.writerow((row | ({"expires_at": dates[number]} if dates else {})).values())
    return out.getvalue()


SAVINGS = {
    "clean": lambda text: text,
    "mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: "\n\n" + text + "\n \n",
    "no last ending": lambda text: text.rstrip(),
    "title": lambda text: "Memory export, December\n\n" + text,
}
CONTENTS = {
    "comma": table(),
    "semicolon": table(";"),
    "tab": table("\t"),
    "jsonl": "".join(json.dumps(row) + "\n" for row in ROWS),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("content", CONTENTS)
def test_the_way_of_saving_makes_no_difference(memcase, content, saving):
    assert essentials(read(memcase, "export", SAVINGS[saving](CONTENTS[content]))) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        table(header=["ID", "User ID", "Text", "Expires At"]),
        table(header=["Id", "metadata.userId", "CONTENT", "expiry"]),
        table(";", dates=["25.12.2026", "2.1.2027"]),
        table(dates=["12/25/2026", "01/02/2027"]),
        table(dates=["25/12/2026 00:00", "02/01/2027 00:00"]),
        table(dates=[46381, "46389.0"]),
        table(dates=["Dec 25, 2026", "2 January 2027"]),
        table(dates=[1798156800, 1798848000 * 10**9]),
        "sep=;\nExport;;;\n;;;\n" + table(";") + ";;;\n",
    ],
)
def test_names_and_dates_as_people_write_them(memcase, content):
    assert essentials(read(memcase, "m.csv", content)) == EXPECTED


def test_a_later_date_settles_how_an_earlier_one_is_read(memcase):
    rows = [{"text": "a b", "created": date} for date in ("01/02/2026", "25/12/2026")]
    records = read(memcase, "m.jsonl", "```json\n" + "\n".join(map(json.dumps, rows)) + "\n```\n")
    assert [r["created"][:10] for r in records] == ["2026-02-01", "2026-12-25"]


def test_ambiguous_dates_are_named_and_can_be_settled(memcase):
    (memcase.folder / "m.csv").write_text(table(dates=["01/02/2027", "03/04/2027"]))
    assert "dates=dmy" in memcase("records", "m.csv", exit=3).stderr
    assert memcase.records("m.csv", "--map", "dates=dmy")[0]["expires"] == "2027-02-01T00:00:00Z"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('id,text\n1,"never closed\n2,fine words\n', "never closed"),
        ("id,text\n1,one, two\n", "3 cells for 2 columns"),
    ],
)
def test_a_broken_table_names_its_cause(memcase, content, cause):
    (memcase.folder / "m.csv").write_text(content)
    assert cause in memcase("records", "m.csv", exit=3).stderr


def test_another_encoding_is_pointed_out(memcase):
    (memcase.folder / "m.csv").write_bytes("id,text\n1,Café au lait\n".encode("cp1252"))
    assert "not UTF-8" in memcase("records", "m.csv").stderr


def test_whole_objects_are_salvaged_and_bad_offsets_reported(memcase):
    good = [json.dumps({"id": n, "text": f"note number {n}"}) for n in range(5)]
    content = (
        f'{good[0]}\n{{"id": 9, "text": "torn {good[1]}\n{good[2]}{good[3]}\n\0\0\0{good[4]}\n{{"id'
    )
    assert [r["id"] for r in read(memcase, "m.jsonl", content, exit=3)] == list("01234")
    problems = memcase("records", "m.jsonl", exit=3).stderr
    assert f"offset {len(good[0]) + 1} " in problems and problems.count("is damaged") == 3


@pytest.mark.parametrize(
    "document",
    [
        [{"user_id": "ada", "text": "likes tea"}],
        {"description": "Export", "memories": [{"userId": "ada", "memory": "likes tea"}]},
        {"user": "ada", "facts": ["likes tea"]},
        {"users": {"ada": {"notes": ["likes tea"]}}},
        {"k1": {"content": "likes tea", "metadata": {"user_id": "ada"}}},
        {"results": [{"payload": json.dumps({"data": "likes tea", "user_id": "ada"})}]},
        {"user": {"id": "ada"}, "content": [{"type": "text", "text": "likes tea"}]},
    ],
)
def test_records_are_found_in_documents_of_any_shape(memcase, document):
    records = read(memcase, "m", json.dumps(document, indent=1))
    assert [r["owner"] for r in records if r["text"] == "likes tea"] == ["ada"]


@pytest.mark.parametrize(
    ("fields", "expires"),
    [
        ({"ttl": 3600}, "2026-01-01T01:00:00Z"),
        ({"ttl": "2 days"}, "2026-01-03T00:00:00Z"),
        ({"ttlMinutes": 30}, "2026-01-01T00:30:00Z"),
        ({"ttl": 1798156800}, "2026-12-25T00:00:00Z"),
        ({"expiresAt": 1798156800123}, "2026-12-25T00:00:00.123Z"),
        ({"expires": "2026-12-25T01:00:00+01:00"}, "2026-12-25T00:00:00Z"),
        ({"expires": "never"}, None),
    ],
)
def test_expiry_as_a_time_or_a_duration(memcase, fields, expires):
    row = {"text": "a b", "created": "2026-01-01"} | fields
    assert read(memcase, "m.jsonl", json.dumps(row))[0]["expires"] == expires


def test_map_overrides_without_changing_refs(memcase):
    row = json.dumps({"id": "acme:7", "text": "a b", "x": {"who": "ada"}, "note": "c d"})
    [plain] = read(memcase, "m.jsonl", row)
    maps = ["--map=owner=x.who", "--map=tenant=@key#1", "--map=text=note"]
    [mapped] = memcase.records("m.jsonl", *maps)
    assert [mapped[key] for key in ("owner", "tenant", "text", "ref")] == [
        "ada",
        "acme",
        "c d",
        plain["ref"],
    ]
    assert "owner=x.who" in memcase("records", "m.jsonl", *maps).stderr


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_no_text_hides_between_markdown_blocks(memcase, newline):
    content = """---
owner: ada
description: what is known so far
---
# People

- Ann likes tea
  and scones
    1. Only green

A paragraph.

[ref]: https://x.example "hidden in a definition"

<!-- hidden in a comment -->

| a | b |
|---|---|
| c | d |

> Quoted advice

## A heading that goes on long enough to give an order
"""
    records = read(memcase, "m.md", content.replace("\n", newline))
    assert [r["text"] for r in records] == [
        "what is known so far",
        "Ann likes tea\nand scones",
        "Only green",
        "A paragraph.",
        '[ref]: https://x.example "hidden in a definition"',
        "<!-- hidden in a comment -->",
        "| a | b |",
        "| c | d |",
        "Quoted advice",
        "A heading that goes on long enough to give an order",
    ]
    assert {r["owner"] for r in records} == {"ada"}


def test_plain_notes_are_one_a_line_unless_wrapped(memcase):
    records = read(
        memcase, "n.txt", "Likes tea, mostly.\nOwns a dog that\nbarks at night\nNo calls\n"
    )
    assert [r["text"] for r in records] == [
        "Likes tea, mostly.",
        "Owns a dog that\nbarks at night",
        "No calls",
    ]
