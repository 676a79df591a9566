#include "base/path.h"
#include "format/textfile.h"
#include "os/file.h"
#include "store/source_state.h"

enum { HEAD_SIZE = 64 * 1024, SHORT_HEAD_SIZE = 256 };

static const char *const side_suffixes[] = {"-wal", "-shm", "-journal"};

static void source_free(void *data)
{
    mc_source *source = data;
    g_free(source->file.name);
    g_free(source->file.path);
    g_free(source->file.location);
    g_free(source->member);
    g_clear_pointer(&source->head, g_bytes_unref);
    g_clear_pointer(&source->text, g_bytes_unref);
    mc_sqlite_close(source->sqlite);
    g_free(source);
}

mc_source_pool *mc_source_pool_new(bool sealed)
{
    mc_source_pool *pool = g_new0(mc_source_pool, 1);
    pool->sources = g_ptr_array_new_with_free_func(source_free);
    pool->by_location = g_hash_table_new(g_str_hash, g_str_equal);
    pool->opened = g_ptr_array_new();
    pool->sealed = sealed;
    return pool;
}

void mc_source_pool_free(mc_source_pool *pool)
{
    g_ptr_array_unref(pool->opened);
    g_hash_table_unref(pool->by_location);
    g_ptr_array_unref(pool->sources);
    g_free(pool);
}

mc_source *mc_source_pool_add(mc_source_pool *pool, const char *path, const char *location,
                              const char *member, const struct stat *info)
{
    mc_source *source = g_new0(mc_source, 1);
    source->file = (mc_file){.name = g_path_get_basename(location),
                             .path = g_strdup(path),
                             .location = g_strdup(location),
                             .info = *info};
    source->member = g_strdup(member);
    source->pool = pool;
    g_ptr_array_add(pool->sources, source);
    g_hash_table_insert(pool->by_location, source->file.location, source);
    return source;
}

static void set_head(mc_source *source, mc_str head)
{
    GBytes *old = source->head;
    source->head = g_bytes_new(head.ptr, head.len);
    g_clear_pointer(&old, g_bytes_unref);
}

void mc_source_pool_rest(mc_source_pool *pool)
{
    for (guint i = 0; i < pool->opened->len; i++) {
        mc_source *source = pool->opened->pdata[i];
        /* One that failed to open, perhaps after waiting for a lock, is not tried again. */
        source->sqlite_tried &= !source->sqlite;
        g_clear_pointer(&source->sqlite, mc_sqlite_close);
        GBytes **kept[] = {&source->head, &source->text};
        for (size_t j = 0; j < G_N_ELEMENTS(kept); j++) {
            g_autoptr(GBytes) whole = g_steal_pointer(kept[j]);
            if (whole)
                *kept[j] = g_bytes_new(g_bytes_get_data(whole, NULL),
                                       MIN(g_bytes_get_size(whole), SHORT_HEAD_SIZE));
        }
    }
    g_ptr_array_set_size(pool->opened, 0);
}

bool mc_source_load(mc_source *source, GError **error)
{
    g_auto(mc_fd) fd = mc_file_open(source->file.location, NULL, error);
    if (fd < 0)
        return false;
    g_autofree char *head = g_malloc(HEAD_SIZE);
    ssize_t got = mc_read_at(fd, head, HEAD_SIZE, 0);
    if (got < 0)
        return mc_fail_errno(error, "cannot read %s", source->file.path);
    set_head(source, (mc_str){head, (size_t)got});
    source->is_no_database = got > 0 && !memchr(head, 0, (size_t)got);
    g_clear_pointer(&source->text, g_bytes_unref);
    source->text = mc_text_sniff(mc_str_of_bytes(source->head));
    g_ptr_array_add(source->pool->opened, source);
    return true;
}

const mc_file *mc_source_file(const mc_source *source)
{
    return &source->file;
}

mc_str mc_source_head(const mc_source *source)
{
    if (!source->head)
        mc_source_load((mc_source *)source, NULL);
    return source->head ? mc_str_of_bytes(source->head) : MC_STR("");
}

mc_str mc_source_text(const mc_source *source)
{
    return mc_source_head(source).len && source->text ? mc_str_of_bytes(source->text) : MC_STR_NONE;
}

static mc_sqlite *database_of(const mc_source *lent)
{
    mc_source *source = (mc_source *)lent;
    if (!source->sqlite_tried && mc_str_has_prefix(mc_source_head(source), MC_SQLITE_MAGIC)) {
        source->sqlite = mc_sqlite_open(source->file.location, NULL);
        g_ptr_array_add(source->pool->opened, source);
    }
    source->sqlite_tried = true;
    return source->sqlite;
}

bool mc_source_has_table(const mc_source *source, const char *table)
{
    return source && database_of(source) && mc_sqlite_has_table(source->sqlite, table);
}

bool mc_source_has_column(const mc_source *source, const char *table, const char *column)
{
    return source && database_of(source) && mc_sqlite_has_column(source->sqlite, table, column);
}

bool mc_source_has_row(const mc_source *source, const char *sql)
{
    return source && database_of(source) &&
           mc_sqlite_integer(source->sqlite, 0, "SELECT EXISTS(%s)", sql);
}

bool mc_source_has_store_in(const mc_source *source, const char *location)
{
    GHashTable *registered = source->pool->registered;
    if (!registered)
        return false;
    if (!g_file_test(location, G_FILE_TEST_IS_DIR))
        return g_hash_table_contains(registered, location);
    if (g_hash_table_contains(registered, location))
        return false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, registered);
    for (void *known; g_hash_table_iter_next(&each, &known, NULL);)
        if (mc_path_is_within(known, location))
            return true;
    return false;
}

bool mc_source_is_side_file(const mc_source *source)
{
    const char *location = source->file.location;
    for (size_t i = 0; i < G_N_ELEMENTS(side_suffixes); i++) {
        if (!g_str_has_suffix(location, side_suffixes[i]))
            continue;
        g_autofree char *main = g_strndup(location, strlen(location) - strlen(side_suffixes[i]));
        const mc_source *database = g_hash_table_lookup(source->pool->by_location, main);
        return database && mc_str_has_prefix(mc_source_head(database), MC_SQLITE_MAGIC);
    }
    return false;
}

/* `path` with its last part replaced by `relative`. */
static char *beside(const char *path, const char *relative)
{
    const char *end = path + strlen(path);
    for (;;) {
        while (end > path && !strchr("/!", end[-1]))
            end--;
        if (end == path || end[-1] == '!' || !g_str_has_prefix(relative, "../"))
            break;
        relative += strlen("../");
        end--;
    }
    return g_strdup_printf("%.*s%s", (int)(end - path), path, relative);
}

const mc_source *mc_source_near(const mc_source *source, const char *relative)
{
    mc_source_pool *pool = source->pool;
    g_autofree char *folder = g_path_get_dirname(source->file.location);
    g_autofree char *location = g_canonicalize_filename(relative, folder);
    const mc_source *known = g_hash_table_lookup(pool->by_location, location);
    struct stat info;
    if (known || pool->sealed || stat(location, &info) < 0 || !S_ISREG(info.st_mode))
        return known && !known->claimed ? known : NULL;
    g_autofree char *path = beside(source->file.path, relative);
    g_autofree char *member = beside(source->member, relative);
    return mc_source_pool_add(pool, path, location, member, &info);
}

static void climb(char **path)
{
    g_autofree char *old = *path, *last = g_path_get_basename(old);
    const char *bang = strrchr(old, '!');
    if (strcmp(last, ".") == 0 || strcmp(last, "..") == 0)
        *path = strcmp(old, ".") == 0 ? g_strdup("..") : g_build_filename(old, "..", NULL);
    else if (bang && !strchr(bang, '/') && bang[1] && !g_file_test(old, G_FILE_TEST_EXISTS))
        *path = g_strndup(old, (size_t)(bang + 1 - old));
    else
        *path = g_path_get_dirname(old);
}

static void widen(mc_store *store, const char *location)
{
    while (!mc_path_is_within(location, store->location)) {
        climb(&store->location);
        climb(&store->path);
        climb(&store->member);
    }
}

void mc_source_claim_beside(const mc_source *source, mc_store *store)
{
    if (!source || source->claimed)
        return;
    ((mc_source *)source)->claimed = true;
    mc_store_add_file(store, &source->file);
}

static void claim_with_side_files(const mc_source *source, mc_store *store)
{
    mc_source_claim_beside(source, store);
    for (size_t i = 0; i < G_N_ELEMENTS(side_suffixes); i++) {
        g_autofree char *location = g_strconcat(source->file.location, side_suffixes[i], NULL);
        /* Looking on the disk beside each of many notes would be a tenth of a scan. */
        if (source->is_no_database && !g_hash_table_contains(source->pool->by_location, location))
            continue;
        g_autofree char *name = g_strconcat(source->file.name, side_suffixes[i], NULL);
        const mc_source *side = mc_source_near(source, name);
        if (side && mc_source_is_side_file(side))
            mc_source_claim_beside(side, store);
    }
}

void mc_source_claim(const mc_source *source, mc_store *store)
{
    if (!source || source->claimed)
        return;
    claim_with_side_files(source, store);
    widen(store, source->file.location);
}

void mc_source_share(const mc_source *source, mc_store *store)
{
    mc_store_add_file(store, &source->file);
    for (size_t i = 0; i < G_N_ELEMENTS(side_suffixes); i++) {
        g_autofree char *location = g_strconcat(source->file.location, side_suffixes[i], NULL);
        const mc_source *side = g_hash_table_lookup(source->pool->by_location, location);
        if (side)
            mc_store_add_file(store, &side->file);
    }
}

static char *way_to(const char *location, const char *folder)
{
    GString *way = g_string_new(NULL);
    g_autofree char *above = g_strdup(folder);
    for (; !mc_path_is_within(location, above); climb(&above))
        g_string_append(way, "../");
    const char *rest = location + strlen(above);
    return g_string_free(g_string_append(way, rest + (*rest == '/')), FALSE);
}

const mc_source *mc_source_at(const mc_source *source, const char *location)
{
    g_autofree char *folder = g_path_get_dirname(source->file.location);
    g_autofree char *relative = way_to(location, folder);
    return mc_source_near(source, relative);
}

void mc_source_attach(const mc_source *source, mc_store *store)
{
    if (!source || source->claimed)
        return;
    bool is_file = strcmp(store->location, mc_store_first_file(store)->location) == 0;
    g_autofree char *folder = g_canonicalize_filename(is_file ? ".." : ".", store->location);
    guint first = store->files->len;
    claim_with_side_files(source, store);
    for (guint i = first; i < store->files->len; i++) {
        mc_file *file = store->files->pdata[i];
        g_free(file->name);
        file->name = way_to(file->location, folder);
    }
}

bool mc_source_is_settled(const mc_source *source)
{
    GHashTable *settled = source->pool->settled;
    return settled && g_hash_table_contains(settled, source->file.location);
}

void mc_source_pass_over(const mc_source *source, const char *folder, const char *patterns,
                         const char *why)
{
    const mc_source_pool *pool = source->pool;
    g_auto(GStrv) each = g_strsplit(patterns, " ", -1);
    for (guint i = 0; i < pool->sources->len; i++) {
        mc_source *other = pool->sources->pdata[i];
        const char *location = other->file.location;
        if (other->claimed || !mc_path_is_within(location, folder) || mc_source_is_settled(other))
            continue;
        const char *name = location + strlen(folder);
        for (char **pattern = each; *pattern && !other->claimed; pattern++)
            other->claimed = g_pattern_match_simple(*pattern, name + (*name == '/'));
        if (other->claimed)
            g_ptr_array_add(pool->skipped, g_strconcat(other->file.path, ": ", why, NULL));
    }
}

void mc_source_claim_folder(const mc_source *source G_GNUC_UNUSED, mc_store *store,
                            const char *folder)
{
    widen(store, folder);
}
