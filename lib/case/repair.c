#include "case/repair.h"
#include "case/add.h"
#include "case/meaning.h"
#include "recover/selection.h"

/* A finding that the words alone do not give may be one of an audit with the model. */
static bool select_findings(const mc_plan_context *context, const mc_selection *selection,
                            GPtrArray *records, bool *junk, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    g_autoptr(mc_meaning) meaning = NULL;

    if (mc_select_findings(context, selection->findings, selection->now, NULL, records, junk,
                           &trouble))
        return true;
    if (trouble->code == MC_ERROR_NOT_FOUND)
        mc_case_resume_meaning(context->archive, (mc_meaning_wish){.depth = MC_DEPTH_MIDDLE},
                               &meaning, NULL);
    if (meaning)
        return mc_select_findings(context, selection->findings, selection->now, meaning, records,
                                  junk, error);
    g_propagate_error(error, g_steal_pointer(&trouble));
    return false;
}

mc_plan *mc_case_plan_quarantine(const mc_plan_context *context, const mc_selection *selection,
                                 mc_quarantine_request request, GError **error)
{
    g_autoptr(GPtrArray) records = mc_record_array_new();
    if (selection->confirmed && !mc_select_confirmed(context, records, error))
        return NULL;
    if (selection->findings && !select_findings(context, selection, records, &request.junk, error))
        return NULL;
    request.records = selection->confirmed || selection->findings ? records : NULL;
    request.junk &= !selection->confirmed && !request.names;
    request.poison = selection->confirmed && !selection->findings && !request.names;
    return mc_quarantine_plan(context, &request, error);
}

static bool record_backup(const mc_plan_context *context, const char *path, bool dry_run,
                          GError **error)
{
    if (mc_snapshot_find(context->archive, path, NULL) || !g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (dry_run)
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "the archive has not recorded %s, and a dry run writes nothing; run "
                       "'memcase add --role backup' on it first",
                       path);
    mc_add_request request = {.paths = (const char *[]){path, NULL},
                              .role = mc_role_name(MC_ROLE_BACKUP)};
    /* The user may not have been asked for a reason yet. */
    mc_plan_context adding = *context;
    adding.reason = "for a rollback";
    g_autoptr(mc_added) added = mc_case_add(&adding, &request, error);
    return added != NULL;
}

mc_plan *mc_case_plan_rollback(const mc_plan_context *context, const mc_rollback_request *request,
                               bool dry_run, GError **error)
{
    if (!record_backup(context, request->to, dry_run, error))
        return NULL;
    return mc_rollback_plan(context, request, error);
}
