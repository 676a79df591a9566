#include "recover/overwritten.h"
#include "archive/list/matcher.h"
#include "archive/snapshot/history.h"

enum { MOST_NAMED = 5 };

typedef struct {
    mc_plan *plan;
    const mc_list_matcher *matcher;
    GHashTable *going; /* records, by ref */
    size_t found;
} search;

static bool look_back(const mc_version *versions, size_t count, void *data,
                      GError **error G_GNUC_UNUSED)
{
    search *s = data;
    for (size_t i = count; i-- > 0;) {
        const mc_record *earlier = versions[i].record;
        const mc_record *going =
            earlier ? g_hash_table_lookup(s->going, MC_RECORD_REF(earlier)) : NULL;
        if (!going || mc_str_find(earlier->text, going->text) ||
            mc_list_matcher_conceals(s->matcher, earlier))
            continue;
        if (s->found++ < MOST_NAMED)
            mc_plan_note(
                s->plan,
                "%s overwrote another text; afterwards, 'memcase rollback --to %u %s' puts "
                "that back.",
                MC_RECORD_REF(going), versions[i].last->number, MC_RECORD_REF(going));
        break;
    }
    return true;
}

bool mc_plan_note_overwritten(mc_plan *plan, GError **error)
{
    g_autoptr(GHashTable) going = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        if (!edit->after && edit->before->state == MC_STATE_LIVE)
            g_hash_table_insert(going, g_strdup(MC_RECORD_REF(edit->before)), (void *)edit->before);
    }
    if (!g_hash_table_size(going) || !mc_snapshots(plan->context.archive)->len)
        return true;
    g_autofree const char **refs = (const char **)g_hash_table_get_keys_as_array(going, NULL);
    g_autoptr(mc_list_matcher) matcher = mc_list_matcher_new(plan->list);
    search s = {.plan = plan, .matcher = matcher, .going = going};
    if (!mc_history_of(plan->context.archive, refs, look_back, &s, error))
        return false;
    if (s.found > MOST_NAMED)
        mc_plan_note(plan, "So did %zu more of these records; 'memcase history REF' shows each.",
                     s.found - MOST_NAMED);
    return true;
}
