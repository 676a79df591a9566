/* YAML, XML and msgpack files. Their records are found as those of JSON are. */
#include "importers/generic/tree.h"
#include "format/outline/outline.h"
#include "importers/generic/document.h"
#include "importers/generic/slots.h"
#include "importers/kit/markdown_store.h"
#include "store/leaves/units.h"

static bool has_known_encoding(mc_str text)
{
    mc_str declaration = {text.ptr, MIN(text.len, 100)};
    return g_utf8_validate_len(text.ptr, text.len, NULL) ||
           mc_str_find(declaration, MC_STR("8859-1\"")) ||
           mc_str_find(declaration, MC_STR("8859-1'"));
}

/* What does not parse, as a template does not, is left to be read as plain text. */
static mc_bid probe(const mc_source *source, mc_syntax syntax)
{
    const char *path = mc_source_file(source)->location;
    mc_str head = mc_source_text(source);
    if (!head.ptr || mc_syntax_of_file(path, head) != syntax)
        return MC_BID_NONE;
    g_autoptr(mc_textfile) file = mc_textfile_open(path, NULL);
    g_autoptr(mc_outline) outline =
        file && has_known_encoding(file->text) ? mc_outline_parse(syntax, file->text, false) : NULL;
    bool is_empty = outline && outline->parses && !outline->root->first;
    return is_empty || mc_outline_has_structure(outline) ? MC_BID_FORMAT : MC_BID_NONE;
}

static mc_bid yaml_probe(const mc_source *source)
{
    return probe(source, MC_SYNTAX_YAML);
}

static mc_bid xml_probe(const mc_source *source)
{
    return probe(source, MC_SYNTAX_XML);
}

static mc_bid msgpack_probe(const mc_source *source)
{
    return mc_units_are_msgpack(mc_source_file(source)->location, mc_source_head(source))
               ? MC_BID_FORMAT
               : MC_BID_NONE;
}

bool mc_tree_claims(const mc_source *source)
{
    return yaml_probe(source) || xml_probe(source) || msgpack_probe(source);
}

static bool read_tree(mc_reader *reader, GError **error)
{
    const mc_file *file = mc_store_first_file(reader->store);
    g_autoptr(mc_textfile) source = mc_textfile_open(file->location, error);
    if (!source)
        return false;
    const mc_tree_syntax *syntax = mc_tree_syntax_named(reader->store->format);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GError) damage = NULL;
    const mc_value *root = syntax->parse(source->text, arena, &damage);
    if (damage)
        mc_store_problem(reader->store, root ? MC_STATUS_PARTIAL : MC_STATUS_UNREADABLE, "%s",
                         damage->message);
    reader->rereadable = true;
    return !root || mc_document_read_tree(reader, file, syntax, root, error);
}

static bool edit_values(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    return mc_tree_apply(mc_tree_syntax_named(store->format), store, edits, count, error);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    for (size_t i = 0; i < count; i++)
        g_array_append_val(
            mc_tree_native_is_lines(mc_edit_subject(&edits[i])->native) ? lines : values, edits[i]);
    if (values->len &&
        !mc_slots_apply(store, (mc_edit *)(void *)values->data, values->len, edit_values, error))
        return false;
    return !lines->len ||
           mc_markdown_apply(store, (mc_edit *)(void *)lines->data, lines->len, error);
}

static bool find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                       GError **error)
{
    return mc_slots_find_saved(store, records, sink, data, error) &&
           mc_markdown_find_saved(store, records, sink, data, error);
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    return mc_tree_reword(mc_tree_syntax_named(record->store->format), record, text, vector, native,
                          error);
}

/* A member's name is one of its leaves. */
static const mc_value *open_native(const mc_record *record, mc_arena *arena)
{
    const mc_value *value =
        mc_tree_open_native(mc_tree_syntax_named(record->store->format), record, arena);
    if (!value)
        return mc_value_new_string(arena, record->native);
    mc_value *around = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_share(around, value->name, value, arena);
    return around;
}

#define TREE_HOOKS                                                                                 \
    .read = read_tree, .apply = apply, .replaces_file = true, .reword = reword,                    \
    .open_native = open_native, .renumber = mc_slots_renumber, .reindex = mc_text_reindex,         \
    .guard = mc_guard_files

const mc_importer mc_importer_yaml = {.name = "yaml",
                                      .probe = yaml_probe,
                                      .starts_blank = true,
                                      .find_saved = find_saved,
                                      TREE_HOOKS};

const mc_importer mc_importer_xml = {
    .name = "xml", .probe = xml_probe, .find_saved = find_saved, TREE_HOOKS};

const mc_importer mc_importer_msgpack = {.name = "msgpack",
                                         .probe = msgpack_probe,
                                         .starts_blank = true,
                                         .find_saved = mc_slots_find_saved,
                                         TREE_HOOKS};
