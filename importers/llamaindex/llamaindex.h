/* LlamaIndex's default stores: JSON files of maps, over which one node is spread. */
#pragma once
#include "format/textfile.h"
#include "store/importer.h"

#define MC_LLAMA_DOCSTORE "docstore.json"
#define MC_LLAMA_INDEXES "index_store.json"
#define MC_LLAMA_VECTORS "vector_store.json"

#define MC_LLAMA_NODES "docstore/data"
#define MC_LLAMA_HASHES "docstore/metadata"
#define MC_LLAMA_DOCUMENTS "docstore/ref_doc_info"
#define MC_LLAMA_EMBEDDINGS "embedding_dict"

/* An object keyed by node id, or a list of ids. */
typedef struct {
    char *name; /* unique in the store */
    const mc_file *file;
    const mc_value *value;
    GHashTable *members; /* of mc_value, by id */
    mc_splices *splices;
    /* An index is JSON inside a string of its file. Its `splices` are its own. */
    const mc_value *string;
    mc_textfile *text;
} mc_llama_map;

typedef struct {
    mc_arena *arena;
    GPtrArray *texts; /* of mc_textfile, the docstore's first */
    GPtrArray *maps;
    char *other_index; /* the type of an index that we cannot edit, if there is one */
} mc_llama;

/* With `reader`, a damaged file other than the docstore is reported and left out. */
mc_llama *mc_llama_open(const mc_store *store, mc_reader *reader, GError **error);
void mc_llama_free(mc_llama *llama);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_llama, mc_llama_free)

mc_llama_map *mc_llama_map_named(const mc_llama *llama, mc_str name);
/* `map` may be NULL. */
const mc_value *mc_llama_member(const mc_llama_map *map, mc_str id);

/* A record's native bytes are saved rows named for their maps, each with `id` and `json`. One more,
 * MC_LLAMA_DOCUMENTS, has the `id`, `metadata` and `hash` of the document that the node is of. */
bool mc_llama_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_llama_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error);
