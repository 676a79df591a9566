"""Checking a SQLite backup against short and long invalidation lists."""

import os
import sqlite3
import subprocess
from contextlib import closing

import corpus

LONG, SHORT, PRESENT, NIGHTS = 10_000, 100, 50, 30
FORGET = "rm -rf cache */index/checks"


def poison(database, count):
    """Texts in the store's own style, which are the hardest case. Some are its records."""
    with closing(sqlite3.connect(f"file:{database}?immutable=1", uri=True)) as db:
        query = f"select content from {corpus.TABLE} where length(content) > 150 limit {PRESENT}"
        texts = [text for (text,) in db.execute(query)]
    writer = corpus.Writer(4)
    while len(texts) < count:
        if len((text := writer.text()).split()) >= 20:
            texts.append(text)
    return texts


def check_again(bench, options):
    """A month of backups, each of a tenth of the records, and the live store beside them."""
    database = bench.database_copy("live/memory.db", bench.records // 10)
    (bench.scratch / "nights").mkdir()
    for day in range(1, NIGHTS + 1):
        name = f"nights/2026-03-{day:02}.tar.zst"
        subprocess.run(["tar", "caf", name, "live"], check=True, **options)
        if day == NIGHTS // 2:
            with closing(sqlite3.connect(database)) as db, db:
                text = (bench.scratch / f"{SHORT}.txt").read_text().splitlines()[-1]
                db.execute(f"update {corpus.TABLE} set content = ? where rowid = 9", [text])
    (bench.scratch / "new.txt").write_text(text)
    for command in (["init", "live"], ["invalidations", "add", "--texts=new.txt"]):
        subprocess.run([bench.memcase, *command], check=True, stdout=subprocess.DEVNULL, **options)
    first, second = (
        bench.measure(label, [bench.memcase, "check", "nights"], ok=(4,), repeat=1, **options)
        for label in (f"check of {NIGHTS} backups", "the same again")
    )
    bench.at_most("second check / first", second.cpu / first.cpu, 0.1)


def run(bench):
    database = bench.database_copy()
    options = {
        "cwd": bench.scratch,
        "env": os.environ | {"XDG_CACHE_HOME": f"{bench.scratch}/cache"},
    }
    subprocess.run(["tar", "cf", "backup.tar", database.name], check=True, **options)
    for count in (SHORT, LONG):
        (bench.scratch / f"{count}.txt").write_text("\n".join(poison(database, count)) + "\n")
        for command in (
            ["init"],
            ["invalidations", "add", "--scope=everywhere", f"--texts={count}.txt"],
            ["invalidations", "export", f"{count}.list"],
        ):
            argv = [bench.memcase, *command, f"--archive=archive-{count}"]
            subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, **options)

    scan = bench.scan(database)
    unpack = bench.measure("unpacking by tar", "tar xOf backup.tar > unpacked", **options)
    grep = bench.measure(
        "grep -F -f",
        f"LC_ALL=C grep -caF -f {LONG}.txt backup.tar",
        repeat=1,
        stdout=bench.scratch / "matches",  # grep stops at the first if nobody is reading
        **options,
    )
    for source, option in (
        ("exported list", "--list={}.list"),
        ("archive", "--archive=archive-{}"),
    ):
        short, long = (
            bench.measure(
                f"check, {source} of {count:,}",
                f"{FORGET}; {bench.memcase} check backup.tar {option.format(count)}",
                ok=(4,),
                repeat=min(bench.repeat, 2),
                **options,
            )
            for count in (SHORT, LONG)
        )
        bench.at_most(f"{source}: beyond unpacking / scan", (long.cpu - unpack.cpu) / scan.cpu, 6)
        bench.note(f"{source}: check / grep", long.cpu / grep.cpu)
        bench.at_most(f"{source}: {LONG:,} entries / {SHORT}", long.cpu / short.cpu, 1.5)
        bench.at_most(f"{source}: memory", long.rss_mb, 300, "MB")
    if bench.wants_rivals:
        check_again(bench, options)
