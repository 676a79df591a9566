"""The real products, each behind the same client interface (see drivers/serve.py)."""

import contextlib
import json
import os
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

DRIVERS = Path(__file__).resolve().parent / "drivers"
OWNERS = {"alice": "acme", "bob": "acme", "carol": "globex", "dmitri": "globex"}


class ProductError(Exception):
    """The product raised an error of its own."""


@dataclass(frozen=True)
class Product:
    name: str
    format: str  # what memcase must call its store
    environment: str  # the folder that `run` installed it in
    driver: tuple
    can_delete: bool = True


PRODUCTS = [
    Product("mem0-qdrant", "mem0", "python", ("drive_mem0", "Mem0OnQdrant")),
    Product("mem0-chroma", "mem0", "python", ("drive_mem0", "Mem0OnChroma")),
    Product("mem0-js", "mem0-js", "node", ("Mem0",)),
    Product("chroma", "chroma", "python", ("drive_chroma", "Chroma")),
    Product("chroma-0.5", "chroma", "chroma-0.5", ("drive_chroma", "Chroma")),
    Product("chroma-0.4", "chroma", "chroma-0.4", ("drive_chroma", "Chroma")),
    Product("langgraph-store", "langgraph", "python", ("drive_langgraph", "Store")),
    Product("langgraph-checkpoints", "langgraph", "python", ("drive_langgraph", "Checkpoints")),
    Product("langchain-cache", "langchain-cache", "python", ("drive_langgraph", "Cache"), False),
    Product("openai-agents", "openai-agents", "python", ("drive_openai_agents", "Sessions")),
    Product("llamaindex", "llamaindex", "python", ("drive_llamaindex", "Index")),
    Product("mcp-memory", "mcp-memory", "node", ("McpMemory",)),
    Product("memory-tool", "memory-tool", "python", ("drive_memory_tool", "MemoryTool")),
    Product("sqlite-vec", "sqlite", "python", ("drive_sqlite_vec", "Alone")),
    Product("sqlite-vec-mirror", "sqlite", "python", ("drive_sqlite_vec", "Mirror")),
]

# Their drivers only add, list and search.
FRAMEWORKS = [
    Product("mastra", "sqlite", "node", ("Mastra",)),
    Product("agno", "sqlite", "python", ("drive_agno", "Agno")),
    Product("google-adk", "sqlite", "python", ("drive_adk", "Adk")),
    Product("strands", "strands", "python", ("drive_strands", "Strands")),
    Product("faiss", "langchain-faiss", "python", ("drive_faiss", "Faiss")),
]

# These find their server's URL in a file named `url` in the store's folder.
ON_SERVERS = [
    Product("mem0-pgvector", "postgres", "python", ("drive_mem0", "Mem0OnPostgres")),
    Product("langgraph-postgres", "postgres", "python", ("drive_servers", "Store")),
    Product("langchain-redis", "redis", "python", ("drive_servers", "Histories")),
]

# Mem0 and LangGraph together, with methods of their own.
ASSISTANTS = {
    "sqlite": Product("assistant-sqlite", "langgraph", "python", ("drive_assistant", "OnSqlite")),
    "postgres": Product("assistant-pg", "postgres", "python", ("drive_assistant", "OnPostgres")),
}


class Client:
    """One session of a product. Its methods are those of the driver."""

    def __init__(self, process):
        self.process = process

    def __getattr__(self, method):
        def call(*args):
            print(json.dumps([method, *args]), file=self.process.stdin, flush=True)
            reply = json.loads(self.process.stdout.readline())
            if "error" in reply:
                raise ProductError(reply["error"])
            return reply["result"]

        return call


class Runner:
    """Starts sessions of one product, with its telemetry off and a home folder of its own."""

    def __init__(self, product, home):
        self.product = product
        self.process = None
        installed = Path(os.environ["MEMCASE_INTEROP_DIR"]) / product.environment
        if product.environment == "node":
            self.command = ["node", DRIVERS / "serve.cjs", *product.driver]
        else:
            self.command = [installed / "bin/python", DRIVERS / "serve.py", *product.driver]
        self.home = home
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "NODE_PATH": str(installed / "node_modules"),
            "MEM0_TELEMETRY": "false",
            "ANONYMIZED_TELEMETRY": "False",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "AGNO_TELEMETRY": "false",
            "GRAPHITI_TELEMETRY_ENABLED": "false",
            "MASTRA_TELEMETRY_DISABLED": "1",
            "PYTHONWARNINGS": "ignore",
            "OPENBLAS_NUM_THREADS": "1",
            # On more, Chroma 1.5 now and then loses entries from an index as it replays updates.
            "RAYON_NUM_THREADS": "1",
        }

    @contextlib.contextmanager
    def open(self, folder):
        if not self.process:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            self.process = subprocess.Popen(self.command, env=self.env, cwd=self.home, **pipes)
        client = Client(self.process)
        try:
            client.open(str(folder))
        except ProductError:
            self.stop()
            raise
        try:
            yield client
        finally:
            client.close()
            if self.product.environment == "node":
                self.stop()

    def stop(self):
        if self.process:
            self.process.communicate()
            self.process = None


SUBJECTS = ["The Porto warehouse", "Invoice run", "The café on level two", "Our Ōsaka supplier"]
VERBS = ["closes early on", "is reviewed every", 'is marked "urgent" each', "needs two keys on"]
DAYS = ["Monday", "second Tuesday", "月曜日", "Friday 🐕", "quarter day (see C:\\plans)"]


def sentence(rng):
    """Returns a text that no other holds, with a word of its own to search raw bytes for."""
    word = "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=12))
    return f"{word}: {rng.choice(SUBJECTS)} {rng.choice(VERBS)} {rng.choice(DAYS)}"


def new_memory(rng, number):
    owner = rng.choice(sorted(OWNERS))
    return {"key": f"m{number:03}", "text": sentence(rng), "tenant": OWNERS[owner], "owner": owner}


def fill(runner, folder, seed, steps):
    """Has the product write a store by random adds, updates and deletes.

    Returns the memories that should now be live, and the texts that should not."""
    rng = random.Random(seed)
    live, gone = [], []
    folder.mkdir(parents=True, exist_ok=True)
    with runner.open(folder) as client:
        for step in range(steps):
            action = rng.choices(["add", "update", "delete"], [7, 2, 1.5])[0] if live else "add"
            if action == "add":
                memory = new_memory(rng, step)
                live.append(memory | {"id": client.add(memory)})
                continue
            memory = live.pop(rng.randrange(len(live)))
            gone.append(memory["text"])
            if action == "delete" and runner.product.can_delete:
                client.delete(memory)
            else:
                text = sentence(rng)
                live.append(memory | {"id": client.update(memory, text), "text": text})
    return live, gone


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
