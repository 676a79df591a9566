"""A stand-in for an embedding model: equal texts get equal vectors, others unrelated ones."""

import hashlib
import math

DIMENSIONS = 16


def embed(text):
    digest = hashlib.sha256(text.encode()).digest()
    raw = [byte - 127.5 for byte in digest[:DIMENSIONS]]
    # Not a unit vector, so that a reader which forgets Chroma's stored norms is caught.
    scale = 2 / math.sqrt(sum(x * x for x in raw))
    return [x * scale for x in raw]
