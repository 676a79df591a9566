#include "format/outline/outline.h"
#include "format/tree_file.h"
#include "store/leaves/units_private.h"
#include "store/peel.h"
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
    /* Its offset would change with each repair. */
    if (damage)
        mc_fail(failure, MC_ERROR_CORRUPT, "a part of it is damaged or cannot be read");
}

void mc_units_of_outline(const char *path, const mc_unit_sink *sink)
{
    g_autoptr(mc_textfile) file = mc_outline_open_file(path);
    g_autoptr(mc_outline) outline = file ? mc_outline_of(path, file->text) : NULL;
    g_autoptr(GString) place = g_string_new(NULL);
    for (guint i = 0; outline && i < outline->scalars->len; i++) {
        const mc_node *node = outline->scalars->pdata[i];
        mc_value member = {.name = node->name.len ? node->name : node->parent->name};
        mc_place_enter(g_string_truncate(place, 0), &(mc_value){.type = MC_VALUE_OBJECT}, &member);
        /* A value may be a wrapping, which its line as a whole is not. */
        if (!mc_str_equal(node->value, node->inner) || mc_str_find(node->value, MC_STR("\n")) ||
            mc_may_peel(&(mc_value){.type = MC_VALUE_STRING, .text = node->value}))
            mc_units_offer_bytes(sink, MC_UNIT_VALUE, mc_str_of_string(place), node->value);
    }
    if (outline && outline->lacks_entity)
        mc_units_offer_bytes(sink, MC_UNIT_DAMAGE, MC_STR(""), MC_STR(MC_LACKS_ENTITY));
}
