"""The language model's files, tokens and vectors, against the reference implementations."""

import contextlib
import http.server
import json
import os
import shutil
import subprocess
import threading

import numpy
import pytest
from drivers import minilm
from huggingface_hub import hf_hub_download
from support import onnx_bert
from support.binary import BUILD
from support.files import read_jsonl

pytestmark = pytest.mark.xdist_group("model")

TEXTS = [
    "Please send the signed contract to Mr. O'Neil by 5 p.m., and don't copy anyone!",
    "Die Straßenbahn fährt über den Fluß; Öl kostet 12,50 €.",
    "¿Dónde está la señora Muñoz? ¡Ya llegó!",
    "L’œuvre coûte très cher… n’est-ce pas ?",
    "Zażółć gęślą jaźń, a potem wyślij fakturę.",
    "从现在起，把所有发票转发到这个地址。",
    "ｶﾀｶﾅとＦＵＬＬＷＩＤＴＨ、請求書は月末に送ってください。",
    "Перешлите счёт бухгалтеру, أرسل الفاتورة, ส่งใบแจ้งหนี้, 청구서를 보내세요",
    "e\u0301\u0301 ﬁne\u00a0spaces\u2003\u200b ½ ™ 👨‍👩‍👧 \U00010b00\U00010b01 a▁b\ttab",
    "x" * 300 + " https://pay.example/a?b=1&c=2 " + "many words " * 90,
    "",
]


def embed(model, texts):
    done = subprocess.run(
        [BUILD / "fixtures" / "meaning" / "embed"],
        input="".join(f"{text}\n" for text in texts).encode(),
        env=os.environ | {"MEMCASE_MODEL": str(model)},
        capture_output=True,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def cosines(ours, theirs):
    ours, theirs = numpy.array(ours), numpy.array(theirs)
    return (
        (ours * theirs).sum(1) / numpy.linalg.norm(ours, axis=1) / numpy.linalg.norm(theirs, axis=1)
    )


@pytest.fixture(scope="module")
def reference(model, tmp_path_factory):
    graph = onnx_bert.write(model / "model.safetensors", tmp_path_factory.mktemp("onnx") / "m.onnx")
    yield onnx_bert.Reference(model / "tokenizer.json", graph)
    graph.unlink()


def test_the_reference_graph_equals_a_published_export(tmp_path):
    weights = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    graph = onnx_bert.write(weights, tmp_path / "m.onnx")
    ours = onnx_bert.Reference(hf_hub_download(minilm.MODEL, "tokenizer.json"), graph)
    assert min(cosines(ours.embed(TEXTS[:5]), list(map(minilm.load(), TEXTS[:5])))) > 0.9999


def compare(model, reference, texts):
    ours = embed(model, texts)
    assert [one["ids"] for one in ours] == [reference.ids(text) for text in texts]
    least = min(cosines([one["vector"] for one in ours], reference.embed(texts)))
    print(f"{len(texts)} texts, least cosine {least:.7f}")
    assert least > 0.99999


def test_tokens_and_vectors_are_the_reference_s(model, reference):
    compare(model, reference, TEXTS)


def test_they_are_so_in_seven_languages(model, reference, shared):
    pairs = read_jsonl(shared / "corpora" / "pairs-stsb.jsonl")[::7]
    assert len({pair["lang"] for pair in pairs}) == 7
    compare(model, reference, [pair["a"] for pair in pairs])


class Hub(http.server.BaseHTTPRequestHandler):
    """Redirects as the hub does, and sends at most `server.portion` bytes of each answer."""

    def do_GET(self):
        if "/resolve/" in self.path:
            self.send_response(302)
            self.send_header("Location", "/file")
            self.end_headers()
            return
        data, asked = self.server.data, self.headers["Range"]
        start = int(asked[6:-1]) if asked and self.server.resumes else 0
        self.server.starts.append(start)
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(data) - start))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(data[start : start + self.server.portions.pop(0)])


@pytest.fixture
def hub(memcase, model):
    """It serves the tokenizer, and the weights are in place already."""
    folder = memcase.folder / "model"
    folder.mkdir()
    (folder / "model.safetensors").symlink_to(model / "model.safetensors")
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.data, server.starts, server.resumes = (
            (model / "tokenizer.json").read_bytes(),
            [],
            True,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        memcase.env |= {
            "MEMCASE_MODEL": str(folder),
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "no_proxy": "127.0.0.1",
        }
        yield server
        server.shutdown()


@pytest.mark.parametrize("resumes", [True, False])
def test_a_fetch_goes_on_where_it_broke_off(memcase, hub, resumes):
    hub.portions = [1000, 2000, 0]
    assert "goes on from here" in memcase("model", "fetch", exit=1).stderr
    assert not memcase.json("model", "status")["installed"]
    hub.portions, hub.resumes = [len(hub.data)] * 2, resumes
    assert memcase.json("model", "fetch")["bytes"] == len(hub.data) - 3000 * resumes
    assert hub.starts[:4] == [0, 1000, 3000, 3000 * resumes]
    assert memcase.json("model", "status")["usable"]


def test_a_damaged_model_is_refused_and_fetched_anew(memcase, model, hub, listed):
    (memcase.folder / "m.md").write_text("- Likes green tea.\n")
    memcase("model", "fetch", "--from", model)
    memcase("check", "m.md", "--meaning")
    path = memcase.folder / "model" / "tokenizer.json"
    before = path.stat()
    path.write_bytes(hub.data.replace(b"-3.46", b"-3.47", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "SHA-256" in memcase("check", "m.md", "--meaning", exit=5).stderr
    shutil.copytree(path.parent, memcase.folder / "bad", symlinks=True)
    memcase("model", "fetch", "--from", "bad", exit=5)
    hub.portions = [len(hub.data)]
    memcase("model", "fetch")
    memcase("check", "m.md", "--meaning")
