/* Markdown, and any other text. */
#include "format/outline/outline.h"
#include "importers/kit/markdown_store.h"
#include "store/leaves/layer.h"

static bool is_named_prose(const mc_file *file)
{
    return mc_file_has_extension(file, "md markdown mdx mdc txt text");
}

/* A few random bytes may lack control characters, and so may CBOR or a pickle of long texts. */
static bool is_binary(mc_str text)
{
    enum { SHORT = 256 };
    if (g_utf8_validate_len(text.ptr, text.len, NULL))
        return false;
    size_t high = 0;
    for (size_t i = 0; text.len < SHORT && i < text.len; i++)
        high += (uint8_t)text.ptr[i] >= 0x80;
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_layer layer;
    return (high * 5 > text.len && text.ptr[text.len - 1] != '\n') ||
           (mc_layer_open(text, 0, arena, &layer) && layer.tree && !layer.is_plain);
}

static mc_bid markdown_probe(const mc_source *source)
{
    mc_str text = mc_source_text(source);
    return text.ptr && (is_named_prose(mc_source_file(source)) || !is_binary(text)) ? MC_BID_TEXT
                                                                                    : MC_BID_NONE;
}

static bool is_armoured(const mc_file *file)
{
    g_autoptr(mc_lines) lines = mc_lines_open(file->location, NULL);
    mc_str line;
    return lines && mc_lines_next(lines, &line, NULL, NULL) &&
           (mc_str_has_prefix(line, MC_STR("-----BEGIN PGP MESSAGE-----")) ||
            mc_str_has_prefix(line, MC_STR("-----BEGIN AGE ENCRYPTED FILE-----")) ||
            mc_str_has_prefix(line, MC_STR("age-encryption.org/")) ||
            mc_str_has_prefix(line, MC_STR("$ANSIBLE_VAULT;")) ||
            mc_str_has_prefix(line, MC_STR("U2FsdGVkX1")));
}

static bool mark_lines(mc_reader *reader G_GNUC_UNUSED, const mc_block *block G_GNUC_UNUSED,
                       mc_record *record, void *data G_GNUC_UNUSED)
{
    return record->is_lines = true;
}

static bool markdown_read(mc_reader *reader, GError **error)
{
    const mc_file *file = mc_store_first_file(reader->store);
    if (is_armoured(file))
        return mc_fail(error, MC_ERROR_CORRUPT, "it is encrypted");
    const char *syntax = is_named_prose(file) ? NULL : mc_outline_cut_short(file->location);
    if (syntax)
        mc_reader_problem(reader, "the %s is cut short", syntax);
    return mc_markdown_read_file(reader, file, MC_STR(""), is_named_prose(file) ? NULL : mark_lines,
                                 NULL, error);
}

const mc_importer mc_importer_markdown = {
    .name = "markdown",
    .starts_blank = true,
    .probe = markdown_probe,
    .read = markdown_read,
    .apply = mc_markdown_apply,
    .replaces_file = true,
    MC_MARKDOWN_SPLITS,
    .reword = mc_markdown_reword,
    .reindex = mc_text_reindex,
    .guard = mc_guard_files,
};
