"""Checking a SQLite backup against short and long invalidation lists."""

import sqlite3
import subprocess
from contextlib import closing

import corpus

LONG, SHORT, PRESENT = 10_000, 100, 50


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


def run(bench):
    database = bench.database_copy()
    options = {"cwd": bench.scratch}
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
                [bench.memcase, "check", "backup.tar", option.format(count)],
                ok=(4,),
                repeat=min(bench.repeat, 2),
                **options,
            )
            for count in (SHORT, LONG)
        )
        bench.at_most(f"{source}: beyond unpacking / scan", (long.cpu - unpack.cpu) / scan.cpu, 6)
        bench.at_most(f"{source}: check / grep", long.cpu / grep.cpu, 0.5)
        bench.at_most(f"{source}: {LONG:,} entries / {SHORT}", long.cpu / short.cpu, 1.5)
        bench.at_most(f"{source}: memory", long.rss_mb, 300, "MB")
