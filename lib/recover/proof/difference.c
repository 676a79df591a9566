#include "recover/proof/difference.h"
#include "format/sqlite/delta.h"
#include "store/leaves/native.h"
#include "store/prose.h"
#include "text/text.h"

bool mc_change_is_prose(const mc_leaf_change *change)
{
    mc_str text = change->leaf.value;
    /* A short vector may pass for text in another encoding, but seldom has a space as well. */
    return change->leaf.kind <= MC_LEAF_NAME && mc_is_prose(text) &&
           (memchr(text.ptr, ' ', text.len) || g_utf8_validate_len(text.ptr, text.len, NULL));
}

mc_difference *mc_difference_new(void)
{
    mc_difference *difference = g_new0(mc_difference, 1);
    difference->changes = g_array_new(FALSE, FALSE, sizeof(mc_leaf_change));
    difference->arena = mc_arena_new();
    return difference;
}

void mc_difference_free(mc_difference *difference)
{
    if (!difference)
        return;
    g_array_unref(difference->changes);
    mc_arena_free(difference->arena);
    mc_intmap_clear(&difference->index);
    g_free(difference);
}

typedef struct {
    mc_difference *difference;
    const char *file;
    int sign;
    bool placeless;
    mc_unit_kind unit;
    mc_leaves *leaves;
    mc_intmap unmatched; /* the hash of a unit -> 1 + how many of it only the first version has */
    uint64_t left;       /* their sum */
} comparison;

static void count(const comparison *c, mc_leaf leaf)
{
    mc_difference *d = c->difference;
    leaf.place = c->placeless ? MC_STR("") : leaf.place;
    uint64_t where = mc_hash_chain(mc_hash(mc_str_of(c->file)), mc_hash(leaf.place));
    uint64_t key = mc_hash_chain(where + leaf.kind, mc_hash(leaf.value));
    uint64_t number = mc_intmap_get(&d->index, key);
    if (!number) {
        leaf.place = mc_arena_copy(d->arena, leaf.place);
        leaf.value = mc_arena_copy(d->arena, leaf.value);
        g_array_append_vals(
            d->changes,
            &(mc_leaf_change){.leaf = leaf, .unit = c->unit, .file = c->file, .where = where}, 1);
        mc_intmap_set(&d->index, key, number = d->changes->len);
    }
    g_array_index(d->changes, mc_leaf_change, number - 1).count += c->sign;
}

static void take_leaf(const mc_leaf *leaf, void *data)
{
    if (leaf->kind == MC_LEAF_BYTES) {
        uint64_t hash = mc_hash(leaf->value);
        count(data, (mc_leaf){.kind = leaf->kind,
                              .place = leaf->place,
                              .value = {(const char *)&hash, sizeof hash}});
        return;
    }
    if (leaf->kind != MC_LEAF_TEXT) {
        count(data, *leaf);
        return;
    }
    mc_str rest = leaf->value;
    for (mc_str line; mc_str_next(&rest, '\n', &line);) {
        /* A section sign alone only parts entries, as a blank line parts paragraphs. */
        if (mc_str_trim(line).len && !mc_str_is(mc_str_trim(line), "§"))
            count(data,
                  (mc_leaf){.kind = leaf->kind, .place = leaf->place, .value = mc_str_trim(line)});
    }
}

static void take_unit(const mc_unit *unit, void *data)
{
    comparison *c = data;
    c->unit = unit->kind;
    mc_unit_leaves(unit, c->leaves);
}

static bool note_unit(uint64_t hash, void *data)
{
    comparison *c = data;
    if (mc_intmap_add(&c->unmatched, hash, 1) == 1)
        mc_intmap_add(&c->unmatched, hash, 1);
    c->left++;
    return false;
}

static bool is_unmatched(uint64_t hash, void *data)
{
    comparison *c = data;
    uint64_t found = mc_intmap_get(&c->unmatched, hash);
    if (found < 2)
        return false;
    mc_intmap_set(&c->unmatched, hash, found - 1);
    c->left--;
    return true;
}

static bool is_new(uint64_t hash, void *data)
{
    return !is_unmatched(hash, data);
}

/* Only the units that differ are ever peeled or held in memory. */
bool mc_difference_add_files(mc_difference *difference, const char *name, const char *before,
                             const char *after, GError **error)
{
    comparison c = {.difference = difference,
                    .file = mc_arena_copy(difference->arena, mc_str_of(name)).ptr,
                    .sign = -1};
    g_autoptr(mc_leaves) leaves = c.leaves = mc_leaves_new(take_leaf, &c);
    g_autoptr(GHashTable) delta = mc_sqlite_delta(before, after);
    mc_unit_sink sink = {.wants = note_unit,
                         .take = take_unit,
                         .data = &c,
                         .delta = delta,
                         .syntax = difference->syntax};
    bool done = mc_units_each(before, &sink, error);
    sink.wants = is_new;
    done = done && mc_units_each(after, &sink, error);
    c.sign = 1;
    sink.wants = is_unmatched;
    if (done && c.left)
        done = mc_units_each(before, &sink, error);
    mc_intmap_clear(&c.unmatched);
    return done;
}

void mc_difference_add_edit(mc_difference *difference, const mc_importer *importer,
                            const mc_edit *edit, bool placeless)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    comparison c = {.difference = difference, .file = "", .placeless = placeless};
    g_autoptr(mc_leaves) leaves = mc_leaves_new(take_leaf, &c);
    for (c.sign = 1; c.sign >= -1; c.sign -= 2) {
        const mc_record *record = c.sign > 0 ? edit->before : edit->after;
        if (record && record->native.len)
            mc_leaves_of(leaves, mc_native_open(importer, record, arena), MC_STR(""));
    }
}
