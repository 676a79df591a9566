#include "store/backup/backup.h"
#include "base/path.h"
#include "store/backup/name.h"
#include "store/recognise.h"
#include "store/url.h"

mc_backup *mc_backup_new(const char *path, mc_backup_form form, const char *sign)
{
    mc_backup *backup = g_new(mc_backup, 1);
    *backup = (mc_backup){.path = g_strdup(path),
                          .location = mc_location_of(path),
                          .parts = g_strdupv((char *[]){(char *)path, NULL}),
                          .form = form,
                          .sign = g_strdup(sign),
                          .dated_name = g_path_get_basename(path),
                          .found = mc_stores_new(),
                          .made = MC_TIME_NONE};
    return backup;
}

mc_backup *mc_backup_new_remote(const char *address, mc_backup_form form, const char *sign)
{
    mc_backup *backup = mc_backup_new(address, form, sign);
    g_clear_pointer(&backup->parts[0], g_free);
    return backup;
}

mc_backup *mc_backup_of_store(mc_store *store, const char *sign)
{
    mc_backup_form form = mc_store_is_bundle(store) ? MC_BACKUP_PACKED : MC_BACKUP_STORE;
    mc_backup *backup = mc_backup_new(store->path, form, sign);
    g_ptr_array_add(backup->found, mc_store_ref(store));
    return backup;
}

void mc_backup_find_chain(mc_backup *backup, mc_chains *chains)
{
    if (backup->form != MC_BACKUP_PACKED || !backup->parts[0] || backup->source.fetch ||
        backup->link || !(backup->link = mc_chains_find(chains, backup->path)))
        return;
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    g_strv_builder_add(parts, backup->path);
    for (const mc_increment *link = backup->link->base; link; link = link->base)
        g_strv_builder_add(parts, link->path);
    g_strfreev(backup->parts);
    backup->parts = g_strv_builder_end(parts);
}

static void free_backup(void *data)
{
    mc_backup *backup = data;
    g_free(backup->path);
    g_free(backup->location);
    g_strfreev(backup->parts);
    g_free(backup->sign);
    g_free(backup->dated_name);
    g_free(backup->identity);
    g_free(backup->trouble);
    mc_increment_unref(backup->link);
    if (backup->source.free)
        backup->source.free(backup->source.data);
    g_ptr_array_unref(backup->found);
    g_free(backup);
}

GPtrArray *mc_backups_new(void)
{
    return g_ptr_array_new_with_free_func(free_backup);
}

static mc_time infer_time(const char *path, const char *name, mc_time newest, mc_dated_by *by)
{
    bool has_clock = false;
    mc_time named = mc_name_time(name, &has_clock);
    /* Some archivers write 1970 or 1980 for every member. */
    bool dated = newest > mc_time_parse(MC_STR("1990-01-01"));
    if (named != MC_TIME_NONE && (has_clock || !dated || newest / MC_DAY != named / MC_DAY)) {
        /* Files that were last written before that day held the same all through it. */
        *by = has_clock || (dated && newest < named) ? MC_DATED_BY_NAME : MC_DATED_BY_DAY;
        return named;
    }
    *by = dated ? MC_DATED_BY_FILES : MC_DATED_BY_ITSELF;
    if (dated)
        return newest;
    struct stat info;
    return stat(path, &info) == 0 ? info.st_mtime * MC_SECOND : g_get_real_time();
}

mc_time mc_backup_part_time(const mc_backup *backup, const char *path, mc_time newest,
                            mc_dated_by *by)
{
    mc_dated_by unwanted;
    by = by ?: &unwanted;
    size_t len = strlen(backup->path);
    const char *inside = strlen(path) > len ? path + len : "";
    if (backup->made != MC_TIME_NONE) {
        *by = MC_DATED_BY_REPOSITORY;
        return backup->made;
    }
    g_autofree char *name = g_strconcat(backup->dated_name, *inside ? "/" : "", inside, NULL);
    /* An increment may only have deleted the newest file. */
    if (backup->link && backup->link->base)
        newest = MAX(newest, backup->link->modified);
    mc_time time = infer_time(path, name, newest, by);
    mc_time listed = backup->source.fetch ? mc_stores_modified(backup->found) : MC_TIME_NONE;
    return *by == MC_DATED_BY_ITSELF && listed > 0 ? listed : time;
}

mc_time mc_backup_time(const mc_backup *backup, mc_time newest, mc_dated_by *by)
{
    return mc_backup_part_time(backup, backup->path, newest, by);
}

mc_time mc_stores_modified(const GPtrArray *stores)
{
    mc_time newest = MC_TIME_NONE;
    for (guint i = 0; i < stores->len; i++) {
        const GPtrArray *files = ((const mc_store *)stores->pdata[i])->files;
        for (guint k = 0; k < files->len; k++)
            newest = MAX(newest, ((const mc_file *)files->pdata[k])->info.st_mtime * MC_SECOND);
    }
    return newest;
}

bool mc_store_lies_in(const mc_store *store, const char *location)
{
    for (guint i = 0; i < store->files->len; i++)
        if (mc_path_is_within(((const mc_file *)store->files->pdata[i])->location, location))
            return true;
    return store->location && mc_path_is_within(store->location, location);
}

mc_sign *mc_sign_new(const char *location, const char *text, bool certain)
{
    mc_sign *sign = g_new(mc_sign, 1);
    *sign = (mc_sign){.location = g_strdup(location), .text = g_strdup(text), .certain = certain};
    return sign;
}

static void free_sign(void *data)
{
    mc_sign *sign = data;
    g_free(sign->location);
    g_free(sign->text);
    g_free(sign);
}

GPtrArray *mc_signs_new(void)
{
    return g_ptr_array_new_with_free_func(free_sign);
}
