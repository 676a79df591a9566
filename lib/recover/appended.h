/* Ids that stand on several lines of a JSON Lines file. A program that only appends, such as NeDB,
 * serves the last line of each id, which may say that the record is deleted. No read tells this,
 * since that line need not be a record. Nor does the file say that it is read so, which is why an
 * earlier line is never junk for that reason alone. */
#pragma once
#include "base/intmap.h"
#include "store/record.h"

/* All zeros knows of no such line. */
typedef struct {
    GArray *lines;
    mc_intmap records; /* where one lies, as its store and key tell -> its line */
    mc_intmap gone;    /* a run of lines -> how many of its earlier ones go */
} mc_appended;

/* Adds the lines of `store`, which may be of any format. */
bool mc_appended_find(mc_appended *appended, mc_store *store, GError **error);
void mc_appended_clear(mc_appended *appended);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_appended, mc_appended_clear)

/* Whether its id stands on several lines. */
bool mc_appended_has(const mc_appended *appended, const mc_record *record);
/* Whether a later line replaces or deletes the one that it lies in. */
bool mc_appended_is_superseded(const mc_appended *appended, const mc_record *record);

/* Says, once, that `record` is removed with nothing in its place. */
void mc_appended_note_gone(mc_appended *appended, const mc_record *record);
/* Whether its removal would have a line served again that has not been noted as gone. */
bool mc_appended_unmasks(const mc_appended *appended, const mc_record *record);
