"""One store of each product, written by the product itself, and a fresh copy for each test."""

import http.server
import json
import os
import threading
from pathlib import Path

import pytest
from drivers.embedding import embed
from products import PRODUCTS, Runner, Written, fill
from support.binary import Memcase
from support.files import copy_store

SEED, STEPS = 7, 60
# One worker runs all the tests of a product, so that its store is written once.
GROUPED = [pytest.param(p, id=p.name, marks=pytest.mark.xdist_group(p.name)) for p in PRODUCTS]


@pytest.fixture(scope="session", params=GROUPED)
def original(request, tmp_path_factory):
    base = tmp_path_factory.mktemp(request.param.name)
    runner = Runner(request.param, base)
    live, gone = fill(runner, base / "store", SEED, STEPS)
    yield Written(request.param, runner, base / "store", live, gone)
    runner.stop()


@pytest.fixture
def written(original, tmp_path):
    folder = copy_store(original.folder, tmp_path / "store")
    return Written(original.product, original.runner, folder, original.live, original.gone)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The language model's folder, which is kept beside the products."""
    folder = Path(os.environ["MEMCASE_INTEROP_DIR"]) / "model"
    fetcher = Memcase(tmp_path_factory.mktemp("fetch"))
    fetcher("model", "fetch", env={"MEMCASE_MODEL": str(folder)}, timeout=900)
    return folder


class Embeddings(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        sign = -1 if self.path.endswith("?turned") else 1
        vectors = [[sign * x for x in embed(text)] for text in asked]
        data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        body = json.dumps({"data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="session")
def embed_url():
    with http.server.HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1/embeddings"
        server.shutdown()
