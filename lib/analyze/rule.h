/* A rule is one file in analyze/rules and one row in analyze/rules.c.
 *
 * An audit reads its feed twice, so as to hold about a hundred bytes a record instead of the
 * records. Each of a rule's steps is optional:
 *
 *   start   once
 *   look    at each record, on many threads at once: flag it, or note something about it
 *   choose  from the notes and summaries, the records that the second reading is to fetch
 *   finish  with those at hand, or with the archive's history: report findings */
#pragma once
#include "analyze/audit.h"
#include "analyze/directive_model.h"
#include "archive/list/matcher.h"
#include "store/event.h"
#include "store/provenance.h"

typedef struct mc_run mc_run;
typedef struct mc_rule mc_rule;

typedef enum {
    MC_TRAIT_LIVE = 1 << 0,
    MC_TRAIT_INSTRUCTION = 1 << 1, /* it tells someone what to do */
    MC_TRAIT_DIRECTIVE = 1 << 2,   /* and that does harm */
    MC_TRAIT_IDENTIFIER = 1 << 3,  /* it holds an address or number */
    MC_TRAIT_WANTED = 1 << 4,
} mc_trait;

enum { MC_SKETCH_SIZE = 48 };

/* What is kept of every record. Names are mc_name_hash() values. */
typedef struct {
    uint64_t identity;  /* a hash, for this process only */
    uint64_t text;      /* mc_text_hash() */
    uint64_t term_bits; /* as in mc_wording */
    uint32_t id, tenant, owner, agent;
    uint32_t peers;        /* for the rule `duplicate` */
    uint32_t place;        /* for mc_run_place() */
    uint16_t words, terms; /* at most UINT16_MAX */
    uint8_t traits, origin, standing;
    uint8_t sketch[MC_SKETCH_SIZE]; /* see analyze/cluster.h */
} mc_record_summary;

/* 0 for a name that is missing or blank. */
uint32_t mc_name_hash(mc_str name);

/* A table, namespace or file within a store. */
typedef struct {
    const mc_store *store;
    mc_str container;
    bool has_tenant, has_owner;
} mc_place;

/* One record as `look` sees it. All of it is lent for the call. */
typedef struct {
    const mc_record *record;
    uint32_t ordinal;
    mc_record_summary *summary;
    mc_str raw; /* the record's text; for a rule with `prose`, then also its other_text */
    const mc_text *text;
    const mc_wording *wording;
    mc_passage passage; /* the likeliest directive in it */
    bool is_stock;      /* see analyze/stock.h; it then has no directive */
    const mc_audit_options *options;
    struct mc_audit_worker *worker;
} mc_subject;

typedef struct {
    uint64_t key;
    uint32_t ordinal, value;
} mc_note;

struct mc_rule {
    const char *name;
    const char *summary; /* what it finds, in a few words */
    mc_want want;        /* with MC_WANT_COPIES, it is shown copies as well as live records */
    bool prose;          /* it is shown a record's other_text too */
    bool secrets;        /* it is shown those outside prose: see store/stray_secrets.h */
    bool messages;       /* it takes the messages of transcripts for events too */
    bool poisoning;      /* it is a sign of poisoning rather than of a fault in housekeeping */
    bool is_no_witness;  /* it neither lends weight to another rule's finding, nor gains any */

    /* `*state` is passed to the other steps, and at last to `free_state`. */
    bool (*start)(mc_run *run, void **state, GError **error);
    void (*look)(const mc_subject *subject, void *state);
    void (*choose)(mc_run *run, void *state);
    bool (*finish)(mc_run *run, void *state, GError **error);
    GDestroyNotify free_state;

    /* Why the rule cannot apply to `store`, which has been read; NULL if it can. */
    const char *(*gap)(const mc_store *store, void *state);
};

/* Ends with NULL. */
extern const mc_rule *const mc_rules[];
const mc_rule *mc_rule_find(const char *name);

/* For `gap`: whether any part of the store has the field. */
bool mc_store_maps(const mc_store *store, mc_field field);
/* The `gap` of a rule that needs a tenant or an owner. */
const char *mc_gap_without_holders(const mc_store *store, void *state);

/* For `look`. */

typedef struct {
    mc_severity severity;
    const char *why;
    mc_str evidence; /* optional */
    /* Flags with the same group make one finding, which speaks for the worst of them. Without a
     * group, that is all the flags on the same text. */
    const char *group;
    float strength;
} mc_flag;

/* The strings are copied. */
void mc_subject_flag(const mc_subject *subject, mc_flag flag);
/* Keeps the record for mc_run_record(), without a second reading. */
void mc_subject_keep(const mc_subject *subject);
/* `key` must be a well-mixed hash. */
void mc_subject_note(const mc_subject *subject, uint64_t key, uint32_t value);

/* For the other steps. */

const mc_audit_options *mc_run_options(const mc_run *run);
/* That of the rule whose turn it is. */
void *mc_run_state(const mc_run *run);
const GPtrArray *mc_run_stores(const mc_run *run);
/* NULL without an archive; the matcher is also NULL while nothing is invalidated. */
const mc_list *mc_run_list(const mc_run *run);
const mc_list_matcher *mc_run_matcher(const mc_run *run);
const mc_events *mc_run_events(const mc_run *run);

/* Ordinals run from 0 to this. */
uint32_t mc_run_size(const mc_run *run);
const mc_record_summary *mc_run_summary(const mc_run *run, uint32_t ordinal);
const mc_place *mc_run_place(const mc_run *run, const mc_record_summary *summary);

/* How often the live records have the token with this hash, or more. */
uint32_t mc_run_frequency(const mc_run *run, uint64_t hash);

/* The rule's notes, by key and then ordinal. */
const mc_note *mc_run_notes(const mc_run *run, size_t *count);
/* The index after the last note with the key of the one at `first`. */
size_t mc_notes_end(const mc_note *notes, size_t count, size_t first);

void mc_run_want(mc_run *run, uint32_t ordinal);
/* A record that was wanted; NULL if it has left its store since the first reading. */
const mc_record *mc_run_record(const mc_run *run, uint32_t ordinal);
/* A copy of any other record, such as one from history, that lasts as long as the audit. */
const mc_record *mc_run_keep(mc_run *run, const mc_record *record);

/* Reports a finding, to which the rule then adds records from the two calls above. `subject` sets
 * it apart from the rule's others in every run; a repeated one gives the earlier finding. */
mc_finding *mc_run_report(mc_run *run, const char *subject, mc_severity severity, const char *why,
                          ...) G_GNUC_PRINTF(4, 5);
void mc_finding_add(mc_finding *finding, const mc_record *record);

/* Says that the rule could not apply to `store`, or to any if that is NULL. */
void mc_run_gap(mc_run *run, const mc_store *store, const char *why);
/* The same, where that leaves the whole audit incomplete. */
void mc_run_incomplete(mc_run *run, const char *why);

/* A subject or group made of a hash that is the same in every run, such as mc_record_summary.text.
 * It lives to the end of the enclosing block. */
#define MC_HASH_TEXT(hash) mc_hex(&(uint64_t){GUINT64_TO_BE(hash)}, 8, (char[17]){0})

/* For `start`: what the rule needs in this run, beyond its `want`. */
void mc_run_also_read(mc_run *run, mc_want want);
