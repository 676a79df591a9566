#include "case/closure.h"
#include "archive/list/waiver.h"

bool mc_case_has_incident(const mc_overview *overview)
{
    return overview->verdicts[MC_VERDICT_POISON] || overview->invalidations;
}

/* The distinct texts that were judged after the verdict which opened the case. */
static size_t count_reviewed(const mc_case *c)
{
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(c->archive, NULL);
    g_autoptr(GHashTable) texts = mc_str_table_new(NULL);
    const GPtrArray *judged = verdicts ? mc_verdicts_all(verdicts) : NULL;
    const GPtrArray *entries = mc_ledger_entries(c->archive);
    unsigned opened = 0;

    for (guint i = 0; !opened && i < entries->len; i++) {
        const mc_entry *entry = entries->pdata[i];
        if (mc_str_is(mc_value_get_str(entry->value, "verdict"), "poison") ||
            mc_entry_is_quarantine(c->archive, entry))
            opened = entry->number;
    }
    for (guint i = 0; opened && judged && i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        if (judgement->entry->number > opened && mc_case_has_record(c, judgement->record))
            g_hash_table_add(texts, mc_str_key(judgement->record->text));
    }
    return g_hash_table_size(texts);
}

void mc_case_count_closure(const mc_case *c, mc_case_summary *summary)
{
    if (c->trace) {
        summary->reviewed = count_reviewed(c);
        summary->waived = c->trace->sweep.waived;
    }
    for (guint i = 0; c->check && i < c->check->results->len; i++) {
        const mc_check_result *result = c->check->results->pdata[i];
        if (!result->is_backup)
            summary->stores = MAX(summary->stores, result->found->verdict);
    }
}

static void clear_point(void *point)
{
    g_free(((mc_open_point *)point)->what);
}

GArray *mc_case_open_points(const mc_case *c, const mc_case_summary *s)
{
    guint strays = c->strays ? c->strays->files->len : 0;
    const struct {
        const char *kind;
        size_t count;
        const char *one, *many, *command;
    } all[] = {
        {"pending", c->overview.pending != NULL, "a repair is unfinished", NULL,
         "memcase undo --finish"},
        {"unregistered", c->unregistered ? c->unregistered->stores->len : 0,
         "1 new store is not registered, and was not read",
         "%zu new stores are not registered, and were not read", "memcase snapshot"},
        {"stray", strays, "1 file that is not registered holds known poison",
         "%zu files that are not registered hold known poison",
         strays && !c->tenant ? ((const mc_stray *)c->strays->files->pdata[0])->command
                              : "memcase status"},
        {"review", s->for_review - s->sweep - s->held, "a verdict is due on 1 record",
         "verdicts are due on %zu records", "memcase trace --sweep"},
        {"live", s->retrievable->len, "1 poisoned record is live", "%zu poisoned records are live",
         c->overview.loose_poison || !c->overview.invalidations || s->confirmed_live
             ? "memcase quarantine --confirmed --dry-run"
             : "memcase audit"},
        {"held", s->held, "1 write that the gate held awaits a verdict",
         "%zu writes that the gate held await a verdict", "memcase gate --held"},
        {"sweep", s->sweep, "1 record of the sweep is neither answered nor waived",
         "%zu records of the sweep are neither answered nor waived", "memcase trace --sweep"},
        {"unread", s->unread > 0, "not every store could be read", NULL, "memcase audit"},
        {"check", s->stores == MC_CHECK_LIVE && !s->retrievable->len,
         "a store still holds invalidated text", NULL, "memcase check"},
        {"residue", s->stores == MC_CHECK_RESIDUE,
         "a store's free space or index still holds invalidated text", NULL, "memcase reindex"},
        {"unchecked", s->stores == MC_CHECK_UNREADABLE && !s->unread,
         "not all of the stores could be checked", NULL, "memcase check"},
        {"unchecked", !c->traced || !c->audit || !c->checked,
         "the stores have not been checked yet", NULL, "memcase status"},
    };
    GArray *points = g_array_new(FALSE, FALSE, sizeof(mc_open_point));

    g_array_set_clear_func(points, clear_point);
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (!all[i].count)
            continue;
        GString *what = g_string_new(all[i].count > 1 ? all[i].many : all[i].one);
        g_autofree char *number = g_strdup_printf("%zu", all[i].count);
        g_string_replace(what, "%zu", number, 1);
        mc_open_point point = {all[i].kind, g_string_free(what, FALSE), all[i].command};
        g_array_append_val(points, point);
    }
    return points;
}

bool mc_case_waive(const mc_case *c, const char *const *files, const char *reason, bool dry_run,
                   GError **error)
{
    if (!files && !c->trace)
        return mc_fail(error, MC_ERROR_USAGE, "nothing is known as poison, so there is no sweep");
    g_autoptr(GArray) keys =
        files ? mc_strays_keys(c->strays, files, error) : g_array_ref(c->trace->sweep.listed);
    if (!keys)
        return false;
    if (dry_run)
        return true;
    if (!mc_str_trim(mc_str_of(reason)).len)
        return mc_fail(error, MC_ERROR_USAGE, "a waiver needs a reason; give --reason");
    return mc_waiver_add(c->archive, keys, reason, error);
}
