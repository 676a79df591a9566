/* LangGraph's threads that have lost their messages. Their checkpoints are then no records, so no
 * read gives them, yet the thread's id may name a person. */
#pragma once
#include "store/importer.h"

typedef struct {
    bool (*is_wanted)(mc_str thread, void *data);
    /* Whether a notice that has an owner may go with its thread. */
    bool (*may_go)(const mc_record *notice, void *data);
    void *data;
} mc_thread_choice;

/* The set of the ids, as mc_str, of the chosen threads in which no record is left. It is empty for
 * a store that cannot be read whole or has no such tables. */
GHashTable *mc_threads_emptied(mc_store *store, const mc_thread_choice *choice, GError **error);

/* Gives `sink` each row of those threads as an MC_RECORD_DEPENDENT, whose session is its thread. */
bool mc_threads_each_row(mc_store *store, GHashTable *threads, mc_sink sink, void *data,
                         GError **error);
