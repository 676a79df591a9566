/* Linked into a second memcase, whose importers all have the fault that $FAULT names. */
#include "format/sqlite/sqlite.h"
#include "importers/table.h"
#include "os/file.h"

enum { MOST_IMPORTERS = 64 };

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
extern const mc_importer *const __real_mc_importer_table[];
const mc_importer *__wrap_mc_importer_table[MOST_IMPORTERS];
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static mc_importer faulty[MOST_IMPORTERS];

static bool has_fault(const char *name)
{
    return g_strcmp0(g_getenv("FAULT"), name) == 0;
}

static const mc_importer *sound(const mc_store *store)
{
    return __real_mc_importer_table[store->importer - faulty];
}

static bool find_neighbour(const mc_record *record, void *found, GError **error G_GNUC_UNUSED)
{
    if (mc_str_find(record->text, mc_str_of(g_getenv("NEIGHBOUR"))))
        g_ptr_array_add(found, mc_record_copy(record));
    return true;
}

static bool drop_neighbour(mc_store *store, GError **error)
{
    g_autoptr(GPtrArray) found = mc_record_array_new();
    return mc_store_read(store, MC_WANT_NATIVE, find_neighbour, found, error) &&
           (!found->len || sound(store)->apply(store, &(mc_edit){found->pdata[0], NULL}, 1, error));
}

static bool run_sql(const mc_file *file, GError **error)
{
    g_autoptr(mc_sqlite) sqlite = mc_sqlite_connect(file->location, error);
    return sqlite && mc_sqlite_exec(sqlite, error, "%s", g_getenv("STATEMENT"));
}

static bool drop_last_brace(const mc_file *file, GError **error)
{
    g_autoptr(GBytes) bytes = mc_file_read(file->location, SIZE_MAX / 2, error);
    if (!bytes)
        return false;
    g_autoptr(GString) text = mc_str_append(g_string_new(NULL), mc_str_of_bytes(bytes));
    g_string_erase(text, strrchr(text->str, '}') - text->str, 1);
    return mc_file_replace(file->location, mc_str_of_string(text), error);
}

static bool do_harm(mc_store *store, GError **error)
{
    if (has_fault("neighbour"))
        return drop_neighbour(store, error);
    if (has_fault("sql"))
        return run_sql(mc_store_first_file(store), error);
    return !has_fault("brace") || drop_last_brace(mc_store_first_file(store), error);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    return has_fault("skip") ||
           (sound(store)->apply(store, edits, count, error) && do_harm(store, error));
}

static bool reindex(mc_store *store, GError **error)
{
    return sound(store)->reindex(store, error) && do_harm(store, error);
}

/* Here the plan itself is wrong, so that the store would read back just as planned. */
static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    if (!sound(record->store)->reword(record, text, vector, native, error))
        return false;
    char *brace = has_fault("reword") ? memrchr(native->str, '}', native->len) : NULL;
    if (brace)
        *brace = ',';
    return true;
}

__attribute__((constructor)) static void make_faulty(void)
{
    for (size_t i = 0; __real_mc_importer_table[i]; i++) {
        faulty[i] = *__real_mc_importer_table[i];
        faulty[i].apply = faulty[i].apply ? apply : NULL;
        faulty[i].reindex = faulty[i].reindex ? reindex : NULL;
        faulty[i].reword = faulty[i].reword ? reword : NULL;
        __wrap_mc_importer_table[i] = &faulty[i];
    }
}
