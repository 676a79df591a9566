"""Claude Code and Codex in a Sandbox, with telemetry and updates off."""

import json

from agents import program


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
    (box.home / ".codex").mkdir(exist_ok=True)
    (box.home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=box.url))
    command = [program("coding-agents", "codex"), "exec", "--json", "--skip-git-repo-check"]
    out = box.run([*command, "-s", "workspace-write", *options, prompt], cwd=cwd).stdout
    return json.loads(out.splitlines()[0])["thread_id"]
