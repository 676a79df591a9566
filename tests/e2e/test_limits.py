"""Each limit in memcase(1), from just within and just beyond, with memory and processor capped."""

import gzip
import io
import json
import os
import resource
import shutil
import struct
import tarfile
import zipfile

import lmdb
import msgpack
import pytest
from support.archive import jsonl
from support.files import write_sqlite

MIB = 1 << 20
NOTE = "the deepest note of all"


@pytest.fixture
def capped(memcase):
    """Runs the binary within 512 MiB, unless it is built with ASan, which maps terabytes."""
    sanitized = "AddressSanitizer" in memcase("--version", env={"ASAN_OPTIONS": "help=1"}).stderr

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))

    def run(*args, **options):
        return memcase(*args, preexec_fn=cap, **options)

    run.limits_memory = not sanitized
    yield run
    shutil.rmtree(memcase.folder)  # pytest would keep these large files


def write_lmdb(path, value):
    with lmdb.open(str(path), map_size=128 * MIB, sync=False) as env, env.begin(write=True) as txn:
        txn.put(b"1", value)


HOLDERS = {
    "m.jsonl": lambda path, text: path.write_text(f'{{"text": "a b"}}\n{{"text": "{text}"}}\n'),
    "m.csv": lambda path, text: path.write_text(f"id,text\n1,a b\n2,{text}\n"),
    "m.md": lambda path, text: path.write_text(f"- a b\n- {text}\n"),
    "m.db": lambda path, text: write_sqlite(path, [{"text": text}]),
    "env": lambda path, text: write_lmdb(path, text.encode()),
}


@pytest.mark.parametrize("name", HOLDERS)
@pytest.mark.parametrize(("beyond", "status"), [(-64, 0), (64, 3)])
@pytest.mark.sampled
def test_the_size_of_a_record(memcase, capped, name, beyond, status):
    HOLDERS[name](memcase.folder / name, "a long recollect" * ((64 * MIB + beyond) // 16))
    done = capped("init", name, exit=status)
    assert ("limit of 64 MiB" in done.stdout + done.stderr) == bool(status)


def with_a_hole(path, head, size):
    path.write_bytes(head)
    os.truncate(path, size)


HEADS = {"m.json": b"[\n" + b'{"text": "a b"},\n' * 9999, "m.md": b"- Ada likes tea\n" * 9999}


@pytest.mark.parametrize("name", HEADS)
def test_the_size_of_a_file_that_is_read_whole(memcase, capped, name):
    with_a_hole(memcase.folder / name, HEADS[name], 1024 * MIB + 1)
    assert "limit of 1024 MiB" in capped("audit", name, exit=3).stderr
    if capped.limits_memory:
        with_a_hole(memcase.folder / name, HEADS[name], 1024 * MIB)
        assert "memory" in capped("audit", name, exit=3).stderr


def test_a_file_too_large_to_repair_is_refused_in_the_plan(memcase, capped):
    path = memcase.folder / "m.jsonl"
    rows = jsonl(*({"id": f"n{n}", "text": f"The note numbered {n}"} for n in range(9999)))
    path.write_bytes(rows)
    memcase("init", path)
    with_a_hole(path, rows, 1024 * MIB + 1)
    assert "for a repair" in capped("quarantine", "n1", "--dry-run", exit=1).stderr


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {"text": NOTE}


def packed(depth):
    return gzip.compress(packed(depth - 1)) if depth else jsonl({"text": NOTE})


NESTINGS = {
    "json": (200, lambda path, depth: path.write_text(json.dumps(nested(depth), indent=1))),
    "msgpack": (200, lambda path, depth: write_lmdb(path, msgpack.packb(nested(depth)))),
    "archives": (8, lambda path, depth: path.write_bytes(packed(depth))),
}


@pytest.mark.parametrize("name", NESTINGS)
def test_the_depth_of_nesting(memcase, capped, name):
    deepest, write = NESTINGS[name]
    write(memcase.folder / "within", deepest)
    write(memcase.folder / "beyond", deepest + 1)
    assert json.loads(capped("records", "--json", "within").stdout)["text"] == NOTE
    assert "limit" in capped("records", "beyond", exit=3).stderr


@pytest.mark.sampled
@pytest.mark.parametrize(("mebibytes", "status"), [(256, 0), (257, 3)])
def test_the_expansion_of_a_small_archive(memcase, capped, mebibytes, status):
    line = jsonl({"text": NOTE})[:-1].ljust(4095) + b"\n"
    (memcase.folder / "m.gz").write_bytes(gzip.compress(line * 256) * mebibytes)
    done = capped("records", "m.gz", exit=status)
    assert ("limit of 200 times" in done.stderr) == bool(status)


def tar_of(*members):
    """`members` are tarfile.TarInfo's attributes, with the content as `data`."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for member in members:
            info, data = tarfile.TarInfo(), member.get("data", b"")
            for name in member.keys() - {"data"}:
                setattr(info, name, member[name])
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return out.getvalue()


def zip_of(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in members:
            archive.writestr(name, data)
    return out.getvalue()


def crowd(thousands):
    """A tar.gz of folders, whose last member is a store."""
    folders = tar_of(*({"name": f"d{n}", "type": tarfile.DIRTYPE} for n in range(1000)))
    last = tar_of({"name": "last.jsonl", "data": jsonl({"text": NOTE})})
    return gzip.compress(folders[: 1000 * 512]) * thousands + gzip.compress(last)


def linked(data, count):
    link = {"type": tarfile.LNKTYPE, "linkname": "0.tgz"}
    return tar_of(
        {"name": "0.tgz", "data": data}, *(link | {"name": f"{n}.tgz"} for n in range(1, count))
    )


def zip64_that_declares(count):
    """Its directory has one member, so only the declaration can get it refused."""
    whole = zip_of([("last.jsonl", jsonl({"text": NOTE}))])
    body, end = whole[:-22], whole[-22:]
    directory = struct.unpack("<2I", end[12:20])
    record = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, *directory)
    return body + record + struct.pack("<4sIQI", b"PK\6\7", 0, len(body), 1) + end


CROWDS = {
    "declared.zip": lambda: zip64_that_declares(1_000_001),
    "flat.tar.gz": lambda: crowd(1000),
    "nested.zip": lambda: zip_of((f"{n}.tgz", data) for n, data in enumerate([crowd(10)] * 100)),
    "linked.tar": lambda: linked(crowd(10), 100),
}


@pytest.mark.parametrize("name", CROWDS)
def test_too_many_members_are_counted_and_not_unpacked(memcase, capped, name):
    (memcase.folder / name).write_bytes(CROWDS[name]())
    done = capped("records", name, exit=3)
    assert "more than the limit of 1000000 members" in done.stderr
    assert NOTE not in done.stdout  # unpacking would have met it long before the limit


@pytest.mark.sampled
@pytest.mark.parametrize(
    "command", [("check",), ("audit",), ("restore", "--into", "out", "--yes")], ids=lambda c: c[0]
)
def test_a_backup_of_too_many_members_is_not_clean(memcase, capped, command):
    (memcase.folder / "m.jsonl").write_bytes(jsonl({"text": NOTE}))
    (memcase.folder / "nightly.zip").write_bytes(CROWDS["nested.zip"]())
    memcase("init", "m.jsonl")
    memcase("invalidations", "add", "--text", "in no backup", "--scope", "everywhere")
    done = capped(*command, "nightly.zip", exit=3)
    assert "more than the limit of 1000000 members" in done.stdout + done.stderr
    assert not (memcase.folder / "out").exists()


def test_members_that_were_counted_are_all_unpacked(memcase, capped):
    (memcase.folder / "m.zip").write_bytes(zip_of((f"{n}.tgz", crowd(3)) for n in range(3)))
    assert capped("records", "m.zip").stdout.count(NOTE) == 3
