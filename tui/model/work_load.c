/* Fills the views, the quick ones first. */
#include "base/path.h"
#include "base/progress.h"
#include "case/check.h"
#include "importers/places.h"
#include "report/lines.h"
#include "tui/model/texts.h"

enum { PRODUCT_CELLS = 14 };

/* For this long, an overview stays rather than give way to one that is half done. */
#define PATIENCE (G_TIME_SPAN_SECOND / 2)

static void offer(mc_lister *l, const char *path, const char *what)
{
    const char *home = g_get_home_dir();
    bool is_at_home = strlen(home) > 1 && mc_path_is_within(path, home);
    mc_put(l->line, "%-*s  %s%s", PRODUCT_CELLS, what, is_at_home ? "~" : "",
           path + (is_at_home ? strlen(home) : 0));
    mc_put_line(l->detail, "%s", path);
    g_string_append_c(l->detail, '\n');
    mc_put_line(
        l->detail,
        "There is no archive yet. Enter makes one and registers every path in this list, or "
        "those marked with Space; a adds any other. That changes nothing in the stores.");
    mc_lister_add(l, MC_TONE_PLAIN, path, NULL);
}

static bool offer_stores(mc_job_process *worker, const mc_tui_options *options, GError **error)
{
    mc_discovery_options where = {.places = &mc_places, .importers = options->importers};
    g_autoptr(mc_discovery) found = *options->paths ? NULL : mc_discover(&where, error);
    if (!found && !*options->paths)
        return false;
    mc_lister l = mc_lister_begin(worker);
    g_string_printf(l.heading, "%-*s  PATH", PRODUCT_CELLS, "PRODUCT");
    for (const char *const *path = options->paths; *path; path++)
        offer(&l, *path, "given");
    for (guint i = 0; found && i < found->paths->len; i++) {
        const char *path = found->paths->pdata[i], *product = "found";
        for (guint j = 0; j < found->stores->len; j++) {
            if (g_str_has_prefix(((const mc_store *)found->stores->pdata[j])->path, path))
                product = found->products->pdata[j];
        }
        offer(&l, path, product);
    }
    mc_lister_end(&l, MC_VIEW_SETUP,
                  "There is no archive here, and no store in the usual places. Press a and give a "
                  "store's path.");
    return true;
}

static bool trace(mc_job_process *worker, mc_case *c, bool reveal, GError **error)
{
    if (!mc_case_trace(c, error))
        return false;
    mc_send_review(worker, c, reveal);
    mc_send_trace(worker, c, reveal);
    mc_send_timeline(worker, c, reveal);
    return true;
}

static bool audit(mc_job_process *worker, mc_case *c, bool reveal, GError **error)
{
    if (!mc_case_audit(c, error))
        return false;
    mc_send_findings(worker, c, reveal);
    return true;
}

static bool check_backups(mc_job_process *worker, mc_case *c, bool reveal, GError **error)
{
    if (!mc_case_check(c, error))
        return false;
    mc_send_backups(worker, c, c->check, reveal);
    if (c->traced)
        mc_send_timeline(worker, c, reveal);
    return true;
}

static void send_without_list(mc_job_process *worker, const mc_case *c)
{
    static const mc_view unknown[] = {MC_VIEW_FINDINGS, MC_VIEW_REVIEW, MC_VIEW_TRACE,
                                      MC_VIEW_BACKUPS, MC_VIEW_QUARANTINE};
    mc_send_timeline(worker, c, false);
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        mc_lister l = mc_lister_begin(worker);
        mc_lister_end(&l, unknown[i],
                      "Unknown: the archive's list is not trusted. Press 1 to see why.");
    }
}

/* A store or record that has gone since leaves its view empty. */
static bool reload_open_views(mc_job_process *worker, const mc_request *load, GError **error)
{
    for (mc_view view = 0; view < MC_VIEWS; view++) {
        const mc_request *opener = load->open[view];
        if (!opener)
            continue;
        g_autoptr(GError) trouble = NULL;
        g_autofree char *done = (opener->task == MC_DO_BROWSE ? mc_work_browse : mc_work_record)(
            worker, opener, &trouble);
        if (!mc_progress_add(0, error))
            return false;
        if (!done) {
            mc_lister l = mc_lister_begin(worker);
            mc_lister_end(&l, view, trouble->message);
        }
    }
    return true;
}

/* History that cannot be read must not keep the other views from loading. */
static mc_recent *load_recent(mc_job_process *worker, const mc_case *c, GError **trouble)
{
    mc_recent *recent = mc_recent_load(c->archive, c->estate->stores, trouble);
    if (recent)
        mc_send_stores(worker, c, recent);
    return recent;
}

static char *outcome_of(GError *trouble, GError **error)
{
    if (!trouble)
        return g_strdup("");
    g_propagate_error(error, g_error_copy(trouble));
    mc_fail_in(error, "what has changed is unknown");
    return NULL;
}

char *mc_work_load(mc_job_process *worker, const void *data, GError **error)
{
    const mc_request *request = data;
    const mc_tui_options *options = request->options;
    gint64 show_at = request->is_first ? 0 : g_get_monotonic_time() + PATIENCE;
    if (!mc_archive_exists(options->archive))
        return offer_stores(worker, options, error) ? g_strdup("") : NULL;
    g_autoptr(mc_archive) archive = mc_archive_open(options->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return NULL;
    g_autoptr(mc_case) c =
        mc_case_open(archive, options->importers, &mc_places, options->now, error);
    if (!c || !mc_case_use_meaning(c, options->meaning, error))
        return NULL;
    mc_home home = {.rows = request->rows, .reveal = options->reveal};
    mc_note_distrust(archive);
    if (request->is_first)
        mc_send_overview(worker, c, &home);
    mc_send_ledger(worker, c);
    if (!c->overview.distrust)
        mc_send_quarantine(worker, c, options->reveal);
    if (!reload_open_views(worker, request, error))
        return NULL;

    g_autoptr(GError) trouble = NULL;
    g_autoptr(mc_recent) recent = load_recent(worker, c, &trouble);
    g_autoptr(mc_authors) authors =
        recent && recent->changes->len ? mc_authors_read(c->estate->stores, &trouble) : NULL;
    if (!mc_progress_add(0, error))
        return NULL;
    home.recent = recent;
    home.authors = authors;
    if (c->overview.distrust) {
        mc_send_overview(worker, c, &home);
        send_without_list(worker, c);
        return g_strdup("");
    }

    static bool (*const steps[])(mc_job_process *, mc_case *, bool, GError **) = {trace, audit,
                                                                                  check_backups};
    size_t first = request->view == MC_VIEW_FINDINGS ? 1 : request->view == MC_VIEW_BACKUPS ? 2 : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (g_get_monotonic_time() >= show_at)
            mc_send_overview(worker, c, &home);
        if (!steps[(first + i) % G_N_ELEMENTS(steps)](worker, c, options->reveal, error))
            break;
    }
    if (!mc_progress_cancelled())
        mc_send_overview(worker, c, &home);
    return *error ? NULL : outcome_of(trouble, error);
}

char *mc_work_check(mc_job_process *worker, const void *data, GError **error)
{
    const mc_request *request = data;
    const mc_tui_options *options = request->options;
    g_autoptr(mc_archive) archive = mc_archive_open(options->archive, MC_ARCHIVE_READ, error);
    if (!archive)
        return NULL;
    g_autoptr(mc_case) c =
        mc_case_open(archive, options->importers, &mc_places, options->now, error);
    if (!c || !mc_archive_matcher(archive, error))
        return NULL;
    mc_check_options how = {.importers = options->importers, .matcher = c->matcher};
    g_autoptr(mc_check) check =
        mc_case_check_paths(archive, (const char *const *)request->names, how, error);
    if (!check)
        return NULL;
    mc_send_backups(worker, c, check, options->reveal);
    return g_strdup_printf("Checked %s.", MC_COUNT_TEXT(check->results->len, "path"));
}
