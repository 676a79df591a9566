/* libmongoc is loaded only once a server is named. As it loads, it starts TLS and SASL and makes a
 * file of shared memory, which no other command should pay for, or fail by. */
#pragma once
#include "base/error.h"

#include <mongoc/mongoc.h>

/* clang-format off */
#define MC_MONGOC_FUNCTIONS(EACH) \
    EACH(client_destroy) \
    EACH(client_get_default_database) \
    EACH(client_new_from_uri_with_error) \
    EACH(client_set_error_api) \
    EACH(collection_delete_one) \
    EACH(collection_destroy) \
    EACH(collection_find_with_opts) \
    EACH(collection_insert_one) \
    EACH(collection_replace_one) \
    EACH(cursor_destroy) \
    EACH(cursor_error) \
    EACH(cursor_next) \
    EACH(database_destroy) \
    EACH(database_find_collections_with_opts) \
    EACH(database_get_collection) \
    EACH(database_get_name) \
    EACH(database_write_command_with_opts) \
    EACH(init) \
    EACH(log_set_handler) \
    EACH(uri_destroy) \
    EACH(uri_get_database) \
    EACH(uri_get_username) \
    EACH(uri_new_with_error) \
    EACH(uri_set_option_as_int32) \
    EACH(uri_set_password)
/* clang-format on */

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared
#define MC_MONGOC_MEMBER(name) __typeof__(mongoc_##name) *name;
typedef struct {
    MC_MONGOC_FUNCTIONS(MC_MONGOC_MEMBER)
} mc_mongoc_functions;

/* mc_mongoc.x is mongoc_x(), once mc_mongoc_load() has succeeded. */
extern mc_mongoc_functions mc_mongoc;
bool mc_mongoc_load(GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bson_t, bson_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_uri_t, mc_mongoc.uri_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_cursor_t, mc_mongoc.cursor_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_collection_t, mc_mongoc.collection_destroy)
