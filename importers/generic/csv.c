/* CSV and TSV, as spreadsheets and people save them. A record's `native` is its separator, the
 * start of its header's digest, and its row. */
#include "format/csv.h"
#include "importers/generic/document.h"
#include "importers/kit/reword.h"
#include "store/fields.h"
#include "store/own_data.h"

enum { SAMPLE_ROWS = 40, MOST_TITLE_ROWS = 12, NATIVE_PREFIX = 9 };

typedef struct {
    char separator;
    uint64_t header; /* its offset */
    int score;       /* 0 if there is no header */
    uint32_t width;  /* without one: the most cells in a row */
} dialect;

/* How much a row looks like a header: -1 for not at all, else its number of known names. */
static int header_merit(const mc_value *cells)
{
    int known = 0;
    if (!mc_csv_may_be_header(cells))
        return -1;
    mc_value_each (cell, cells)
        known += mc_fields_classify(cell->text) != MC_FIELD_COUNT;
    return known;
}

static uint32_t filled_cells(const mc_value *cells)
{
    uint32_t filled = 0;
    mc_value_each (cell, cells)
        filled += cell->text.len > 0;
    return filled;
}

static dialect try_separator(mc_str text, char separator, bool named)
{
    struct {
        uint64_t offset;
        uint32_t cells, filled;
        int merit;
    } rows[SAMPLE_ROWS];
    g_autoptr(mc_csv) csv = mc_csv_new(mc_lines_of(text), separator);
    int count = 0;
    for (mc_csv_row row; count < SAMPLE_ROWS && mc_csv_next(csv, &row, NULL); count++) {
        rows[count].offset = row.offset;
        rows[count].cells = row.cells->count;
        rows[count].filled = filled_cells(row.cells);
        rows[count].merit = *row.raw.ptr == '|' ? -1 : header_merit(row.cells);
    }
    dialect best = {.separator = separator};
    for (int i = 0; i < MIN(count, MOST_TITLE_ROWS); i++) {
        int below = count - i - 1, alike = 0;
        for (int j = i + 1; j < count; j++)
            alike += rows[j].cells == rows[i].cells;
        bool wide = rows[i].filled >= 2, regular = alike * 10 >= below * 7;
        bool plausible =
            named ? rows[i].merit > 0 || (rows[i].merit == 0 && wide && regular && !best.score)
                  : wide && regular && rows[i].merit >= (below >= 2 ? 1 : 2) &&
                        rows[i].filled >= (rows[i].merit > 1 ? 2 : 3);
        int score = rows[i].merit * 100 + regular * 50 + (int)MIN(rows[i].filled, 40);
        if (plausible && score > best.score)
            best = (dialect){.separator = separator, .header = rows[i].offset, .score = score};
    }
    return best;
}

static bool is_named(const mc_file *file)
{
    return mc_file_has_extension(file, "csv tsv tab psv");
}

static dialect dialect_of(mc_str text, const mc_file *file)
{
    dialect best = {.separator = ','};
    for (const char *separator = ",;\t|"; *separator; separator++) {
        dialect tried = try_separator(text, *separator, is_named(file));
        best = tried.score > best.score ? tried : best;
    }
    return best;
}

/* The separator is the one that parts most rows into as many cells as the first. */
static dialect dialect_without_header(mc_str text)
{
    dialect best = {0};
    int most = -1;
    for (const char *separator = "\t,;|"; *separator; separator++) {
        g_autoptr(mc_csv) csv = mc_csv_new(mc_lines_of(text), *separator);
        uint32_t first = 0, width = 0;
        int alike = 0, count = 0;
        for (mc_csv_row row; count < SAMPLE_ROWS && mc_csv_next(csv, &row, NULL); count++) {
            first = first ?: row.cells->count;
            width = MAX(width, row.cells->count);
            alike += first > 1 && row.cells->count == first;
        }
        if (alike > most || (!most && *separator == ',')) {
            best = (dialect){.separator = *separator, .width = width};
            most = alike;
        }
    }
    return best;
}

static mc_bid csv_probe(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    mc_str text = mc_source_text(source);
    bool is_table = text.ptr && !mc_file_has_extension(file, "md markdown sql") &&
                    !mc_json_claims(source) && (is_named(file) || dialect_of(text, file).score) &&
                    !mc_tree_claims(source);
    return is_table ? MC_BID_FORMAT : MC_BID_NONE;
}

typedef struct {
    mc_csv *csv;
    mc_arena *arena;
    mc_value *names;
    bool has_header;
    int64_t body; /* an offset beyond the header, above which a row would pass for a title */
    char prefix[NATIVE_PREFIX + 1];
} table;

static void table_clear(table *t)
{
    mc_csv_free(t->csv);
    mc_arena_free(t->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(table, table_clear)

static bool find_dialect(const mc_file *file, dialect *found, GError **error)
{
    g_autoptr(mc_lines) lines = mc_lines_open(file->location, error);
    if (!lines)
        return false;
    g_autoptr(GString) head = g_string_new(NULL);
    for (mc_str line; head->len < 64 * 1024 && mc_lines_next(lines, &line, NULL, NULL);)
        mc_str_append(head, line);
    *found = dialect_of(mc_str_of_string(head), file);
    if (!found->score)
        *found = dialect_without_header(mc_str_of_string(head));
    return true;
}

/* Reads up to and including the header. Takes over `lines`. */
static bool open_table(table *t, const mc_file *file, mc_lines *lines, GError **error)
{
    g_autoptr(mc_lines) own = lines;
    dialect found;
    if (!lines || !find_dialect(file, &found, error))
        return false;
    t->csv = mc_csv_new(g_steal_pointer(&own), found.separator);
    t->arena = mc_arena_new();
    t->names = mc_value_new(t->arena, MC_VALUE_ARRAY);
    mc_csv_row row = {0};
    t->has_header = found.score;
    while (t->has_header && mc_csv_next(t->csv, &row, NULL) && row.offset < found.header)
        continue;
    for (uint32_t i = 1; i <= found.width; i++)
        mc_value_add(t->names, MC_STR_NONE,
                     mc_value_new_string(t->arena, mc_arena_printf(t->arena, "column%u", i)));
    mc_value_each (cell, row.cells)
        mc_value_add(t->names, MC_STR_NONE,
                     mc_value_new_string(t->arena, mc_arena_copy(t->arena, cell->text)));
    mc_digest digest = mc_sha256_of(t->has_header ? row.raw : MC_STR(""));
    t->body = (int64_t)(row.offset + row.raw.len);
    t->prefix[0] = found.separator;
    mc_hex(digest.bytes, NATIVE_PREFIX / 2, t->prefix + 1);
    return true;
}

/* Turns the row into an object. Returns whether it only repeats the header. */
static bool name_cells(const table *t, mc_value *cells)
{
    bool repeats = cells->count == t->names->count;
    const mc_value *name = t->names->first;
    cells->type = MC_VALUE_OBJECT;
    for (mc_value *cell = cells->first; cell; cell = cell->next, name = name ? name->next : NULL) {
        cell->name = name ? name->text : MC_STR("");
        repeats &= mc_str_equal(cell->name, cell->text);
    }
    return repeats;
}

static void check_shape(mc_reader *reader, const table *t, const mc_csv_row *row)
{
    const mc_value *beyond = mc_value_at(row->cells, t->names->count);
    while (beyond && !beyond->text.len)
        beyond = beyond->next;
    if (row->unclosed)
        mc_reader_problem(reader, "the quotation mark at line %zu is never closed", row->line);
    else if (!t->has_header)
        mc_store_warn(reader->store,
                      "no header row names the columns, so they are column1 and so on");
    else if (beyond)
        mc_reader_problem(reader, "line %zu has %u cells for %u columns; is a separator unquoted?",
                          row->line, row->cells->count, t->names->count);
    else if (row->cells->count < t->names->count)
        mc_store_warn(reader->store, "some rows have fewer cells than the header");
}

static bool csv_read(mc_reader *reader, GError **error)
{
    const mc_file *file = mc_store_first_file(reader->store);
    g_auto(table) t = {0};
    if (!open_table(&t, file, mc_lines_open(file->location, error), error))
        return false;
    reader->rereadable = true;
    g_autoptr(GString) native = g_string_new(t.prefix);
    g_autoptr(GError) failure = NULL;
    for (mc_csv_row row; mc_csv_next(t.csv, &row, &failure); mc_arena_reset(reader->arena)) {
        mc_record record = mc_reader_record(reader, file, MC_STR(""));
        check_shape(reader, &t, &row);
        record.is_loose = true;
        if (name_cells(&t, row.cells))
            continue;
        const mc_value *text = mc_fields_take_object(reader, row.cells, &record);
        if (!record.text.len) {
            if (!mc_fields_pass_over(reader, row.cells, &record, error))
                return false;
            continue;
        }
        record.has_own_data = reader->want & MC_WANT_NATIVE &&
                              mc_own_data_in_object(row.cells, text, &record, MC_STR_NONE);
        record.key = record.id;
        record.position = (int64_t)row.offset;
        record.extent = (mc_extent){row.offset, NATIVE_PREFIX, (uint32_t)row.raw.len};
        record.native =
            mc_str_of_string(mc_str_append(g_string_truncate(native, NATIVE_PREFIX), row.raw));
        if (!mc_text_emit(reader, &record, row.cells, error))
            return false;
    }
    return !failure || mc_reader_survive(reader, &failure);
}

static mc_str row_of(const mc_record *record)
{
    return record ? mc_str_skip(record->native, NATIVE_PREFIX) : MC_STR_NONE;
}

static bool csv_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    g_autoptr(mc_textfile) file = mc_textfile_open(store->location, error);
    g_auto(table) t = {0};
    if (!file || !open_table(&t, mc_store_first_file(store), mc_lines_of(file->text), error))
        return false;
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(mc_str));
    for (mc_csv_row row; mc_csv_next(t.csv, &row, NULL);) {
        mc_str span = {file->text.ptr + row.offset, row.raw.len};
        g_array_append_val(spans, span);
    }
    g_autofree mc_lines_change *lines = g_new0(mc_lines_change, count);
    for (size_t i = 0; i < count; i++) {
        if (edits[i].after && !mc_str_has_prefix(edits[i].after->native, mc_str_of(t.prefix)))
            return mc_fail(error, MC_ERROR_CONFLICT,
                           "%s: the header has changed since the row was saved", store->path);
        int64_t position = mc_edit_subject(&edits[i])->position;
        lines[i] = (mc_lines_change){row_of(edits[i].before),
                                     row_of(edits[i].after),
                                     position < 0 ? position : MAX(position, t.body),
                                     false,
                                     false,
                                     NULL};
    }
    return (mc_lines_edit(file, spans, lines, count, error) ||
            mc_fail_in(error, "%s", store->path)) &&
           mc_textfile_save(file, error);
}

static const mc_value *csv_open_native(const mc_record *record, mc_arena *arena)
{
    char separator = record->native.len ? *record->native.ptr : ',';
    g_autoptr(mc_csv) csv = mc_csv_new(mc_lines_of(row_of(record)), separator);
    mc_csv_row row = {0};
    mc_csv_next(csv, &row, NULL);
    mc_value *cells = mc_value_new(arena, MC_VALUE_ARRAY);
    mc_value_each (cell, row.cells)
        mc_value_add(cells, MC_STR_NONE,
                     mc_value_new_string(arena, mc_arena_copy(arena, cell->text)));
    return cells;
}

static bool csv_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                       GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_rewording change = {.record = record, .text = text, .vector = vector, .arena = arena};
    char separator = record->native.len ? *record->native.ptr : ',';
    g_autoptr(mc_csv) csv = mc_csv_new(mc_lines_of(row_of(record)), separator);
    mc_csv_row row = {0};
    mc_csv_next(csv, &row, NULL);
    mc_str raw = row_of(record);
    size_t column = 0;
    for (mc_value *cell = row.cells->first; cell; cell = cell->next, column++) {
        mc_str old = cell->text;
        mc_reword_value(&change, cell);
        if (mc_str_equal(old, cell->text))
            continue;
        g_autoptr(GString) changed = g_string_new(NULL);
        mc_csv_set(changed, raw, separator, column, cell->text);
        raw = mc_arena_copy(arena, mc_str_of_string(changed));
    }
    mc_str_append(
        mc_str_append(native, (mc_str){record->native.ptr, MIN(record->native.len, NATIVE_PREFIX)}),
        raw);
    return mc_reword_finish(&change, error);
}

const mc_importer mc_importer_csv = {
    .name = "csv",
    .probe = csv_probe,
    .read = csv_read,
    .apply = csv_apply,
    .open_native = csv_open_native,
    .replaces_file = true,
    .reword = csv_reword,
    .reindex = mc_text_reindex,
    .guard = mc_guard_files,
};
