/* An append-only file, or those that a manifest lists, being replayed. Private to format/rdb. */
#pragma once
#include "format/rdb/keyspace.h"

typedef struct {
    mc_rdb_keyspace *space;
    GPtrArray *paths; /* of the parts that a manifest lists, in order; empty for a single file */
    GPtrArray *files; /* the parts, or the single file */
    bool has_base;    /* the first starts with a snapshot */
    guint next;       /* the file whose commands are being read */
    uint64_t offset;
    bool in_transaction;
    mc_arena *arena; /* of one command */
    GArray *words;
} mc_rdb_log;

/* `file` stands at its start, before and after. */
mc_rdb_form mc_rdb_form_of_file(FILE *file);

/* `file` is borrowed. Damage is no failure: it is the keyspace's `error`. */
mc_rdb_log *mc_rdb_log_open(FILE *file);
void mc_rdb_log_free(mc_rdb_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_rdb_log, mc_rdb_log_free)

/* Replays one command. False once there is none. */
bool mc_rdb_log_step(mc_rdb_log *log);

/* As mc_rdb_rewrite(). */
bool mc_rdb_log_rewrite(FILE *in, mc_draft *out, mc_rdb_filter filter, void *data, GError **error);
