/* LangGraph's SQLite store and checkpointer, which may share one file. */
#pragma once
#include "importers/kit/layout.h"
#include "importers/kit/queries.h"

/* A whole row of checkpoints or writes, from any of its savers. */
extern const mc_layout mc_layout_langgraph_blobs;

/* Reads the tables `store` and `store_vectors`. */
bool mc_langgraph_read_store(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                             GError **error);

/* Reads the tables `checkpoints` and `writes`. A record is one item of a thread's state: a message,
 * an element of another list, or a single value. */
bool mc_langgraph_read_threads(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                               GError **error);

/* The name of an item's saved row, which has:
 *   thread_id, checkpoint_ns
 *   checkpoint_id    null for whichever is the thread's latest
 *   task_id, idx     for a row of `writes`
 *   column, type     which of the row's blobs, and how it is encoded
 *   path             the names that lead to it, joined by MC_LANGGRAPH_STEP
 *   listed           whether it is one element of the list at that path
 *   bytes            the item as it is encoded */
#define MC_LANGGRAPH_ITEM "item"
#define MC_LANGGRAPH_STEP '\x1f'

/* Whether `record` is such an item. */
bool mc_langgraph_is_item(const mc_record *record);
bool mc_langgraph_edit_item(mc_queries *queries, const mc_edit *edit, GError **error);
bool mc_langgraph_reword_item(const mc_record *record, mc_str text, GString *native,
                              GError **error);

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
} mc_langgraph_item;

/* Appends each item with text in `value`, which lies at `path`, going `depth` names further in. */
void mc_langgraph_items(const mc_value *value, mc_str path, int depth, mc_arena *arena,
                        GArray *items);
