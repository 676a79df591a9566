#include "importers/table.h"
#include "importers/frameworks/hints.h"
#include "importers/kit/tables.h"
#include "importers/langgraph/langgraph.h"
#include "importers/mem0/mem0.h"
#include "importers/neo4j/graph.h"
#include "importers/open_webui.h"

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
    ROW(strands) \
    ROW(faiss) \
    ROW(mcp_memory) \
    ROW(graph) \
    ROW(graph_json) \
    ROW(claude_code) \
    ROW(claude_md) \
    ROW(claude_mem) \
    ROW(codex) \
    ROW(codex_skills) \
    ROW(agents_md) \
    ROW(gemini_md) \
    ROW(memory_tool) \
    ROW(openclaw) \
    ROW(hermes) \
    ROW(redis_rdb) \
    ROW(redis_aof) \
    ROW(sql_dump) \
    ROW(pg_archive) \
    ROW(mongodump) \
    ROW(mongoexport) \
    ROW(mongodb) \
    ROW(neo4j) \
    ROW(graphiti_export) \
    ROW(mariadb) \
    ROW(postgres) \
    ROW(redis) \
    ROW(qdrant_server) \
    ROW(connector) \
    ROW(claude_transcript) \
    ROW(codex_state) \
    ROW(codex_transcript) \
    ROW(openclaw_transcript) \
    ROW(openclaw_database_transcript) \
    ROW(hermes_transcript) \
    ROW(events) \
    ROW(otlp) \
    ROW(sqlite) \
    ROW(lmdb) \
    ROW(jsonl) \
    ROW(json) \
    ROW(csv) \
    ROW(yaml) \
    ROW(xml) \
    ROW(msgpack) \
    ROW(markdown) \
    ROW(unread)

/* A row for each layout of a table: ROW(x) stands for `mc_layout_x`. The first that fits wins. */
#define LAYOUTS(ROW) \
    ROW(mem0_vectors) \
    ROW(mem0_history) \
    ROW(mem0_js_history) \
    ROW(mem0_messages) \
    ROW(qdrant_points) \
    ROW(langgraph_store) \
    ROW(langgraph_js_store) \
    ROW(langgraph_vectors) \
    ROW(langgraph_js_vectors) \
    ROW(langgraph_blobs) \
    ROW(agent_messages) \
    ROW(llm_cache) \
    ROW(webui_memory)
/* clang-format on */

#define DECLARE_IMPORTER(name) extern const mc_importer mc_importer_##name;
#define DECLARE_LAYOUT(name) extern const mc_layout mc_layout_##name;
#define IMPORTER(name) &mc_importer_##name,
#define LAYOUT(name) &mc_layout_##name,

IMPORTERS(DECLARE_IMPORTER)
LAYOUTS(DECLARE_LAYOUT)

const mc_importer *const mc_importer_table[] = {IMPORTERS(IMPORTER) NULL};

const mc_table_products mc_all_products = {
    .layouts = (const mc_layout *const[]){LAYOUTS(LAYOUT) NULL},
    .readers = (const mc_product_read_fn[]){mc_open_webui_pass_over_secrets, mc_mem0_read_tables,
                                            mc_langgraph_read_stores, mc_langgraph_read_threads,
                                            mc_graphiti_read, NULL},
    .parts = (const mc_cell_parts *const[]){&mc_langgraph_thread_items, NULL},
    .hints = (const mc_table_hint *const[]){mc_hints_mastra, mc_hints_adk, mc_hints_agno,
                                            mc_hints_hindsight, NULL},
};
