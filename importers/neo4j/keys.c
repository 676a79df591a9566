/* Asks the server which properties are keys, and which nodes could not be put back. */
#include "importers/neo4j/properties.h"
#include "importers/neo4j/server.h"
#include "store/fields.h"

#define PLAIN " IS :: STRING NOT NULL | INTEGER NOT NULL"

/* A key names its property, so that it can be matched once the last such node is gone. That
 * name is escaped as in a URL. */
static char *prefix_for(mc_str property)
{
    g_autofree char *name = mc_str_dup(property), *escaped = g_uri_escape_string(name, NULL, FALSE);
    return g_strconcat(MC_GRAPH_NAMED, escaped, "=", NULL);
}

static void add_key(mc_neo4j *neo4j, mc_str label, mc_str property)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autofree char *prefix = prefix_for(property);
    mc_cypher_append_name(name, property);
    mc_cypher_append_name(g_string_append(neo4j->node_keys, " WHEN x:"), label);
    g_string_append_printf(neo4j->node_keys, " AND x.%s" PLAIN " THEN '%s' + toString(x.%s)",
                           name->str, prefix, name->str);
}

static mc_str text_at(const mc_value *row, size_t index)
{
    return mc_value_str(mc_typed_value(mc_value_at(row, index)));
}

static bool note_constraint(const mc_value *row, void *neo4j, GError **error G_GNUC_UNUSED)
{
    /* A key must hold no record text. */
    if (mc_fields_classify(text_at(row, 1)) != MC_FIELD_TEXT)
        add_key(neo4j, text_at(row, 0), text_at(row, 1));
    return true;
}

static bool note_found(const mc_value *row G_GNUC_UNUSED, void *found, GError **error G_GNUC_UNUSED)
{
    *(bool *)found = true;
    return true;
}

static bool add_id(mc_neo4j *neo4j, const mc_table *table, GError **error)
{
    if (mc_graph_is_link(table->name) || !mc_graph_word(table->name).len ||
        !mc_table_column(table, MC_STR("id")))
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    mc_neo4j_match_node(text, table->name, "n", MC_STR_NONE);
    g_string_append(text,
                    " AND n.id" PLAIN " WITH count(n) AS nodes, count(DISTINCT toString(n.id))"
                    " AS ids WHERE nodes = ids RETURN 1");
    bool is_unique = false;
    if (!mc_cypher_run(
            neo4j->cypher,
            &(mc_cypher_statement){.text = text->str, .take = note_found, .data = &is_unique},
            error))
        return false;
    if (is_unique)
        add_key(neo4j, mc_graph_word(table->name), MC_STR("id"));
    return true;
}

bool mc_neo4j_find_keys(mc_neo4j *neo4j, GError **error)
{
    const GPtrArray *tables = neo4j->base.schema->tables;
    for (guint i = 0; i < tables->len; i++) {
        if (!add_id(neo4j, tables->pdata[i], error))
            return false;
    }
    mc_cypher_statement constraints = {
        .text = "SHOW CONSTRAINTS YIELD type, entityType, labelsOrTypes, properties"
                " WHERE entityType = 'NODE' AND size(properties) = 1 AND properties <> ['uuid']"
                " AND (type CONTAINS 'UNIQUENESS' OR type = 'NODE_KEY')"
                " RETURN labelsOrTypes[0] AS label, properties[0] AS name ORDER BY label, name",
        .take = note_constraint,
        .data = neo4j};
    /* A user who may only read is not shown them. */
    g_autoptr(GError) refusal = NULL;
    if (mc_cypher_run(neo4j->cypher, &constraints, &refusal) || refusal->code != MC_ERROR_IO)
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

static uint64_t node_hash(mc_str table, mc_str key)
{
    return mc_hash_chain(mc_hash(table), mc_hash(key));
}

static bool note_tied(const mc_value *row, void *tied, GError **error G_GNUC_UNUSED)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_tally_add(tied, node_hash(mc_neo4j_node_table(row->first, arena), text_at(row, 1)));
    return true;
}

static bool find_tied(mc_neo4j *neo4j, GError **error)
{
    g_autoptr(GString) text = g_string_new("MATCH (a)-[n]-(b) WHERE ");
    mc_neo4j_append_key(text, neo4j, "n", false);
    mc_neo4j_append_key(g_string_append(text, " STARTS WITH '" MC_GRAPH_PASSING "' OR "), neo4j,
                        "b", true);
    g_string_append(text, " STARTS WITH '" MC_GRAPH_PASSING "' WITH DISTINCT a RETURN labels(a), ");
    mc_neo4j_append_key(text, neo4j, "a", true);
    neo4j->tied = mc_tally_new();
    return mc_cypher_run(
        neo4j->cypher,
        &(mc_cypher_statement){.text = text->str, .take = note_tied, .data = neo4j->tied}, error);
}

bool mc_neo4j_must_stay(mc_database *database, const mc_row *row, bool *stays, GError **error)
{
    mc_neo4j *neo4j = (mc_neo4j *)database;
    if (!neo4j->tied && !find_tied(neo4j, error))
        return false;
    *stays |= mc_neo4j_has_passing_key(row->cells) ||
              mc_tally_get(neo4j->tied,
                           node_hash(row->table->name, mc_value_get_str(row->cells, MC_GRAPH_KEY)));
    return true;
}
