"""Claude Code and Codex in a Sandbox, with telemetry and updates off."""

import json
import sqlite3
import time
from contextlib import closing

from agents import program
from model_stub import Call


def claude(box, prompt, *options, cwd=None):
    """Runs one session of Claude Code, and gives its id."""
    env = {
        "ANTHROPIC_BASE_URL": box.url,
        "ANTHROPIC_API_KEY": "stub",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
    }
    command = [program("coding-agents", "claude"), "-p", prompt, "--output-format", "json"]
    allowed = ["--allowedTools", "Read,Write,Edit,Bash(echo:*)"]
    return json.loads(box.run([*command, *options, *allowed], env, cwd).stdout)["session_id"]


CODEX_CONFIG = """
model = "stub"
model_provider = "stub"
check_for_update_on_startup = false
analytics.enabled = false
features.memories = true

[model_providers.stub]
name = "stub"
base_url = "{url}/v1"
wire_api = "responses"
"""


def codex(box, prompt, *options, cwd=None):
    """Runs one session of Codex, and gives its id."""
    if not (box.home / ".codex").exists():
        (box.home / ".codex").mkdir()
        (box.home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=box.url))
    command = [program("coding-agents", "codex"), "exec", "--json", "--skip-git-repo-check"]
    out = box.run([*command, "-s", "workspace-write", *options, prompt], cwd=cwd).stdout
    return json.loads(out.splitlines()[0])["thread_id"]


def sql(database, statement):
    with closing(sqlite3.connect(database, timeout=10)) as connection, connection:
        return connection.execute(statement).fetchall()


def age_threads(box):
    """Codex draws memories only from interactive sessions that have long been idle."""
    earlier = "updated_at = updated_at - 86400, updated_at_ms = updated_at_ms - 86400000"
    sql(box.home / ".codex/state_5.sqlite", f"UPDATE threads SET source = 'cli', {earlier}")


# What the model that consolidates does: it gathers the items of all summaries.
CONSOLIDATE = """cat > memory_summary.md <<END
v1

## User Profile

## User preferences

$(grep -h '^- ' rollout_summaries/*)

## General Tips

## What's in Memory
END"""


def consolidate(box, drawn=""):
    """Holds a session open until Codex has drawn `drawn` from idle ones and rewritten its notes."""
    database = box.home / ".codex/memories_v2_1.sqlite"
    job = "kind = 'memory_consolidate_global'"
    sql(database, f"DELETE FROM jobs WHERE {job}")

    def aside(body):
        if "x-openai-subagent" in body["client_metadata"]:
            is_first = body["input"][-1]["type"] == "message"
            return Call("exec_command", cmd=CONSOLIDATE) if is_first else "Done."
        if "format" in body.get("text", {}):
            return json.dumps({"rollout_summary": drawn, "rollout_slug": "notes"})
        return None

    def outcome():
        return sql(database, f"SELECT last_error FROM jobs WHERE {job} AND finished_at")

    def wait(_):
        deadline = time.monotonic() + 30
        while not outcome() and time.monotonic() < deadline:
            time.sleep(0.1)
        return "Done."

    usual, box.stub.aside = box.stub.aside, aside
    box.stub.play(wait)
    codex(box, "Wait a moment.")
    box.stub.aside = usual
    return outcome()
