/* Runs the rules over a feed. Nothing is written. */
#pragma once
#include "analyze/finding.h"
#include "archive/list/gate_queue.h"
#include "meaning/meaning.h"
#include "store/feed.h"
#include "store/filter.h"

typedef struct {
    mc_time now;
    /* Optional. Gives the invalidation list, verdicts and history. */
    mc_archive *archive;
    /* Optional: patterns, allow-lists and accepted findings. NULL means the archive's. */
    GKeyFile *config;
    /* Optional: the names of the only rules to run, ending with NULL. */
    const char *const *rules;
    /* Optional: only these records are counted and reported. The rules still see all. */
    const mc_filter *filter;
    /* Optional, and of MC_DEPTH_MIDDLE: lets `directive` judge by meaning too. */
    mc_meaning *meaning;
    /* The feed holds the archive's registered stores, so that their history applies to it: as they
     * are now, or as of `snapshot` unless that is 0. */
    bool registered;
    unsigned snapshot;
} mc_audit_options;

/* A check that could not apply. */
typedef struct {
    const char *rule;
    const mc_store *store; /* NULL if it could apply to none */
    char *why;
} mc_gap;

typedef struct {
    GPtrArray *stores;   /* of mc_store */
    GPtrArray *findings; /* of mc_finding, worst first */
    GPtrArray *accepted; /* of mc_finding: those that the user has accepted, kept apart */
    GPtrArray *known;    /* of mc_finding: see analyze/novelty.h */
    GArray *gaps;        /* mc_gap */
    GPtrArray *rules;    /* the names of those that ran */
    bool complete;       /* every store was read in full, and the whole list could be applied */
    bool narrowed;       /* by a filter */
    uint64_t records;    /* live ones that were checked, */
    uint64_t repeats;    /* and those passed over as a backup's or replica's copy of one */
    struct {
        uint64_t read;     /* records and copies whose text the rules saw */
        uint64_t textless; /* rows, entries and items that have none */
        uint64_t opaque;   /* distinct values that could hold one unseen */
    } coverage;
    mc_time now;
    mc_time next_expiry; /* the last moment before another record expires; INT64_MAX for never */
    mc_meaning_progress meaning;
    mc_gate_counts gate; /* all that the archive has recorded */

    GHashTable *concealed; /* the set of its mc_record pointers that are invalidated */
    GHashTable *unmasked;  /* ask mc_audit_unmasked() */
    GPtrArray *owned;
} mc_audit;

/* Stores that cannot be read do not fail it: see `complete`. Fails with MC_ERROR_USAGE for an
 * unknown rule or a bad pattern, on cancellation, and if the archive cannot be read. */
mc_audit *mc_audit_run(mc_feed *feed, const mc_audit_options *options, GError **error);
void mc_audit_free(mc_audit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_audit, mc_audit_free)

/* Looks among the accepted findings too. Fails with MC_ERROR_NOT_FOUND. */
const mc_finding *mc_audit_find(const mc_audit *audit, const char *id, GError **error);

/* How many findings are at least this severe. */
size_t mc_audit_count(const mc_audit *audit, mc_severity least);

/* The mc_record in a rule's findings, new or known, each once. The array does not own them. */
GPtrArray *mc_audit_flagged(const mc_audit *audit, const char *rule);
/* How many more it would have, but for acceptances. */
size_t mc_audit_accepted_records(const mc_audit *audit, const char *rule);

/* Whether the text of one of a finding's records, or a finding's evidence, needs --reveal. */
bool mc_audit_conceals(const mc_audit *audit, const mc_record *record);
bool mc_audit_conceals_evidence(const mc_audit *audit, const mc_finding *finding);

/* One of a finding's records with its secrets, which are never to be shown. */
static inline const mc_record *mc_audit_unmasked(const mc_audit *audit, const mc_record *record)
{
    const mc_record *unmasked = g_hash_table_lookup(audit->unmasked, record);
    return unmasked ? unmasked : record;
}
