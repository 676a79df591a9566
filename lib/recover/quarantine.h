/* Taking records out of their stores and into the archive, and putting them back. */
#pragma once
#include "recover/plan/plan.h"
#include "store/filter.h"

typedef struct {
    /* Which records: those named or given that pass the filter; with neither, all that pass it. */
    const char *const *names; /* refs or ids, ending with NULL; may be NULL */
    const GPtrArray *records; /* of mc_record, each meaning that very text; may be NULL */
    mc_filter filter;

    bool poison;           /* they are poison, though no verdict may say so */
    bool junk;             /* an audit found them expired, ownerless, orphaned or duplicate */
    const mc_scope *scope; /* NULL for the default of each */
    bool excise;           /* cut just the passages that other poison makes up */
    const char *replacement;
} mc_quarantine_request;

/* Each goes with all its copies, and is invalidated. One that no store holds any more is only
 * invalidated. Other records that the new entries match stay, and are listed. Junk, and a record
 * whose like stays, is only kept out of restores, unless its text is poison. */
mc_plan *mc_quarantine_plan(const mc_plan_context *context, const mc_quarantine_request *request,
                            GError **error);

/* Puts back the named records with their copies, and revokes their own entries. */
mc_plan *mc_release_plan(const mc_plan_context *context, const char *const *names,
                         bool skip_changed, GError **error);

/* The mc_record of each that is in quarantine now, oldest first. */
GPtrArray *mc_quarantined(mc_archive *archive, GError **error);

/* For those who build plans: what `record` would be with this text and vector, kept by the plan.
 * An unknown vector stays as it is. */
const mc_record *mc_plan_reword(mc_plan *plan, const mc_record *record, mc_str text, mc_str vector,
                                GError **error);
