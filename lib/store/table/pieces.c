#include "store/table/pieces.h"
#include "store/fields.h"

void mc_pieces_clear(mc_pieces *pieces)
{
    if (!pieces->key)
        return;
    g_string_free(pieces->key, TRUE);
    g_string_free(pieces->strings, TRUE);
}

static void gather_strings(const mc_value *value, GString *out)
{
    if (value->type == MC_VALUE_STRING)
        g_string_append_c(mc_str_append(out, value->text), '\0');
    mc_value_each (child, value)
        gather_strings(child, out);
}

static bool take_parent(const mc_row *row, void *strings, GError **error G_GNUC_UNUSED)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_value_each (cell, row->cells)
        gather_strings(mc_fields_open(cell, arena), strings);
    return true;
}

bool mc_pieces_has(mc_pieces *pieces, mc_database *database, const mc_table_link *link,
                   const mc_row *row, mc_str key, mc_str text)
{
    if (!pieces->key)
        *pieces = (mc_pieces){.key = g_string_new(NULL), .strings = g_string_new(NULL)};
    if (pieces->link != link || !mc_str_equal(key, mc_str_of_string(pieces->key))) {
        pieces->link = link;
        pieces->at = 0;
        mc_str_append(g_string_truncate(pieces->key, 0), key);
        mc_row_index index = {
            .table = link->parent, .columns = link->parent_columns, .for_each_row = true};
        mc_database_find(database, &index, row->cells, link->columns, take_parent,
                         g_string_truncate(pieces->strings, 0), NULL);
    }
    mc_str all = mc_str_of_string(pieces->strings), piece = mc_str_trim(text);
    const char *found = mc_str_find(mc_str_skip(all, pieces->at), piece) ?: mc_str_find(all, piece);
    if (found)
        pieces->at = (size_t)(found - all.ptr);
    return found;
}
