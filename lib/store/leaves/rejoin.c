#include "store/leaves/rejoin.h"
#include "base/limits.h"

#define BOX_BAR "\xe2\x94\x82"

/* Writers fold at 75 bytes or so. */
enum { SHORTEST_FOLDED = 40 };

/* Where a line fills its cell, the text may have a line break there, or be wrapped within a word.
 */
typedef struct {
    GString *broken, *wrapped;
    size_t lines; /* that are not blank */
} column;

static void keep(GString **kept, mc_str line)
{
    mc_str_append(*kept = *kept ?: g_string_new(NULL), line);
}

/* A name, and then its parameters or its value. */
static bool starts_property(mc_str line)
{
    size_t at = 0;
    while (at < line.len &&
           (g_ascii_isalnum(line.ptr[at]) || line.ptr[at] == '-' || line.ptr[at] == '.'))
        at++;
    return at && at < line.len && (line.ptr[at] == ':' || line.ptr[at] == ';');
}

static void give_property(mc_rejoiner *r)
{
    if (!r->property || !r->property->len)
        return;
    if (r->is_folded) {
        for (char *at = r->property->str; (at = strchr(at, '\\')) && at[1]; at += 2)
            at[1] = g_ascii_tolower(at[1]) == 'n' ? ' ' : at[1];
        r->take(mc_str_of_string(r->property), r->data);
    }
    r->is_folded = false;
    g_string_truncate(r->property, 0);
}

static void unfold(mc_rejoiner *r, mc_str line)
{
    bool goes_on = line.len && (*line.ptr == ' ' || *line.ptr == '\t');
    if (goes_on && r->property && r->property->len && r->property->len < MC_MAX_RECORD_SIZE) {
        mc_str_append(r->property, mc_str_skip(line, 1));
        r->is_folded = true;
        return;
    }
    give_property(r);
    if (line.len >= SHORTEST_FOLDED && starts_property(line))
        keep(&r->property, line);
}

/* A line of a table, from which its cells are taken one by one. */
typedef struct {
    mc_str rest, bar;
} cells;

/* `rest` is unknown if the line is no table's. */
static cells cells_of(mc_str line)
{
    if (!line.len || *line.ptr == '{')
        return (cells){0};
    bool is_boxed = memchr(line.ptr, *BOX_BAR, line.len) && mc_str_find(line, MC_STR(BOX_BAR));
    if (!is_boxed && !memchr(line.ptr, '|', line.len))
        return (cells){0};
    mc_str bar = is_boxed ? MC_STR(BOX_BAR) : MC_STR("|");
    if (mc_str_has_prefix(line, bar)) {
        line = mc_str_skip(line, bar.len);
        if (line.len >= bar.len && mc_str_equal(mc_str_skip(line, line.len - bar.len), bar))
            line.len -= bar.len;
    }
    return (cells){line, bar};
}

static bool next_cell(cells *c, mc_str *cell)
{
    if (!c->rest.ptr)
        return false;
    const char *end = mc_str_find(c->rest, c->bar);
    *cell = mc_str_between(c->rest.ptr, end ?: mc_str_end(c->rest));
    c->rest = end ? mc_str_between(end + c->bar.len, mc_str_end(c->rest)) : MC_STR_NONE;
    return true;
}

/* Only the first line of a row has something in every cell. In a table of one column, any line may
 * go on from the last. */
static bool continues_row(cells line)
{
    size_t count = 0;
    for (mc_str cell; next_cell(&line, &cell); count++) {
        if (!mc_str_trim(cell).len)
            return true;
    }
    return count == 1;
}

/* A cell has a space at either end, in place of which psql marks a wrapped line with a dot. */
static void add_cells(mc_rejoiner *r, cells line)
{
    r->columns = r->columns ?: g_array_new(FALSE, TRUE, sizeof(column));
    mc_str cell;
    for (guint i = 0; next_cell(&line, &cell); i++) {
        g_array_set_size(r->columns, MAX(r->columns->len, i + 1));
        column *c = &g_array_index(r->columns, column, i);
        if (!mc_str_trim(cell).len)
            continue;
        c->lines++;
        keep(&c->broken, cell);
        g_string_append_c(c->broken, ' ');
        cell = mc_str_skip(cell, *cell.ptr == ' ' || *cell.ptr == '.');
        cell.len -= cell.len && (mc_str_end(cell)[-1] == ' ' || mc_str_end(cell)[-1] == '.');
        keep(&c->wrapped, cell);
    }
}

static void end_row(const mc_rejoiner *r, bool gives)
{
    if (!r->columns || !r->columns->len)
        return;
    for (guint i = 0; i < r->columns->len; i++) {
        const column *c = &g_array_index(r->columns, column, i);
        if (!c->lines)
            continue;
        if (gives && c->lines > 1) {
            r->take(mc_str_of_string(c->broken), r->data);
            r->take(mc_str_of_string(c->wrapped), r->data);
        }
        g_string_free(c->broken, TRUE);
        g_string_free(c->wrapped, TRUE);
    }
    g_array_set_size(r->columns, 0);
}

static void follow_table(mc_rejoiner *r, mc_str line)
{
    cells own = cells_of(line);
    bool has_above = r->above && r->above->len;
    bool goes_on = (has_above || (r->columns && r->columns->len)) && continues_row(own) &&
                   r->row_size < MC_MAX_RECORD_SIZE;
    if (goes_on && has_above)
        add_cells(r, cells_of(mc_str_of_string(r->above)));
    if (has_above)
        g_string_truncate(r->above, 0);
    r->row_size = goes_on ? r->row_size + line.len : 0;
    if (goes_on) {
        add_cells(r, own);
        return;
    }
    end_row(r, true);
    if (own.rest.ptr)
        keep(&r->above, line);
}

void mc_rejoiner_add(mc_rejoiner *rejoiner, mc_str line)
{
    while (line.len && (mc_str_end(line)[-1] == '\n' || mc_str_end(line)[-1] == '\r'))
        line.len--;
    unfold(rejoiner, line);
    follow_table(rejoiner, line);
}

void mc_rejoiner_flush(mc_rejoiner *rejoiner)
{
    mc_rejoiner_add(rejoiner, MC_STR(""));
}

void mc_rejoiner_clear(mc_rejoiner *rejoiner)
{
    end_row(rejoiner, false);
    g_clear_pointer(&rejoiner->columns, g_array_unref);
    if (rejoiner->property)
        g_string_free(rejoiner->property, TRUE);
    if (rejoiner->above)
        g_string_free(rejoiner->above, TRUE);
}
