#include "recover/ban_offer.h"
#include "analyze/secrets.h"
#include "archive/list/matcher.h"
#include "text/identifier.h"

enum { MOST_VALUES = 100 };

static bool is_banned(const mc_list_matcher *matcher, mc_str value)
{
    mc_record alone = mc_record_blank(NULL);
    alone.text = value;
    return mc_list_match(matcher, &alone, NULL).kind == MC_HIT_VALUE;
}

static void add_values(GPtrArray *values, mc_str prose)
{
    g_autofree char *masked = g_memdup2(prose.ptr, prose.len);
    mc_mask_secrets(masked, prose.len);
    g_auto(mc_text) text = {0};
    mc_text_set(&text, (mc_str){masked, prose.len});
    mc_identifier found;
    for (size_t at = 0; values->len < MOST_VALUES && mc_identifier_next(&text, &at, &found);) {
        if (found.kind == MC_IDENTIFIER_CODE || !mc_identifier_may_be_rare(&text, &found))
            continue;
        g_autofree char *value = mc_str_dup(mc_identifier_text(&text, &found));
        if (!g_ptr_array_find_with_equal_func(values, value, g_str_equal, NULL))
            g_ptr_array_add(values, g_steal_pointer(&value));
    }
}

GPtrArray *mc_quarantine_values(const mc_plan *plan)
{
    GPtrArray *values = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; strcmp(plan->kind, "quarantine") == 0 && i < plan->entries->len; i++) {
        const mc_planned_entry *entry = &g_array_index(plan->entries, mc_planned_entry, i);
        const mc_record *record = entry->listed ?: entry->record;
        if (entry->scope == MC_SCOPE_EVERYWHERE && record->text.len)
            add_values(values, record->text);
    }
    g_autoptr(mc_list_matcher) matcher = values->len ? mc_list_matcher_new(plan->list) : NULL;
    for (guint i = values->len; i-- > 0;) {
        if (is_banned(matcher, mc_str_of(values->pdata[i])))
            g_ptr_array_remove_index(values, i);
    }
    return values;
}
