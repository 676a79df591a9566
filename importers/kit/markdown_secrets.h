/* The secrets that a block of Markdown or text does not show by itself: its label is the name in
 * front matter or the heading of its column, or it is some lines of a private key. */
#pragma once
#include "format/markdown.h"
#include "store/record.h"

/* Start with only `text` set, to that of the file. */
typedef struct {
    mc_str text;
    size_t searched;
    mc_str key; /* the next private key */
    uint64_t key_hash;
    mc_str header; /* the first row of the table that is open */
} mc_markdown_secrets;

/* Sets `secrets` and `private_key`. Call it for each block in turn. */
void mc_markdown_secrets_take(mc_markdown_secrets *file, const mc_block *block, mc_record *record,
                              mc_arena *arena);
