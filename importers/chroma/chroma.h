/* Chroma's files, for its own importer and for those of products that keep their vectors in it. */
#pragma once
#include "importers/kit/sqlite_store.h"

#define MC_CHROMA_DOCUMENT "chroma:document"

/* Fills a record from an entry's or a queue row's metadata, which has the document among it.
 * `record` has its state, and as its id the entry's. It may be made a copy of something else. */
typedef void (*mc_chroma_take_fn)(mc_reader *reader, mc_str collection, const mc_value *metadata,
                                  mc_record *record, void *data);
/* The one for Chroma used directly. */
void mc_chroma_take(mc_reader *reader, mc_str collection, const mc_value *metadata,
                    mc_record *record, void *data);

bool mc_chroma_recognise(const mc_source *source);
/* Claims the vector folders beside the database `source`, and not the database itself. */
void mc_chroma_claim(mc_store *store, const mc_source *source);
/* The store's Chroma database, or NULL. None of its files may be open, or they lose their locks. */
const mc_file *mc_chroma_file(const mc_store *store);

/* Reads the collections in the order of their names. */
bool mc_chroma_read(mc_reader *reader, const mc_file *file, mc_chroma_take_fn take, void *data,
                    GError **error);

/* The saved entry that `record` is, or NULL if it is anything else. */
const mc_value *mc_chroma_saved(const mc_record *record, mc_arena *arena);

/* Appends what `record` would be with `changes` among its metadata, and with `vector` unless that
 * is unknown. Members of `changes` that the entry lacks are left out. The first is the new text,
 * which also replaces the old one under any other name. */
bool mc_chroma_change(const mc_record *record, const mc_value *changes, mc_str vector,
                      GString *native, GError **error);

/* Hooks for a store of SQLite files, of which one may be Chroma's. */
mc_database *mc_chroma_open_database(const mc_store *store, const mc_file *file, bool to_change,
                                     GError **error);
bool mc_chroma_can_apply(const mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_chroma_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_chroma_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error);
bool mc_chroma_reindex(mc_store *store, GError **error);
void mc_chroma_guard(mc_guards *guards, const mc_file *file);

#define MC_CHROMA_HOOKS                                                                            \
    .file_engine = &mc_sqlite_files, .open_database = mc_chroma_open_database,                     \
    .can_apply = mc_chroma_can_apply, .apply = mc_chroma_apply, .reindex = mc_chroma_reindex,      \
    .derived_places =                                                                              \
        "embeddings. embeddings_queue. embedding_fulltext_search. max_seq_id. "                    \
        "embedding_metadata.id embedding_metadata.bool embedding_metadata_array.key "              \
        "embedding_metadata_array.id "                                                             \
        "embedding_metadata_array.bool /header.bin /data_level0.bin /length.bin "                  \
        "/link_lists.bin /index_metadata.pickle"
