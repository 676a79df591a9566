/* What is left of a person afterwards. Whatever could not be read counts as left. */
#include "case/check.h"
#include "archive/registry.h"
#include "case/forget/forget_private.h"
#include "recover/cut.h"
#include "recover/mask.h"
#include "store/table/database.h"

#define OUTSIDE "%s: the owner's id or a value lies outside the records, in "

static bool note_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    mc_forgetting *job = data;
    const char *what = NULL;
    if (mc_forget_owns(job, record))
        what = record->has_own_data ? "is the owner's, and stays since it is not memory"
                                    : "is the owner's";
    else if (job->id_is_shared && !record->tenant.len &&
             mc_str_is(record->owner, job->request.owner))
        what = "has the owner's id, and names no tenant";
    else if (mc_mask_is_due(job->matcher, record))
        what = "holds a value that cannot be masked there";
    else if (mc_mask_is_due_in(job->matcher, record->key))
        what = "holds a value in its key";
    else if (mc_forget_id_is_in_record(job, record))
        what = "holds the owner's id, which --value masks";
    if (what)
        g_ptr_array_add(job->left, g_strdup_printf("%s: %s in %.*s %s", record->store->name,
                                                   MC_RECORD_REF(record),
                                                   MC_STR_ARG(record->container), what));
    return true;
}

typedef struct {
    mc_forgetting *job;
    const mc_store *store;
    GHashTable *told; /* of text */
} table_search;

static bool note_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const table_search *s = data;
    mc_value_each (cell, row->cells) {
        if (!mc_mask_is_due_in(s->job->matcher, mc_value_str(cell)) &&
            !mc_forget_id_is_in(s->job, mc_value_str(cell)))
            continue;
        char *line = g_strdup_printf(OUTSIDE "%s.%.*s", s->store->name, row->table->name.ptr,
                                     MC_STR_ARG(cell->name));
        if (g_hash_table_add(s->told, g_strdup(line)))
            g_ptr_array_add(s->job->left, line);
        else
            g_free(line);
    }
    return true;
}

/* A server has no file whose bytes would show what lies in rows that are no records. */
static bool check_tables(mc_forgetting *job, const mc_store *store, GError **error)
{
    if (!mc_store_is_server(store) || !store->importer || !store->importer->open_database ||
        store->status != MC_STATUS_OK)
        return true;
    g_autoptr(mc_database) database = store->importer->open_database(store, NULL, false, error);
    if (!database)
        return !*error;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    mc_row_query query = {
        .take = note_row, .data = &(table_search){job, store, told}, .arena = arena};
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
    store->is_banned = mc_cut_is_banned;
    store->banned_by = job->sought;
    if (!mc_store_read(store, MC_WANT_COPIES | MC_WANT_DELETED | MC_WANT_NATIVE | MC_WANT_NAMES,
                       note_record, job, error))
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
        if (!is_judged && mc_invalidation_forgets(hit->entry))
            g_ptr_array_add(job->left, g_strdup_printf(OUTSIDE "%s", store->name, hit->place && *hit->place ? hit->place : hit->path ?: "its bytes"));
    }
    if (!is_told && !check_tables(job, store, error))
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
    for (guint i = 0; i < job->plan->stale->len; i++)
        g_ptr_array_add(
            job->unreached,
            g_strdup_printf(
                "%s: its vector is of the unmasked text; see 'memcase reindex --embed-all'",
                MC_RECORD_REF(job->plan->stale->pdata[i])));
    return check_backups(job, estate, error);
}
