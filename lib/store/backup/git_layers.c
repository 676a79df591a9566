#include "store/backup/git_layers.h"
#include "base/progress.h"
#include "format/git/export.h"

static mc_layer *add_layer(mc_stage *stage, const char *location, const char *path,
                           const char *ending, mc_layer *parent, GError **error)
{
    mc_layer *layer = mc_stage_add_layer(stage, path, ending, error);
    if (layer) {
        layer->parent = parent;
        layer->file = g_strdup(location);
    }
    return layer;
}

mc_layer *mc_stage_add_git(mc_stage *stage, const char *location, const char *path,
                           mc_layer *parent, bool tip_only, GError **error)
{
    mc_progress_step(0, "reading the history in %s", path);
    g_autofree char *name = g_strdup_printf("git-%u", stage->layers->len);
    g_autofree char *scratch = mc_stage_make_folder(stage, name, error);
    mc_layer *tip = scratch ? add_layer(stage, location, path, "!", parent, error) : NULL;
    if (!tip)
        return NULL;
    tip->git = tip_only ? MC_GIT_NONE : MC_GIT_TIP;
    if (!tip_only)
        g_ptr_array_add(stage->state->git_tips, tip);
    g_autoptr(GError) failure = NULL;
    g_autoptr(mc_git) git = mc_git_open(location, scratch, &failure);
    if (!git && (failure->code == MC_ERROR_CANCELLED || failure->code == MC_ERROR_NO_SPACE)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (!git) {
        tip->bundle = mc_bundle_new();
        tip->bundle->damage = g_strdup(failure->message);
        return tip;
    }

    tip->budget = mc_git_budget(git);
    if (!(tip->bundle = mc_git_export(git, git->tip, NULL, tip->folder, &tip->budget, error)))
        return NULL;
    if (!tip_only) {
        mc_layer *past = add_layer(stage, location, path, "!history!", tip, error);
        if (!past || !(past->bundle = mc_git_export_past(git, past->folder, &tip->budget, error)))
            return NULL;
        past->git = MC_GIT_PAST;
    }
    tip->bundle->damage = g_strdup(git->damage);
    return tip;
}

void mc_layer_mark_store(const mc_layer *layer, mc_store *store)
{
    for (; layer; layer = layer->parent)
        store->is_past |= layer->git == MC_GIT_PAST;
}

bool mc_stage_is_in_git(const mc_stage *stage, const char *path)
{
    for (guint i = 0; i < stage->state->git_tips->len; i++) {
        const mc_layer *layer = stage->state->git_tips->pdata[i];
        if (g_str_has_prefix(path, layer->label))
            return true;
    }
    return false;
}
