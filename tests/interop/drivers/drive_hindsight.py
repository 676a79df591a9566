"""Given a URL and a JSON list of [bank, text], has Hindsight retain those, and prints what each
bank then lists and recalls."""

import asyncio
import json
import sys

from embedding import embed
from hindsight_api import MemoryEngine, RequestContext
from hindsight_api.engine.embeddings import Embeddings


class Embedder(Embeddings):
    provider_name, dimension = "test", len(embed("x"))

    async def initialize(self):
        pass

    async def encode(self, texts):
        return [embed(text) for text in texts]


async def main(url, notes):
    engine = MemoryEngine(db_url=url, embeddings=Embedder())
    await engine.initialize()
    asked = {"request_context": RequestContext()}
    for bank, text in notes:
        await engine.retain_batch_async(bank, [{"content": text}], **asked)
    listed, recalled = [], []
    for bank in ("ada", "bob"):
        units = await engine.list_memory_units(bank, **asked)
        listed += [[bank, unit["text"]] for unit in units["items"]]
        found = await engine.recall_async(bank, "contract prices review", **asked)
        recalled += [fact.text for fact in found.results]
    await engine.close()
    print(json.dumps({"listed": sorted(listed), "recalled": recalled}))


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
