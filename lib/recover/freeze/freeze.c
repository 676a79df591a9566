#include "recover/freeze/freeze.h"
#include "format/json_out.h"
#include "recover/freeze/guards.h"
#include "recover/freeze/late_writes.h"
#include "recover/freeze/open_files.h"
#include "recover/plan/plan_private.h"
#include "store/gone.h"
#include "store/url.h"

#include <unistd.h>

typedef struct {
    GPtrArray *results; /* of mc_freeze_result */
    GPtrArray *to_freeze, *to_thaw;
    mc_open_files *open_files;
    bool force;
} freezing;

static const mc_server_freezer *freezer_of(const mc_store *store)
{
    return store->importer ? store->importer->freezer : NULL;
}

static bool is_frozen(const mc_store *store, int64_t *blocked)
{
    if (freezer_of(store))
        return freezer_of(store)->is_frozen(store, blocked);
    const mc_file_engine *engine = mc_store_file_engine(store);
    return (engine && engine->is_frozen(store, blocked)) || mc_files_frozen(store);
}

bool mc_store_frozen(const mc_store *store)
{
    return is_frozen(store, NULL);
}

bool mc_thaw_store(mc_store *store, GError **error)
{
    if (freezer_of(store))
        return freezer_of(store)->thaw(store, error);
    const mc_file_engine *engine = mc_store_file_engine(store);
    return mc_files_thaw(store, error) && (!engine || engine->thaw(store, error));
}

static void result_free(void *data)
{
    mc_freeze_result *result = data;
    mc_store_unref(result->store);
    g_free(result->trouble);
    g_ptr_array_unref(result->caveats);
    g_array_unref(result->holders);
    g_ptr_array_unref(result->got_through);
    g_free(result);
}

static mc_freeze_result *add_result(GPtrArray *results, mc_open_files *open_files, mc_store *store)
{
    mc_freeze_result *result = g_new(mc_freeze_result, 1);
    *result = (mc_freeze_result){.store = mc_store_ref(store),
                                 .caveats = g_ptr_array_new_with_free_func(g_free),
                                 .holders = mc_processes_using(open_files, store),
                                 .blocked = -1,
                                 .got_through = g_ptr_array_new()};
    result->frozen = is_frozen(store, &result->blocked);
    g_ptr_array_add(results, result);
    return result;
}

static void set_trouble(mc_freeze_result *result, const GError *failure)
{
    g_free(result->trouble);
    result->trouble = failure ? g_strdup(failure->message) : NULL;
}

static void thaw_one(mc_freeze_result *result)
{
    g_autoptr(GError) failure = NULL;
    result->thawed = mc_thaw_store(result->store, &failure);
    result->frozen = !result->thawed;
    set_trouble(result, failure);
}

GPtrArray *mc_thaw_stores(const GPtrArray *stores, bool dry_run)
{
    GPtrArray *results = g_ptr_array_new_with_free_func(result_free);
    g_autoptr(mc_open_files) open_files = mc_open_files_new();
    for (guint i = 0; i < stores->len; i++) {
        mc_freeze_result *result = add_result(results, open_files, stores->pdata[i]);
        if (result->frozen && !dry_run)
            thaw_one(result);
    }
    return results;
}

static const char *method_of(const mc_guards *guards, const char *for_files)
{
    if (!guards->tables->len || !guards->paths->len)
        return guards->tables->len ? "triggers" : for_files;
    return strcmp(for_files, "modes") == 0 ? "triggers+modes" : "triggers+immutable";
}

/* Says in `result` what a freeze would do. */
static mc_guards *foresee(mc_freeze_result *result, bool force, GError **error)
{
    if (result->store->undecided) {
        mc_fail(error, MC_ERROR_UNSUPPORTED, "%s", result->store->undecided);
        return NULL;
    }
    const mc_server_freezer *freezer = freezer_of(result->store);
    g_autoptr(mc_guards) guards = freezer ? mc_guards_new() : mc_guards_of(result->store, error);
    if (!guards || !mc_files_can_guard(guards, error))
        return NULL;
    g_ptr_array_set_size(result->caveats, 0);
    if (freezer) {
        g_ptr_array_add(result->caveats, g_strdup(freezer->caveat));
        result->method = freezer->method;
        return g_steal_pointer(&guards);
    }
    for (guint i = 0; i < guards->caveats->len; i++)
        g_ptr_array_add(result->caveats, g_strdup(guards->caveats->pdata[i]));
    if (guards->tables->len)
        g_ptr_array_add(
            result->caveats,
            g_strdup("a client can still make new tables, drop the triggers or replace the file"));
    /* Triggers are written into the file. */
    if (guards->tables->len && !force && !result->frozen &&
        !mc_store_check_links(result->store, error)) {
        result->needs_force = true;
        return NULL;
    }
    bool dangerous = guards->danger && geteuid() == 0 && !force && !result->frozen;
    result->needs_force = dangerous;
    if (dangerous)
        mc_fail(error, MC_ERROR_FAILED, "%s; stop the writer or add --force", guards->danger);
    else
        result->method = method_of(guards, geteuid() == 0 ? "immutable" : "modes");
    return dangerous ? NULL : g_steal_pointer(&guards);
}

static bool check_modes(mc_freeze_result *result, GError **error)
{
    g_ptr_array_add(
        result->caveats,
        g_strdup("modes do not stop root, or a writer that replaces the file by a rename "
                 "in a folder that is not frozen; as root, the immutable flag is used"));
    g_autofree char *writers = mc_processes_describe(result->store, MC_HOLDERS_WRITING);
    return !writers || mc_fail(error, MC_ERROR_FAILED,
                               "%s has it open for writing, which modes do not stop", writers);
}

/* Sets `placed` if all guards on files stand, whether or not they hold. */
static bool place_guards(mc_freeze_result *result, bool force, bool *placed, GError **error)
{
    g_autoptr(mc_guards) guards = foresee(result, force, error);
    const char *for_files;
    if (freezer_of(result->store))
        return freezer_of(result->store)->freeze(result->store, error);
    const mc_file_engine *engine = mc_store_file_engine(result->store);
    if (!guards || (engine && !engine->freeze(guards, error)) ||
        !mc_files_guard(guards, &for_files, error))
        return false;
    *placed = true;
    result->method = method_of(guards, for_files);
    bool by_modes_alone = !guards->tables->len && strcmp(for_files, "modes") == 0;
    return mc_files_prove(guards, error) && (!by_modes_alone || check_modes(result, error));
}

/* A store counts as frozen while any guard is on it, so a failure takes its own off again. Returns
 * whether any remain. */
static bool freeze_one(mc_freeze_result *result, bool force)
{
    g_autoptr(GError) failure = NULL, stuck = NULL;
    bool was_frozen = result->frozen, placed = false;
    result->frozen = place_guards(result, force, &placed, &failure);
    set_trouble(result, failure);
    if (result->frozen || was_frozen || (placed && force))
        return true;
    if (!mc_store_frozen(result->store) || mc_thaw_store(result->store, &stuck)) {
        g_ptr_array_set_size(result->caveats, 0);
        if (placed)
            g_ptr_array_add(result->caveats,
                            g_strdup("--force leaves the modes in place, to stop other writers"));
        return false;
    }
    g_ptr_array_add(result->caveats,
                    g_strconcat("some guards stay until a thaw: ", stuck->message, NULL));
    return true;
}

/* One store's trouble does not keep the others from being frozen. */
static bool act(mc_plan *plan, GError **error)
{
    const freezing *f = plan->act_data;
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    for (guint i = 0; i < f->to_thaw->len; i++)
        thaw_one(f->to_thaw->pdata[i]);
    for (guint i = 0; i < f->to_freeze->len; i++) {
        mc_freeze_result *result = f->to_freeze->pdata[i];
        if (freeze_one(result, f->force))
            g_ptr_array_add(stores, result->store);
    }
    plan->in_vain = !stores->len && !f->to_thaw->len;
    /* After the guards, so that whatever differs from it later has got through them. */
    mc_snapshot_request request = {.reason = "frozen"};
    return !stores->len ||
           (plan->snapshot = mc_snapshot_take(plan->context.archive, stores, &request, error));
}

static void freezing_free(void *data)
{
    freezing *f = data;
    g_ptr_array_unref(f->to_freeze);
    g_ptr_array_unref(f->to_thaw);
    g_ptr_array_unref(f->results);
    mc_open_files_free(f->open_files);
    g_free(f);
}

static freezing *begin(mc_plan *plan, bool force)
{
    freezing *f = plan->act_data = g_new(freezing, 1);
    *f = (freezing){g_ptr_array_new_with_free_func(result_free), g_ptr_array_new(),
                    g_ptr_array_new(), mc_open_files_new(), force};
    plan->free_act_data = freezing_free;
    return f;
}

const GPtrArray *mc_freeze_results(const mc_plan *plan)
{
    return plan->free_act_data == freezing_free ? ((const freezing *)plan->act_data)->results
                                                : NULL;
}

static void add_store(mc_plan *plan, mc_store *store, bool freeze)
{
    if (mc_store_is_gone(store))
        return;
    freezing *f = plan->act_data;
    mc_freeze_result *result = add_result(f->results, f->open_files, store);
    g_autoptr(GError) failure = NULL;
    g_autoptr(mc_guards) guards = freeze ? foresee(result, f->force, &failure) : NULL;
    set_trouble(result, failure);
    if (freeze ? guards != NULL : result->frozen)
        g_ptr_array_add(freeze ? f->to_freeze : f->to_thaw, result);
}

static void put_names(GString *details, const char *member, const GPtrArray *results, bool only_new)
{
    mc_json_begin_array(details, member);
    for (guint i = 0; i < results->len; i++) {
        const mc_freeze_result *result = results->pdata[i];
        if (!only_new || !result->frozen)
            mc_json_put_text(details, NULL, result->store->name);
    }
    mc_json_end_array(details);
}

static bool finish(mc_plan *plan, GError **error)
{
    const freezing *f = plan->act_data;
    put_names(plan->details, "frozen", f->to_freeze, false);
    put_names(plan->details, "newly_frozen", f->to_freeze, true);
    put_names(plan->details, "thawed", f->to_thaw, false);
    plan->act = f->to_freeze->len || f->to_thaw->len ? act : NULL;
    return mc_freeze_find_late_writes(plan, f->results, error);
}

static bool is_meant(const mc_store *store, const char *name)
{
    g_autofree char *location = mc_location_of(name);
    g_autofree char *folder = g_strconcat(location, "/", NULL);
    return strcmp(store->name, name) == 0 || strcmp(store->location, location) == 0 ||
           g_str_has_prefix(store->location, folder);
}

mc_plan *mc_freeze_plan(const mc_plan_context *context, const mc_freeze_request *request,
                        GError **error)
{
    g_autoptr(mc_plan) plan = mc_plan_begin(context, request->freeze ? "freeze" : "thaw", error);
    if (!plan)
        return NULL;
    begin(plan, request->force);
    g_autoptr(GPtrArray) stores = mc_plan_stores(plan);
    g_autofree bool *meant = g_new0(bool, stores->len + 1);
    for (const char *const *name = request->names; name && *name; name++) {
        bool any = false;
        for (guint i = 0; i < stores->len; i++) {
            any |= is_meant(stores->pdata[i], *name);
            meant[i] |= is_meant(stores->pdata[i], *name);
        }
        if (!any) {
            mc_fail(error, MC_ERROR_USAGE, "%s is no registered store; see 'memcase status'",
                    *name);
            return NULL;
        }
    }
    for (guint i = 0; i < stores->len; i++) {
        if (meant[i] || !request->names)
            add_store(plan, stores->pdata[i], request->freeze);
    }
    return finish(plan, error) ? g_steal_pointer(&plan) : NULL;
}

static GHashTable *set_of(const mc_value *names)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    mc_value_each (name, names)
        g_hash_table_add(set, mc_str_dup(name->text) ?: g_strdup(""));
    return set;
}

static bool plan_listed(mc_plan *plan, const mc_value *to_freeze, const mc_value *to_thaw,
                        GError **error)
{
    begin(plan, true);
    g_autoptr(GHashTable) frozen = set_of(to_freeze), thawed = set_of(to_thaw);
    for (guint i = 0; i < plan->estate->stores->len; i++) {
        mc_store *store = plan->estate->stores->pdata[i];
        bool freeze = g_hash_table_contains(frozen, store->name);
        if (freeze || g_hash_table_contains(thawed, store->name))
            add_store(plan, store, freeze);
    }
    return finish(plan, error);
}

bool mc_freeze_plan_undo(mc_plan *plan, const mc_operation *operation, GError **error)
{
    return plan_listed(plan, mc_value_get(operation->details, "thawed"),
                       mc_value_get(operation->details, "newly_frozen"), error);
}

bool mc_freeze_plan_finish(mc_plan *plan, const mc_operation *operation, GError **error)
{
    return plan_listed(plan, mc_value_get(operation->details, "frozen"),
                       mc_value_get(operation->details, "thawed"), error);
}
