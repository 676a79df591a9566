#include "report/newest.h"
#include "format/json_out.h"

enum { MOST_NAMED = 4 };

void mc_newest_json(GString *out, const mc_newest *newest)
{
    mc_json_put_text(out, "newest_clean", newest->for_all ? newest->for_all->path : NULL);
    mc_json_begin_array(out, "newest_clean_by_store");
    for (guint i = 0; i < newest->by_store->len; i++) {
        const mc_newest_clean *one = &g_array_index(newest->by_store, mc_newest_clean, i);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "store", one->store);
        mc_json_put_text(out, "backup", one->backup ? one->backup->path : NULL);
        mc_json_put_time(out, "as_of", one->backup ? one->backup->as_of : MC_TIME_NONE);
        mc_json_put_bool(out, "backed_up", one->is_backed_up);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

static bool is_shown(const mc_newest_clean *one, GHashTable *only)
{
    return !only || g_hash_table_contains(only, one->store);
}

/* The stores with the same answer as `model`. */
static GString *stores_like(const mc_newest *newest, const mc_newest_clean *model, GHashTable *only)
{
    GString *names = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < newest->by_store->len; i++) {
        const mc_newest_clean *one = &g_array_index(newest->by_store, mc_newest_clean, i);
        if (is_shown(one, only) && one->backup == model->backup &&
            one->is_backed_up == model->is_backed_up && count++ < MOST_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", one->store);
    }
    if (count > MOST_NAMED)
        g_string_append_printf(names, " and %u more", count - MOST_NAMED);
    return names;
}

static bool differs(const mc_newest *newest, GHashTable *only)
{
    for (guint i = 0; i < newest->by_store->len; i++) {
        const mc_newest_clean *one = &g_array_index(newest->by_store, mc_newest_clean, i);
        if (is_shown(one, only) && one->backup && one->backup != newest->for_all &&
            (!newest->for_all || !one->is_note || one->backup->as_of >= newest->for_all->as_of))
            return true;
    }
    return false;
}

GPtrArray *mc_newest_apart(const mc_newest *newest, GHashTable *only, bool by_time)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (guint i = 0, count = differs(newest, only) ? newest->by_store->len : 0; i < count; i++) {
        const mc_newest_clean *one = &g_array_index(newest->by_store, mc_newest_clean, i);
        const char *none = one->is_backed_up ? "none is clean" : "no backup holds it";
        if (!is_shown(one, only) || !g_hash_table_add(told, (void *)one->backup ?: (void *)none))
            continue;
        GString *line = stores_like(newest, one, only);
        g_string_append_printf(line, ": %s",
                               !one->backup ? none
                               : by_time    ? MC_TIME_TEXT(one->backup->as_of)
                                            : one->backup->path);
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
    return lines;
}

char *mc_newest_stores_of(const mc_newest *newest, const mc_check_result *backup)
{
    GString *names =
        stores_like(newest, &(mc_newest_clean){.backup = backup, .is_backed_up = true}, NULL);
    return g_string_free(names, names->len == 0);
}
