/* From what an operation saved to what is still to be done in the stores as they are now. */
#include "archive/list/matcher.h"
#include "format/json_out.h"
#include "recover/plan/plan_private.h"
#include "recover/sketch.h"
#include "store/relation.h"
#include "store/whole_file.h"

mc_journal *mc_journal_load(mc_plan *plan, const mc_operation *operation, GError **error)
{
    g_autoptr(mc_saved_edits) saved =
        mc_operation_edits(plan->context.archive, operation, plan->estate, error);
    if (!saved)
        return NULL;
    mc_journal *journal = g_new(mc_journal, 1);
    *journal = (mc_journal){operation, g_array_new(FALSE, FALSE, sizeof(mc_edit)),
                            g_ptr_array_new(), saved->unrecoverable};
    for (guint i = 0; i < saved->edits->len; i++) {
        mc_edit edit = g_array_index(saved->edits, mc_edit, i);
        /* Whole files hold only all together, and one may have been erased. */
        if (saved->unrecoverable && mc_edit_is_whole_file(&edit))
            continue;
        if (edit.before && edit.after && !mc_edit_is_whole_file(&edit) &&
            mc_record_version_hash(edit.before) == mc_record_version_hash(edit.after))
            g_ptr_array_add(journal->noted, (void *)edit.before);
        else
            g_array_append_val(journal->edits, edit);
    }
    g_ptr_array_extend_and_steal(plan->records, g_steal_pointer(&saved->records));
    saved->records = mc_record_array_new();
    return journal;
}

void mc_journal_free(mc_journal *journal)
{
    if (!journal)
        return;
    g_array_unref(journal->edits);
    g_ptr_array_unref(journal->noted);
    g_free(journal);
}

void mc_journal_note_twins(mc_plan *plan)
{
    g_autoptr(mc_tally) going = mc_tally_new();
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_record *before = g_array_index(plan->edits, mc_edit, i).before;
        if (before)
            mc_tally_add(going, mc_record_version_hash(before));
    }
    for (int after = 0; after <= 1; after++) {
        mc_json_begin_object(plan->details, after ? "twins_after" : "twins_before");
        for (guint i = 0; i < plan->edits->len; i++) {
            const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
            const mc_record *record = after ? edit->after : edit->before;
            uint64_t hash = record ? mc_record_version_hash(record) : 0;
            int64_t twins = (int64_t)mc_tally_get(plan->versions, hash) - mc_tally_get(going, hash);
            if (record &&
                (twins > 0 || mc_tally_get(plan->repeated_keys, mc_record_key_hash(record))))
                mc_json_put_int(plan->details, MC_RECORD_REF(record), twins);
        }
        mc_json_end_object(plan->details);
    }
}

typedef struct {
    mc_plan *plan;
    GHashTable *by_key;     /* the records now under each key concerned, in a GPtrArray */
    GHashTable *twin_notes; /* by "N side ref" */
    mc_tally *used;         /* versions that earlier edits have accounted for */
} reconciling;

static void free_array(void *array)
{
    g_ptr_array_unref(array);
}

static bool keep_concerned(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    reconciling *r = data;
    GPtrArray *holders =
        g_hash_table_lookup(r->by_key, GSIZE_TO_POINTER(mc_record_key_hash(record)));
    if (holders)
        g_ptr_array_add(holders, mc_plan_keep(r->plan, record));
    return true;
}

static void load_twin_notes(reconciling *r, const mc_operation *operation)
{
    if (!g_hash_table_insert(r->twin_notes, g_strdup_printf("%u", operation->number), NULL))
        return;
    for (int after = 0; after <= 1; after++) {
        mc_value_each (note,
                       mc_value_get(operation->details, after ? "twins_after" : "twins_before"))
            g_hash_table_insert(
                r->twin_notes,
                g_strdup_printf("%u %d %.*s", operation->number, after, MC_STR_ARG(note->name)),
                (void *)note);
    }
}

/* -1 if the record had its key to itself. */
static int64_t twins_of(const reconciling *r, const mc_wanted_edit *wanted, const mc_record *record)
{
    bool was_after = (record == wanted->edit.after) != wanted->reversed;
    g_autofree char *name =
        g_strdup_printf("%u %d %s", wanted->source->number, was_after, MC_RECORD_REF(record));
    int64_t twins = -1;
    mc_value_integer(g_hash_table_lookup(r->twin_notes, name), &twins);
    return twins;
}

/* Whether the store has this version beyond its twins; if so, that one is now accounted for. */
static bool claim(reconciling *r, const mc_wanted_edit *wanted, const mc_record *record)
{
    uint64_t hash = record ? mc_record_version_hash(record) : 0;
    bool there =
        record && (int64_t)mc_tally_get(r->plan->versions, hash) - mc_tally_get(r->used, hash) >
                      MAX(twins_of(r, wanted, record), 0);
    if (there)
        mc_tally_add(r->used, hash);
    return there;
}

static GPtrArray *under_key(const reconciling *r, const mc_record *record)
{
    return g_hash_table_lookup(r->by_key, GSIZE_TO_POINTER(mc_record_key_hash(record)));
}

/* Takes the store's own reading of this version, the one nearest to where it lay. */
static const mc_record *take_current(const reconciling *r, const mc_record *record)
{
    GPtrArray *holders = under_key(r, record);
    guint best = holders->len;
    for (guint i = 0; i < holders->len; i++) {
        const mc_record *held = holders->pdata[i];
        if (mc_record_version_hash(held) == mc_record_version_hash(record) &&
            (best == holders->len || held->position <= record->position))
            best = i;
    }
    return best < holders->len ? g_ptr_array_remove_index(holders, best) : record;
}

static bool is_taken(const reconciling *r, const mc_wanted_edit *wanted, const mc_record *record)
{
    return under_key(r, record)->len && twins_of(r, wanted, record) < 0 &&
           !mc_record_is_keyless(record);
}

/* Takes what an interrupted operation has left of a record that it was half way through. */
static const mc_record *take_torn(const reconciling *r, const mc_wanted_edit *wanted)
{
    const mc_record *subject = mc_edit_subject(&wanted->edit);
    GPtrArray *holders = under_key(r, subject);
    bool torn = subject->store->importer->is_torn && holders->len == 1 &&
                subject->store->importer->is_torn(holders->pdata[0], &wanted->edit) &&
                mc_operation_pending(r->plan->context.archive);
    return torn ? g_ptr_array_remove_index(holders, 0) : NULL;
}

/* Whether it is a copy in a file outside the store's folder, such as an index, that has gone. */
static bool has_lost_its_file(const mc_record *record)
{
    return record->state == MC_STATE_COPY && mc_file_name_is_outside(record->file) &&
           !mc_store_file(record->store, record->file);
}

typedef enum { EDIT_OPEN, EDIT_DONE, EDIT_BLOCKED } standing;

static standing settle(reconciling *r, const mc_wanted_edit *wanted, mc_edit *edit)
{
    *edit = wanted->edit;
    if (mc_edit_is_whole_file(edit)) {
        const mc_record *file = mc_edit_subject(edit);
        return mc_whole_file_is(file->store, file->file, edit->before)  ? EDIT_OPEN
               : mc_whole_file_is(file->store, file->file, edit->after) ? EDIT_DONE
                                                                        : EDIT_BLOCKED;
    }
    if (claim(r, wanted, edit->before)) {
        edit->before = take_current(r, edit->before);
        return EDIT_OPEN;
    }
    if (claim(r, wanted, edit->after) || has_lost_its_file(mc_edit_subject(edit)))
        return EDIT_DONE;
    const mc_record *torn = take_torn(r, wanted);
    if (torn) {
        edit->before = torn;
        return EDIT_OPEN;
    }
    if (edit->before && edit->after)
        return EDIT_BLOCKED;
    if (is_taken(r, wanted, mc_edit_subject(edit)))
        return EDIT_BLOCKED;
    return edit->after ? EDIT_OPEN : EDIT_DONE;
}

static void revive(mc_plan *plan, const mc_record *file)
{
    g_autofree char *format = mc_str_dup(file->source), *name = mc_str_dup(file->file);
    if (format && mc_plan_revive(plan, file->store, format, name) &&
        !g_ptr_array_find(plan->mended, file->store, NULL))
        g_ptr_array_add(plan->mended, file->store);
}

static mc_edit *edit_at(GArray *edits, guint index)
{
    return (mc_edit *)(void *)(edits->data + (size_t)index * g_array_get_element_size(edits));
}

/* A store's whole-file edits stand for all the others, so they hold only all together. */
static void drop_whole_files(mc_plan *plan, GArray *edits, GHashTable *stores, const char *why)
{
    guint kept = 0;
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edit_at(edits, i);
        const mc_store *store = mc_edit_subject(edit)->store;
        if (mc_edit_is_whole_file(edit) && g_hash_table_contains(stores, store))
            mc_plan_note(plan, "Only the records of %s go back, and not its other text: %s.",
                         store->name, why);
        else
            memmove(edit_at(edits, kept++), edit, g_array_get_element_size(edits));
    }
    g_array_set_size(edits, kept);
}

static bool read_concerned(reconciling *r, const GArray *wanted_edits, GError **error)
{
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < wanted_edits->len; i++) {
        const mc_wanted_edit *wanted = &g_array_index(wanted_edits, mc_wanted_edit, i);
        const mc_record *sides[] = {wanted->edit.before, wanted->edit.after};
        for (size_t j = 0; j < G_N_ELEMENTS(sides); j++) {
            if (sides[j] && !under_key(r, sides[j]))
                g_hash_table_insert(r->by_key, GSIZE_TO_POINTER(mc_record_key_hash(sides[j])),
                                    g_ptr_array_new());
        }
        load_twin_notes(r, wanted->source);
        if (mc_edit_is_whole_file(&wanted->edit))
            revive(r->plan, mc_edit_subject(&wanted->edit));
        if (g_hash_table_add(seen, mc_edit_subject(&wanted->edit)->store))
            g_ptr_array_add(stores, mc_edit_subject(&wanted->edit)->store);
    }
    if (!mc_plan_read(r->plan, stores, !r->plan->acted_on->len, keep_concerned, r, error))
        return false;
    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    for (guint i = 0; i < 2 * wanted_edits->len; i++) {
        const mc_edit *edit = &g_array_index(wanted_edits, mc_wanted_edit, i / 2).edit;
        const mc_record *side = i % 2 ? edit->after : edit->before;
        if (side && (!mc_tally_get(r->plan->versions, mc_record_version_hash(side)) ||
                     side->flags & MC_RECORD_DEPENDENT))
            g_ptr_array_add(unseen, (void *)side);
    }
    for (guint i = 0; i < stores->len; i++) {
        if (!mc_store_editable(stores->pdata[i], error))
            return false;
    }
    return mc_plan_find_rows(r->plan, stores, unseen, keep_concerned, r, error);
}

/* Whether it is an edit to a copy of one of `records`. */
static bool follows(const mc_family *records, const mc_edit *edit)
{
    return mc_family_original(records, mc_edit_subject(edit));
}

bool mc_plan_reconcile(mc_plan *plan, const GArray *wanted_edits, bool skip_changed, GError **error)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(NULL, NULL, NULL, free_array);
    g_autoptr(GHashTable) twin_notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(mc_tally) used = mc_tally_new();
    reconciling r = {plan, by_key, twin_notes, used};
    if (!read_concerned(&r, wanted_edits, error))
        return false;

    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    g_autoptr(mc_family) blocked = mc_family_new();
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    /* Insertions come last, since the others may free their keys. */
    for (guint i = 0; i < 2 * wanted_edits->len; i++) {
        const mc_wanted_edit *wanted =
            &g_array_index(wanted_edits, mc_wanted_edit, i % wanted_edits->len);
        if (!wanted->edit.before != (i >= wanted_edits->len))
            continue;
        mc_edit edit;
        standing found = settle(&r, wanted, &edit);
        const mc_record *subject = mc_edit_subject(&edit);
        if (found == EDIT_BLOCKED)
            g_hash_table_add(written, subject->store);
        if (found == EDIT_OPEN || (found == EDIT_BLOCKED && subject->state == MC_STATE_FRAME)) {
            g_array_append_val(open, edit);
        } else if (found == EDIT_BLOCKED && subject->state == MC_STATE_LIVE) {
            mc_family_add(blocked, subject, subject);
            g_ptr_array_add(plan->changed, (void *)subject);
        } else if (found == EDIT_BLOCKED) {
            mc_plan_note(plan, "Some copies in %s stay as they are: newer ones have their place.",
                         subject->store->name);
        }
    }
    drop_whole_files(plan, open, written, "it has been written since");
    for (guint i = 0; i < open->len; i++) {
        const mc_edit *edit = &g_array_index(open, mc_edit, i);
        if (!follows(blocked, edit))
            g_array_append_vals(plan->edits, edit, 1);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, written);
    for (void *store; g_hash_table_iter_next(&each, &store, NULL);) {
        ((mc_store *)store)->is_replaced = false;
        g_ptr_array_remove(plan->mended, store);
    }
    if (!plan->changed->len || skip_changed)
        return true;
    const mc_record *first = plan->changed->pdata[0];
    return mc_fail(error, MC_ERROR_CONFLICT,
                   "%s in %s%s has been written since, and that is never overwritten; "
                   "--skip-changed does the rest",
                   MC_RECORD_REF(first), first->store->name,
                   plan->changed->len > 1 ? ", among others," : "");
}

/* The ids of the entries that match `record`. */
static GPtrArray *standing_matches(const mc_list_matcher *matcher, const mc_record *record)
{
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    mc_list_match_all(matcher, record, hits);
    /* Each line of such a row is a cell, and may have been a record's whole text. */
    mc_record cell = *record;
    for (mc_str rest = record->text;
         record->flags & MC_RECORD_DEPENDENT && mc_str_next(&rest, '\n', &cell.text);)
        mc_list_match_all(matcher, &cell, hits);
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < hits->len; i++)
        g_ptr_array_add(ids, g_strdup(g_array_index(hits, mc_hit, i).entry->id));
    return ids;
}

static void match_bytes(const mc_list_matcher *matcher, const mc_record *file, GArray *hits)
{
    g_auto(mc_text) text = {0};
    mc_text_set(&text, file ? file->native : MC_STR(""));
    mc_list_match_bytes(matcher, &text, true, hits);
}

/* Whether the edit of a whole file brings in the text of an entry. */
static bool brings_listed(const mc_list_matcher *matcher, const mc_edit *edit)
{
    g_autoptr(GArray) there = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    g_autoptr(GArray) coming = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    match_bytes(matcher, edit->before, there);
    match_bytes(matcher, edit->after, coming);
    for (guint i = 0; i < there->len; i++)
        g_hash_table_add(known, (void *)g_array_index(there, mc_hit, i).entry);
    for (guint i = 0; i < coming->len; i++) {
        const mc_invalidation *entry = g_array_index(coming, mc_hit, i).entry;
        if (!g_hash_table_contains(known, entry))
            return true;
    }
    return false;
}

bool mc_plan_withhold(mc_plan *plan, GArray *edits, GError **error)
{
    g_autoptr(GHashTable) revoked = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < plan->revoke->len; i++)
        g_hash_table_add(revoked, plan->revoke->pdata[i]);
    g_autoptr(mc_list_matcher) matcher = mc_list_matcher_without(plan->list, revoked);
    g_autoptr(mc_family) held_back = mc_family_new();
    g_autofree bool *matched = g_new0(bool, edits->len + 1);
    g_autoptr(GHashTable) tainted = g_hash_table_new(NULL, NULL);
    bool unknown = mc_list_unknown(plan->list);
    for (guint i = 0; i < edits->len; i++) {
        const mc_record *after = edit_at(edits, i)->after;
        if (after && unknown)
            return mc_fail(error, MC_ERROR_UNSUPPORTED,
                           "the invalidation list has entries of a newer memcase, so nothing can "
                           "safely be put back");
        if (!after || mc_list_matcher_is_empty(matcher))
            continue;
        g_autoptr(GPtrArray) ids = standing_matches(matcher, after);
        if (ids->len ||
            (after->state == MC_STATE_FRAME && brings_listed(matcher, edit_at(edits, i))))
            g_hash_table_add(tainted, after->store);
        if (!(matched[i] = ids->len) || after->state != MC_STATE_LIVE)
            continue;
        mc_family_add(held_back, after, after);
        g_array_append_vals(plan->withheld, &(mc_withheld){after, g_steal_pointer(&ids)}, 1);
    }
    guint kept = 0;
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edit_at(edits, i);
        if (!matched[i] && !follows(held_back, edit))
            memmove(edit_at(edits, kept++), edit, g_array_get_element_size(edits));
    }
    g_array_set_size(edits, kept);
    drop_whole_files(plan, edits, tainted, "some of it is invalidated");
    return true;
}
