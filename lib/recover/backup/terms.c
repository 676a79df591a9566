#include "recover/backup/terms.h"
#include "archive/ledger/digest.h"
#include "os/stamp.h"

static void add_text(mc_sha256 *sha, const char *text)
{
    mc_sha256_add_part(sha, mc_str_of(text ?: ""));
}

static void add_number(mc_sha256 *sha, int64_t number)
{
    mc_sha256_add(sha, (mc_str){(const char *)&number, sizeof number});
}

static void add_map(mc_sha256 *sha, const mc_map *map)
{
    add_number(sha, map ? map->specs->len : 0);
    for (guint i = 0; map && i < map->specs->len; i++)
        add_text(sha, map->specs->pdata[i]);
}

/* The list's head is the same whether or not the parts for review were exported or erased. */
static void add_list(mc_sha256 *sha, const mc_list *list)
{
    mc_digest head = mc_list_head(list);
    mc_sha256_add(sha, mc_digest_bytes(&head));
    const GPtrArray *entries = mc_list_entries(list);
    for (guint i = 0; i < entries->len; i++) {
        const mc_invalidation *entry = entries->pdata[i];
        add_number(sha, (int64_t)entry->shingle_count);
        add_number(sha, (int64_t)entry->imprint_count);
        add_number(sha, (int64_t)entry->containment.tokens);
        add_number(sha, entry->gist != NULL);
        add_text(sha, entry->ref);
    }
}

static void add_registered(mc_sha256 *sha, const mc_estate *registered)
{
    for (guint i = 0; registered && i < registered->stores->len; i++) {
        const mc_store *store = registered->stores->pdata[i];
        add_text(sha, store->name);
        add_text(sha, store->location);
        add_text(sha, store->format);
        add_number(sha, store->undecided ? -1 : (int64_t)store->role);
        add_map(sha, store->map);
    }
}

mc_digest mc_check_list_digest(const mc_check_options *options)
{
    mc_sha256 sha = mc_digest_start("memcase check list");
    add_list(&sha, mc_list_matcher_list(options->matcher));
    return mc_sha256_finish(&sha);
}

mc_digest mc_check_options_digest(const mc_check_options *options)
{
    mc_sha256 sha = mc_digest_start("memcase check options");
    add_number(&sha, options->strict);
    add_number(&sha, options->meaning != NULL);
    add_map(&sha, options->map);
    for (const char *const *place = options->set_aside; place && *place; place++)
        add_text(&sha, *place);
    add_number(&sha, -1);
    add_registered(&sha, options->registered);
    return mc_sha256_finish(&sha);
}

/* The stores that were found may have files beside the backup's parts, such as a WAL. */
GPtrArray *mc_check_add_backup(mc_sha256 *sha, const mc_backup *backup)
{
    add_text(sha, backup->path);
    add_text(sha, backup->dated_name);
    add_text(sha, backup->identity);
    add_number(sha, backup->form);
    GPtrArray *paths = g_ptr_array_new();
    for (char **part = backup->parts; *part; part++)
        g_ptr_array_add(paths, *part);
    for (guint i = 0; i < backup->found->len; i++) {
        const GPtrArray *files = ((const mc_store *)backup->found->pdata[i])->files;
        for (guint k = 0; k < files->len; k++)
            g_ptr_array_add(paths, ((mc_file *)files->pdata[k])->location);
    }
    return paths;
}

/* A bucket may give no identity, and then its listing is all that is known. */
static void add_listing(mc_sha256 *sha, const mc_backup *backup)
{
    for (guint i = 0; i < backup->found->len; i++) {
        const GPtrArray *files = ((const mc_store *)backup->found->pdata[i])->files;
        for (guint k = 0; k < files->len; k++) {
            const mc_file *file = files->pdata[k];
            add_text(sha, file->name);
            add_number(sha, file->info.st_size);
            add_number(sha, file->info.st_mtime);
        }
    }
}

mc_digest mc_check_backups_digest(const GPtrArray *backups)
{
    mc_sha256 sha = mc_digest_start("memcase check backups");
    for (guint i = 0; i < backups->len; i++) {
        const mc_backup *backup = backups->pdata[i];
        g_autoptr(GPtrArray) paths = mc_check_add_backup(&sha, backup);
        if (backup->source.fetch)
            add_listing(&sha, backup);
        else
            mc_stamp_shared_paths(&sha, paths);
    }
    return mc_sha256_finish(&sha);
}
