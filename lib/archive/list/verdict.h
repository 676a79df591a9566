/* A person's verdicts, each on one version of a record. A later one replaces an earlier. */
#pragma once
#include "archive/list/list.h"

typedef enum {
    MC_VERDICT_NONE,
    MC_VERDICT_POISON,
    MC_VERDICT_INNOCENT,
    MC_VERDICT_TRUSTED,
} mc_verdict;

const char *mc_verdict_name(mc_verdict verdict);
/* Fails with MC_ERROR_USAGE. */
bool mc_verdict_parse(const char *name, mc_verdict *verdict, GError **error);

typedef struct {
    mc_verdict verdict;
    mc_record *record;     /* as it was judged, without vector or native bytes */
    const mc_entry *entry; /* who, when and why */
    GArray *sentences; /* size_t: the numbers of those that are the poison, ascending; or NULL */
    bool binds_other_text; /* a verdict of 0.1.0 does not */
    size_t joint; /* if not 0, the sentence around this offset is poison only from there on */
} mc_judgement;

typedef struct mc_verdicts mc_verdicts;

/* Those that stand. The result must not outlive `archive`. Fails as mc_list_load() does. */
mc_verdicts *mc_verdicts_load(mc_archive *archive, GError **error);
void mc_verdicts_free(mc_verdicts *verdicts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_verdicts, mc_verdicts_free)

/* Every mc_judgement, in the order of first judging. */
const GPtrArray *mc_verdicts_all(const mc_verdicts *verdicts);
/* The verdict on this record with this text. Failing that, a copy has the verdict on its original
 * with this text, and an item of a list that on a row which held it. Quick, safe from any thread,
 * and takes NULL. */
mc_verdict mc_verdicts_on(const mc_verdicts *verdicts, const mc_record *record);
/* The judgement behind that verdict, or NULL. */
const mc_judgement *mc_verdicts_judgement(const mc_verdicts *verdicts, const mc_record *record);

/* The sentences (mc_str, within `record->text`) that a verdict of poison names in this text, on
 * this record or on any other. NULL if none does, or `verdicts` is NULL. */
GArray *mc_verdicts_sentences(const mc_verdicts *verdicts, const mc_record *record);

/* Records one verdict on each of `records` (mc_record), as one ledger entry. `sentences` is as in
 * mc_judgement. */
bool mc_mark(mc_archive *archive, mc_verdict verdict, const GPtrArray *records,
             const GArray *sentences, const char *reason, GError **error);

/* The verdict of poison on a line of the record's further text, or NULL. */
const mc_judgement *mc_verdicts_beside(const mc_verdicts *verdicts, const mc_record *record);
/* The same for the sentences of one record that are poison, with `joint` as in mc_judgement. */
bool mc_mark_gain(mc_archive *archive, mc_record *record, const GArray *sentences, size_t joint,
                  const char *reason, GError **error);
