#include "format/jsonb.h"
#include "tests/fuzz/tree_edit.h"

static void check(mc_str input)
{
    check_tree(input, mc_jsonb_parse, &mc_jsonb_format);
}
