/* One change to one store. */
#pragma once
#include "store/record.h"

/* No `after` removes, no `before` inserts, and both replace; swapping the two reverses the edit.
 * Both carry `native`. A record's copies come as edits of their own, so an importer never removes
 * more than `before->native` can put back. */
typedef struct {
    const mc_record *before, *after;
} mc_edit;

/* The record that says which file, container and key an edit is about. */
static inline const mc_record *mc_edit_subject(const mc_edit *edit)
{
    return edit->before ? edit->before : edit->after;
}

/* Whether it leaves the record in place with another text. */
static inline bool mc_edit_rewords(const mc_edit *edit)
{
    return edit->before && edit->after && !mc_str_equal(edit->before->text, edit->after->text);
}
