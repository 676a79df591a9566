#include "format/cbor.h"
#include "tests/fuzz/tree_edit.h"

static void check(mc_str input)
{
    check_tree(input, mc_cbor_parse, &mc_cbor_format);
}
