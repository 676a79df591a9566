/* Every version of every record, packed for a trace as a node each. Private to lib/trace. */
#pragma once
#include "analyze/vectors.h"
#include "archive/snapshot/resolve.h"
#include "base/intmap.h"
#include "os/big_arena.h"
#include "trace/trace.h"

#define MC_NO_NODE UINT32_MAX

/* What snapshots say of a version. */
typedef struct {
    uint32_t previous, next; /* the record's other texts, or MC_NO_NODE */
    mc_time written;         /* the earliest that its store has claimed for this text */
    mc_time after, by;       /* it came after the one snapshot, and by the other */
    unsigned snapshot;       /* the last that holds it */
} mc_life;

typedef struct {
    const mc_record *base; /* has its store, file, path and container */
    const uint8_t *packed; /* the rest */
    /* Its words as analyze/terms.h has them, in order; then its identifiers and their sites. */
    const uint32_t *terms;
    uint32_t word_count, term_count;
    uint64_t identity, text;       /* hashes */
    uint32_t id, session;          /* mc_name_hash() */
    mc_life *life;                 /* NULL if snapshots add nothing */
    struct mc_trace_hit *hit;      /* NULL until the trace comes by */
    int32_t minute;                /* mc_minute_of() mc_record_written() */
    bool present : 1, cleared : 1; /* `cleared`: judged innocent or trusted */
    bool is_copy : 1, has_parents : 1, has_vector : 1;
    bool is_new : 1;     /* the latest snapshot read all its store, and no snapshot has it */
    bool is_message : 1; /* of a transcript, and no copy */
    bool has_borrowed_time : 1;
    bool corrected : 1; /* a repair wrote this text, so only the text can speak against it */
} mc_vertex;

typedef struct {
    GPtrArray *pages; /* of nodes, which never move */
    uint32_t size;
    mc_events *events;
    mc_big_arena *big_arena; /* for nodes and their lives */
    mc_big_arena *terms;     /* and vectors, which passes go over in order */
    mc_big_arena *strings;   /* for `packed`, which few nodes are ever asked for */
    GPtrArray *bases;
    uint64_t base_hash;
    mc_text text;
    GArray *scratch;
    struct mc_known_term *known;
} mc_graph;

enum { MC_NODES_PER_PAGE = 1 << 10 };

mc_graph *mc_graph_new(void);
void mc_graph_free(mc_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_graph, mc_graph_free)

static inline mc_vertex *mc_graph_node(const mc_graph *graph, uint32_t index)
{
    mc_vertex *page = graph->pages->pdata[index / MC_NODES_PER_PAGE];
    return &page[index % MC_NODES_PER_PAGE];
}

/* Gives back the memory of those terms and strings that a file holds too. They stay readable. */
void mc_graph_let_go(const mc_graph *graph);

/* mc_graph_node() for a pass over the terms or strings of all nodes in order, which would otherwise
 * wait for memory at each, and end with all of them in memory. */
static inline mc_vertex *mc_graph_next(const mc_graph *graph, uint32_t index)
{
    enum { AHEAD = 12, TERMS_PER_LINE = 16, HELD = 1 << 16 };
    if (index % HELD == 0)
        mc_graph_let_go(graph);
    if (index + AHEAD < graph->size) {
        const mc_vertex *ahead = mc_graph_node(graph, index + AHEAD);
        __builtin_prefetch(ahead->terms);
        __builtin_prefetch(ahead->terms + MIN(ahead->term_count, TERMS_PER_LINE));
        __builtin_prefetch(ahead->terms + ahead->term_count);
    }
    return mc_graph_node(graph, index);
}

/* Returns the new node's index. */
uint32_t mc_graph_add(mc_graph *graph, const mc_record *record);
/* A new last node, to be filled in. */
mc_vertex *mc_graph_append(mc_graph *graph);
/* What mc_vertex.base is for this record. */
const mc_record *mc_graph_base(mc_graph *graph, const mc_record *record);
/* Sets the hashes that are good for this process only. The node's base is the latest. */
void mc_graph_hash_names(const mc_graph *graph, mc_vertex *node, const mc_record *record);

/* Adds the records and logs of each store of `feed`, offering each record to `selector` unless that
 * is NULL. With an archive in `options`, a store's records are followed by the versions that only
 * snapshots and backups hold. */
bool mc_graph_read(mc_graph *graph, mc_feed *feed, const mc_trace_options *options,
                   mc_selector *selector, GError **error);
/* Then adds the events that the messages among them show; `mc_event.message` is a node + 1. */
void mc_graph_read_transcripts(mc_graph *graph);
/* Then sets `corrected`. */
bool mc_graph_read_corrections(mc_graph *graph, mc_archive *archive, GError **error);

/* Its strings are lent by the graph. */
mc_record mc_vertex_record(const mc_vertex *node);
size_t mc_vertex_packed_size(const mc_vertex *node);

/* It follows the terms. NULL if the node has none. */
static inline const mc_vector *mc_vertex_vector(const mc_vertex *node)
{
    return node->has_vector ? (const void *)(node->terms + node->term_count) : NULL;
}
/* What mc_vertex.identity is for this record. */
uint64_t mc_graph_identity(const mc_record *record);

/* The term by which an identifier's hash, or that of its site, is held. */
static inline uint32_t mc_identifier_term(uint64_t hash)
{
    return ((uint32_t)(hash >> 32) | 2) & ~1u;
}

/* When the record says that its text was last written, or MC_TIME_NONE. */
static inline mc_time mc_record_written(const mc_record *record)
{
    return MAX(record->created, record->updated);
}

#define MC_NO_MINUTE INT32_MIN

static inline int32_t mc_minute_of(mc_time time)
{
    return (int32_t)CLAMP(time / MC_MINUTE, MC_NO_MINUTE, INT32_MAX);
}
