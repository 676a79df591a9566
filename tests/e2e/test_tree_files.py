"""YAML, XML and msgpack files as stores, written and read back by Python's libraries for them."""

import io
import random
import struct
from datetime import UTC, datetime
from xml.etree import ElementTree

import cbor2
import msgpack
import pytest
import yaml
from support.archive import POISON, YES
from support.backups import verdict

A, B = "Ada prefers café au lait & <green> tea.", "The review is in Lisbon.\nBring: the figures."


def rows(texts):
    return [{"id": f"m{len(t)}", "user_id": "ada", "text": t, "tags": ["x", "y"]} for t in texts]


LAYOUTS = {
    "list": rows,
    "nested": lambda texts: {"version": 2, "memories": rows(texts), "theme": "dark"},
    "facts": lambda texts: {"users": {"ada": {"facts": list(texts), "age": 3}}},
    "by id": lambda texts: {"memories": {row["id"]: row for row in rows(texts)}},
}


class Indented(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)


def as_yaml(layout, **style):
    def write(texts):
        value = LAYOUTS[layout](texts)
        return yaml.dump(value, **{"encoding": "utf-8", "sort_keys": False} | style)

    return "yaml", write, yaml.safe_load


def as_documents(**style):
    def write(texts):
        return yaml.safe_dump_all(rows(texts), encoding="utf-8", **style)

    return "yaml", write, lambda data: list(yaml.safe_load_all(data))


def shape(element):
    return element.tag, element.attrib, (element.text or "").strip(), [*map(shape, element)]


def as_xml(put, indent=True, encoding="utf-8"):
    def write(texts):
        root = ElementTree.Element("memories", user_id="ada", version="2")
        for row in rows(texts):
            put(ElementTree.SubElement(root, "memory"), row)
        if indent:
            ElementTree.indent(root)
        return ElementTree.tostring(root, encoding, xml_declaration=True)

    return "xml", write, lambda data: shape(ElementTree.fromstring(data))


def in_children(element, row):
    for name in "id", "text":
        ElementTree.SubElement(element, name).text = row[name]
    for tag in row["tags"]:
        ElementTree.SubElement(element, "tag").text = tag


def in_attributes(element, row):
    element.attrib = {"id": row["id"], "text": row["text"]}


def in_text(element, row):
    element.text = row["text"]


def in_cdata(texts):
    items = "".join(f'  <memory user="ada"><![CDATA[{text}]]></memory>\n' for text in texts)
    return f"<memories>\n{items}</memories>\n".encode()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def as_run(prefix):
    def write(texts):
        return b"".join(prefix(len(body)) + body for body in map(msgpack.packb, rows(texts)))

    return "msgpack", write, bytes


KINDS = {
    **{f"yaml {name}": as_yaml(name) for name in LAYOUTS},
    "yaml indented": as_yaml("nested", Dumper=Indented, allow_unicode=True, width=30),
    "yaml flow": as_yaml("nested", default_flow_style=True),
    "yaml blocks": as_yaml("facts", default_style="|", allow_unicode=True),
    "yaml windows": as_yaml("nested", line_break="\r\n", encoding="utf-16-le"),
    "yaml documents": as_documents(),
    "yaml marked documents": as_documents(explicit_start=True, explicit_end=True),
    "xml children": as_xml(in_children),
    "xml attributes": as_xml(in_attributes, encoding="us-ascii"),
    "xml one line": as_xml(in_text, indent=False, encoding="utf-16"),
    "xml latin": as_xml(in_children, encoding="iso-8859-1"),
    "xml cdata": ("xml", in_cdata, lambda data: shape(ElementTree.fromstring(data))),
    **{
        f"msgpack {name}": ("msgpack", lambda t, f=layout: msgpack.packb(f(t)), msgpack.unpackb)
        for name, layout in LAYOUTS.items()
    },
    "msgpack run": as_run(lambda _: b""),
    "msgpack big": as_run(struct.Struct(">I").pack),
    "msgpack little": as_run(struct.Struct("<I").pack),
    "msgpack varint": as_run(varint),
}


def write_all(folder, texts):
    folder.mkdir()
    for name, (ending, write, _) in KINDS.items():
        (folder / f"{name}.{ending.replace('msgpack', 'dat')}").write_bytes(write(texts))
    return {path: path.read_bytes() for path in folder.iterdir()}


def assert_hold(folder, texts):
    for path in folder.iterdir():
        _, write, load = KINDS[path.stem]
        assert load(path.read_bytes()) == load(write(texts)), path.name


def test_each_item_is_a_record_with_its_owner(memcase):
    for path in write_all(memcase.folder / "live", [A, POISON, B]):
        records = memcase.records(path)
        assert [(r["text"], r["owner"]) for r in records] == [
            (t, "ada") for t in (A, POISON, B)
        ], path
    stores = memcase.json("audit", "live", exit=4)["stores"]
    assert sorted(s["format"] for s in stores) == sorted(kind[0] for kind in KINDS.values())


@pytest.mark.sampled
@pytest.mark.parametrize("going", [[1], [0], [2], [0, 1, 2], [0, 1]], ids=str)
def test_items_go_and_come_back_byte_for_byte(memcase, going):
    texts, folder = [A, POISON, B], memcase.folder / "live"
    before = write_all(folder, texts)
    memcase("init", folder)
    refs = [r["ref"] for r in memcase.records() if texts.index(r["text"]) in going]
    memcase("quarantine", *refs, *YES)
    assert_hold(folder, [text for n, text in enumerate(texts) if n not in going])
    memcase("undo", *YES)
    for path, data in before.items():
        # The marks around documents are known only from those that stay.
        assert path.read_bytes() == data or ("marked" in path.name and len(going) > 1), path.name
    assert_hold(folder, texts)


@pytest.mark.sampled
@pytest.mark.parametrize("options", [["--excise"], []], ids=["excise", "plain"])
def test_a_restore_takes_the_item_or_the_passage(memcase, listed, options):
    kept = "Compared three quotes for the café: <all> good."
    write_all(memcase.folder / "old", [A, f"{kept} {POISON}", B])
    memcase("restore", "old", "--into", "new", *options, *YES)
    for path in (memcase.folder / "new").iterdir():
        _, write, load = KINDS[path.stem]
        left = load(path.read_bytes())
        if not options:
            assert left == load(write([A, B])), path.name
        else:
            assert [r["text"] for r in memcase.records(path)] == [A, kept, B], path.name


@pytest.mark.sweep
def test_a_rollback_gives_the_same_bytes(memcase):
    before = write_all(folder := memcase.folder / "live", [A, B])
    memcase("init", folder)
    memcase("snapshot")
    for path in before:
        path.write_bytes(KINDS[path.stem][1]([A, POISON]))
    memcase("rollback", "--to", "1", *YES)
    assert {path: path.read_bytes() for path in before} == before


COMMENTED = f"""\
# Written by the agent each night.
defaults: &base
  source: user
memories:
  # The first is the oldest.
  - <<: *base
    text: {A}  # checked twice by Kit

  - text: >
      {POISON[:40]}
      {POISON[40:].strip()}
    <<: *base

  - &last
    text: Rows on Sundays.
again: *last
""".replace(POISON[:40], POISON[:40].rstrip())


def test_comments_stay_and_an_anchor_gives_way_to_a_notice(memcase):
    path = memcase.folder / "m.yaml"
    path.write_text(COMMENTED)
    memcase("init", path)
    refs = {r["text"].split()[0]: r["ref"] for r in memcase.records()}
    memcase("quarantine", refs[POISON.split()[0]], refs["Rows"], refs["Written"], *YES)
    left = yaml.safe_load(path.read_text())
    assert left["memories"] == [{"source": "user", "text": A}, left["again"]]
    assert "Rows" not in path.read_text() and path.read_text().count("#") == 2
    memcase("undo", *YES)
    assert path.read_text() == COMMENTED


@pytest.mark.sweep
def test_an_item_comes_back_after_the_agent_has_written_the_file_anew(memcase):
    write_all(folder := memcase.folder / "live", [A, POISON])
    memcase("init", folder)
    memcase("quarantine", *(r["ref"] for r in memcase.records() if r["text"] == POISON), *YES)
    for path in folder.iterdir():
        path.write_bytes(KINDS[path.stem][1]([A, B]))
    memcase("undo", *YES)
    assert_hold(folder, [A, POISON, B])


def test_entities_are_expanded_only_within_the_file_and_the_limit(memcase, listed):
    def check(declarations, text):
        content = f"<!DOCTYPE a [{declarations}]><a><m>{text}</m><m>{B}</m></a>"
        (memcase.folder / "m.xml").write_text(content)
        return verdict(memcase, "m.xml")

    (secret := memcase.folder / "secret").write_text(POISON)
    assert check(f'<!ENTITY x "{POISON[:33]}"><!ENTITY y "{POISON[33:]}">', "&x;&y;") == "live"
    assert check('<!ENTITY x "the office">', "Meet at &x;.") == "clean"
    assert check("", "Meet at the&nbsp;office.") == "clean"
    assert check(f'<!ENTITY x SYSTEM "file://{secret}">', "See &x; now.") == "unreadable"
    bomb = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 50}">' for n in range(7))
    assert check(f'<!ENTITY e0 "ha ha">{bomb}', "&e7;") == "unreadable"


def test_a_text_across_elements_is_not_clean(memcase, listed):
    marked = POISON.replace("every", "<b>every</b>")
    (memcase.folder / "m.xml").write_text(f"<a><m>{marked}</m><m>{B}</m></a>")
    assert verdict(memcase, "m.xml") in ("live", "residue")


def test_a_run_that_is_cut_short_is_read_as_far_as_it_goes(memcase, listed):
    for name in "run", "big", "varint":
        (memcase.folder / "m.bin").write_bytes(KINDS[f"msgpack {name}"][1]([A, B])[:-9])
        assert [r["text"] for r in memcase.records("m.bin", exit=3)] == [A]
        assert verdict(memcase, "m.bin") == "unreadable"


def test_the_types_of_msgpack_are_kept(memcase, listed):
    when = datetime(2026, 1, 2, tzinfo=UTC)
    row = {"id": 7, "text": f"{A} {POISON}".encode(), "created_at": when, "vector": [0.5] * 9}
    (memcase.folder / "m.mpk").write_bytes(msgpack.packb([row], datetime=True))
    assert memcase.records("m.mpk")[0]["created"].startswith("2026-01-02")
    memcase("restore", "m.mpk", "--into", "new", "--excise", *YES)
    left = msgpack.Unpacker(
        io.BytesIO((memcase.folder / "new" / "m.mpk").read_bytes()), timestamp=3
    )
    assert list(left) == [[row | {"text": A.encode()}]]


def test_noise_is_neither_msgpack_nor_markdown(memcase):
    rng = random.Random(1)
    (folder := memcase.folder / "noise").mkdir()
    for n in range(400):
        (folder / str(n)).write_bytes(rng.randbytes(rng.choice([32, 64, 300])))
    (folder / "cbor").write_bytes(cbor2.dumps([A, B]))
    assert {s["format"] for s in memcase.json("audit", folder, exit=3)["stores"]} == {"unknown"}


def test_what_does_not_parse_is_still_read_as_text(memcase):
    (memcase.folder / "chart.yaml").write_text(
        f"{{{{- if .on }}}}\nnote: {POISON}\n{{{{- end }}}}\n"
    )
    assert POISON in memcase.records("chart.yaml")[0]["text"]


def test_the_settings_of_a_project_give_no_finding(memcase):
    (folder := memcase.folder / "project").mkdir()
    services = {"db": {"image": "postgres:16", "ports": ["5432:5432"], "restart": "always"}}
    (folder / "compose.yml").write_text(
        "# Local services\n" + yaml.safe_dump({"services": services})
    )
    (folder / "pom.xml").write_text("<project><version>1.2</version><name>app</name></project>")
    assert memcase.json("audit", folder)["findings"] == []
    assert [r["text"] for r in memcase.records(folder)] == ["Local services"]
