#include "cmd/archive.h"
#include "archive/ledger/signed.h"
#include "archive/ledger/trust.h"
#include "archive/registry.h"
#include "archive/snapshot/resolve.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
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

static bool ignore(const mc_record *record G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                   GError **error G_GNUC_UNUSED)
{
    return true;
}

bool mc_cli_count_records(const mc_estate *estate, GError **error)
{
    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    return mc_feed_play(feed, MC_WANT_LIVE, ignore, NULL, error);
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
        g_string_append_printf(out, "%s%s\n", MC_COUNT_TEXT(store->records, "record"),
                               store->status == MC_STATUS_PARTIAL ? ", read in part" : "");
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
    g_autoptr(mc_estate) estate = mc_registry_estate(archive, cli->importers, cli->map, error);
    g_autoptr(mc_feed) feed = estate ? mc_feed_of_stores(estate->stores) : NULL;
    return feed ? mc_resolve(archive, feed, MC_WANT_LIVE, (const char *const *)names, error) : NULL;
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

static void put_backup_json(GString *out, const mc_backup *backup)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "path", backup->path);
    mc_json_put_int_if(out, "snapshot", backup->snapshot,
                       backup->snapshot ? backup->snapshot->number : 0);
    mc_json_put_time(out, "as_of", backup->snapshot ? backup->snapshot->as_of : MC_TIME_NONE);
    mc_json_put_text(out, "time_from", backup->time_from);
    mc_json_put_bool(out, "known", backup->known);
    mc_stores_json(out, backup->stores);
    mc_json_begin_array(out, "unmatched");
    for (guint i = 0; i < backup->others->len; i++)
        mc_json_put_text(out, NULL, ((const mc_store *)backup->others->pdata[i])->path);
    mc_json_end_array(out);
    mc_json_end_object(out);
}

/* A store that was matched under another name is always shown, since that may be a mistake. */
static void put_matches(GString *out, const GPtrArray *stores)
{
    enum { MOST_NAMED = 4 };
    guint named = 0;

    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        bool renamed = !g_str_has_suffix(store->path, store->name);
        if (!renamed && named >= MOST_NAMED)
            continue;
        g_string_append(out, named++ ? ", " : "    ");
        if (renamed) {
            mc_escape_append(out, mc_str_of(store->path));
            g_string_append(out, " as ");
        }
        mc_escape_append(out, mc_str_of(store->name));
    }
    if (named < stores->len)
        g_string_append_printf(out, " and %u more", stores->len - named);
    g_string_append_c(out, '\n');
}

static void put_backup_lines(GString *out, const mc_backup *backup)
{
    mc_escape_append(out, mc_str_of(backup->path));
    if (!backup->snapshot)
        g_string_append(out, ": not recorded, since it holds no registered store\n");
    else if (backup->known)
        g_string_append_printf(out, ": already snapshot %u\n", backup->snapshot->number);
    else
        g_string_append_printf(out, ": snapshot %u, as of %s by %s\n", backup->snapshot->number,
                               MC_TIME_TEXT(backup->snapshot->as_of), backup->time_from);
    if (!backup->known && backup->stores->len)
        put_matches(out, backup->stores);
    for (guint i = 0; i < backup->others->len; i++) {
        const mc_store *store = backup->others->pdata[i];
        if (store->status == MC_STATUS_UNREADABLE)
            continue;
        mc_escape_append(g_string_append(out, "    "), mc_str_of(store->path));
        g_string_append(out, " matches no registered store; see --match\n");
    }
}

static mc_exit put_backups(const mc_cli *cli, GString *out, const GPtrArray *backups)
{
    mc_exit status = MC_EXIT_OK;
    if (cli->json)
        mc_json_begin_array(out, "backups");
    for (guint i = 0; i < backups->len; i++) {
        const mc_backup *backup = backups->pdata[i];
        (cli->json ? put_backup_json : put_backup_lines)(out, backup);
        status |= mc_print_trouble(backup->stores, NULL) | mc_print_trouble(backup->others, NULL);
    }
    if (cli->json)
        mc_json_end_array(out);
    return status;
}

mc_exit mc_cli_register(const mc_cli *cli, mc_archive *archive, const char *role_name,
                        const mc_backup_options *options, GError **error)
{
    mc_role role;
    if (role_name && !mc_role_parse(role_name, &role, error))
        return MC_EXIT_FAILED;
    mc_registry_request request = {(const char *const *)cli->args, role_name ? &role : NULL,
                                   cli->map, "add", options->reason};
    g_autoptr(GPtrArray) found = mc_stores_new();
    g_autoptr(mc_estate) estate =
        cli->count ? mc_registry_add(archive, cli->importers, &request, found, error)
                   : mc_estate_new();
    g_autoptr(GPtrArray) backups =
        estate && mc_cli_count_records(estate, error)
            ? mc_backups_record(archive, cli->importers, found, options, error)
            : NULL;
    if (!backups)
        return MC_EXIT_FAILED;

    g_autoptr(GString) out = g_string_new(cli->json ? "{" : "");
    mc_exit status = mc_cli_list_stores(cli, out, estate);
    status |= put_backups(cli, out, backups);
    if (cli->json) {
        mc_json_put_text(out, "archive", mc_archive_path(archive));
        mc_json_put_text(out, "signer", mc_ledger_signer(archive));
        mc_json_end_object(out);
    } else {
        mc_advise(out, "Next: ", "memcase %s",
                  estate->stores->len ? "snapshot"
                  : backups->len      ? "log"
                                      : "add PATH");
    }
    mc_print(out);
    return status;
}

mc_list *mc_cli_read_list(const char *path, char *const *signers, GError **error)
{
    g_autoptr(GArray) pinned = mc_pinned_read(signers, error);
    mc_list *list = pinned ? mc_list_read(path, pinned, error) : NULL;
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
