#include "format/bson.h"
#include "tests/fuzz/tree_edit.h"

static void check(mc_str input)
{
    check_tree(input, mc_bson_parse, &mc_bson_format);
}
