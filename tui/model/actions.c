#include "tui/model/actions.h"
#include "archive/list/list.h"
#include "store/server.h"

/* NULL, having said so, if the rows have no records that can be treated alike. */
static char **refs_of(mc_model *model, const GArray *rows)
{
    g_autoptr(GString) refs = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const mc_row *row = &g_array_index(rows, mc_row, i);
        if (row->traits & MC_ROW_SIDES) {
            mc_model_say(
                model, MC_TONE_WARN,
                "One side of a conflict may be right. Press Enter, and choose its records.");
            return NULL;
        }
        g_string_append(g_string_append(refs, refs->len && *row->refs ? " " : ""), row->refs);
    }
    if (!refs->len)
        mc_model_say(model, MC_TONE_WARN, "There is no record here.");
    return refs->len ? g_strsplit(refs->str, " ", -1) : NULL;
}

void mc_act_judge(mc_model *model, int verdict)
{
    mc_panel *panel = mc_model_panel(model);
    g_autoptr(GArray) rows = mc_panel_chosen(panel);
    char **refs = refs_of(model, rows);
    if (!refs)
        return;
    mc_model_request(model, MC_DO_MARK, refs)->verdict = (mc_verdict)verdict;
    g_hash_table_remove_all(panel->marked);
    for (guint i = 0; mc_model_view(model) == MC_VIEW_REVIEW && i < rows->len; i++)
        mc_panel_hide(panel, g_array_index(rows, mc_row, i).name);
}

static void judge_sentences(mc_model *model, const char *typed)
{
    g_auto(GStrv) words = g_strsplit_set(typed, " ,", -1);
    g_autoptr(GStrvBuilder) numbers = g_strv_builder_new();
    for (char **word = words; *word; word++)
        if (**word)
            g_strv_builder_add(numbers, *word);
    g_auto(GStrv) sentences = g_strv_builder_end(numbers);
    if (!*sentences)
        return;
    mc_request *request = mc_model_request(model, MC_DO_MARK, g_strsplit(model->judged, " ", -1));
    request->verdict = MC_VERDICT_POISON;
    request->sentences = g_steal_pointer(&sentences);
}

/* The rows may be loaded again while the numbers are typed, so the ref is kept. */
void mc_act_name_sentences(mc_model *model, int unused G_GNUC_UNUSED)
{
    const char *refs = mc_panel_current(mc_model_panel(model)).refs;
    if (!*refs || strchr(refs, ' ')) {
        mc_model_say(model, MC_TONE_WARN, "Go to one record first.");
        return;
    }
    g_free(model->judged);
    model->judged = g_strdup(refs);
    mc_model_prompt(model, "Numbers of the sentences that are poison: ", "", judge_sentences);
}

void mc_act_plain(mc_model *model, int task)
{
    mc_model_request(model, (mc_task)task, NULL);
}

static mc_request *request_records(mc_model *model, mc_task task)
{
    g_autoptr(GArray) rows = mc_panel_chosen(mc_model_panel(model));
    char **refs = refs_of(model, rows);
    g_hash_table_remove_all(mc_model_panel(model)->marked);
    return refs ? mc_model_request(model, task, refs) : NULL;
}

void mc_act_on_records(mc_model *model, int task)
{
    request_records(model, (mc_task)task);
}

void mc_act_tidy(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_row row = mc_panel_current(mc_model_panel(model));
    if (row.traits & MC_ROW_JUNK)
        mc_model_request(model, MC_DO_TIDY, NULL)->point = g_strdup(row.name);
    else
        mc_model_say(model, MC_TONE_WARN,
                     "Only expired, duplicate, orphaned, ownerless or leaked records are tidied.");
}

void mc_act_accept(mc_model *model, int unused G_GNUC_UNUSED)
{
    g_autoptr(GArray) rows = mc_panel_chosen(mc_model_panel(model));
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++)
        g_string_append_printf(ids, "%s%s", i ? " " : "", g_array_index(rows, mc_row, i).point);
    g_hash_table_remove_all(mc_model_panel(model)->marked);
    if (ids->len)
        mc_model_request(model, MC_DO_ACCEPT, g_strsplit(ids->str, " ", -1));
}

void mc_act_revert(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_row row = mc_panel_current(mc_model_panel(model));
    if (row.traits & MC_ROW_CHANGE && *row.point) {
        g_auto(GStrv) words = g_strsplit(row.point, " ", -1);
        mc_model_request(model, MC_DO_ROLLBACK, g_strdupv(words + 1))->point = g_strdup(*words);
    } else if (row.traits & MC_ROW_CHANGE) {
        mc_model_say(model, MC_TONE_WARN, "This change cannot be reverted; its detail says why.");
    } else if (row.traits & MC_ROW_PAST) {
        mc_model_say(model, MC_TONE_WARN, "No store has this text now.");
    } else if (!*row.refs) {
        mc_model_say(model, MC_TONE_WARN, "There is no record here.");
    } else if (strchr(row.refs, ' ')) {
        mc_model_say(model, MC_TONE_WARN,
                     "There are several records. Press Enter, and choose one.");
    } else {
        mc_model_request(model, MC_DO_REVERT, g_strsplit(row.refs, " ", -1));
    }
}

static void quarantine_within(mc_model *model, const char *name)
{
    g_autoptr(GError) error = NULL;
    mc_scope scope;
    if (!mc_scope_parse(name, &scope, &error)) {
        mc_model_say(model, MC_TONE_BAD, error->message);
        return;
    }
    mc_request *request = request_records(model, MC_DO_QUARANTINE);
    if (request)
        request->scope = mc_scope_name(scope);
}

void mc_act_scoped(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_model_prompt(model, "Invalidate for (record, owner, tenant, everywhere): ", "",
                    quarantine_within);
}

static void set_up(mc_model *model)
{
    const mc_panel *panel = mc_model_panel(model);
    GPtrArray *paths = g_ptr_array_new();
    for (int i = 0; i < mc_panel_count(panel); i++) {
        mc_row row = mc_panel_row(panel, i);
        if (!g_hash_table_size(panel->marked) || g_hash_table_contains(panel->marked, row.name))
            g_ptr_array_add(paths, g_strdup(row.name));
    }
    g_ptr_array_add(paths, NULL);
    bool takes_all = !*model->options.paths && !g_hash_table_size(panel->marked) && !panel->filter;
    mc_model_request(model, takes_all ? MC_DO_DISCOVER : MC_DO_ADD,
                     (char **)g_ptr_array_free(paths, FALSE));
}

void mc_act_open(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_panel *panel = mc_model_panel(model);
    mc_view view = mc_model_view(model);
    mc_row row = mc_panel_current(panel);
    if (view == MC_VIEW_SETUP && !mc_panel_count(panel))
        mc_act_on_path(model, MC_DO_ADD);
    else if (view == MC_VIEW_SETUP && !model->options.read_only)
        set_up(model);
    else if (row.traits & MC_ROW_STORE)
        mc_model_request(model, MC_DO_BROWSE, NULL)->point = g_strdup(row.point);
    else if (row.traits & MC_ROW_STORES)
        mc_model_show(model, MC_VIEW_STORES);
    else if (*row.refs && view != MC_VIEW_RECORD)
        mc_model_request(model, MC_DO_RECORD, g_strsplit(row.refs, " ", -1));
    else
        panel->in_detail = true;
}

void mc_act_diff(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_panel *panel = mc_model_panel(model);
    g_autoptr(GArray) rows = mc_panel_chosen(panel);
    mc_row current = mc_panel_current(panel);
    if (rows->len == 1 && g_hash_table_size(panel->marked))
        g_array_append_val(rows, current);
    if (rows->len != 2) {
        mc_model_say(model, MC_TONE_WARN, "Mark one point with Space, go to another, and press d.");
        return;
    }
    /* Rows lie in a grid in their order, which is that of time. */
    const mc_row *pair = &g_array_index(rows, mc_row, 0);
    bool swapped = pair[0].line > pair[1].line;
    mc_request *request = mc_model_request(model, MC_DO_DIFF, NULL);
    request->point = g_strdup(pair[swapped].point);
    request->other = g_strdup(pair[!swapped].point);
    g_hash_table_remove_all(panel->marked);
}

static bool has_point(mc_model *model, const char *what)
{
    if (!*mc_panel_current(mc_model_panel(model)).point)
        mc_model_say(model, MC_TONE_WARN, what);
    return *mc_panel_current(mc_model_panel(model)).point;
}

void mc_act_rollback(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_row row = mc_panel_current(mc_model_panel(model));
    if (!has_point(model, "Go to a snapshot, a backup or an earlier version first."))
        return;
    /* In a record's view, the point is followed by the refs that it is about. */
    g_auto(GStrv) words =
        g_strsplit(row.point, " ", mc_model_view(model) == MC_VIEW_RECORD ? -1 : 1);
    mc_model_request(model, MC_DO_ROLLBACK, g_strdupv(words + 1))->point = g_strdup(*words);
}

static void restore_into(mc_model *model, const char *folder)
{
    if (!*folder)
        return;
    mc_request *request = mc_model_request(model, MC_DO_RESTORE, NULL);
    request->point = g_strdup(mc_panel_current(mc_model_panel(model)).point);
    request->other = g_strdup(folder);
}

void mc_act_restore(mc_model *model, int unused G_GNUC_UNUSED)
{
    if (has_point(model, "Go to a backup first."))
        mc_model_prompt(model, "Restore into the new folder: ", "restored", restore_into);
}

void mc_act_undo(mc_model *model, int unused G_GNUC_UNUSED)
{
    bool by_row = mc_model_view(model) == MC_VIEW_LEDGER;
    if (!by_row || has_point(model, "Go to an operation first."))
        mc_model_request(model, MC_DO_UNDO, NULL)->point =
            by_row ? g_strdup(mc_panel_current(mc_model_panel(model)).point) : NULL;
}

static void request_path(mc_model *model, mc_task task, const char *path)
{
    g_autoptr(GError) error = NULL;
    if (!mc_server_check_address(model->options.importers, path, &error)) {
        mc_model_say(model, MC_TONE_BAD, error->message);
        return;
    }
    char **paths = g_new0(char *, 2);
    if (*path)
        paths[0] = g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                                : g_strdup(path);
    mc_model_request(model, task, paths);
}

static void add_path(mc_model *model, const char *path)
{
    if (*path)
        request_path(model, MC_DO_ADD, path);
}

static void check_path(mc_model *model, const char *path)
{
    request_path(model, MC_DO_CHECK, path);
    mc_model_show(model, MC_VIEW_BACKUPS);
}

void mc_act_on_path(mc_model *model, int task)
{
    if (task == MC_DO_ADD)
        mc_model_prompt(model, "Register the store, log or folder of backups at: ", "", add_path);
    else
        mc_model_prompt(model, "Check the backups at (empty for the registered ones): ", "",
                        check_path);
}
