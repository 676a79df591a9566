"""A BERT encoder's safetensors as an ONNX graph, so that both sides run the very same weights.

It has the operators of PyTorch's export, so that ONNX Runtime optimises it as it would that.
"""

import json
import struct
from pathlib import Path

import numpy
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

HEADS, WIDTH = 12, 384


def read_tensors(path):
    with open(path, "rb") as file:
        (size,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(size))
    data = numpy.memmap(path, numpy.uint8, "r", 8 + size)
    return {
        name: data[slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in header.items()
        if entry.get("dtype") == "F32"
    }


class Graph:
    def __init__(self, tensors):
        self.tensors, self.nodes, self.constants = tensors, [], []

    def op(self, kind, *inputs, **attributes):
        names = []
        for given in inputs:
            names.append(given if isinstance(given, str) else f"c{len(self.constants)}")
            if not isinstance(given, str):
                self.constants.append(numpy_helper.from_array(numpy.array(given), names[-1]))
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def dense(self, x, name):
        product = self.op("MatMul", x, self.tensors[f"{name}.weight"].T)
        return self.op("Add", product, self.tensors[f"{name}.bias"])

    def norm(self, x, name):
        scale, shift = (self.tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, shift, epsilon=1e-12)

    def heads(self, x, name, order):
        split = self.op("Reshape", self.dense(x, name), [0, 0, HEADS, WIDTH // HEADS])
        return self.op("Transpose", split, perm=order)

    def layer(self, x, name):
        query = self.heads(x, f"{name}.attention.self.query", [0, 2, 1, 3])
        key = self.heads(x, f"{name}.attention.self.key", [0, 2, 3, 1])
        value = self.heads(x, f"{name}.attention.self.value", [0, 2, 1, 3])
        scores = self.op("Div", self.op("MatMul", query, key), numpy.float32(WIDTH / HEADS) ** 0.5)
        mixed = self.op("MatMul", self.op("Softmax", self.op("Add", scores, "mask")), value)
        joined = self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, WIDTH])
        out = f"{name}.attention.output"
        x = self.norm(self.op("Add", self.dense(joined, f"{out}.dense"), x), out)
        wide = self.op("Gelu", self.dense(x, f"{name}.intermediate.dense"))
        narrow = self.dense(wide, f"{name}.output.dense")
        return self.norm(self.op("Add", narrow, x), f"{name}.output")


def write(weights, target):
    tensors = read_tensors(weights)
    graph = Graph(tensors)
    word, place, segment = (
        tensors[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    x = graph.op("Add", graph.op("Gather", word, "ids"), graph.op("Gather", place, "places"))
    x = graph.norm(graph.op("Add", x, segment[0]), "embeddings")
    for number in range(sum(name.endswith("query.bias") for name in tensors)):
        x = graph.layer(x, f"encoder.layer.{number}")
    inputs = [
        helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"]),
        helper.make_tensor_value_info("places", TensorProto.INT64, ["tokens"]),
        helper.make_tensor_value_info("mask", TensorProto.FLOAT, ["texts", 1, 1, "tokens"]),
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, ["texts", "tokens", WIDTH])
    whole = helper.make_graph(graph.nodes, "bert", inputs, [output], graph.constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    Path(target).write_bytes(model.SerializeToString())
    return target


class Reference:
    def __init__(self, tokenizer, graph):
        self.tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self.session = onnxruntime.InferenceSession(graph)

    def ids(self, text):
        encoding = self.tokenizer.encode(text)
        return list(encoding.ids[: sum(encoding.attention_mask)])

    def embed(self, texts, batch=32):
        """In batches of like lengths, as sentence-transformers does it."""
        order = sorted(enumerate(map(self.ids, texts)), key=lambda pair: len(pair[1]))
        vectors = numpy.zeros((len(texts), WIDTH), numpy.float32)
        for start in range(0, len(order), batch):
            numbers, rows = zip(*order[start : start + batch], strict=True)
            places = numpy.arange(len(rows[-1]))
            ids = numpy.array([row + [1] * (len(places) - len(row)) for row in rows])
            used = (places < numpy.array([[len(row)] for row in rows])).astype(numpy.float32)
            feed = {"ids": ids, "places": places, "mask": (used[:, None, None] - 1) * 1e9}
            (states,) = self.session.run(None, feed)
            vectors[list(numbers)] = (states * used[..., None]).sum(1) / used.sum(1)[:, None]
        return vectors
