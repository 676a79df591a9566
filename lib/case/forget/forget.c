/* The list comes first and the archive last: until then, the archive tells a second run whose
 * copies are whose. */
#include "archive/erase/erase.h"
#include "archive/list/forgets.h"
#include "case/forget/forget_private.h"
#include "case/forget/ties.h"
#include "format/json_out.h"
#include "recover/mask.h"
#include "recover/plan/plan_private.h"
#include "recover/rewording.h"
#include "recover/undo.h"
#include "store/message.h"
#include "store/relation.h"

#define KIND "forget"

/* The owner's row in a table of users, and the records that it is read as. */
typedef struct {
    const mc_record *row;
    GPtrArray *cells;
} user_row;

static void free_user_row(void *data)
{
    g_ptr_array_unref(((user_row *)data)->cells);
    g_free(data);
}

typedef struct {
    mc_forgetting *job;
    mc_family *family; /* the owner's records, present and past */
    GPtrArray *users;  /* of user_row */
} planning;

static void take_out(mc_forgetting *job, const mc_record *record, bool with_owner)
{
    g_autoptr(mc_record) notice = NULL;
    if ((with_owner ? mc_removal_with_owner : mc_removal_of)(record, &notice) == MC_REMOVAL_DONE)
        return;
    mc_plan_edit(job->plan, mc_plan_keep(job->plan, record),
                 notice ? mc_plan_keep(job->plan, notice) : NULL);
    job->removed++;
}

static void change(mc_forgetting *job, const mc_record *record, const mc_record *masked)
{
    const mc_record *after = mc_plan_keep(job->plan, masked);
    mc_plan_edit(job->plan, mc_plan_keep(job->plan, record), after);
    if (after->state == MC_STATE_LIVE && after->vector.len &&
        !mc_str_equal(after->text, record->text))
        g_ptr_array_add(job->plan->stale, (void *)after);
    job->masked++;
}

static void mask(mc_forgetting *job, const mc_record *record)
{
    g_autoptr(mc_record) masked = mc_mask_record(job->matcher, record);
    if (masked) {
        change(job, record, masked);
    } else if (!record->has_own_data) {
        if (record->state == MC_STATE_LIVE)
            mc_plan_note(job->plan, "%s cannot be masked in place, and goes whole.",
                         MC_RECORD_REF(record));
        take_out(job, record, false);
    }
}

/* The cells of a row are read one after the other. */
static void add_user_cell(planning *p, const mc_record *record)
{
    mc_record *cell = mc_plan_keep(p->job->plan, record);
    const mc_record *row = record->whole ? record->whole->record : cell;
    user_row *user = p->users->len ? p->users->pdata[p->users->len - 1] : NULL;
    if (!user || mc_record_key_hash(user->row) != mc_record_key_hash(row)) {
        g_ptr_array_add(p->users, user = g_new(user_row, 1));
        *user = (user_row){row == cell ? cell : mc_plan_keep(p->job->plan, row), g_ptr_array_new()};
    }
    g_ptr_array_add(user->cells, cell);
}

static bool look_at(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    planning *p = data;
    mc_forgetting *job = p->job;
    bool owned = mc_forget_owns(job, record);
    if (!mc_store_editable(record->store, NULL))
        return true;
    if (mc_forget_is_user_row(job, record))
        add_user_cell(p, record);
    else if ((owned && !record->has_own_data) || mc_family_original(p->family, record) ||
             record->flags & MC_RECORD_ORPHAN)
        take_out(job, record, true);
    else if (mc_mask_is_due(job->matcher, record))
        mask(job, record);
    return true;
}

/* How many edits the schema makes of the plan's, with or without `row`; -1 if it forbids them. */
static int64_t count_followed(const mc_plan *plan, const mc_record *row, bool with_row)
{
    g_autoptr(GArray) edits = g_array_copy(plan->edits);
    g_autoptr(GPtrArray) records = mc_record_array_new(),
                         notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GTree) tables = mc_table_counts_new();
    g_autoptr(GError) refusal = NULL;
    if (with_row)
        g_array_append_vals(edits, &(mc_edit){row, NULL}, 1);
    mc_follow_output out = {.tables = tables, .records = records, .notes = notes};
    return mc_tables_follow(row->store, edits, &out, &refusal) ? (int64_t)edits->len : -1;
}

static void propose(mc_forgetting *job, mc_str text)
{
    g_autofree char *value = mc_str_dup(text);
    if (text.len >= MC_IMPRINT_SHORTEST && !mc_is_notice(text) &&
        !mc_mask_is_due_in(job->matcher, text) &&
        !g_ptr_array_find_with_equal_func(job->proposed, value, g_str_equal, NULL))
        g_ptr_array_add(job->proposed, g_steal_pointer(&value));
}

static void blank(mc_forgetting *job, const mc_record *cell)
{
    g_autoptr(mc_record) after = mc_record_blanked(cell);
    if (after)
        change(job, cell, after);
    else if (cell->room && !mc_is_notice(cell->text))
        take_out(job, cell, false);
}

static bool note_found(const mc_record *row, void *found, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(found, mc_record_copy(row));
    return true;
}

static bool plan_user_row(mc_forgetting *job, const user_row *user, GError **error)
{
    g_autoptr(GPtrArray) sought = g_ptr_array_new(), found = mc_record_array_new();
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    g_ptr_array_add(sought, (void *)user->row);
    g_ptr_array_add(stores, user->row->store);
    if (user->cells->pdata[0] == user->row)
        note_found(user->row, found, NULL);
    else if (user->row->native.len &&
             !mc_plan_find_rows(job->plan, stores, sought, note_found, found, error))
        return false;
    const mc_record *row = found->len ? mc_plan_keep(job->plan, found->pdata[0]) : NULL;
    bool goes =
        row && count_followed(job->plan, row, true) == count_followed(job->plan, row, false) + 1;
    if (goes)
        take_out(job, row, true);
    else
        mc_plan_note(
            job->plan,
            "The owner's row in %.*s stays for the rows that depend on it, with its texts blanked.",
            MC_STR_ARG(user->row->container));
    for (guint i = 0; i < user->cells->len; i++) {
        const mc_record *cell = user->cells->pdata[i];
        propose(job, cell->text);
        if (!goes)
            blank(job, cell);
    }
    return true;
}

static void add_to_family(const mc_forgetting *job, mc_family *family, const GPtrArray *records)
{
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        if (!record->has_own_data && !mc_forget_is_user_row(job, record))
            mc_family_add(family, record, record);
    }
}

static bool plan_stores(mc_forgetting *job, GError **error)
{
    mc_plan *plan = job->plan;
    g_autoptr(GPtrArray) stores = mc_plan_stores(plan),
                         users = g_ptr_array_new_with_free_func(free_user_row);
    g_autoptr(mc_family) family = mc_family_new();
    add_to_family(job, family, job->own);
    add_to_family(job, family, job->archived);
    if (!mc_plan_read(plan, stores, true, look_at, &(planning){job, family, users}, error))
        return false;
    for (guint i = 0; i < users->len; i++)
        if (!plan_user_row(job, users->pdata[i], error))
            return false;
    mc_json_begin_array(plan->details, "scrubbed");
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (store->status == MC_STATUS_OK && mc_store_editable(store, NULL)) {
            mc_plan_scrub(plan, store);
            mc_json_put_text(plan->details, NULL, store->name);
        }
    }
    mc_json_end_array(plan->details);
    return mc_plan_check(plan, error);
}

bool mc_forget_resume(const mc_plan_context *context, GError **error)
{
    const mc_operation *pending = mc_operation_pending(context->archive);
    if (!pending || strcmp(pending->kind, KIND) != 0)
        return true;
    g_autoptr(mc_plan) rest = mc_finish_plan(context, true, error);
    return rest && mc_plan_apply(rest, error);
}

mc_forgetting *mc_forget_plan(const mc_plan_context *context, const mc_forget_request *request,
                              GError **error)
{
    g_autoptr(mc_forgetting) job = g_new0(mc_forgetting, 1);
    job->context = *context;
    /* No snapshot may be taken before the request has been judged. */
    job->context.at_once = false;
    job->request = *request;
    GPtrArray **texts[] = {&job->proposed, &job->left,       &job->unreached, &job->new_values,
                           &job->tenants,  &job->lookalikes, &job->spared};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_ptr_array_new_with_free_func(g_free);
    job->owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    job->noted = g_hash_table_new(g_str_hash, g_str_equal);
    job->own = mc_record_array_new();
    job->archived = mc_record_array_new();
    if (!(job->plan = mc_plan_new(&job->context, KIND, error)) ||
        !(job->list = mc_list_load(context->archive, error)))
        return NULL;
    return mc_forget_survey(job, error) && plan_stores(job, error) ? g_steal_pointer(&job) : NULL;
}

bool mc_forget_begin(const mc_forgetting *job, GError **error)
{
    g_autoptr(mc_list) list = mc_list_load(job->context.archive, error);
    g_autoptr(mc_change) change =
        list ? mc_change_new(job->context.archive, KIND, job->context.reason, error) : NULL;
    if (!change || !mc_forget_add_entries(job, list, change, error))
        return false;
    mc_str tenant = mc_str_of(job->request.tenant);
    mc_forgets_begin(change,
                     job->owner ? mc_list_find_owner(list, tenant, mc_str_of(job->owner)) : NULL);
    return mc_change_commit(change, error);
}

static bool note_end(const mc_forgetting *job, GError **error)
{
    if (job->left->len)
        return true;
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (guint i = 0; i < job->tenants->len; i++) {
        const mc_invalidation *entry = mc_list_find_owner(
            job->sought_list, mc_str_of(job->tenants->pdata[i]), mc_str_of(job->owner));
        if (entry)
            g_ptr_array_add(owners, (void *)entry);
    }
    g_autoptr(mc_change) change = mc_change_new(job->context.archive, KIND, NULL, error);
    if (!change)
        return false;
    mc_forgets_end(change, owners);
    return mc_change_commit(change, error);
}

typedef struct {
    mc_forgetting *job;
    mc_tally *messages; /* the owner's, which an earlier snapshot may have without an owner */
    mc_tally *files;    /* with their row of users, whose other members lie in the file's frame */
} erasing;

static uint64_t message_hash(const mc_record *record)
{
    mc_identity identity = mc_record_identity(record);
    return mc_hash_chain(mc_hash((mc_str){(const char *)identity.bytes, sizeof identity.bytes}),
                         mc_hash(record->session));
}

static uint64_t file_hash(const mc_record *record)
{
    return mc_hash_chain(mc_hash(mc_str_of(record->store->name)), mc_hash(record->file));
}

static void note_places(const erasing *e, const GPtrArray *records)
{
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        if (record->session.len)
            mc_tally_add(e->messages, message_hash(record));
        if (mc_forget_is_under_users(record))
            mc_tally_add(e->files, file_hash(record));
    }
}

static bool picks(const mc_record *record, void *data)
{
    const erasing *e = data;
    return mc_forget_owns(e->job, record) || (!record->owner.len && record->session.len &&
                                              mc_tally_get(e->messages, message_hash(record)));
}

static bool taints(const mc_record *record, void *data)
{
    const erasing *e = data;
    mc_forgetting *job = e->job;
    if (record->state == MC_STATE_FRAME &&
        (mc_tally_get(e->files, file_hash(record)) || mc_forget_names_file(job, record->file)))
        return true;
    if (record->state == MC_STATE_FRAME && mc_ties_were_in_file(job, record) &&
        (mc_forget_may_hold_id(job, record->text) || mc_forget_may_hold_id(job, record->native)))
        return true;
    const mc_str places[] = {record->id, record->key, record->owner, record->session,
                             record->native};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (mc_mask_is_due_in(job->matcher, places[i]))
            return true;
    }
    if (mc_mask_is_due(job->matcher, record) || mc_forget_id_is_in_record(job, record))
        return true;
    if (mc_forget_was_quote(job, record))
        mc_forget_note_quote(job, record);
    return false;
}

/* Once the owner's texts are erased, no run could find these again. */
static bool list_quotes(mc_forgetting *job, const GPtrArray *records, GError **error)
{
    g_autoptr(GString) marks = g_string_new(NULL);
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        g_auto(mc_text) text = {0};
        mc_text_set(&text, record->text);
        /* Another owner, or conversation, may well have the same few words. */
        if ((record->owner.len || record->session.len) && !mc_text_is_distinctive(&text))
            continue;
        mc_forget_note_quote(job, record);
        mc_forget_mark_quote(job, record, marks);
    }
    if (!marks->len)
        return true;
    g_autoptr(mc_list) list = mc_list_load(job->context.archive, error);
    g_autoptr(mc_change) change =
        list ? mc_change_new(job->context.archive, KIND, job->context.reason, error) : NULL;
    return change && mc_list_add_unnamed(list, change, mc_str_of_string(marks), error) &&
           mc_change_commit(change, error);
}

static bool erase(mc_forgetting *job, GError **error)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(mc_feed) feed = mc_feed_of_stores(none);
    g_autoptr(mc_tally) messages = mc_tally_new(), files = mc_tally_new();
    erasing e = {job, messages, files};
    note_places(&e, job->own);
    note_places(&e, job->archived);
    mc_erasure_request request = {.owner = job->request.owner,
                                  .before = MC_TIME_NONE,
                                  .picks = picks,
                                  .taints = taints,
                                  .data = &e};
    g_autoptr(mc_erasure) erasure = mc_erasure_plan(job->context.archive, &request, feed, error);
    if (!erasure)
        return false;
    job->erased = erasure->versions + erasure->frames + erasure->notes;
    if (!list_quotes(job, erasure->quoting.records, error))
        return false;
    return !job->erased || mc_erasure_apply(erasure, job->context.reason, error);
}

bool mc_forget_remove(mc_forgetting *job, GError **error)
{
    return mc_forget_begin(job, error) && mc_plan_apply(job->plan, error) &&
           mc_forget_threads(job, error) && mc_forget_compile_sought(job, error) &&
           erase(job, error);
}

bool mc_forget_end(mc_forgetting *job, GError **error)
{
    return mc_forget_check(job, error) && note_end(job, error);
}

void mc_forgetting_free(mc_forgetting *job)
{
    if (!job)
        return;
    GPtrArray *arrays[] = {job->proposed,   job->left,       job->unreached,
                           job->new_values, job->tenants,    job->own,
                           job->archived,   job->lookalikes, job->spared};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_free(job->owner);
    mc_ties_free(job->ties);
    mc_intmap_clear(&job->adopted);
    mc_intmap_clear(&job->gone_threads);
    g_hash_table_unref(job->owners);
    g_hash_table_unref(job->noted);
    mc_tidied_free(job->marked);
    mc_plan_free(job->plan);
    mc_list_matcher_free(job->matcher);
    mc_list_matcher_free(job->sought);
    mc_list_free(job->list);
    mc_list_free(job->sought_list);
    g_free(job);
}
