#include "recover/proof/shown.h"
#include "recover/proof/words.h"
#include "store/prose.h"

typedef struct {
    const mc_leaf_change *change;
    const mc_edit *edit; /* NULL if it was matched by its words */
} gone;

static int compare_edits(gconstpointer a, gconstpointer b)
{
    uintptr_t left = (uintptr_t)((const gone *)a)->edit, right = (uintptr_t)((const gone *)b)->edit;
    return MC_ORDER(left, right);
}

static void add_shown(mc_intmap *words, const mc_record *r)
{
    if (!r)
        return;
    const mc_str fields[] = {r->text,   r->id,     r->key,      r->container,
                             r->tenant, r->owner,  r->agent,    r->session,
                             r->kind,   r->source, r->approval, r->derived_from};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        mc_words_add(words, fields[i], 0, 1);
}

static bool is_shown_otherwise(const mc_leaf *leaf, const mc_record *record)
{
    if (leaf->kind == MC_LEAF_VECTOR)
        return record->vector.len;
    if (leaf->kind == MC_LEAF_BYTES) {
        uint64_t hash = mc_hash(record->vector);
        return mc_str_equal(leaf->value, (mc_str){(const char *)&hash, sizeof hash});
    }
    mc_time time = mc_value_time(&(mc_value){.type = MC_VALUE_STRING, .text = leaf->value});
    return time != MC_TIME_NONE &&
           (time == record->created || time == record->updated || time == record->expires);
}

/* Whether it has a word that is neither shown nor stays in its place. `came` has the places,
 * the values, and the words by place of all that came. */
static bool is_lost(const gone *g, const mc_intmap *shown, const mc_intmap *came)
{
    const mc_leaf *leaf = &g->change->leaf;
    if (leaf->kind == MC_LEAF_NAME && g->edit && !mc_is_sentence(leaf->value))
        return false;
    if (g->edit ? is_shown_otherwise(leaf, g->edit->before)
                : mc_intmap_get(came, mc_hash(leaf->value)))
        return false;
    mc_str rest = leaf->value;
    for (uint64_t word; leaf->kind <= MC_LEAF_DATA && mc_word_next(&rest, &word);) {
        if (!mc_intmap_get(shown, word) && !mc_intmap_get(came, word + g->change->where))
            return true;
    }
    return leaf->kind > MC_LEAF_DATA;
}

mc_loss *mc_loss_of(mc_losses *losses, const mc_store *store, const mc_leaf_change *change)
{
    mc_str place = change->leaf.place, table = place;
    bool is_own = change->unit == MC_UNIT_SHADOW || change->unit == MC_UNIT_INDEX;
    if (is_own && !mc_change_is_prose(change))
        mc_str_next(&place, '.', &table);
    return mc_loss_at(losses, store->name, change->file, table);
}

static void note(const mc_store *store, const gone *g, const mc_intmap *came, mc_losses *losses)
{
    const mc_leaf_change *change = g->change;
    mc_loss *loss = mc_loss_of(losses, store, change);
    if (mc_change_is_prose(change)) {
        loss->texts += (size_t)change->count;
        loss->example = loss->example ?: mc_str_dup(change->leaf.value);
    } else if (!mc_intmap_get(came, change->where)) {
        loss->removed += (size_t)change->count;
    } else if (g->edit) {
        loss->changed += (size_t)change->count;
    }
}

void mc_shown_note_losses(const mc_store *store, const mc_repair *repair, const GArray *changes,
                          mc_edit_finder find, void *data, mc_losses *losses)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(gone));
    g_auto(mc_intmap) came = {0}, shown = {0};
    for (guint i = 0; i < changes->len; i++) {
        const mc_leaf_change *change = &g_array_index(changes, mc_leaf_change, i);
        if (!change->count || change->leaf.kind >= MC_LEAF_STRUCTURE)
            continue;
        if (change->count > 0) {
            g_array_append_vals(all, &(gone){change, find(change->leaf.value, data)}, 1);
            continue;
        }
        mc_intmap_set(&came, change->where, 1);
        mc_intmap_set(&came, mc_hash(change->leaf.value), 1);
        if (change->leaf.kind <= MC_LEAF_DATA)
            mc_words_add(&came, change->leaf.value, change->where, 1);
    }
    g_array_sort(all, compare_edits);
    for (guint i = 0; i < all->len; i++) {
        const gone *g = &g_array_index(all, gone, i);
        if (!i || g->edit != g[-1].edit) {
            mc_intmap_clear(&shown);
            for (size_t k = 0; k < (g->edit ? 1 : repair->count); k++)
                add_shown(&shown, (g->edit ?: &repair->edits[k])->before);
        }
        if (is_lost(g, &shown, &came))
            note(store, g, &came, losses);
    }
}
