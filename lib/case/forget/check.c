/* What is left of a person afterwards. Whatever could not be read counts as left. */
#include "case/check.h"
#include "archive/registry.h"
#include "case/forget/forget_private.h"
#include "case/forget/keys.h"
#include "case/forget/ties.h"
#include "recover/cut.h"
#include "recover/mask.h"
#include "store/message.h"
#include "store/table/database.h"

#define OUTSIDE "%s: the owner's id or a value lies outside the records, in "

void mc_forget_note_quote(mc_forgetting *job, const mc_record *record)
{
    mc_forget_note_once(
        job, job->left,
        g_strdup_printf("the archive: %s holds a text of the owner's; quarantine and erase it",
                        MC_RECORD_REF(record)));
}

static bool is_revealing(const mc_forgetting *job, const char *name)
{
    return mc_forget_id_is_in(job, mc_str_of(name)) ||
           mc_mask_is_due_in(job->matcher, mc_str_of(name));
}

static bool is_in_path(const mc_forgetting *job, const char *path)
{
    const char *dot = strrchr(path, '.');
    return mc_key_names_them(job, mc_str_of(path), false) ||
           (dot && mc_key_names_them(job, mc_str_between(path, dot), false));
}

/* No file is ever removed or renamed. */
static void check_names(mc_forgetting *job, const mc_store *store)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_forget_names_file(job, mc_str_of(file->path)) || is_revealing(job, file->name) ||
            is_revealing(job, store->member))
            g_ptr_array_add(
                job->left,
                g_strdup_printf("%s: its name is the owner's id or a value; delete or rename it",
                                file->path));
        else if (is_in_path(job, store->name) || is_in_path(job, file->name))
            mc_keys_tell_path(job, file->path);
    }
}

typedef struct {
    mc_forgetting *job;
    const mc_store *store;
    GHashTable *told; /* of text */
    mc_tally *keys;   /* those that have been told */
} search;

/* The record of a key's name follows those of what it holds. Returns whether it is listed as left.
 */
static bool note_key(const search *s, const mc_record *record)
{
    mc_str key = mc_keys_naming_them(s->job, record);
    guint before = s->job->left->len;
    if (key.len &&
        mc_tally_add(s->keys, mc_hash_chain(mc_hash(record->container), mc_hash(key))) == 1)
        mc_keys_tell(s->job, record->store, record->container, key,
                     !record->is_name && !record->owner.len);
    return s->job->left->len > before;
}

static bool note_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    const search *s = data;
    mc_forgetting *job = s->job;
    const char *what = NULL;
    g_autofree char *advice = NULL;
    bool is_spared = false;
    if (mc_forget_was_quote(job, record))
        mc_forget_note_quote(job, record);
    if (mc_forget_is_user_row(job, record) && mc_is_notice(record->text))
        return true;
    /* A notice that keeps a place is nobody's, unless it still holds the id. */
    bool is_placeholder = record->is_positional && mc_is_notice(record->text) &&
                          !mc_forget_may_hold_id(job, record->native);
    bool is_login =
        mc_forget_is_login(record) && mc_forget_is_id(job, record->text) && !job->id_is_shared;
    if (mc_forget_owns(job, record) && !is_placeholder)
        what = record->has_own_data ? "is the owner's, and stays since it is not memory"
                                    : "is the owner's";
    else if (job->id_is_shared && !record->tenant.len && mc_forget_is_id(job, record->owner))
        what = "has the owner's id, and names no tenant";
    else if (is_login)
        what = advice = g_strdup_printf("is the login of a user, whom --owner %.*s forgets",
                                        MC_STR_ARG(record->owner));
    else if (mc_mask_is_due(job->matcher, record))
        what = "holds a value that cannot be masked there";
    else if (mc_mask_is_due_in(job->matcher, record->key))
        what = "holds a value in its key";
    else if (mc_forget_id_is_in_record(job, record))
        what = "holds the owner's id, which --value masks";
    else if (note_key(s, record))
        g_hash_table_add(s->told, mc_str_dup(record->container));
    else if (mc_forget_has_genitive(job, record->text) ||
             mc_forget_has_genitive(job, record->other_text))
        what = (is_spared = job->request.force)
                   ? "holds a value with an 's' on its end"
                   : "holds a value with an 's' on its end; give that as a --value too. If it is "
                     "someone else, --force leaves it in place, unchanged";
    if (!what)
        return true;
    is_spared |= advice && job->request.force && !job->id_is_sought;
    if (!is_spared)
        g_hash_table_add(s->told, mc_str_dup(record->container));
    g_ptr_array_add(is_spared ? job->spared : job->left,
                    g_strdup_printf("%s: %s%s%.*s %s", record->store->name, MC_RECORD_REF(record),
                                    record->container.len ? " in " : "",
                                    MC_STR_ARG(record->container), what));
    return true;
}

static bool note_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const search *s = data;
    mc_value_each (cell, row->cells) {
        if (!mc_mask_is_due_in(s->job->matcher, mc_value_str(cell)) &&
            !mc_forget_id_is_in(s->job, mc_value_str(cell)))
            continue;
        g_hash_table_add(s->told, mc_str_dup(row->table->name));
        mc_forget_note_once(s->job, s->job->left,
                            g_strdup_printf(OUTSIDE "%s.%.*s", s->store->name, row->table->name.ptr,
                                            MC_STR_ARG(cell->name)));
    }
    return true;
}

/* A server has no file whose bytes would show what lies in rows that are no records. */
static bool check_tables(mc_forgetting *job, const mc_store *store, GHashTable *told,
                         GError **error)
{
    if (!mc_store_is_server(store) || !store->importer || !store->importer->open_database ||
        store->status != MC_STATUS_OK)
        return true;
    g_autoptr(mc_database) database = store->importer->open_database(store, NULL, false, error);
    if (!database)
        return !*error;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_row_query query = {
        .take = note_row, .data = &(search){job, store, told, NULL}, .arena = arena};
    for (guint i = 0; i < database->schema->tables->len; i++) {
        const mc_table *table = database->schema->tables->pdata[i];
        if (table->kind != MC_TABLE_INTERNAL && !mc_database_rows(database, table, &query, error))
            return false;
    }
    return true;
}

static bool check_store(mc_forgetting *job, mc_store *store, GError **error)
{
    guint before = job->left->len;
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(mc_tally) keys = mc_tally_new();
    store->is_banned = mc_cut_is_banned;
    store->banned_by = job->sought;
    if (!mc_store_read(store, MC_WANT_COPIES | MC_WANT_DELETED | MC_WANT_NATIVE | MC_WANT_NAMES,
                       note_record, &(search){job, store, told, keys}, error))
        return false;
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, store);
    g_auto(GStrv) set_aside = mc_case_set_aside(job->context.archive, NULL);
    mc_scan_request request = {.matcher = mc_forget_byte_matcher(job),
                               .set_aside = (const char *const *)set_aside,
                               .unlimited = true};
    g_autoptr(mc_scan_result) found = mc_scan_stores(one, &request, error);
    if (!found)
        return false;
    bool is_told = job->left->len > before;
    for (guint i = 0; !is_told && i < found->hits->len; i++) {
        const mc_sighting *hit = found->hits->pdata[i];
        /* A live record with only the words of the id, and not the id, is somebody else's. */
        bool is_judged = hit->record && hit->record->state == MC_STATE_LIVE &&
                         mc_mask_is_due_in(job->sought, hit->record->text) &&
                         !mc_mask_is_due_in(job->matcher, hit->record->text);
        if (is_judged || !mc_invalidation_forgets(hit->entry))
            continue;
        const char *place = hit->place && *hit->place ? hit->place : hit->path ?: "its bytes";
        g_hash_table_add(told, g_strndup(place, strcspn(place, ".[")));
        g_ptr_array_add(job->left, g_strdup_printf(OUTSIDE "%s", store->name, place));
    }
    check_names(job, store);
    if (!is_told && !check_tables(job, store, told, error))
        return false;
    if (!mc_ties_check(job, store, told, error))
        return false;
    for (guint i = 0; i < found->unread->len; i++)
        g_ptr_array_add(job->left, g_strconcat("not checked: ", found->unread->pdata[i], NULL));
    if (store->importer && store->importer->out_of_reach)
        g_ptr_array_add(job->unreached,
                        g_strdup_printf("%s: %s", store->name, store->importer->out_of_reach));
    return true;
}

static bool check_backups(mc_forgetting *job, mc_estate *estate, GError **error)
{
    if (!mc_estate_list_backups(estate, estate->stores, error))
        return false;
    mc_check_options options = {.importers = job->context.importers,
                                .matcher = mc_forget_byte_matcher(job),
                                .registered = estate};
    g_autoptr(mc_check) check = mc_check_found(estate->backups, NULL, &options, error);
    for (guint i = 0; check && i < check->results->len; i++) {
        const mc_check_result *result = check->results->pdata[i];
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        g_ptr_array_add(parts, (void *)result);
        g_ptr_array_extend(parts, result->parts, NULL, NULL);
        bool holds = false;
        for (guint k = 0; k < parts->len; k++) {
            const GPtrArray *hits = ((const mc_check_result *)parts->pdata[k])->found->hits;
            for (guint h = 0; h < hits->len; h++)
                holds |= mc_invalidation_forgets(((const mc_sighting *)hits->pdata[h])->entry);
        }
        if (holds || result->found->unread->len)
            g_ptr_array_add(job->unreached,
                            g_strdup_printf("%s: this backup %s", result->path,
                                            holds ? "still holds them; a restore filters it"
                                                  : "could not be checked in full"));
    }
    return check != NULL;
}

/* A checkpoint that has lost its messages is no record, and stays unless its thread has gone. */
static void note_threads(mc_forgetting *job)
{
    g_autoptr(mc_tally) told = mc_tally_new();
    for (guint i = 0; i < job->own->len; i++) {
        const mc_record *record = job->own->pdata[i];
        if (record->session.len && mc_str_find(record->container, MC_STR("checkpoint")) &&
            !mc_intmap_get(&job->gone_threads,
                           mc_forget_thread_hash(record->store, record->session)) &&
            mc_tally_add(told, mc_forget_thread_hash(record->store, record->session)) == 1)
            g_ptr_array_add(job->unreached,
                            g_strdup_printf("%s: emptied checkpoints keep the id of the thread "
                                            "%.*s; delete it with LangGraph",
                                            record->store->name, MC_STR_ARG(record->session)));
    }
}

bool mc_forget_check(mc_forgetting *job, GError **error)
{
    g_autoptr(mc_estate) estate =
        mc_registry_estate(job->context.archive, job->context.importers, NULL, error);
    if (!estate)
        return false;
    for (guint i = 0; i < estate->stores->len; i++) {
        mc_store *store = estate->stores->pdata[i];
        if (store->role == MC_ROLE_LOG || store->role == MC_ROLE_BACKUP)
            g_ptr_array_add(job->unreached, g_strdup_printf("%s: a %s is never edited", store->path,
                                                            mc_role_name(store->role)));
        else if (!check_store(job, store, error))
            return false;
    }
    note_threads(job);
    if (job->found_nothing)
        g_ptr_array_add(job->left,
                        g_strdup("nothing was found under this id, which is now on the list; if it "
                                 "is the right one, run this again without --force"));
    for (guint i = 0; i < job->plan->stale->len; i++)
        g_ptr_array_add(
            job->unreached,
            g_strdup_printf(
                "%s: its vector is of the unmasked text; see 'memcase reindex --embed-all'",
                MC_RECORD_REF(job->plan->stale->pdata[i])));
    return check_backups(job, estate, error);
}
