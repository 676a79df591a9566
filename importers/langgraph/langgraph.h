/* LangGraph's store and checkpointer, on any engine. They may share one database. */
#pragma once
#include "format/rows.h"
#include "importers/kit/tables.h"

/* A whole row of checkpoints or writes, from any of its savers. */
extern const mc_layout mc_layout_langgraph_blobs;

/* An mc_product_read_fn, for the tables `store` and `store_vectors`. */
bool mc_langgraph_read_stores(mc_tables *tables, GError **error);

/* The same for a checkpointer's tables. A record is one item of a thread's state: a message, an
 * element of another list, or a single value. */
bool mc_langgraph_read_threads(mc_tables *tables, GError **error);

/* The name of an item's saved row, which has:
 *   thread_id, checkpoint_ns
 *   checkpoint_id    null for whichever is the thread's latest
 *   task_id, idx     for a row of `writes`
 *   column, type     which of the row's blobs, and how it is encoded
 *   path             the names that lead to it, joined by MC_LANGGRAPH_STEP
 *   listed           whether it is one element of the list at that path
 *   bytes            the item as it is encoded
 * and, but for the tables of SQLite's saver:
 *   table            that it lies in
 *   channel, version for a row of `checkpoint_blobs`; a null version is the latest */
#define MC_LANGGRAPH_ITEM "item"
#define MC_LANGGRAPH_STEP '\x1f'

extern const mc_cell_parts mc_langgraph_thread_items;

/* Parses a blob of the given `type`, with each node's `raw` bytes. NULL without an error if the
 * type is one that holds nothing. */
const mc_value *mc_langgraph_decode(mc_str type, mc_str blob, mc_arena *arena, GError **error);
/* The value inside the snapshot of a delta channel; otherwise `value`. */
const mc_value *mc_langgraph_unwrap(const mc_value *value);

typedef struct {
    const mc_value *value;
    mc_str path;
    int64_t index; /* in its list, or -1 */
    mc_str id;     /* a message's own, if it has one */
    mc_str text, other_text, kind, source;
    bool is_paired;
} mc_langgraph_item;

/* Appends each item with text in `value`, which lies at `path`, going `depth` names further in. */
void mc_langgraph_items(const mc_value *value, mc_str path, int depth, mc_arena *arena,
                        GArray *items);
