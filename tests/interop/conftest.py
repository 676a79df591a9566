"""One store of each product, written by the product itself, and a fresh copy for each test."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from products import PRODUCTS, Product, Runner, fill
from support.files import copy_store

SEED, STEPS = 7, 60


@dataclass
class Written:
    product: Product
    runner: Runner
    folder: Path
    live: list  # the memories that the product should serve
    gone: list  # the texts that it has deleted or replaced

    def open(self, folder=None):
        return self.runner.open(folder or self.folder)

    def listing(self, folder=None):
        """What a newly started client lists, in an order of our own."""
        with self.open(folder) as client:
            return sorted(client.list(), key=lambda memory: memory["text"])


@pytest.fixture(scope="session", params=PRODUCTS, ids=lambda product: product.name)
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
