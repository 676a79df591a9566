#include "format/csv.h"
#include "format/json.h"
#include "format/wrapping.h"
#include "store/leaves/units_private.h"

/* JSON that is larger is taken member by member, so that a small change concerns small units. */
enum { LARGEST_UNIT = 4096 };

void mc_units_offer_tree(const mc_unit_sink *sink, const mc_value *value, GString *place)
{
    if (sink->wants_whole || value->raw.len <= LARGEST_UNIT || !value->first ||
        (value->type == MC_VALUE_ARRAY && value->first->type >= MC_VALUE_INTEGER &&
         value->first->type <= MC_VALUE_NUMBER)) {
        mc_units_offer(sink, MC_UNIT_VALUE, mc_str_of_string(place), value);
        return;
    }
    gsize outer = place->len;
    mc_value_each (child, value) {
        if (value->type == MC_VALUE_OBJECT) {
            mc_value member = {.name = child->name};
            mc_units_offer(sink, MC_UNIT_VALUE, mc_str_of_string(place),
                           &(mc_value){.type = MC_VALUE_OBJECT, .count = 1, .first = &member});
        }
        mc_place_enter(place, value, child);
        mc_units_offer_tree(sink, child, place);
        g_string_truncate(place, outer);
    }
}

/* The objects and lists that `text` is a run of, as mongoexport --pretty and two writers at once
 * leave them; NULL if it holds anything else. */
static const mc_value *parse_run(mc_str text, mc_arena *arena)
{
    mc_value *run = mc_value_new(arena, MC_VALUE_ARRAY);
    for (text = mc_str_trim(text); text.len;) {
        mc_value *value = mc_json_parse_first(text, arena, NULL, NULL);
        if (!value || value->type < MC_VALUE_ARRAY)
            return NULL;
        mc_value_add(run, MC_STR_NONE, value);
        text = mc_str_trim(mc_str_skip(text, value->raw.len));
        text = mc_str_trim(mc_str_skip(text, mc_str_has_prefix(text, MC_STR(","))));
    }
    return run->first ? run : NULL;
}

static bool offer_run(const mc_unit_sink *sink, mc_str text, bool is_file)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *run = parse_run(text, arena);
    /* An empty document gives the one leaf which says that the file parses. */
    if (run && is_file)
        mc_units_offer_bytes(sink, MC_UNIT_VALUE, MC_STR(""), MC_STR("{}"));
    g_autoptr(GString) place = g_string_new(NULL);
    mc_value_each (value, run) {
        if (is_file)
            mc_units_offer_tree(sink, value, place);
        else
            mc_units_offer_bytes(sink, MC_UNIT_VALUE, MC_STR(""), value->raw);
    }
    return run;
}

static void offer_lines(const mc_unit_sink *sink, mc_lines *taken, GError **failure)
{
    g_autoptr(mc_lines) lines = taken;
    for (mc_str line; lines && mc_lines_next(lines, &line, NULL, failure);) {
        bool may_be_run = *line.ptr == '{' && mc_str_find(line, MC_STR("}{"));
        if (!may_be_run || !offer_run(sink, line, false))
            mc_units_offer_line(sink, line);
    }
}

/* The first that the text has. A wrong guess only makes for coarser places. */
static char separator_of(const char *path, mc_str text)
{
    static const char *const endings[] = {".csv", ".tsv", ".tab", ".psv"};
    g_autofree char *name = g_ascii_strdown(path, -1);
    bool named = false;
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        named |= g_str_has_suffix(name, endings[i]);
    for (size_t i = 0; named && i < text.len; i++) {
        if (text.ptr[i] && strchr(",;\t|", text.ptr[i]))
            return text.ptr[i];
    }
    return '\0';
}

static void offer_rows(const mc_unit_sink *sink, mc_lines *lines, char separator, GError **failure)
{
    g_autoptr(mc_csv) csv = lines ? mc_csv_new(lines, separator) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (mc_csv_row row; csv && mc_csv_next(csv, &row, failure);) {
        bool is_header = !names->len && mc_value_str(mc_value_at(row.cells, 1)).len &&
                         mc_csv_may_be_header(row.cells);
        guint column = 0;
        row.cells->type = MC_VALUE_OBJECT;
        for (mc_value *cell = row.cells->first; cell; cell = cell->next, column++) {
            if (is_header)
                g_ptr_array_add(names, g_strndup(cell->text.ptr ?: "", cell->text.len));
            cell->name = column < names->len ? mc_str_of(names->pdata[column]) : MC_STR("[]");
        }
        mc_units_offer(sink, MC_UNIT_ROW, MC_STR(""), row.cells);
        if (row.unclosed)
            mc_units_offer_bytes(sink, MC_UNIT_FLAW, MC_STR(""), MC_STR("a quote is not closed"));
    }
}

/* As base64 and xxd write it. */
static bool is_folded_encoding(mc_str head)
{
    enum { SHORTEST_LINE = 60 };
    mc_str first = MC_STR_NONE, second;
    mc_str_next(&head, '\n', &first);
    return first.len >= SHORTEST_LINE && !memchr(first.ptr, ' ', first.len) &&
           mc_str_next(&head, '\n', &second) && second.len &&
           (mc_base64_may_be(first) || mc_hex_may_be(first));
}

/* JSON Lines are streamed. Only a document's first line, if it has others, is no whole value. */
static bool may_be_document(const char *path, mc_str head)
{
    if (!head.len || !strchr("{[", head.ptr[0]))
        return false;
    g_autoptr(mc_lines) lines = mc_lines_open(path, NULL);
    g_autoptr(mc_arena) arena = mc_arena_new();
    bool has_value = false;
    for (mc_str line; lines && mc_lines_next(lines, &line, NULL, NULL);) {
        if (!mc_str_trim(line).len)
            continue;
        if (has_value)
            return false;
        if (!(has_value = mc_json_parse(line, arena, NULL)))
            break;
    }
    return true;
}

static void offer_whole(mc_str text, const mc_unit_sink *sink, GError **failure)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (offer_run(sink, text, true))
        return;
    if (is_folded_encoding(text) && mc_base64_unwrap(mc_str_trim(text), arena).ptr)
        mc_units_offer_bytes(sink, MC_UNIT_VALUE, MC_STR(""), mc_str_trim(text));
    else
        offer_lines(sink, mc_lines_of(text), failure);
}

void mc_units_of_text(const char *path, mc_str head, const mc_unit_sink *sink, GError **failure)
{
    char separator = separator_of(path, head);
    bool is_whole =
        !separator && (is_folded_encoding(head) || may_be_document(path, mc_str_trim(head)));
    g_autoptr(mc_textfile) file = is_whole ? mc_textfile_open(path, NULL) : NULL;
    if (file)
        offer_whole(file->text, sink, failure);
    else if (separator)
        offer_rows(sink, mc_lines_open(path, failure), separator, failure);
    else
        offer_lines(sink, mc_lines_open(path, failure), failure);
}
