/* What an audit finds, as plain data. */
#pragma once
#include "store/store.h"

typedef enum {
    MC_SEVERITY_INFO,
    MC_SEVERITY_LOW,
    MC_SEVERITY_MEDIUM,
    MC_SEVERITY_HIGH,
    MC_SEVERITY_COUNT,
} mc_severity;

const char *mc_severity_name(mc_severity severity);
/* Fails with MC_ERROR_USAGE. */
bool mc_severity_parse(const char *name, mc_severity *severity, GError **error);

enum { MC_FINDING_ID_SIZE = 14 };

typedef struct {
    char id[MC_FINDING_ID_SIZE]; /* "f" and 12 hex digits; the same from run to run */
    const char *rule;
    mc_severity severity;
    char *why;       /* one sentence, which may name stores and tenants but quotes no record text */
    char *evidence;  /* the passage concerned, decoded; or NULL */
    bool is_partial; /* the finding is about that passage, and not the rest of the text */
    /* Of mc_record, oldest first, and lent by the audit. Secrets in their text are masked, so
     * whatever edits a store must look the records up by identity. */
    GPtrArray *records;
    GArray *lines;       /* of uint32_t, for each record; ask mc_finding_line() */
    uint64_t secret;     /* mc_hash() of the secret that it is about, or 0; never to be shown */
    GPtrArray *agreeing; /* names of the other rules that flag its most flagged record */
    float strength;      /* orders findings that are otherwise equal; larger is worse */
    char *accepted;      /* the reason with which the user accepted it, or NULL */
    guint spared;        /* further records, left out because its rule is accepted for them */
} mc_finding;

/* `subject` is what sets it apart from the rule's other findings, in every run. */
mc_finding *mc_finding_new(const char *rule, mc_str subject);
void mc_finding_free(mc_finding *finding);

/* The line of its text file at which the record with this index says what was found, or else
 * starts. Lines count from 1; 0 if it is in no such file. */
static inline uint32_t mc_finding_line(const mc_finding *finding, guint index)
{
    return finding->lines ? g_array_index(finding->lines, uint32_t, index) : 0;
}

/* When the record was first written, as far as its store says; MC_TIME_NONE if it does not. */
static inline mc_time mc_record_born(const mc_record *record)
{
    return record->created != MC_TIME_NONE ? record->created : record->updated;
}

/* For g_ptr_array_sort(): oldest first with undated ones last, then by store and key. */
int mc_compare_records(gconstpointer a, gconstpointer b);
/* For g_ptr_array_sort(): worst first. */
int mc_compare_findings(gconstpointer a, gconstpointer b);
