/* What commands that use the archive share. */
#pragma once
#include "archive/list/matcher.h"
#include "archive/snapshot/snapshot.h"
#include "case/strays.h"
#include "cmd/command.h"
#include "store/estate.h"

/* For commands that also work without one: `*archive` is NULL if there is none at the default
 * place. One that the user named must exist. Opens it for reading. */
bool mc_cli_archive_if_any(const mc_cli *cli, mc_archive **archive, GError **error);

/* Opens the archive for a command that writes, or for its dry run. If the archive discovers, the
 * stores that have appeared since are registered first; a dry run only names them. */
mc_archive *mc_cli_open_to_write(const mc_cli *cli, GError **error);

/* For a command that only reads: names the stores that have appeared and are not in `registered`,
 * which may be NULL. */
bool mc_cli_name_unregistered(const mc_cli *cli, mc_archive *archive, const GPtrArray *registered,
                              GError **error);

/* Gives what to pass to mc_list_matcher_conceals(): NULL with --reveal, or without an archive. If
 * the list is not trusted, it says so, and every text is concealed. */
bool mc_cli_matcher(const mc_cli *cli, mc_archive *archive, const mc_list_matcher **matcher,
                    GError **error);

/* For commands that go on without the list. If it is not trusted, says so and returns
 * MC_EXIT_UNVERIFIED. */
mc_exit mc_cli_warn_of_list(mc_archive *archive);

/* Ends a command that lists stores and has read them: prints the members `stores` and `complete`
 * into the open object `out`, or a table. Returns MC_EXIT_UNREADABLE if any was not read in full.
 */
mc_exit mc_cli_list_stores(const mc_cli *cli, GString *out, const mc_estate *estate);

/* The options --store, --tenant, --owner, --session and --all, for `filter`. */
#define MC_FILTER_OPTIONS(filter)                                                                   \
    {"store", 0, 0, G_OPTION_ARG_FILENAME, &(filter).store, "Only this store", "NAME"},             \
        {"tenant", 0, 0, G_OPTION_ARG_FILENAME, &(filter).tenant, "Only this tenant's records",     \
         "ID"},                                                                                     \
        {"owner", 0, 0, G_OPTION_ARG_FILENAME, &(filter).owner, "Only this owner's records", "ID"}, \
        {"session", 0, 0, G_OPTION_ARG_FILENAME, &(filter).session, "Only this session's records",  \
         "ID"},                                                                                     \
    {                                                                                               \
        "all", 0, 0, G_OPTION_ARG_NONE, &(filter).with_copies, "Copies and deleted records too",    \
            NULL                                                                                    \
    }

/* Finds the named records in the registered stores, or else in the archive. */
GPtrArray *mc_cli_resolve(const mc_cli *cli, mc_archive *archive, char *const *names,
                          GError **error);
/* The other way round, which reads no store for a record that the archive has. */
GPtrArray *mc_cli_recall(const mc_cli *cli, mc_archive *archive, char *const *names,
                         GError **error);

/* The one record of `show` and `history`. Fails if it was erased, though a store may hold it. */
mc_record *mc_cli_recall_one(const mc_cli *cli, mc_archive *archive, GError **error);

/* A line on stderr for each of `texts`. */
void mc_cli_say_each(const char *label, const GPtrArray *texts);

/* Reads an exported list. `signers`, which may be NULL, are public keys or files that hold them;
 * without any, the user is told that the list is unauthenticated. */
mc_list *mc_cli_read_list(const char *path, char *const *signers, GError **error);

/* Names the files on stderr, and says if a bound cut their search short. */
void mc_cli_name_strays(const mc_strays *strays);
/* As mc_cli_name_unregistered(), and adds the strays to the blind spots of `trace`. */
bool mc_cli_trace_strays(const mc_cli *cli, mc_archive *archive, const mc_estate *estate,
                         mc_trace *trace, GError **error);
