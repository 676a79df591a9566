"""Repositories and buckets that fail. tests/interop has the real programs and a real server."""

import http.server
import os
import subprocess
import threading
from urllib.parse import parse_qs, quote_plus, unquote, urlsplit

import pytest
from support.archive import POISON, YES, every_byte
from support.binary import BUILD
from support.stores import write_files

GOOD, BAD = b"- Likes rye bread\n", f"- {POISON}\n".encode()
SECRET = "wJalrXUtnFEMIK7MDENG"
RESTIC = {"config": "?", f"keys/{'a' * 64}": "{}", "data/aa/aa": "?"}
needs_curl = pytest.mark.skipif(
    "libcurl" not in (BUILD / "gen" / "modules.h").read_text(), reason="built without libcurl"
)


class Bucket(http.server.BaseHTTPRequestHandler):
    """Gives two keys a page. `faults` has, for a key or for "" as the listing, what goes wrong."""

    def answer(self, status, body, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def listing(self, query):
        keys = sorted(k for k in self.server.objects if k.startswith(query.get("prefix", [""])[0]))
        start = int(query.get("continuation-token", ["0"])[0].removeprefix("a+/="))
        rows = "".join(
            f"<Contents><Key>{quote_plus(key)}</Key><Size>{len(self.server.objects[key])}</Size>"
            "<ETag>&quot;e&quot;</ETag><LastModified>2026-02-01T00:00:00.000Z</LastModified>"
            "</Contents>"
            for key in keys[start : start + 2]
        )
        return (
            f"<ListBucketResult><IsTruncated>{str(start + 2 < len(keys)).lower()}</IsTruncated>"
            f"<NextContinuationToken>a+/={start + 2}</NextContinuationToken>{rows}"
            "<EncodingType>url</EncodingType></ListBucketResult>"
        ).encode()

    def do_GET(self):
        url = urlsplit(self.path)
        key = unquote(url.path.removeprefix("/vault").removeprefix("/"))
        self.server.asked.append(self.headers)
        body = self.server.objects[key] if key else self.listing(parse_qs(url.query))
        fault = (self.server.faults.get(key) or [None]).pop(0)
        if fault == "cut":
            self.answer(200, body[:5], len(body))
        elif fault == "short":
            self.answer(200, body[:5])
        elif fault:
            self.answer(fault, f"<Error><Code>Refused</Code>{self.headers}</Error>".encode())
        else:
            self.answer(200, body)

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket(memcase):
    with http.server.HTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.objects, server.faults, server.asked = {}, {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        memcase.env = {
            name: value
            for name, value in memcase.env.items()
            if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
        }
        memcase.env |= {"HOME": str(memcase.folder), "AWS_ENDPOINT_URL": server.url}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def verdicts(memcase, *paths, **options):
    found = memcase.json("check", *paths, exit=(0, 3, 4), **options)
    return {b["path"].removeprefix("s3://vault/"): b["verdict"] for b in found["backups"]}


@needs_curl
def test_objects_group_into_backups(memcase, listed, bucket):
    bucket.objects = {
        "b/": b"",
        "b/2026-03-01/FACTS.md": GOOD,
        "b/2026-03-01/notes/a b+c.md": GOOD,
        "b/2026-03-02/FACTS.md": GOOD,
        "b/2026-03-02/notes/a b+c.md": BAD,
        "b/SHA256SUMS": b"0  FACTS.md\n",
        "b/restic/config": b"?",
        f"b/restic/keys/{'a' * 64}": b"{}",
        "beside.md": BAD,
    }
    assert verdicts(memcase, "s3://vault/b") == {
        "b/2026-03-01": "clean",
        "b/2026-03-02": "live",
        "b/restic/": "unreadable",
    }
    assert verdicts(memcase, "s3://vault/beside.md") == {"beside.md": "live"}


@needs_curl
@pytest.mark.parametrize("signed", [False, True])
def test_no_key_leads_out_of_the_target(memcase, listed, bucket, signed):
    if signed:
        memcase.env |= {"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": SECRET}
    odd = [
        "../../../up.md",
        "/root.md",
        "a",
        "a/./b.md",
        "a//b.md",
        "x" * 600 + ".md",
        "\x1b[2J.md",
    ]
    bucket.objects = {f"2026-03-01/{key}": b"- Note %d\n" % n for n, key in enumerate(odd)}
    options = ("--into", "deep/er/out", "--allow-unchecked", *YES)
    assert "\x1b" not in memcase("restore", "s3://vault/2026-03-01", *options).stdout
    files = [path for path in (memcase.folder / "deep/er/out").rglob("*") if path.is_file()]
    assert sorted(path.read_bytes() for path in files) == sorted(bucket.objects.values())
    assert {"Authorization" in headers for headers in bucket.asked} == {signed}


@needs_curl
def test_a_failed_download_is_tried_again_and_then_unreadable(memcase, listed, bucket):
    bucket.objects = {f"b/2026-03-0{day}/m.md": GOOD + BAD for day in range(1, 5)}
    faults = [["cut"], ["cut", "cut"], ["short", "short"], [412]]
    bucket.faults = dict(zip(bucket.objects, faults, strict=True)) | {"": [503]}
    each = verdicts(memcase, "s3://vault/b", env={"AWS_MAX_ATTEMPTS": "2"})
    assert list(each.values()) == ["live", "unreadable", "unreadable", "unreadable"]


@needs_curl
def test_a_profile_signs_and_its_secrets_stay_in_it(memcase, bucket):
    write_files(
        memcase.folder,
        {
            "m.md": GOOD.decode(),
            ".aws/credentials": f"; keys\n[ops]\naws_access_key_id = AKID\n"
            f"aws_secret_access_key = {SECRET}\naws_session_token={SECRET}=token\n",
            ".aws/config": "[profile ops]\nregion = eu-north-1\n",
        },
    )
    bucket.objects = {"2026-03-01/m.md": GOOD}
    memcase.env["AWS_PROFILE"] = "ops"
    memcase("init", "m.md")
    assert memcase.json("add", "s3://vault")["backups"][0]["snapshot"] == 1
    assert "/eu-north-1/s3/" in bucket.asked[0]["Authorization"]
    assert bucket.asked[0]["x-amz-security-token"] == f"{SECRET}=token"
    assert verdicts(memcase) == {"2026-03-01": "clean"}
    bucket.asked.clear()
    memcase("snapshot")
    assert bucket.asked == [] and SECRET.encode() not in every_byte(memcase)
    bucket.faults = {"": [403]}
    done = memcase("check", "s3://vault", exit=3)
    assert "403, Refused" in done.stderr and SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "address",
    [
        f"s3://AKID:{SECRET}@vault/b",
        f"restic:rest:http://me:{SECRET}@127.0.0.1:1/",
        f"restic:sftp:me:{SECRET}@127.0.0.1:/repo",
        f"borg:ssh://me:{SECRET}@127.0.0.1:1/./repo::monday",
        f"borg:me:{SECRET}@127.0.0.1:repo",
    ],
    ids=range(5),
)
def test_an_address_with_a_password_is_refused(memcase, bucket, address):
    done = memcase("check", address, env={"PATH": os.devnull}, exit=2)
    assert "password" in done.stderr and SECRET not in done.stderr


def test_a_missing_program_is_named_and_the_rest_is_checked(memcase, listed):
    write_files(memcase.folder / "backups" / "repo", RESTIC)
    write_files(memcase.folder / "backups", {"repo/m.md.bak": BAD.decode()})
    done = memcase("check", "backups", "borg:gone", env={"PATH": os.devnull}, exit=4)
    assert "program restic is needed" in done.stderr and "program borg is needed" in done.stderr


def test_a_repository_in_a_tar_is_not_clean(memcase, listed):
    write_files(memcase.folder / "agent" / "repo", RESTIC)
    write_files(memcase.folder / "agent", {"m.md": GOOD.decode()})
    subprocess.run(["tar", "-cf", "a.tar", "agent"], cwd=memcase.folder, check=True)
    assert "restic repository" in memcase("check", "a.tar", exit=3).stderr


def test_no_snapshot_is_restored_into_its_repository(memcase, listed):
    write_files(memcase.folder / "repo", RESTIC)
    done = memcase("restore", "repo::latest", "--into", "repo/out", *YES, exit=2)
    assert "overlaps the backup" in done.stderr
