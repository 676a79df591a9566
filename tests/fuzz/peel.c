#include "store/peel.h"
#include "store/rewrite.h"
#include "tests/fuzz/fuzz.h"

static mc_str shorten(mc_str text, mc_arena *arena G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    const char *space = text.len ? memrchr(text.ptr, ' ', text.len) : NULL;
    return space ? mc_str_between(text.ptr, space) : MC_STR_NONE;
}

static void check(mc_str input)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value values[] = {{.type = MC_VALUE_BYTES, .text = input},
                               {.type = MC_VALUE_STRING, .text = input}};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        touch(mc_peel_prose(&values[i], arena));
        touch(mc_rewrite(&(mc_rewriter){.change = shorten}, &values[i], arena).bytes);
    }
}
