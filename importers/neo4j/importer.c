/* A Neo4j server, through its HTTP API. */
#include "importers/kit/assign.h"
#include "importers/neo4j/properties.h"
#include "importers/neo4j/server.h"

static mc_table *add_table(mc_database *database, mc_str name)
{
    guint known = database->schema->tables->len;
    mc_table *table = mc_documents_table(database->schema, name, MC_GRAPH_KEY);
    if (database->schema->tables->len > known)
        table->number = known;
    ((mc_column *)table->key->pdata[0])->indexed = true;
    return table;
}

static void close_database(mc_database *database)
{
    mc_neo4j *neo4j = (mc_neo4j *)database;
    mc_cypher_free(neo4j->cypher);
    g_string_free(neo4j->node_keys, TRUE);
    mc_tally_free(neo4j->tied);
    mc_schema_free(database->schema);
    g_free(database);
}

/* The labels of a node, and for a relationship then its type and the labels of its other end. */
static bool note_kind(const mc_value *row, void *data, GError **error G_GNUC_UNUSED)
{
    mc_database *database = data;
    mc_arena *arena = database->schema->arena;
    mc_str nodes = add_table(database, mc_neo4j_node_table(row->first, arena))->name;
    if (row->count == 1)
        return true;
    mc_table *link = add_table(
        database, mc_graph_link_table(mc_value_str(mc_typed_value(mc_value_at(row, 1))), arena));
    mc_graph_declare_end(database->schema, link, MC_GRAPH_OUT, nodes);
    mc_graph_declare_end(database->schema, link, MC_GRAPH_IN,
                         mc_neo4j_node_table(mc_value_at(row, 2), arena));
    return true;
}

static bool sample_row(const mc_row *row, void *schema, GError **error G_GNUC_UNUSED)
{
    mc_documents_sample(schema, (mc_table *)row->table, row->cells);
    return true;
}

static bool read_schema(mc_neo4j *neo4j, GError **error)
{
    static const char *const kinds[] = {
        "MATCH (n) RETURN DISTINCT labels(n)",
        "MATCH (a)-[n]->(b) RETURN DISTINCT labels(a), type(n), labels(b)"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!mc_cypher_run(
                neo4j->cypher,
                &(mc_cypher_statement){.text = kinds[i], .take = note_kind, .data = neo4j}, error))
            return false;
    }
    mc_schema *schema = neo4j->base.schema;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_row_query sample = {
        .take = sample_row, .data = schema, .arena = arena, .limit = MC_DOCUMENTS_SAMPLED};
    for (guint i = 0; i < schema->tables->len; i++) {
        if (!mc_neo4j_rows(&neo4j->base, schema->tables->pdata[i], &sample, error))
            return false;
    }
    mc_schema_finish(schema);
    return mc_neo4j_find_keys(neo4j, error);
}

static mc_database *open_database(const mc_store *store, const mc_file *file G_GNUC_UNUSED,
                                  bool to_change G_GNUC_UNUSED, GError **error)
{
    static const mc_engine engine = {.rows = mc_neo4j_rows,
                                     .can_change = mc_neo4j_can_change,
                                     .change = mc_neo4j_change,
                                     .add_table = add_table,
                                     .must_stay = mc_neo4j_must_stay,
                                     .close = close_database,
                                     .remote = true};
    mc_cypher *cypher = mc_cypher_new(store, error);
    if (!cypher)
        return NULL;
    mc_neo4j *neo4j = g_new(mc_neo4j, 1);
    *neo4j = (mc_neo4j){.base = {.engine = &engine,
                                 .schema = mc_schema_new(MC_DIALECT_DOCUMENTS),
                                 .products = &mc_all_products},
                        .cypher = cypher,
                        .node_keys = g_string_new(NULL)};
    g_autoptr(mc_database) database = &neo4j->base;
    return read_schema(neo4j, error) ? g_steal_pointer(&database) : NULL;
}

/* The server spells doubles its own way, and a row must read back as it was planned. */
static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    if (vector.len && record->vector.len && !mc_str_find(record->native, record->vector))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the vector of %s is not stored as an embedding of 32-bit floats, and "
                       "cannot be replaced",
                       MC_RECORD_REF(record));
    /* A node that stays for want of a key loses all its prose, as a tool call does. */
    mc_record staying = *record;
    staying.is_paired |= record->is_positional;
    return mc_tables_reword(&staying, text, vector, native, error);
}

const mc_importer mc_importer_neo4j = {
    .name = "neo4j",
    /* Bolt's are known only to say what to write instead. */
    .schemes = "neo4j+https neo4j+http neo4j neo4j+s neo4j+ssc bolt bolt+s bolt+ssc",
    .password_variable = "NEO4J_PASSWORD",
    .read = mc_documents_read,
    .open_database = open_database,
    .apply = mc_tables_apply,
    .reword = reword,
    .assign = mc_tables_assign,
    .out_of_reach = "old values stay in the server's transaction logs, store files and indexes "
                    "until it reuses them",
};
