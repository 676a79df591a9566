#include "recover/plan/plan.h"
#include "archive/registry.h"
#include "base/limits.h"
#include "format/textfile.h"
#include "recover/freeze/freeze.h"
#include "recover/freeze/open_files.h"
#include "recover/plan/plan_private.h"

#include <fcntl.h>
#include <unistd.h>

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
    const GPtrArray *registered = mc_registry_stores(plan->context.archive, NULL);
    for (guint i = 0; i < plan->estate->stores->len; i++) {
        mc_store *store = plan->estate->stores->pdata[i];
        const mc_registration *known =
            is_blank(store) ? mc_registry_find(registered, store->name) : NULL;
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
                      .revoke = g_ptr_array_new_with_free_func(g_free),
                      .acted_on = g_ptr_array_new(),
                      .notes = g_ptr_array_new_with_free_func(g_free),
                      .matching = g_ptr_array_new(),
                      .stale = g_ptr_array_new(),
                      .changed = g_ptr_array_new(),
                      .withheld = g_array_new(FALSE, FALSE, sizeof(mc_withheld)),
                      .details = g_string_new("{"),
                      .records = mc_record_array_new(),
                      .saved = g_ptr_array_new(),
                      .versions = mc_tally_new(),
                      .repeated_keys = mc_tally_new()};
    g_array_set_clear_func(plan->withheld, clear_withheld);
    bool ready =
        mc_operations(context->archive, error) &&
        (plan->list = mc_list_load(context->archive, error)) &&
        (plan->estate = mc_registry_estate(context->archive, context->importers, NULL, error));
    if (ready)
        recognise_blanks(plan);
    return ready ? g_steal_pointer(&plan) : NULL;
}

mc_plan *mc_plan_new(const mc_plan_context *context, const char *kind, GError **error)
{
    const mc_operation *pending = mc_operation_pending(context->archive);
    if (!pending)
        return mc_plan_begin(context, kind, error);
    mc_fail(error, MC_ERROR_CONFLICT, "operation %u (%s) was interrupted; " MC_HOW_TO_RESUME,
            pending->number, pending->kind);
    return NULL;
}

void mc_plan_free(mc_plan *plan)
{
    if (!plan)
        return;
    if (plan->free_act_data)
        plan->free_act_data(plan->act_data);
    GPtrArray *arrays[] = {plan->revoke, plan->acted_on, plan->notes, plan->matching,
                           plan->stale,  plan->changed,  plan->saved, plan->records};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_array_unref(plan->edits);
    g_array_unref(plan->entries);
    g_array_unref(plan->withheld);
    g_string_free(plan->details, TRUE);
    mc_tally_free(plan->versions);
    mc_tally_free(plan->repeated_keys);
    g_clear_pointer(&plan->list, mc_list_free);
    mc_estate_free(plan->estate);
    g_free(plan);
}

bool mc_plan_is_empty(const mc_plan *plan)
{
    return !plan->edits->len && !plan->entries->len && !plan->revoke->len && !plan->act &&
           !plan->undone && !plan->resumed;
}

mc_record *mc_plan_keep(mc_plan *plan, const mc_record *record)
{
    mc_record *copy = mc_record_copy(record);
    /* One from a snapshot has a stand-in for its store. */
    mc_store *live =
        copy->store->importer ? NULL : mc_stores_find(plan->estate->stores, copy->store->name);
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
    if (!g_ptr_array_find_with_equal_func(plan->notes, note, g_str_equal, NULL))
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

bool mc_record_is_keyless(const mc_record *record)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return mc_str_find(record->key, mc_content_key(record->text, arena));
}

mc_identity mc_owner_identity(const mc_record *record)
{
    return record->state == MC_STATE_COPY && record->of_key.ptr
               ? mc_identity_of(record->store->name, record->of_container, record->of_key)
               : mc_record_identity(record);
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
    else if (store->status == MC_STATUS_UNREADABLE || !store->importer)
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

typedef struct {
    mc_plan *plan;
    mc_sink sink;
    void *data;
} reading;

static bool read_record(const mc_record *record, void *data, GError **error)
{
    const reading *s = data;
    if (record->state == MC_STATE_DELETED)
        return true;
    mc_tally_add(s->plan->versions, mc_record_version_hash(record));
    if (first_key(record->key).len < record->key.len)
        mc_tally_add(s->plan->repeated_keys, mc_record_key_hash(record));
    return !s->sink || s->sink(record, s->data, error);
}

bool mc_plan_read_stores(mc_plan *plan, const GPtrArray *stores, bool snapshot, mc_sink sink,
                         void *data, GError **error)
{
    mc_tally_free(plan->versions);
    mc_tally_free(plan->repeated_keys);
    plan->versions = mc_tally_new();
    plan->repeated_keys = mc_tally_new();
    reading s = {plan, sink, data};
    if (snapshot) {
        g_autofree char *reason = g_strconcat("before ", plan->kind, NULL);
        mc_snapshot_request request = {.reason = reason,
                                       .with_deleted = plan->with_deleted,
                                       .tee = read_record,
                                       .tee_data = &s};
        return (plan->snapshot = mc_snapshot_take(plan->context.archive, stores, &request, error));
    }
    mc_want want = MC_WANT_COPIES | MC_WANT_NATIVE | (sink ? MC_WANT_VECTOR : 0);
    for (guint i = 0; i < stores->len; i++) {
        if (!mc_store_read(stores->pdata[i], want, read_record, &s, error))
            return false;
    }
    return true;
}

bool mc_plan_read(mc_plan *plan, const GPtrArray *stores, bool last, mc_sink sink, void *data,
                  GError **error)
{
    plan->snapshot = NULL;
    return mc_plan_read_stores(plan, stores, last && plan->context.at_once && stores->len, sink,
                               data, error);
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
    return stores;
}

/* A text file is repaired by putting a new one in its place. */
static bool is_replaced(const mc_file *file)
{
    char head[256];
    g_auto(mc_fd) fd = file ? mc_file_open(file->location, NULL, NULL) : -1;
    ssize_t got = fd >= 0 ? mc_read_at(fd, head, sizeof head, 0) : -1;
    g_autoptr(GBytes) text = got > 0 ? mc_text_sniff((mc_str){head, (size_t)got}) : NULL;
    return text;
}

static bool is_edited(const mc_plan *plan, const mc_store *store)
{
    for (guint i = 0; i < plan->edits->len; i++) {
        if (mc_edit_subject(&g_array_index(plan->edits, mc_edit, i))->store == store)
            return true;
    }
    return false;
}

static bool check_store(mc_plan *plan, const mc_store *store, GError **error)
{
    if (!mc_store_editable(store, error))
        return false;
    const mc_file *file = mc_store_first_file(store);
    if (file && !mc_files_frozen(store) &&
        faccessat(AT_FDCWD, file->location, W_OK, AT_EACCESS) < 0)
        return mc_fail_errno(error, "cannot change %s", file->path);
    if (file && geteuid() != 0 && mc_files_immutable(store))
        return mc_fail(error, MC_ERROR_IO,
                       "%s was frozen by root, so only root can change it; run this with sudo",
                       store->path);
    if (store->importer->out_of_reach)
        mc_plan_note(plan, "In %s, %s.", store->name, store->importer->out_of_reach);
    bool replaced = is_replaced(file) && is_edited(plan, store);
    if (replaced && store->files->len == 1 && (uint64_t)file->info.st_size > MC_MAX_DOCUMENT_SIZE)
        return mc_fail(error, MC_ERROR_LIMIT,
                       "%s is larger than the limit of %zu MiB for a repair; split it first",
                       file->path, MC_MAX_DOCUMENT_SIZE / MC_MIB);
    for (guint i = 0; replaced && i < store->files->len; i++) {
        const mc_file *linked = store->files->pdata[i];
        if (linked->info.st_nlink > 1)
            mc_plan_note(plan, "%s has other hard links, which keep the old text.", linked->path);
    }
    g_autofree char *writers = replaced ? mc_processes_describe(store, true) : NULL;
    if (writers)
        return mc_fail(
            error, MC_ERROR_LOCKED,
            "%s is open for writing in %s, whose later writes would be lost with the old "
            "file; stop that first",
            store->path, writers);
    if (!store->importer->clients_cache)
        return true;
    g_autofree char *holders = mc_processes_describe(store, false);
    if (holders)
        return mc_fail(error, MC_ERROR_LOCKED,
                       "%s is open in %s, which keeps it in memory and would undo or miss the "
                       "repair; stop that first",
                       store->path, holders);
    mc_plan_note(plan,
                 "Restart any agent that has loaded %s: its client keeps the store in memory.",
                 store->name);
    return true;
}

static bool check_edits(const mc_plan *plan, const mc_store *store, GError **error)
{
    if (!store->importer || !store->importer->can_apply)
        return true;
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        if (strcmp(mc_edit_subject(edit)->store->name, store->name) == 0)
            g_array_append_vals(own, edit, 1);
    }
    return !own->len ||
           store->importer->can_apply(store, (const mc_edit *)own->data, own->len, error) ||
           mc_fail_in(error, "%s", store->name);
}

bool mc_plan_check(mc_plan *plan, GError **error)
{
    g_autoptr(GPtrArray) stores = mc_plan_touched(plan);
    for (guint i = 0; i < stores->len; i++) {
        if (!check_store(plan, stores->pdata[i], error) ||
            !check_edits(plan, stores->pdata[i], error))
            return false;
    }
    return true;
}
