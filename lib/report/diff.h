/* One change of a store, as `diff` and `watch` show it. See mc_diff_visitor for the two records. */
#pragma once
#include "archive/list/matcher.h"
#include "store/authors.h"

typedef enum {
    MC_DIFF_ADDED,
    MC_DIFF_REMOVED,
    MC_DIFF_CHANGED,
    MC_DIFF_FILE,
    MC_DIFF_KINDS
} mc_diff_kind;

mc_diff_kind mc_diff_kind_of(const mc_record *before, const mc_record *after);

typedef struct {
    const mc_list_matcher *matcher; /* of what to conceal; may be NULL */
    mc_authors *authors;            /* may be NULL, and then no session is named */
    size_t width;                   /* in cells; SIZE_MAX if there is no terminal */
    bool color;
} mc_diff_view;

/* Whole lines, escaped. */
void mc_diff_entry_text(GString *out, const mc_record *before, const mc_record *after,
                        const mc_diff_view *view);
/* Appends its members to an open JSON object. Those of an added or removed record are its own. */
void mc_diff_entry_json(GString *out, const mc_record *before, const mc_record *after,
                        const mc_diff_view *view);
