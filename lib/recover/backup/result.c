#include "recover/backup/result.h"
#include "store/stores.h"

static void free_file(gpointer data)
{
    mc_checked_file *file = data;
    g_free(file->path);
    g_free(file->location);
    g_free(file);
}

static void free_result(gpointer data)
{
    mc_check_result *result = data;
    mc_scan_result_free(result->found);
    g_ptr_array_unref(result->skipped);
    g_ptr_array_unref(result->files);
    g_ptr_array_unref(result->stores);
    g_ptr_array_unref(result->parts);
    g_free(result->path);
    g_free(result);
}

GPtrArray *mc_check_results_new(void)
{
    return g_ptr_array_new_with_free_func(free_result);
}

mc_check_result *mc_check_results_add(GPtrArray *results, const char *path)
{
    mc_check_result *result = g_new(mc_check_result, 1);
    *result = (mc_check_result){.path = g_strdup(path),
                                .as_of = MC_TIME_NONE,
                                .reused = MC_TIME_NONE,
                                .skipped = g_ptr_array_new_with_free_func(g_free),
                                .files = g_ptr_array_new_with_free_func(free_file),
                                .stores = mc_stores_new(),
                                .parts = mc_check_results_new()};
    g_ptr_array_add(results, result);
    return result;
}

mc_checked_file *mc_check_result_add_file(mc_check_result *result, const char *path,
                                          const char *location)
{
    mc_checked_file *file = g_new0(mc_checked_file, 1);
    file->path = g_strdup(path);
    file->location = location ? g_canonicalize_filename(location, NULL) : NULL;
    g_ptr_array_add(result->files, file);
    return file;
}

void mc_check_result_split(mc_check_result *whole)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < whole->stores->len; i++) {
        mc_store *store = whole->stores->pdata[i];
        const char *path = store->bundle ?: store->path;
        mc_check_result *part = g_hash_table_lookup(by_path, path);
        if (!part) {
            part = mc_check_results_add(whole->parts, path);
            part->is_backup = true;
            part->as_of = whole->as_of;
            part->reused = whole->reused;
            g_hash_table_insert(by_path, part->path, part);
        }
        g_ptr_array_add(part->stores, mc_store_ref(store));
    }
}

/* The sightings are lent from the parts. */
void mc_check_result_sum(mc_check_result *whole)
{
    mc_scan_result *sum = whole->found = g_new(mc_scan_result, 1);
    *sum = (mc_scan_result){.hits = g_ptr_array_new(),
                            .review = g_ptr_array_new(),
                            .set_aside = g_ptr_array_new(),
                            .unread = g_ptr_array_new()};
    for (guint i = 0; i < whole->parts->len; i++) {
        const mc_scan_result *found = ((const mc_check_result *)whole->parts->pdata[i])->found;
        sum->verdict = MAX(sum->verdict, found->verdict);
        sum->live += found->live;
        sum->residue += found->residue;
        sum->for_review += found->for_review;
        sum->records += found->records;
        mc_leaf_counts_add(&sum->leaves, &found->leaves);
        g_ptr_array_extend(sum->set_aside, found->set_aside, NULL, NULL);
        g_ptr_array_extend(sum->hits, found->hits, NULL, NULL);
        g_ptr_array_extend(sum->review, found->review, NULL, NULL);
        g_ptr_array_extend(sum->unread, found->unread, NULL, NULL);
    }
}

bool mc_check_result_is_whole(const mc_check_result *result)
{
    return result->is_backup && !result->is_partial && !result->is_increment;
}
