/* The rows and objects that are tied to the owner, whether or not they are records: by an owner
 * field, by a foreign key to their row of users, or by a reference to another such. Private to
 * lib/case/forget. */
#pragma once
#include "case/forget/forget.h"

/* Searches all stores, and sets `job->ties`. Does nothing without an owner. */
bool mc_ties_find(mc_forgetting *job, const GPtrArray *stores, GError **error);
void mc_ties_free(struct mc_ties *ties);

/* Whether any is the owner's own. */
bool mc_ties_exist(const mc_forgetting *job);
/* Whether a record that names no owner is one that they wrote, or lies in their conversation. */
bool mc_ties_claim(const mc_forgetting *job, const mc_record *record);
/* Whether the file of this record or frame held any of their own. */
bool mc_ties_were_in_file(const mc_forgetting *job, const mc_record *record);
/* Appends marks by which a later run knows the references to what this one removes. */
void mc_ties_mark(const mc_forgetting *job, GString *marks);
/* Writes the array of those of their own that are no records. */
void mc_ties_export(const mc_forgetting *job, GString *out, const char *name);

/* Adds to `left` those that the store still has, but for the containers in the set `told`. */
bool mc_ties_check(mc_forgetting *job, const mc_store *store, GHashTable *told, GError **error);
