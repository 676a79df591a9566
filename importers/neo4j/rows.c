#include "format/json_out.h"
#include "importers/neo4j/properties.h"
#include "importers/neo4j/server.h"

static bool is_passing(mc_str key)
{
    return mc_str_has_prefix(key, MC_STR(MC_GRAPH_PASSING));
}

void mc_neo4j_append_key(GString *text, const mc_neo4j *neo4j, const char *variable, bool is_node)
{
    g_string_append_printf(text, "CASE WHEN %s.uuid IS :: STRING NOT NULL THEN %s.uuid ELSE ",
                           variable, variable);
    if (is_node && neo4j->node_keys->len)
        g_string_append_printf(
            text, "[x IN [%s] | CASE%s ELSE '" MC_GRAPH_PASSING "' + elementId(x) END][0] END",
            variable, neo4j->node_keys->str);
    else
        g_string_append_printf(text, "'" MC_GRAPH_PASSING "' + elementId(%s) END", variable);
}

char *mc_neo4j_key_property(mc_str key)
{
    const char *sign =
        mc_str_has_prefix(key, MC_STR(MC_GRAPH_NAMED)) ? memchr(key.ptr, '=', key.len) : NULL;
    return sign ? g_uri_unescape_segment(key.ptr + strlen(MC_GRAPH_NAMED), sign, NULL) : NULL;
}

void mc_neo4j_append_key_test(GString *text, const char *variable, mc_str key)
{
    g_autofree char *property = mc_neo4j_key_property(key);
    if (property) {
        size_t start = (size_t)(mc_str_find(key, MC_STR("=")) + 1 - key.ptr);
        g_string_append_printf(text, " AND %s.", variable);
        mc_cypher_append_name(text, mc_str_of(property));
        g_string_append_printf(text,
                               " IN [substring($%s, %zu)] + [i IN [toInteger(substring($%s, %zu))]"
                               " WHERE toString(i) = substring($%s, %zu)]",
                               variable, start, variable, start, variable, start);
    } else if (is_passing(key)) {
        g_string_append_printf(text, " AND elementId(%s) = substring($%s, 1)", variable, variable);
    } else if (key.ptr) {
        g_string_append_printf(text, " AND %s.uuid = $%s", variable, variable);
    }
}

bool mc_neo4j_has_passing_key(const mc_value *cells)
{
    mc_value_each (cell, cells) {
        if ((mc_str_is(cell->name, MC_GRAPH_KEY) ||
             mc_str_has_prefix(cell->name, MC_STR(MC_GRAPH_OUT)) ||
             mc_str_has_prefix(cell->name, MC_STR(MC_GRAPH_IN))) &&
            is_passing(mc_value_str(cell)))
            return true;
    }
    return false;
}

void mc_neo4j_match_node(GString *text, mc_str table, const char *name, mc_str key)
{
    mc_str label = mc_graph_word(table);
    g_string_append_printf(text, " MATCH (%s", name);
    if (label.len)
        mc_cypher_append_name(g_string_append_c(text, ':'), label);
    g_string_append_printf(text, label.len ? ") WHERE true" : ") WHERE labels(%s) = []", name);
    mc_neo4j_append_key_test(text, name, key);
}

void mc_neo4j_match(GString *text, mc_str table, mc_str key)
{
    if (!mc_graph_is_link(table)) {
        mc_neo4j_match_node(text, table, "n", key);
        return;
    }
    mc_cypher_append_name(g_string_append(text, " MATCH (a)-[n:"), mc_graph_word(table));
    mc_neo4j_append_key_test(g_string_append(text, "]->(b) WHERE true"), "n", key);
}

/* Embeddings are most of a graph's bytes. */
static void append_properties(GString *text, const mc_table *table, bool with_vectors)
{
    g_string_append(text, "n{.*");
    for (guint i = 0; !with_vectors && i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (!mc_str_find(column->name, MC_STR("embedding")) || *column->name.ptr == '$')
            continue;
        g_autoptr(GString) name = g_string_new(NULL);
        mc_cypher_append_name(name, column->name);
        g_string_append_printf(text,
                               ", %s: CASE WHEN n.%s IS :: LIST<FLOAT> THEN null ELSE n.%s END",
                               name->str, name->str, name->str);
    }
    g_string_append_c(text, '}');
}

void mc_neo4j_return(GString *text, const mc_neo4j *neo4j, const mc_table *table, bool with_vectors)
{
    bool is_link = mc_graph_is_link(table->name);
    mc_neo4j_append_key(g_string_append(text, " RETURN "), neo4j, "n", !is_link);
    append_properties(g_string_append(text, ", "), table, with_vectors);
    if (!is_link) {
        g_string_append(text, ", labels(n)");
        return;
    }
    mc_neo4j_append_key(g_string_append(text, ", labels(a), "), neo4j, "a", true);
    mc_neo4j_append_key(g_string_append(text, ", labels(b), "), neo4j, "b", true);
}

static int compare_texts(const void *a, const void *b)
{
    return mc_str_compare(*(const mc_str *)a, *(const mc_str *)b);
}

static mc_value *sorted_labels(const mc_value *typed, mc_arena *arena)
{
    const mc_value *list = mc_typed_value(typed);
    mc_str *texts = mc_arena_alloc(arena, ((list ? list->count : 0) + 1) * sizeof *texts);
    size_t count = 0;
    mc_value_each (label, list)
        texts[count++] = mc_value_str(mc_typed_value(label));
    qsort(texts, count, sizeof *texts, compare_texts);
    mc_value *labels = mc_value_new(arena, MC_VALUE_ARRAY);
    for (size_t i = 0; i < count; i++)
        mc_value_add(labels, MC_STR_NONE, mc_value_new_string(arena, texts[i]));
    return labels;
}

mc_str mc_neo4j_node_table(const mc_value *labels, mc_arena *arena)
{
    return mc_graph_node_table(sorted_labels(labels, arena), arena);
}

static mc_str text_at(const mc_value *row, size_t index)
{
    return mc_value_str(mc_typed_value(mc_value_at(row, index)));
}

mc_value *mc_neo4j_cells(const mc_table *table, const mc_value *row, mc_arena *arena)
{
    enum { KEY, PROPERTIES, LABELS, OUT_KEY, IN_LABELS, IN_KEY };
    mc_value *cells = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(cells, MC_GRAPH_KEY, text_at(row, KEY), arena);
    const mc_value *labels = sorted_labels(mc_value_at(row, LABELS), arena);
    mc_str nodes = mc_graph_node_table(labels, arena);
    if (mc_graph_is_link(table->name)) {
        mc_graph_add_end(cells, MC_GRAPH_OUT, nodes, text_at(row, OUT_KEY), arena);
        mc_graph_add_end(cells, MC_GRAPH_IN,
                         mc_neo4j_node_table(mc_value_at(row, IN_LABELS), arena),
                         text_at(row, IN_KEY), arena);
    } else if (mc_str_equal(nodes, table->name)) {
        g_autoptr(GString) json = g_string_new(NULL);
        mc_json_put_value(json, NULL, labels);
        mc_value_set(cells, MC_GRAPH_LABELS, mc_arena_copy(arena, mc_str_of_string(json)), arena);
    } else {
        return NULL;
    }
    mc_properties_add(cells, mc_value_at(row, PROPERTIES), arena);
    return cells;
}

typedef struct {
    const mc_table *table;
    const mc_row_query *query;
    bool stopped;
} scanning;

static bool give_row(const mc_value *found, void *data, GError **error)
{
    scanning *s = data;
    mc_row row = {s->table, mc_neo4j_cells(s->table, found, s->query->arena), -1, 0};
    s->stopped = row.cells && !s->query->take(&row, s->query->data, error);
    return !s->stopped;
}

bool mc_neo4j_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                   GError **error)
{
    mc_str key = mc_value_get_str(query->equal, MC_GRAPH_KEY);
    g_autoptr(GString) text = g_string_new(NULL), parameters = g_string_new(NULL);
    mc_neo4j_match(text, table->name, key);
    mc_neo4j_return(text, (mc_neo4j *)database, table,
                    !database->reader ||
                        database->reader->want & (MC_WANT_VECTOR | MC_WANT_NATIVE) ||
                        database->reader->store->sought);
    if (query->limit)
        g_string_append_printf(text, " LIMIT %" G_GUINT64_FORMAT, query->limit);
    mc_json_begin_object(parameters, NULL);
    if (key.ptr)
        mc_typed_put_string(parameters, "n", key);
    mc_json_end_object(parameters);
    scanning s = {.table = table, .query = query};
    GError *failure = NULL;
    if (mc_cypher_run(
            ((mc_neo4j *)database)->cypher,
            &(mc_cypher_statement){text->str, parameters->str, give_row, &s, query->arena},
            &failure))
        return true;
    if (failure) {
        database->lost |= !s.stopped && failure->code == MC_ERROR_IO;
        g_propagate_error(error, failure);
    }
    return false;
}
