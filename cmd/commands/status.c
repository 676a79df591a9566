#include "archive/list/gate_queue.h"
#include "archive/overview.h"
#include "archive/registry.h"
#include "archive/snapshot/diff.h"
#include "case/records.h"
#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "recover/freeze/freeze.h"
#include "report/answers.h"
#include "report/closure.h"
#include "report/lines.h"
#include "text/escape.h"

static void put_json(GString *out, mc_archive *archive, const mc_overview *now, const char *next)
{
    mc_json_put_text(out, "archive", mc_archive_path(archive));
    mc_json_put_digest(out, "head", &mc_ledger_head(archive)->hash);
    mc_json_put_text(out, "signer", mc_ledger_signer(archive));
    mc_json_put_int(out, "snapshots", now->snapshots);
    mc_json_put_int(out, "backups", now->backups);
    mc_json_put_int_if(out, "latest", now->latest, now->latest ? now->latest->number : 0);
    mc_json_put_bool(out, "list_trusted", !now->distrust);
    mc_json_begin_object(out, "verdicts");
    for (mc_verdict verdict = MC_VERDICT_POISON; verdict <= MC_VERDICT_TRUSTED; verdict++)
        mc_json_put_int_if(out, mc_verdict_name(verdict), !now->distrust,
                           (int64_t)now->verdicts[verdict]);
    mc_json_end_object(out);
    mc_json_put_int_if(out, "invalidations", !now->distrust, (int64_t)now->invalidations);
    mc_gate_counts gate = mc_gate_queue_counts(archive);
    mc_json_begin_object(out, "gate");
    mc_json_put_int(out, "denied", gate.denied);
    mc_json_put_int(out, "held", gate.held);
    mc_json_end_object(out);
    mc_json_put_int_if(out, "pending", now->pending, now->pending ? now->pending->number : 0);
    mc_json_put_int_if(out, "unfinished_forgets", !now->distrust, (int64_t)now->unfinished_forgets);
    mc_json_put_text(out, "next", next);
    mc_json_end_object(out);
}

static void put_list_lines(GString *out, const mc_overview *now)
{
    if (now->distrust) {
        g_string_append(
            out, "\nVerdicts:     unknown\nInvalidated:  unknown; the list is not trusted\n");
        return;
    }
    g_string_append_printf(
        out, "\nVerdicts:     %zu poison (%zu not invalidated), %zu innocent, %zu trusted\n",
        now->verdicts[MC_VERDICT_POISON], now->loose_poison, now->verdicts[MC_VERDICT_INNOCENT],
        now->verdicts[MC_VERDICT_TRUSTED]);
    g_string_append_printf(out, "Invalidated:  %s\n", MC_COUNT_TEXT(now->invalidations, "text"));
}

static void put_lines(GString *out, mc_archive *archive, const mc_overview *now)
{
    g_string_append_printf(out, "\nHistory:      %s, %s", MC_COUNT_TEXT(now->snapshots, "snapshot"),
                           MC_COUNT_TEXT(now->backups, "backup"));
    if (now->latest)
        g_string_append_printf(out, "; the latest is %u, taken %s ago", now->latest->number,
                               MC_DURATION_TEXT(MAX(g_get_real_time() - now->latest->as_of, 0)));
    put_list_lines(out, now);
    mc_gate_counts gate = mc_gate_queue_counts(archive);
    if (gate.denied || gate.held)
        g_string_append_printf(out,
                               "Gate:         %" G_GINT64_FORMAT " denied, %" G_GINT64_FORMAT
                               " held (memcase gate --held)\n",
                               gate.denied, gate.held);
    g_string_append_printf(out, "Ledger head:  %s\n",
                           MC_DIGEST_TEXT(&mc_ledger_head(archive)->hash));
    if (now->unfinished_forgets)
        g_string_append_printf(
            out, "Unfinished:   %s; the stores and the archive may still hold what was to go\n",
            MC_COUNT_TEXT(now->unfinished_forgets, "forget"));
    if (!now->pending)
        return;
    g_string_append_printf(out, "Interrupted:  operation %u, ", now->pending->number);
    mc_escape_append(out, mc_str_of(now->pending->kind));
    g_string_append_c(out, '\n');
}

static void put_frozen(GString *out, const mc_estate *estate, bool json)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < estate->stores->len; i++) {
        mc_store *store = estate->stores->pdata[i];
        if (mc_store_frozen(store))
            g_ptr_array_add(names, store->name);
    }
    if (json)
        mc_json_put_texts(out, "frozen", names);
    else if (names->len)
        g_string_append_printf(out, "Frozen:       %s, until 'memcase thaw'\n",
                               MC_COUNT_TEXT(names->len, "store"));
}

/* A copy that appears below a registered path is in no list of stores, so it is counted here. */
static void put_backups(GString *out, const mc_estate *estate, bool json)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < estate->backups->len; i++) {
        const mc_backup *backup = estate->backups->pdata[i];
        if (backup->form != MC_BACKUP_NOTE)
            g_ptr_array_add(paths, backup->path);
    }
    if (json)
        mc_json_put_texts(out, "backup_paths", paths);
    else if (paths->len)
        g_string_append_printf(
            out, "Backups:      %u at the registered paths; 'memcase check' lists them\n",
            paths->len);
}

static void put_due(GString *out, unsigned due, bool json)
{
    if (json)
        mc_json_put_bool(out, "snapshot_due", due > 0);
    else if (due)
        g_string_append_printf(
            out, "Snapshot due: %s changed since the last snapshot (memcase diff --live)\n",
            MC_COUNT_WORDS(due, "store has", "stores have"));
}

static mc_case *settle(const mc_cli *cli, mc_archive *archive, GError **error)
{
    g_autoptr(mc_case) c = mc_case_open(archive, cli->importers, &mc_places, cli->now, error);
    if (!c || !mc_case_use_meaning(c, cli->meaning, error) || !mc_case_settle(c, error))
        return NULL;
    return g_steal_pointer(&c);
}

/* `c` is NULL where there is no incident, or none can be known. */
static void put_closure(const mc_cli *cli, GString *out, const mc_case *c, const mc_overview *now)
{
    if (!c && cli->json) {
        mc_case_summary blank = {.state = now->distrust ? MC_CASE_UNSURE : MC_CASE_QUIET};
        mc_json_put_text(out, "state", mc_case_state_name(blank.state));
        mc_closure_json_members(out, NULL, &blank);
    }
    if (!c)
        return;
    g_auto(mc_case_summary) summary = mc_case_summarise(c);
    if (cli->json) {
        mc_json_put_text(out, "state", mc_case_state_name(summary.state));
        mc_closure_json_members(out, c, &summary);
        return;
    }
    g_autofree char *answer = mc_answer(c, &summary, MC_ASK_OVER);
    mc_line_wrapped(out, "Is it over?   ", mc_str_of(answer), mc_layout_width(cli->width));
}

static char *next_step(const mc_case *c, const mc_overview *now, size_t stores, char **why)
{
    const char *reason, *command = mc_overview_next(now, stores, &reason);
    if (c && now->latest && !now->pending && (!now->unfinished_forgets || now->loose_poison)) {
        g_auto(mc_case_summary) summary = mc_case_summarise(c);
        g_autoptr(GArray) points = mc_case_open_points(c, &summary);
        if (points->len) {
            *why = g_strdup(g_array_index(points, mc_open_point, 0).what);
            return mc_advice(g_array_index(points, mc_open_point, 0).command);
        }
    }
    *why = g_strdup(reason);
    return mc_advice(command);
}

static mc_exit run_status(mc_cli *cli, GError **error)
{
    mc_overview now;
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_estate) estate = mc_registry_estate(archive, cli->importers, NULL, error);
    if (!estate || !mc_case_count_records(estate, error) || !mc_overview_load(archive, &now, error))
        return MC_EXIT_FAILED;

    if (!mc_cli_name_unregistered(cli, archive, estate->stores, error))
        return MC_EXIT_FAILED;

    unsigned due = 0;
    if (now.latest && !mc_diff_count_due(archive, estate->stores, &due, error))
        return MC_EXIT_FAILED;

    g_autoptr(mc_case) c = NULL;
    if (mc_case_has_incident(&now) && !(c = settle(cli, archive, error)))
        return MC_EXIT_FAILED;

    if (c && c->strays)
        mc_cli_name_strays(c->strays);

    g_autofree char *why = NULL;
    g_autofree char *next = next_step(c, &now, estate->stores->len, &why);
    g_autoptr(GString) out = g_string_new(cli->json ? "{" : "");
    mc_exit status = mc_cli_list_stores(cli, out, estate);
    if (cli->json) {
        put_due(out, due, true);
        put_frozen(out, estate, true);
        put_backups(out, estate, true);
        put_closure(cli, out, c, &now);
        put_json(out, archive, &now, next);
    } else {
        put_lines(out, archive, &now);
        put_due(out, due, false);
        put_backups(out, estate, false);
        put_frozen(out, estate, false);
        put_closure(cli, out, c, &now);
        mc_escape_append(g_string_append(out, "Next: "), mc_str_of(next));
        g_string_append_printf(out, "  (%s)\n", why);
    }
    mc_print(out);
    return mc_cli_warn_of_list(archive) ?: status;
}

const mc_command mc_command_status = {
    .name = "status",
    .summary = "List the registered stores, where the case stands, and what to do next",
    .example = "memcase status",
    .group = MC_GROUP_ARCHIVE,
    .flags = MC_COMMAND_MEANING,
    .run = run_status,
};
