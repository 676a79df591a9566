/* Objects are grouped by the rules for local files. Each stands in a tree as a store that is known
 * only by its name and size, so nothing is downloaded until a backup is read. */
#include "store/backup/vault/bucket.h"
#include "base/hash.h"
#include "store/backup/groups.h"
#include "store/backup/vault/s3.h"

#include <glib/gstdio.h>

/* No file lies below it. */
#define NOWHERE "/dev/null"

static const char *const side_endings[] = {"-wal", "-journal", "-shm"};

/* The objects at one address. */
typedef struct {
    mc_s3 *s3;
    char *bucket;
    char *folder; /* the start that all their keys share: empty, or up to a slash */
    GPtrArray *objects;
    GHashTable *by_key;
    bool is_one; /* the address is that of an object, which is the first */
} shelf;

static void clear_shelf(void *data)
{
    shelf *all = data;
    g_clear_pointer(&all->s3, mc_s3_unref);
    g_clear_pointer(&all->by_key, g_hash_table_unref);
    g_clear_pointer(&all->objects, g_ptr_array_unref);
    g_free(all->bucket);
    g_free(all->folder);
}

static void release_shelf(shelf *all)
{
    g_rc_box_release_full(all, clear_shelf);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shelf, release_shelf)

static bool is_folder_marker(const mc_s3_object *object)
{
    return !object->size &&
           (g_str_has_suffix(object->key, "/") || g_str_has_suffix(object->key, "_$folder$"));
}

static const mc_s3_object *object_at(const shelf *all, const char *start, const char *rest)
{
    g_autofree char *key = g_strconcat(start, rest, NULL);
    return g_hash_table_lookup(all->by_key, key);
}

/* Whether it is the journal of a database that is there too. */
static bool is_side(const shelf *all, const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(side_endings); i++) {
        if (!g_str_has_suffix(key, side_endings[i]))
            continue;
        g_autofree char *main = g_strndup(key, strlen(key) - strlen(side_endings[i]));
        return g_hash_table_contains(all->by_key, main);
    }
    return false;
}

/* A prefix means a folder if it is one, else an object, and else every key that starts so. */
static void keep_meant(shelf *all, const char *prefix)
{
    const char *slash = strrchr(prefix, '/');
    g_autofree char *below = g_strconcat(prefix, "/", NULL);
    bool is_folder = false, is_object = false;
    for (guint i = 0; i < all->objects->len; i++) {
        const mc_s3_object *object = all->objects->pdata[i];
        is_folder |= *prefix && !g_str_has_suffix(prefix, "/") && !is_folder_marker(object) &&
                     g_str_has_prefix(object->key, below);
        is_object |= strcmp(object->key, prefix) == 0 && !is_folder_marker(object) && object->size;
    }
    all->is_one = is_object && !is_folder;
    all->folder = is_folder && !is_object
                      ? g_strdup(below)
                      : g_strndup(prefix, slash ? (size_t)(slash + 1 - prefix) : 0);
    for (guint i = 0; i < all->objects->len; i++) {
        mc_s3_object *object = all->objects->pdata[i];
        if (!g_str_has_prefix(object->key, prefix) || is_folder_marker(object))
            continue;
        const char *rest = object->key + strlen(prefix);
        bool is_meant = (!is_folder && !is_object) || *rest == '/' || (is_object && !*rest);
        for (size_t k = 0; is_object && k < G_N_ELEMENTS(side_endings); k++)
            is_meant |= strcmp(rest, side_endings[k]) == 0;
        if (is_meant)
            g_hash_table_insert(all->by_key, object->key, object);
    }
}

static shelf *open_shelf(const char *address, GError **error)
{
    const char *bucket = address + strlen(MC_BUCKET_SCHEME), *end = strchrnul(bucket, '/');
    const char *prefix = end + (*end == '/');
    g_autoptr(shelf) all = g_rc_box_new0(shelf);
    all->bucket = g_strndup(bucket, (size_t)(end - bucket));
    all->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    if (!(all->s3 = mc_s3_open(all->bucket, error)) ||
        !(all->objects = mc_s3_list(all->s3, prefix, error)))
        return NULL;
    keep_meant(all, prefix);
    if (g_hash_table_size(all->by_key) > 0)
        return g_steal_pointer(&all);
    mc_fail(error, MC_ERROR_NOT_FOUND, "there is no object there");
    return NULL;
}

/* An object, and the relative path that stands for it. */
typedef struct {
    const mc_s3_object *object;
    char *name;
} item;

static void clear_item(void *data)
{
    g_free(((item *)data)->name);
}

static GArray *new_items(void)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(item));
    g_array_set_clear_func(items, clear_item);
    return items;
}

static char *tame_path(const char *key)
{
    g_auto(GStrv) parts = g_strsplit(*key ? key : "%", "/", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *raw = *part;
        *part = mc_name_tame(raw);
    }
    return g_strjoinv("/", parts);
}

/* All but journals, under names of which none is another's, or another's folder. */
static GArray *name_items(const shelf *all)
{
    GArray *items = new_items();
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < all->objects->len; i++) {
        const mc_s3_object *object = all->objects->pdata[i];
        if (g_hash_table_lookup(all->by_key, object->key) != object || is_side(all, object->key))
            continue;
        item next = {object, tame_path(object->key + strlen(all->folder))};
        for (const char *at = next.name; (at = strchr(at, '/')); at++)
            g_hash_table_add(taken, g_strndup(next.name, (size_t)(at - next.name)));
        g_array_append_val(items, next);
    }
    for (guint i = 0; i < items->len; i++) {
        item *next = &g_array_index(items, item, i);
        while (!g_hash_table_add(taken, g_strdup(next->name))) {
            g_autofree char *clashing = next->name;
            next->name = g_strdup_printf("%s%%%u", clashing, i);
        }
    }
    return items;
}

/* One backup: a file, which has one item with an empty name, or a folder. */
typedef struct {
    shelf *from;
    GArray *items;
} parcel;

static void free_parcel(void *data)
{
    parcel *wanted = data;
    g_array_unref(wanted->items);
    release_shelf(wanted->from);
    g_free(wanted);
}

// NOLINTNEXTLINE(misc-no-recursion): a journal's key is longer each time, and keys are short
static bool fetch_object(const shelf *from, const mc_s3_object *object, const char *location,
                         GError **error)
{
    if (!mc_s3_get(from->s3, object, location, error))
        return mc_fail_in(error, "%s", object->key);
    for (size_t i = 0; i < G_N_ELEMENTS(side_endings); i++) {
        const mc_s3_object *side = object_at(from, object->key, side_endings[i]);
        g_autofree char *beside = g_strconcat(location, side_endings[i], NULL);
        if (side && !fetch_object(from, side, beside, error))
            return false;
    }
    return true;
}

static bool fetch_parcel(const void *data, const char *location, GError **error)
{
    const parcel *wanted = data;
    for (guint i = 0; i < wanted->items->len; i++) {
        const item *next = &g_array_index(wanted->items, item, i);
        g_autofree char *path = g_build_filename(location, next->name, NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        if (g_mkdir_with_parents(folder, 0700) < 0)
            return mc_fail_errno(error, "cannot keep %s", next->object->key);
        if (!fetch_object(wanted->from, next->object, path, error))
            return false;
    }
    return true;
}

bool mc_bucket_fetch(const char *address, const char *location, GError **error)
{
    g_autoptr(shelf) all = open_shelf(address, error);
    if (!all)
        return false;
    g_autoptr(GArray) items = name_items(all);
    if (all->is_one)
        return fetch_object(all, g_array_index(items, item, 0).object, location, error);
    return fetch_parcel(&(parcel){all, items}, location, error);
}

static bool matches(const char *pattern, const char *name)
{
    return g_regex_match_simple(pattern, name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static mc_store *stand_in(const item *one, const char *top)
{
    static const mc_importer likely = {.name = "object"};
    const char *dot = strrchr(one->name, '.');
    g_autofree char *ending = g_ascii_strdown(dot ?: "", -1);
    g_autofree char *word = g_strconcat(" ", ending + !!dot, " ", NULL);
    bool is_bundle = strstr(" tar tgz txz tzst tbz2 zip 7z gz xz zst zstd bz2 lz4 ", word);
    bool is_dump = strstr(" sql dump pgdump rdb bundle ", word);
    char *location = g_build_filename(top, one->name, NULL);
    mc_store *store =
        mc_store_new(one->name, location, is_bundle ? MC_FORMAT_BUNDLE : MC_FORMAT_UNKNOWN);
    store->location = location;
    store->role = is_bundle || is_dump ? MC_ROLE_BACKUP : MC_ROLE_PRIMARY;
    if (strstr(" db db3 sqlite sqlite3 mdb json jsonl ndjson csv tsv md yaml yml xml ", word))
        store->importer = &likely;
    mc_file file = {.name = one->name, .path = location, .location = location};
    file.info.st_size = (off_t)one->object->size;
    file.info.st_mtime = MAX(one->object->modified, 0) / MC_SECOND;
    mc_store_add_file(store, &file);
    return store;
}

static void add_to_identity(mc_sha256 *sha, const mc_s3_object *object, bool *is_known)
{
    g_autofree char *rest = g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %s",
                                            object->size, object->modified, object->etag ?: "");
    mc_sha256_add_part(sha, mc_str_of(object->key));
    mc_sha256_add_part(sha, mc_str_of(rest));
    *is_known &= object->etag != NULL;
}

static char *identity_of(const parcel *whole)
{
    mc_sha256 sha;
    bool is_known = true;
    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, mc_str_of(whole->from->bucket));
    for (guint i = 0; i < whole->items->len; i++) {
        const mc_s3_object *object = g_array_index(whole->items, item, i).object, *side;
        add_to_identity(&sha, object, &is_known);
        for (size_t k = 0; k < G_N_ELEMENTS(side_endings); k++)
            if ((side = object_at(whole->from, object->key, side_endings[k])))
                add_to_identity(&sha, side, &is_known);
    }
    mc_digest digest = mc_sha256_finish(&sha);
    char hex[2 * sizeof digest + 1];
    return is_known ? g_strconcat("s3:", mc_hex(&digest, sizeof digest, hex), NULL) : NULL;
}

/* The address of what lies as far above `object` as `rest` is long. */
static char *address_above(const shelf *all, const mc_s3_object *object, const char *rest)
{
    size_t len = strlen(object->key);
    for (; (rest = strchr(rest, '/')); rest++)
        while (len > 0 && object->key[--len] != '/')
            continue;
    return g_strdup_printf(MC_BUCKET_SCHEME "%s%s%.*s", all->bucket, len ? "/" : "", (int)len,
                           object->key);
}

/* `grouped` is of stand-ins, and `objects` has the object of each. */
static mc_backup *real_backup(shelf *all, const mc_backup *grouped, GHashTable *objects)
{
    parcel *whole = g_new(parcel, 1);
    *whole = (parcel){g_rc_box_acquire(all), new_items()};
    const char *rest = "";
    const mc_s3_object *object = NULL;
    for (guint i = 0; i < grouped->found->len; i++) {
        const mc_store *store = grouped->found->pdata[i];
        rest = store->location + strlen(grouped->location);
        object = g_hash_table_lookup(objects, store);
        g_array_append_vals(whole->items, &(item){object, g_strdup(rest + (*rest == '/'))}, 1);
    }
    g_autofree char *path = address_above(all, object, rest);
    mc_backup *backup = mc_backup_new_remote(path, *rest ? MC_BACKUP_FOLDER : MC_BACKUP_PACKED,
                                             "it is in a bucket");
    backup->source = (mc_backup_source){fetch_parcel, whole, free_parcel};
    backup->identity = identity_of(whole);
    backup->partial = grouped->partial;
    g_free(backup->dated_name);
    backup->dated_name = g_strdup(path + strlen(MC_BUCKET_SCHEME) + strlen(all->bucket));
    for (guint i = 0; i < grouped->found->len; i++)
        g_ptr_array_add(backup->found, mc_store_ref(grouped->found->pdata[i]));
    return backup;
}

/* Their packs are never downloaded. Each start of their keys goes into `starts`. */
static void find_repositories(const shelf *all, GPtrArray *starts, GPtrArray *backups)
{
    for (guint i = 0; i < all->objects->len; i++) {
        const char *key = ((const mc_s3_object *)all->objects->pdata[i])->key;
        const char *keys = g_strrstr(key, "keys/");
        if (!keys || !matches("^keys/[0-9a-f]{64}$", keys) || (keys > key && keys[-1] != '/'))
            continue;
        g_autofree char *start = g_strndup(key, (size_t)(keys - key));
        if (!object_at(all, start, "config") ||
            g_ptr_array_find_with_equal_func(starts, start, g_str_equal, NULL))
            continue;
        g_autofree char *path = g_strconcat(MC_BUCKET_SCHEME, all->bucket, "/", start, NULL);
        mc_backup *unread = mc_backup_new_remote(path, MC_BACKUP_PACKED, "it is in a bucket");
        unread->trouble = g_strdup_printf(
            "a restic repository; name it as restic:s3:ENDPOINT/%s/%s", all->bucket, start);
        g_ptr_array_add(backups, unread);
        g_ptr_array_add(starts, g_steal_pointer(&start));
    }
}

static bool is_in_repository(const GPtrArray *starts, const char *key)
{
    for (guint i = 0; i < starts->len; i++)
        if (g_str_has_prefix(key, starts->pdata[i]) &&
            matches("^(config$|(data|index|keys|locks|snapshots)/)",
                    key + strlen(starts->pdata[i])))
            return true;
    return false;
}

bool mc_bucket_list(const char *address, const GPtrArray *live, GPtrArray *backups,
                    GPtrArray *skipped, GError **error)
{
    g_autoptr(shelf) all = open_shelf(address, error);
    if (!all)
        return false;
    g_autoptr(GPtrArray) starts = g_ptr_array_new_with_free_func(g_free), stores = mc_stores_new();
    find_repositories(all, starts, backups);
    g_autofree char *whole = g_strconcat(all->bucket, "/", all->folder, NULL);
    whole[strlen(whole) - 1] = '\0';
    g_autofree char *tamed = tame_path(whole), *top = g_build_filename(NOWHERE, tamed, NULL);
    g_autoptr(GArray) items = name_items(all);
    g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < items->len; i++) {
        const item *next = &g_array_index(items, item, i);
        if (is_in_repository(starts, next->object->key))
            continue;
        g_ptr_array_add(stores, stand_in(next, top));
        g_hash_table_insert(objects, stores->pdata[stores->len - 1], (void *)next->object);
    }
    if (stores->len == 0)
        return true;

    g_autoptr(GPtrArray) grouped = mc_backups_new();
    const mc_store *first = stores->pdata[0];
    mc_groups_of_all(stores, all->is_one ? first->location : top, live, grouped);
    for (guint i = 0; i < grouped->len; i++) {
        const mc_backup *next = grouped->pdata[i];
        if (next->found->len == 0)
            continue;
        g_ptr_array_add(backups, real_backup(all, next, objects));
        if (next->form != MC_BACKUP_NOTE || grouped->len == 1)
            continue;
        g_ptr_array_add(skipped,
                        g_strconcat(((mc_backup *)backups->pdata[backups->len - 1])->path,
                                    ": a checksum, script or note among the backups", NULL));
        g_ptr_array_remove_index(backups, backups->len - 1);
    }
    return true;
}
