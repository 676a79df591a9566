/* The importers of text files and logs. The first byte chooses the file's name. */
#include "tests/fuzz/estate.h"

static void check(mc_str input)
{
    static const char *const names[] = {"store", "a.csv", "CLAUDE.md", "docstore.json"};
    if (input.len > 0)
        read_as_store(names[(guchar)input.ptr[0] % G_N_ELEMENTS(names)], mc_str_skip(input, 1));
}
