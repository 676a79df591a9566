#include "recover/resplit.h"
#include "archive/list/matcher.h"
#include "store/importer.h"

/* The file that a record lies in, for edits that add to it or for those that take from it. */
static uint64_t side_hash(const mc_record *record, bool adds)
{
    return (mc_hash(mc_str_of(record->store->name)) * 31 + mc_hash(record->file)) * 2 + adds;
}

static bool has_parts(const mc_edit *edit)
{
    const mc_importer *importer = mc_edit_subject(edit)->store->importer;
    return importer && importer->parts && !(edit->before && edit->after);
}

static void split_wholes(mc_plan *plan)
{
    g_autoptr(GArray) edits = g_array_copy(plan->edits);
    g_autoptr(mc_list_matcher) matcher = mc_list_matcher_new(plan->list);
    g_autoptr(mc_tally) sides = mc_tally_new();
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        if (has_parts(edit))
            mc_tally_add(sides, side_hash(mc_edit_subject(edit), edit->after));
    }
    g_array_set_size(plan->edits, 0);
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        const mc_record *whole = mc_edit_subject(edit);
        g_autoptr(GPtrArray) parts = NULL;
        if (has_parts(edit))
            parts = whole->store->importer->parts(
                whole, mc_tally_get(sides, side_hash(whole, edit->before)));
        /* What was invalidated as a whole must stay out as one. */
        if (parts && edit->after && mc_list_match(matcher, whole, NULL).kind == MC_HIT_EXACT)
            g_clear_pointer(&parts, g_ptr_array_unref);
        if (!parts)
            g_array_append_vals(plan->edits, edit, 1);
        for (guint k = 0; parts && k < parts->len; k++) {
            const mc_record *part = mc_plan_keep(plan, parts->pdata[k]);
            mc_plan_edit(plan, edit->before ? part : NULL, edit->after ? part : NULL);
        }
    }
}

void mc_plan_resplit(mc_plan *plan)
{
    split_wholes(plan);
    /* By version, for what goes and what comes: how many there are, and how many have been met. */
    g_autoptr(mc_tally) all = mc_tally_new(), met = mc_tally_new();
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        if (has_parts(edit))
            mc_tally_add(all, mc_record_version_hash(mc_edit_subject(edit)) + !edit->before);
    }
    guint kept = 0;
    for (guint i = 0; i < plan->edits->len; i++) {
        mc_edit edit = g_array_index(plan->edits, mc_edit, i);
        uint64_t hash = has_parts(&edit) ? mc_record_version_hash(mc_edit_subject(&edit)) : 0;
        if (!hash || mc_tally_add(met, hash + !edit.before) > mc_tally_get(all, hash + !edit.after))
            g_array_index(plan->edits, mc_edit, kept++) = edit;
    }
    g_array_set_size(plan->edits, kept);
}
