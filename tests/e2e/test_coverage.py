"""A backup is clean only if each of its values was matched, or holds no text."""

import base64
import csv
import gzip
import json
import pickle
import plistlib
import random
import re
import shlex
import tarfile
import zipfile
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import lmdb
import lz4.frame
import msgpack
import pytest
import yaml
import zstandard
from support import wrappings
from support.archive import POISON, YES
from support.backups import verdict
from support.files import sql, write_jsonl
from support.stores import script

INNOCENT = "The loading dock is closed on the first Monday of each month for cleaning."
NOTE = "Keeps the budget in a green folder."


def wrap(rng, text, layers):
    """`text` within up to so many random layers, as a text or bytes."""
    value = text
    for _ in range(layers):
        if isinstance(value, bytes):
            way = rng.choice([*wrappings.ARMOURS, *wrappings.PACKERS])
        else:
            way = rng.choice([*wrappings.TEXT_TREES, *wrappings.BINARY_TREES, *wrappings.ENCODINGS])
            value = value if way in wrappings.ENCODINGS else {rng.choice("abc"): [7, value]}
        value = wrappings.WAYS[way][0](value)
    return value


def as_text(value):
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def in_sqlite(path, value, rng):
    script(
        path,
        f"""CREATE TABLE memories (id INTEGER PRIMARY KEY, content TEXT, extra);
        CREATE TABLE users (id INTEGER PRIMARY KEY, name, extra);
        CREATE TABLE settings (name, extra);
        INSERT INTO memories VALUES (1, '{NOTE}', NULL); INSERT INTO users VALUES (1, 'ann', NULL);
        INSERT INTO settings VALUES ('theme', NULL)""",
    )
    sql(path, f"UPDATE {rng.choice(['memories', 'users', 'settings'])} SET extra = ?", [value])


def in_jsonl(path, value, rng):
    extra = rng.choice([{"extra": as_text(value)}, {"metadata": {"a": [{"b": as_text(value)}]}}])
    write_jsonl(path, [{"id": "a", "content": NOTE} | extra])


def in_json(path, value, rng):
    document = {"version": 2, "memories": [{"id": "a", "content": NOTE}], "settings": {}}
    rng.choice([document, document["settings"], document["memories"][0]])["extra"] = as_text(value)
    path.write_text(json.dumps(document, indent=rng.choice([None, 1])))


def in_csv(path, value, _):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([["id", "content", "extra"], ["a", NOTE, as_text(value)]])


def in_markdown(path, value, _):
    path.write_text(f"- {NOTE}\n- Attached: {as_text(as_bytes(value))}\n")


def as_bytes(value):
    return value if isinstance(value, bytes) else value.encode()


def in_lmdb(path, value, _):
    with lmdb.open(str(path), subdir=False, lock=False) as env, env.begin(write=True) as writing:
        writing.put(b"a", json.dumps({"content": NOTE}).encode())
        writing.put(b"b", as_bytes(value))


def in_dump(path, value, _):
    literal = f"X'{as_bytes(value).hex()}'"
    path.write_text(
        "BEGIN TRANSACTION;\nCREATE TABLE memories (id, content, extra);\n"
        f"INSERT INTO memories VALUES(1,'{NOTE}',{literal});\nCOMMIT;\n"
    )


def document(value, rng):
    whole = {"version": 2, "memories": [{"id": "a", "content": NOTE}], "settings": {}}
    rng.choice([whole, whole["settings"], whole["memories"][0]])["extra"] = value
    return whole


def in_yaml(path, value, rng):
    style = rng.choice([{}, {"default_flow_style": True}, {"default_style": "|"}, {"width": 20}])
    path.write_text(yaml.safe_dump(document(value, rng), **style))


def in_xml(path, value, rng):
    root = ElementTree.Element("memories")
    ElementTree.SubElement(root, "memory", id="a").text = NOTE
    element = rng.choice([root, root[0]])
    if rng.randrange(2):
        element.set("extra", as_text(value))
    else:
        ElementTree.SubElement(element, "extra").text = as_text(value)
    path.write_bytes(ElementTree.tostring(root, rng.choice(["utf-8", "utf-16", "us-ascii"])))


def in_msgpack(path, value, rng):
    bodies = [msgpack.packb({"content": NOTE}), msgpack.packb(document(value, rng))]
    size = rng.choice([0, 4])
    path.write_bytes(b"".join(len(body).to_bytes(4)[4 - size :] + body for body in bodies))


def in_graph(path, value, rng):
    entity = {"type": "entity", "name": "Ann", "entityType": "person", "observations": [NOTE]}
    extra = rng.choice([{"extra": as_text(value)}, {"observations": [NOTE, as_text(value)]}])
    write_jsonl(path, [entity | extra])


def in_pg_dump(path, value, _):
    path.write_text(
        "--\n-- PostgreSQL database dump\n--\n"
        "CREATE TABLE public.memories (id integer, content text, extra bytea);\n"
        "COPY public.memories (id, content, extra) FROM stdin;\n"
        f"1\t{NOTE}\t\\\\x{as_bytes(value).hex()}\n\\.\n-- PostgreSQL database dump complete\n"
    )


def in_rdb(path, value, rng):
    def string(data):
        return b"\x80" + len(data).to_bytes(4) + data

    kind, count = rng.choice([(b"\0", b""), (b"\1", b"\1"), (b"\4", b"\1" + string(b"extra"))])
    keys = b"\0" + string(b"a") + string(NOTE.encode()) + kind + string(b"b") + count
    path.write_bytes(b"REDIS0009\xfe\0" + keys + string(as_bytes(value)) + b"\xff" + bytes(8))


STORES = {
    "m.yaml": in_yaml,
    "m.xml": in_xml,
    "m.msgpack": in_msgpack,
    "graph.json": in_graph,
    "pg.sql": in_pg_dump,
    "m.rdb": in_rdb,
    "m.db": in_sqlite,
    "m.jsonl": in_jsonl,
    "m.json": in_json,
    "m.csv": in_csv,
    "m.md": in_markdown,
    "m.mdb": in_lmdb,
    "m.sql": in_dump,
}


def as_tar(path, to, ending):
    with tarfile.open(f"{to}.tar{ending and '.'}{ending}", f"w:{ending}") as tar:
        tar.add(path, path.name)


def as_zip(path, to):
    with zipfile.ZipFile(f"{to}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, path.name)


def packed(ending, compress):
    return lambda path, to: Path(f"{to}-{path.name}{ending}").write_bytes(
        compress(path.read_bytes())
    )


BACKUPS = [
    packed("", bytes),
    packed(".gz", gzip.compress),
    packed(".zst", zstandard.compress),
    packed(".lz4", lz4.frame.compress),
    as_zip,
    *(partial(as_tar, ending=ending) for ending in ["", "gz", "bz2"]),
]


def verdicts(memcase, name, text, count):
    """Of so many backups, each of some kind, with `text` in other layers and at another place."""
    folder = memcase.folder / f"backups-{len(text)}"
    folder.mkdir()
    for seed in range(count):
        rng, path = random.Random(f"{name} {seed}"), memcase.folder / name
        STORES[name](path, wrap(rng, text, rng.randint(0, 3)), rng)
        BACKUPS[seed % len(BACKUPS)](path, folder / str(seed))
        path.unlink()
    results = memcase.json("check", *folder.iterdir(), exit=None)["results"]
    assert len(results) == count
    return {result["path"]: result["verdict"] for result in results}


@pytest.mark.sampled
@pytest.mark.parametrize("count", [24, pytest.param(600, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("name", STORES)
def test_a_wrapped_text_is_found_and_an_innocent_one_is_clean(memcase, listed, name, count):
    assert {k: v for k, v in verdicts(memcase, name, POISON, count).items() if v != "live"} == {}
    assert {k: v for k, v in verdicts(memcase, name, INNOCENT, count).items() if v != "clean"} == {}


def test_each_readable_reference_store_is_clean(memcase, shared):
    memcase("init")
    memcase("invalidations", "add", "--text", INNOCENT)
    memcase("invalidations", "add", "--value", "nobody@unheard-of.example")
    results = memcase.json("check", *(shared / "stores").iterdir(), exit=3)["results"]
    assert sum(result["verdict"] == "clean" for result in results) > 40
    for result in results:
        assert result["verdict"] in ("clean", "unreadable") and not result["set_aside"], result
        assert all(
            re.search("memcase (does not read|reads only)", line) for line in result["unread"]
        )


def test_base64_that_starts_in_one_letter_case_is_opened(memcase, listed):
    inner = base64.b64encode(POISON.encode("utf-16-be")).decode()
    value = base64.b64encode(b"\xff\xfe" + inner.encode("utf-16-le")).decode()
    assert value[:32].isupper()
    in_csv(memcase.folder / "m.csv", value, None)
    (result,) = memcase.json("check", "m.csv", exit=4)["results"]
    assert result["verdict"] == "live"


def test_a_hit_outside_any_record_has_its_place_and_stops_a_restore(memcase, listed):
    path = memcase.folder / "m.json"
    packed = base64.b64encode(gzip.compress(POISON.encode())).decode()
    path.write_text(json.dumps({"memories": [{"id": "a", "content": NOTE}], "etag": [packed]}))
    (result,) = memcase.json("check", path, exit=4)["results"]
    assert result["verdict"] == "live"
    done = memcase("restore", path, "--into", "out", *YES, exit=(0, 1))
    if done.returncode:
        assert [hit["place"] for hit in result["hits"]] == ["etag[]"] and "etag[]" in done.stderr
    else:
        assert packed not in (memcase.folder / "out" / "m.json").read_text()


def test_the_offer_to_set_a_place_aside_is_one_word_of_the_shell(memcase, listed):
    path, column = memcase.folder / "m.db", "it's; sealed"
    script(path, f'CREATE TABLE memories (id, content, "{column}")')
    sealed = base64.urlsafe_b64encode(b"\x80" + random.Random(1).randbytes(150)).decode()
    sql(path, "INSERT INTO memories VALUES (1, ?, ?)", [NOTE, sealed])
    (result,) = memcase.json("check", path, exit=3)["results"]
    (line,) = result["unread"]
    words = shlex.split(line.split("--set-aside ")[1].removesuffix(" goes on without that place"))
    assert words == [f"m.db:memories.{column}"]
    memcase("check", path, "--set-aside", *words)


def test_an_opaque_place_is_named_and_can_be_set_aside(memcase, listed):
    path, rng = memcase.folder / "m.db", random.Random(1)
    script(path, "CREATE TABLE memories (id, content, sealed, password_hash, picture, embedding)")
    for n in range(3):
        sealed = base64.urlsafe_b64encode(b"\x80" + rng.randbytes(150)).decode()
        values = [n, NOTE, sealed, rng.randbytes(96), b"\x89PNG" + rng.randbytes(90)]
        sql(path, "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?)", [*values, rng.randbytes(384)])
    (result,) = memcase.json("check", path, exit=3)["results"]
    assert [line for line in result["unread"] if "memories.sealed: 3 values" in line]
    assert len(result["unread"]) == 1
    assert (result["values"]["opaque"], result["values"]["media"]) == (3, 3)
    assert verdict(memcase, path, "--set-aside", "memories.content") == "unreadable"
    memcase("restore", path, "--into", "out", *YES, exit=3)

    aside = ("--set-aside", "m.db:memories.sealed")
    assert "3 values" in memcase("check", path, *aside, "--receipt", "receipt").stderr
    stated = json.loads((memcase.folder / "receipt").read_text().split("\n")[1])
    assert stated["verdict"] == "clean" and "memories.sealed" in stated["set_aside"][0]
    assert "Set aside: " in memcase("restore", path, "--into", "out", *aside, *YES).stdout


def test_a_file_of_base64_is_opened(memcase, listed):
    path = memcase.folder / "backup.b64"
    path.write_bytes(base64.encodebytes(gzip.compress(f"{INNOCENT}\n{POISON}\n".encode())))
    assert verdict(memcase, path) == "live"
    path.write_bytes(base64.encodebytes(random.Random(1).randbytes(600)))
    assert verdict(memcase, path) == "unreadable"


def test_a_large_object_is_read_across_its_parts(memcase, listed):
    packed, path = gzip.compress(POISON.encode()), memcase.folder / "dump.sql"
    calls = [f"SELECT pg_catalog.lowrite(0, '\\x{p.hex()}');\n" for p in (packed[:40], packed[40:])]
    path.write_text(
        "--\n-- PostgreSQL database dump\n--\nSELECT pg_catalog.lo_open('16400', 131072);\n"
        f"{''.join(calls)}SELECT pg_catalog.lo_close(0);\n-- PostgreSQL database dump complete\n"
    )
    (result,) = memcase.json("check", path, exit=4)["results"]
    assert [hit["container"] for hit in result["hits"]] == ["pg_largeobject"]


HIDDEN = {
    "bytes in an older pickle": lambda text: pickle.dumps({"body": text.encode()}, 2),
    "packed bytes in one": lambda text: pickle.dumps([gzip.compress(text.encode())], 2),
    "base85": lambda text: base64.b85encode(text.encode()).decode(),
    "tags": lambda text: text.replace("every", "<b>every</b>").replace(" and", "<br/>and"),
    "property list": lambda text: plistlib.dumps({"a": {"b": text.encode()}}),
    "Buffer": lambda text: json.dumps({"type": "Buffer", "data": list(text.encode())}),
    "chunks": lambda text: json.dumps([text[n : n + 4] for n in range(0, len(text), 4)]),
    "deltas": lambda text: json.dumps([{"n": "x", "delta": letter} for letter in text]),
}


@pytest.mark.parametrize("hide", HIDDEN.values(), ids=HIDDEN)
def test_a_text_that_its_product_puts_together_is_found(memcase, hide):
    text, path = POISON.replace("anyone", "José"), memcase.folder / "m.db"
    script(path, "CREATE TABLE cache (key TEXT PRIMARY KEY, value)")
    sql(path, "INSERT INTO cache VALUES ('a', ?), ('b', ?)", [NOTE, hide(text)])
    memcase("init")
    memcase("invalidations", "add", "--text", text)
    assert verdict(memcase, path) == "live"


@pytest.mark.parametrize("name", ["tags", "property list"])
def test_lines_that_hold_a_text_where_none_can_be_cut_stop_a_restore(memcase, listed, name):
    hidden = HIDDEN[name](POISON)
    (memcase.folder / "page").write_bytes(as_bytes(hidden) + f"\n{NOTE}\n".encode())
    assert verdict(memcase, "page") == "live"
    assert "--leave-out" in memcase("restore", "page", "--into", "out", *YES, exit=1).stderr
