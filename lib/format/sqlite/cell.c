#include "format/sqlite/cell.h"
#include "base/hash.h"
#include "base/limits.h"

enum { LONG_TYPE = 128 }; /* stands for all that take more than a byte */
enum { LONGEST_TYPE_SIZE = 5 };
enum { IS_NULL = 1, IS_NUMBER = 2, IS_TEXT = 4, IS_BLOB = 8 };
enum { FREE_HEADER_SIZE = 4, LONGEST_PREFIX = 14, MOST_FRAGMENTED = 3, ENOUGH_ROWS = 20 };

static uint8_t class_of(uint64_t type)
{
    return type == 0 ? IS_NULL : type < 12 ? IS_NUMBER : type % 2 ? IS_TEXT : IS_BLOB;
}

static uint64_t size_of(uint64_t type)
{
    static const uint8_t sizes[] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0};
    return type < 12 ? sizes[type] : (type - 12) / 2;
}

static unsigned varint_size(uint64_t value)
{
    unsigned size = 1;
    while (value >>= 7)
        size++;
    return size;
}

static void shape_free(void *data)
{
    mc_shape *shape = data;
    g_free((char *)shape->name);
    g_ptr_array_unref(shape->columns);
    g_byte_array_unref(shape->seen);
    g_byte_array_unref(shape->banned);
    g_free(shape);
}

static mc_shape *shape_of(mc_sqlite *sqlite, const char *name, uint32_t root)
{
    const mc_sqlite_table *table = mc_sqlite_table_named(sqlite, mc_str_of(name), NULL);
    mc_shape *shape = g_new(mc_shape, 1);
    *shape = (mc_shape){g_strdup(name),
                        g_ptr_array_new_with_free_func(g_free),
                        g_byte_array_new(),
                        g_byte_array_new(),
                        .alias = -1,
                        .in_index = table && !table->rowid,
                        .is_internal = g_str_has_prefix(name, "sqlite_"),
                        .root = root};
    g_autoptr(sqlite3_stmt) columns = mc_sqlite_prepare(
        sqlite, NULL,
        "SELECT name, \"notnull\", pk, type NOT LIKE '%%INT%%' AND (type LIKE '%%TEXT%%' OR "
        "type LIKE '%%CHAR%%' OR type LIKE '%%CLOB%%') FROM pragma_table_xinfo(%Q) "
        "WHERE hidden IN (0, 3) ORDER BY iif(%d AND pk, pk - 9999, cid)",
        name, shape->in_index);
    while (columns && sqlite3_step(columns) == SQLITE_ROW) {
        uint8_t banned = (uint8_t)((sqlite3_column_int(columns, 1) ? IS_NULL : 0) |
                                   (sqlite3_column_int(columns, 3) ? IS_NUMBER : 0));
        if (table && table->key_is_rowid && sqlite3_column_int(columns, 2)) {
            shape->alias = (int)shape->columns->len;
            banned = IS_NUMBER | IS_TEXT | IS_BLOB;
        }
        g_ptr_array_add(shape->columns, mc_str_dup(mc_sqlite_str(columns, 0)));
        g_byte_array_append(shape->banned, &banned, 1);
        g_byte_array_append(shape->seen, &(uint8_t){0}, 1);
    }
    return shape;
}

GPtrArray *mc_shapes_of(mc_sqlite *sqlite)
{
    GPtrArray *shapes = g_ptr_array_new_with_free_func(shape_free);
    g_ptr_array_add(shapes, shape_of(sqlite, "sqlite_master", 1));
    g_autoptr(sqlite3_stmt) tables = mc_sqlite_prepare(
        sqlite, NULL, "SELECT name, rootpage FROM sqlite_schema WHERE type = 'table' AND rootpage");
    while (tables && sqlite3_step(tables) == SQLITE_ROW)
        g_ptr_array_add(shapes, shape_of(sqlite, (const char *)sqlite3_column_text(tables, 0),
                                         (uint32_t)sqlite3_column_int64(tables, 1)));
    return shapes;
}

mc_str mc_shape_learn(mc_shape *shape, mc_str payload)
{
    /* A page and a joined payload both have room after them, but the latter perhaps not enough. */
    uint8_t head[2 * MC_MOST_COLUMNS + 16] = {0};
    size_t known = MIN(payload.len, sizeof head - 16);
    memcpy(head, payload.ptr, shape->rows < 10000 ? known : MIN(known, 9));
    uint64_t header, type;
    size_t at = mc_varint(head, &header);
    for (guint i = 0; shape->rows < 10000 && i < shape->seen->len && at < MIN(header, known); i++) {
        at += mc_varint(head + at, &type);
        shape->seen->data[i] |= class_of(type);
        if (i < 2)
            shape->leading[i][MIN(type, LONG_TYPE)] = true;
    }
    shape->rows++;
    return mc_str_skip(payload, header);
}

GPtrArray *mc_shapes_distinct(const GPtrArray *shapes)
{
    GPtrArray *distinct = g_ptr_array_new();
    g_autoptr(GHashTable) met = mc_str_table_new(NULL);
    g_autoptr(GString) looks = g_string_new(NULL);
    for (guint i = 0; i < shapes->len; i++) {
        mc_shape *shape = shapes->pdata[i];
        g_string_printf(looks, "%d %d %d %d ", shape->alias, shape->in_index, shape->is_internal,
                        shape->rows >= ENOUGH_ROWS);
        mc_str_append(looks, (mc_str){(const char *)shape->leading, sizeof shape->leading});
        mc_str_append(looks, (mc_str){(const char *)shape->seen->data, shape->seen->len});
        mc_str_append(looks, (mc_str){(const char *)shape->banned->data, shape->banned->len});
        if (g_hash_table_add(met, mc_str_key(mc_str_of_string(looks))))
            g_ptr_array_add(distinct, shape);
    }
    return distinct;
}

/* The one type that a leading column always has, or -1. */
static int only_type(const mc_shape *shape, guint column)
{
    const bool *types = shape->leading[column];
    const bool *first = memchr(types, true, 128), *last = memrchr(types, true, 128);
    if (shape->alias == (int)column)
        return 0;
    return first && first == last && !types[LONG_TYPE] ? (int)(first - types) : -1;
}

/* 0 if the cell cannot be a row of `shape`; the more like its live rows, the higher. */
static int likeness(const mc_cell_search *search, const mc_shape *shape, const mc_cell *cell,
                    bool strictly)
{
    /* Rows written before a column was added lack it. */
    bool short_row = cell->count < shape->columns->len && shape == search->owner && !strictly;
    if (cell->count != shape->columns->len && !short_row)
        return 0;
    int score = shape == search->owner ? 1000 : 1;
    for (guint i = 0; i < cell->count; i++) {
        uint8_t class = class_of(cell->types[i]), seen = shape->seen->data[i];
        bool unheard_of =
            shape->rows >= ENOUGH_ROWS && class != IS_NULL && seen & ~IS_NULL && !(seen & class);
        if (i < 2 && shape->rows >= ENOUGH_ROWS && seen == class && only_type(shape, i) >= 0)
            unheard_of = cell->types[i] != (uint64_t)only_type(shape, i);
        /* A table that is empty has no rows to be like, and must not lose its own to the schema. */
        bool is_foreign = shape->is_internal && !(seen & class) && i + 1 < cell->count;
        if (is_foreign || shape->banned->data[i] & class ||
            (unheard_of && (strictly || short_row || shape->in_index)))
            return 0;
        score += !!(seen & class);
    }
    return score;
}

/* Reads types from `*at` until `limit` or until there are `count`, and adds their sizes to `size`,
 * which may reach `most`. This runs at every byte of free space, so it gives up early. */
static bool read_types(const uint8_t *page, uint32_t *at, uint32_t limit, guint count,
                       uint64_t most, mc_cell *cell)
{
    bool has_text = false;
    while (*at < limit && cell->count < count) {
        uint64_t type = page[*at];
        if (type == 0x80)
            return false;
        *at += type < 0x80 ? 1 : mc_varint(page + *at, &type);
        cell->size += size_of(type);
        if (type == 10 || type == 11 || cell->size > most)
            return false;
        cell->types[cell->count++] = type;
        has_text |= class_of(type) == IS_TEXT && size_of(type);
    }
    return has_text && *at <= limit;
}

static bool whole_cell(const mc_cell_search *search, uint32_t at, bool in_index, mc_cell *cell)
{
    const uint8_t *page = search->page;
    uint64_t size, rowid = 0;
    if (page[at] < 4 || page[at] == 0x80)
        return false;
    at += mc_varint(page + at, &size);
    at += in_index ? 0 : mc_varint(page + at, &rowid);
    cell->payload = at;
    at += mc_varint(page + at, &cell->header_size);
    if (cell->header_size >= size || size > MC_MAX_RECORD_SIZE ||
        cell->payload + cell->header_size > search->end)
        return false;
    cell->count = 0;
    cell->size = cell->header_size;
    uint32_t values = cell->payload + (uint32_t)cell->header_size;
    if (!read_types(page, &at, values, MC_MOST_COLUMNS, size, cell) || at != values ||
        cell->size != size)
        return false;
    cell->end = cell->payload + (uint32_t)mc_payload_extent(search->pages, size, in_index);
    cell->has_rowid = !in_index;
    cell->rowid = (int64_t)rowid;
    cell->shape = NULL;
    int best = 0;
    for (guint i = 0; i <= search->shapes->len; i++) {
        const mc_shape *shape = i < search->shapes->len ? search->shapes->pdata[i] : search->owner;
        int score = shape && shape->in_index == in_index ? likeness(search, shape, cell, false) : 0;
        cell->shape = score > best ? shape : cell->shape;
        best = MAX(best, score);
    }
    /* Prose can pass for a cell by chance, but hardly for one of a known table. */
    if (cell->cut)
        return cell->shape;
    return cell->end <= search->end && (cell->shape || (!in_index && cell->header_size < ' '));
}

/* The end of the free block whose header is at `at`, or 0. */
static uint32_t free_block_end(const mc_cell_search *search, uint32_t at)
{
    const uint8_t *header = search->page + at;
    uint32_t next = header[0] * 256u + header[1], end = at + header[2] * 256u + header[3];
    bool plausible = end >= at + FREE_HEADER_SIZE && end <= search->pages->usable &&
                     (!next || (next >= end && next < search->pages->usable));
    return plausible ? end : 0;
}

static bool starts_cell(const mc_cell_search *search, uint32_t at)
{
    mc_cell next;
    next.cut = false;
    mc_cell_search rest = *search;
    rest.end = search->pages->usable;
    return whole_cell(&rest, at, false, &next) || whole_cell(&rest, at, true, &next);
}

/* A freed cell ends with its block, or where the next one that was merged into it starts. */
static bool ends_well(const mc_cell_search *search, uint32_t end, uint32_t block_end)
{
    for (uint32_t at = end; at <= end + MOST_FRAGMENTED; at++) {
        if (at == block_end || at == search->end || free_block_end(search, at) > at + 8 ||
            starts_cell(search, at))
            return true;
    }
    return false;
}

/* A size that was guessed wrongly would shift every value, and the bytes left over could pass for a
 * fragment or for a free block's header. So the blocks that follow must add up to the byte. */
static bool ends_exactly(const mc_cell_search *search, uint32_t end, uint32_t block_end)
{
    while (end < block_end && end != search->end && !starts_cell(search, end)) {
        uint32_t next = free_block_end(search, end);
        if (next <= end + 8)
            return false;
        end = next;
    }
    return end <= block_end;
}

/* Lost types are those that the columns always have. One may instead be whatever fills the `room`
 * that the others leave, if live rows have that too. */
static bool restore_types(const mc_shape *shape, guint lost, mc_cell *cell, int64_t room)
{
    int open = -1;
    for (guint i = 0; i < lost; i++) {
        int type = only_type(shape, i);
        if (type < 0 && open >= 0)
            return false;
        open = type < 0 ? (int)i : open;
        cell->types[i] = (uint64_t)MAX(type, 0);
        cell->size += size_of(cell->types[i]);
        room -= (int64_t)size_of(cell->types[i]);
    }
    for (uint64_t type = 0; open >= 0 && type < 128; type++) {
        if (shape->leading[open][type] && (int64_t)size_of(type) == room) {
            cell->types[open] = type;
            cell->size += size_of(type);
            return true;
        }
    }
    return open < 0;
}

/* `types` is where they start, even if that is under the free block's header. */
static bool freed_cell(const mc_cell_search *search, const mc_shape *shape, uint32_t start,
                       uint32_t types, mc_cell *cell)
{
    uint32_t block_end = free_block_end(search, start), at = MAX(types, start + FREE_HEADER_SIZE);
    guint lost = cell->count = at - types;
    cell->size = 0;
    if (shape->columns->len > MC_MOST_COLUMNS ||
        !read_types(search->page, &at, search->end, shape->columns->len, MC_MAX_RECORD_SIZE,
                    cell) ||
        cell->count != shape->columns->len ||
        !restore_types(shape, lost, cell, (int64_t)block_end - at - (int64_t)cell->size))
        return false;
    cell->header_size = at - types + varint_size(at - types + 1);
    cell->size += cell->header_size;
    cell->payload = at - (uint32_t)cell->header_size;

    /* What the header did not cover has to agree. */
    uint64_t written;
    int64_t rowid_size = (int64_t)cell->payload - start - varint_size(cell->size);
    if (shape->in_index ? rowid_size != 0 : rowid_size < 1 || rowid_size > 9)
        return false;
    if (cell->payload >= start + FREE_HEADER_SIZE &&
        (!mc_varint(search->page + cell->payload, &written) || written != cell->header_size))
        return false;
    cell->shape = shape;
    cell->has_rowid = false;
    cell->end =
        cell->payload + (uint32_t)mc_payload_extent(search->pages, cell->size, shape->in_index);
    if (!likeness(search, shape, cell, true))
        return false;
    if (cell->cut)
        return cell->end > block_end && block_end > at;
    bool guessed = lost > (shape->alias == 0);
    return cell->end <= MIN(block_end, search->end) &&
           (guessed ? ends_exactly : ends_well)(search, cell->end, block_end);
}

static bool freed_cell_of(const mc_cell_search *search, const mc_shape *shape, uint32_t at,
                          mc_cell *cell)
{
    /* Those that need no guess come first. */
    guint columns = shape->columns->len, longest = 1 + columns * LONGEST_TYPE_SIZE;
    for (uint32_t prefix = FREE_HEADER_SIZE; prefix <= LONGEST_PREFIX; prefix++) {
        uint8_t header_size = search->page[at + prefix - 1];
        bool misfit = prefix > FREE_HEADER_SIZE && longest < 0x80 &&
                      (header_size <= columns || header_size > longest);
        if (!misfit && freed_cell(search, shape, at, at + prefix, cell))
            return true;
    }
    for (uint32_t lost = 1; lost <= 2 && lost < shape->columns->len; lost++) {
        if (freed_cell(search, shape, at, at + FREE_HEADER_SIZE - lost, cell))
            return true;
    }
    return false;
}

static bool any_cell(const mc_cell_search *search, uint32_t at, mc_cell *cell)
{
    cell->start = at;
    if (whole_cell(search, at, false, cell) || whole_cell(search, at, true, cell))
        return true;
    if (free_block_end(search, at) <= at + 8)
        return false;
    if (search->owner && freed_cell_of(search, search->owner, at, cell))
        return true;
    for (guint i = 0; i < search->shapes->len; i++) {
        const mc_shape *shape = search->shapes->pdata[i];
        if (shape != search->owner && freed_cell_of(search, shape, at, cell))
            return true;
    }
    return false;
}

bool mc_cell_at(const mc_cell_search *search, uint32_t at, mc_cell *cell)
{
    cell->cut = false;
    return any_cell(search, at, cell);
}

bool mc_cut_cell_at(const mc_cell_search *search, uint32_t at, mc_cell *cell)
{
    cell->cut = true;
    if (!any_cell(search, at, cell))
        return false;
    cell->end = MIN(cell->end, search->end);
    if (free_block_end(search, at) > cell->payload + cell->header_size)
        cell->end = MIN(cell->end, free_block_end(search, at));
    return true;
}

mc_str mc_cell_text(const mc_cell *cell, mc_str values, guint index)
{
    for (guint i = 0; i < index; i++)
        values = mc_str_skip(values, size_of(cell->types[i]));
    values.len = MIN(values.len, size_of(cell->types[index]));
    return class_of(cell->types[index]) == IS_TEXT ? values : MC_STR_NONE;
}

static mc_str text_of(mc_str bytes, const char *encoding, mc_arena *arena)
{
    if (encoding) {
        gsize len = 0;
        g_autofree char *text =
            g_convert(bytes.ptr, (gssize)bytes.len, "UTF-8", encoding, NULL, &len, NULL);
        bytes = mc_arena_copy(arena, (mc_str){text, len});
    }
    for (size_t i = 0; i < bytes.len; i++) {
        if ((uint8_t)bytes.ptr[i] < ' ' && !strchr("\t\n\r\033", bytes.ptr[i]))
            return MC_STR_NONE;
    }
    return bytes.ptr && g_utf8_validate_len(bytes.ptr, bytes.len, NULL) ? bytes : MC_STR_NONE;
}

static void take_number(mc_value *value, uint64_t type, mc_str bytes)
{
    uint64_t bits = mc_big_endian((const uint8_t *)bytes.ptr, bytes.len);
    if (bytes.len && bytes.len < 8 && bytes.ptr[0] & 0x80)
        bits |= UINT64_MAX << 8 * bytes.len;
    value->type = type == 7 ? MC_VALUE_REAL : MC_VALUE_INTEGER;
    bits += type == 9;
    memcpy(&value->integer, &bits, sizeof bits);
}

mc_value *mc_cell_row(const mc_cell *cell, mc_str values, const char *encoding, mc_arena *arena)
{
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    for (guint i = 0; i < cell->count; i++) {
        uint8_t class = class_of(cell->types[i]);
        mc_str bytes = {values.ptr, size_of(cell->types[i])};
        values = mc_str_skip(values, bytes.len);
        mc_value *value =
            mc_value_add(row, mc_str_of(cell->shape ? cell->shape->columns->pdata[i] : ""),
                         mc_value_new(arena, MC_VALUE_NULL));
        if (cell->shape && cell->shape->alias == (int)i && cell->has_rowid) {
            value->type = MC_VALUE_INTEGER;
            value->integer = cell->rowid;
        } else if (class == IS_NUMBER) {
            take_number(value, cell->types[i], bytes);
        } else if (class != IS_NULL) {
            value->type = class == IS_TEXT ? MC_VALUE_STRING : MC_VALUE_BYTES;
            value->text = class == IS_TEXT ? text_of(bytes, encoding, arena) : bytes;
            if (!value->text.ptr)
                return NULL;
        }
    }
    return row;
}
