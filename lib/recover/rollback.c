#include "recover/rollback.h"
#include "archive/list/matcher.h"
#include "archive/list/verdict.h"
#include "archive/snapshot/resolve.h"
#include "recover/placing.h"
#include "recover/plan/plan_private.h"
#include "recover/resplit.h"
#include "recover/rewrite.h"
#include "recover/sketch.h"
#include "store/relation.h"

/* Only versions are counted in full; records are kept just where the two sides differ. */
typedef struct {
    mc_plan *plan;
    const mc_rollback_request *request;
    mc_feed *past;
    GHashTable *past_by_name; /* its stores */
    GPtrArray *stores;        /* the live ones that `past` holds */
    mc_tally *then, *met;
    mc_selector *selector;
    GPtrArray *later, *earlier; /* of mc_record: only now, and only then */
    GArray *texts;              /* of mc_rewrite: the stores of text files */
    GArray *left_out;           /* of mc_edit: the reverse of those that are not to be made */
    GHashTable *by_offset;      /* the set of stores whose positions are offsets in a text */
    mc_rewrite *playing;        /* that of the store being played, or NULL */
} comparing;

static bool count_past(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    comparing *c = data;
    if (record->state == MC_STATE_DELETED)
        return true;
    uint64_t hash = mc_record_version_hash(record);
    mc_tally_add(c->then, hash);
    if (c->playing && mc_sketch_takes(c->playing->store, record))
        c->playing->sum += hash;
    return true;
}

static bool keep_later(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    comparing *c = data;
    uint64_t hash = mc_record_version_hash(record);
    if (record->extent.len && record->position == (int64_t)record->extent.offset)
        g_hash_table_add(c->by_offset, record->store);
    if (c->selector)
        mc_selector_offer(c->selector, record);
    if (mc_tally_get(c->plan->versions, hash) > mc_tally_get(c->then, hash))
        g_ptr_array_add(c->later, mc_plan_keep(c->plan, record));
    return true;
}

static bool keep_earlier(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    comparing *c = data;
    uint64_t hash = mc_record_version_hash(record);
    if (record->state != MC_STATE_DELETED &&
        mc_tally_add(c->met, hash) > mc_tally_get(c->plan->versions, hash))
        g_ptr_array_add(c->earlier, mc_plan_keep(c->plan, record));
    return true;
}

static bool play_past(comparing *c, mc_sink sink, GError **error)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < c->texts->len; i++) {
        mc_rewrite *text = &g_array_index(c->texts, mc_rewrite, i);
        g_hash_table_insert(texts, text->store, text);
    }
    for (guint i = 0; i < c->stores->len; i++) {
        mc_store *store =
            g_hash_table_lookup(c->past_by_name, ((const mc_store *)c->stores->pdata[i])->name);
        c->playing = g_hash_table_lookup(texts, c->stores->pdata[i]);
        if (!c->past->play_store(c->past, store, MC_WANT_COPIES | MC_WANT_VECTOR | MC_WANT_NATIVE,
                                 sink, c, error))
            return false;
    }
    return true;
}

static bool is_narrowed(const comparing *c)
{
    mc_filter narrowing = c->request->filter;
    narrowing.store = NULL;
    return c->selector || mc_filter_is_set(&narrowing);
}

/* A store of text files that goes back as a whole, to a state that was sound, need not be readable
 * now. Damage may even have made it pass for another format. */
static bool add_text_store(comparing *c, mc_store *store, const mc_store *then, GError **error)
{
    const mc_importer *importer = mc_store_extends(store, then->format)
                                      ? store->importer
                                      : mc_importer_named(c->plan->context.importers, then->format);
    if (!importer || !importer->replaces_file || then->status != MC_STATUS_OK || store->undecided ||
        store->read_only)
        return true;
    bool revived = false;
    for (guint i = 0;
         !is_narrowed(c) && (revived || store->importer != importer) && i < then->files->len; i++)
        revived |= mc_plan_revive(c->plan, store, then->format,
                                  ((const mc_file *)then->files->pdata[i])->name);
    if (store->importer != importer)
        return true;
    const mc_snapshot *snapshot = mc_snapshot_of_store(c->past, then);
    mc_rewrite text = {.store = store,
                       .frames =
                           mc_frames_open(c->plan->context.archive, snapshot, store->name, error),
                       .snapshot = snapshot->number,
                       .is_broken = revived};
    if (text.frames)
        g_array_append_val(c->texts, text);
    return text.frames;
}

static bool choose_stores(comparing *c, GError **error)
{
    g_autoptr(GPtrArray) all = mc_plan_stores(c->plan);
    const char *only = c->request->filter.store;
    for (guint i = 0; i < all->len; i++) {
        mc_store *store = all->pdata[i], *then = g_hash_table_lookup(c->past_by_name, store->name);
        if (only && strcmp(only, store->name) != 0)
            continue;
        if (then && !add_text_store(c, store, then, error))
            return false;
        if (then && then->status != MC_STATUS_UNREADABLE)
            g_ptr_array_add(c->stores, store);
        else if (store->importer)
            mc_plan_note(c->plan, "%s is left alone: what it held then is unknown.", store->name);
    }
    return mc_filter_check(&c->request->filter, all, error) &&
           (c->stores->len ||
            mc_fail(error, MC_ERROR_NOT_FOUND, "%s holds none of the stores", c->request->to));
}

static void find_broken(comparing *c)
{
    for (guint i = 0; !is_narrowed(c) && i < c->texts->len; i++) {
        mc_rewrite *text = &g_array_index(c->texts, mc_rewrite, i);
        text->is_broken |= text->store->status != MC_STATUS_OK;
        text->store->is_replaced = text->is_broken;
        if (text->is_broken)
            g_ptr_array_add(c->plan->mended, text->store);
    }
}

/* Says what to do about a store that takes no edits. */
static void note_unreadable(const comparing *c)
{
    for (guint i = 0; i < c->stores->len; i++) {
        const mc_store *store = c->stores->pdata[i];
        if (store->is_replaced || (store->importer && store->status != MC_STATUS_UNREADABLE))
            continue;
        const mc_store *then = g_hash_table_lookup(c->past_by_name, store->name);
        const mc_importer *importer = mc_importer_named(c->plan->context.importers, then->format);
        if (importer && importer->replaces_file && is_narrowed(c))
            mc_plan_note(c->plan,
                         "%s is gone or unreadable, so it can be rolled back only as a whole, with "
                         "no other filter than --store.",
                         store->name);
        else
            mc_plan_note(c->plan,
                         "%s is gone or unreadable, and cannot be rolled back: the archive has "
                         "only its records. Put back its files with 'memcase restore', or as an "
                         "empty store, and run this again.",
                         store->name);
    }
}

static bool is_mended(const mc_plan *plan, const mc_store *store)
{
    return mc_stores_find(plan->mended, store->name);
}

/* Absence proves nothing on a side that was read only in part, or of a record that was erased. */
static bool is_known(comparing *c, const mc_edit *edit, bool *known, GError **error)
{
    const mc_store *now = mc_edit_subject(edit)->store,
                   *then = g_hash_table_lookup(c->past_by_name, now->name);
    if (now->importer && now->importer->rolls_back && !now->importer->rolls_back(then, edit)) {
        if (edit->before)
            mc_plan_note(c->plan, "The snapshot shows nothing of %.*s in %s, which is left alone.",
                         MC_STR_ARG(edit->before->container), now->name);
        *known = false;
        return true;
    }
    bool erased = false;
    if (edit->before && !edit->after && mc_snapshot_erased(c->past, then) &&
        !mc_snapshot_was_erased(c->plan->context.archive, edit->before, &erased, error))
        return false;
    bool is_whole = now->status == MC_STATUS_OK || is_mended(c->plan, now);
    *known = !erased && (edit->before || is_whole) && (edit->after || then->status == MC_STATUS_OK);
    if (!*known && !erased && now->importer && now->status != MC_STATUS_UNREADABLE)
        mc_plan_note(c->plan, "%s was read only in part, %s, so some of it is left alone.",
                     now->name, edit->before ? "then" : "now");
    return true;
}

static bool pair_up(comparing *c, GArray *edits, GError **error)
{
    g_autoptr(GHashTable) earlier = mc_identity_table_new(NULL);
    for (guint i = 0; i < c->earlier->len; i++)
        g_hash_table_insert(earlier, mc_identity_key(mc_record_identity(c->earlier->pdata[i])),
                            c->earlier->pdata[i]);
    for (guint i = 0; i < c->later->len + c->earlier->len; i++) {
        bool is_later = i < c->later->len, known;
        const mc_record *record =
            is_later ? c->later->pdata[i] : c->earlier->pdata[i - c->later->len];
        mc_identity identity = mc_record_identity(record);
        mc_edit edit = {is_later ? record : NULL, g_hash_table_lookup(earlier, &identity)};
        g_hash_table_remove(earlier, &identity);
        if (!mc_edit_subject(&edit))
            continue;
        if (!is_known(c, &edit, &known, error))
            return false;
        if (known)
            g_array_append_val(edits, edit);
        else
            g_array_append_vals(c->left_out, &(mc_edit){edit.after, edit.before}, 1);
    }
    return true;
}

static bool passes(const mc_filter *filter, const mc_record *record)
{
    return record && mc_filter_matches(filter, record);
}

/* Keeps the edits to the records that were asked for, and to their copies. */
static void narrow(const comparing *c, const GPtrArray *named, GArray *edits)
{
    const mc_filter *filter = &c->request->filter;
    g_autoptr(mc_family) allowed = mc_family_new(), chosen = mc_family_new();
    for (guint i = 0; named && i < named->len; i++)
        mc_family_add(allowed, named->pdata[i], named->pdata[i]);
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        const mc_record *subject = mc_edit_subject(edit);
        if ((!named || mc_family_of(allowed, subject)) &&
            (passes(filter, edit->before) || passes(filter, edit->after)))
            mc_family_add(chosen, subject, subject);
    }
    guint kept = 0;
    for (guint i = 0; i < edits->len; i++) {
        mc_edit edit = g_array_index(edits, mc_edit, i);
        if (mc_family_of(chosen, mc_edit_subject(&edit)))
            g_array_index(edits, mc_edit, kept++) = edit;
    }
    g_array_set_size(edits, kept);
}

/* A record that was named, with its copies, is not one that goes along. */
static bool count_lost(mc_plan *plan, const mc_rollback_request *request, GError **error)
{
    if (request->names && *request->names)
        return true;
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(plan->context.archive, error);
    g_autoptr(mc_list_matcher) matcher = mc_list_matcher_new(plan->list);
    for (guint i = 0; verdicts && i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        const mc_record *before = edit->before;
        plan->lost += before && before->state == MC_STATE_LIVE &&
                      mc_verdicts_on(verdicts, before) != MC_VERDICT_POISON &&
                      !mc_list_matcher_conceals(matcher, before);
    }
    return verdicts;
}

static void note_sources(const comparing *c)
{
    for (guint i = 0; i < c->stores->len; i++) {
        const mc_store *then =
            g_hash_table_lookup(c->past_by_name, ((const mc_store *)c->stores->pdata[i])->name);
        const mc_snapshot *snapshot = mc_snapshot_of_store(c->past, then);
        c->plan->unrecoverable += mc_snapshot_erased(c->past, then);
        mc_plan_note(c->plan, "The state is that of snapshot %u, as of %s.", snapshot->number,
                     MC_TIME_TEXT(snapshot->as_of));
        if (snapshot->taken_by > snapshot->as_of)
            mc_plan_note(c->plan,
                         "Only the day of snapshot %u is known: it may hold writes up to %s.",
                         snapshot->number, MC_TIME_TEXT(snapshot->taken_by));
    }
}

/* SQLite lets a row refer to none, and all of a snapshot goes back as it was. But where some of it
 * is left out, so must be the rows that would then refer to nothing. */
static void anchor(const GPtrArray *records)
{
    for (guint i = 0; i < records->len; i++)
        ((mc_record *)records->pdata[i])->flags |= MC_RECORD_ANCHORED;
}

/* `all` are the edits before some were left out; the others are still in that order. */
static bool plan_files(comparing *c, const GArray *all, GError **error)
{
    const GArray *edits = c->plan->edits;
    for (guint i = 0, k = 0; i < all->len; i++) {
        const mc_edit *edit = &g_array_index(all, mc_edit, i);
        if (k < edits->len && memcmp(edit, &g_array_index(edits, mc_edit, k), sizeof *edit) == 0)
            k++;
        else
            g_array_append_vals(c->left_out, &(mc_edit){edit->after, edit->before}, 1);
    }
    g_autoptr(mc_edit_groups) made = mc_edit_groups_new(edits),
                              left_out = mc_edit_groups_new(c->left_out);
    g_autoptr(mc_list_matcher) matcher = mc_list_matcher_new(c->plan->list);
    for (guint i = 0; i < c->texts->len; i++) {
        mc_rewrite *text = &g_array_index(c->texts, mc_rewrite, i);
        text->edits = mc_edit_groups_of(made, text->store);
        if (is_narrowed(c) && !g_hash_table_contains(c->by_offset, text->store))
            mc_place_exchanged(text, edits);
        else if (is_narrowed(c) && !mc_place_insertions(text, text->edits, error))
            return false;
        if (!(is_narrowed(c)
                  ? mc_plan_note_frames(c->plan, text, error)
                  : mc_plan_rewrite(c->plan, text, mc_edit_groups_of(left_out, text->store),
                                    matcher, error)))
            return false;
    }
    return true;
}

static void clear_rewrite(void *text)
{
    mc_frames_free(((mc_rewrite *)text)->frames);
}

static bool build(comparing *c, GError **error)
{
    mc_plan *plan = c->plan;
    if (!choose_stores(c, error) || !play_past(c, count_past, error) ||
        !mc_plan_read(plan, c->stores, true, keep_later, c, error) ||
        !play_past(c, keep_earlier, error))
        return false;
    mc_resplit_drop_pairs(c->later, c->earlier);
    find_broken(c);
    note_unreadable(c);
    g_autoptr(GPtrArray) named =
        c->selector ? mc_selector_finish(c->selector, plan->context.archive, error) : NULL;
    if ((c->selector && !named) || !pair_up(c, plan->edits, error))
        return false;
    mc_plan_resplit(plan);
    if (!mc_plan_revise(plan, mc_tables_regroup, error))
        return false;
    g_autoptr(GArray) all = g_array_copy(plan->edits);
    narrow(c, named, plan->edits);
    note_sources(c);
    if (!mc_plan_withhold(plan, plan->edits, error))
        return false;
    if (plan->edits->len < all->len)
        anchor(c->earlier);
    return plan_files(c, all, error) && mc_plan_check(plan, error) &&
           count_lost(plan, c->request, error);
}

mc_plan *mc_rollback_plan(const mc_plan_context *context, const mc_rollback_request *request,
                          GError **error)
{
    g_autoptr(mc_plan) plan = mc_plan_new(context, "rollback", error);
    g_autoptr(mc_feed) past =
        plan ? mc_snapshot_feed_named(context->archive, request->to, error) : NULL;
    if (!past)
        return NULL;
    g_autoptr(GPtrArray) stores = g_ptr_array_new(), later = g_ptr_array_new(),
                         earlier = g_ptr_array_new();
    g_autoptr(mc_tally) then = mc_tally_new(), met = mc_tally_new();
    g_autoptr(mc_selector) selector = request->names ? mc_selector_new(request->names) : NULL;
    g_autoptr(GArray) texts = g_array_new(FALSE, FALSE, sizeof(mc_rewrite));
    g_autoptr(GArray) left_out = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    g_autoptr(GHashTable) by_offset = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) past_by_name = mc_stores_by_name(past->stores);
    g_array_set_clear_func(texts, clear_rewrite);
    comparing c = {.plan = plan,
                   .request = request,
                   .past = past,
                   .past_by_name = past_by_name,
                   .stores = stores,
                   .then = then,
                   .met = met,
                   .selector = selector,
                   .later = later,
                   .earlier = earlier,
                   .texts = texts,
                   .by_offset = by_offset,
                   .left_out = left_out};
    return build(&c, error) ? g_steal_pointer(&plan) : NULL;
}
