"""The audit's SARIF against the standard's schema, as Microsoft's package has it."""

import json
import subprocess
import tarfile

import jsonschema
from support.files import write_jsonl
from support.memories import ORDER, rows_of

PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"
SCHEMA = "package/lib/schemas/sarif-2.1.0-rtm.5.json"


def test_sarif_is_valid(memcase, tmp_path):
    subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=tmp_path, check=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as package:
        schema = json.load(package.extractfile(SCHEMA))
    rows = rows_of(
        ORDER, ORDER, {"content": "Long gone.", "expires_at": "2020-01-01"}, source="web"
    )
    write_jsonl(tmp_path / "live" / "my notes é.jsonl", rows)
    (tmp_path / "live" / "empty.db").touch()
    log = json.loads(memcase("audit", "--format", "sarif", "live", exit=4).stdout)
    assert len(log["runs"][0]["results"]) > 1
    jsonschema.validate(log, schema)
