#include "format/csv.h"
#include "base/limits.h"

#include <csv.h>

struct mc_csv {
    struct csv_parser parser;
    mc_lines *lines;
    mc_arena *arena;
    GString *raw;
    mc_value *cells;
    size_t line;
    bool filled, ended;
};

/* libcsv would trim tabs too, and with them an empty cell of a TSV file. */
static int is_space(unsigned char c)
{
    return c == ' ';
}

static void start_parser(struct csv_parser *parser, char separator)
{
    csv_init(parser, 0);
    csv_set_delim(parser, (unsigned char)separator);
    csv_set_space_func(parser, is_space);
}

/* libcsv grows a cell by a fixed step, which would take quadratic time over a long one. */
static void make_room(struct csv_parser *parser, size_t row_size)
{
    csv_set_blk_size(parser, row_size + 1);
}

mc_csv *mc_csv_new(mc_lines *lines, char separator)
{
    mc_csv *csv = g_new0(mc_csv, 1);
    start_parser(&csv->parser, separator);
    csv->lines = lines;
    csv->arena = mc_arena_new();
    csv->raw = g_string_new(NULL);
    return csv;
}

void mc_csv_free(mc_csv *csv)
{
    if (!csv)
        return;
    csv_free(&csv->parser);
    mc_lines_free(csv->lines);
    mc_arena_free(csv->arena);
    g_string_free(csv->raw, TRUE);
    g_free(csv);
}

static void take_cell(void *bytes, size_t len, void *data)
{
    mc_csv *csv = data;
    char *text = mc_arena_alloc(csv->arena, len + 1);
    size_t kept = 0;
    /* A cell's text is the same whichever line endings its file was saved with. */
    for (const char *at = bytes; len > 0; at++, len--) {
        if (*at != '\r' || len == 1 || at[1] != '\n')
            text[kept++] = *at;
    }
    csv->filled |= kept > 0;
    mc_value_add(csv->cells, MC_STR_NONE, mc_value_new_string(csv->arena, (mc_str){text, kept}));
}

static void end_row(int ending G_GNUC_UNUSED, void *data)
{
    ((mc_csv *)data)->ended = true;
}

static void begin_row(mc_csv *csv)
{
    mc_arena_reset(csv->arena);
    g_string_truncate(csv->raw, 0);
    csv->cells = mc_value_new(csv->arena, MC_VALUE_ARRAY);
    csv->filled = csv->ended = false;
}

bool mc_csv_next(mc_csv *csv, mc_csv_row *row, GError **error)
{
    begin_row(csv);
    g_autoptr(GError) failure = NULL;
    mc_str line;
    for (uint64_t offset; !csv->ended && mc_lines_next(csv->lines, &line, &offset, &failure);) {
        csv->line++;
        if (!csv->raw->len && !mc_str_trim(line).len)
            continue;
        if (!csv->raw->len)
            *row = (mc_csv_row){.offset = offset, .line = csv->line};
        if (mc_str_append(csv->raw, line)->len > MC_MAX_RECORD_SIZE)
            return mc_fail(error, MC_ERROR_LIMIT,
                           "the row at line %zu is larger than the limit of %zu MiB", row->line,
                           MC_MAX_RECORD_SIZE / MC_MIB);
        make_room(&csv->parser, csv->raw->len);
        csv_parse(&csv->parser, line.ptr, line.len, take_cell, end_row, csv);
        if (!csv->ended && mc_lines_chomp(line).len == line.len)
            csv_parse(&csv->parser, "\n", 1, take_cell, end_row, csv);
        if (csv->ended && !csv->filled)
            begin_row(csv);
    }
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    row->unclosed = csv->raw->len && !csv->ended;
    if (row->unclosed)
        csv_fini(&csv->parser, take_cell, end_row, csv);
    row->cells = csv->cells;
    row->raw = mc_lines_chomp(mc_str_of_string(csv->raw));
    return csv->raw->len;
}

static void count_cell(void *bytes G_GNUC_UNUSED, size_t len G_GNUC_UNUSED, void *count)
{
    ++*(size_t *)count;
}

void mc_csv_set(GString *out, mc_str raw, char separator, size_t column, mc_str text)
{
    /* libcsv gives no offsets, but it calls back on the very byte that ends a cell. */
    struct csv_parser parser;
    start_parser(&parser, separator);
    make_room(&parser, raw.len);
    size_t cells = 0, start = 0, end = 0;
    for (; end < raw.len; end++) {
        csv_parse(&parser, raw.ptr + end, 1, count_cell, NULL, &cells);
        if (cells > column)
            break;
        start = cells < column ? end + 2 : start;
    }
    csv_free(&parser);
    start = MIN(start, end);

    bool quoted = start < end && raw.ptr[start] == '"';
    for (size_t i = 0; i < text.len; i++)
        quoted |= text.ptr[i] == separator || strchr("\"\r\n", text.ptr[i]);
    mc_str_append(out, (mc_str){raw.ptr, start});
    if (quoted) {
        size_t at = out->len, size = csv_write(NULL, 0, text.ptr, text.len);
        csv_write(g_string_set_size(out, at + size)->str + at, size, text.ptr, text.len);
    } else {
        mc_str_append(out, text);
    }
    mc_str_append(out, mc_str_skip(raw, end));
}

bool mc_csv_may_be_header(const mc_value *cells)
{
    enum { LONGEST_NAME = 60 };
    mc_value_each (cell, cells) {
        if (cell->text.len > LONGEST_NAME || mc_value_real(cell, &(double){0}))
            return false;
    }
    return true;
}
