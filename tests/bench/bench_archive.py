"""Snapshots against a dump in git, restic and borg; and looking a record up."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import corpus
import rivals

GIT = "git -c user.name=bench -c user.email=bench@localhost -c gc.auto=0 -C dump"
DUMP = f"sqlite3 memory.db .dump > dump/memory.sql && {GIT} add . && {GIT} commit -qm dump"


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def churn(database, records):
    """Updates one record in a thousand and appends one in a hundred. Returns an updated id."""
    writer = corpus.Writer(2)
    rowids = writer.rng.sample(range(1, records + 1), records // 1000)
    with closing(sqlite3.connect(database)) as db:
        update = f"update {corpus.TABLE} set content = ? where rowid = ?"
        db.executemany(update, [(writer.text(), rowid) for rowid in rowids])
        corpus.insert(db, corpus.rows(records // 100, seed=3))
        return db.execute(f"select id from {corpus.TABLE} where rowid = ?", rowids[:1]).fetchone()[
            0
        ]


def compare_memdebug(bench):
    """It reads no generic table, so both take a smaller store in the layout of Open WebUI."""
    try:
        packages = bench.cached("memdebug", lambda folder: rivals.install(folder, "memdebug"))
    except subprocess.CalledProcessError:
        bench.skip("memdebug", "pip could not install it")
        return
    folder = bench.scratch / "webui"
    folder.mkdir()
    with closing(sqlite3.connect(folder / "webui.db")) as db, db:
        db.execute("create table memory (id primary key, user_id, content, updated_at, created_at)")
        rows = [(row[0], row[6]) for row in corpus.rows(rivals.RECORDS)]
        db.executemany("insert into memory values (?, 'u', ?, 1767225600, 1767225600)", rows)
    env = os.environ | {"PYTHONPATH": str(packages), "HOME": str(folder)}
    options = {"cwd": folder, "env": env, "repeat": 1}
    theirs = f"{sys.executable} -m memdebug add webui.db --type openwebui --db ledger.db"
    ours = f"{bench.memcase} init webui.db && {bench.memcase} snapshot"
    rival = bench.measure(f"memdebug, first, {rivals.RECORDS:,} records", theirs, **options)
    own = bench.measure(f"memcase, first, {rivals.RECORDS:,} records", ours, **options)
    bench.note("first / memdebug", own.cpu / rival.cpu)


def compare_without_sha(bench, env):
    """OpenSSL is told that an x86 processor has no SHA instructions. git's SHA-1 uses none."""
    folder = bench.database_copy("masked/memory.db").parent
    options = {"cwd": folder, "env": env | {"OPENSSL_ia32cap": ":~0x20000000"}, "repeat": 1}
    bench.measure(
        "no SHA, creating", f"git init -q dump && {bench.memcase} init memory.db", **options
    )
    for turn, target in (("first", 1), ("second", 0.33)):
        theirs = bench.measure(f"no SHA, dump and git, {turn}", DUMP, **options)
        ours = bench.measure(f"no SHA, memcase, {turn}", [bench.memcase, "snapshot"], **options)
        bench.at_most(f"no SHA, {turn} / dump and git", ours.cpu / theirs.cpu, target)
        if turn == "first":
            churn(folder / "memory.db", bench.records)


def run(bench):
    database = bench.database_copy()
    env = os.environ | {
        "RESTIC_PASSWORD": "bench",
        "BORG_PASSPHRASE": "bench",
        "BORG_BASE_DIR": str(bench.scratch),
    }
    options = {"cwd": bench.scratch, "env": env}
    memcase = f"{bench.memcase} snapshot"
    tools = {
        "dump and git": ("git init -q dump", DUMP, "dump/.git"),
        "restic": (
            "restic init -r restic",
            "restic backup --no-cache -r restic memory.db",
            "restic",
        ),
        "borg": ("borg init -e repokey borg", "borg create borg::{now:%s.%f} memory.db", "borg"),
        "memcase": (f"{bench.memcase} init memory.db", memcase, ".memcase"),
    }
    for name in ("restic", "borg"):
        if not (bench.wants_rivals and shutil.which(name)):
            bench.skip(name, "it is not installed")
            del tools[name]

    first, second, size, growth = {}, {}, {}, {}
    for name, (create, take, folder) in tools.items():
        bench.measure(f"{name}, creating", create, repeat=1, **options)
        first[name] = bench.measure(f"{name}, first", take, repeat=1, **options)
        size[name] = megabytes(bench.scratch / folder)
    unchanged = bench.measure("memcase, unchanged", memcase, **options)
    changed = churn(database, bench.records)
    for name, (_, take, folder) in tools.items():
        second[name] = bench.measure(f"{name}, second", take, repeat=1, **options)
        growth[name] = megabytes(bench.scratch / folder) - size[name]
    for name in tools:
        bench.note(f"{name}, size", size[name], "MB")
        bench.note(f"{name}, growth", growth[name], "MB")

    bench.at_most("first / dump and git", first["memcase"].cpu / first["dump and git"].cpu, 0.75)
    bench.at_most("second / dump and git", second["memcase"].cpu / second["dump and git"].cpu, 0.33)
    bench.at_most("unchanged / first", unchanged.cpu / first["memcase"].cpu, 0.05)
    if "restic" in tools:
        bench.at_most("growth / restic's", growth["memcase"] / growth["restic"], 0.1)
    if "borg" in tools:
        bench.note("first / borg", first["memcase"].cpu / first["borg"].cpu)
        bench.note("second / borg", second["memcase"].cpu / second["borg"].cpu)
    bench.at_most("memory", max(first["memcase"].rss_mb, second["memcase"].rss_mb), 500, "MB")

    scan = bench.scan(database)
    for command in ("show", "history"):
        cost = bench.measure(command, [bench.memcase, command, changed], **options)
        bench.at_most(f"{command} / scan", cost.cpu / scan.cpu, 0.05)
    for command in (["diff", "1", "latest"], ["search", "no such words"], ["verify"]):
        bench.measure(command[0], [bench.memcase, *command], repeat=1, **options)
    nightly = [bench.memcase, "audit", "--new", "--fail-on", "never"]
    bench.measure("audit --new, first", nightly, repeat=1, **options)
    full = bench.measure("audit", [bench.memcase, "audit"], ok=(0, 4), repeat=1, **options)
    quiet = bench.measure("audit --new, nothing changed", nightly, **options)
    bench.at_most("that / audit", quiet.cpu / full.cpu, 0.1)
    compare_without_sha(bench, env)
    if bench.wants_rivals:
        compare_memdebug(bench)
