#include "importers/table.h"

/* A row for each importer: ROW(x) stands for `mc_importer_x`. */
/* clang-format off */
#define IMPORTERS(ROW) \
    ROW(mem0) \
    ROW(mem0_js) \
    ROW(qdrant) \
    ROW(chroma) \
    ROW(open_webui) \
    ROW(langgraph) \
    ROW(langchain_cache) \
    ROW(openai_agents) \
    ROW(llamaindex) \
    ROW(mcp_memory) \
    ROW(claude_code) \
    ROW(claude_md) \
    ROW(agents_md) \
    ROW(memory_tool) \
    ROW(openclaw) \
    ROW(redis_rdb) \
    ROW(sql_dump) \
    ROW(postgres) \
    ROW(redis) \
    ROW(qdrant_server) \
    ROW(events) \
    ROW(otlp) \
    ROW(sqlite) \
    ROW(lmdb) \
    ROW(jsonl) \
    ROW(json) \
    ROW(csv) \
    ROW(markdown)

/* clang-format on */

#define DECLARE(name) extern const mc_importer mc_importer_##name;
#define LIST(name) &mc_importer_##name,

IMPORTERS(DECLARE)

const mc_importer *const mc_importer_table[] = {IMPORTERS(LIST) NULL};
