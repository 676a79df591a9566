/* A leaf that went must be in the native bytes that an edit saved, and one that came in those that
 * an edit puts there. Most are found by their value. Where a record is cut from its file at other
 * points than the leaves are, as part of a line, the rest are matched word by word. */
#include "recover/proof/account.h"
#include "format/sql_array.h"
#include "recover/proof/shown.h"
#include "recover/proof/words.h"
#include "store/message.h"
#include "store/whole_file.h"

enum { WENT, CAME, SIDES };

/* One value, wherever it lies. */
typedef struct {
    mc_str value;
    int64_t planned[SIDES], found[SIDES];
    int64_t vouched[SIDES]; /* by how many edits it is taken as the sign that they were made */
    const mc_edit *edit;    /* the first that saved it, or else that puts it there */
} entry;

typedef struct {
    const mc_store *store;
    const mc_repair *repair;
    GArray *entries;
    mc_intmap index;
    GArray *open;              /* of mc_leaf_change: those that no value of an edit explains */
    mc_intmap words[SIDES];    /* of those, by their place */
    mc_intmap anywhere[SIDES]; /* the same, wherever they lie */
    mc_intmap spare[SIDES];    /* the words of the edits' values that were not found */
    mc_intmap refilled;        /* the places where an open change came */
} account;

static int side_of(const mc_leaf_change *change)
{
    return change->count > 0 ? WENT : CAME;
}

static bool is_value(const mc_leaf_change *change)
{
    return change->count && change->leaf.kind != MC_LEAF_STRUCTURE;
}

static bool has_words(const mc_leaf *leaf)
{
    return leaf->kind <= MC_LEAF_DATA;
}

static entry *entry_of(account *a, mc_str value, mc_arena *arena)
{
    uint64_t hash = mc_hash(value), number = mc_intmap_get(&a->index, hash);
    if (!number) {
        g_array_append_vals(a->entries,
                            &(entry){.value = arena ? mc_arena_copy(arena, value) : value}, 1);
        mc_intmap_set(&a->index, hash, number = a->entries->len);
    }
    return &g_array_index(a->entries, entry, number - 1);
}

static bool is_of_text(const mc_leaf *leaf, const mc_record *record)
{
    mc_str rest = mc_str_trim(record->text), first;
    return leaf->kind == MC_LEAF_TEXT && mc_str_next(&rest, '\n', &first) && first.len &&
           (mc_str_find(leaf->value, mc_str_trim(first)) || mc_str_find(record->text, leaf->value));
}

static void enter_edit(account *a, const mc_edit *edit, mc_arena *arena)
{
    g_autoptr(mc_difference) own = mc_difference_new();
    mc_difference_add_edit(own, a->store->importer, edit, true);
    mc_str sign[SIDES] = {0};
    for (guint i = 0; i < own->changes->len; i++) {
        const mc_leaf_change *change = &g_array_index(own->changes, mc_leaf_change, i);
        if (!is_value(change))
            continue;
        int side = side_of(change);
        entry *e = entry_of(a, change->leaf.value, arena);
        if (!e->edit || (side == WENT && !e->planned[WENT]))
            e->edit = edit;
        e->planned[side] += ABS(change->count);
        if (change->leaf.value.len > sign[side].len &&
            is_of_text(&change->leaf, side == WENT ? edit->before : edit->after))
            sign[side] = change->leaf.value;
    }
    for (int side = WENT; side < SIDES; side++) {
        if (sign[side].len)
            entry_of(a, sign[side], arena)->vouched[side]++;
    }
}

static void match_values(account *a, const GArray *changes)
{
    for (guint i = 0; i < changes->len; i++) {
        const mc_leaf_change *change = &g_array_index(changes, mc_leaf_change, i);
        if (!is_value(change))
            continue;
        entry_of(a, change->leaf.value, NULL)->found[side_of(change)] += ABS(change->count);
    }
    for (guint i = 0; i < a->entries->len; i++) {
        const entry *e = &g_array_index(a->entries, entry, i);
        for (int side = WENT; side < SIDES; side++)
            mc_words_add(&a->spare[side], e->value, 0,
                         (uint64_t)MAX(e->planned[side] - e->found[side], 0));
    }
    for (guint i = 0; i < changes->len; i++) {
        mc_leaf_change change = g_array_index(changes, mc_leaf_change, i);
        if (!is_value(&change))
            continue;
        int side = side_of(&change);
        const entry *e = entry_of(a, change.leaf.value, NULL);
        /* What is saved once may lie at several places, such as a table and its index; and what
         * lies below a member that is renamed has only moved. */
        int64_t excess = ABS(change.count) - e->planned[side] - e->found[!side];
        if (excess <= 0)
            continue;
        change.count = side == WENT ? excess : -excess;
        g_array_append_val(a->open, change);
        if (side == CAME)
            mc_intmap_set(&a->refilled, change.where, 1);
        if (!has_words(&change.leaf))
            continue;
        mc_words_add(&a->words[side], change.leaf.value, change.where, (uint64_t)excess);
        mc_words_add(&a->anywhere[side], change.leaf.value, 0, (uint64_t)excess);
    }
}

/* Whether each word of an open change stays in its place, or is one that an edit has to spare. */
static bool match_words(const account *a, const mc_leaf_change *change, mc_intmap *used)
{
    int side = side_of(change);
    mc_str rest = change->leaf.value;
    for (uint64_t word; has_words(&change->leaf) && mc_word_next(&rest, &word);) {
        uint64_t placed = word + change->where, times = (uint64_t)ABS(change->count);
        uint64_t needed = mc_intmap_add(used, placed, times);
        uint64_t staying = mc_intmap_get(&a->words[!side], placed);
        if (needed > staying && mc_intmap_add(used, word, MIN(needed - staying, times)) >
                                    mc_intmap_get(&a->spare[side], word))
            return false;
    }
    return has_words(&change->leaf);
}

static bool refuse(const mc_leaf_change *change, const char *what, GError **error)
{
    return mc_fail(error, MC_ERROR_FAILED, "the repair would %s, at %s%s%.*s", what, change->file,
                   *change->file && change->leaf.place.len ? " " : "",
                   MC_STR_ARG(change->leaf.place));
}

/* A store's own accounts follow its records: counters, hashes, times and slots. */
static bool is_bookkeeping(const account *a, const mc_leaf_change *change)
{
    if (change->unit == MC_UNIT_INDEX || (change->unit == MC_UNIT_SHADOW && a->repair->scrubs))
        return true;
    return !mc_change_is_prose(change) &&
           (change->unit == MC_UNIT_SHADOW || change->leaf.kind == MC_LEAF_NAME ||
            mc_intmap_get(&a->refilled, change->where));
}

static bool settle_open(const account *a, mc_losses *losses, GError **error)
{
    g_auto(mc_intmap) went = {0}, came = {0};
    for (guint i = 0; i < a->open->len; i++) {
        const mc_leaf_change *change = &g_array_index(a->open, mc_leaf_change, i);
        int side = side_of(change);
        if (change->is_excused)
            continue;
        if (change->leaf.kind == MC_LEAF_UNREAD && side == CAME && !a->repair->goes_back) {
            g_autofree char *what = g_strdup_printf("do damage (%s)", change->leaf.value.ptr);
            return refuse(change, what, error);
        }
        if (change->leaf.kind == MC_LEAF_UNREAD ||
            match_words(a, change, side == WENT ? &went : &came))
            continue;
        if (!is_bookkeeping(a, change))
            return refuse(change,
                          side == WENT ? "remove a value that the plan neither shows nor saves"
                                       : "write a text that the plan does not show",
                          error);
        if (side == CAME)
            mc_loss_of(losses, a->store, change)->changed += (size_t)-change->count;
    }
    return true;
}

static bool check_made(const account *a, GError **error)
{
    for (guint i = 0; i < a->entries->len; i++) {
        const entry *e = &g_array_index(a->entries, entry, i);
        for (int side = WENT; side < SIDES; side++) {
            if (!e->vouched[side] || e->found[side] >= e->vouched[side] - e->planned[!side])
                continue;
            mc_str rest = e->value;
            bool met = a->anywhere[side].count;
            for (uint64_t word; met && mc_word_next(&rest, &word);)
                met = mc_intmap_get(&a->anywhere[side], word);
            if (!met)
                return mc_fail(error, MC_ERROR_FAILED, "the repair would %s the text of %s",
                               side == WENT ? "leave in place" : "not write",
                               MC_RECORD_REF(mc_edit_subject(e->edit)));
        }
    }
    return true;
}

/* Base64 of next to nothing is not told from a word, and a notice stands for a whole value.
 * An SQL array in which nothing needs quotes any more is read as a plain text. */
static bool may_be_wreck(const mc_leaf *leaf)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (leaf->kind == MC_LEAF_TEXT && mc_sql_array_to_json(leaf->value, false, arena).ptr)
        return false;
    mc_str rest = leaf->value;
    while (rest.len && (g_ascii_isalnum(*rest.ptr) || strchr("+/=-_", *rest.ptr)))
        rest = mc_str_skip(rest, 1);
    return leaf->kind == MC_LEAF_BYTES ||
           (leaf->kind == MC_LEAF_TEXT && rest.len && !mc_is_notice(leaf->value));
}

/* Where there is a structure less and a plain value more, the one has become the other. */
static bool check_structures(const GArray *changes, GError **error)
{
    g_auto(mc_intmap) went = {0}, came = {0};
    for (guint i = 0; i < changes->len; i++) {
        const mc_leaf_change *change = &g_array_index(changes, mc_leaf_change, i);
        bool is_plain = change->leaf.kind == MC_LEAF_TEXT || change->leaf.kind == MC_LEAF_BYTES;
        if (change->count > 0 && is_plain)
            mc_intmap_add(&went, change->where, (uint64_t)change->count);
        if (change->count < 0 && may_be_wreck(&change->leaf))
            mc_intmap_add(&came, change->where, (uint64_t)-change->count);
    }
    for (guint i = 0; i < changes->len; i++) {
        const mc_leaf_change *change = &g_array_index(changes, mc_leaf_change, i);
        if (change->leaf.kind != MC_LEAF_STRUCTURE || change->count <= 0 ||
            mc_intmap_get(&came, change->where) <= mc_intmap_get(&went, change->where))
            continue;
        g_autofree char *what =
            g_strdup_printf("leave %s that no longer parses", change->leaf.value.ptr);
        return refuse(change, what, error);
    }
    return true;
}

static const mc_edit *edit_that_saved(mc_str value, void *data)
{
    const entry *e = entry_of(data, value, NULL);
    return e->planned[WENT] ? e->edit : NULL;
}

bool mc_account_settle(const mc_store *store, const mc_repair *repair,
                       const mc_difference *difference, mc_losses *losses, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(entry));
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(mc_leaf_change));
    account a = {.store = store, .repair = repair, .entries = entries, .open = open};
    for (size_t i = 0; i < repair->count; i++) {
        if (!mc_edit_is_whole_file(&repair->edits[i]))
            enter_edit(&a, &repair->edits[i], arena);
    }
    bool is_made = repair->may_be_done || mc_edits_have_whole_file(repair->edits, repair->count);
    match_values(&a, difference->changes);
    bool holds = (repair->goes_back || check_structures(difference->changes, error)) &&
                 settle_open(&a, losses, error) && (is_made || check_made(&a, error));
    if (holds)
        mc_shown_note_losses(store, repair, difference->changes, edit_that_saved, &a, losses);
    mc_intmap_clear(&a.index);
    mc_intmap_clear(&a.refilled);
    for (int side = WENT; side < SIDES; side++) {
        mc_intmap_clear(&a.words[side]);
        mc_intmap_clear(&a.anywhere[side]);
        mc_intmap_clear(&a.spare[side]);
    }
    return holds;
}
