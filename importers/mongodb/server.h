/* One database of a MongoDB server, as an engine of store/table. Needs libmongoc. */
#pragma once
#include "importers/mongodb/library.h"
#include "importers/mongodb/rules.h"

/* The `own` of each table is the mc_value of its collection's options. */
typedef struct {
    mc_database base;
    mongoc_client_t *client;
    mongoc_database_t *database;
} mc_mongo;

mc_database *mc_mongo_open(const mc_store *store, const mc_file *file, bool to_change,
                           GError **error);

/* Sets `error` from libmongoc's, notes whether the connection is lost, and returns false. */
bool mc_mongo_fail(mc_mongo *mongo, const bson_error_t *failure, GError **error);

/* Runs `command`, and frees it. */
bool mc_mongo_run(mc_mongo *mongo, bson_t *command, GError **error);

/* For mc_engine. */
bool mc_mongo_can_change(mc_database *database, const mc_row_change *change, GError **error);
bool mc_mongo_change(mc_database *database, const mc_row_change *changes, size_t count,
                     size_t circle, GError **error);

extern const mc_server_freezer mc_mongo_freezer;
