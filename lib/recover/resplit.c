#include "recover/resplit.h"
#include "archive/list/matcher.h"
#include "format/json.h"
#include "store/importer.h"
#include "store/pair.h"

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

/* Of the object that a record of JSON is, or with `in_pair`, of that in its pair; else 0. */
static uint64_t object_hash(const mc_record *record, bool in_pair)
{
    mc_str bytes = record->native, slot;
    if (!g_str_has_prefix(record->store->format ?: "", "json") || !bytes.len)
        return 0;
    if (memchr(bytes.ptr, '\0', bytes.len))
        mc_str_next(&bytes, '\0', &slot);
    else if (!in_pair)
        return 0;
    if (!mc_str_has_prefix(bytes, in_pair ? MC_STR("[") : MC_STR("{")))
        return 0;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *pair = in_pair ? mc_json_parse(bytes, arena, NULL) : NULL;
    if (in_pair && !mc_value_is_pair(pair))
        return 0;
    return mc_hash_chain(side_hash(record, false), mc_hash(pair ? pair->last->raw : bytes)) | 1;
}

/* Drops as many of each object as `others` has, and counts them in `met`. */
static void drop_objects(GPtrArray *records, bool in_pair, const mc_tally *others, mc_tally *met)
{
    guint kept = 0;
    for (guint i = 0; i < records->len; i++) {
        uint64_t hash = object_hash(records->pdata[i], in_pair);
        if (!hash || mc_tally_add(met, hash) > mc_tally_get(others, hash))
            records->pdata[kept++] = records->pdata[i];
    }
    g_ptr_array_set_size(records, (gint)kept);
}

void mc_resplit_drop_pairs(GPtrArray *now, GPtrArray *then)
{
    g_autoptr(mc_tally) saved = mc_tally_new(), paired = mc_tally_new(), met = mc_tally_new();
    for (guint i = 0; i < then->len; i++)
        mc_tally_add(saved, object_hash(then->pdata[i], false));
    drop_objects(now, true, saved, paired);
    drop_objects(then, false, paired, met);
}
