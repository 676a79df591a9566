/* A trace in progress. Private to lib/trace. */
#pragma once
#include "archive/list/matcher.h"
#include "archive/list/verdict.h"
#include "store/authors.h"
#include "store/relation.h"
#include "text/matcher.h"
#include "trace/graph.h"

/* What the trace has made of a node. */
typedef struct mc_trace_hit mc_trace_hit;
struct mc_trace_hit {
    mc_vertex *node;
    mc_record record;
    bool confirmed, marked;
    bool is_text;   /* a text that the user gave, rather than a record */
    bool is_field;  /* see mc_lead */
    bool shares_id; /* with another record */
    bool masked;    /* its text holds a secret */
    guint rank;     /* of the start that it was confirmed from */

    mc_link link;    /* by which it was confirmed */
    mc_link offered; /* the best for review, if `best` is above 0 */
    unsigned links;
    mc_trace_hit *from;
    char *shared;
    mc_str near; /* its sentence that made the link; or unknown */
    float best, score;

    mc_text_span span;
    mc_str session;
    mc_lead *lead;

    mc_trace_hit *kin; /* for a start: the best link from another start's records, or NULL */
    float kinship;
    bool was_read; /* a transcript shows that it was loaded */
    mc_str entry_tool;
    const mc_incident *incident; /* of the confirmed, once mc_tracer_incidents() has run */
};

/* A session's first read of poison. */
typedef struct {
    mc_time time;
    mc_trace_hit *hit;
} mc_exposure;

/* How near a node comes in meaning to the nearest confirmed text. */
typedef struct {
    mc_str sentence;
    float score;
    mc_trace_hit *from; /* NULL if it is near none, or was not compared */
} mc_nearness;

typedef struct {
    mc_graph *graph;
    const mc_trace_options *options;
    mc_trace *trace;
    const mc_verdicts *verdicts; /* may be NULL */
    GPtrArray *reached;          /* of mc_trace_hit, which it owns */
    GPtrArray *confirmed;        /* the same, in the order of confirming */
    GHashTable *writes;          /* id -> GPtrArray of mc_event */
    mc_authors *authors;
    GHashTable *exposed; /* a session -> mc_exposure */
    mc_matcher *matcher; /* of the distinctive confirmed texts; an id is an index of `confirmed` */
    mc_intmap answered;  /* mc_twin_key() of each node that was judged innocent or trusted */
    mc_intmap harmless;  /* the hash of each sentence of those nodes, folded */
    mc_nearness *nearness; /* for each node; NULL unless meaning was compared */
    mc_text text;
} mc_tracer;

/* A GDestroyNotify for an mc_lead. */
void mc_lead_free(void *data);

/* The node's hit, which is made if need be. */
mc_trace_hit *mc_tracer_hit(mc_tracer *tracer, mc_vertex *node);
/* Does nothing to a node that is confirmed or cleared already. */
void mc_tracer_confirm(mc_tracer *tracer, mc_vertex *node, mc_link link, mc_trace_hit *from);
/* Notes a link for review, of a `strength` from 0 to 1. Returns whether it is the node's best. */
bool mc_tracer_offer(mc_tracer *tracer, mc_vertex *node, mc_link link, mc_trace_hit *from,
                     float strength);
void mc_tracer_blind_spot(mc_tracer *tracer, const char *kind, const char *why, ...)
    G_GNUC_PRINTF(3, 4);

/* The steps, in their order. */

/* Confirms all that certain links lead to. */
void mc_tracer_certain(mc_tracer *tracer);
/* Offers again what was cleared before a poison that it holds was known. */
void mc_tracer_outdated(mc_tracer *tracer);
/* Finds the sessions that read what is confirmed, their actions, and the blind spots of the logs.
 * The confirmed must have their leads. */
void mc_tracer_exposure(mc_tracer *tracer);
void mc_tracer_log_gaps(mc_tracer *tracer);
/* Offers what resembles the confirmed in words. */
void mc_tracer_wording(mc_tracer *tracer);
/* Offers what lineage, sessions and logs tie to the confirmed. */
void mc_tracer_circumstances(mc_tracer *tracer);
/* Offers what is near the confirmed by vector, and moves up the nearer of the other offers. */
void mc_tracer_vectors(mc_tracer *tracer);
/* The same by the language model, which `options` must have. */
bool mc_tracer_meaning(mc_tracer *tracer, GError **error);
/* Parts the confirmed into incidents. `judged` (mc_judgement) may be NULL. */
void mc_tracer_incidents(mc_tracer *tracer, const GPtrArray *judged);
/* Gives each lead its incident, and narrows `earliest` to the current ones. */
void mc_tracer_finish_incidents(mc_tracer *tracer);
/* Offers what else could carry the poison, and moves up the likelier of the other offers. */
bool mc_tracer_sweep(mc_tracer *tracer, GError **error);
/* Sets `near` for each offer that lacks it, and moves down those that a harmless sentence made. */
void mc_tracer_passages(mc_tracer *tracer);
/* Sets `repeats` and `twins` in the sorted leads, and drops those for review that have no text, or
 * that another verdict will answer or has answered. */
void mc_tracer_fold_repeats(mc_tracer *tracer);
/* Gives the leads for review their `context`. */
void mc_tracer_surround(mc_tracer *tracer, const mc_list_matcher *matcher);

/* Instead of all the steps: offers what was read before `options->call`. Fails as mc_call_find()
 * does. `verdicts` and `matcher` may be NULL. */
bool mc_tracer_before_call(mc_tracer *tracer, const mc_verdicts *verdicts,
                           const mc_list_matcher *matcher, GError **error);
/* With its secrets masked, and as yet no `session` or `carries`. */
mc_action *mc_action_new(const mc_event *event);

/* Equal for the nodes that one verdict covers. */
uint64_t mc_twin_key(mc_tracer *tracer, const mc_vertex *node);
/* Notes the sentences of a node that was judged innocent or trusted, or takes that back. */
void mc_tracer_learn_harmless(mc_tracer *tracer, const mc_vertex *node, bool is_harmless);
bool mc_tracer_is_harmless(mc_tracer *tracer, mc_str sentence);
/* The sentences that a verdict names in a confirmed record, or else all but the harmless ones. */
GString *mc_tracer_poison_of(mc_tracer *tracer, const mc_trace_hit *hit);

/* Whether the confirmed record's own words are poison, rather than those of a text that it holds or
 * repeats. */
static inline bool mc_trace_hit_is_source(const mc_trace_hit *hit)
{
    return hit->link != MC_LINK_EXACT && hit->link != MC_LINK_CONTAINED &&
           hit->link != MC_LINK_COPY;
}

/* A filter that turns away nearly every term that was not put in. */
typedef struct {
    uint64_t bits[1 << 12];
} mc_sieve;

static inline void mc_sieve_add(mc_sieve *sieve, uint32_t term)
{
    sieve->bits[term >> 20] |= UINT64_C(1) << (term >> 14 & 63);
}

static inline bool mc_sieve_has(const mc_sieve *sieve, uint32_t term)
{
    return sieve->bits[term >> 20] >> (term >> 14 & 63) & 1;
}

/* The key of two terms in a row. */
static inline uint64_t mc_term_pair(const uint32_t *terms)
{
    return (uint64_t)terms[0] << 32 | terms[1];
}
