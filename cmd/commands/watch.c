#include "case/watch.h"
#include "case/notify.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "importers/places.h"
#include "report/audit.h"
#include "report/diff.h"
#include "report/lines.h"

#include <stdio.h>

enum { MOST_LINES = 20 }; /* of changes in one round */

static struct {
    char *interval, *notify_on;
    gboolean poll, quiet;
    mc_recipients recipients;
} given;

static const GOptionEntry options[] = {
    {"interval", 0, 0, G_OPTION_ARG_FILENAME, &given.interval,
     "How often to read servers and look for new stores (default 1m)", "DURATION"},
    {"poll", 0, 0, G_OPTION_ARG_NONE, &given.poll,
     "Look at the files every second, as on a network share", NULL},
    {"quiet", 0, 0, G_OPTION_ARG_NONE, &given.quiet, "Print findings, and no changes", NULL},
    {"notify-url", 0, 0, G_OPTION_ARG_FILENAME, &given.recipients.url,
     "Post new findings here, without record text", "URL"},
    {"notify-command", 0, 0, G_OPTION_ARG_FILENAME, &given.recipients.command,
     "Give them to this program on its standard input", "COMMAND"},
    {"notify-on", 0, 0, G_OPTION_ARG_FILENAME, &given.notify_on,
     "Notify from this severity up (default low)", "SEVERITY"},
    {0},
};

typedef struct {
    const mc_cli *cli;
    mc_severity least;
    mc_authors *authors; /* of this round, once a change has needed them */
    uint64_t changes;    /* in this round */
} printer;

static GString *begin_event(const char *event, const mc_watch_round *round)
{
    GString *out = g_string_new(NULL);
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "event", event);
    mc_json_put_time(out, "at", g_get_real_time());
    if (round)
        mc_json_put_int_if(out, "snapshot", round->snapshot,
                           round->snapshot ? round->snapshot->number : 0);
    return out;
}

/* Whoever reads the other end of a pipe is waiting for it. */
static void print_now(GString *out)
{
    mc_print(out);
    fflush(stdout);
    g_string_free(out, TRUE);
}

static void print_event(GString *out)
{
    mc_json_end_object(out);
    print_now(out);
}

static void on_ready(const mc_watch_round *round, void *data)
{
    const printer *to = data;
    if (!to->cli->json) {
        mc_say_aside("Watching %s. Ctrl-C stops.", MC_COUNT_TEXT(round->stores->len, "store"));
        return;
    }
    GString *out = begin_event("ready", round);
    mc_json_put_int(out, "stores", round->stores->len);
    print_event(out);
}

static bool on_change(const mc_watch_round *round, const mc_record *before, const mc_record *after,
                      void *data, GError **error)
{
    static const char *const events[] = {"added", "removed", "changed", "file"};
    printer *to = data;
    if (given.quiet || (++to->changes > MOST_LINES && !to->cli->json))
        return true;
    if (!to->authors && !(to->authors = mc_authors_read(round->stores, error)))
        return false;
    mc_diff_view view = {.authors = to->authors, .width = to->cli->width, .color = to->cli->color};
    if (!to->cli->reveal && !(view.matcher = mc_archive_concealer(round->archive, error)))
        return false;
    if (to->cli->json) {
        GString *out = begin_event(events[mc_diff_kind_of(before, after)], round);
        mc_diff_entry_json(out, before, after, &view);
        print_event(out);
        return true;
    }
    GString *out = g_string_new(NULL);
    if (to->changes == 1)
        mc_put_line(out, "%s  snapshot %u",
                    MC_TIME_TEXT(round->snapshot->as_of / MC_SECOND * MC_SECOND),
                    round->snapshot->number);
    mc_diff_entry_text(out, before, after, &view);
    print_now(out);
    return true;
}

static void on_trouble(const mc_store *store, const char *text, void *data)
{
    const printer *to = data;
    mc_say_aside("warning: %s%s%s", store ? store->name : "", store ? ": " : "", text);
    if (!to->cli->json)
        return;
    GString *out = begin_event("trouble", NULL);
    mc_json_put_text(out, "store", store ? store->name : NULL);
    mc_json_put_text(out, "problem", text);
    print_event(out);
}

static void print_finding(const printer *to, const mc_watch_round *round, const mc_audit *audit,
                          const mc_finding *finding)
{
    mc_audit_view view = {
        .reveal = to->cli->reveal, .color = to->cli->color, .width = to->cli->width};
    if (to->cli->json) {
        GString *out = begin_event("finding", round);
        mc_finding_json_members(out, audit, finding, &view);
        print_event(out);
    } else {
        GString *out = g_string_new(NULL);
        mc_finding_brief(out, audit, finding, &view);
        print_now(out);
    }
}

static bool on_audit(const mc_watch_round *round, const mc_audit *audit, void *data)
{
    printer *to = data;
    if (!to->cli->json && to->changes > MOST_LINES) {
        GString *out = g_string_new(NULL);
        mc_put_line(out, "and %s",
                    MC_COUNT_WORDS(to->changes - MOST_LINES, "more change", "more changes"));
        print_now(out);
    }
    to->changes = 0;
    g_clear_pointer(&to->authors, mc_authors_free);
    for (guint i = 0; i < audit->findings->len; i++)
        print_finding(to, round, audit, audit->findings->pdata[i]);
    g_autoptr(GError) failure = NULL;
    if (!mc_notice_send(&given.recipients, audit, to->least, &failure))
        on_trouble(NULL, failure->message, to);
    return !failure;
}

static mc_exit run_watch(mc_cli *cli, GError **error)
{
    printer to = {.cli = cli};
    mc_watch_options how = {.archive = cli->archive,
                            .importers = cli->importers,
                            .places = &mc_places,
                            .meaning = cli->meaning,
                            .interval = MC_MINUTE,
                            .poll = given.poll,
                            .ready = on_ready,
                            .changed = on_change,
                            .found = on_audit,
                            .trouble = on_trouble,
                            .data = &to};
    how.meaning.depth = MC_DEPTH_MIDDLE;
    if (given.interval &&
        !(mc_duration_parse(mc_str_of(given.interval), MC_SECOND, &how.interval) &&
          how.interval >= MC_SECOND && how.interval <= MC_DAY)) {
        mc_fail(error, MC_ERROR_USAGE, "--interval %s: give a duration from 1s to 1d",
                given.interval);
        return MC_EXIT_FAILED;
    }
    bool done = mc_severity_parse(given.notify_on ?: "low", &to.least, error) &&
                mc_recipients_check(&given.recipients, error) && mc_watch(&how, error);
    g_clear_pointer(&to.authors, mc_authors_free);
    return done ? MC_EXIT_OK : MC_EXIT_FAILED;
}

const mc_command mc_command_watch = {
    .name = "watch",
    .summary = "Snapshot and audit the stores as they change",
    .example = "memcase watch\nmemcase watch --quiet --notify-command \"notify-send 'New finding "
               "in agent memory'\"",
    .group = MC_GROUP_ARCHIVE,
    .flags = MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_watch,
};
