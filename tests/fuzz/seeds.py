"""Writes starting inputs for each target into FOLDER/TARGET, from the project's own fixtures."""

import base64
import gzip
import pickle
import random
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import lmdb

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import vec0, wrappings  # noqa: E402

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
STORES = FIXTURES / "stores"
MARKDOWN = (
    "---\nname: a\n---\n# Title\n- one\n  two\n\n> quoted\n\n```\ncode\n```\n| a |\n|---|\n| b |\n"
)
CSV = 'Memories\r\nid;User ID;text;created;ttl\r\n1;u1;"a ""b""";13.02.2026 10:00;2d\r\n\r\n'
LOG = b"".join(
    b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
    for words in map(
        bytes.split,
        b"""SELECT 0|SET s a PXAT 9|RPUSH l a b|LMOVE l m LEFT RIGHT|ZADD z GT 1 a|SADD t a b
        |HSETEX h KEEPTTL FIELDS 1 f v|XADD x MAXLEN = 2 1-1 f v|XGROUP CREATE x g 0
        |ARRING r 2 a b c
        |COPY x y DB 1|SWAPDB 0 1|JSON.SET j $ {}|SUNIONSTORE u t t|FLUSHALL""".split(b"|"),
    )
)
TEXTS = [
    "2026-02-03T04:05:06.789+01:00",
    "Tue, 3 Feb 2026 4:05 PM GMT",
    "03/02/26",
    "1770091506123",
    "P1DT2H",
    "1.5 hours",
    "cache.db:owner=@key#-2",
    "Mail Ｚoë at zo\u200be@a.example or b[.]example, &amp;#x41; %C3%A9 \\u00e9 账户 12 3456 7890",
]


def wrapped(way):
    text = "Two old cats sleep on the café's roof"
    value = text if way in wrappings.ENCODINGS or way == "percent" else text.encode()
    if way in wrappings.TEXT_TREES or way in wrappings.BINARY_TREES:
        value = {"n": [1, -300, 0.5, None, True], "said": [text, {text: text}]}
    written = wrappings.WAYS[way][0](value)
    return written if isinstance(written, bytes) else written.encode()


def files(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(STORES.glob(pattern))]


def query(pattern, sql):
    with closing(sqlite3.connect(f"file:{STORES / pattern}?immutable=1", uri=True)) as db:
        return [row[0] for row in db.execute(sql)] if sql else ["\n".join(db.iterdump()).encode()]


def hnsw_folders():
    for ids in sorted(STORES.rglob("index_metadata.pickle")):
        parts = [
            ids.with_name(name).read_bytes() for name in ("header.bin", "length.bin", ids.name)
        ]
        data = ids.with_name("data_level0.bin").read_bytes()[:8192]
        yield b"".join(len(part).to_bytes(2, "little") + part for part in parts) + data


def lmdb_file():
    with tempfile.TemporaryDirectory() as folder, lmdb.open(folder, max_dbs=2) as env:
        notes = env.open_db(b"notes")
        for size in (1, 300, 2):
            with env.begin(write=True, db=notes) as transaction:
                transaction.put(b"a", b'{"text": "%s"}' % (b"Prefers green tea " * size))
        return [(Path(folder) / "data.mdb").read_bytes()]


def shrunk(database):
    """With small pages and a few rows a table, so that a run is quick and changes hit data."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(database)
        with closing(sqlite3.connect(file.name, isolation_level=None)) as db:
            db.executescript("PRAGMA journal_mode=DELETE; PRAGMA secure_delete=OFF")
            tables = [
                row[1] for row in db.execute("PRAGMA table_list") if row[2::2] == ("table", 0)
            ]
            for most, then in ((6, "PRAGMA page_size=512; VACUUM"), (4, "")):
                for table in (name for name in tables if not name.startswith("sqlite_")):
                    kept = f'SELECT rowid FROM "{table}" LIMIT {most}'
                    db.execute(f'DELETE FROM "{table}" WHERE rowid NOT IN ({kept})')
                db.executescript(then)
        return Path(file.name).read_bytes()


def incident_texts():
    """The start of each text store and log that the incidents have."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("coding", "helpdesk", "lettings"):
            script = FIXTURES / "incidents" / f"{name}.py"
            subprocess.run([sys.executable, script, Path(folder) / name], check=True)
        for path in sorted(Path(folder).rglob("*")):
            if path.suffix in (".jsonl", ".json", ".csv", ".tsv", ".md"):
                yield b"".join(path.read_bytes().splitlines(keepends=True)[:5])[:4000]


def archive_parts():
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(max(FIXTURES.glob("releases/*/case.tar.xz"))) as tar:
            tar.extractall(folder)
        case = Path(folder)

        def git(*args):
            return subprocess.check_output(["git", "--git-dir", case / ".memcase/repo.git", *args])

        names = git("ls-tree", "-r", "--name-only", "main").decode().split()
        for name in (name.removesuffix(".bin") for name in names if name.endswith("000.bin")):
            line = git("show", f"main:{name}.jsonl").split(b"\n")[0]
            yield b"\0" + line + b"\n" + git("show", f"main:{name}.bin")[:1500]
        body, begin, rest = (case / "poison.list").read_bytes().partition(b"-----BEGIN")
        signature, end, parts = rest.partition(b"-----END SSH SIGNATURE-----\n")
        for key in (case / ".memcase/key", case / ".memcase/key.pub"):
            yield b"\1" + key.read_bytes()
        yield b"\1" + begin + signature + end
        heads = body.splitlines(keepends=True)[:3]
        own = [line for line in parts.splitlines(keepends=True) if line[:27] in b"".join(heads)]
        yield b"\2" + b"".join(heads) + b"\0" + b"".join(own)


def vec0_file():
    with tempfile.NamedTemporaryFile() as file:
        with closing(sqlite3.connect(file.name)) as db:
            db.executescript("PRAGMA page_size=512; VACUUM")
        rows = [vec0.row(random.Random(n), f"n{n}", "A note " * n) for n in range(10)]
        return [vec0.write(Path(file.name), rows).read_bytes()]


def backup_listings():
    for form in ("gnu", "posix"):
        command = ["tar", "--incremental", f"--format={form}", "--exclude=*.json", "-b1", "-c"]
        yield subprocess.check_output([*command, "-C", STORES, "mcp-memory"])[:8192]
    yield (
        b"<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>"
        b"<NextContinuationToken>t</NextContinuationToken><Contents><Key>a%2Fb+c</Key>"
        b"<Size>1</Size><ETag>&quot;e&quot;</ETag></Contents></ListBucketResult>"
    )


def seeds():
    shared = [1.5] * 9
    patterns = ["mem0-[jq]*/**/*.db", "mem0-q*/**/*.sqlite", "lang*/**/*.db", "openai*/**/*.db"]
    databases = [shrunk(database) for database in files(*patterns)]
    chromas = files("chroma*/store/*.sqlite3", "mem0-chroma/**/*.sqlite3")
    return {
        "json": files("llamaindex/store/*.json") + [b'[1, {"a": "\\ud83d\\n", "a": NaN}, []]'],
        "csv": [b'id,text\r\n1,"a ""b""\nc"\r\n\r\n2;x\t|y\n'],
        "outline": [
            b'a.b = [1, {c = "d\\n"}]\n[[e]]\nf = 2026-02-03 # g\n',
            b'a: &x [1, "b"]\nc:\n- d: |\n    e\n- *x\n',
            b'<a b="c"><!-- d --><e>f</e><![CDATA[g]]></a>',
            MARKDOWN.encode(),
        ],
        "tree_file": [
            b"# a\n---\na: &x [1, {b: c}]\nd:\n- e: |\n    f\n  g: h # i\n- *x\n---\n- j\n",
            b'<!DOCTYPE a [<!ENTITY e "f g">]><a b="c"><!-- d --><e>&e;</e><e/><![CDATA[g]]></a>',
            b"\x00\x00\x00\x07\x81\xa1a\x92\xa1b\x01",
        ],
        "markdown": files("memory-tool/**/*.md") + [MARKDOWN.encode()],
        "pickle": query(
            "mem0-qdrant/store/qdrant/collection/mem0/storage.sqlite", "SELECT point FROM points"
        )[:3]
        + [pickle.dumps({"a": shared, (1, 2): [shared, {b"x"}, 2**70]}, p) for p in range(2, 6)],
        "msgpack_tree": query(
            "langgraph-checkpoints/store/checkpoints.db", "SELECT checkpoint FROM checkpoints"
        )[:9],
        "peel": [
            base64.b64encode(gzip.compress(pickle.dumps(TEXTS))),
            b"\xcb\x0e\xc7\x0cTwo old cats",
            *(wrapped(way) for way in wrappings.WAYS),
        ],
        **{way: [wrapped(way)] for way in ("cbor", "bson", "jsonb")},
        "leaves": databases
        + files("redis/store/*", "postgres/store/*", "llamaindex/store/*")
        + [*lmdb_file(), CSV.encode(), MARKDOWN.encode()],
        "rdb": files("redis/store/*") + [(FIXTURES / "dumps" / "redis-8.8.rdb").read_bytes(), LOG],
        "sql_dump": files("postgres/store/*")
        + [(FIXTURES / "dumps" / "postgres-15.dump").read_bytes()]
        + query("openai-agents/store/sessions.db", None),
        "hnsw": list(hnsw_folders()),
        "sqlite_carve": databases,
        "lmdb": lmdb_file(),
        "database_stores": databases
        + vec0_file()
        + [shrunk(database) for database in chromas]
        + files("redis/store/*", "postgres/store/*")
        + lmdb_file(),
        "text_stores": [b"\0" + text for text in [*incident_texts(), *files("mcp-memory/store/*")]]
        + [b"\1" + CSV.encode(), b"\0" + CSV.encode("utf-16"), b"\2" + MARKDOWN.encode()]
        + [b"\3" + text for text in files("*/store/docstore.json")],
        "text": [text.encode() for text in TEXTS],
        "archive": list(archive_parts()),
        "backup_listings": list(backup_listings()),
    }


for target, inputs in seeds().items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)
