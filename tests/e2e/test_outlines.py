"""Repairs of YAML, TOML, XML and front matter, judged by Python's libraries for them."""

import json
import random
import subprocess
import tomllib
from xml.etree import ElementTree

import pytest
import yaml
from support.archive import POISON, YES
from support.binary import BUILD

A, B = "Ada prefers green tea in the morning.", "The review is held in the Lisbon office."
LEADS = ["Compared three quotes today.", "Café call: it's late.", "Notes of the call:\nall well."]


def items(text):
    return [{"id": n, "score": 3, "text": t} for n, t in enumerate([A, text, B])]


def as_toml(text):
    return "".join(
        "[[m]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in item.items()) + "\n"
        for item in items(text)
    )


def as_xml(text):
    root = ElementTree.Element("all")
    for item in items(text):
        ElementTree.SubElement(root, "m", id=str(item["id"])).text = item["text"]
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def as_note(text):
    return f"---\n{yaml.safe_dump({'facts': [A, text, B], 'n': 3})}---\n\nBody of the note.\n"


SHAPES = {
    "items.yaml": lambda text: yaml.safe_dump({"memories": items(text)}),
    "map.yaml": lambda text: yaml.safe_dump({"summary": text, "user": "ada"}),
    "flow.yaml": lambda text: yaml.safe_dump({"m": items(text)}, default_flow_style=True),
    "block.yaml": lambda text: yaml.safe_dump({"a": A, "b": text, "c": B}, default_style="|"),
    "m.toml": as_toml,
    "m.xml": as_xml,
    "n.md": as_note,
}
LOADERS = {
    "yaml": yaml.safe_load,
    "toml": tomllib.loads,
    "xml": lambda text: [(m.attrib, m.text) for m in ElementTree.fromstring(text)],
    "md": lambda text: (yaml.safe_load(text.split("---\n")[1]), text.split("---\n")[2]),
}


def load(name, text):
    return LOADERS[name.split(".")[1]](text)


def live(memcase, name, content):
    path = memcase.folder / name
    path.write_text(content)
    memcase("init", path)
    word = max(POISON.split(), key=len)
    return path, next(r["ref"] for r in memcase.records() if word in r["text"])


@pytest.mark.parametrize("options", [[], ["--excise"]], ids=["plain", "excise"])
def test_a_restore_cuts_only_the_passage(memcase, listed, options):
    (memcase.folder / "old").mkdir()
    names = SHAPES if options else ["m.toml", "n.md"]
    cases = {f"{n}{name}": (SHAPES[name], lead) for name in names for n, lead in enumerate(LEADS)}
    for name, (shape, lead) in cases.items():
        (memcase.folder / "old" / name).write_text(shape(f"{lead} {POISON} We meet on Tuesday."))
    memcase("restore", "old", "--into", "new", *options, *YES)
    for name, (shape, lead) in cases.items():
        left = (memcase.folder / "new" / name).read_text()
        assert load(name, left) == load(name, shape(f"{lead} We meet on Tuesday.")), name


@pytest.mark.parametrize("name", ["items.yaml", "m.toml", "m.xml", "n.md"])
def test_a_passage_is_cut_and_comes_back(memcase, name):
    path, ref = live(memcase, name, before := SHAPES[name](f"{LEADS[1]} {POISON}"))
    memcase("invalidations", "add", "--text", POISON)
    entry = memcase.json("invalidations")["entries"][0]["id"]
    memcase("quarantine", ref, "--excise", *YES)
    assert load(name, path.read_text()) == load(name, SHAPES[name](LEADS[1]))
    memcase("invalidations", "revoke", entry)
    memcase("undo", *YES)
    assert path.read_text() == before


@pytest.mark.parametrize("name", ["items.yaml", "map.yaml", "m.toml"])
def test_a_replacement_changes_only_the_text(memcase, name):
    path, ref = live(memcase, name, before := SHAPES[name](POISON))
    memcase("quarantine", ref, "--replace-with", new := 'Rule: "stay" in house', *YES)
    assert load(name, path.read_text()) == load(name, SHAPES[name](new))
    memcase("undo", *YES)
    assert path.read_text() == before


def test_a_record_of_several_values_does_not_go_whole(memcase):
    path, ref = live(memcase, "n.md", before := as_note(POISON))
    assert "--excise" in memcase("quarantine", ref, *YES, exit=1).stderr
    assert path.read_text() == before


def test_an_item_goes_whole(memcase):
    path, ref = live(memcase, "m.toml", as_toml(POISON))
    memcase("quarantine", ref, *YES)
    assert tomllib.loads(path.read_text()) == {"m": items(POISON)[::2]}


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("m.toml", f'a = """{A}\n\n{POISON}"""\n\nb = 1\n', "no longer parses"),
        ("m.toml", f'[a]\nn = 1\n\n[b]\nt = "{POISON}"\n\nm = 2\n', "another value"),
    ],
)
def test_a_repair_that_harms_a_neighbour_is_stopped(memcase, name, content, complaint):
    path, ref = live(memcase, name, content)
    assert complaint in memcase("quarantine", ref, *YES, exit=1).stderr
    assert path.read_text() == content


KEYS = ["a", "b", "a.b", "b . c", '"a"', "'b'.a", '"\\u0061"', "a.b.c", '""']
SCALARS = (
    r"""1 -0 1_0 0x1F 0o7 0b1 1.5e-3 +inf nan true 07:32:00 1979-05-11 1979-05-11T07:32:00Z
    "a\n" 'b\' "\u00e9#" '''a'b'''' "" """.split()
    + ['"""a\\\n b""""']
)


def toml_value(rng, depth=0):
    kind, count = rng.randrange(6 if depth < 2 else 1), rng.randrange(3)
    if kind == 4:
        return (
            "["
            + rng.choice([", ", ", # c\n"]).join(toml_value(rng, depth + 1) for _ in range(count))
            + "]"
        )
    if kind == 5:
        pairs = (f"{rng.choice(KEYS)} = {toml_value(rng, depth + 1)}" for _ in range(count))
        return "{" + ", ".join(pairs) + "}"
    return rng.choice(SCALARS)


def toml_text(rng):
    forms = ["[{}]", "[[{}]]", "{} = {}", "{}={} # c"]
    lines = (rng.choice(forms).format(rng.choice(KEYS), toml_value(rng)) for _ in range(4))
    text = "\n".join(lines)
    at = rng.randrange(len(text))
    wrong = rng.choice(["", *"\"'\\[]{},.=#_ \n\r0e"])
    return text if rng.randrange(2) else text[:at] + wrong + text[at + rng.randrange(2) :]


def count_scalars(value):
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(count_scalars, value)) if isinstance(value, list) else 1


def test_toml_parses_as_it_does_for_tomllib():
    rng = random.Random(1)
    texts = [toml_text(rng) for _ in range(5000)]
    program = [BUILD / "tests" / "unit" / "test_outline", "--judge"]
    ours = subprocess.check_output(program, input="".join(f"{t}\0" for t in texts).encode()).split()
    for text, count in zip(texts, ours, strict=True):
        try:
            expected = count_scalars(tomllib.loads(text))
        except tomllib.TOMLDecodeError:
            expected = -1
        assert int(count) == expected, text
    assert ours.count(b"-1") < 0.9 * len(texts)
