/* Markdown and plain text, cut into blocks that tile it: only blank lines and rules are in none,
 * so no text can hide between them. */
#pragma once
#include "base/arena.h"

typedef enum {
    MC_BLOCK_ITEM, /* without the items and later paragraphs nested in it */
    MC_BLOCK_PARAGRAPH,
    MC_BLOCK_HEADING,
    MC_BLOCK_VERBATIM,     /* code or HTML */
    MC_BLOCK_ROW,          /* of a table */
    MC_BLOCK_FRONT_MATTER, /* one `name: value`, with its indented lines */
} mc_block_type;

typedef struct {
    mc_block_type type;
    mc_str span; /* whole lines, without the last one's ending */
    mc_str body; /* the end of `span`, after any bullet, quote mark, hashes or name */
    mc_str name; /* in front matter */
} mc_block;

/* Of mc_block, pointing into `text`. In `plain` text, a line that does not run on from the one
 * before is a paragraph of its own. */
GArray *mc_markdown_blocks(mc_str text, bool plain);

/* Whether `block` is an item, and `next`, which follows it, is nested in it. */
bool mc_block_holds(const mc_block *block, const mc_block *next);

/* The body, its lines joined by line feeds and, unless verbatim, without their indentation. */
mc_str mc_block_text(const mc_block *block, mc_arena *arena);

/* The same, but a value of front matter is without its quotes. */
mc_str mc_block_record_text(const mc_block *block, mc_arena *arena);
