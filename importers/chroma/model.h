/* What a Chroma store holds, as Chroma would see it.
 *
 * Each write goes to a queue, from which two segments of its collection apply it in their own time:
 * one keeps documents and metadata in tables, the other vectors in a folder. So the present state
 * is a segment's with the queue's later rows laid over it. */
#pragma once
#include "format/hnsw.h"
#include "importers/chroma/chroma.h"
#include "importers/kit/queries.h"

/* The tables that saved rows are named for. An entry and a vector are not saved as they lie, since
 * they move between the queue, the tables and the index while they stay the same. */
#define MC_CHROMA_ENTRY "entry"
#define MC_CHROMA_VECTOR "vector"
#define MC_CHROMA_QUEUE "embeddings_queue"
#define MC_CHROMA_FTS "embedding_fulltext_search"

/* Whether a queue row holds more than a vector, and so is a copy in its own right. */
#define MC_CHROMA_CARRIES "(coalesce(metadata, '') NOT IN ('', '{}', 'null'))"

typedef enum { MC_CHROMA_ADD, MC_CHROMA_UPDATE, MC_CHROMA_UPSERT, MC_CHROMA_DELETE } mc_chroma_op;

typedef struct mc_chroma_write mc_chroma_write;
struct mc_chroma_write {
    int64_t seq;
    mc_chroma_op op;
    bool has_vector, carries;
    mc_str id;
    mc_chroma_write *later; /* to the same id */
};

typedef struct {
    mc_str name, id, topic;
    mc_str table_segment, vector_segment;
    int64_t table_seq, vector_seq; /* the last write that each has applied; 0 for none */
    int64_t dimensions;            /* 0 until it has a vector */
    bool cosine;
    bool dropped;      /* only rows that it left behind remain */
    GPtrArray *writes; /* of mc_chroma_write, in order */
} mc_chroma_collection;

typedef struct {
    mc_queries queries;
    char *folder;
    bool has_arrays, has_booleans, seq_is_blob;
    int64_t last_seq; /* the greatest that any table knows of */
    GPtrArray *collections;
    bool only_reading;   /* set by the caller */
    sqlite3_stmt *ahead; /* stands at the metadata of the entry after the one last loaded */
    mc_arena *arena;
} mc_chroma;

bool mc_chroma_version_known(mc_sqlite *sqlite);

mc_chroma *mc_chroma_open(mc_sqlite *sqlite, const mc_file *file, GError **error);
void mc_chroma_free(mc_chroma *chroma);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_chroma, mc_chroma_free)

/* Sees that there is a collection of this name, making a dropped one if the name is a UUID, as
 * theirs are. Fails with MC_ERROR_NOT_FOUND. */
bool mc_chroma_expect(mc_chroma *chroma, mc_str name, GError **error);

/* An id that the queue mentions. */
typedef struct {
    mc_chroma_write *first, *last;
    bool pending;       /* the tables lack some of its writes */
    bool indexed;       /* the vector segment has it, or will */
    int64_t vector_seq; /* the queue row with its vector, or 0 if that is in the index */
    int64_t spare_seq;  /* the last with any vector of it, for when the index has been lost */
    /* For the reader: */
    bool seen, live;
    uint64_t text_hash;
    mc_str tenant, owner;
} mc_chroma_queued;

/* One collection, with its index open. */
typedef struct {
    mc_chroma *chroma;
    mc_chroma_collection *collection;
    mc_hnsw *index; /* NULL if it is damaged, and `damage` says how */
    GError *damage;
    GHashTable *queued; /* of mc_chroma_queued by id */
} mc_chroma_view;

mc_chroma_view mc_chroma_view_of(mc_chroma *chroma, mc_chroma_collection *collection);
void mc_chroma_view_clear(mc_chroma_view *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_chroma_view, mc_chroma_view_clear)

typedef struct {
    mc_str id, created;
    int64_t rowid;      /* -1 while it is only in the queue */
    mc_value *metadata; /* sorted by name; NULL if there is no such entry */
} mc_chroma_entry;

/* Completes an entry whose `id`, `created` and `rowid` are as in the table `embeddings`. */
bool mc_chroma_load(mc_chroma_view *view, mc_chroma_entry *entry, mc_arena *arena, GError **error);
/* The same, given only its `id`. */
bool mc_chroma_find(mc_chroma_view *view, mc_chroma_entry *entry, mc_arena *arena, GError **error);

bool mc_chroma_is_indexed(const mc_chroma_view *view, mc_str id);
/* Unknown, perhaps without an error, if it has been lost. */
mc_str mc_chroma_vector(mc_chroma_view *view, mc_str id, mc_arena *arena, GError **error);
/* The vector, if any, that an empty index would get from the queue rows that carry metadata. */
mc_str mc_chroma_carried_vector(mc_chroma_view *view, mc_str id, mc_arena *arena, GError **error);
