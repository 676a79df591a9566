#include "store/table/copies.h"
#include "base/intmap.h"
#include "base/limits.h"
#include "os/big_arena.h"
#include "store/fields.h"
#include "store/relation.h"
#include "store/table/cells.h"
#include "store/table/pieces.h"

enum { MOST_IN_MEMORY = 32 * MC_MIB, SAMPLE_ROWS = 20 };

/* What a noted row is: a live record, or a copy, which then stands for its original. */
typedef struct {
    uint64_t text, other_text; /* hashes; 0 for none */
    uint32_t sizes[4];         /* of the container, key, tenant and owner, which follow */
    bool shared;               /* a copy of several */
    char strings[];
} original;

enum { CONTAINER, KEY, TENANT, OWNER };

/* Stands for a row that is no record. */
static const original no_record;

/* The rows of one table by some of its columns. */
typedef struct {
    const GPtrArray *columns;
    mc_intmap rows;
} noted_rows;

struct mc_copies {
    mc_database *database;
    const GArray *facts;
    mc_big_arena *originals;
    GPtrArray **noted; /* for each table, its noted_rows or NULL */
    bool *complete;
    const mc_table **vectors; /* for each table, the one that has its vectors, or NULL */
    bool has_full_text;
    mc_intmap by_text; /* see text_hashes() */

    /* Of the table in hand: */
    bool repeats; /* it is a full-text table over records of other tables */
    const mc_table_link *vector_link;
    mc_row_index vector_index;
    GPtrArray *vector_column;
    mc_pieces pieces;
};

static const mc_table_facts *facts_of(const mc_copies *copies, const mc_table *table)
{
    return &g_array_index(copies->facts, mc_table_facts, table->number);
}

static bool same_columns(const GPtrArray *a, const GPtrArray *b)
{
    return a->len == b->len && memcmp(a->pdata, b->pdata, a->len * sizeof *a->pdata) == 0;
}

static noted_rows *rows_for(const mc_copies *copies, const mc_table_link *link)
{
    const GPtrArray *all = copies->noted[link->parent->number];
    for (guint i = 0; all && i < all->len; i++) {
        if (same_columns(((const noted_rows *)all->pdata[i])->columns, link->parent_columns))
            return all->pdata[i];
    }
    return NULL;
}

static void free_noted(void *data)
{
    mc_intmap_clear(&((noted_rows *)data)->rows);
    g_free(data);
}

static void expect(mc_copies *copies, const mc_table *table, const mc_table_link *link)
{
    GPtrArray **all = &copies->noted[link->parent->number];
    if (link->is_vectors && !copies->vectors[link->parent->number])
        copies->vectors[link->parent->number] = mc_table_root(table);
    if (rows_for(copies, link))
        return;
    if (!*all)
        *all = g_ptr_array_new_with_free_func(free_noted);
    g_ptr_array_add(*all,
                    g_memdup2(&(noted_rows){.columns = link->parent_columns}, sizeof(noted_rows)));
}

mc_copies *mc_copies_new(mc_database *database, const GArray *facts)
{
    const GPtrArray *tables = database->schema->tables;
    mc_copies *copies = g_new(mc_copies, 1);
    *copies = (mc_copies){.database = database,
                          .facts = facts,
                          .originals = mc_big_arena_new(MOST_IN_MEMORY),
                          .noted = g_new0(GPtrArray *, tables->len),
                          .complete = g_new0(bool, tables->len),
                          .vectors = g_new0(const mc_table *, tables->len),
                          .vector_column = g_ptr_array_new()};
    for (guint i = 0; i < tables->len; i++) {
        const mc_table *table = tables->pdata[i];
        const GPtrArray *links = facts_of(copies, table)->links;
        copies->has_full_text |= table->kind == MC_TABLE_FULL_TEXT;
        for (guint k = 0; !table->left_out && k < links->len; k++)
            expect(copies, table, links->pdata[k]);
    }
    return copies;
}

void mc_copies_free(mc_copies *copies)
{
    for (guint i = 0; i < copies->facts->len; i++)
        g_clear_pointer(&copies->noted[i], g_ptr_array_unref);
    mc_big_arena_free(copies->originals);
    mc_intmap_clear(&copies->by_text);
    mc_pieces_clear(&copies->pieces);
    g_ptr_array_unref(copies->vector_column);
    g_free(copies->noted);
    g_free(copies->complete);
    g_free(copies->vectors);
    g_free(copies);
}

static bool is_parent(const mc_copies *copies, const mc_table *table)
{
    while (table && !copies->noted[table->number])
        table = table->parent;
    return table;
}

bool mc_copies_needs(const mc_copies *copies, const mc_table *table)
{
    return is_parent(copies, table) || (copies->has_full_text && table->kind == MC_TABLE_ORDINARY);
}

void mc_copies_complete(mc_copies *copies, const mc_table *table)
{
    copies->complete[table->number] = true;
}

static bool is_complete(const mc_copies *copies, const mc_table *table)
{
    bool complete = table->is_partitioned || copies->complete[table->number];
    for (guint i = 0; complete && i < table->parts->len; i++)
        complete = is_complete(copies, table->parts->pdata[i]);
    return complete;
}

static uint64_t hash_of(mc_str text)
{
    text = mc_str_trim(text);
    return text.len ? mc_hash(text) | 1 : 0;
}

static const original *keep(mc_copies *copies, const mc_record *record)
{
    bool live = record && record->state == MC_STATE_LIVE;
    if (!live && (!record || !record->of_container.ptr))
        return &no_record;
    mc_str strings[] = {live ? record->container : record->of_container,
                        live ? record->key : record->of_key, record->tenant, record->owner};
    size_t size = sizeof(original);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        size += strings[i].len;
    original *kept = mc_big_arena_take(copies->originals, size);
    *kept = (original){.text = hash_of(record->text),
                       .other_text = hash_of(record->other_text),
                       .shared = record->flags & MC_RECORD_SHARED};
    char *at = kept->strings;
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        kept->sizes[i] = (uint32_t)strings[i].len;
        at = strings[i].len ? mempcpy(at, strings[i].ptr, strings[i].len) : at;
    }
    return kept;
}

static mc_str string_of(const original *kept, size_t which)
{
    const char *at = kept->strings;
    for (size_t i = 0; i < which; i++)
        at += kept->sizes[i];
    return kept->sizes[which] ? (mc_str){at, kept->sizes[which]} : MC_STR_NONE;
}

/* A text may stand in many rows, so each is also filed under its id and its rowid. */
static void text_hashes(const mc_record *record, mc_str id, int64_t rowid, uint64_t hashes[3])
{
    hashes[2] = mc_hash(record->text);
    hashes[0] = hashes[2] ^ mc_hash(id);
    hashes[1] = hashes[2] * 31 + (uint64_t)rowid;
}

/* The cells in which others find `columns`, of which one may be the row's position. */
static const mc_value *referred_cells(const mc_row *row, const GPtrArray *columns, mc_arena *arena)
{
    const mc_column *first = columns->pdata[0];
    if (first != row->table->position || mc_cell_of(row->cells, first))
        return row->cells;
    mc_value *cells = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_add(cells, first->name, mc_value_new(arena, MC_VALUE_INTEGER))->integer =
        row->position;
    return cells;
}

void mc_copies_note(mc_copies *copies, const mc_row *row, const mc_record *record)
{
    mc_arena *arena = copies->database->reader->arena;
    const original *kept = keep(copies, record);
    for (const mc_table *table = row->table; table; table = table->parent) {
        const GPtrArray *all = copies->noted[table->number];
        for (guint i = 0; all && i < all->len; i++) {
            noted_rows *noted = all->pdata[i];
            mc_str key = mc_cells_key(referred_cells(row, noted->columns, arena), noted->columns,
                                      noted->columns, arena);
            if (key.ptr)
                mc_intmap_set(&noted->rows, mc_hash(key), GPOINTER_TO_SIZE(kept));
        }
    }
    if (!copies->has_full_text || !record || record->state != MC_STATE_LIVE)
        return;
    uint64_t hashes[3];
    text_hashes(record, record->id, row->position, hashes);
    for (size_t i = 0; i < G_N_ELEMENTS(hashes); i++)
        mc_intmap_set(&copies->by_text, hashes[i], GPOINTER_TO_SIZE(kept));
}

static const original *repeated_by(const mc_copies *copies, const mc_row *row,
                                   const mc_record *record)
{
    int64_t rowid = row->position;
    uint64_t hashes[3], found = 0;
    mc_value_integer(row->cells->last, &rowid);
    text_hashes(record,
                record->id.ptr ? record->id
                               : mc_value_text(row->cells->last, copies->database->reader->arena),
                rowid, hashes);
    for (size_t i = 0; !found && i < G_N_ELEMENTS(hashes); i++)
        found = mc_intmap_get(&copies->by_text, hashes[i]);
    return GSIZE_TO_POINTER(found);
}

typedef struct {
    const mc_copies *copies;
    int seen, repeated;
} sample;

static bool sample_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    sample *s = data;
    mc_reader *reader = s->copies->database->reader;
    mc_record record = mc_record_blank(reader->store);
    record.container = row->table->name;
    if (s->seen < SAMPLE_ROWS) {
        s->seen++;
        s->repeated +=
            mc_fields_take_any(reader, row->cells, &record) && repeated_by(s->copies, row, &record);
    }
    return true;
}

/* A full-text table is an index if half of its first rows repeat a record. */
static bool repeats_records(const mc_copies *copies, const mc_table *table)
{
    sample s = {.copies = copies};
    mc_row_query query = {.take = sample_row,
                          .data = &s,
                          .arena = copies->database->reader->arena,
                          .limit = SAMPLE_ROWS};
    mc_database_rows(copies->database, table, &query, NULL);
    return s.repeated && s.repeated * 2 >= s.seen;
}

/* Damage to the table of vectors is reported when its own turn comes. */
static void prepare_vectors(mc_copies *copies, const mc_table *table)
{
    const mc_table *vectors = copies->vectors[mc_table_root(table)->number];
    copies->vector_link = NULL;
    if (!vectors || !(copies->database->reader->want & MC_WANT_VECTOR))
        return;
    const mc_table_facts *facts = facts_of(copies, vectors);
    for (guint i = 0; i < facts->links->len; i++) {
        if (((const mc_table_link *)facts->links->pdata[i])->is_vectors)
            copies->vector_link = facts->links->pdata[i];
    }
    if (!copies->vector_link)
        return;
    g_ptr_array_set_size(copies->vector_column, 0);
    g_ptr_array_add(copies->vector_column, (void *)facts->vector);
    copies->vector_index = (mc_row_index){.table = vectors,
                                          .columns = copies->vector_link->columns,
                                          .needed = copies->vector_column,
                                          .for_each_row = true};
    if (!mc_database_prepare(copies->database, &copies->vector_index, NULL))
        copies->vector_link = NULL;
}

void mc_copies_begin(mc_copies *copies, const mc_table *table)
{
    copies->repeats = table->kind == MC_TABLE_FULL_TEXT && repeats_records(copies, table);
    prepare_vectors(copies, table);
}

typedef struct {
    const mc_copies *copies;
    mc_record *record;
} vector_search;

static bool take_vector(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const vector_search *search = data;
    const mc_database *database = search->copies->database;
    mc_arena *arena = database->reader->arena;
    const mc_column *column = search->copies->vector_column->pdata[0];
    const mc_value *cell = mc_cell_of(
        column->is_floats ? row->cells
                          : mc_cells_view(row->table, row->cells, database->schema->dialect, arena),
        column);
    if (!search->record->vector.len)
        search->record->vector = mc_arena_copy(arena, mc_fields_vector(cell, arena));
    return true;
}

void mc_copies_add_vector(mc_copies *copies, const mc_row *row, mc_record *record)
{
    const GPtrArray *columns = copies->vector_link ? copies->vector_link->parent_columns : NULL;
    if (columns && !record->vector.len)
        mc_database_find(copies->database, &copies->vector_index,
                         referred_cells(row, columns, copies->database->reader->arena), columns,
                         take_vector, &(vector_search){copies, record}, NULL);
}

static void make_copy(const mc_row *row, const original *of, mc_record *record, mc_arena *arena)
{
    record->state = MC_STATE_COPY;
    record->where = row->table->name;
    if (!of)
        return;
    mc_copy_add_original(record, mc_arena_copy(arena, string_of(of, CONTAINER)),
                         mc_arena_copy(arena, string_of(of, KEY)), of->shared, arena);
    if (!record->tenant.ptr && !record->owner.ptr) {
        record->tenant = mc_arena_copy(arena, string_of(of, TENANT));
        record->owner = mc_arena_copy(arena, string_of(of, OWNER));
    }
}

static bool holds_just_its_text(const original *of, const mc_record *record)
{
    uint64_t other = hash_of(record->other_text);
    return of->text && hash_of(record->text) == of->text && (!other || other == of->other_text);
}

static bool holds_a_piece(mc_copies *copies, const mc_table_link *link, const mc_row *row,
                          mc_str key, const mc_record *record)
{
    return link->is_pieces && record->text.len && !record->other_text.len &&
           mc_pieces_has(&copies->pieces, copies->database, link, row, key, record->text);
}

/* `says` is whether the row has a text, and not only the name of a model or the like. */
static bool tie_by(mc_copies *copies, const mc_table_link *link, const mc_row *row, bool says,
                   mc_record *record)
{
    mc_arena *arena = copies->database->reader->arena;
    const noted_rows *noted = rows_for(copies, link);
    mc_str key = mc_cells_key(row->cells, link->columns, link->parent_columns, arena);
    if (!key.ptr || !noted)
        return false;
    const original *of = GSIZE_TO_POINTER(mc_intmap_get(&noted->rows, mc_hash(key)));
    bool has_text = record->text.len;
    bool earlier = link->is_history && has_text, vector = link->is_vectors && !says;
    if (of && of != &no_record) {
        if (!earlier && !vector && !(link->cascades && !has_text) &&
            !(!link->outlives &&
              (holds_just_its_text(of, record) || holds_a_piece(copies, link, row, key, record))))
            return false;
        make_copy(row, of, record, arena);
    } else if (earlier || (vector && !of)) {
        make_copy(row, NULL, record, arena);
        record->of_container = link->parent->name;
        record->of_key = key;
        if (vector && !link->is_partial && is_complete(copies, link->parent))
            record->flags |= MC_RECORD_ORPHAN;
    } else {
        return false;
    }
    record->flags |= earlier ? MC_RECORD_SUPERSEDED : 0;
    record->text = vector && !earlier ? MC_STR("") : has_text ? record->text : MC_STR("");
    return true;
}

bool mc_copies_tie(mc_copies *copies, const mc_row *row, const mc_value *text, mc_record *record)
{
    mc_reader *reader = copies->database->reader;
    if (copies->repeats && record->text.len) {
        const original *of = repeated_by(copies, row, record);
        make_copy(row, of, record, reader->arena);
        record->flags |= of ? 0 : MC_RECORD_ORPHAN;
        return true;
    }
    const GPtrArray *links = facts_of(copies, row->table)->links;
    bool says = record->text.len && (!links->len || !text || mc_fields_is_text(reader, text) ||
                                     mc_fields_is_speech(text));
    bool tied = false;
    for (guint i = 0; i < links->len; i++) {
        const mc_table_link *link = links->pdata[i];
        /* A row without text goes with any of the records that cascade to it. */
        if (!tied || (link->cascades && !record->text.len && !(record->flags & MC_RECORD_ORPHAN)))
            tied |= tie_by(copies, link, row, says, record);
    }
    return tied;
}
