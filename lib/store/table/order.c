/* An order of changes in which no foreign key is ever broken: a row that refers to another goes
 * before it, and comes after it. */
#include "base/hash.h"
#include "base/intmap.h"
#include "store/table/cells.h"
#include "store/table/changes.h"

typedef struct {
    const mc_row_change *change;
    guint waits;      /* for so many others */
    GPtrArray *frees; /* the steps that wait for it, or NULL */
    bool reached, done;
} step;

/* 0 unless `cells` has a value for `columns` that `other` lacks. */
static uint64_t only_in(const mc_value *cells, const mc_value *other, const mc_foreign_key *key,
                        const GPtrArray *columns, mc_arena *arena)
{
    mc_str own = mc_cells_key(cells, columns, key->parent_columns, arena);
    mc_str others = mc_cells_key(other, columns, key->parent_columns, arena);
    if (!own.ptr || (others.ptr && mc_str_equal(own, others)))
        return 0;
    return (mc_hash(own) + GPOINTER_TO_SIZE(key)) | 1;
}

static void wait_for(step *later, step *earlier)
{
    if (!later || !earlier || later == earlier)
        return;
    if (!earlier->frees)
        earlier->frees = g_ptr_array_new();
    g_ptr_array_add(earlier->frees, later);
    later->waits++;
}

static void note_keys(step *s, mc_intmap *going, mc_intmap *coming, mc_arena *arena)
{
    const mc_row_change *c = s->change;
    for (const mc_table *table = c->table; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->referrers->len; i++) {
            const mc_foreign_key *key = table->referrers->pdata[i];
            uint64_t goes = only_in(c->before, c->after, key, key->parent_columns, arena);
            uint64_t comes = only_in(c->after, c->before, key, key->parent_columns, arena);
            if (goes)
                mc_intmap_set(going, goes, GPOINTER_TO_SIZE(s));
            if (comes)
                mc_intmap_set(coming, comes, GPOINTER_TO_SIZE(s));
        }
    }
}

static void note_references(step *s, const mc_intmap *going, const mc_intmap *coming,
                            mc_arena *arena)
{
    const mc_row_change *c = s->change;
    for (const mc_table *table = c->table; table; table = mc_table_above(table)) {
        for (guint i = 0; i < table->references->len; i++) {
            const mc_foreign_key *key = table->references->pdata[i];
            uint64_t leaves = only_in(c->before, c->after, key, key->columns, arena);
            uint64_t joins = only_in(c->after, c->before, key, key->columns, arena);
            wait_for(GSIZE_TO_POINTER(mc_intmap_get(going, leaves)), s);
            wait_for(s, GSIZE_TO_POINTER(mc_intmap_get(coming, joins)));
        }
    }
}

/* Takes `first` if it is free, and then each step that has been reached and is free by that. */
static void take(step *first, GArray *order)
{
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    first->reached = true;
    if (!first->waits)
        g_ptr_array_add(ready, first);
    for (guint i = 0; i < ready->len; i++) {
        step *s = ready->pdata[i];
        s->done = true;
        g_array_append_vals(order, s->change, 1);
        for (guint k = 0; s->frees && k < s->frees->len; k++) {
            step *next = s->frees->pdata[k];
            if (--next->waits == 0 && next->reached)
                g_ptr_array_add(ready, next);
        }
    }
}

GArray *mc_row_changes_in_order(const mc_row_changes *changes, size_t *circle)
{
    g_autofree step *steps = g_new0(step, changes->rows->len);
    guint count = 0;
    /* Other things being equal, rows that go make room for those that change or come. */
    for (int turn = 0; turn < 3; turn++) {
        for (guint i = 0; i < changes->rows->len; i++) {
            const mc_row_change *c = &((const mc_planned_row *)changes->rows->pdata[i])->change;
            if (turn == (!c->after ? 0 : c->before ? 1 : 2) && mc_row_change_is_real(c))
                steps[count++].change = c;
        }
    }
    g_auto(mc_intmap) going = {0}, coming = {0};
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (guint i = 0; i < count; i++, mc_arena_reset(arena))
        note_keys(&steps[i], &going, &coming, arena);
    for (guint i = 0; i < count; i++, mc_arena_reset(arena))
        note_references(&steps[i], &going, &coming, arena);

    GArray *order = g_array_sized_new(FALSE, FALSE, sizeof(mc_row_change), count);
    for (guint i = 0; i < count; i++)
        take(&steps[i], order);
    *circle = count - order->len;
    for (guint i = 0; i < count; i++) {
        if (!steps[i].done)
            g_array_append_vals(order, steps[i].change, 1);
        g_clear_pointer(&steps[i].frees, g_ptr_array_unref);
    }
    return order;
}
