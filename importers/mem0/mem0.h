/* Mem0 keeps each memory as a payload in some vector store, and beside that a SQLite file with
 * the history of every memory and the last messages of every user. */
#pragma once
#include "importers/kit/tables.h"

/* Mem0 keeps an id for its telemetry in a collection of this name. */
#define MC_MEM0_TELEMETRY "mem0migrations"

extern const mc_layout mc_layout_mem0_vectors, mc_layout_qdrant_points, mc_layout_mem0_history,
    mc_layout_mem0_js_history, mc_layout_mem0_messages;

/* Fills `record` from a memory's or an entity's payload. False if it is neither. */
bool mc_mem0_take(mc_reader *reader, const mc_value *payload, mc_record *record);
/* The same for a point of Qdrant's, whoever wrote it, with its key and vector. */
void mc_mem0_take_point(mc_reader *reader, const mc_value *point, mc_record *record);
/* The ids of the memories that an entity was found in; NULL for anything else. */
const mc_value *mc_mem0_linked(const mc_value *payload, mc_arena *arena);
/* The members of a payload that change with its text; the text itself is first. */
mc_value *mc_mem0_changes(mc_str text, mc_arena *arena);
/* One name for the user, agent and run of a payload, or of a message that has been taken. */
mc_str mc_mem0_scope(const mc_value *payload, mc_arena *arena);

/* Ties history, messages and entities to their memories. */
typedef struct mc_mem0_links mc_mem0_links;

/* `history` is the database that may have the messages, or NULL. Without `has_memories`, those lie
 * elsewhere. */
mc_mem0_links *mc_mem0_links_new(mc_reader *reader, mc_database *history, bool has_memories);
void mc_mem0_links_free(mc_mem0_links *links);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_mem0_links, mc_mem0_links_free)

/* Notes a live memory, or ties anything else. Memories must come first, and messages last. */
void mc_mem0_link(mc_mem0_links *links, const mc_value *payload, mc_record *record);
/* The same as an mc_table_job.finish, whose data is the links. */
bool mc_mem0_link_row(mc_reader *reader, const mc_value *payload, mc_record *record,
                      GString *native, void *links, GError **error);

/* An mc_product_read_fn, for Mem0's tables in any one database. */
bool mc_mem0_read_tables(mc_tables *tables, GError **error);
