/* Verdicts, and the changes that show a plan and ask first. */
#include "analyze/settings.h"
#include "case/add.h"
#include "case/closure.h"
#include "case/discover.h"
#include "case/records.h"
#include "case/repair.h"
#include "case/restore.h"
#include "case/snapshot.h"
#include "importers/places.h"
#include "recover/reindex.h"
#include "recover/tidy/tidy.h"
#include "recover/undo.h"
#include "report/archive.h"
#include "report/check.h"
#include "report/lines.h"
#include "report/plan.h"
#include "tui/model/texts.h"

enum { MOST_LISTED = 500, MOST_UNSUMMED = 5 };

GString *mc_request_command(const mc_request *request)
{
    static const char *const commands[] = {[MC_DO_DIFF] = "diff",
                                           [MC_DO_MARK] = "mark",
                                           [MC_DO_ADD] = "add",
                                           [MC_DO_SNAPSHOT] = "snapshot",
                                           [MC_DO_ACCEPT] = "audit --reason REASON",
                                           [MC_DO_WAIVE] = "waive --reason REASON",
                                           [MC_DO_FREEZE] = "freeze",
                                           [MC_DO_FORCE_FREEZE] = "freeze --force",
                                           [MC_DO_THAW] = "thaw",
                                           [MC_DO_QUARANTINE] = "quarantine",
                                           [MC_DO_EXCISE] = "quarantine --excise",
                                           [MC_DO_TIDY] = "tidy --finding",
                                           [MC_DO_RELEASE] = "release",
                                           [MC_DO_ROLLBACK] = "rollback --to",
                                           [MC_DO_REINDEX] = "reindex",
                                           [MC_DO_RESTORE] = "restore",
                                           [MC_DO_UNDO] = "undo",
                                           [MC_DO_FINISH] = "undo --finish"};
    mc_task task = request->task;
    GString *command = g_string_new("memcase ");
    g_string_append(command, task == MC_DO_DISCOVER                         ? "init --discover"
                             : mc_archive_exists(request->options->archive) ? commands[task]
                                                                            : "init");
    if (task == MC_DO_MARK)
        mc_append_word(command, mc_verdict_name(request->verdict));
    if ((task == MC_DO_QUARANTINE || task == MC_DO_EXCISE) && !*request->names)
        mc_append_word(command, "--confirmed");
    if (request->point)
        mc_append_word(command, request->point);
    if (task == MC_DO_RESTORE)
        mc_append_word(command, "--into");
    if (request->other)
        mc_append_word(command, request->other);
    for (char **name = request->names; *name && task != MC_DO_DISCOVER; name++) {
        if (task == MC_DO_ACCEPT)
            mc_append_word(command, "--accept");
        mc_append_word(command, *name);
    }
    for (char **number = request->sentences; number && *number; number++)
        mc_append_option(command, "--sentence", *number);
    if (request->scope)
        mc_append_option(command, "--scope", request->scope);
    if (request->skips_changed)
        mc_append_word(command, "--skip-changed");
    if (request->options->archive_named)
        mc_append_option(command, "--archive", request->options->archive);
    return command;
}

static mc_archive *open_to_write(const mc_tui_options *options, GError **error)
{
    g_autoptr(mc_archive) archive = mc_archive_open(options->archive, MC_ARCHIVE_WRITE, error);
    g_autoptr(mc_discovery) found =
        archive ? mc_case_unregistered(archive, &mc_places, options->importers, NULL, error) : NULL;
    if (!found ||
        !mc_case_register_found(archive, options->importers, found, "discovered by tui", error))
        return NULL;
    return g_steal_pointer(&archive);
}

char *mc_work_mark(mc_job_process *worker G_GNUC_UNUSED, const void *data, GError **error)
{
    const mc_request *request = data;
    g_autoptr(mc_archive) archive = open_to_write(request->options, error);
    if (!archive)
        return NULL;
    mc_plan_context context = {.archive = archive, .importers = request->options->importers};
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    mc_mark_request wanted = {.verdict = request->verdict,
                              .names = (const char *const *)request->names,
                              .sentences = (const char *const *)request->sentences};
    g_autoptr(GPtrArray) records = mc_case_mark(&context, &wanted, notes, error);
    if (!records)
        return NULL;
    return g_strdup_printf("Marked %s as %s.%s%s",
                           records->len == 1 ? *request->names
                                             : MC_COUNT_TEXT(records->len, "record"),
                           mc_verdict_name(request->verdict), notes->len ? " " : "",
                           notes->len ? (const char *)notes->pdata[0] : "");
}

/* Shows `plan`, the command, and then the `records` that might push those off the screen. Both are
 * escaped. On Yes, `*reason` is what the user gave, or NULL. */
static bool confirm(mc_job_process *worker, const mc_request *request, const char *plan,
                    const char *records, char **reason, GError **error)
{
    g_autoptr(GString) command = mc_request_command(request), page = g_string_new(plan);
    mc_put_line(g_string_append_c(page, '\n'), "The same as:  %s", command->str);
    g_string_append(page, *records ? "\n" : "");
    g_string_append(page, records);
    mc_worker_page(worker, MC_VIEW_PLAN, page->str);
    if (!(*reason = mc_worker_ask(worker, error)))
        return false;
    if (!**reason)
        g_clear_pointer(reason, g_free);
    return true;
}

static char *describe_added(const mc_added *added)
{
    const GPtrArray *stores = added->estate->stores;
    guint undecided = 0;
    for (guint i = 0; i < stores->len; i++)
        undecided += ((const mc_store *)stores->pdata[i])->undecided != NULL;
    return g_strdup_printf("Registered %s and %s.%s", MC_COUNT_TEXT(stores->len, "store"),
                           MC_COUNT_TEXT(added->backups->len, "backup"),
                           undecided ? " Not every store's role is known; see 1." : "");
}

static char *add_paths(mc_job_process *worker, const mc_request *request, GError **error)
{
    const mc_tui_options *options = request->options;
    mc_add_request wanted = {.paths = (const char *const *)request->names};
    if (!mc_add_request_check(options->importers, &wanted, error))
        return NULL;
    bool exists = mc_archive_exists(options->archive), discovers = request->task == MC_DO_DISCOVER;
    g_autoptr(GString) plan = g_string_new(NULL);
    if (!exists)
        mc_put_line(plan,
                    "Make the archive %s. It is not encrypted: guard it as you do the stores.",
                    options->archive);
    g_autoptr(GString) paths = g_string_new(NULL);
    for (char **path = request->names; *path; path++)
        mc_put_line(discovers ? paths : plan, "Register %s.", *path);
    if (discovers)
        mc_put_line(plan,
                    "Register the %s below and take a snapshot. 'memcase watch' will add stores "
                    "that turn up later.",
                    MC_COUNT_TEXT(g_strv_length(request->names), "path"));
    mc_put_line(plan, "Record any backups there as history. No store is changed.");
    g_autofree char *reason = NULL;
    if (!confirm(worker, request, plan->str, paths->str, &reason, error))
        return NULL;
    g_autoptr(mc_archive) archive = exists
                                        ? mc_archive_open(options->archive, MC_ARCHIVE_WRITE, error)
                                        : mc_archive_create(options->archive, NULL, error);
    if (!archive || (discovers && !mc_archive_set_discovers(archive, error)))
        return NULL;
    mc_plan_context context = {
        .archive = archive, .importers = options->importers, .reason = reason};
    g_autoptr(mc_added) added = mc_case_add(&context, &wanted, error);
    g_autoptr(mc_estate) all = NULL;
    if (!added || (discovers && added->estate->stores->len &&
                   !mc_case_snapshot(&context, false, &all, error)))
        return NULL;
    return describe_added(added);
}

static char *take_snapshot(mc_job_process *worker, const mc_request *request, mc_archive *archive,
                           GError **error)
{
    g_autofree char *reason = NULL;
    if (!confirm(worker, request,
                 "Record every registered store as it is now. No store is changed.\n", "", &reason,
                 error))
        return NULL;
    mc_plan_context context = {
        .archive = archive, .importers = request->options->importers, .reason = reason};
    g_autoptr(mc_estate) estate = NULL;
    const mc_snapshot *snapshot = mc_case_snapshot(&context, MC_SNAPSHOT_CHANGED, &estate, error);
    g_autoptr(GString) summary = g_string_new(NULL);
    if (!snapshot || !mc_snapshot_summary(summary, archive, snapshot, error))
        return NULL;
    return g_strdup_printf("Snapshot %u: %s.", snapshot->number, summary->str);
}

static char *waive_sweep(mc_job_process *worker, const mc_request *request, mc_archive *archive,
                         GError **error)
{
    const mc_tui_options *options = request->options;
    g_autoptr(mc_case) c =
        mc_case_open(archive, options->importers, &mc_places, options->now, error);
    if (!c || !mc_archive_matcher(archive, error) ||
        !mc_case_use_meaning(c, options->meaning, error) || !mc_case_trace(c, error) ||
        !mc_case_waive(c, NULL, NULL, true, error))
        return NULL;
    guint count = c->trace->sweep.listed->len;
    if (!count)
        return g_strdup("Nothing of the sweep awaits a verdict.");
    g_autoptr(GString) plan = g_string_new(NULL);
    mc_put_line(plan,
                "Leave %s of the sweep without a verdict, though any could carry the poison. This "
                "needs a reason, and lapses when more poison is marked. No store is changed.",
                MC_COUNT_TEXT(count, "record"));
    g_autofree char *reason = NULL;
    if (!confirm(worker, request, plan->str, "", &reason, error))
        return NULL;
    if (!reason) {
        mc_fail(error, MC_ERROR_USAGE, "A waiver needs a reason. Press W again, and give one.");
        return NULL;
    }
    if (!mc_case_waive(c, NULL, reason, false, error))
        return NULL;
    return g_strdup_printf("Waived the sweep of %s.", MC_COUNT_TEXT(count, "record"));
}

static void put_acceptance(GString *plan, const mc_audit *audit, const mc_finding *finding,
                           const mc_request *request)
{
    mc_put_line(plan, "Accept %s (%s): %s", finding->id, finding->rule, finding->why);
    for (guint i = 0; i < MIN(finding->records->len, MOST_UNSUMMED); i++) {
        const mc_record *record = finding->records->pdata[i];
        mc_put_text(g_string_append(plan, "  "), record,
                    !request->options->reveal && mc_audit_conceals(audit, record),
                    request->cells - 2);
        g_string_append_c(plan, '\n');
    }
    if (finding->records->len > MOST_UNSUMMED)
        mc_put_line(plan, "  and %u more", finding->records->len - MOST_UNSUMMED);
}

static char *accept_findings(mc_job_process *worker, const mc_request *request, mc_archive *archive,
                             GError **error)
{
    const mc_tui_options *options = request->options;
    g_autoptr(mc_case) c =
        mc_case_open(archive, options->importers, &mc_places, options->now, error);
    if (!c || !mc_archive_matcher(archive, error) || !mc_case_audit(c, error))
        return NULL;
    g_autoptr(GString) plan = g_string_new(NULL);
    g_autofree char *config = g_build_filename(mc_archive_path(archive), "config", NULL),
                    *reason = NULL;
    for (char **id = request->names; *id; id++) {
        const mc_finding *finding = mc_audit_find(c->audit, *id, error);
        if (!finding)
            return NULL;
        put_acceptance(plan, c->audit, finding, request);
    }
    mc_put_line(plan,
                "It comes back if it gains a record or one changes, or if you remove its group "
                "from %s. No store is changed.",
                config);
    if (!confirm(worker, request, plan->str, "", &reason, error))
        return NULL;
    for (char **id = request->names; *id; id++)
        if (!mc_config_accept(config, c->audit, mc_audit_find(c->audit, *id, NULL),
                              reason ?: "no reason was given", error))
            return NULL;
    return g_strdup_printf("Accepted %s.", MC_COUNT_TEXT(g_strv_length(request->names), "finding"));
}

static char *restore_backup(mc_job_process *worker, const mc_request *request, mc_archive *archive,
                            GError **error)
{
    const mc_tui_options *options = request->options;
    mc_restore_request wanted = {.backup = request->point,
                                 .into = request->other,
                                 .archive = archive,
                                 .stage = {.importers = options->importers},
                                 .filter = {.expired_by = MC_TIME_NONE}};
    g_autoptr(mc_prepared_restore) prepared = mc_case_prepare_restore(wanted, NULL, error);
    if (!prepared)
        return NULL;
    mc_restore *restore = prepared->restore;
    g_autoptr(GString) plan = g_string_new(NULL);
    mc_put_line(plan, "Restore %s into %s.", request->point, restore->target);
    mc_restore_lines(plan, restore, MOST_LISTED, options->reveal, request->cells);
    g_autofree char *reason = NULL;
    if (!confirm(worker, request, plan->str, "", &reason, error))
        return NULL;
    restore->request.reason = reason;
    if (!mc_restore_apply(restore, error))
        return NULL;
    return g_strdup_printf("Restored into %s, as operation %u.", request->other,
                           restore->operation);
}

static mc_plan *plan_quarantine(const mc_request *request, const mc_plan_context *context,
                                const char *const *names, GError **error)
{
    mc_scope scope;
    if (request->scope && !mc_scope_parse(request->scope, &scope, error))
        return NULL;
    mc_quarantine_request wanted = {.names = names,
                                    .filter = MC_FILTER_ALL,
                                    .scope = request->scope ? &scope : NULL,
                                    .excise = request->task == MC_DO_EXCISE};
    return mc_case_plan_quarantine(context, &(mc_selection){.confirmed = !names}, wanted, error);
}

/* What has been written since is skipped: the plan lists it, and the user can still say no. */
static mc_plan *plan_of(const mc_request *request, const mc_plan_context *context, GError **error)
{
    const char *const *names = *request->names ? (const char *const *)request->names : NULL;
    switch (request->task) {
    case MC_DO_FREEZE:
    case MC_DO_FORCE_FREEZE:
    case MC_DO_THAW:
        return mc_freeze_plan(context,
                              &(mc_freeze_request){.freeze = request->task != MC_DO_THAW,
                                                   .force = request->task == MC_DO_FORCE_FREEZE},
                              error);
    case MC_DO_TIDY:
        return mc_tidy_plan(context,
                            &(mc_tidy_request){.findings = (const char *[]){request->point, NULL},
                                               .filter = MC_FILTER_ALL,
                                               .now = request->options->now},
                            error);
    case MC_DO_RELEASE:
        return mc_release_plan(context, names, true, error);
    case MC_DO_ROLLBACK:
        return mc_case_plan_rollback(
            context,
            &(mc_rollback_request){.to = request->point, .names = names, .filter = MC_FILTER_ALL},
            false, error);
    case MC_DO_REINDEX:
        return mc_reindex_plan(context, &(mc_reindex_request){0}, error);
    case MC_DO_UNDO:
        return mc_undo_plan(
            context, request->point ? (unsigned)g_ascii_strtoull(request->point, NULL, 10) : 0,
            true, error);
    case MC_DO_FINISH:
        return mc_finish_plan(context, true, error);
    default:
        return plan_quarantine(request, context, names, error);
    }
}

/* A freeze that does not hold is a failure, which its own page explains. */
static bool check_result(mc_job_process *worker, const mc_plan *plan, GError **error)
{
    const GPtrArray *results = mc_freeze_results(plan);
    for (guint i = 0; results && i < results->len; i++) {
        const mc_freeze_result *result = results->pdata[i];
        if (!result->trouble)
            continue;
        g_autoptr(GString) page = g_string_new(NULL);
        mc_freeze_results_lines(page, results, false);
        mc_worker_page(worker, MC_VIEW_PLAN, page->str);
        return mc_fail(error, MC_ERROR_FAILED, "%s: %s%s", result->store->name, result->trouble,
                       result->needs_force ? " (the key !)" : "");
    }
    return true;
}

static char *repair(mc_job_process *worker, const mc_request *request, mc_archive *archive,
                    GError **error)
{
    mc_plan_context context = {.archive = archive, .importers = request->options->importers};
    g_autoptr(mc_plan) plan = plan_of(request, &context, error);
    if (!plan)
        return NULL;
    g_autoptr(GString) page = g_string_new(NULL), records = g_string_new(NULL);
    /* A record may take a line and a half. */
    mc_plan_style style = {.cells = request->cells * 3 / 2,
                           .most = MOST_LISTED,
                           .reveal = request->options->reveal,
                           .reveal_doomed = true};
    if (plan->edits->len > MOST_UNSUMMED) {
        mc_plan_lines(g_string_append(records, "In full:\n"), plan, &style);
        style.most = 0;
    }
    mc_plan_lines(page, plan, &style);
    if (mc_plan_is_empty(plan)) {
        mc_worker_page(worker, MC_VIEW_PLAN, page->str);
        return g_strdup("Nothing to do.");
    }
    g_autofree char *reason = NULL;
    mc_request planned = *request;
    planned.skips_changed = plan->changed->len;
    if (!confirm(worker, &planned, page->str, records->str, &reason, error))
        return NULL;
    plan->context.reason = reason;
    if (!mc_plan_apply(plan, error) || !check_result(worker, plan, error))
        return NULL;
    return g_strdup_printf("Done: %s, as operation %u. The Ledger (8) can undo it.", plan->kind,
                           plan->operation);
}

/* Rolls one record back to before it got its text. With nothing known of that time, or nothing but
 * what is invalidated, it can only be taken out. */
static char *revert(mc_job_process *worker, const mc_request *request, mc_archive *archive,
                    GError **error)
{
    mc_plan_context context = {.archive = archive, .importers = request->options->importers};
    const mc_list_matcher *matcher = mc_archive_matcher(archive, error);
    if (!matcher)
        return NULL;
    g_autoptr(GPtrArray) records =
        mc_case_resolve(&context, NULL, (const char *const *)request->names, error);
    if (!records)
        return NULL;
    const mc_record *record = records->pdata[0];
    if (!record->store->importer) {
        mc_fail(error, MC_ERROR_NOT_FOUND, "no store has this text now");
        return NULL;
    }
    g_autoptr(mc_recent_change) change = NULL;
    if (!mc_recent_origin(archive, record, NULL, &change, error))
        return NULL;
    mc_request settled = *request;
    settled.task = MC_DO_QUARANTINE;
    if (!change || (change->before && mc_list_matcher_conceals(matcher, change->before)))
        return repair(worker, &settled, archive, error);

    char earlier[MC_REF_SIZE];
    mc_identity_ref(mc_record_identity(change->before ?: record), earlier);
    g_autofree char *point = g_strdup_printf("%u", change->from->number);
    settled.task = MC_DO_ROLLBACK;
    settled.point = point;
    settled.names =
        (char *[]){*request->names, strcmp(earlier, *request->names) ? earlier : NULL, NULL};
    return repair(worker, &settled, archive, error);
}

char *mc_work_change(mc_job_process *worker, const void *data, GError **error)
{
    const mc_request *request = data;
    if (request->task == MC_DO_ADD || request->task == MC_DO_DISCOVER)
        return add_paths(worker, request, error);
    g_autoptr(mc_archive) archive =
        request->task == MC_DO_ACCEPT
            ? mc_archive_open(request->options->archive, MC_ARCHIVE_READ, error)
            : open_to_write(request->options, error);
    if (!archive)
        return NULL;
    if (request->task == MC_DO_ACCEPT)
        return accept_findings(worker, request, archive, error);
    if (request->task == MC_DO_REVERT)
        return revert(worker, request, archive, error);
    if (request->task == MC_DO_WAIVE)
        return waive_sweep(worker, request, archive, error);
    if (request->task == MC_DO_SNAPSHOT)
        return take_snapshot(worker, request, archive, error);
    return (request->task == MC_DO_RESTORE ? restore_backup : repair)(worker, request, archive,
                                                                      error);
}
