"""A real embedding model, all-MiniLM-L6-v2, that is small enough for tests."""

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL, DIMENSIONS = "Xenova/all-MiniLM-L6-v2", 384


def load():
    """Returns a function from a text to its unit vector."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    def embed(text):
        encoding = tokenizer.encode(text)
        ids = numpy.array([encoding.ids[: sum(encoding.attention_mask)]])
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, feed)[0][0].mean(axis=0)
        return (mean / numpy.linalg.norm(mean)).astype("<f4")

    return embed
