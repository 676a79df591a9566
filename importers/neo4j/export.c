/* Graphiti's graph as JSON: answers of Neo4j's Query API, or the lines of apoc.export.json. Any
 * other graph is plain JSON to us. */
#include "importers/kit/json_export.h"
#include "importers/neo4j/graph.h"

static mc_bid probe(const mc_source *source)
{
    mc_str text = mc_source_text(source);
    if (!mc_str_find(text, MC_STR("\"group_id\"")) || !mc_str_find(text, MC_STR("\"properties\"")))
        return MC_BID_NONE;
    g_autofree char *head = mc_str_dup(text);
    bool is_graph = g_regex_match_simple(
        "^[\\s[]*\\{\\s*(?:\"type\":\\s*\"(?:node|relationship)\"|"
        "\"data\":\\s*\\{\\s*\"fields\":[^]]*\\],\\s*\"values\":[\\s[]*\\{\\s*\"elementId\")",
        head, G_REGEX_RAW, 0);
    return is_graph && !mc_source_is_settled(source) ? MC_BID_LIKELY : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    mc_json_export_claim(store, source, "nodes", "relationships");
}

/* Until all are known, a document's `cells` are its element. */
static void add_element(mc_json_export *export, const mc_value *element, mc_json_document document)
{
    document.cells = (mc_value *)element;
    document.members = mc_value_get(element, "properties") ?: element;
    mc_json_export_add(export, &document);
}

static bool find_in_answer(mc_json_export *export, const mc_value *rows)
{
    bool is_known = mc_value_is(rows, MC_VALUE_ARRAY);
    mc_value_each (row, rows) {
        mc_value_each (element, row) {
            if (!mc_value_get(element, "elementId"))
                is_known &= element->type == MC_VALUE_NULL;
            else if (row->count == 1)
                add_element(export, element, (mc_json_document){.whole = row, .parent = rows});
            else
                add_element(export, element,
                            (mc_json_document){.whole = element, .leaves_null = true});
        }
    }
    return is_known;
}

static bool find(mc_json_export *export, const mc_file *file G_GNUC_UNUSED, const mc_value *value,
                 const mc_value *parent)
{
    if (!mc_value_get(value, "type") || !mc_value_get(value, "id"))
        return !mc_value_get(value, "errors") &&
               find_in_answer(export, mc_value_get(mc_value_get(value, "data"), "values"));
    add_element(export, value, (mc_json_document){.whole = value, .parent = parent});
    mc_value_each (end, value) {
        if (mc_str_is(end->name, "start") || mc_str_is(end->name, "end"))
            add_element(export, end, (mc_json_document){.parent = value});
    }
    return true;
}

static mc_str id_of(const mc_value *element)
{
    return mc_value_str(mc_value_get_either(element, "elementId", "id"));
}

static mc_str end_of(const mc_value *element, const char *answered, const char *exported)
{
    return mc_value_str(mc_value_get(element, answered)
                            ?: mc_value_get(mc_value_get(element, exported), "id"));
}

static bool is_link(const mc_value *element)
{
    return mc_value_get_either(element, "startNodeElementId", "start");
}

static void add_end(mc_schema *schema, const mc_json_document *link, const char *side,
                    const mc_json_document *node)
{
    if (!node)
        return;
    mc_graph_declare_end(schema, link->table, side, node->table->name);
    mc_graph_add_end(link->cells, side, node->table->name,
                     mc_value_get_str(node->cells, MC_GRAPH_KEY), schema->arena);
}

/* `seen` has the first of each node, or of each relationship. */
static void make_row(mc_schema *schema, mc_json_document *document, GHashTable *seen)
{
    mc_arena *arena = schema->arena;
    const mc_value *element = document->cells, *properties = mc_value_get(element, "properties");
    mc_str id = id_of(element), key = mc_value_get_str(properties, "uuid");
    const mc_json_document *first = g_hash_table_lookup(seen, &id);
    if (first) {
        document->is_echo = true;
        document->table = first->table;
        document->cells = first->cells;
        return;
    }
    g_hash_table_insert(seen, mc_str_key(id), document);
    mc_str table = is_link(element)
                       ? mc_graph_link_table(
                             mc_value_str(mc_value_get_either(element, "label", "type")), arena)
                       : mc_graph_node_table(mc_value_get(element, "labels"), arena);
    document->table = mc_documents_table(schema, table, MC_GRAPH_KEY);
    document->cells = mc_json_export_cells(properties, arena);
    mc_value_set(document->cells, MC_GRAPH_KEY,
                 key.len ? key : mc_arena_printf(arena, MC_GRAPH_PASSING "%.*s", MC_STR_ARG(id)),
                 arena);
}

/* A node's own line comes before what its relationships repeat of it. */
static void finish(mc_schema *schema, GArray *documents)
{
    g_autoptr(GHashTable) nodes = mc_str_table_new(NULL), links = mc_str_table_new(NULL);
    mc_json_document *all = (mc_json_document *)(void *)documents->data;
    for (int has_own = 1; has_own >= 0; has_own--) {
        for (guint i = 0; i < documents->len; i++) {
            if (!all[i].table && !is_link(all[i].cells) && !!all[i].whole == has_own)
                make_row(schema, &all[i], nodes);
        }
    }
    for (guint i = 0; i < documents->len; i++) {
        if (all[i].table)
            continue;
        mc_str out = end_of(all[i].cells, "startNodeElementId", "start"),
               in = end_of(all[i].cells, "endNodeElementId", "end");
        make_row(schema, &all[i], links);
        add_end(schema, &all[i], MC_GRAPH_OUT,
                all[i].is_echo ? NULL : g_hash_table_lookup(nodes, &out));
        add_end(schema, &all[i], MC_GRAPH_IN,
                all[i].is_echo ? NULL : g_hash_table_lookup(nodes, &in));
    }
}

static mc_database *open_database(const mc_store *store, const mc_file *file G_GNUC_UNUSED,
                                  bool to_change G_GNUC_UNUSED, GError **error)
{
    return mc_json_export_open(store, &(mc_json_export_kind){find, finish}, error);
}

static mc_fit fits(const mc_store *dump G_GNUC_UNUSED, const mc_store *server)
{
    return strcmp(server->format, "neo4j") == 0 ? MC_FIT_ENGINE : MC_FIT_NONE;
}

/* What an export has around the properties: ids that do not last, and what its other parts repeat.
 */
#define AROUND(at) at "elementId " at "id " at "type " at "label " at "start " at "end "

const mc_importer mc_importer_graphiti_export = {
    .name = "graphiti-export",
    .formerly = "json jsonl",
    .probe = probe,
    .claim = claim,
    .fits = fits,
    .read = mc_documents_read,
    .open_database = open_database,
    .apply = mc_tables_apply,
    .reword = mc_tables_reword,
    .derived_places = AROUND("") AROUND("[].") AROUND("data.values[][].") "bookmarks",
};
