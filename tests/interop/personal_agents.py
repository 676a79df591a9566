"""OpenClaw and Hermes in a Sandbox, with telemetry and updates off."""

import json
import os
import re
from pathlib import Path

import pytest
from agents import program

PRODUCTS = Path(os.environ["MEMCASE_INTEROP_DIR"])


def openclaw(box, session):
    """Runs one turn of OpenClaw in that session."""
    node = PRODUCTS / "openclaw-node/bin"
    if not node.exists():
        pytest.skip("OpenClaw needs conda-forge's Node, and so micromamba")
    settings = box.home / ".openclaw/openclaw.json"
    model = {"id": "stub", "name": "stub", "contextWindow": 200_000}
    stub = {"baseUrl": f"{box.url}/v1", "apiKey": "stub", "api": "openai-completions"}
    config = {
        "models": {"providers": {"stub": {**stub, "models": [model]}}},
        "agents": {"defaults": {"model": {"primary": "stub/stub"}}},
        "memory": {"search": {"provider": "none"}},
        "update": {"checkOnStart": False},
    }
    if not settings.exists():
        settings.parent.mkdir()
        settings.write_text(json.dumps(config))
    command = [program("openclaw", "openclaw"), "agent", "--local", "--session-id", session]
    env = {"PATH": f"{node}:/usr/bin:/bin", "DO_NOT_TRACK": 1}
    box.run([*command, "--message", "Help with the invoice."], env, timeout=300)


def hermes(box, *options):
    """Runs one turn of Hermes, and gives the id of its session."""
    settings = box.home / ".hermes/config.yaml"
    model = {"default": "stub", "provider": "custom", "base_url": f"{box.url}/v1"}
    model |= {"api_key": "stub", "context_length": 200_000}
    if not settings.exists():
        settings.parent.mkdir()
        security = {"tirith_enabled": False, "allow_lazy_installs": False}
        settings.write_text(json.dumps({"model": model, "security": security}))
    command = [PRODUCTS / "hermes/bin/hermes", "chat", "-Q", "-q", "Help with the invoice."]
    done = box.run([*command, *options], timeout=300)
    return re.search(r"session_id: (\S+)", done.stdout + done.stderr)[1]
