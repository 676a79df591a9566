#include "store/store.h"
#include "store/url.h"

enum { MOST_PROBLEMS = 20 };

static const char *const role_names[] = {"primary", "summary", "cache",  "index",
                                         "replica", "log",     "backup", NULL};

const char *mc_role_name(mc_role role)
{
    return role_names[role];
}

bool mc_role_parse(const char *name, mc_role *role, GError **error)
{
    for (mc_role r = 0; role_names[r]; r++) {
        if (g_ascii_strcasecmp(name, role_names[r]) == 0) {
            *role = r;
            return true;
        }
    }
    g_autofree char *known = g_strjoinv(", ", (char **)role_names);
    return mc_fail(error, MC_ERROR_USAGE, "no role '%s'; try one of %s", name, known);
}

const char *mc_status_name(mc_status status)
{
    static const char *const names[] = {"ok", "partial", "unreadable"};
    return names[status];
}

static void file_free(void *data)
{
    mc_file *file = data;
    g_free(file->name);
    g_free(file->path);
    g_free(file->location);
    g_free(file);
}

static void field_use_free(void *data)
{
    mc_field_use *use = data;
    g_free(use->container);
    g_free(use->where);
    g_free(use);
}

mc_store *mc_store_new(const char *name, const char *path, const char *format)
{
    mc_store *store = g_atomic_rc_box_new0(mc_store);
    store->name = g_strdup(name);
    store->path = g_strdup(path);
    store->format = g_strdup(format);
    store->files = g_ptr_array_new_with_free_func(file_free);
    store->problems = g_ptr_array_new_with_free_func(g_free);
    store->warnings = g_ptr_array_new_with_free_func(g_free);
    store->fields = g_ptr_array_new_with_free_func(field_use_free);
    return store;
}

mc_store *mc_store_ref(mc_store *store)
{
    return g_atomic_rc_box_acquire(store);
}

static void store_clear(void *data)
{
    mc_store *store = data;
    g_free(store->name);
    g_free(store->path);
    g_free(store->location);
    g_free(store->format);
    g_free(store->bundle);
    g_free(store->member);
    g_free(store->server);
    g_free(store->undecided);
    g_free(store->read_only);
    mc_map_unref(store->map);
    g_ptr_array_unref(store->files);
    g_ptr_array_unref(store->problems);
    g_ptr_array_unref(store->warnings);
    g_ptr_array_unref(store->fields);
    mc_intmap_clear(&store->field_index);
    mc_store_forget_known(store);
}

void mc_store_unref(mc_store *store)
{
    if (store)
        g_atomic_rc_box_release_full(store, store_clear);
}

/* The last line of a full list counts those left out. */
static void count_problem(GPtrArray *problems)
{
    guint64 more = 1;
    if (problems->len > MOST_PROBLEMS)
        more += g_ascii_strtoull(problems->pdata[MOST_PROBLEMS], NULL, 10);
    g_ptr_array_set_size(problems, MOST_PROBLEMS);
    g_ptr_array_add(problems, g_strdup_printf("%" G_GUINT64_FORMAT " more", more));
}

void mc_store_problem(mc_store *store, mc_status status, const char *format, ...)
{
    store->status = MAX(store->status, status);
    store->only_index_damaged = false;
    if (store->problems->len >= MOST_PROBLEMS) {
        count_problem(store->problems);
        return;
    }
    va_list args;
    va_start(args, format);
    g_ptr_array_add(store->problems, g_strdup_vprintf(format, args));
    va_end(args);
}

void mc_store_warn(mc_store *store, const char *format, ...)
{
    if (store->warnings->len >= MOST_PROBLEMS)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *warning = g_strdup_vprintf(format, args);
    va_end(args);
    if (!g_ptr_array_find_with_equal_func(store->warnings, warning, g_str_equal, NULL))
        g_ptr_array_add(store->warnings, g_steal_pointer(&warning));
}

static uint64_t field_key(mc_str container, mc_field field)
{
    return mc_hash(container) + field;
}

void mc_store_note_field(mc_store *store, mc_str container, mc_field field, mc_str where)
{
    mc_field_use use = {mc_str_dup(container.ptr ? container : MC_STR("")), field,
                        mc_str_dup(where)};
    g_ptr_array_add(store->fields, g_memdup2(&use, sizeof use));
    if (!mc_store_field(store, container, field))
        mc_intmap_set(&store->field_index, field_key(container, field), store->fields->len);
}

const mc_field_use *mc_store_field(const mc_store *store, mc_str container, mc_field field)
{
    uint64_t found = mc_intmap_get(&store->field_index, field_key(container, field));
    return found ? store->fields->pdata[found - 1] : NULL;
}

bool mc_store_has_field(const mc_store *store, mc_str container, mc_field field)
{
    return mc_store_field(store, container, field) ||
           (field == MC_FIELD_EXPIRES && mc_store_field(store, container, MC_FIELD_TTL));
}

bool mc_store_has_container(const mc_store *store, mc_str container)
{
    for (guint i = 0; i < store->fields->len; i++) {
        if (mc_str_is(container, ((const mc_field_use *)store->fields->pdata[i])->container))
            return true;
    }
    return false;
}

void mc_store_forget_fields(mc_store *store)
{
    g_ptr_array_set_size(store->fields, 0);
    mc_intmap_clear(&store->field_index);
}

GHashTable **mc_store_known(mc_store *store, mc_field field)
{
    return field == MC_FIELD_TENANT  ? &store->known_tenants
           : field == MC_FIELD_OWNER ? &store->known_owners
                                     : &store->known_agents;
}

void mc_store_forget_known(mc_store *store)
{
    for (mc_field field = MC_FIELD_TENANT; field <= MC_FIELD_AGENT; field++)
        g_clear_pointer(mc_store_known(store, field), g_hash_table_unref);
}

bool mc_store_is_server(const mc_store *store)
{
    return store->location && mc_is_url(store->location);
}

mc_file *mc_store_add_file(mc_store *store, const mc_file *file)
{
    mc_file *copy = g_new(mc_file, 1);
    *copy = (mc_file){g_strdup(file->name), g_strdup(file->path), g_strdup(file->location),
                      file->info, file->is_part};
    g_ptr_array_add(store->files, copy);
    return copy;
}

const mc_file *mc_store_file(const mc_store *store, mc_str name)
{
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (mc_str_is(name, file->name))
            return file;
    }
    return NULL;
}

const mc_file *mc_store_first_file(const mc_store *store)
{
    return store->files->len ? store->files->pdata[0] : NULL;
}

char *mc_store_locate(const mc_store *store, mc_str name)
{
    const mc_file *file = mc_store_file(store, name);
    if (file)
        return g_strdup(file->location);
    if (!g_file_test(store->location, G_FILE_TEST_IS_DIR))
        return NULL;
    g_autofree char *relative = mc_str_dup(name);
    g_autofree char *location = g_canonicalize_filename(relative ? relative : "", store->location);
    g_autofree char *inside = g_strconcat(store->location, "/", NULL);
    return g_str_has_prefix(location, inside) ? g_steal_pointer(&location) : NULL;
}

bool mc_file_is_lock(const mc_file *file)
{
    return g_str_has_suffix(file->location, "-shm") || g_str_has_suffix(file->location, "-lock") ||
           g_str_has_suffix(file->location, "/lock.mdb");
}

bool mc_file_name_is_outside(mc_str name)
{
    return mc_str_has_prefix(name, MC_STR("../"));
}

bool mc_file_is_side(const mc_file *file)
{
    return file->is_part || g_str_has_suffix(file->location, "-wal") ||
           g_str_has_suffix(file->location, "-journal") || mc_file_is_lock(file);
}
