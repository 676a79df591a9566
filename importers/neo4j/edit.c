/* A repair is one transaction. Each row is locked, and compared with what the plan saw, before it
 * is changed. Values go as parameters, never in a statement. */
#include "base/fault.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/rows.h"
#include "importers/neo4j/properties.h"
#include "importers/neo4j/server.h"
#include "store/table/cells.h"

static const mc_value *end_of(const mc_value *cells, const char *side)
{
    mc_value_each (cell, cells) {
        if (mc_str_has_prefix(cell->name, mc_str_of(side)))
            return cell;
    }
    return NULL;
}

/* The property that a row's key repeats must stay as it is. */
static bool keeps_key(const mc_value *before, const mc_value *after)
{
    g_autofree char *property = mc_neo4j_key_property(mc_value_get_str(before, MC_GRAPH_KEY));
    const mc_value *was = property ? mc_value_get(before, property) : NULL;
    return !was || mc_value_same(was, mc_value_get(after, property));
}

/* The cells before the properties say what a row is, and where. */
static bool is_in_place(const mc_value *before, const mc_value *after)
{
    const char *const names[] = {MC_GRAPH_KEY, MC_GRAPH_LABELS, MC_GRAPH_OUT, MC_GRAPH_IN, "uuid"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const mc_value *cell = end_of(before, names[i]);
        if (cell && !mc_value_same(cell, mc_value_find(after, cell->name)))
            return false;
    }
    return keeps_key(before, after);
}

bool mc_neo4j_can_change(mc_database *database G_GNUC_UNUSED, const mc_row_change *change,
                         GError **error)
{
    const char *table = change->table->name.ptr;
    if (change->after && !mc_cell_is_types(change->after->last))
        return mc_fail(error, MC_ERROR_CONFLICT, "the property of %s that it belongs in is gone",
                       table);
    if (change->before && change->after)
        return is_in_place(change->before, change->after) ||
               mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the key, labels or ends of a row of %s cannot be changed; quarantine the "
                       "whole record",
                       table);
    if (mc_neo4j_has_passing_key(change->before ?: change->after))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "a row of %s, or a node at its end, has no uuid or other unique key, so it "
                       "could not be put back; give them a property uuid, or correct the text "
                       "with 'memcase quarantine REF --replace-with TEXT'",
                       table);
    return true;
}

typedef struct {
    const mc_row_change *change;
    mc_arena *arena;
    size_t rows, same;
} outcome;

static bool note_row(const mc_value *row, void *data, GError **error G_GNUC_UNUSED)
{
    outcome *o = data;
    const mc_value *cells =
        o->change->before ? mc_neo4j_cells(o->change->table, row, o->arena) : NULL;
    o->rows++;
    o->same += cells && mc_cells_hold(cells, o->change->before);
    return true;
}

static void append_creation(GString *text, const mc_row_change *change, mc_arena *arena)
{
    const mc_value *out = end_of(change->after, MC_GRAPH_OUT),
                   *in = end_of(change->after, MC_GRAPH_IN);
    if (mc_graph_is_link(change->table->name) && out && in) {
        mc_neo4j_match_node(text, mc_str_skip(out->name, strlen(MC_GRAPH_OUT)), "a", out->text);
        mc_neo4j_match_node(text, mc_str_skip(in->name, strlen(MC_GRAPH_IN)), "b", in->text);
        mc_cypher_append_name(g_string_append(text, " CREATE (a)-[n:"),
                              mc_graph_word(change->table->name));
        g_string_append(text, "]->(b)");
    } else {
        g_string_append(text, "CREATE (n");
        mc_value_each (label, mc_json_open(end_of(change->after, MC_GRAPH_LABELS), arena))
            mc_cypher_append_name(g_string_append_c(text, ':'), label->text);
        g_string_append_c(text, ')');
    }
    g_string_append(text, " SET n = $properties RETURN 1");
}

static GString *parameters_of(const mc_row_change *change)
{
    const mc_value *row = change->before ?: change->after;
    GString *parameters = g_string_new(NULL);
    mc_json_begin_object(parameters, NULL);
    mc_typed_put_string(parameters, "n", mc_value_str(end_of(row, MC_GRAPH_KEY)));
    if (end_of(row, MC_GRAPH_OUT) && end_of(row, MC_GRAPH_IN)) {
        mc_typed_put_string(parameters, "a", end_of(row, MC_GRAPH_OUT)->text);
        mc_typed_put_string(parameters, "b", end_of(row, MC_GRAPH_IN)->text);
    }
    if (change->after)
        mc_properties_put(parameters, "properties", change->after, change->before);
    mc_json_end_object(parameters);
    return parameters;
}

/* A node is not detached: if it has gained a relationship meanwhile, the commit fails. */
static bool make(const mc_neo4j *neo4j, const mc_row_change *change, GError **error)
{
    mc_cypher *cypher = neo4j->cypher;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) parameters = parameters_of(change), look = g_string_new(NULL),
                       act = g_string_new(NULL);
    mc_str table = change->table->name,
           key = mc_value_str(end_of(change->before ?: change->after, MC_GRAPH_KEY));
    mc_neo4j_match(look, table, key);
    g_string_append(look, " SET n.`memcase lock` = true REMOVE n.`memcase lock`");
    mc_neo4j_return(look, neo4j, change->table, true);
    outcome seen = {.change = change, .arena = arena}, made = seen;
    if (!mc_cypher_run(cypher,
                       &(mc_cypher_statement){look->str, parameters->str, note_row, &seen, NULL},
                       error))
        return false;
    if (seen.rows != !!change->before || seen.same != seen.rows)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "its row of %s has just been changed, or another has its key", table.ptr);
    if (change->before) {
        mc_neo4j_match(act, table, key);
        g_string_append(act,
                        change->after ? " SET n += $properties RETURN 1" : " DELETE n RETURN 1");
    } else {
        append_creation(act, change, arena);
    }
    return mc_cypher_run(cypher,
                         &(mc_cypher_statement){act->str, parameters->str, note_row, &made, NULL},
                         error) &&
           (made.rows == 1 ||
            mc_fail(error, MC_ERROR_CONFLICT,
                    "a node at the end of its row of %s is gone, or another has its key",
                    table.ptr));
}

/* A table that has only just been added knows no foreign keys, so the order is ours. */
typedef enum { LINKS_GO, NODES, LINKS_COME, TURNS } turn;

static turn turn_of(const mc_row_change *change)
{
    return !mc_graph_is_link(change->table->name) ? NODES : change->after ? LINKS_COME : LINKS_GO;
}

bool mc_neo4j_change(mc_database *database, const mc_row_change *changes, size_t count,
                     size_t circle G_GNUC_UNUSED, GError **error)
{
    mc_cypher *cypher = ((mc_neo4j *)database)->cypher;
    if (!mc_cypher_begin(cypher, error))
        return false;
    for (turn now = 0; now < TURNS; now++) {
        for (const mc_row_change *change = changes; change < changes + count; change++) {
            if (turn_of(change) == now && !(mc_neo4j_can_change(database, change, error) &&
                                            make((mc_neo4j *)database, change, error)))
                return change->record &&
                       mc_fail_in(error, "record %s", MC_RECORD_REF(change->record));
        }
    }
    return mc_cypher_commit(cypher, error) && mc_fault_point("note the commit", error);
}
