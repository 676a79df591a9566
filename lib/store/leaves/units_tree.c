#include "format/textfile.h"
#include "format/tree_file.h"
#include "store/leaves/units_private.h"
#include "store/prose.h"

/* With `wordy`, only prose will do. */
static bool shows_text(const mc_value *value, bool wordy)
{
    enum { TELLING = 4 };
    mc_value_each (child, value) {
        if ((!wordy && child->name.len >= TELLING && mc_is_printable(child->name)) ||
            shows_text(child, wordy))
            return true;
    }
    return value->text.len >= 2 * TELLING && mc_is_printable(value->text) &&
           (!wordy || mc_is_prose(value->text));
}

bool mc_units_are_msgpack(const char *path, mc_str head)
{
    struct stat info;
    /* Text may end within a character. */
    const char *end;
    g_utf8_validate_len(head.ptr, head.len, &end);
    if (!head.len || (head.len > 4 && mc_str_end(head) - end < 4) || mc_text_encoding(head) ||
        stat(path, &info) < 0 || !mc_msgpack_may_be_file(head, (uint64_t)info.st_size))
        return false;
    g_autoptr(mc_textfile) file = mc_textfile_open(path, NULL);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GError) damage = NULL;
    const mc_value *root = file ? mc_msgpack_syntax.parse(file->text, arena, &damage) : NULL;
    if (!root || !root->first)
        return false;
    if (damage)
        return root->first->first && shows_text(root->first, true);
    /* What has lost its last record is one empty list or map. */
    return shows_text(root, false) || (info.st_size == 1 && root->first->type >= MC_VALUE_ARRAY) ||
           g_regex_match_simple("\\.(msgpack|mpack|mpk|msgp)$", path,
                                G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

void mc_units_of_tree(const char *path, const mc_tree_syntax *syntax, const mc_unit_sink *sink,
                      GError **failure)
{
    g_autoptr(mc_textfile) file = mc_textfile_open(path, failure);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) place = g_string_new(NULL);
    g_autoptr(GError) damage = NULL;
    const mc_value *root = file ? syntax->parse(file->text, arena, &damage) : NULL;
    mc_value_each (record, root)
        mc_units_offer_tree(sink, record, place);
    mc_str rest =
        file && sink->wants_lines && syntax != &mc_msgpack_syntax ? file->text : MC_STR_NONE;
    for (mc_str line; rest.len && mc_str_next(&rest, '\n', &line);)
        mc_units_offer_bytes(sink, MC_UNIT_SHADOW, MC_STR(""), mc_str_trim(line));
    /* Its offset would change with each repair. */
    if (damage)
        mc_fail(failure, MC_ERROR_CORRUPT, "a part of it is damaged or cannot be read");
}
