/* Neo4j's Query API, with its typed JSON, in which each value is {"$type": ..., "_value": ...}. */
#pragma once
#include "format/value.h"
#include "store/store.h"

typedef struct mc_cypher mc_cypher;

/* Connects to nothing yet. */
mc_cypher *mc_cypher_new(const mc_store *store, GError **error);
/* A transaction that is still open is rolled back. */
void mc_cypher_free(mc_cypher *cypher);

/* `row` is an array, which lives in the statement's arena. Other statements may run meanwhile. */
typedef bool (*mc_cypher_row_fn)(const mc_value *row, void *data, GError **error);

typedef struct {
    const char *text;
    const char *parameters; /* optional: an object of typed JSON */
    mc_cypher_row_fn take;  /* optional */
    void *data;
    mc_arena *arena; /* optional; is reset before each row */
} mc_cypher_statement;

/* Streams the rows. MC_ERROR_IO says that the server cannot be used any more. */
bool mc_cypher_run(mc_cypher *cypher, const mc_cypher_statement *statement, GError **error);

/* All statements between these two are one transaction. */
bool mc_cypher_begin(mc_cypher *cypher, GError **error);
bool mc_cypher_commit(mc_cypher *cypher, GError **error);

/* Appends a label, a type or a property's name, so that it can be nothing else. */
void mc_cypher_append_name(GString *out, mc_str name);
