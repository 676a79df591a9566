#include "importers/neo4j/graph.h"
#include "importers/kit/payload.h"

/* A label that could be taken for a table of another kind is written after a colon. */
mc_str mc_graph_node_table(const mc_value *labels, mc_arena *arena)
{
    mc_str first = MC_STR("");
    bool is_graphitis = false;
    mc_value_each (label, labels) {
        bool is_known = mc_is_one_of(label->text, "Community Entity Episodic Saga");
        if (!first.len ||
            (is_known == is_graphitis ? mc_str_compare(label->text, first) < 0 : is_known)) {
            first = label->text;
            is_graphitis = is_known;
        }
    }
    bool is_plain = first.len && *first.ptr != '[' && *first.ptr != ':';
    return is_plain ? first : mc_arena_printf(arena, ":%.*s", (int)first.len, first.ptr ?: "");
}

mc_str mc_graph_link_table(mc_str type, mc_arena *arena)
{
    return mc_arena_printf(arena, "[%.*s]", (int)type.len, type.ptr ?: "");
}

bool mc_graph_is_link(mc_str table)
{
    return table.len > 1 && *table.ptr == '[';
}

mc_str mc_graph_word(mc_str table)
{
    if (mc_graph_is_link(table))
        return (mc_str){table.ptr + 1, table.len - 2};
    return mc_str_skip(table, mc_str_has_prefix(table, MC_STR(":")));
}

static mc_str end_name(const char *side, mc_str nodes, mc_arena *arena)
{
    return mc_arena_printf(arena, "%s%.*s", side, (int)nodes.len, nodes.ptr);
}

void mc_graph_declare_end(mc_schema *schema, mc_table *link, const char *side, mc_str nodes)
{
    guint known = link->columns->len;
    const mc_column *column =
        mc_table_add_column(schema, link, end_name(side, nodes, schema->arena));
    if (link->columns->len == known)
        return;
    mc_declared_key *key = mc_schema_declare_key(schema, link);
    key->parent = mc_documents_table(schema, nodes, MC_GRAPH_KEY)->name;
    key->on_delete = MC_ON_DELETE_CASCADE;
    g_array_append_vals(key->columns, &column->name, 1);
}

void mc_graph_add_end(mc_value *cells, const char *side, mc_str nodes, mc_str key, mc_arena *arena)
{
    mc_value_add(cells, end_name(side, nodes, arena), mc_value_new_string(arena, key));
}
