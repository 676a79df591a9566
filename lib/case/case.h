/* All that is known of a case, gathered for the report and the terminal interface. */
#pragma once
#include "analyze/audit.h"
#include "archive/overview.h"
#include "case/meaning.h"
#include "case/strays.h"
#include "recover/backup/check.h"
#include "store/discovery.h"
#include "trace/trace.h"

typedef struct {
    mc_archive *archive;
    mc_importers importers;
    mc_time now;
    mc_overview overview;
    mc_estate *estate;
    mc_discovery *unregistered;     /* stores that have appeared; NULL unless in an incident */
    size_t backups;                 /* how many there are below registered paths */
    GPtrArray *frozen;              /* of mc_store */
    GPtrArray *quarantined;         /* of mc_record */
    GPtrArray *held;                /* of mc_record: stopped by the gate, and without a verdict */
    const mc_list_matcher *matcher; /* from mc_archive_concealer() */
    mc_meaning *meaning;            /* for the trace; NULL unless mc_case_use_meaning() opened it */

    /* Each is NULL until its step below has run. `trace` stays so while nothing is known as poison,
     * `check` while there is no backup, and all three if the list is not trusted. */
    mc_trace *trace;
    mc_strays *strays; /* sought with the trace, in an incident */
    mc_audit *audit;
    mc_check *check;
    bool traced, checked;

    /* For an extract: the one tenant, and the sets of its sessions and its stores' names. */
    const char *tenant;
    GHashTable *sessions, *stores;
} mc_case;

/* Reads the ledger, and no store's records. */
mc_case *mc_case_open(mc_archive *archive, mc_importers importers, const mc_usual_places *places,
                      mc_time now, GError **error);
void mc_case_free(mc_case *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_case, mc_case_free)

bool mc_case_use_meaning(mc_case *c, mc_meaning_wish wish, GError **error);
/* From what is marked poison or, where nothing is, from what is in quarantine. It sweeps too, and
 * audits first for that. */
bool mc_case_trace(mc_case *c, GError **error);
bool mc_case_audit(mc_case *c, GError **error);
/* The backups, and the stores themselves for residue. */
bool mc_case_check(mc_case *c, GError **error);
/* Runs what mc_case_summarise() needs for its state, and reads no backup. */
bool mc_case_settle(mc_case *c, GError **error);
/* From now on the functions below pass over all that is not this tenant's. A session that another
 * tenant shares is left out. */
bool mc_case_narrow(mc_case *c, const char *tenant, GError **error);

static inline bool mc_case_has_record(const mc_case *c, const mc_record *record)
{
    return !c->tenant || mc_str_is(record->tenant, c->tenant);
}

bool mc_case_has_session(const mc_case *c, const mc_session *session);
bool mc_case_has_store(const mc_case *c, const mc_store *store);

typedef enum {
    MC_CASE_QUIET,     /* nothing is known as poison */
    MC_CASE_OPEN,      /* poison can still be recalled */
    MC_CASE_UNSURE,    /* none is known to be, but verdicts are due or something is unknown */
    MC_CASE_CONTAINED, /* within what was checked */
} mc_case_state;

const char *mc_case_state_name(mc_case_state state);

/* The answers that come first. Pointers are lent by the case. */
typedef struct {
    mc_case_state state;
    GPtrArray *retrievable; /* of mc_record: confirmed or invalidated, and live */
    GPtrArray *tenants;     /* text: of confirmed records, sorted */
    size_t confirmed, confirmed_live, unread;
    size_t for_review, sweep, held; /* the last two are part of the first */
    size_t reviewed, waived;
    mc_check_verdict stores; /* the worst */
    size_t exposed, maybe_exposed, actions, carrying;
    size_t unplaced; /* sessions that read the tenant's poison, and are not known as its own */
    const mc_lead *earliest;
    mc_time detected, contained; /* the first verdict or repair; if contained, the last removal */
} mc_case_summary;

mc_case_summary mc_case_summarise(const mc_case *c);
void mc_case_summary_clear(mc_case_summary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_case_summary, mc_case_summary_clear)

/* How many of `records` each store and tenant has, as text such as "memory.db, acme: 3". */
GPtrArray *mc_count_by_place(const GPtrArray *records);
