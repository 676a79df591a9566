/* The ledger: a signed hash chain of who did what, when and why.
 *
 * An entry holds no record text or id. Whatever goes with it (a reason, verdicts, list entries,
 * saved records) lies beside it in sheets, over which it signs a root. */
#pragma once
#include "archive/archive.h"
#include "archive/ledger/sheet.h"
#include "format/value.h"

/* Lent for as long as the archive is open. A string that an entry lacks is "". */
typedef struct {
    unsigned number; /* from 1 */
    mc_time time;
    int64_t duration;
    const char *actor;  /* user@host */
    const char *action; /* the command's name */
    int64_t count;      /* of the records or entries concerned */
    const char *archive;
    const char *signer; /* "ssh-ed25519 ..." */
    const char *key;    /* the signer of later entries, if that changes here */

    mc_str json;           /* as it was signed */
    const mc_value *value; /* all of it, for the members that other files add */
    mc_digest hash;        /* SHA-256 of `json` */
    git_oid signature, sheets;
} mc_entry;

/* Every mc_entry, oldest first; never empty. Nothing is verified: see ledger/trust.h. */
const GPtrArray *mc_ledger_entries(const mc_archive *archive);
const mc_entry *mc_ledger_head(const mc_archive *archive);
/* The public key that is to sign the next entry. */
const char *mc_ledger_signer(const mc_archive *archive);

/* Gives the entry's reason, or NULL if it has none or that was erased. */
bool mc_entry_reason(mc_archive *archive, const mc_entry *entry, char **reason, GError **error);

/* Sheets that several parts of the archive need by name. */
#define MC_SHEET_LIST "list"
#define MC_SHEET_REGISTRY "registry"
#define MC_SHEET_SIGNS "signs"   /* paths that were taken for backups, or may be ones */
#define MC_SHEET_ERASED "erased" /* a line for each digest that may stand as a tombstone */
/* These hold saved records. */
#define MC_SHEET_EDITS "edits"
#define MC_SHEET_VERDICTS "verdicts"
#define MC_SHEET_HELD "held"

/* `value` is the parsed line, lent for the call, or NULL for a tombstone. */
typedef bool (*mc_entry_visitor)(void *data, const mc_entry *entry, const mc_line *line,
                                 const mc_value *value, GError **error);
/* Visits the lines of one entry's sheet of this name, if it has one. */
bool mc_entry_each(mc_archive *archive, const mc_entry *entry, const char *sheet,
                   mc_entry_visitor visit, void *data, GError **error);
/* The same for every entry, oldest first. */
bool mc_ledger_each(mc_archive *archive, const char *sheet, mc_entry_visitor visit, void *data,
                    GError **error);

/* The next entry in the making. All that is added to it becomes durable at once, or not at all:
 *
 *     g_autoptr(mc_change) change = mc_change_new(archive, "quarantine", reason, error);
 *     ... mc_list_add(list, change, ...), mc_operation_begin(change, ...) ...
 *     mc_change_commit(change, error);
 *
 * An archive has one open change at a time, and taking a snapshot makes its own. */
typedef struct mc_change mc_change;

/* `reason` may be NULL. The entry's duration counts from now. */
mc_change *mc_change_new(mc_archive *archive, const char *action, const char *reason,
                         GError **error);
/* Ends the change, whether or not it succeeds; only freeing is left. */
bool mc_change_commit(mc_change *change, GError **error);
/* Abandons a change that was not committed. */
void mc_change_free(mc_change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_change, mc_change_free)

mc_archive *mc_change_archive(const mc_change *change);
void mc_change_set_count(mc_change *change, int64_t count);
/* Counts the duration from an earlier time. */
void mc_change_set_start(mc_change *change, mc_time start);
/* An open JSON object, whose members go into the entry. Never put record text or ids there. */
GString *mc_change_members(mc_change *change);

/* Starts the next line of a sheet, and returns it for its members to be put. */
GString *mc_change_begin_line(mc_change *change, const char *sheet);
bool mc_change_end_line(mc_change *change, mc_str binary, GError **error);
