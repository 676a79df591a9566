/* A record as a line of a sheet. memcase-archive(5) lists the members. */
#pragma once
#include "archive/ledger/ledger.h"
#include "store/estate.h"

/* A string that is not UTF-8 is written as {"base64":...}. Unknown is left out. */
void mc_line_put_str(GString *json, const char *name, mc_str text);
mc_str mc_line_get_str(const mc_value *object, const char *name, mc_arena *arena);
/* The same, followed by a NUL. */
const char *mc_line_get_text(const mc_value *object, const char *name, mc_arena *arena);

/* Adds a salt and the record's members to an open line, and replaces `binary` with its bytes. */
void mc_record_line_put(GString *json, GString *binary, const mc_record *record);

/* The record lives as long as both `line` and `arena`. Its vector and native bytes come as `want`
 * says. Fails with MC_ERROR_CORRUPT. */
bool mc_record_line_get(const mc_line *line, mc_store *store, mc_want want, mc_arena *arena,
                        mc_record *record, GError **error);

/* The `path` of a record of `store` that lies in `file`. */
mc_str mc_record_line_path(const mc_store *store, mc_str file, mc_arena *arena);

/* Replaces `bytes` with all that makes `record` this version of itself. */
void mc_record_content(GString *bytes, const mc_record *record);

/* A saved record is one in the ledger's own sheets. It names its store. */

/* Completes the line that was begun in `change`. */
bool mc_change_save_record(mc_change *change, GString *json, const mc_record *record,
                           GError **error);

/* Where saved records get their stores: from `estate`, which may be NULL, or else stand-ins. */
typedef struct {
    const mc_estate *estate;
    GHashTable *stores;
} mc_saved_stores;

void mc_saved_stores_clear(mc_saved_stores *stores);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_saved_stores, mc_saved_stores_clear)

mc_record *mc_saved_record(const mc_line *line, mc_saved_stores *stores, GError **error);
