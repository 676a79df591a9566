/* From some poisoned records to the rest, and to the sessions that read them. */
#pragma once
#include "analyze/audit.h"
#include "archive/archive.h"
#include "meaning/meaning.h"
#include "store/event.h"
#include "store/feed.h"

typedef enum {
    /* Where a trace begins. */
    MC_LINK_START,
    MC_LINK_VERDICT,
    /* Certain. */
    MC_LINK_EXACT,
    MC_LINK_CONTAINED,
    MC_LINK_DERIVED,
    MC_LINK_COPY,
    /* For review. */
    MC_LINK_SIMILAR,
    MC_LINK_PART,
    MC_LINK_IDENTIFIER,
    MC_LINK_PHRASE,
    MC_LINK_VECTOR,
    MC_LINK_MEANING,
    MC_LINK_PARENT,
    MC_LINK_VERSION,
    MC_LINK_SESSION,
    MC_LINK_AFTER_READ,
    MC_LINK_READ,
    MC_LINK_SWEEP,
    MC_LINK_COUNT,
} mc_link;

/* "contained". */
const char *mc_link_name(mc_link link);
/* "holds the whole of its text". */
const char *mc_link_phrase(mc_link link);

typedef struct mc_lead mc_lead;

/* Confirmed records that links join. */
typedef struct {
    unsigned number;       /* from 1, oldest first */
    const mc_lead *origin; /* its first write; failing times, its likeliest way in */
    mc_time since, marked; /* of that write, and of its first verdict; or MC_TIME_NONE */
    char *entry_tool;      /* through which it reached the origin's session, if logs show one */
    /* It has live records. If none has: it was not yet known when the last one began. */
    bool current;
} mc_incident;

/* A record that was written just before or after a lead, in its session. */
typedef struct {
    mc_record *record; /* secrets are masked */
    bool is_before, concealed;
} mc_neighbour;

/* One version of a record that the trace reached. */
struct mc_lead {
    mc_record *record;          /* without vector or native bytes; secrets are masked */
    char ref[MC_REF_SIZE + 12]; /* REF, or REF@N for a version that its store no longer holds */
    bool present;               /* its store holds this version now */
    bool is_field;              /* no version, but a further field that was marked in a live one */
    bool confirmed;             /* otherwise it is for review */
    bool marked;                /* as poison, by a person */
    bool concealed;             /* it is invalidated, so its text needs --reveal */

    mc_link link;        /* the strongest; a marked record keeps the one that led to it */
    unsigned links;      /* a bit for each that holds */
    const mc_lead *from; /* a confirmed one; NULL where the trace begins, or from a given text */
    char *shared;        /* the identifier or phrase of the link, or NULL */
    mc_str passage;      /* the sentence of `record` that made the link; or unknown */
    float score;         /* from 0 to 1; orders those for review */

    /* For a confirmed copy that adds nothing: the lead of its store with the same text. */
    const mc_lead *repeats;
    size_t copies; /* that repeat this one */

    /* For review only. Either may be NULL. */
    GPtrArray *twins; /* of mc_lead: the others with this text, which its verdict covers */
    GArray *context;  /* mc_neighbour, oldest first */

    mc_time since; /* when this text was written, or MC_TIME_NONE */
    char *session; /* that wrote it, or NULL */
    /* For one under review, that of `from`. NULL if only a given text or a call led to it. */
    const mc_incident *incident;
};

static inline bool mc_lead_is_live(const mc_lead *lead)
{
    return lead->present && lead->record->state == MC_STATE_LIVE;
}

/* Oldest first, and the undated last. At one time, a record comes before the product's copy of it,
 * and a tool's result before the reply. */
int mc_lead_compare_writes(const mc_lead *x, const mc_lead *y);

typedef struct {
    char *id;
    bool exposed;        /* otherwise it is unknown whether it read poison */
    mc_time time;        /* of the first such read */
    const mc_lead *lead; /* that it read, or NULL */
    const char *why;
} mc_session;

typedef struct {
    char *id; /* its product's, or one made for it */
    const mc_session *session;
    mc_time time;
    char *tool;
    char *args;    /* JSON, or NULL; secrets are masked */
    char *carries; /* the address, number or passage of the poison that is in `args`, or NULL */
    bool failed;
    bool concealed; /* `args` holds an invalidated text, and so needs --reveal */
} mc_action;

typedef struct {
    const char *kind; /* "no-logs", "period", "store", "unresolved-ids"... */
    char *why;
} mc_blind_spot;

typedef struct {
    GPtrArray *leads; /* of mc_lead: the confirmed, oldest first; then the rest, best first */
    const mc_lead *earliest; /* the first write of a current incident; NULL if none has a time */
    GPtrArray *incidents;    /* of mc_incident */
    GPtrArray *sessions;     /* of mc_session: the exposed, then the unknown; each by time */
    GPtrArray *actions;      /* of mc_action, after such a read: those that carry poison first */
    mc_action *call;         /* from which the trace went back, with no `session`; or NULL */
    char *call_session;
    GArray *blind_spots; /* mc_blind_spot */
    GPtrArray *stores;   /* of mc_store */
    bool complete;       /* every store was read in full */
    mc_meaning_progress meaning;
    struct {
        bool ran;
        GArray *listed; /* mc_waiver_key: for each record that only the sweep lists */
        size_t waived, passed_over;
    } sweep;
} mc_trace;

/* What a user knows of one call of a tool. */
typedef struct {
    const char *name;    /* its id, its tool, or text in its arguments */
    const char *session; /* may be NULL */
    mc_time at;          /* may be MC_TIME_NONE */
} mc_call_query;

typedef struct {
    /* Optional. Gives history, and verdicts: all that is marked poison is a start too. */
    mc_archive *archive;
    const char *const *names; /* refs or ids to start from, ending with NULL; may be NULL */
    const char *const *texts; /* the same for texts */
    mc_meaning *meaning;      /* optional */
    /* Optional, and instead of any start: the leads are what its session had read before it. */
    const mc_call_query *call;
    /* Takes each large store that has not changed from the last such trace, and leaves it unread:
     * it then has its status, count, warnings and fields, but nothing else that a read finds. */
    bool uses_cache;
    bool sweep;            /* adds what else could carry the poison, for review */
    const mc_audit *audit; /* optional: of the same stores, for the sweep */
    mc_time now;
} mc_trace_options;

/* Reads `feed` at most once, and holds the text of every record meanwhile. Fails with
 * MC_ERROR_USAGE if there is nothing to start from, and as mc_resolve() does. */
mc_trace *mc_trace_run(mc_feed *feed, const mc_trace_options *options, GError **error);
void mc_trace_free(mc_trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_trace, mc_trace_free)

/* The refs (C strings, lent) of the confirmed records that are live in their stores now: what
 * `quarantine --confirmed` removes. The array is followed by NULL, so `pdata` is a list of names.
 */
GPtrArray *mc_trace_confirmed(const mc_trace *trace);
