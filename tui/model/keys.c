#include "tui/model/keys.h"
#include "tui/model/actions.h"

#define IN(view) (1u << MC_VIEW_##view)
#define ALL (~0u)
#define CASE (ALL & ~(IN(SETUP) | IN(PLAN)))
#define LISTS (ALL & ~(IN(OVERVIEW) | IN(HELP) | IN(PLAN)))
#define RECORDS (IN(FINDINGS) | IN(CLUSTER) | IN(REVIEW) | IN(TRACE) | IN(RECORD) | IN(DIFF))

enum { PAGE = 1000, LONGEST_INPUT = 500, CONTROL_U = 21 };

static void move(mc_model *model, int delta)
{
    mc_panel *panel = mc_model_panel(model);
    int page = MAX((panel->in_detail ? panel->detail_height : panel->height) - 1, 1);
    panel->in_detail |= mc_view_is_page(mc_model_view(model));
    mc_panel_move(panel, ABS(delta) == PAGE ? delta / PAGE * page : delta);
}

static void show(mc_model *model, int view)
{
    mc_model_show(model, (mc_view)view);
}

static void back(mc_model *model, int may_quit)
{
    mc_panel *panel = mc_model_panel(model);
    if (!may_quit && mc_model_cancel(model))
        return;
    if (panel->in_detail && !mc_view_is_page(mc_model_view(model)))
        panel->in_detail = false;
    else if (!mc_model_back(model))
        model->quit = may_quit;
}

static void quit(mc_model *model, int unused G_GNUC_UNUSED)
{
    model->quit = true;
}

static void switch_pane(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_model_panel(model)->in_detail ^= true;
}

static void mark_row(mc_model *model, int unused G_GNUC_UNUSED)
{
    mc_panel_toggle_mark(mc_model_panel(model));
}

static void search_on(mc_model *model, int step)
{
    if (model->sought && !mc_panel_search(mc_model_panel(model), model->sought, step))
        mc_model_say(model, MC_TONE_WARN, "No row has that.");
}

static void search_for(mc_model *model, const char *text)
{
    g_free(model->sought);
    model->sought = *text ? g_strdup(text) : NULL;
    search_on(model, 1);
}

static void filter_by(mc_model *model, const char *words)
{
    mc_panel_filter(mc_model_panel(model), words);
}

static void ask(mc_model *model, int filtering)
{
    const char *filter = mc_model_panel(model)->filter;
    if (filtering)
        mc_model_prompt(model, "Only rows with these words: ", filter ? filter : "", filter_by);
    else
        mc_model_prompt(model, "/", "", search_for);
}

static void reload(mc_model *model, int toggle_reveal)
{
    model->options.reveal ^= toggle_reveal;
    model->stale = true;
    if (toggle_reveal)
        mc_model_say(model, MC_TONE_WARN,
                     model->options.reveal ? "Invalidated text is shown."
                                           : "Invalidated text is hidden.");
}

static void help(mc_model *model, int unused);

typedef struct {
    int key;
    const char *name; /* in help; NULL for another key that does the same */
    const char *word; /* in the key bar */
    unsigned views, in_bar;
    bool writes;
    void (*run)(mc_model *model, int argument);
    int argument;
    const char *help;
} binding;

/* clang-format off */
static const binding bindings[] = {
    {'1', "1 to 8", "views", CASE, IN(OVERVIEW), false, show, MC_VIEW_OVERVIEW,
     "Overview, Findings, Review, Trace, Timeline, Backups, Quarantine, Ledger"},
    {'2', NULL, NULL, CASE, 0, false, show, MC_VIEW_FINDINGS, NULL},
    {'3', NULL, NULL, CASE, 0, false, show, MC_VIEW_REVIEW, NULL},
    {'4', NULL, NULL, CASE, 0, false, show, MC_VIEW_TRACE, NULL},
    {'5', NULL, NULL, CASE, 0, false, show, MC_VIEW_TIMELINE, NULL},
    {'6', NULL, NULL, CASE, 0, false, show, MC_VIEW_BACKUPS, NULL},
    {'7', NULL, NULL, CASE, 0, false, show, MC_VIEW_QUARANTINE, NULL},
    {'8', NULL, NULL, CASE, 0, false, show, MC_VIEW_LEDGER, NULL},
    {'j', "j k", "scroll", ALL, IN(HELP), false, move, 1, "Down and up; also the arrows, PgDn and PgUp"},
    {'k', NULL, NULL, ALL, 0, false, move, -1, NULL},
    {MC_KEY_DOWN, NULL, NULL, ALL, 0, false, move, 1, NULL},
    {MC_KEY_UP, NULL, NULL, ALL, 0, false, move, -1, NULL},
    {MC_KEY_PAGE_DOWN, NULL, NULL, ALL, 0, false, move, PAGE, NULL},
    {MC_KEY_PAGE_UP, NULL, NULL, ALL, 0, false, move, -PAGE, NULL},
    {'g', "g G", NULL, ALL, 0, false, move, -G_MAXINT, "To the top and to the end"},
    {'G', NULL, NULL, ALL, 0, false, move, G_MAXINT, NULL},
    {MC_KEY_HOME, NULL, NULL, ALL, 0, false, move, -G_MAXINT, NULL},
    {MC_KEY_END, NULL, NULL, ALL, 0, false, move, G_MAXINT, NULL},
    {'p', "p", "poison", RECORDS, RECORDS, true, mc_act_judge, MC_VERDICT_POISON, "Mark as poison; on a finding, all its records"},
    {'P', "P", "sentences", RECORDS, IN(REVIEW), true, mc_act_name_sentences, 0, "Mark as poison, and name the sentences that E is to cut"},
    {'i', "i", "innocent", RECORDS, RECORDS, true, mc_act_judge, MC_VERDICT_INNOCENT, "Mark as innocent"},
    {'W', "W", "waive", CASE, IN(REVIEW), true, mc_act_plain, MC_DO_WAIVE, "Waive the rest of the sweep, for a reason"},
    {'t', "t", NULL, RECORDS, 0, true, mc_act_judge, MC_VERDICT_TRUSTED, "Mark as trusted"},
    {'\n', "Enter", "open", LISTS, LISTS & ~(IN(RECORD) | IN(BACKUPS) | IN(LEDGER)), false, mc_act_open, 0, "Open the record, or the records of a finding"},
    {'x', "x", "quarantine", RECORDS, RECORDS & ~(IN(REVIEW) | IN(TRACE)), true, mc_act_on_records, MC_DO_QUARANTINE, "Quarantine these records"},
    {'H', "H", NULL, IN(FINDINGS), 0, true, mc_act_tidy, 0, "In Findings: tidy this junk away, with no incident"},
    {'S', "S", NULL, RECORDS, 0, true, mc_act_scoped, 0, "The same, with a scope of your choice for their invalidation"},
    {'F', "F", "freeze", CASE, IN(OVERVIEW), true, mc_act_plain, MC_DO_FREEZE, "Freeze the stores"},
    {'!', "!", NULL, CASE, 0, true, mc_act_plain, MC_DO_FORCE_FREEZE, "Freeze with --force, even where that can kill a writer"},
    {'X', "X", "quarantine all", CASE, IN(OVERVIEW) | IN(REVIEW) | IN(TRACE), true, mc_act_plain, MC_DO_QUARANTINE, "Quarantine all that is confirmed"},
    {'E', "E", "excise", CASE, IN(TRACE), true, mc_act_plain, MC_DO_EXCISE, "The same, but cut just the passage from mixed records"},
    {'r', "r", "release", IN(QUARANTINE), IN(QUARANTINE), true, mc_act_on_records, MC_DO_RELEASE, "In Quarantine: release these records"},
    {'r', "r", "restore", IN(BACKUPS), IN(BACKUPS), true, mc_act_restore, 0, "In Backups: restore this one, less what is invalidated"},
    {'b', "b", "roll back", IN(TIMELINE) | IN(BACKUPS) | IN(RECORD), ALL, true, mc_act_rollback, 0, "Roll the stores back to this point, or a record to this version"},
    {'I', "I", "reindex", CASE, IN(OVERVIEW) | IN(QUARANTINE), true, mc_act_plain, MC_DO_REINDEX, "Rebuild indexes and scrub free space"},
    {'T', "T", "thaw", CASE, IN(OVERVIEW), true, mc_act_plain, MC_DO_THAW, "Thaw the stores"},
    {'s', "s", "snapshot", CASE, IN(TIMELINE) | IN(LEDGER), true, mc_act_plain, MC_DO_SNAPSHOT, "Take a snapshot"},
    {'u', "u", "undo", CASE, IN(LEDGER) | IN(QUARANTINE), true, mc_act_undo, 0, "Undo the last operation; in Ledger, this one"},
    {'U', "U", NULL, CASE, 0, true, mc_act_plain, MC_DO_FINISH, "Finish an interrupted operation"},
    {'c', "c", "check", CASE, IN(BACKUPS), false, mc_act_on_path, MC_DO_CHECK, "Check backups against the invalidation list"},
    {'a', "a", "add a path", ALL & ~IN(PLAN), IN(SETUP) | IN(BACKUPS), true, mc_act_on_path, MC_DO_ADD, "Register a store, a log or a folder of backups"},
    {' ', "Space", "mark", LISTS, IN(TIMELINE) | IN(SETUP) | IN(QUARANTINE), false, mark_row, 0, "Mark a row, for a key that takes several"},
    {'d', "d", "diff", IN(TIMELINE), ALL, false, mc_act_diff, 0, "In Timeline: what changed between the marked point and this one"},
    {'f', "f", "filter", LISTS, IN(FINDINGS) | IN(LEDGER), false, ask, true, "Show only rows with some words: a rule, store, tenant or text"},
    {'/', "/ n N", NULL, LISTS, 0, false, ask, false, "Search; the next and the previous"},
    {'n', NULL, NULL, LISTS, 0, false, search_on, 1, NULL},
    {'N', NULL, NULL, LISTS, 0, false, search_on, -1, NULL},
    {'\t', "Tab", "detail", LISTS, LISTS & ~IN(SETUP), false, switch_pane, 0, "Between the list and its detail"},
    {'v', "v", NULL, CASE, 0, false, reload, true, "Show or hide the text of invalidated records"},
    {'R', "R", NULL, ALL & ~IN(PLAN), 0, false, reload, false, "Read everything again"},
    {MC_KEY_ESCAPE, "Esc", NULL, ALL, 0, false, back, false, "Cancel the running work, or go back"},
    {'q', "q", NULL, ALL, 0, false, back, true, "Go back; from the overview, quit"},
    {'Q', "Q", NULL, ALL, 0, false, quit, 0, "Quit"},
    {'?', "?", NULL, ALL & ~IN(PLAN), 0, false, help, 0, "This help"},
};
/* clang-format on */

static void help(mc_model *model, int unused G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new(
        "A clean-up: mark poison in Findings, freeze, answer Review until it is empty, quarantine "
        "all, reindex, check the backups, thaw. Every change shows its plan and asks first.\n\n");
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        if (bindings[i].name && !(bindings[i].writes && model->options.read_only))
            g_string_append_printf(text, "%-8s%s\n", bindings[i].name, bindings[i].help);
    }
    mc_model_show_text(model, MC_VIEW_HELP, text->str);
}

char *mc_keys_bar(const mc_model *model, size_t cells)
{
    if (model->reason)
        return g_strdup("y go ahead  any other key: No");
    if (model->prompt.label)
        return g_strdup("Enter accept  Esc cancel  arrows scroll");
    const char *last = model->depth > 1 ? "? help  q back" : "? help  q quit";
    unsigned view = 1u << mc_model_view(model);
    GString *bar = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        const binding *b = &bindings[i];
        if (b->views & b->in_bar & view && !(b->writes && model->options.read_only) &&
            bar->len + strlen(b->name) + strlen(b->word) + 3 + strlen(last) < cells)
            g_string_append_printf(bar, "%s %s  ", b->name,
                                   b->key == '\n' && view == IN(SETUP) ? "set up" : b->word);
    }
    return g_string_free(g_string_append(bar, last), FALSE);
}

static void type(mc_model *model, int key)
{
    mc_prompt prompt = model->prompt;
    GString *text = prompt.text;
    if (key == '\n' || key == MC_KEY_ESCAPE) {
        g_autofree char *typed = g_strstrip(g_strdup(text->str));
        model->prompt = (mc_prompt){.text = text};
        if (key == '\n')
            prompt.done(model, typed);
        else if (prompt.dropped)
            prompt.dropped(model);
    } else if (key == MC_KEY_ERASE && text->len) {
        g_string_truncate(text, (gsize)(g_utf8_prev_char(text->str + text->len) - text->str));
    } else if (key == CONTROL_U) {
        g_string_truncate(text, 0);
    } else if (key >= ' ' && key < MC_KEY_UP && text->len < LONGEST_INPUT) {
        g_string_append_unichar(text, (gunichar)key);
    }
}

static void dispatch(mc_model *model, int key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        const binding *b = &bindings[i];
        if (b->key != key || !(b->views & 1u << mc_model_view(model)))
            continue;
        const mc_request *last = g_queue_peek_tail(&model->requests);
        if (b->writes && model->options.read_only)
            mc_model_say(model, MC_TONE_WARN, "This is read-only: nothing can be changed.");
        else if (b->writes && last && last->task > MC_DO_MARK)
            mc_model_say(model, MC_TONE_WARN, "A change is under way; Esc cancels it.");
        else
            b->run(model, b->argument);
        return;
    }
}

void mc_keys_press(mc_model *model, int key)
{
    bool scrolls = key >= MC_KEY_UP && key <= MC_KEY_END;
    if (key == MC_KEY_OTHER)
        return;
    mc_model_say(model, MC_TONE_PLAIN, NULL);
    if (model->reason && !scrolls)
        mc_model_decide(model, key == 'y' || key == 'Y');
    else if (model->prompt.label && !scrolls)
        type(model, key);
    else if (!model->prompt.label || mc_model_view(model) == MC_VIEW_PLAN)
        dispatch(model, key);
}
