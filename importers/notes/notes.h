/* What the products that keep their memory in Markdown have in common. */
#pragma once
#include "importers/kit/markdown_store.h"

/* Whether the absolute path of `source` matches a regular expression. */
bool mc_notes_path_is(const mc_source *source, const char *pattern);

/* Whether a file is text, and named as a note or as a leftover copy of one. */
bool mc_notes_accept(const mc_source *source);

/* Claims the notes in the absolute `folder`, hidden ones too, and in `depth` levels below it. */
void mc_notes_claim(mc_store *store, const mc_source *source, const char *folder, int depth);
enum { MC_NOTES_ANY_DEPTH = 32 };

/* Reads one file of several, with its name as the container. Damage costs just that file. */
bool mc_notes_read(mc_reader *reader, const mc_file *file, mc_markdown_hook hook, void *data,
                   GError **error);

/* An mc_markdown_hook that takes the folders above the store's for the owner and the tenant. */
bool mc_notes_take_owner(mc_reader *reader, const mc_block *block, mc_record *record, void *data);

/* Whether `file` lies in the folder of `store`, and is no database that was attached to it. */
bool mc_notes_is_own(const mc_store *store, const mc_file *file);
/* Guards those files and their folders. */
void mc_notes_guard(const mc_store *store, mc_guards *guards);
