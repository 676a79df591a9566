/* A file that a scan has found, as importers see it when they bid for it and claim it. */
#pragma once
#include "store/store.h"

typedef struct mc_source mc_source;

/* Its `name` is the base name. */
const mc_file *mc_source_file(const mc_source *source);

/* Up to the first 64 KiB. Only during mc_importer.probe; otherwise the first 256 bytes. */
mc_str mc_source_head(const mc_source *source);
/* The same as UTF-8 without a byte-order mark; unknown if the file is not text. */
mc_str mc_source_text(const mc_source *source);

/* False for all that is not a readable SQLite database. The schema is read once. */
bool mc_source_has_table(const mc_source *source, const char *table);
bool mc_source_has_column(const mc_source *source, const char *table, const char *column);
/* Whether a query of ours, run on that database, gives a row. */
bool mc_source_has_row(const mc_source *source, const char *sql);

/* Whether the file at `location` is registered as a store, or the folder there as several.
 * An earlier release may have taken a product's files for a store each. They must stay so, as refs,
 * verdicts and saved edits depend on it. */
bool mc_source_has_store_in(const mc_source *source, const char *location);

/* What follows is for mc_importer.claim. */

/* The unclaimed file at a path relative to the folder of `source`, or NULL. It is found even if
 * the user named `source` alone, but never outside a bundle. */
const mc_source *mc_source_near(const mc_source *source, const char *relative);

/* The same for an absolute, canonical `location`. */
const mc_source *mc_source_at(const mc_source *source, const char *location);

/* Adds `source`, unless it is NULL, to `store`; a database's -wal, -shm and -journal come with it.
 * A store of several files becomes the deepest folder that holds them all. */
void mc_source_claim(const mc_source *source, mc_store *store);

/* The same for a lock or other side file, which leaves a store of one file named for that file. */
void mc_source_claim_beside(const mc_source *source, mc_store *store);

/* The same for a file that may lie anywhere, and come and go, while the store stays what it is. The
 * file is named by the way to it from the store's folder, such as "../index.db". */
void mc_source_attach(const mc_source *source, mc_store *store);

/* Whether an archive has the file registered as a store of its own, and not as a log. Its refs and
 * undos depend on that, so a product that has only since come to claim it must leave it. */
bool mc_source_is_settled(const mc_source *source);

/* Makes no stores of a product's files that hold nothing to recall, and lists them as skipped.
 * `patterns` are parted by spaces and relative to the absolute `folder`; a star matches slashes. */
void mc_source_pass_over(const mc_source *source, const char *folder, const char *patterns,
                         const char *why);

/* Makes `store` at least the absolute `folder`, so that its name and the names of its files stay
 * the same when files come and go. */
void mc_source_claim_folder(const mc_source *source, mc_store *store, const char *folder);
