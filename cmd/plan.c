#include "cmd/plan.h"
#include "base/path.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "report/plan.h"

#include <unistd.h>

enum { MOST_LISTED = 12 };

mc_archive *mc_cli_begin_plan(const mc_cli *cli, mc_plan_context *context, GError **error)
{
    bool can_ask = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
    if (!cli->dry_run && !can_ask && !mc_confirm(cli, "", error))
        return NULL;
    mc_archive *archive = mc_cli_open_to_write(cli, error);
    *context = (mc_plan_context){.archive = archive,
                                 .importers = cli->importers,
                                 .reason = cli->reason,
                                 .at_once = cli->yes && !cli->dry_run};
    return archive;
}

/* A file of no known format is unknown rather than a freeze that failed. */
mc_exit mc_cli_freeze_status(const GPtrArray *results)
{
    mc_exit status = MC_EXIT_OK;
    for (guint i = 0; i < results->len && status != MC_EXIT_FAILED; i++) {
        const mc_freeze_result *result = results->pdata[i];
        if (result->trouble)
            status =
                result->store->importer || result->frozen ? MC_EXIT_FAILED : MC_EXIT_UNREADABLE;
    }
    return status;
}

static void print_result(const mc_cli *cli, const mc_plan *plan)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (cli->json) {
        mc_json_begin_object(out, NULL);
        mc_plan_json_members(out, plan, cli->reveal);
        mc_json_put_bool(out, "dry_run", cli->dry_run);
        mc_json_end_object(out);
    } else if (cli->dry_run) {
        g_string_append(out, "This was a dry run: nothing was changed.");
    } else {
        if (mc_freeze_results(plan) && plan->operation)
            mc_freeze_results_lines(out, mc_freeze_results(plan), false);
        mc_plan_outcome(out, plan);
    }
    mc_print(out);
}

/* Whether it stands for a folder that was empty or gone, and to which a store has come back. */
static bool is_refilled(const mc_plan *plan, const mc_store *folder)
{
    for (guint i = 0; !folder->importer && !folder->files->len && i < plan->mended->len; i++) {
        if (mc_path_is_within(((const mc_store *)plan->mended->pdata[i])->location,
                              folder->location))
            return true;
    }
    return false;
}

mc_exit mc_cli_run_plan(const mc_cli *cli, mc_plan *plan, GError **error)
{
    if (!plan)
        return MC_EXIT_FAILED;
    bool applies = !cli->dry_run && !mc_plan_is_empty(plan), asks = applies && !cli->yes;
    g_autoptr(GString) out = g_string_new(NULL);
    /* Whoever has yet to approve must be able to read what goes. */
    mc_plan_style style = {.cells = cli->width,
                           .most = MOST_LISTED,
                           .reveal = cli->reveal,
                           .reveal_doomed = asks || cli->dry_run};
    /* A freeze's result repeats its plan. */
    if (asks || (!cli->json && !(applies && mc_freeze_results(plan))))
        mc_plan_lines(out, plan, &style);
    (cli->json ? mc_print_aside : mc_print)(out);
    if (applies && !(mc_confirm(cli, "Go ahead?", error) && mc_plan_apply(plan, error)))
        return MC_EXIT_FAILED;
    print_result(cli, plan);
    if (mc_freeze_results(plan))
        return mc_cli_freeze_status(mc_freeze_results(plan));
    g_autoptr(GPtrArray) stores = mc_plan_stores(plan);
    for (guint i = stores->len; plan->operation && i-- > 0;) {
        if (is_refilled(plan, stores->pdata[i]))
            g_ptr_array_remove_index(stores, i);
    }
    return mc_print_trouble(stores, NULL);
}
