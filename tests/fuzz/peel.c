#include "store/peel.h"
#include "tests/fuzz/fuzz.h"

static void check(mc_str input)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    touch(mc_peel_prose(&(mc_value){.type = MC_VALUE_BYTES, .text = input}, arena));
    touch(mc_peel_prose(&(mc_value){.type = MC_VALUE_STRING, .text = input}, arena));
}
