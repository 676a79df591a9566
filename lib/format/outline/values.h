/* What the trees of YAML and XML (format/tree_file.h) share. A comment is a string without a name,
 * among the children of what is around it. */
#pragma once
#include "format/outline/outline.h"
#include "format/tree_file.h"

typedef struct {
    mc_value value;
    mc_str lead;
    mc_str written; /* of a scalar or comment: what a new text takes the place of */
    char style;     /* as in mc_node */
    bool is_comment, is_fixed;
    bool is_flow; /* a list or map in brackets, or a scalar within one */
} mc_outline_value;

static inline mc_outline_value *mc_outline_value_of(const mc_value *value)
{
    return (mc_outline_value *)value;
}

/* An outline on its way to values. */
typedef struct {
    mc_outline *outline;
    mc_arena *arena;
    guint comments; /* how many have been passed */
} mc_conversion;

mc_outline_value *mc_outline_value_new(mc_arena *arena, mc_value_type type, mc_str bytes);
/* A string, or a number if it may be one and reads so. `text` is copied. */
mc_outline_value *mc_outline_value_scalar(mc_arena *arena, mc_str bytes, mc_str text,
                                          bool may_be_number);
/* The next comment, if it starts before `end`; or unknown. */
mc_str mc_conversion_comment(mc_conversion *c, const char *end);

/* Hooks of mc_tree_syntax. */
mc_str mc_outline_value_lead(const mc_value *root, const mc_value *value, bool is_top);
bool mc_outline_value_is_fixed(const mc_value *value);
bool mc_outline_value_is_comment(const mc_value *value);

/* For mc_tree_syntax.edit . `write` appends what is to stand for a node's `written`. */
void mc_outline_values_edit(mc_str bytes, GHashTable *edits,
                            void (*write)(const mc_outline_value *, mc_str, GString *),
                            GString *out);

/* The white space that ends at `place`, within `text`. */
mc_str mc_space_before(mc_str text, const char *place);
/* As the first line of the file ends. */
const char *mc_newline_of(const mc_value *root);
/* A text of all three, into which `*bytes` are moved. */
mc_str mc_part_within(mc_str before, mc_str *bytes, const char *after, mc_arena *arena);
