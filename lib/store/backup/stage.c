#include "store/backup/stage.h"
#include "store/backup/chain/carry.h"

#include <glib/gstdio.h>

static void free_layer(gpointer data)
{
    mc_layer *layer = data;
    mc_bundle_free(layer->bundle);
    mc_increment_unref(layer->link);
    g_clear_pointer(&layer->passed_on, g_hash_table_unref);
    g_free(layer->folder);
    g_free(layer->label);
    g_free(layer->file);
    g_free(layer);
}

void mc_stage_free(mc_stage *stage)
{
    if (!stage)
        return;
    g_hash_table_unref(stage->state->unpacked);
    g_ptr_array_unref(stage->state->git_tips);
    mc_counterparts_clear(&stage->state->counterparts);
    g_ptr_array_unref(stage->stores);
    g_ptr_array_unref(stage->skipped);
    g_ptr_array_unref(stage->layers);
    g_clear_pointer(&stage->scratch, mc_scratch_free);
    g_free(stage->state->fetched);
    g_free(stage->state->path);
    g_free(stage->state);
    g_free(stage);
}

mc_stage *mc_stage_new(const char *path, const mc_stage_options *options)
{
    mc_stage *stage = g_new0(mc_stage, 1);
    stage->layers = g_ptr_array_new_with_free_func(free_layer);
    stage->stores = mc_stores_new();
    stage->skipped = g_ptr_array_new_with_free_func(g_free);
    stage->state = g_new0(struct mc_stage_state, 1);
    stage->state->options = *options;
    stage->state->path = g_strdup(path);
    stage->state->unpacked = g_hash_table_new(g_str_hash, g_str_equal);
    stage->state->git_tips = g_ptr_array_new();
    stage->state->counterparts.registered = options->registered;
    return stage;
}

char *mc_stage_make_folder(mc_stage *stage, const char *name, GError **error)
{
    if (!stage->scratch && !(stage->scratch = mc_scratch_new(stage->state->options.parent, error)))
        return NULL;
    g_autofree char *folder = g_build_filename(stage->scratch->path, name, NULL);
    if (g_mkdir(folder, 0700) < 0) {
        mc_fail_errno(error, "cannot create %s", folder);
        return NULL;
    }
    return g_steal_pointer(&folder);
}

mc_layer *mc_stage_add_layer(mc_stage *stage, const char *path, const char *ending, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", stage->layers->len);
    char *folder = mc_stage_make_folder(stage, number, error);
    if (!folder)
        return NULL;
    mc_layer *layer = g_new0(mc_layer, 1);
    layer->folder = folder;
    layer->label = g_strconcat(path, ending, NULL);
    g_ptr_array_add(stage->layers, layer);
    return layer;
}
