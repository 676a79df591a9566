/* How snapshots lie in the repository, for the files of this folder. */
#pragma once
#include "archive/snapshot/index.h"
#include "archive/snapshot/known_owners.h"

/* Sheets of a snapshot's ledger entry. */
#define MC_SHEET_STORES "stores"
#define MC_SHEET_BACKUP "backup"

#define MC_STORE_SHEET_FORMAT "store-%u"

/* Where a backup's snapshot comes from. */
struct mc_backup_file {
    const char *path, *location;
    const mc_digest *sha256; /* of the file; NULL for one that is not packed */
    const char *identity;    /* see mc_backup; may be NULL */
    int64_t size;
    mc_time modified;
    mc_time as_of, taken_by;
    const char *time_from;
    unsigned replaces; /* an earlier snapshot of it, or 0 */
};

/* An mc_snapshot, with what has been loaded of it. */
struct mc_listed_snapshot {
    mc_snapshot shown;
    GPtrArray *own, *stores; /* of mc_coverage: those that it read, and those that it carries too */
    git_oid listed_tree;     /* from which those that it read have their sheets */
    const mc_value *backup;
};

/* mc_snapshot_find_due(). With `only_clean`, a store that was not read cleanly is due too, and each
 * that is not due gets what reading it gave. */
bool mc_snapshot_sift(mc_archive *archive, const GPtrArray *stores, bool only_clean,
                      GPtrArray *due);

static inline bool mc_coverage_holds(const mc_coverage *coverage)
{
    return coverage->status != MC_STATUS_UNREADABLE;
}

/* mc_snapshot_find(), which also tells whether `name` was a time. */
const mc_snapshot *mc_snapshot_find_as(mc_archive *archive, const char *name, bool *by_time,
                                       GError **error);

/* Gives NULL unless the snapshot holds that store. */
bool mc_snapshot_coverage(mc_archive *archive, const mc_snapshot *snapshot, unsigned store,
                          const mc_coverage **coverage, GError **error);
/* The folder of its sheets, and one store's. */
bool mc_snapshot_tree(mc_archive *archive, const mc_snapshot *snapshot, git_oid *tree,
                      GError **error);
bool mc_snapshot_sheet(mc_archive *archive, const mc_coverage *coverage, git_oid *sheet,
                       GError **error);
/* The line of its MC_SHEET_BACKUP, or NULL. */
const mc_value *mc_snapshot_backup(mc_archive *archive, const mc_snapshot *snapshot);

/* Gives `store` what reading it gave. `value` is from mc_coverage_value(). */
void mc_coverage_describe(const mc_coverage *coverage, const mc_value *value, mc_store *store,
                          mc_arena *arena);
/* The store as the snapshot found it, without an importer. */
mc_store *mc_coverage_store(const mc_coverage *coverage);

/* What is left of erased content, so that it is not recorded again. */
typedef struct {
    mc_digest mark, digest; /* the latter of a line that held it */
    unsigned store;
    uint32_t line;
} mc_erased;

/* A digest of the archive's id, a record's identity and its text. */
mc_digest mc_erased_mark(const mc_archive *archive, const mc_identity *identity, mc_str text);
/* Every mc_erased by its mark; lent until the archive's next change. */
GHashTable *mc_erased_load(mc_archive *archive, GError **error);
/* That of `record`, or else that of the record of which it is a copy, or NULL. */
const mc_erased *mc_erased_find(const mc_archive *archive, GHashTable *erased,
                                const mc_record *record, bool *own);

/* A store's sheet, for telling what has changed without reading it. */
typedef struct {
    mc_sealed_chunk *chunks; /* by index */
    mc_stamp *stamps;        /* by line, to the end of the last chunk and one more */
    mc_chunk loaded;
} mc_baseline;

/* `baseline` starts out zeroed. */
bool mc_baseline_load(mc_baseline *baseline, mc_archive *archive, mc_index *index, unsigned store,
                      const git_oid *sheet, GError **error);
/* A line that has a stamp; lent until the next call. */
const mc_line *mc_baseline_line(mc_baseline *baseline, mc_archive *archive, uint32_t number,
                                GError **error);
void mc_baseline_clear(mc_baseline *baseline);

/* Writes one store's sheet from its records, keeping the lines that other snapshots have. */
typedef struct mc_recorder mc_recorder;

enum { MC_RECORDER_BASES = 2 };

/* `bases` are sheets of that store, or zeros. */
mc_recorder *mc_recorder_new(mc_archive *archive, mc_index *index, unsigned store,
                             const git_oid bases[MC_RECORDER_BASES], GError **error);
/* Gives its line, or MC_FRAME_HOLE if it is left out as erased. */
bool mc_recorder_add(mc_recorder *recorder, const mc_record *record, uint32_t *line,
                     GError **error);
/* Whether anything was ever erased from the archive by name. */
bool mc_recorder_has_erasures(const mc_recorder *recorder);
/* Fills in the counts and the digest of `coverage`. Changes are counted against the first base,
 * and with `after_partial` against the second where that has the line. */
bool mc_recorder_finish(mc_recorder *recorder, bool after_partial, git_oid *sheet,
                        mc_coverage *coverage, GError **error);
/* How many records it left out as erased. */
uint64_t mc_recorder_skipped(const mc_recorder *recorder);
const mc_known_owners *mc_recorder_known_owners(const mc_recorder *recorder);
void mc_recorder_free(mc_recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_recorder, mc_recorder_free)

/* Adds the frames of a store's text files to its sheet: see frame.h. */
typedef struct mc_framer mc_framer;

/* NULL for a store that has no such files. */
mc_framer *mc_framer_new(mc_store *store, mc_recorder *recorder);
void mc_framer_add(mc_framer *framer, const mc_record *record, uint32_t line);
/* After the last record. It frames all files, or none if one is too large or would give away an
 * erased record. */
bool mc_framer_finish(mc_framer *framer, GError **error);
/* Adds to the file's object in the ledger where its frame is. */
void mc_framer_put(mc_framer *framer, const mc_file *file, GString *json);
void mc_framer_free(mc_framer *framer);
