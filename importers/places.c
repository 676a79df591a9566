/* memcase-discover(1) has the same list. */
#include "importers/places.h"

#define CLAUDE_FILES "{CLAUDE.md,rules,projects/*/memory,agent-memory/*}"
#define OPENCLAW_FILES                                                                             \
    "{workspace*/{MEMORY,SOUL}.md,agents/*/agent/openclaw-agent.sqlite,memory/*.sqlite}"
#define MCP_FILE "node_modules/@modelcontextprotocol/server-memory/dist/memory.{jsonl,json}"
#define DATABASES "mem0 mem0-js langgraph openai-agents langchain-cache open-webui chroma"

const mc_usual_place mc_places[] = {
    {"Claude Code", "$CLAUDE_CONFIG_DIR", CLAUDE_FILES, NULL},
    {"Claude Code", "~", ".claude/" CLAUDE_FILES, NULL},
    {"Claude Code", "/", "etc/claude-code/CLAUDE.md", NULL},
    {"Claude Code", ".", "{CLAUDE.md,CLAUDE.local.md,.claude/{CLAUDE.md,rules,agent-memory/*}}",
     NULL},
    {"OpenClaw", "$OPENCLAW_STATE_DIR", OPENCLAW_FILES, NULL},
    {"OpenClaw", "~", ".openclaw/" OPENCLAW_FILES, NULL},
    {"AGENTS.md", ".", "AGENTS.md", NULL},
    {"AGENTS.md", "~", ".codex/AGENTS.md", NULL},
    {"Anthropic memory tool", ".", "{memories,memory/memories}", "memory-tool"},
    {"Mem0", "$MEM0_DIR", "*.db", "mem0 mem0-js"},
    {"Mem0", "~", ".mem0/*.db", "mem0 mem0-js"},
    {"Mem0", "/", "tmp/{qdrant/collection/*/storage.sqlite,chroma/chroma.sqlite3}", "mem0"},
    {"MCP memory server", "$MEMORY_FILE_PATH", "", "mcp-memory graph"},
    {"MCP memory server", ".", "{memory.jsonl,memory.json," MCP_FILE "}", "mcp-memory graph"},
    {"MCP memory server", "~", ".npm/_npx/*/" MCP_FILE, "mcp-memory"},
    {"MCP memory server", "/", "usr/{lib,local/lib}/" MCP_FILE, "mcp-memory"},
    {"Open WebUI", "$DATA_DIR", "webui.db", "open-webui"},
    {"Open WebUI", "~", "{.open-webui,open-webui/backend/data}/webui.db", "open-webui"},
    {"Open WebUI", "/", "{app/backend/data,var/lib/docker/volumes/open-webui/_data}/webui.db",
     "open-webui"},
    {"application", ".", "{,data/}{*.db,*.sqlite,*.sqlite3,.langchain.db}", DATABASES},
    {"Chroma", ".", "{*,.chroma,data/*}/chroma.sqlite3", "chroma mem0"},
    {"Qdrant", ".", "*/collection/*/storage.sqlite", "qdrant mem0"},
    {"LlamaIndex", ".", "*/docstore.json", "llamaindex"},
    {"Redis", ".", "dump.rdb", "redis-rdb"},
    {"Redis", "/", "var/lib/{redis,valkey}/dump.rdb", "redis-rdb"},
    {NULL, NULL, NULL, NULL},
};
