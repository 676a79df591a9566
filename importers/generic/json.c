/* JSON Lines and JSON documents. */
#include "format/json.h"
#include "importers/generic/document.h"
#include "importers/generic/referrers.h"
#include "importers/generic/slots.h"

/* Lines without a brace that may stand above the first record, as a title. */
enum { MOST_TITLE_LINES = 3 };
enum { GRAPH_HEAD = 16384 };

typedef enum { NOT_JSON, DOCUMENT, LINES } layout;

static bool opens_json(mc_str text)
{
    mc_str next = mc_str_trim(mc_str_skip(text, 1));
    if (mc_str_has_prefix(text, MC_STR("{")))
        return !next.len || strchr("\"}", *next.ptr);
    return mc_str_has_prefix(text, MC_STR("[")) && (!next.len || strchr("\"{[]", *next.ptr)) &&
           !(next.len > 1 && *next.ptr == '[' && g_ascii_isalpha(next.ptr[1]));
}

/* As print() and pprint() write a list: the first thing in it that JSON lacks is Python's. */
static bool is_python(mc_str text)
{
    enum { LOOKED_AT = 4096 };
    g_autofree char *start = g_strndup(text.ptr, MIN(text.len, LOOKED_AT));
    return g_regex_match_simple("^(?:[\\s\\d\\[\\]{},:.eE+-]++|\"(?:[^\"\\\\\\n]++|\\\\.)*+\")*+(?:"
                                "b?'|\\(|(?:None|True|False)\\b)",
                                start, G_REGEX_RAW, 0);
}

static layout layout_of(const mc_source *source)
{
    mc_str text = mc_source_text(source), line;
    /* YAML in brackets may start as JSON does, and JSON is YAML. */
    if (!text.ptr || mc_file_has_extension(mc_source_file(source), "yaml yml"))
        return NOT_JSON;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_lines) lines = mc_lines_of(text);
    size_t filled = 0, whole = 0, opened = 0;
    bool first_is_whole = false;
    while (mc_lines_next(lines, &line, NULL, NULL)) {
        bool flush_left = !g_ascii_isspace(*line.ptr);
        if (!(line = mc_str_trim(line)).len)
            continue;
        bool parses = opens_json(line) && mc_json_parse(line, arena, NULL);
        first_is_whole |= parses && !filled;
        whole += parses && flush_left;
        opened += line.len > 1 && *line.ptr == '{' && flush_left;
        filled++;
        mc_arena_reset(arena);
    }
    const mc_file *file = mc_source_file(source);
    text = mc_str_trim(text);
    bool named = mc_file_has_extension(file, "jsonl ndjson jsonlines ldjson");
    if (!filled)
        return named ? LINES : mc_file_has_extension(file, "json") ? DOCUMENT : NOT_JSON;
    /* A note may start with "[ ]" or quote some JSON. */
    if (mc_file_has_extension(file, "md markdown") && whole < filled &&
        !mc_json_parse(text, arena, NULL))
        return NOT_JSON;
    bool listed = *text.ptr == '[' && opens_json(text) && !(first_is_whole && filled > 1);
    if (!listed && ((named && opened) || (first_is_whole && filled > 1) ||
                    (whole && filled > 1 && opened * 2 >= filled)))
        return LINES;
    return named || mc_file_has_extension(file, "json") || (opens_json(text) && !is_python(text))
               ? DOCUMENT
               : NOT_JSON;
}

bool mc_json_claims(const mc_source *source)
{
    return layout_of(source) != NOT_JSON;
}

static mc_bid jsonl_probe(const mc_source *source)
{
    return layout_of(source) == LINES ? MC_BID_FORMAT : MC_BID_NONE;
}

static mc_bid json_probe(const mc_source *source)
{
    return layout_of(source) == DOCUMENT ? MC_BID_FORMAT : MC_BID_NONE;
}

/* {"entities": [...], "relations": [...]}, as the MCP memory server gives its graph, and as some of
 * its forks keep it. */
static mc_bid graph_probe(const mc_source *source)
{
    mc_str text = mc_source_text(source);
    if (!mc_str_has_prefix(mc_str_trim(text), MC_STR("{")))
        return MC_BID_NONE;
    g_autofree char *head = g_strndup(text.ptr, MIN(text.len, GRAPH_HEAD));
    bool is_graph = g_regex_match_simple(
        "\"entities\":\\s*\\[\\s*(?:\\],\\s*\"relations\"|\\{[^{}]*\"entityType\")|"
        "\"relations\":\\s*\\[\\s*\\{[^{}]*\"relationType\"",
        head, G_REGEX_RAW, 0);
    return is_graph && layout_of(source) == DOCUMENT ? MC_BID_LIKELY : MC_BID_NONE;
}

typedef struct {
    mc_reader *reader;
    const mc_file *file;
    size_t values;
    mc_tally *references; /* or NULL */
} reading;

static void add_references(mc_tally *references, mc_str text, mc_arena *arena)
{
    g_auto(mc_salvage) salvage = mc_salvage_of(text);
    for (const mc_value *value; (value = mc_salvage_next(&salvage, arena)); mc_arena_reset(arena))
        mc_referrers_add(references, value, arena);
}

/* Whatever fails here, the read itself meets and reports. */
static mc_tally *references_in_lines(mc_reader *reader, const mc_file *file)
{
    mc_tally *references = mc_tally_new();
    g_autoptr(mc_lines) lines = mc_lines_open(file->location, NULL);
    for (mc_str line; lines && mc_lines_next(lines, &line, NULL, NULL);)
        add_references(references, line, reader->arena);
    return references;
}

/* `text` starts at `offset`; `line` is its number, or 0 for a whole document. */
static bool read_values(reading *r, mc_str text, uint64_t offset, size_t line, GError **error)
{
    g_auto(mc_salvage) salvage = mc_salvage_of(text);
    for (const mc_value *value; (value = mc_salvage_next(&salvage, r->reader->arena));) {
        bool alone = !line && value->raw.len == mc_str_trim(text).len;
        if (!mc_document_read(r->reader, r->file, r->references, value, r->values++,
                              offset + (uint64_t)(value->raw.ptr - text.ptr), alone, error))
            return false;
        mc_arena_reset(r->reader->arena);
    }
    mc_arena_reset(r->reader->arena);
    if (!salvage.damage)
        return true;
    const char *cause = salvage.cause ? salvage.cause->message : "not an object";
    offset += (uint64_t)(salvage.damage - text.ptr);
    if (line)
        mc_reader_problem(r->reader, "line %zu is damaged from offset %" G_GUINT64_FORMAT " (%s)",
                          line, offset, cause);
    else
        mc_store_problem(r->reader->store, r->values ? MC_STATUS_PARTIAL : MC_STATUS_UNREADABLE,
                         "damaged from offset %" G_GUINT64_FORMAT " (%s)", offset, cause);
    return true;
}

/* What is left of a record that was cut in two has quotes or braces; a title has none. */
static bool is_title(mc_str line)
{
    for (size_t i = 0; i < line.len; i++) {
        if (strchr("{}\"", line.ptr[i]))
            return false;
    }
    return true;
}

static bool jsonl_read(mc_reader *reader, GError **error)
{
    reading r = {reader, mc_store_first_file(reader->store), 0, NULL};
    g_autoptr(mc_tally) references = r.references =
        reader->store->wants_referrers ? references_in_lines(reader, r.file) : NULL;
    reader->rereadable = true;
    g_autoptr(mc_lines) lines = mc_lines_open(r.file->location, error);
    if (!lines)
        return false;
    g_autoptr(GError) failure = NULL;
    mc_str line;
    uint64_t offset;
    for (size_t number = 1, titles = 0; mc_lines_next(lines, &line, &offset, &failure); number++) {
        if (!r.values && titles < MOST_TITLE_LINES && mc_str_trim(line).len && is_title(line))
            titles++;
        else if (!read_values(&r, line, offset, number, error))
            return false;
    }
    return !failure || mc_reader_survive(reader, &failure);
}

static bool jsonl_salvage(mc_str line, bool leading, bool unread_too G_GNUC_UNUSED, GString *whole)
{
    if (leading && is_title(line))
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_auto(mc_salvage) salvage = mc_salvage_of(line);
    for (const mc_value *value; (value = mc_salvage_next(&salvage, arena));)
        g_string_append_c(mc_str_append(whole, value->raw), '\n');
    return salvage.damage;
}

static bool json_read(mc_reader *reader, GError **error)
{
    reading r = {reader, mc_store_first_file(reader->store), 0, NULL};
    reader->rereadable = true;
    g_autoptr(mc_textfile) file = mc_textfile_open(r.file->location, error);
    g_autoptr(mc_tally) references = r.references =
        file && reader->store->wants_referrers ? mc_tally_new() : NULL;
    if (references)
        add_references(references, file->text, reader->arena);
    return file && read_values(&r, file->text, 0, 0, error);
}

const mc_importer mc_importer_jsonl = {
    .name = "jsonl",
    .starts_blank = true,
    .probe = jsonl_probe,
    .read = jsonl_read,
    .salvage_line = jsonl_salvage,
    .apply = mc_document_apply,
    .find_saved = mc_slots_find_saved,
    .renumber = mc_slots_renumber,
    .replaces_file = true,
    .reword = mc_document_reword,
    .assign = mc_document_assign,
    .reindex = mc_text_reindex,
    .guard = mc_guard_files,
};

#define DOCUMENT_HOOKS                                                                             \
    .read = json_read, .apply = mc_document_apply, .replaces_file = true,                          \
    .reword = mc_document_reword, .assign = mc_document_assign, .reindex = mc_text_reindex,        \
    .find_saved = mc_slots_find_saved, .renumber = mc_slots_renumber, .guard = mc_guard_files

const mc_importer mc_importer_json = {.name = "json", .probe = json_probe, DOCUMENT_HOOKS};

const mc_importer mc_importer_graph_json = {
    .name = MC_FORMAT_GRAPH_JSON, .formerly = "json", .probe = graph_probe, DOCUMENT_HOOKS};
