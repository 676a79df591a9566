/* Edits of a record that is some lines of YAML, TOML, XML or front matter. They change its values,
 * and keep the keys, indentation, quotes and tags around them. The file is read, never written. */
#pragma once
#include "store/record.h"
#include "store/rewrite.h"

/* What the record becomes. Both are empty if nothing is left, and unknown if nothing is done. */
typedef struct {
    mc_str native, text;
} mc_outlined;

/* How many values the record has a part of; 0 if it lies in no such file, or in one that does not
 * parse. */
size_t mc_outlined_count(const mc_record *record);

/* Changes each value. One that is left empty takes its lines along if they hold nothing else. */
mc_outlined mc_outlined_rewrite(const mc_record *record, mc_rewriter *rewriter, mc_arena *arena);

/* Puts `text` in place of the record's one text. Does nothing if it has several, or part of one. */
mc_outlined mc_outlined_replace(const mc_record *record, mc_str text, mc_arena *arena);
