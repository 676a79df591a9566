/* The importers of databases, dumps and what products keep inside them. */
#include "tests/fuzz/estate.h"

static void check(mc_str input)
{
    read_as_store("store", input);
}
