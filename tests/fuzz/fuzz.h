/* For libFuzzer targets. Each also asserts what must hold of any input that is accepted. */
#pragma once
#include "base/str.h"
#include "os/file.h"
#include "os/scratch.h"

#include <stdio.h>
#include <stdlib.h>

static void check(mc_str input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check((mc_str){(const char *)data, size});
    return 0;
}

static inline bool lies_in(mc_str part, mc_str whole)
{
    return part.ptr >= whole.ptr && mc_str_end(part) <= mc_str_end(whole);
}

/* Reads every byte, so that the sanitizer sees a string that has outlived its memory. */
static inline void touch(mc_str bytes)
{
    g_free(mc_str_dup(bytes));
}

static inline const char *scratch_folder(void)
{
    static mc_scratch *scratch;
    if (!scratch)
        scratch = mc_scratch_new(NULL, NULL);
    g_assert_nonnull(scratch);
    return scratch->path;
}

/* Returns the path of a file of that name and content in the scratch folder. */
static inline char *scratch_file(const char *name, mc_str content)
{
    char *path = g_build_filename(scratch_folder(), name, NULL);
    /* Some releases of GLib would leave the end of a longer file. */
    remove(path);
    g_assert_true(g_file_set_contents_full(path, content.ptr, (gssize)content.len,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static inline mc_draft *scratch_draft(void)
{
    g_autofree char *path = g_build_filename(scratch_folder(), "rewritten", NULL);
    mc_draft *draft = mc_draft_new(path, NULL);
    g_assert_nonnull(draft);
    return draft;
}
