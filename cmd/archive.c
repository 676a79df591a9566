#include "cmd/archive.h"
#include "archive/ledger/signed.h"
#include "archive/ledger/trust.h"
#include "archive/snapshot/resolve.h"
#include "case/discover.h"
#include "case/records.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "report/lines.h"
#include "report/record.h"
#include "text/escape.h"

bool mc_cli_archive_if_any(const mc_cli *cli, mc_archive **archive, GError **error)
{
    *archive = NULL;
    if (!cli->archive_named && !mc_archive_exists(cli->archive))
        return true;
    *archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    return *archive != NULL;
}

#define NOT_READ "is new and was not read; 'memcase snapshot' registers it"

static void say_found(const mc_discovery *found, const char *what)
{
    enum { MOST_NAMED = 20 };
    for (guint i = 0; i < MIN(found->stores->len, MOST_NAMED); i++)
        mc_say_aside("note: %s %s", ((const mc_store *)found->stores->pdata[i])->path, what);
    if (found->stores->len > MOST_NAMED)
        mc_say_aside("note: the same goes for %u more", found->stores->len - MOST_NAMED);
}

void mc_cli_name_strays(const mc_strays *strays)
{
    for (guint i = 0; i < strays->files->len; i++) {
        const mc_stray *stray = strays->files->pdata[i];
        mc_say_aside(
            "warning: a file that is not registered holds known poison; take it in with: %s%s",
            stray->command, stray->has_secret ? "  (" MC_STRAY_SECRET ")" : "");
    }
    if (strays->files->len)
        mc_say_aside(
            "note: if no agent loads such a file: memcase waive --file FILE --reason TEXT");
    if (strays->cut_short)
        mc_say_aside("note: %s", strays->cut_short);
}

bool mc_cli_trace_strays(const mc_cli *cli, mc_archive *archive, const mc_estate *estate,
                         mc_trace *trace, GError **error)
{
    g_autoptr(mc_discovery) found =
        mc_case_unregistered(archive, &mc_places, cli->importers, estate->stores, error);
    if (!found)
        return false;
    say_found(found, NOT_READ);
    g_autoptr(mc_strays) strays = mc_strays_find(archive, estate, found, error);
    if (strays)
        mc_strays_tell(strays, trace);
    return strays != NULL;
}

bool mc_cli_name_unregistered(const mc_cli *cli, mc_archive *archive, const GPtrArray *registered,
                              GError **error)
{
    g_autoptr(mc_discovery) found =
        mc_case_unregistered(archive, &mc_places, cli->importers, registered, error);
    if (found)
        say_found(found, NOT_READ);
    return found != NULL;
}

static bool register_new(const mc_cli *cli, mc_archive *archive, GError **error)
{
    g_autoptr(mc_discovery) found =
        mc_case_unregistered(archive, &mc_places, cli->importers, NULL, error);
    g_autofree char *reason = g_strconcat("discovered by ", cli->command->name, NULL);
    if (!found || !mc_case_register_found(archive, cli->importers, found, reason, error))
        return false;
    say_found(found, "is new, and is now registered");
    return true;
}

mc_archive *mc_cli_open_to_write(const mc_cli *cli, GError **error)
{
    g_autoptr(mc_archive) archive =
        mc_archive_open(cli->archive, cli->dry_run ? MC_ARCHIVE_READ : MC_ARCHIVE_WRITE, error);
    if (!archive || !(cli->dry_run ? mc_cli_name_unregistered(cli, archive, NULL, error)
                                   : register_new(cli, archive, error)))
        return NULL;
    return g_steal_pointer(&archive);
}

bool mc_cli_matcher(const mc_cli *cli, mc_archive *archive, const mc_list_matcher **matcher,
                    GError **error)
{
    *matcher = NULL;
    if (!archive)
        return true;
    mc_cli_warn_of_list(archive);
    if (mc_ledger_distrust(archive))
        mc_set_concealed("(the list is not trusted; --reveal shows it)");
    return cli->reveal || (*matcher = mc_archive_concealer(archive, error));
}

mc_exit mc_cli_warn_of_list(mc_archive *archive)
{
    const char *distrust = mc_ledger_distrust(archive);
    if (distrust)
        mc_say_aside("warning: %s", distrust);
    return distrust ? MC_EXIT_UNVERIFIED : MC_EXIT_OK;
}

enum { NAME_CELLS = 32 };

static void put_store_line(GString *out, const mc_store *store)
{
    size_t used = mc_escape_append_clipped(out, mc_str_of(store->name), SIZE_MAX);
    g_string_append_printf(out, "%*s %-14s %-8s ", (int)(NAME_CELLS - MIN(used, NAME_CELLS)), "",
                           store->format, mc_role_name(store->role));
    if (store->status == MC_STATUS_UNREADABLE)
        g_string_append(out, "unreadable\n");
    else
        g_string_append_printf(out, "%s%s%s\n", MC_COUNT_TEXT(store->records, "record"),
                               store->status == MC_STATUS_PARTIAL ? ", read in part" : "",
                               store->undecided ? "; may be a backup" : "");
    if (store->fields->len > 0) {
        mc_store_fields_line(g_string_append(out, "    "), store);
        g_string_append_c(out, '\n');
    }
}

mc_exit mc_cli_list_stores(const mc_cli *cli, GString *out, const mc_estate *estate)
{
    if (cli->json) {
        mc_json_put_bool(out, "complete", mc_stores_complete(estate->stores));
        mc_stores_json(out, estate->stores);
    }
    for (guint i = 0; !cli->json && i < estate->stores->len; i++)
        put_store_line(out, estate->stores->pdata[i]);
    return mc_print_trouble(estate->stores, estate->skipped);
}

GPtrArray *mc_cli_resolve(const mc_cli *cli, mc_archive *archive, char *const *names,
                          GError **error)
{
    mc_plan_context context = {.archive = archive, .importers = cli->importers};
    return mc_case_resolve(&context, cli->map, (const char *const *)names, error);
}

GPtrArray *mc_cli_recall(const mc_cli *cli, mc_archive *archive, char *const *names, GError **error)
{
    g_autoptr(GError) failure = NULL;
    GPtrArray *records =
        mc_resolve(archive, NULL, MC_WANT_LIVE, (const char *const *)names, &failure);
    if (g_error_matches(failure, MC_ERROR, MC_ERROR_NOT_FOUND))
        return mc_cli_resolve(cli, archive, names, error);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return records;
}

mc_record *mc_cli_recall_one(const mc_cli *cli, mc_archive *archive, GError **error)
{
    bool erased;
    g_autoptr(GPtrArray) records = mc_cli_recall(cli, archive, cli->args, error);
    if (!records || !mc_snapshot_was_erased(archive, records->pdata[0], &erased, error))
        return NULL;
    if (!erased)
        return g_ptr_array_steal_index(records, 0);
    mc_fail(error, MC_ERROR_NOT_FOUND, "%s was erased from the archive", cli->args[0]);
    return NULL;
}

mc_list *mc_cli_read_list(const char *path, char *const *signers, GError **error)
{
    g_autoptr(GArray) pinned = mc_pinned_read(signers, error);
    if (!pinned)
        return NULL;
    mc_list *list = mc_list_read(path, pinned, error);
    if (list && !mc_list_is_authenticated(list))
        mc_say_aside("note: %s is intact but unauthenticated: pin its signer, %s, with --signer",
                     path, mc_list_signer(list));
    return list;
}

void mc_cli_say_each(const char *label, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++)
        mc_say_aside("%s: %s", label, (const char *)texts->pdata[i]);
}
