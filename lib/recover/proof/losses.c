#include "recover/proof/losses.h"

static int compare(gconstpointer left, gconstpointer right, void *data G_GNUC_UNUSED)
{
    const mc_loss *a = left, *b = right;
    return strcmp(a->store, b->store) ?: strcmp(a->file, b->file) ?: strcmp(a->place, b->place);
}

static void free_loss(void *data)
{
    mc_loss *loss = data;
    g_free(loss->store);
    g_free(loss->file);
    g_free(loss->place);
    g_free(loss->example);
    g_free(loss);
}

mc_losses *mc_losses_new(void)
{
    return g_tree_new_full(compare, NULL, NULL, free_loss);
}

mc_loss *mc_loss_at(mc_losses *losses, const char *store, const char *file, mc_str place)
{
    g_autofree char *name = mc_str_dup(place) ?: g_strdup("");
    mc_loss *loss = g_tree_lookup(
        losses, &(mc_loss){.store = (char *)store, .file = (char *)file, .place = name});
    if (loss)
        return loss;
    loss = g_new(mc_loss, 1);
    *loss = (mc_loss){
        .store = g_strdup(store), .file = g_strdup(file), .place = g_steal_pointer(&name)};
    g_tree_insert(losses, loss, loss);
    return loss;
}
