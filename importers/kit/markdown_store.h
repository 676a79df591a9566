/* Ready parts for importers whose stores are Markdown or plain-text files. A record is a block,
 * or an entry where the file has those (importers/kit/entries.h), and its `native` is its lines. */
#pragma once
#include "format/markdown.h"
#include "importers/kit/text_store.h"

/* Lets a product adjust a record before it is emitted; false leaves it out. The record has the
 * fields of the file's front matter. */
typedef bool (*mc_markdown_hook)(mc_reader *reader, const mc_block *block, mc_record *record,
                                 void *data);

/* Emits the blocks of `file`, but for short headings and front matter without prose.
 * `hook` may be NULL. */
bool mc_markdown_read_file(mc_reader *reader, const mc_file *file, mc_str container,
                           mc_markdown_hook hook, void *data, GError **error);

/* The same for a file that is never read as entries, and whose text is at hand. */
bool mc_markdown_read_blocks(mc_reader *reader, const mc_file *file, mc_str text, mc_str container,
                             mc_markdown_hook hook, void *data, GError **error);

/* How many blocks of `text` are records, front matter apart. */
size_t mc_markdown_count(mc_str text);

/* The mc_record of each block of `text`, in `container`, and otherwise like `whole`. */
GPtrArray *mc_markdown_split(const mc_record *whole, mc_str text, mc_str container);

/* Appends `text`, whose blocks the edits are of, with them made. */
bool mc_markdown_edit_text(mc_str text, const mc_edit *edits, size_t count, GString *out,
                           GError **error);

/* Edits the file at `location`, which is made if it is missing. */
bool mc_markdown_apply_file(const char *location, const mc_edit *edits, size_t count,
                            GError **error);

/* Ready hooks of an mc_importer. `apply` goes by each record's `file`. */
bool mc_markdown_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error);
bool mc_markdown_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                        GError **error);
bool mc_markdown_find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                            GError **error);
GPtrArray *mc_markdown_parts(const mc_record *whole, bool in_parts);

#define MC_MARKDOWN_SPLITS .find_saved = mc_markdown_find_saved, .parts = mc_markdown_parts
