#include "format/bson.h"
#include "format/mongo/row.h"
#include "tests/fuzz/tree_edit.h"

static void check(mc_str input)
{
    check_tree(input, mc_bson_parse, &mc_bson_format);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GString) document = g_string_new(NULL);
    const mc_value *row = mc_mongo_row(input, arena);
    g_assert_true(!row || mc_mongo_document(row, document));
}
