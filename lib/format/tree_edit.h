/* Changing the strings of a binary tree, whose containers state their size or count. All bytes that
 * need not change are kept. Each node must have its `raw` bytes, and each child its `key`. */
#pragma once
#include "format/value.h"

typedef struct {
    mc_str text, name; /* the new ones; unknown stays as it is */
    bool goes;         /* for an item of an array */
} mc_node_edit;

/* How one format spells things. Each appends what stands for `old`, or returns false if that cannot
 * be changed safely. */
typedef struct {
    bool (*put_string)(GString *out, const mc_value *old, mc_str text);
    bool (*put_container)(GString *out, const mc_value *old, size_t count, mc_str children);
    /* What goes before a child's value. `name` is unknown in an array. */
    bool (*put_label)(GString *out, const mc_value *old, mc_str name, size_t index);
} mc_tree_format;

/* Appends `root` with `edits`, which maps nodes to mc_node_edit, made. */
bool mc_tree_write(GString *out, const mc_tree_format *format, const mc_value *root,
                   GHashTable *edits);
