#include "tui/model/keys.h"
#include "tui/model/actions.h"

#define IN(view) (1u << MC_VIEW_##view)
#define ALL (~0u)
#define CASE (ALL & ~(IN(SETUP) | IN(PLAN)))
#define LISTS (ALL & ~(IN(HELP) | IN(PLAN)))
#define RECORDS                                                                                    \
    (IN(OVERVIEW) | IN(FINDINGS) | IN(CLUSTER) | IN(REVIEW) | IN(TRACE) | IN(RECORDS) |            \
     IN(RECORD) | IN(DIFF))
#define DAILY (IN(OVERVIEW) | IN(STORES) | IN(RECORDS))

enum { PAGE = 1000, WHEEL_LINES = 3, LONGEST_INPUT = 500, CONTROL_U = 21 };

/* What a key needs before it is offered: these, and mc_traits. */
enum {
    ROW = 1 << 16,
    REFS = 1 << 17, /* of records that can be treated alike */
    ONE_REF = 1 << 18,
    POINT = 1 << 19,
    OPENS = 1 << 20,
    REVERTS = 1 << 21,
    MARKS = 1 << 22,
    STATUS = 1 << 23, /* the cursor is on no record, so the case's own keys have room */
};

static unsigned facts_of(const mc_model *model)
{
    const mc_panel *panel = &model->panels[mc_model_view(model)];
    mc_row row = mc_panel_current(panel);
    unsigned facts = mc_model_traits(model) | row.traits;
    bool is_one = *row.refs && !strchr(row.refs, ' ');
    facts |= mc_panel_count(panel) ? ROW : 0;
    facts |= *row.refs && !(row.traits & MC_ROW_SIDES) ? REFS : 0;
    facts |= is_one ? ONE_REF : 0;
    facts |= *row.point ? POINT : 0;
    facts |= *row.refs || row.traits & (MC_ROW_STORE | MC_ROW_STORES) ? OPENS : 0;
    facts |= (row.traits & MC_ROW_CHANGE ? *row.point : is_one && !(row.traits & MC_ROW_PAST))
                 ? REVERTS
                 : 0;
    facts |= g_hash_table_size(panel->marked) ? MARKS : 0;
    return facts | (mc_model_view(model) != MC_VIEW_OVERVIEW || !*row.refs ? STATUS : 0);
}

static void move(mc_model *model, int delta)
{
    mc_panel *panel = mc_model_panel(model);
    int page = MAX((panel->in_detail ? panel->detail_height : panel->height) - 1, 1);
    panel->in_detail |= mc_view_is_page(mc_model_view(model));
    mc_panel_move(panel, ABS(delta) == PAGE ? delta / PAGE * page : delta);
}

static void roll_list(mc_model *model, int step)
{
    mc_model_panel(model)->in_detail = false;
    mc_panel_move(mc_model_panel(model), step);
}

static void roll_detail(mc_model *model, int step)
{
    mc_panel *panel = mc_model_panel(model);
    panel->scroll = MAX(panel->scroll + step * WHEEL_LINES, 0);
}

static void show(mc_model *model, int view)
{
    mc_model_show(model, (mc_view)view);
    if (view != MC_VIEW_FINDINGS || !model->alert)
        return;
    mc_panel *panel = mc_model_panel(model);
    if (!mc_panel_go_to_name(panel, model->alert)) {
        mc_panel_filter(panel, "");
        mc_panel_go_to_name(panel, model->alert);
    }
}

static void back(mc_model *model, int may_quit)
{
    mc_panel *panel = mc_model_panel(model);
    if (!may_quit && mc_model_cancel(model))
        return;
    if (!may_quit && model->sought)
        g_clear_pointer(&model->sought, g_free);
    else if (panel->in_detail && !mc_view_is_page(mc_model_view(model)))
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
    mc_panel *panel = mc_model_panel(model);
    if (!model->sought)
        return;
    if (panel->in_detail && strcasestr(mc_panel_current(panel).detail, model->sought))
        panel->seek = step;
    else if (!mc_panel_search(panel, model->sought, step))
        mc_model_say(model, MC_TONE_WARN, "Nothing here has that.");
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
    unsigned views, in_bar, needs;
    bool writes;
    void (*run)(mc_model *model, int argument);
    int argument;
    const char *help;
} binding;

/* clang-format off */
static const binding bindings[] = {
    {'\n', "Enter", "set up", IN(SETUP), ALL, ROW, true, mc_act_open, 0, "Make the archive, and register these"},
    {'\n', NULL, NULL, IN(SETUP), 0, 0, false, mc_act_open, 0, NULL},
    {'\n', "Enter", "open", LISTS & ~IN(SETUP), ~IN(RECORD), OPENS, false, mc_act_open, 0, "Open the store, the record, or the records of a finding"},
    {'U', "U", "finish", CASE, IN(OVERVIEW) | IN(LEDGER), MC_CASE_TO_FINISH, true, mc_act_plain, MC_DO_FINISH, "Finish an interrupted operation"},
    {'z', "z", "revert", RECORDS & ~IN(DIFF), ~(IN(REVIEW) | IN(TRACE)), REVERTS, true, mc_act_revert, 0, "Revert this change or record; cut it if it has no earlier text"},
    {'A', "A", "accept", IN(FINDINGS), ALL, ROW, true, mc_act_accept, 0, "Accept the finding, until it gains a record or changes"},
    {'H', "H", "tidy", IN(FINDINGS), ALL, MC_ROW_JUNK, true, mc_act_tidy, 0, "Tidy a finding's junk away, with no incident"},
    {'b', "b", "roll back", IN(TIMELINE) | IN(BACKUPS) | IN(RECORD), ALL, POINT, true, mc_act_rollback, 0, "Roll the stores back to this point, or a record to this version"},
    {'p', "p", "poison", RECORDS, ALL, REFS, true, mc_act_judge, MC_VERDICT_POISON, "Mark as poison; on a finding, all its records"},
    {'P', "P", "sentences", RECORDS, IN(REVIEW), ONE_REF, true, mc_act_name_sentences, 0, "Mark as poison, and name the sentences that E is to cut"},
    {'i', "i", "innocent", RECORDS, ~DAILY, REFS, true, mc_act_judge, MC_VERDICT_INNOCENT, "Mark as innocent"},
    {'t', "t", NULL, RECORDS, 0, REFS, true, mc_act_judge, MC_VERDICT_TRUSTED, "Mark as trusted"},
    {'W', "W", "waive", CASE, IN(REVIEW), MC_CASE_TO_WAIVE, true, mc_act_plain, MC_DO_WAIVE, "Waive the rest of the sweep, for a reason"},
    {'x', "x", "quarantine", RECORDS, ~(IN(REVIEW) | IN(TRACE)), REFS, true, mc_act_on_records, MC_DO_QUARANTINE, "Quarantine these records"},
    {'S', "S", NULL, RECORDS, 0, REFS, true, mc_act_scoped, 0, "Quarantine them, with a scope of your choice for their invalidation"},
    {'F', "F", "freeze", CASE, IN(OVERVIEW), STATUS | MC_CASE_TO_FREEZE, true, mc_act_plain, MC_DO_FREEZE, "Freeze the stores"},
    {'!', "!", NULL, CASE, 0, MC_CASE_TO_FREEZE, true, mc_act_plain, MC_DO_FORCE_FREEZE, "Freeze with --force, even where that can kill a writer"},
    {'X', "X", "quarantine all", CASE, IN(OVERVIEW) | IN(REVIEW) | IN(TRACE), STATUS | MC_CASE_TO_QUARANTINE, true, mc_act_plain, MC_DO_QUARANTINE, "Quarantine all that is confirmed"},
    {'E', "E", "excise", CASE, IN(OVERVIEW) | IN(TRACE), STATUS | MC_CASE_TO_QUARANTINE, true, mc_act_plain, MC_DO_EXCISE, "The same, but cut just the passage from mixed records"},
    {'r', "r", "release", IN(QUARANTINE), ALL, ROW, true, mc_act_on_records, MC_DO_RELEASE, "Release these records from quarantine"},
    {'r', "r", "restore", IN(BACKUPS), ALL, POINT, true, mc_act_restore, 0, "Restore this backup without invalidated text"},
    {'I', "I", "reindex", CASE, IN(OVERVIEW) | IN(QUARANTINE), STATUS | MC_CASE_TO_REINDEX, true, mc_act_plain, MC_DO_REINDEX, "Rebuild indexes and scrub free space"},
    {'T', "T", "thaw", CASE, IN(OVERVIEW), STATUS | MC_CASE_TO_THAW, true, mc_act_plain, MC_DO_THAW, "Thaw the stores"},
    {'s', "s", "snapshot", CASE, IN(OVERVIEW) | IN(STORES) | IN(TIMELINE) | IN(LEDGER), STATUS | MC_CASE_TO_SNAPSHOT, true, mc_act_plain, MC_DO_SNAPSHOT, "Take a snapshot"},
    {'u', "u", "undo", IN(LEDGER), ALL, POINT, true, mc_act_undo, 0, "Undo this operation of the ledger"},
    {'u', "u", "undo", CASE & ~IN(LEDGER), DAILY | IN(QUARANTINE), MC_CASE_TO_UNDO, true, mc_act_undo, 0, "Undo the last operation"},
    {'c', "c", "check", CASE, IN(BACKUPS), 0, false, mc_act_on_path, MC_DO_CHECK, "Check backups against the invalidation list"},
    {'a', "a", "add a path", ALL & ~IN(PLAN), IN(SETUP) | IN(BACKUPS) | IN(STORES), 0, true, mc_act_on_path, MC_DO_ADD, "Register a store, a log or a folder of backups"},
    {'d', "d", "diff", IN(TIMELINE), ALL, MARKS, false, mc_act_diff, 0, "Show what changed between the marked point and this one"},
    {' ', "Space", "mark", LISTS, IN(TIMELINE) | IN(SETUP) | IN(QUARANTINE), ROW, false, mark_row, 0, "Mark a row, for a key that takes several"},
    {'/', "/", "search", ALL, DAILY | IN(HELP), ROW, false, ask, false, "Search; n and N go to the next and the previous"},
    {'n', NULL, NULL, ALL, 0, 0, false, search_on, 1, NULL},
    {'N', NULL, NULL, ALL, 0, 0, false, search_on, -1, NULL},
    {'f', "f", "filter", LISTS, IN(FINDINGS) | IN(LEDGER) | IN(STORES) | IN(RECORDS), ROW, false, ask, true, "Show only rows with some words: a rule, store, tenant or text"},
    {'\t', "Tab", "detail", LISTS, ~IN(SETUP), ROW, false, switch_pane, 0, "Between the list and its detail"},
    {'j', "j k", "scroll", ALL, IN(HELP), 0, false, move, 1, "Down and up; also the arrows, PgDn, PgUp and the mouse wheel"},
    {'k', NULL, NULL, ALL, 0, 0, false, move, -1, NULL},
    {MC_KEY_DOWN, NULL, NULL, ALL, 0, 0, false, move, 1, NULL},
    {MC_KEY_UP, NULL, NULL, ALL, 0, 0, false, move, -1, NULL},
    {MC_KEY_PAGE_DOWN, NULL, NULL, ALL, 0, 0, false, move, PAGE, NULL},
    {MC_KEY_PAGE_UP, NULL, NULL, ALL, 0, 0, false, move, -PAGE, NULL},
    {MC_KEY_LIST_DOWN, NULL, NULL, LISTS, 0, 0, false, roll_list, 1, NULL},
    {MC_KEY_LIST_UP, NULL, NULL, LISTS, 0, 0, false, roll_list, -1, NULL},
    {MC_KEY_DETAIL_DOWN, NULL, NULL, ALL, 0, 0, false, roll_detail, 1, NULL},
    {MC_KEY_DETAIL_UP, NULL, NULL, ALL, 0, 0, false, roll_detail, -1, NULL},
    {'g', "g G", NULL, ALL, 0, 0, false, move, -G_MAXINT, "To the top and to the end"},
    {'G', NULL, NULL, ALL, 0, 0, false, move, G_MAXINT, NULL},
    {MC_KEY_HOME, NULL, NULL, ALL, 0, 0, false, move, -G_MAXINT, NULL},
    {MC_KEY_END, NULL, NULL, ALL, 0, 0, false, move, G_MAXINT, NULL},
    {'1', "1 to 9", "views", CASE, IN(OVERVIEW), 0, false, show, MC_VIEW_OVERVIEW, "The views in the top line"},
    {'2', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_FINDINGS, NULL},
    {'3', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_REVIEW, NULL},
    {'4', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_TRACE, NULL},
    {'5', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_TIMELINE, NULL},
    {'6', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_BACKUPS, NULL},
    {'7', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_QUARANTINE, NULL},
    {'8', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_LEDGER, NULL},
    {'9', NULL, NULL, CASE, 0, 0, false, show, MC_VIEW_STORES, NULL},
    {'v', "v", NULL, CASE, 0, MC_CASE_HAS_POISON, false, reload, true, "Show or hide the text of invalidated records"},
    {'R', "R", NULL, ALL & ~IN(PLAN), 0, 0, false, reload, false, "Read everything again"},
    {MC_KEY_ESCAPE, "Esc", NULL, ALL, 0, 0, false, back, false, "Cancel the running work, end a search, or go back"},
    {'q', "q", NULL, ALL, 0, 0, false, back, true, "Go back; from the overview, quit"},
    {'Q', "Q", NULL, ALL, 0, 0, false, quit, 0, "Quit"},
    {'?', "?", NULL, ALL & ~(IN(PLAN) | IN(HELP)), 0, 0, false, help, 0, "This help"},
};
/* clang-format on */

static bool is_named(const mc_model *model, const binding *b)
{
    return b->name && !(b->writes && model->options.read_only);
}

static bool applies(const mc_model *model, const binding *b, unsigned facts)
{
    return b->views & 1u << mc_model_view(model) && (b->needs & facts) == b->needs;
}

static void help(mc_model *model, int unused G_GNUC_UNUSED)
{
    g_autoptr(GString) here = g_string_new(
        "A clean-up: mark poison in Findings, freeze, answer Review until it is empty, quarantine "
        "all, reindex, check the backups, thaw. Every change shows its plan and asks first.\n\n"
        "Here\n");
    g_autoptr(GString) elsewhere = g_string_new("\nOn other rows, or at other times\n");
    unsigned facts = facts_of(model) | STATUS;
    for (const binding *b = bindings; b < bindings + G_N_ELEMENTS(bindings); b++) {
        if (is_named(model, b))
            g_string_append_printf(applies(model, b, facts) ? here : elsewhere, "%-8s%s\n", b->name,
                                   b->help);
    }
    mc_model_show_text(model, MC_VIEW_HELP, g_string_append(here, elsewhere->str)->str);
}

char *mc_keys_bar(const mc_model *model, size_t cells)
{
    if (model->prompt.label)
        return g_strdup(mc_model_view(model) == MC_VIEW_PLAN
                            ? "Enter accept  Esc cancel  arrows scroll"
                            : "Enter accept  Esc cancel");
    if (model->reason)
        return g_strdup("y go ahead  / search  any other key: No");
    const char *last = mc_view_is_page(mc_model_view(model)) ? "q back"
                       : model->depth > 1                    ? "? help  q back"
                                                             : "? help  q quit";
    unsigned view = 1u << mc_model_view(model), facts = facts_of(model);
    GString *bar = g_string_new(NULL);
    for (const binding *b = bindings; b < bindings + G_N_ELEMENTS(bindings); b++) {
        if (is_named(model, b) && b->in_bar & view && applies(model, b, facts) &&
            bar->len + strlen(b->name) + strlen(b->word) + 3 + strlen(last) < cells)
            g_string_append_printf(bar, "%s %s  ", b->name, b->word);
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

static void click(mc_model *model, int key)
{
    mc_panel *panel = mc_model_panel(model);
    if (model->prompt.label || model->reason)
        return;
    if (key < MC_KEY_ROW)
        show(model, key - MC_KEY_TAB);
    else if (mc_panel_go_to(panel, panel->top + key - MC_KEY_ROW))
        panel->in_detail = false;
}

/* A slash starts a search even at the last question, or its letters would answer that. */
void mc_keys_press(mc_model *model, int key)
{
    bool scrolls = key >= MC_KEY_UP && key <= MC_KEY_DETAIL_DOWN;
    if (key == MC_KEY_OTHER)
        return;
    mc_model_say(model, MC_TONE_PLAIN, NULL);
    if (key >= MC_KEY_TAB)
        click(model, key);
    else if (model->prompt.label && !scrolls)
        type(model, key);
    else if (model->reason && !scrolls && key != '/')
        mc_model_decide(model, key == 'y' || key == 'Y');
    else if (!model->prompt.label || mc_model_view(model) == MC_VIEW_PLAN)
        dispatch(model, key);
}
