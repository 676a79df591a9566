/* The ledger, snapshots and versions as users see them. All text is escaped. */
#pragma once
#include "archive/snapshot/history.h"

/* One object, and one line or a few. */
bool mc_entry_json(GString *out, mc_archive *archive, const mc_entry *entry, GError **error);
bool mc_entry_lines(GString *out, mc_archive *archive, const mc_entry *entry, GError **error);

/* "3600 records: 12 added, 1 changed, 0 removed". */
bool mc_snapshot_summary(GString *out, mc_archive *archive, const mc_snapshot *snapshot,
                         GError **error);

/* Appends when a version was seen to an open JSON object. */
void mc_version_json_members(GString *out, mc_archive *archive, const mc_version *version);
/* "2026-11-05T02:00:00Z (3) to 2026-11-12T02:00:00Z (5), gone by ...". */
void mc_version_span(GString *out, const mc_version *version);

/* A line on the last repair of the record, if that came after the latest snapshot. */
bool mc_unrecorded_repair_line(GString *out, mc_archive *archive, const mc_record *record,
                               GError **error);

/* Every field that the record has, one a line. */
void mc_record_details(GString *out, const mc_record *record, bool conceal);
