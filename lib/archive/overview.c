#include "archive/overview.h"
#include "archive/ledger/trust.h"
#include "archive/list/forgets.h"
#include "archive/list/matcher.h"
#include "archive/list/tidied.h"

static bool count_verdicts(mc_archive *archive, mc_overview *overview, GError **error)
{
    const mc_list_matcher *matcher = mc_archive_matcher(archive, error);
    if (!matcher)
        return false;
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(archive, error);
    if (!verdicts)
        return false;
    for (guint i = 0; i < mc_verdicts_all(verdicts)->len; i++) {
        const mc_judgement *judgement = mc_verdicts_all(verdicts)->pdata[i];
        overview->verdicts[judgement->verdict]++;
        overview->loose_poison += judgement->verdict == MC_VERDICT_POISON &&
                                  !mc_list_matcher_conceals(matcher, judgement->record);
    }
    return true;
}

static bool count_entries(mc_archive *archive, mc_overview *overview, GError **error)
{
    g_autoptr(mc_list) list = mc_list_load(archive, error);
    if (!list)
        return false;
    overview->unfinished_forgets = mc_forgets_unfinished(archive, list);
    for (guint i = 0; i < mc_list_entries(list)->len; i++) {
        const mc_invalidation *entry = mc_list_entries(list)->pdata[i];
        if (mc_invalidation_stands(entry) && !mc_invalidation_is_tidied(entry) &&
            !mc_invalidation_forgets(entry))
            ++*(entry->exception ? &overview->exceptions : &overview->invalidations);
    }
    return true;
}

bool mc_overview_load(mc_archive *archive, mc_overview *overview, GError **error)
{
    *overview = (mc_overview){.distrust = mc_ledger_distrust(archive),
                              .latest = mc_snapshot_latest(archive)};
    const GPtrArray *snapshots = mc_snapshots(archive),
                    *operations = mc_operations(archive, overview->distrust ? NULL : error);
    for (guint i = 0; i < snapshots->len; i++)
        ++*(((const mc_snapshot *)snapshots->pdata[i])->is_backup ? &overview->backups
                                                                  : &overview->snapshots);
    for (guint i = 0; operations && i < operations->len; i++) {
        const mc_operation *operation = operations->pdata[i];
        if (operation->state == MC_OPERATION_PENDING)
            overview->pending = operation;
        if (operation->state == MC_OPERATION_DONE && strcmp(operation->kind, "quarantine") == 0)
            overview->reindex_due = true;
        if (operation->state == MC_OPERATION_DONE && strcmp(operation->kind, "reindex") == 0)
            overview->reindex_due = false;
    }
    if (overview->distrust)
        return true;
    return operations && count_verdicts(archive, overview, error) &&
           count_entries(archive, overview, error);
}

const char *mc_overview_next(const mc_overview *overview, size_t stores, const char **why)
{
    /* A forget completes its own operation, and is refused while another is pending. One that
     * has left something can wait for live poison. */
    bool forget_is_next = overview->pending
                              ? strcmp(overview->pending->kind, "forget") == 0
                              : overview->unfinished_forgets > 0 && !overview->loose_poison;
    const struct {
        bool applies;
        const char *command, *why;
    } steps[] = {
        {overview->distrust != NULL, "memcase verify", "the archive is not as it was signed"},
        {forget_is_next, "memcase forget", "a forget is not finished; give the same options again"},
        {overview->pending != NULL, "memcase undo --finish",
         "an operation was interrupted; 'memcase undo' reverses it"},
        {stores == 0, "memcase add PATH", "no store is registered"},
        {!overview->latest, "memcase snapshot", "the stores have not been recorded"},
        {overview->loose_poison > 0, "memcase trace",
         "poison is marked; quarantine it with all that it led to"},
        {overview->reindex_due && overview->invalidations > 0, "memcase reindex",
         "free space may still hold quarantined text"},
        {overview->invalidations > 0, "memcase check BACKUPS",
         "a backup could bring the poison back"},
        {true, "memcase audit", "it looks for signs of poisoning"},
    };
    size_t i = 0;
    while (!steps[i].applies)
        i++;
    *why = steps[i].why;
    return steps[i].command;
}
