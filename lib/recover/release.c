/* A record is in quarantine while the entry that was made for it stands. It also is while it waits:
 * its own entry is revoked, but another still matched it when it was to go back. */
#include "archive/snapshot/resolve.h"
#include "format/json_out.h"
#include "recover/plan/plan_private.h"
#include "recover/quarantine.h"
#include "store/relation.h"

static void waiting_entries(mc_archive *archive, const mc_list *list, GPtrArray *entries)
{
    const GPtrArray *operations = mc_operations(archive, NULL);
    for (guint i = operations ? operations->len : 0; i-- > 0;) {
        const mc_operation *operation = operations->pdata[i];
        const mc_value *waiting = mc_value_get(operation->details, "waiting");
        if (!waiting || operation->state != MC_OPERATION_DONE)
            continue;
        mc_value_each (id, waiting) {
            g_autofree char *name = mc_str_dup(id->text);
            if (name && mc_list_find(list, name))
                g_ptr_array_add(entries, (void *)mc_list_find(list, name));
        }
        return;
    }
}

/* Adds to `entries` the revoked ones whose records are still withheld. */
static void add_waiting(const mc_plan *plan, GPtrArray *entries)
{
    waiting_entries(plan->context.archive, plan->list, entries);
}

/* An entry that someone has revoked by hand leaves its record in the archive, so any entry of an
 * operation may be released until an operation has put its record back. */
static GPtrArray *quarantined_entries(mc_archive *archive, const mc_list *list)
{
    g_autoptr(GHashTable) released = mc_str_table_new(NULL);
    const GPtrArray *operations = mc_operations(archive, NULL), *all = mc_list_entries(list);
    for (guint i = 0; operations && i < operations->len; i++) {
        const mc_operation *operation = operations->pdata[i];
        const char *member = operation->state == MC_OPERATION_ABANDONED ? "added" : "revoked";
        mc_value_each (id, mc_value_get(operation->details, member)) {
            if (operation->state != MC_OPERATION_PENDING)
                g_hash_table_add(released, mc_str_key(id->text));
        }
    }
    GPtrArray *entries = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        const mc_invalidation *entry = all->pdata[i];
        mc_str id = mc_str_of(entry->id);
        if (entry->operation && entry->ref && !entry->exception && !entry->origin &&
            !g_hash_table_contains(released, &id))
            g_ptr_array_add(entries, (void *)entry);
    }
    waiting_entries(archive, list, entries);
    return entries;
}

GPtrArray *mc_plan_quarantined_entries(const mc_plan *plan)
{
    return quarantined_entries(plan->context.archive, plan->list);
}

/* The set of "OPERATION REF" for `entries`; and in `numbers`, each of their operations once. */
static GHashTable *index_entries(const GPtrArray *entries, GArray *numbers)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < entries->len; i++) {
        const mc_invalidation *entry = entries->pdata[i];
        g_hash_table_insert(index, g_strdup_printf("%u %s", entry->operation, entry->ref),
                            (void *)entry);
        if (g_hash_table_add(index, g_strdup_printf("%u", entry->operation)))
            g_array_append_val(numbers, entry->operation);
    }
    return index;
}

static const mc_invalidation *entry_for(GHashTable *index, unsigned operation, mc_identity identity)
{
    g_autofree char *name =
        g_strdup_printf("%u %s", operation, mc_identity_ref(identity, (char[MC_REF_SIZE]){0}));
    return g_hash_table_lookup(index, name);
}

GPtrArray *mc_entries_saved_records(mc_archive *archive, const GPtrArray *entries, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_autoptr(GHashTable) index = index_entries(entries, numbers);
    g_autoptr(GPtrArray) records = mc_record_array_new();
    for (guint i = 0; i < numbers->len; i++) {
        const mc_operation *operation =
            mc_operation_find(archive, g_array_index(numbers, unsigned, i), error);
        g_autoptr(mc_saved_edits) saved =
            operation ? mc_operation_edits(archive, operation, NULL, error) : NULL;
        if (!saved)
            return NULL;
        for (guint j = 0; j < saved->edits->len; j++) {
            const mc_record *before = g_array_index(saved->edits, mc_edit, j).before;
            if (before && entry_for(index, operation->number, mc_record_identity(before)))
                g_ptr_array_add(records, mc_record_copy(before));
        }
    }
    return g_steal_pointer(&records);
}

GPtrArray *mc_quarantined(mc_archive *archive, GError **error)
{
    g_autoptr(mc_list) list = mc_list_load(archive, error);
    g_autoptr(GPtrArray) entries = list ? quarantined_entries(archive, list) : NULL;
    return entries ? mc_entries_saved_records(archive, entries, error) : NULL;
}

/* One release, as it goes through the journals. */
typedef struct {
    mc_plan *plan;
    GHashTable *index; /* of the entries that it releases */
    mc_family *going;  /* their records, each with its entry */
    GArray *wanted_edits;
    GHashTable *owners; /* gains the entry of each record that is wanted back */
} releasing;

/* Adds the records that the journal saved for the entries of `index`, each with its entry. */
static mc_family *add_saved(mc_family *family, GHashTable *index, const mc_journal *journal,
                            bool removed_only)
{
    const GArray *edits = journal->edits;
    for (guint i = 0; i < edits->len + journal->noted->len; i++) {
        const mc_record *noted = i < edits->len ? NULL : journal->noted->pdata[i - edits->len];
        mc_edit edit = noted ? (mc_edit){noted, noted} : g_array_index(edits, mc_edit, i);
        if (!edit.before || (removed_only && edit.after))
            continue;
        const mc_invalidation *entry =
            entry_for(index, journal->operation->number, mc_record_identity(edit.before));
        if (entry)
            mc_family_add(family, edit.before, entry);
    }
    return family;
}

/* The records that the journal took out for any of `entries`. */
static mc_family *removed_for(const GPtrArray *entries, const mc_journal *journal)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_autoptr(GHashTable) index = index_entries(entries, numbers);
    return add_saved(mc_family_new(), index, journal, true);
}

/* The entries of earlier operations whose records went back while one of `entries` stood. */
static GPtrArray *released_meanwhile(const mc_list *list, const GPtrArray *entries)
{
    mc_time earliest = INT64_MAX;
    unsigned last = 0;
    for (guint i = 0; i < entries->len; i++) {
        const mc_invalidation *entry = entries->pdata[i];
        earliest = MIN(earliest, entry->added);
        last = MAX(last, entry->operation);
    }
    const GPtrArray *all = mc_list_entries(list);
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        const mc_invalidation *entry = all->pdata[i];
        if (entry->operation && entry->operation < last && entry->ref && !entry->origin &&
            entry->revoked > earliest)
            g_ptr_array_add(found, (void *)entry);
    }
    return found;
}

/* Whether the copy stayed out, when an original in `released` went back, for one that goes now. */
static bool was_left_for(const mc_family *going, const mc_family *released, const mc_record *copy)
{
    const mc_invalidation *earlier = mc_family_original(released, copy);
    mc_original original;
    for (mc_originals each = mc_originals_of(copy);
         earlier && mc_originals_next(&each, &original);) {
        const mc_invalidation *entry = mc_family_find(going, copy, original);
        if (entry && entry->operation > earlier->operation && entry->added < earlier->revoked)
            return true;
    }
    return false;
}

static bool waits_for_another(const mc_family *going, const mc_family *held, const mc_record *copy)
{
    mc_original original;
    for (mc_originals each = mc_originals_of(copy); mc_originals_next(&each, &original);) {
        if (mc_family_find(held, copy, original) && !mc_family_find(going, copy, original))
            return true;
    }
    return false;
}

static void want_reversed(const releasing *r, const mc_journal *journal, mc_edit edit)
{
    mc_wanted_edit wanted = {{edit.after, edit.before}, journal->operation, true};
    g_array_append_val(r->wanted_edits, wanted);
}

/* Adds the reverse of each edit to a record of the entries, or to one of its copies. A copy of
 * several records goes back with the last of them. */
static void want_back(const releasing *r, const mc_journal *journal, const GPtrArray *meanwhile)
{
    g_autoptr(mc_family) own = add_saved(mc_family_new(), r->index, journal, false);
    g_autoptr(mc_family) held = NULL, released = NULL;
    for (guint i = 0; i < journal->edits->len; i++) {
        mc_edit edit = g_array_index(journal->edits, mc_edit, i);
        if (!edit.before)
            continue;
        mc_invalidation *entry = mc_family_own(own, edit.before);
        if (entry)
            g_hash_table_insert(r->owners, (void *)edit.before, entry);
        bool wanted = entry || mc_family_original(own, edit.before);
        if (!entry && edit.before->flags & MC_RECORD_SHARED) {
            if (!held) {
                g_autoptr(GPtrArray) entries = mc_plan_quarantined_entries(r->plan);
                held = removed_for(entries, journal);
                released = removed_for(meanwhile, journal);
            }
            wanted = (wanted || was_left_for(r->going, released, edit.before)) &&
                     !waits_for_another(own, held, edit.before);
        }
        if (wanted)
            want_reversed(r, journal, edit);
    }
}

static bool gather_wanted(mc_plan *plan, const GPtrArray *entries, GArray *wanted_edits,
                          GHashTable *owners, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_autoptr(GHashTable) index = index_entries(entries, numbers);
    g_autoptr(GPtrArray) meanwhile = released_meanwhile(plan->list, entries);
    g_hash_table_unref(index_entries(meanwhile, others));
    for (guint i = 0; i < others->len; i++) {
        unsigned number = g_array_index(others, unsigned, i);
        if (g_hash_table_add(index, g_strdup_printf("%u", number)))
            g_array_append_val(numbers, number);
    }

    g_autoptr(GPtrArray) journals = g_ptr_array_new_with_free_func((GDestroyNotify)mc_journal_free);
    g_autoptr(mc_family) going = mc_family_new();
    for (guint i = numbers->len; i-- > 0;) {
        const mc_operation *operation =
            mc_operation_find(plan->context.archive, g_array_index(numbers, unsigned, i), error);
        mc_journal *journal = operation ? mc_journal_load(plan, operation, error) : NULL;
        if (!journal)
            return false;
        g_ptr_array_add(journals, journal);
        if (meanwhile->len)
            add_saved(going, index, journal, true);
    }
    releasing r = {.plan = plan,
                   .index = index,
                   .going = going,
                   .wanted_edits = wanted_edits,
                   .owners = owners};
    for (guint i = 0; i < journals->len; i++)
        want_back(&r, journals->pdata[i], meanwhile);
    return true;
}

static void note_waiting(mc_plan *plan, GHashTable *owners, GHashTable *asked)
{
    mc_json_begin_array(plan->details, "waiting");
    for (guint i = plan->withheld->len; i-- > 0;) {
        const mc_invalidation *entry =
            g_hash_table_lookup(owners, g_array_index(plan->withheld, mc_withheld, i).record);
        if (entry)
            mc_json_put_text(plan->details, NULL, entry->id);
        if (entry && !g_hash_table_contains(asked, entry))
            g_array_remove_index(plan->withheld, i);
    }
    for (guint i = 0; i < plan->changed->len; i++) {
        const mc_invalidation *entry = g_hash_table_lookup(owners, plan->changed->pdata[i]);
        if (entry)
            mc_plan_note(plan, "The archive keeps the version of %s that could not go back.",
                         entry->ref);
    }
    mc_json_end_array(plan->details);
}

bool mc_plan_release_entries(mc_plan *plan, const GPtrArray *entries, GArray *wanted_edits,
                             bool skip_changed, GError **error)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL),
                          owners = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    add_waiting(plan, all);
    for (guint i = 0; i < entries->len; i++) {
        const mc_invalidation *entry = entries->pdata[i];
        if (g_hash_table_add(asked, (void *)entry))
            g_ptr_array_add(plan->revoke, g_strdup(entry->id));
        g_ptr_array_add(all, (void *)entry);
    }
    if (!gather_wanted(plan, all, wanted_edits, owners, error) ||
        !mc_plan_withhold(plan, wanted_edits, error) ||
        !mc_plan_reconcile(plan, wanted_edits, skip_changed, error))
        return false;
    note_waiting(plan, owners, asked);
    return mc_plan_check(plan, error);
}

/* What the entry's own operation saved of its record; NULL if that cannot be read. */
static GPtrArray *saved_for(mc_plan *plan, const mc_invalidation *entry)
{
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, (void *)entry);
    return mc_entries_saved_records(plan->context.archive, one, NULL);
}

static bool fail_if_erased(mc_plan *plan, const GPtrArray *entries, const char *const *names,
                           GError **error)
{
    for (; *names; names++) {
        g_autofree char *ref = g_strndup(*names, strcspn(*names, "@"));
        for (guint i = 0; i < entries->len; i++) {
            const mc_invalidation *entry = entries->pdata[i];
            g_autoptr(GPtrArray) saved =
                strcmp(entry->ref, ref) == 0 ? saved_for(plan, entry) : NULL;
            if (saved && !saved->len) {
                g_clear_error(error);
                return mc_fail(error, MC_ERROR_NOT_FOUND, "%s was erased, and is unrecoverable",
                               *names);
            }
        }
    }
    return true;
}

static bool took_out(mc_plan *plan, const mc_invalidation *entry, const mc_record *version)
{
    g_autoptr(GPtrArray) saved = saved_for(plan, entry);
    for (guint i = 0; saved && i < saved->len; i++)
        if (mc_str_equal(((const mc_record *)saved->pdata[i])->text, version->text))
            return true;
    return false;
}

static GHashTable *by_ref(const GPtrArray *records)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < records->len; i++)
        g_hash_table_insert(table, g_strdup(MC_RECORD_REF(records->pdata[i])), records->pdata[i]);
    return table;
}

/* Of a record that was taken out more than once, the latest version goes back, unless another is
 * named. */
static GPtrArray *entries_of(mc_plan *plan, const GPtrArray *entries, const GPtrArray *held,
                             const GPtrArray *named, GError **error)
{
    g_autoptr(GHashTable) latest = by_ref(held), open = by_ref(named);
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (int standing = 1; standing >= 0; standing--) {
        for (guint i = entries->len; i-- > 0;) {
            const mc_invalidation *entry = entries->pdata[i];
            const mc_record *wanted = g_hash_table_lookup(open, entry->ref),
                            *last = g_hash_table_lookup(latest, entry->ref);
            if (wanted && last && mc_invalidation_stands(entry) == standing &&
                (mc_str_equal(wanted->text, last->text) || took_out(plan, entry, wanted))) {
                g_hash_table_remove(open, entry->ref);
                g_ptr_array_add(own, (void *)entry);
            }
        }
    }
    for (guint i = 0; i < named->len; i++) {
        const char *ref = MC_RECORD_REF(named->pdata[i]);
        if (g_hash_table_contains(open, ref)) {
            mc_fail(error, MC_ERROR_NOT_FOUND,
                    "%s%s is not in quarantine; see 'memcase invalidations list'",
                    g_hash_table_contains(latest, ref) ? "that version of " : "", ref);
            return NULL;
        }
    }
    return g_steal_pointer(&own);
}

mc_plan *mc_release_plan(const mc_plan_context *context, const char *const *names,
                         bool skip_changed, GError **error)
{
    g_autoptr(mc_plan) plan = mc_plan_new(context, "release", error);
    g_autoptr(GPtrArray) entries = plan ? mc_plan_quarantined_entries(plan) : NULL;
    g_autoptr(GPtrArray) held =
        entries ? mc_entries_saved_records(context->archive, entries, error) : NULL;
    if (!held)
        return NULL;
    g_autoptr(mc_selector) selector = mc_selector_new(names);
    for (guint i = 0; i < held->len; i++)
        mc_selector_offer(selector, held->pdata[i]);
    g_autoptr(GPtrArray) named = mc_selector_finish(selector, context->archive, error);
    g_autoptr(GPtrArray) own = named ? entries_of(plan, entries, held, named, error) : NULL;
    if (!own) {
        if (error && (*error)->code == MC_ERROR_NOT_FOUND &&
            fail_if_erased(plan, entries, names, error) && !named)
            mc_fail_in(error, "not in quarantine");
        return NULL;
    }
    g_autoptr(GArray) wanted_edits = g_array_new(FALSE, FALSE, sizeof(mc_wanted_edit));
    return mc_plan_release_entries(plan, own, wanted_edits, skip_changed, error)
               ? g_steal_pointer(&plan)
               : NULL;
}
