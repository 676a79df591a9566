/* A dump is the backup of a server's store. It is streamed, and never gains a record.
 */
#pragma once
#include "os/file.h"
#include "store/importer.h"

#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Opens the store's one file; `info` may be NULL. */
FILE *mc_dump_open(const mc_store *store, struct stat *info, GError **error);

/* An mc_importer.claim. */
void mc_dump_claim(mc_store *store, const mc_source *source);

/* Adds the file `name` beside `source` to its store as a part, if it is there. */
void mc_dump_claim_part(mc_store *store, const mc_source *source, const char *name);

/* The file that its records are to name. A server's have none, so neither have those of its
 * history. */
mc_file mc_dump_file(const mc_store *store);

/* How far the URL of a server's store goes. Each is NULL where it names none. */
typedef struct {
    char *database;
    char *selection; /* what follows its "#", decoded */
} mc_dump_scope;

/* `url` may be NULL. */
mc_dump_scope mc_dump_scope_of(const char *url);
void mc_dump_scope_clear(mc_dump_scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_dump_scope, mc_dump_scope_clear)

/* The records that are still to be left out of a copy. */
typedef struct mc_unwanted mc_unwanted;
/* Whether the record with these native bytes is one, which it then no longer is. */
bool mc_unwanted_take(mc_unwanted *unwanted, mc_str native);
/* The native bytes that are to stay of it, where the importer's `reword` has made any. */
mc_str mc_unwanted_remains(const mc_unwanted *unwanted, mc_str native);

typedef bool (*mc_dump_copy_fn)(FILE *in, mc_draft *out, mc_unwanted *unwanted, GError **error);
/* Replaces the dump by what `copy` makes of it. Fails if an edit adds a record. */
bool mc_dump_apply(mc_store *store, const mc_edit *edits, size_t count, mc_dump_copy_fn copy,
                   GError **error);
