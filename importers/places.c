/* memcase-discover(1) has the same list. */
#include "importers/places.h"

#define PLACE(product, base, pattern, formats)                                                     \
    {                                                                                              \
        product, base, pattern, formats, NULL, NULL, false                                         \
    }
#define SETTING(product, base, pattern, formats, setting)                                          \
    {                                                                                              \
        product, base, pattern, formats, setting, NULL, false                                      \
    }
#define NAMES(product, base, pattern, setting, names_in)                                           \
    {                                                                                              \
        product, base, pattern, NULL, setting, names_in, false                                     \
    }
#define LOGGED(product, base, pattern)                                                             \
    {                                                                                              \
        product, base, pattern, NULL, "\"cwd\"\\s*:\\s*\"(/[^\"]+)\"", NULL, true                  \
    }

#define CLAUDE_SHARED "CLAUDE.md,rules,skills,agents,commands,output-styles,agent-memory"
#define CLAUDE_FILES "{" CLAUDE_SHARED ",projects}"
#define CODEX_FILES                                                                                \
    "{AGENTS.md,AGENTS.override.md,memories,memories_v2,memories*.sqlite,skills,sessions,"         \
    "archived_sessions}"
#define HERMES_FILES "{,profiles/*/}{memories,SOUL.md,skills,state.db}"
/* With a folder `state`, the whole is taken: its databases also hold the transcripts. */
#define OPENCLAW_FILES                                                                             \
    "{state/..,workspace*/{MEMORY,SOUL}.md,agents/*/{agent/"                                       \
    "openclaw-agent.sqlite,sessions},memory/*.sqlite,skills}"
#define CREWAI_FILES "{long_term_memory_storage.db,latest_kickoff_task_outputs.db}"
#define EDITOR_SETTINGS ".config/{Code,Code - Insiders,VSCodium,Cursor,Windsurf}/User/"
#define MCP_FILE "node_modules/@modelcontextprotocol/server-memory/dist/memory.{jsonl,json}"
#define MCP_FORMATS "mcp-memory graph"
#define MCP_SETTING                                                                                \
    "(?:MEMORY_FILE_PATH[\"']?\\s*[:=]|--memory-path[\"']?[\\s,=-]+)\\s*[\"']?([^\"'\\n]+)"
#define CONTEXT_NAMES "\"(?:fileName|contextFileName)\"\\s*:\\s*(\\[[^\\]]*\\]|\"[^\"]*\")"
#define CODEX_NAMES "^\\s*project_doc_fallback_filenames\\s*=\\s*(\\[[^\\]]*\\])"
#define OPENCODE_NAMES "\"instructions\"\\s*:\\s*(\\[[^\\]]*\\])"
#define OPENCODE_FILES "{AGENTS.md,{agent,command,skill}{,s}}"
#define PI_FILES "SYSTEM.md,APPEND_SYSTEM.md,skills,prompts"
#define QWEN_FILES "QWEN.md,AGENTS.md,skills,agents,commands"
#define DATABASES "mem0 mem0-js langgraph openai-agents langchain-cache open-webui chroma"

static const mc_usual_place stores[] = {
    PLACE("Claude Code", "$CLAUDE_CONFIG_DIR", CLAUDE_FILES, NULL),
    PLACE("Claude Code", "~", ".claude/" CLAUDE_FILES, NULL),
    PLACE("Claude Code", "/", "etc/claude-code/CLAUDE.md", NULL),
    SETTING("Claude Code", "~", ".claude/settings.json", NULL,
            "\"autoMemoryDirectory\"\\s*:\\s*\"([^\"]+)"),
    PLACE("claude-mem", "$CLAUDE_MEM_DATA_DIR", "claude-mem.db", NULL),
    PLACE("claude-mem", "~", ".claude-mem/{claude-mem.db,{chroma,vector-db}/chroma.sqlite3}", NULL),
    PLACE("OpenClaw", "$OPENCLAW_STATE_DIR", OPENCLAW_FILES, NULL),
    PLACE("OpenClaw", "$OPENCLAW_HOME", "{.openclaw,.openclaw-*}/" OPENCLAW_FILES, NULL),
    PLACE("OpenClaw", "~", "{.openclaw,.openclaw-*}/" OPENCLAW_FILES, NULL),
    PLACE("OpenClaw", "$OPENCLAW_WORKSPACE_DIR", "{MEMORY,SOUL}.md", NULL),
    SETTING("OpenClaw", "~", "{.openclaw,.openclaw-*}/openclaw.json", NULL,
            "\\bworkspace\"?\\s*:\\s*[\"']([~/][^\"']+)"),
    PLACE("Codex", "$CODEX_HOME", CODEX_FILES, NULL),
    PLACE("Codex", "~", ".codex/" CODEX_FILES, NULL),
    PLACE("Hermes", "$HERMES_HOME", HERMES_FILES, NULL),
    PLACE("Hermes", "~", ".hermes/" HERMES_FILES, NULL),
    PLACE("AGENTS.md", "..", "{AGENTS.md,AGENTS.override.md,.agents/skills}", NULL),
    PLACE("AGENTS.md", "~", ".agents/skills", NULL),
    PLACE("Claude Code", "..",
          "{CLAUDE.md,CLAUDE.local.md,.claude/{" CLAUDE_SHARED ",agent-memory-local}}", NULL),
    PLACE("Codex", "..", ".codex/skills", NULL),
    PLACE("Hermes", "..", "{.hermes.md,HERMES.md}", NULL),
    PLACE("Gemini CLI", "~", ".gemini/{GEMINI.md,skills,extensions/*/GEMINI.md,tmp/*/memory}",
          NULL),
    PLACE("Gemini CLI", "..", "{GEMINI.md,.gemini/{GEMINI.md,skills}}", NULL),
    NAMES("Gemini CLI", "~", ".gemini/settings.json", CONTEXT_NAMES, "{,.gemini/}"),
    NAMES("Gemini CLI", "..", ".gemini/settings.json", CONTEXT_NAMES, ""),
    PLACE("Qwen Code", "~", ".qwen/{" QWEN_FILES ",extensions/*/QWEN.md,projects/*/memory}", NULL),
    PLACE("Qwen Code", "..", "{QWEN.md,.qwen/{" QWEN_FILES ",memory}}", NULL),
    NAMES("Qwen Code", "~", ".qwen/settings.json", CONTEXT_NAMES, "{,.qwen/}"),
    NAMES("Qwen Code", "..", ".qwen/settings.json", CONTEXT_NAMES, ""),
    NAMES("Codex", "$CODEX_HOME", "config.toml", CODEX_NAMES, ""),
    NAMES("Codex", "~", ".codex/config.toml", CODEX_NAMES, ""),
    NAMES("Codex", "..", ".codex/config.toml", CODEX_NAMES, ""),
    PLACE("opencode", "$XDG_CONFIG_HOME", "opencode/" OPENCODE_FILES, NULL),
    PLACE("opencode", "~", ".config/opencode/" OPENCODE_FILES, NULL),
    PLACE("opencode", "..", ".opencode/" OPENCODE_FILES, NULL),
    NAMES("opencode", "~", ".config/opencode/opencode.json{,c}", OPENCODE_NAMES, ""),
    NAMES("opencode", "..", "opencode.json{,c}", OPENCODE_NAMES, ""),
    NAMES("opencode", "..", ".opencode/opencode.json{,c}", OPENCODE_NAMES, ""),
    PLACE("pi", "~", ".pi/agent/{AGENTS.md," PI_FILES "}", NULL),
    PLACE("pi", "..", ".pi/{" PI_FILES "}", NULL),
    PLACE("aider", "..", "CONVENTIONS.md", NULL),
    PLACE("Cursor", "~", ".cursor/rules", NULL),
    PLACE("Cursor", "..", "{.cursorrules,.cursor/rules}", NULL),
    PLACE("Windsurf", "~", ".codeium/windsurf/memories/*.md", NULL),
    PLACE("Windsurf", "..", "{.windsurfrules,.windsurf/{rules,workflows}}", NULL),
    PLACE("Copilot", "~",
          "{.copilot/{copilot-instructions.md,instructions,skills}," EDITOR_SETTINGS "prompts}",
          NULL),
    PLACE("Copilot", "..", ".github/{copilot-instructions.md,instructions,agents,prompts,skills}",
          NULL),
    PLACE("Cline", "~", "{Documents/,}Cline/{Rules,Workflows}", NULL),
    PLACE("Cline", "..", "{.clinerules,.roorules,.roo/rules*,.kilocode/rules}", NULL),
    PLACE("memory bank", "..", "{memory-bank,cline_docs}", NULL),
    PLACE("Serena", "~", ".serena/memories", NULL),
    PLACE("Serena", "..", ".serena/memories", NULL),
    PLACE("CrewAI", "$CREWAI_STORAGE_DIR", "{" CREWAI_FILES ",chroma.sqlite3}", NULL),
    PLACE("CrewAI", "~", ".local/share/*/" CREWAI_FILES, NULL),
    PLACE("CrewAI", "~", ".local/share/*/{,knowledge/,{short_term,entities}/*/}chroma.sqlite3",
          "chroma"),
    PLACE("CrewAI", ".", "{,db/}" CREWAI_FILES, NULL),
    SETTING("MCP memory server", "~",
            "{.claude.json,.config/Claude/claude_desktop_config.json,.cursor/mcp.json,.gemini/"
            "settings.json,"
            ".codeium/windsurf/mcp_config.json,.copilot/mcp-config.json,.codex/config.toml,.hermes/"
            "config.yaml,"
            ".openclaw/openclaw.json," EDITOR_SETTINGS
            "{mcp.json,settings.json,globalStorage/*/settings/*mcp_settings.json}}",
            MCP_FORMATS, MCP_SETTING),
    SETTING("MCP memory server", "..",
            "{.mcp.json,{.cursor,.vscode,.roo}/mcp.json,.gemini/settings.json,.codex/config.toml}",
            MCP_FORMATS, MCP_SETTING),
    PLACE("Anthropic memory tool", ".", "{memories,memory/memories}", "memory-tool"),
    PLACE("Mem0", "$MEM0_DIR", "*.db", "mem0 mem0-js"),
    PLACE("Mem0", "~", ".mem0/*.db", "mem0 mem0-js"),
    PLACE("Mem0", "/", "tmp/{qdrant/collection/*/storage.sqlite,chroma/chroma.sqlite3}", "mem0"),
    PLACE("MCP memory server", "$MEMORY_FILE_PATH", "", MCP_FORMATS),
    PLACE("MCP memory server", ".", "{memory.jsonl,memory.json," MCP_FILE "}", MCP_FORMATS),
    PLACE("MCP memory server", "~", ".npm/_npx/*/" MCP_FILE, "mcp-memory"),
    PLACE("MCP memory server", "/", "usr/{lib,local/lib}/" MCP_FILE, "mcp-memory"),
    PLACE("Open WebUI", "$DATA_DIR", "webui.db", "open-webui"),
    PLACE("Open WebUI", "~", "{.open-webui,open-webui/backend/data}/webui.db", "open-webui"),
    PLACE("Open WebUI", "/", "{app/backend/data,var/lib/docker/volumes/open-webui/_data}/webui.db",
          "open-webui"),
    PLACE("application", ".", "{,data/}{*.db,*.sqlite,*.sqlite3,.langchain.db}", DATABASES),
    PLACE("Chroma", ".", "{*,.chroma,data/*}/chroma.sqlite3", "chroma mem0"),
    PLACE("Qdrant", ".", "*/collection/*/storage.sqlite", "qdrant mem0"),
    PLACE("LlamaIndex", ".", "*/docstore.json", "llamaindex"),
    PLACE("Redis", ".", "dump.rdb", "redis-rdb"),
    PLACE("Redis", "/", "var/lib/{redis,valkey}/dump.rdb", "redis-rdb"),
    {0},
};

#define FOLDER_AS_KEY "\"(/[^\"]+)\"\\s*:"

static const mc_usual_place projects[] = {
    SETTING("Claude Code", "~", ".claude.json", NULL, FOLDER_AS_KEY),
    SETTING("Claude Code", "$CLAUDE_CONFIG_DIR", ".claude.json", NULL, FOLDER_AS_KEY),
    SETTING("Claude Code", "~", ".claude/history.jsonl", NULL, "\"project\"\\s*:\\s*\"(/[^\"]+)"),
    SETTING("Codex", "~", ".codex/config.toml", NULL, "^\\[projects\\.[\"'](/[^\"']+)"),
    SETTING("Codex", "$CODEX_HOME", "config.toml", NULL, "^\\[projects\\.[\"'](/[^\"']+)"),
    SETTING("Gemini CLI", "~", ".gemini/{projects,trustedFolders}.json", NULL, FOLDER_AS_KEY),
    SETTING("Serena", "~", ".serena/serena_config.yml", NULL, "^\\s*- [\"']?(/[^\"'\\n]+)"),
    SETTING("editors", "~", EDITOR_SETTINGS "workspaceStorage/*/workspace.json", NULL,
            "\"folder\"\\s*:\\s*\"(file://[^\"]+)"),
    LOGGED("Claude Code", "~", ".claude/projects/*/*.jsonl"),
    LOGGED("Claude Code", "$CLAUDE_CONFIG_DIR", "projects/*/*.jsonl"),
    LOGGED("Codex", "~", ".codex/sessions/*/*/*/*.jsonl"),
    LOGGED("Codex", "$CODEX_HOME", "sessions/*/*/*/*.jsonl"),
    /* Last, so that they are sought in all the others. */
    PLACE("Claude Code", ".", ".claude/worktrees/*", NULL),
    SETTING("git", ".", ".git/worktrees/*/gitdir", NULL, "^(/.+)/\\.git$"),
    {0},
};

const mc_usual_places mc_places = {.stores = stores, .projects = projects};
