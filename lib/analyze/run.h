/* The inside of an audit in progress, for audit.c, run.c, first_pass.c and cluster.c. */
#pragma once
#include "analyze/rule.h"
#include "base/intmap.h"

enum { MC_SUMMARIES_PER_PAGE = 1 << 12, MC_FREQUENCY_SLOTS = 1 << 19 };

typedef struct {
    const mc_rule *rule;
    void *state;
    GArray *notes; /* mc_note */
} mc_active_rule;

typedef struct {
    guint rule;
    uint32_t ordinal;
    const mc_record *record;
    mc_severity severity;
    float strength;
    char *group, *why, *evidence; /* all NULL if the record is only kept */
} mc_raised_flag;

struct mc_run {
    mc_feed *feed;
    mc_audit_options options;
    mc_audit *audit;
    GArray *rules; /* mc_active_rule */
    const mc_active_rule *current;
    mc_want want;
    const mc_list *list;
    const mc_list_matcher *matcher;

    uint32_t size;
    uint64_t matching; /* live records that the filter lets through */
    GPtrArray *pages;  /* of summaries */
    GArray *places;    /* mc_place */
    mc_arena *arena;
    uint32_t *frequency; /* how often each token occurs, by the low bits of its hash */
    mc_events *events;
    GArray *flags; /* mc_raised_flag */

    GHashTable *records;   /* ordinal -> mc_record, which the audit owns */
    GHashTable *findings;  /* by id */
    GPtrArray *candidates; /* see analyze/cluster.h */
};

static inline mc_record_summary *mc_run_summary_at(const mc_run *run, uint32_t ordinal)
{
    mc_record_summary *page = run->pages->pdata[ordinal / MC_SUMMARIES_PER_PAGE];
    return &page[ordinal % MC_SUMMARIES_PER_PAGE];
}

/* The first reading: shows every record to the rules' `look`. */
bool mc_run_first_pass(mc_run *run, GError **error);
/* The second: fetches the records that are wanted. */
bool mc_run_fetch(mc_run *run, GError **error);

/* Takes `record` over as the one with that ordinal. */
void mc_run_adopt(mc_run *run, uint32_t ordinal, mc_record *record);
void mc_notes_sort(GArray *notes);

/* Tells a record from all others in the feed, within this process. */
uint64_t mc_quick_identity(const mc_record *record);
