/* Changes the texts within a value, at any depth of wrapping, and wraps each again as it was found.
 *
 * A text that is left empty leaves its list, unless the list is a tuple: one of mixed types, within
 * another list, or in a pickle. Anywhere else it stays as an empty string, since its program may
 * need the member. A member whose name is left empty is named by a digest of that name. */
#pragma once
#include "format/value.h"

typedef struct mc_rewriter {
    /* What a text or a member's name is to become, or unknown if it stays. */
    mc_str (*change)(mc_str text, mc_arena *arena, void *data);
    void *data;
    const char *refused; /* becomes the kind of a wrapping that could not be put on again */
} mc_rewriter;

typedef struct {
    mc_str bytes;  /* unknown if nothing has changed */
    bool is_empty; /* it was one text, of which nothing is left */
} mc_rewritten;

/* `value` is a string or bytes. What lies beyond the limits of store/peel.h is left alone. */
mc_rewritten mc_rewrite(mc_rewriter *rewriter, const mc_value *value, mc_arena *arena);
