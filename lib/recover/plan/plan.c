#include "recover/plan/plan.h"
#include "archive/list/forgets.h"
#include "archive/registry.h"
#include "format/textfile.h"
#include "recover/plan/plan_private.h"

const mc_operation *mc_operation_pending(mc_archive *archive)
{
    const GPtrArray *operations = mc_operations(archive, NULL);
    for (guint i = operations ? operations->len : 0; i-- > 0;) {
        const mc_operation *operation = operations->pdata[i];
        if (operation->state == MC_OPERATION_PENDING)
            return operation;
    }
    return NULL;
}

static void clear_withheld(void *data)
{
    g_ptr_array_unref(((mc_withheld *)data)->entries);
}

static void clear_marks(void *data)
{
    g_bytes_unref(((mc_planned_marks *)data)->marks);
    g_free(((mc_planned_marks *)data)->ref);
}

static bool is_blank(const mc_store *store)
{
    enum { MOST_BYTES = 16 };
    const mc_file *file = store->files->len == 1 ? mc_store_first_file(store) : NULL;
    g_autoptr(mc_textfile) source =
        file && file->info.st_size <= MOST_BYTES ? mc_textfile_open(file->location, NULL) : NULL;
    return source && !mc_str_trim(source->text).len;
}

/* A file that has lost all its records no longer shows its format, which they need to go back. */
static void recognise_blanks(mc_plan *plan)
{
    for (guint i = 0; i < plan->estate->stores->len; i++) {
        mc_store *store = plan->estate->stores->pdata[i];
        const mc_registration *known =
            is_blank(store) ? mc_registry_find(plan->context.archive, store->name) : NULL;
        for (mc_importers importer = plan->context.importers; known && *importer; importer++) {
            if (!(*importer)->starts_blank || strcmp((*importer)->name, known->format) != 0)
                continue;
            store->importer = *importer;
            g_free(store->format);
            store->format = g_strdup(known->format);
            store->status = MC_STATUS_OK;
            g_ptr_array_set_size(store->problems, 0);
        }
    }
}

mc_plan *mc_plan_begin(const mc_plan_context *context, const char *kind, GError **error)
{
    g_autoptr(mc_plan) plan = g_new(mc_plan, 1);
    *plan = (mc_plan){.context = *context,
                      .kind = kind,
                      .edits = g_array_new(FALSE, FALSE, sizeof(mc_edit)),
                      .entries = g_array_new(FALSE, FALSE, sizeof(mc_planned_entry)),
                      .marks = g_array_new(FALSE, FALSE, sizeof(mc_planned_marks)),
                      .kept = g_ptr_array_new(),
                      .revoke = g_ptr_array_new_with_free_func(g_free),
                      .acted_on = g_ptr_array_new(),
                      .mended = g_ptr_array_new(),
                      .notes = g_ptr_array_new_with_free_func(g_free),
                      .noted = g_hash_table_new(g_str_hash, g_str_equal),
                      .matching = g_ptr_array_new(),
                      .stale = g_ptr_array_new(),
                      .changed = g_ptr_array_new(),
                      .withheld = g_array_new(FALSE, FALSE, sizeof(mc_withheld)),
                      .details = g_string_new("{"),
                      .records = mc_record_array_new(),
                      .saved = g_ptr_array_new(),
                      .tables = mc_table_counts_new(),
                      .losses = mc_losses_new(),
                      .bare_rows = mc_tally_new(),
                      .versions = mc_tally_new(),
                      .repeated_keys = mc_tally_new()};
    g_array_set_clear_func(plan->withheld, clear_withheld);
    g_array_set_clear_func(plan->marks, clear_marks);
    bool ready =
        mc_operations(context->archive, error) &&
        (plan->list = mc_list_load(context->archive, error)) &&
        (plan->estate = mc_registry_estate(context->archive, context->importers, NULL, error));
    if (!ready)
        return NULL;
    plan->stores_by_name = mc_stores_by_name(plan->estate->stores);
    recognise_blanks(plan);
    return g_steal_pointer(&plan);
}

const char *mc_operation_advice(const char *kind)
{
    return strcmp(kind, "forget") == 0
               ? MC_FORGET_AGAIN
               : "'memcase undo --finish' completes it, and 'memcase undo' reverses it";
}

mc_plan *mc_plan_new(const mc_plan_context *context, const char *kind, GError **error)
{
    const mc_operation *pending = mc_operation_pending(context->archive);
    if (!pending)
        return mc_plan_begin(context, kind, error);
    mc_fail(error, MC_ERROR_CONFLICT, "operation %u (%s) was interrupted; %s", pending->number,
            pending->kind, mc_operation_advice(pending->kind));
    return NULL;
}

void mc_plan_free(mc_plan *plan)
{
    if (!plan)
        return;
    if (plan->free_act_data)
        plan->free_act_data(plan->act_data);
    GPtrArray *arrays[] = {plan->revoke, plan->acted_on, plan->mended, plan->notes,  plan->matching,
                           plan->stale,  plan->changed,  plan->saved,  plan->records};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_array_unref(plan->edits);
    g_array_unref(plan->entries);
    g_array_unref(plan->marks);
    g_ptr_array_unref(plan->kept);
    g_array_unref(plan->withheld);
    g_string_free(plan->details, TRUE);
    mc_tally_free(plan->versions);
    mc_tally_free(plan->bare_rows);
    g_tree_unref(plan->tables);
    g_tree_unref(plan->losses);
    mc_tally_free(plan->repeated_keys);
    g_clear_pointer(&plan->to_snapshot, g_ptr_array_unref);
    g_clear_pointer(&plan->list, mc_list_free);
    g_hash_table_unref(plan->noted);
    g_clear_pointer(&plan->stores_by_name, g_hash_table_unref);
    mc_estate_free(plan->estate);
    g_free(plan);
}

bool mc_plan_is_empty(const mc_plan *plan)
{
    return !plan->mended->len && !plan->edits->len && !plan->entries->len && !plan->revoke->len &&
           !plan->marks->len && !plan->act && !plan->undone && !plan->resumed;
}

mc_record *mc_plan_keep(mc_plan *plan, const mc_record *record)
{
    mc_record *copy = mc_record_copy(record);
    /* One from a snapshot has a stand-in for its store. */
    mc_store *live =
        copy->store->importer ? NULL : g_hash_table_lookup(plan->stores_by_name, copy->store->name);
    if (live) {
        mc_store_unref(copy->store);
        copy->store = mc_store_ref(live);
    }
    g_ptr_array_add(plan->records, copy);
    return copy;
}

void mc_plan_edit(mc_plan *plan, const mc_record *before, const mc_record *after)
{
    mc_edit edit = {before, after};
    g_array_append_val(plan->edits, edit);
}

void mc_plan_note(mc_plan *plan, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    if (g_hash_table_contains(plan->noted, note))
        return;
    g_hash_table_add(plan->noted, note);
    g_ptr_array_add(plan->notes, g_steal_pointer(&note));
}

static uint64_t place_hash(const mc_record *record)
{
    return mc_hash(mc_str_of(record->store->name)) * 31 + mc_hash(record->container);
}

uint64_t mc_record_version_hash(const mc_record *record)
{
    return place_hash(record) * 31 + mc_hash(record->native);
}

/* Without the "~2" of a repeat. */
static mc_str first_key(mc_str key)
{
    size_t len = key.len;
    while (len && g_ascii_isdigit(key.ptr[len - 1]))
        len--;
    return len && len < key.len && key.ptr[len - 1] == '~' ? (mc_str){key.ptr, len - 1} : key;
}

uint64_t mc_record_key_hash(const mc_record *record)
{
    return place_hash(record) * 31 + mc_hash(first_key(record->key));
}

bool mc_record_key_repeats(const mc_record *record)
{
    return first_key(record->key).len < record->key.len;
}

bool mc_record_is_keyless(const mc_record *record)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return mc_str_find(record->key, mc_content_key(record->text, arena));
}

bool mc_store_editable(const mc_store *store, GError **error)
{
    const char *why = NULL;
    if (store->role == MC_ROLE_LOG)
        why = "a log is evidence, and is never edited";
    else if (store->role == MC_ROLE_BACKUP)
        why = "a backup is never changed; 'memcase restore' filters it";
    else if (store->undecided)
        why = store->undecided;
    else if (store->read_only)
        why = store->read_only;
    else if ((store->status == MC_STATUS_UNREADABLE && !store->is_replaced) || !store->importer)
        why = store->problems->len ? store->problems->pdata[0] : "it is not among the stores now";
    else if (!store->importer->apply)
        why = "memcase only reads this format";
    return !why || mc_fail(error, MC_ERROR_UNSUPPORTED, "cannot change %s: %s", store->name, why);
}

GPtrArray *mc_plan_stores(const mc_plan *plan)
{
    GPtrArray *stores = g_ptr_array_new();
    for (guint i = 0; i < plan->estate->stores->len; i++) {
        mc_store *store = plan->estate->stores->pdata[i];
        if (store->role != MC_ROLE_LOG && store->role != MC_ROLE_BACKUP)
            g_ptr_array_add(stores, store);
    }
    return stores;
}

GPtrArray *mc_plan_touched(const mc_plan *plan)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *stores = g_ptr_array_new();
    for (guint i = 0; i < plan->edits->len + plan->acted_on->len; i++) {
        mc_store *store = i < plan->edits->len
                              ? mc_edit_subject(&g_array_index(plan->edits, mc_edit, i))->store
                              : plan->acted_on->pdata[i - plan->edits->len];
        if (g_hash_table_add(seen, store))
            g_ptr_array_add(stores, store);
    }
    for (guint i = 0; i < plan->mended->len; i++) {
        if (g_hash_table_add(seen, plan->mended->pdata[i]))
            g_ptr_array_add(stores, plan->mended->pdata[i]);
    }
    return stores;
}

const char *mc_edit_unmasks(const mc_edit *edit)
{
    const mc_record *record = edit->before;
    bool unmasks = !edit->after && record->state == MC_STATE_LIVE &&
                   mc_record_key_repeats(record) && !mc_record_is_keyless(record);
    return unmasks ? "An earlier record has the same id as one that goes. A program that keeps the "
                     "last of each id will serve that one again."
                   : NULL;
}
