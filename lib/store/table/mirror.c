#include "store/table/mirror.h"
#include "base/hash.h"
#include "base/intmap.h"
#include "store/fields.h"
#include "store/table/cells.h"
#include "store/table/links.h"
#include "store/table/naming.h"

/* A shorter number may be a counter's, and any two counters agree by chance. */
enum { DIGITS_BEYOND_CHANCE = 10 };

/* How the values of one column of a parent agree with those of the table of vectors. */
typedef struct {
    const mc_table *parent;
    mc_column *column;
    mc_tally *seen;
    size_t matched, missing; /* different values that have a vector; rows whose value has none */
    bool repeats;            /* two rows have the same vector */
    uint64_t pairing;        /* a hash of which row has which */
} fit;

typedef struct {
    mc_database *database;
    const mc_table *table;
    mc_column *column; /* of `table` */
    mc_arena *arena;
    mc_tally *keys; /* the values in `column` */
    bool by_chance; /* some are small numbers */
    GArray *fits;
    guint first_fit; /* of the parent in hand */
    mc_arena *each;
    uint64_t rows;
} inquiry;

static bool may_be_parent(const mc_table *table)
{
    return table->kind == MC_TABLE_ORDINARY && !table->is_for_vectors && !table->unread;
}

/* vec_memories, memory_embeddings and notes_vec_384 are named for what is left without these. */
static mc_str stem_without_vector_words(mc_str name, mc_arena *arena)
{
    g_autoptr(GRegex) words = g_regex_new(
        "(^|_)(vec0?|vecs|vss|vectors?|emb|embeds?|embeddings?|index|idx|\\d+d?)(?=_|$)",
        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *rest =
        g_regex_replace_literal(words, name.ptr, (gssize)name.len, 0, "", 0, NULL);
    return mc_table_name_stem(mc_str_of(rest ?: ""), arena);
}

static const mc_table *table_with_stem(const mc_schema *schema, mc_str stem, mc_arena *arena)
{
    for (guint i = 0; stem.len && i < schema->tables->len; i++) {
        const mc_table *table = schema->tables->pdata[i];
        if (may_be_parent(table) && mc_str_equal(stem, mc_table_name_stem(table->base, arena)))
            return table;
    }
    return NULL;
}

static const mc_table *related_table(const mc_schema *schema, const mc_table *table,
                                     mc_arena *arena)
{
    return table_with_stem(schema, stem_without_vector_words(table->base, arena), arena);
}

/* "note" for note_id and noteRowid; empty for a name of any other form. */
static mc_str referent_of(const mc_column *column)
{
    static const char *const endings[] = {"rowid", "row_id", "id", "_key", "_row", "_ref"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        size_t length = strlen(endings[i]);
        mc_str name = column->name;
        if (name.len < length || g_ascii_strcasecmp(mc_str_end(name) - length, endings[i]) != 0)
            continue;
        name.len -= length;
        name.len -= name.len && name.ptr[name.len - 1] == '_';
        return name;
    }
    return MC_STR("");
}

/* The table that a column of `table` refers to by a foreign key or by its name, or NULL. */
static const mc_table *referred_table(const mc_schema *schema, const mc_table *table,
                                      const mc_column *column, mc_arena *arena)
{
    for (guint i = 0; i < table->references->len; i++) {
        const mc_foreign_key *key = table->references->pdata[i];
        if (g_ptr_array_find(key->columns, column, NULL))
            return key->parent;
    }
    return table_with_stem(schema, mc_table_name_stem(referent_of(column), arena), arena);
}

/* vec_notes_id points at vec_notes; vec_rowid and embedding_id may point at any such table. */
static bool points_at(const mc_schema *schema, const mc_table *table, const mc_table *parent,
                      const mc_column *column, mc_arena *arena)
{
    const mc_table *referred = referred_table(schema, parent, column, arena);
    mc_str referent = referent_of(column);
    if (referred || !referent.len)
        return referred == table;
    if (mc_str_equal(mc_table_name_stem(referent, arena), mc_table_name_stem(table->base, arena)))
        return true;
    if (stem_without_vector_words(referent, arena).len)
        return false;
    bool has_its_own = false;
    for (guint i = 0; i < schema->tables->len; i++) {
        const mc_table *other = schema->tables->pdata[i];
        has_its_own |= other->is_for_vectors && related_table(schema, other, arena) == parent;
    }
    return !has_its_own || related_table(schema, table, arena) == parent;
}

bool mc_mirror_is_pointed_at(const mc_schema *schema, const mc_table *table, const mc_table *parent,
                             mc_arena *arena)
{
    for (guint i = 0; i < parent->columns->len; i++) {
        if (points_at(schema, table, parent, parent->columns->pdata[i], arena))
            return true;
    }
    return false;
}

static mc_str value_in(const mc_row *row, const mc_column *column, mc_arena *arena)
{
    const mc_value *cell = mc_cell_of(row->cells, column);
    if (cell || column != row->table->position)
        return mc_cell_spelling(cell, arena);
    return mc_cell_spelling(&(mc_value){.type = MC_VALUE_INTEGER, .integer = row->position}, arena);
}

static bool take_key(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    inquiry *q = data;
    mc_str key = value_in(row, q->column, q->each);
    if (!key.ptr)
        return true;
    mc_tally_add(q->keys, mc_hash(key));
    bool is_small = key.len < DIGITS_BEYOND_CHANCE;
    for (size_t i = 0; is_small && i < key.len; i++)
        is_small = g_ascii_isdigit(key.ptr[i]) || key.ptr[i] == '-';
    q->by_chance |= is_small;
    return true;
}

/* Damage is told when the rows are read as records. Here it only weakens the evidence. */
static void scan(inquiry *q, const mc_table *table, const GPtrArray *columns, mc_row_fn take)
{
    mc_row_query query = {.take = take, .data = q, .arena = q->each, .columns = columns};
    mc_database_rows(q->database, table, &query, NULL);
}

static void read_keys(inquiry *q, mc_column *column)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_ptr_array_add(columns, q->column = column);
    mc_intmap_clear(&q->keys->map);
    q->by_chance = false;
    scan(q, q->table, columns, take_key);
}

static fit *fit_at(const inquiry *q, guint index)
{
    return &g_array_index(q->fits, fit, index);
}

static void propose(inquiry *q, const mc_table *parent, mc_column *column)
{
    for (guint i = 0; i < q->fits->len; i++) {
        if (fit_at(q, i)->column == column)
            return;
    }
    g_array_append_vals(q->fits, &(fit){parent, column, .seen = mc_tally_new()}, 1);
}

static bool take_parent_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    inquiry *q = data;
    q->rows++;
    for (guint i = q->first_fit; i < q->fits->len && fit_at(q, i)->parent == row->table; i++) {
        fit *f = fit_at(q, i);
        mc_str value = value_in(row, f->column, q->each);
        if (!value.ptr)
            continue;
        uint64_t hash = mc_hash(value);
        if (!mc_tally_get(q->keys, hash))
            f->missing++;
        else if (mc_tally_add(f->seen, hash) > 1)
            f->repeats = true;
        else
            f->matched++;
        f->pairing += mc_tally_get(f->seen, hash) ? hash * (2 * q->rows + 1) : 0;
    }
    return true;
}

/* Those of one parent have been proposed together. Gives the first with the most matches. */
static const fit *measure(inquiry *q)
{
    const fit *best = fit_at(q, 0);
    for (guint i = 0; i < q->fits->len;) {
        const mc_table *parent = fit_at(q, q->first_fit = i)->parent;
        g_autoptr(GPtrArray) columns = g_ptr_array_new();
        for (; i < q->fits->len && fit_at(q, i)->parent == parent; i++)
            g_ptr_array_add(columns, fit_at(q, i)->column);
        scan(q, parent, columns, take_parent_row);
    }
    for (guint i = 1; i < q->fits->len; i++)
        best = fit_at(q, i)->matched > best->matched ? fit_at(q, i) : best;
    return best;
}

static size_t strays_of(const inquiry *q, const fit *f)
{
    return q->keys->map.count - f->matched;
}

/* Counters that are out of step overlap too, but then each has values that the other lacks. */
static bool agrees(const inquiry *q, const fit *f)
{
    size_t strays = strays_of(q, f);
    return f->matched &&
           (!q->by_chance || (!(strays && f->missing) && f->matched >= strays + f->missing));
}

static bool has_room_for_text(const mc_table *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (column->kind != MC_COLUMN_NUMBER && !referent_of(column).len &&
            mc_fields_classify(column->name) != MC_FIELD_ID)
            return true;
    }
    return false;
}

static mc_mirror doubted(const char *why)
{
    return (mc_mirror){.doubt = why};
}

static const char *name_of(const inquiry *q, const fit *f)
{
    g_autofree char *name = g_strconcat(f->parent->name.ptr, ".", f->column->name.ptr, NULL);
    return mc_arena_copy(q->arena, mc_str_of(name)).ptr;
}

static mc_mirror G_GNUC_PRINTF(2, 3) doubt(const inquiry *q, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);
    return doubted(mc_arena_copy(q->arena, mc_str_of(why)).ptr);
}

typedef enum {
    BY_TRIGGER, /* the store's own code says so */
    BY_COLUMN,  /* a column of its own is named for the other table */
    BY_POINTER, /* a column of the other table is named for it, or for vectors */
    BY_VALUES,  /* only the values tell which column it is */
} evidence;

static bool is_rival(const inquiry *q, const fit *f, const fit *best, evidence by)
{
    if (!f->matched || (f->parent == best->parent && f->pairing == best->pairing))
        return false;
    return by != BY_VALUES || f->matched == best->matched || (!f->repeats && agrees(q, f));
}

/* Judges the columns that have been proposed. */
static mc_mirror decide(inquiry *q, evidence by)
{
    const fit *best = measure(q);
    for (guint i = 0; i < q->fits->len; i++) {
        if (is_rival(q, fit_at(q, i), best, by))
            return doubt(q, "its keys fit both %s and %s", name_of(q, best),
                         name_of(q, fit_at(q, i)));
    }
    size_t needed = by == BY_TRIGGER ? 0 : by == BY_POINTER ? best->missing + 1 : 1;
    if (best->matched < needed || (by == BY_VALUES && !agrees(q, best)))
        return doubt(q, "its keys do not agree with %s", name_of(q, best));
    if (best->repeats)
        return doubt(q, "rows share its vectors through %s", name_of(q, best));
    if (!has_room_for_text(best->parent))
        return doubt(q, "%s leads to no text", name_of(q, best));
    mc_mirror found = {best->parent, q->column, best->column,
                       .has_orphans = by == BY_TRIGGER || best->matched >= strays_of(q, best)};
    if (!found.has_orphans)
        found.doubt = doubt(q, "most of its keys are not in %s", name_of(q, best)).doubt;
    return found;
}

static bool propose_by_triggers(inquiry *q)
{
    const GPtrArray *tables = q->database->schema->tables;
    for (guint i = 0; i < tables->len; i++) {
        const mc_table *parent = tables->pdata[i];
        for (const mc_trigger_write *write = parent->trigger_writes; write; write = write->next) {
            if (write->target == q->table && write->key_source && may_be_parent(parent))
                propose(q, parent, write->key_source);
        }
    }
    return q->fits->len;
}

static bool propose_pointers(inquiry *q)
{
    const mc_schema *schema = q->database->schema;
    for (guint i = 0; i < schema->tables->len; i++) {
        const mc_table *parent = schema->tables->pdata[i];
        for (guint k = 0; may_be_parent(parent) && k < parent->columns->len; k++) {
            if (points_at(schema, q->table, parent, parent->columns->pdata[k], q->arena))
                propose(q, parent, parent->columns->pdata[k]);
        }
    }
    return q->fits->len;
}

static bool is_party(const mc_column *column)
{
    mc_field field = mc_fields_classify(column->name);
    return field >= MC_FIELD_TENANT && field <= MC_FIELD_SESSION;
}

/* What `column`, which is named for `parent`, repeats of it; or NULL. */
static mc_column *named_column(const mc_column *column, const mc_table *parent)
{
    mc_column *same = mc_table_column(parent, column->name);
    mc_column *own = parent->key->len == 1 ? parent->key->pdata[0] : NULL;
    bool is_number = column->kind == MC_COLUMN_NUMBER;
    if (same || !own)
        return same ?: is_number ? parent->position : NULL;
    bool by_position =
        is_number && (own->kind == MC_COLUMN_TEXT || mc_str_find(column->name, MC_STR("rowid")));
    return by_position ? parent->position : own;
}

/* By its own first column that is named for a table: its key, or one for `only`; or any, if that
 * is NULL and `any`. */
static bool propose_named(inquiry *q, const mc_table *only, bool any)
{
    for (guint i = 0; i < q->table->columns->len; i++) {
        mc_column *column = q->table->columns->pdata[i];
        const mc_table *parent = referred_table(q->database->schema, q->table, column, q->arena);
        bool is_key = column == q->table->key->pdata[0];
        if (!parent || !(is_key || (!is_party(column) && (any || parent == only))) ||
            !named_column(column, parent))
            continue;
        if (!is_key)
            read_keys(q, column);
        propose(q, parent, named_column(column, parent));
        return true;
    }
    return false;
}

/* Each column that could hold the keys, its own key first. */
static void propose_columns_of(inquiry *q, const mc_table *parent)
{
    if (parent->key->len == 1)
        propose(q, parent, parent->key->pdata[0]);
    if (parent->position && q->column->kind == MC_COLUMN_NUMBER)
        propose(q, parent, parent->position);
    for (guint i = 0; i < parent->columns->len; i++) {
        mc_column *column = parent->columns->pdata[i];
        mc_field field = mc_fields_classify(column->name);
        const mc_table *referred = referred_table(q->database->schema, parent, column, q->arena);
        if ((field == MC_FIELD_ID || field == MC_FIELD_COUNT) && column->kind <= MC_COLUMN_NUMBER &&
            (!referred || referred == parent))
            propose(q, parent, column);
    }
}

static mc_mirror inquire(inquiry *q)
{
    const mc_schema *schema = q->database->schema;
    const mc_table *related = related_table(schema, q->table, q->arena);
    read_keys(q, q->table->key->pdata[0]);
    if (!q->keys->map.count)
        return doubted(NULL);
    if (propose_by_triggers(q))
        return decide(q, BY_TRIGGER);
    if (propose_named(q, related, false))
        return decide(q, BY_COLUMN);
    if (propose_pointers(q))
        return decide(q, BY_POINTER);
    if (related)
        propose_columns_of(q, related);
    if (q->fits->len)
        return decide(q, BY_VALUES);
    if (propose_named(q, NULL, true))
        return decide(q, BY_COLUMN);
    for (guint i = 0; !q->by_chance && i < schema->tables->len; i++) {
        const mc_table *parent = schema->tables->pdata[i];
        if (may_be_parent(parent) && mc_table_column_for(parent, MC_FIELD_TEXT))
            propose_columns_of(q, parent);
    }
    mc_mirror found = q->fits->len ? decide(q, BY_VALUES) : doubted(NULL);
    if (found.parent || mc_table_column_for(q->table, MC_FIELD_TEXT))
        return found.parent ? found : doubted(NULL);
    return doubted("nothing shows whose they are");
}

static void clear_fit(void *data)
{
    mc_tally_free(((fit *)data)->seen);
}

mc_mirror mc_mirror_of(mc_database *database, const mc_table *table, mc_arena *arena)
{
    g_autoptr(mc_arena) each = mc_arena_new();
    g_autoptr(mc_tally) keys = mc_tally_new();
    g_autoptr(GArray) fits = g_array_new(FALSE, FALSE, sizeof(fit));
    g_array_set_clear_func(fits, clear_fit);
    return inquire(&(inquiry){.database = database,
                              .table = table,
                              .arena = arena,
                              .keys = keys,
                              .fits = fits,
                              .each = each});
}

void mc_mirror_note_doubts(mc_database *database, GPtrArray *notes)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (guint i = 0; i < database->schema->tables->len; i++) {
        const mc_table *table = database->schema->tables->pdata[i];
        mc_mirror found =
            table->is_for_vectors ? mc_mirror_of(database, table, arena) : doubted(NULL);
        if (found.doubt)
            g_ptr_array_add(
                notes, g_strdup_printf("The vectors of %s%s are left alone: %s. Delete those of "
                                       "removed records through the application.",
                                       table->name.ptr, found.parent ? " that have no row" : "",
                                       found.doubt));
    }
}
