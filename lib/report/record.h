/* Records and stores as users see them. */
#pragma once
#include "store/store.h"

/* Appends a record's members to an open JSON object. With `conceal`, `text` is null. */
void mc_record_json_members(GString *out, const mc_record *record, bool conceal);
/* The same as a whole object. */
void mc_record_json(GString *out, const char *name, const mc_record *record, bool conceal);

/* One escaped line without its ending: ref, store, id, whose it is, and as much of the text as fits
 * in `cells`, which may be SIZE_MAX. */
void mc_record_line(GString *out, const mc_record *record, bool conceal, size_t cells);

/* Appends a store's members to an open JSON object. */
void mc_store_json_members(GString *out, const mc_store *store);
/* The member `stores`. */
void mc_stores_json(GString *out, const GPtrArray *stores);

/* Escaped lines for each problem and warning of `stores`, and each of `skipped`, if not NULL. */
void mc_stores_trouble(GString *out, const GPtrArray *stores, const GPtrArray *skipped);

/* Which field was taken for what, escaped: "text=content tenant=metadata.org". */
void mc_store_fields_line(GString *out, const mc_store *store);
