/* The records of one thread, from its blobs as they are met. Every checkpoint repeats the whole
 * state, so an item of the latest is live, and each of its other appearances is a copy. */
#pragma once
#include "importers/langgraph/saver.h"

/* One blob of one row. */
typedef struct {
    const mc_table *table;
    mc_str column, type;
    mc_str checkpoint;
    mc_str task; /* of a write, as is `idx` */
    const mc_value *idx;
    mc_str channel; /* of a write or a row of `checkpoint_blobs` */
    mc_str version; /* of the latter */
    mc_time time;
    bool latest; /* it is, or belongs to, the thread's latest checkpoint */
} mc_langgraph_place;

typedef struct mc_langgraph_thread mc_langgraph_thread;

/* `beside` is one of the saver's tables. */
mc_langgraph_thread *mc_langgraph_thread_new(mc_tables *tables, const mc_table *beside, mc_str id,
                                             mc_str ns);
void mc_langgraph_thread_free(mc_langgraph_thread *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_langgraph_thread, mc_langgraph_thread_free)

/* Notes a part of the latest state. All of those come before anything is emitted. */
void mc_langgraph_thread_note(mc_langgraph_thread *thread, const mc_value *value, mc_str path,
                              const mc_langgraph_place *at);
/* Takes a checkpoint's metadata, which may be NULL, for what is emitted from now on. */
void mc_langgraph_thread_enter(mc_langgraph_thread *thread, const mc_value *metadata);
/* Emits the items of `value`, which lies at `path` in its blob. */
bool mc_langgraph_thread_emit(mc_langgraph_thread *thread, const mc_value *value, mc_str path,
                              const mc_langgraph_place *at, GError **error);
