/* What memcase itself stores: record lines, keys, signatures and exported lists. The first byte
 * chooses which. */
#include "archive/ledger/record_line.h"
#include "archive/list/list.h"
#include "tests/fuzz/fuzz.h"

static void read_line(mc_str input)
{
    g_autoptr(mc_store) store = mc_store_new("a/memory.db", "a/memory.db", "sqlite");
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_line line = {.binary = input};
    mc_record record;
    if (mc_str_next(&line.binary, '\n', &line.json) &&
        mc_record_line_get(&line, store, MC_WANT_VECTOR | MC_WANT_NATIVE, arena, &record, NULL))
        mc_record_free(mc_record_copy(&record));
}

static void read_key(mc_str input)
{
    g_autofree char *path = scratch_file("key", input);
    mc_public_key signer;
    mc_key_free(mc_key_load(path, NULL));
    mc_public_key_read(path, &signer, NULL);
    mc_signature_check(input, MC_NAMESPACE_LIST, MC_STR("message"), &signer, NULL);
}

/* Anyone can sign a list, so this signs the body afresh. A NUL parts it from the trailer. */
static void read_list(mc_str input)
{
    static mc_key *key;
    mc_str body = MC_STR("");
    key = key ?: mc_key_generate();
    mc_str_next(&input, '\0', &body);
    g_autofree char *signature = mc_key_sign(key, MC_NAMESPACE_LIST, body);
    g_autoptr(GString) file = mc_str_append(g_string_new(NULL), body);
    mc_str_append(g_string_append(file, signature), input);

    g_autofree char *path = scratch_file("list", mc_str_of_string(file));
    g_autoptr(mc_list) list = mc_list_read(path, NULL, NULL);
    if (list)
        g_string_free(mc_list_export(list, key, true), TRUE);
}

static void check(mc_str input)
{
    static void (*const readers[])(mc_str) = {read_line, read_key, read_list};
    if (input.len > 0)
        readers[(guchar)input.ptr[0] % G_N_ELEMENTS(readers)](mc_str_skip(input, 1));
}
