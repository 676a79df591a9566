/* The tables of one checkpointer. SQLite's keeps a thread's whole state in each row of
 * `checkpoints`. PostgreSQL's keeps only plain values there, and each version of any other channel
 * once, in `checkpoint_blobs`. */
#pragma once
#include "importers/langgraph/langgraph.h"

#define MC_LANGGRAPH_STATE "channel_values"

typedef struct {
    mc_database *database;
    const mc_table *checkpoints, *writes, *blobs; /* any may be NULL */
    bool for_each_row;                            /* see mc_row_index */
} mc_langgraph_saver;

/* The one in the same schema as `table`. */
mc_langgraph_saver mc_langgraph_saver_beside(mc_database *database, const mc_table *table);

/* Gives the rows of `table`, which may be NULL, that have the cells of the object `key`. */
bool mc_langgraph_saver_rows(const mc_langgraph_saver *saver, const mc_table *table,
                             const mc_value *key, mc_row_fn take, void *data, GError **error);

/* Orders the versions of a channel, which are numbers with or without leading zeros. */
int mc_langgraph_compare_versions(mc_str a, mc_str b);

/* Sets `*place` to the row that holds a saved item. */
bool mc_langgraph_locate(mc_database *database, const mc_record *record, const mc_value *saved,
                         mc_arena *arena, mc_part_place *place, GError **error);
