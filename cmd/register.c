#include "cmd/register.h"
#include "archive/registry.h"
#include "case/discover.h"
#include "case/snapshot.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "report/lines.h"
#include "report/record.h"
#include "text/escape.h"

static void put_backup_json(GString *out, const mc_recorded_backup *backup)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "path", backup->path);
    mc_json_put_int_if(out, "snapshot", backup->snapshot,
                       backup->snapshot ? backup->snapshot->number : 0);
    mc_json_put_time(out, "as_of", backup->snapshot ? backup->snapshot->as_of : MC_TIME_NONE);
    mc_json_put_text(out, "time_from", backup->time_from);
    mc_json_put_text(out, "sign", backup->backup->sign);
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

static void put_backup_lines(GString *out, const mc_recorded_backup *backup)
{
    mc_escape_append(out, mc_str_of(backup->path));
    if (!backup->snapshot)
        g_string_append(out, ": a backup; not recorded, since it holds no registered store\n");
    else if (backup->known)
        g_string_append_printf(out, ": a backup; already snapshot %u\n", backup->snapshot->number);
    else
        g_string_append_printf(out, ": a backup; snapshot %u, as of %s by %s\n",
                               backup->snapshot->number, MC_TIME_TEXT(backup->snapshot->as_of),
                               backup->time_from);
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

/* Once for each sign that may mislead, however many backups it covers. */
static void put_guesses(GString *out, const GPtrArray *backups)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < backups->len; i++) {
        const mc_backup *backup = ((const mc_recorded_backup *)backups->pdata[i])->backup;
        if (backup->guessed && g_hash_table_add(said, backup->sign))
            mc_put_line(out, "Taken for a backup, since %s.", backup->sign);
    }
    if (g_hash_table_size(said) == 0)
        return;
    mc_advise(out, "A backup is never edited. If one is a live store: ",
              "memcase add --role primary PATH");
    g_string_append_c(out, '\n');
}

static mc_exit put_backups(const mc_cli *cli, GString *out, const GPtrArray *backups)
{
    mc_exit status = MC_EXIT_OK;
    if (cli->json)
        mc_json_begin_array(out, "backups");
    for (guint i = 0; i < backups->len; i++) {
        const mc_recorded_backup *backup = backups->pdata[i];
        (cli->json ? put_backup_json : put_backup_lines)(out, backup);
        status |= mc_print_trouble(backup->stores, NULL) | mc_print_trouble(backup->others, NULL);
    }
    if (cli->json)
        mc_json_end_array(out);
    else
        put_guesses(out, backups);
    return status;
}

static mc_exit add(const mc_cli *cli, mc_archive *archive, const mc_add_request *request,
                   const char *reason, bool with_snapshot, GError **error)
{
    mc_plan_context context = {.archive = archive, .importers = cli->importers, .reason = reason};
    g_autoptr(mc_added) added = mc_case_add(&context, request, error);
    if (!added)
        return MC_EXIT_FAILED;
    g_autoptr(mc_estate) all = NULL;
    const mc_snapshot *snapshot = NULL;
    if (with_snapshot && added->estate->stores->len &&
        !(snapshot = mc_case_snapshot(&context, MC_SNAPSHOT_CHANGED, &all, error)))
        return MC_EXIT_FAILED;

    g_autoptr(GString) out = g_string_new(cli->json ? "{" : "");
    mc_exit status = mc_cli_list_stores(cli, out, added->estate);
    status |= put_backups(cli, out, added->backups);
    if (cli->json) {
        mc_json_put_text(out, "archive", mc_archive_path(archive));
        mc_json_put_text(out, "signer", mc_ledger_signer(archive));
        mc_json_put_int_if(out, "snapshot", snapshot, snapshot ? snapshot->number : 0);
        mc_json_end_object(out);
    } else if (snapshot) {
        g_string_append_printf(out, "Took snapshot %u.\n", snapshot->number);
        mc_advise(out, "Next: ", "memcase audit");
        g_string_append(out, "; after that, 'memcase diff --live' or 'memcase watch'");
    } else if (with_snapshot) {
        g_string_append(out, "No new memory store is in the usual places.");
    } else {
        mc_advise(out, "Next: ", "memcase %s",
                  added->estate->stores->len ? "snapshot"
                  : added->backups->len      ? "log"
                                             : "add PATH");
    }
    mc_print(out);
    return status;
}

mc_exit mc_cli_register(const mc_cli *cli, mc_archive *archive, const mc_add_request *request,
                        const char *reason, GError **error)
{
    return add(cli, archive, request, reason, false, error);
}

mc_exit mc_cli_register_found(const mc_cli *cli, mc_archive *archive, const mc_add_request *request,
                              const char *reason, GError **error)
{
    g_autoptr(mc_estate) known = mc_registry_estate(archive, cli->importers, NULL, error);
    if (!known)
        return MC_EXIT_FAILED;
    g_autoptr(mc_discovery) found =
        mc_case_discover(archive, &mc_places, cli->importers, known->stores, ".", error);
    if (!found || !mc_archive_set_discovers(archive, error))
        return MC_EXIT_FAILED;
    for (const char *const *path = request->paths; *path; path++)
        g_ptr_array_add(found->paths, g_strdup(*path));
    g_ptr_array_add(found->paths, NULL);
    mc_add_request with_found = *request;
    with_found.paths = (const char *const *)found->paths->pdata;
    return add(cli, archive, &with_found, reason, true, error);
}
