/* Where the case stands, and what to do next. */
#include "recover/undo.h"
#include "report/answers.h"
#include "report/lines.h"
#include "tui/model/texts.h"

enum { MOST_PLACES = 6 };

/* The page wraps a long line under its value, which starts after two spaces. */
static void put_answer(GString *out, const char *label, const char *value)
{
    mc_put_line(out, "%-22s  %s", label, value);
}

static size_t memory_stores(const mc_case *c)
{
    size_t count = 0;
    for (guint i = 0; i < c->estate->stores->len; i++)
        count += ((const mc_store *)c->estate->stores->pdata[i])->role != MC_ROLE_LOG;
    return count;
}

static bool is_missing_check(const mc_case *c)
{
    return c->overview.invalidations && !c->backups;
}

static const char *next_step(const mc_case *c, const mc_case_summary *s, bool is_due)
{
    bool found = c->audit && mc_audit_count(c->audit, MC_SEVERITY_LOW);
    const struct {
        bool applies;
        const char *step;
    } steps[] = {
        {c->overview.distrust != NULL,
         "Quit, and run 'memcase verify'. Nothing can be judged or repaired by this archive, but "
         "'memcase thaw' still works."},
        {c->overview.pending != NULL,
         "A repair was interrupted: U finishes it, and u reverses it."},
        {c->overview.unfinished_forgets > 0,
         "A forget is not finished: quit, and run the same 'memcase forget' again."},
        {!c->estate->stores->len, "Press a to register a store."},
        {!c->traced, "Tracing..."},
        {s->state == MC_CASE_OPEN && !c->frozen->len,
         "Press F to freeze the stores, so that it spreads no further."},
        {s->for_review > s->sweep, "Press 3 and give a verdict on each record."},
        {s->state == MC_CASE_OPEN,
         "Press X to quarantine all that is confirmed, or E to keep the rest of mixed records."},
        {s->sweep > 0, "Press 3 and answer the sweep, or W to waive it for a reason."},
        {s->stores == MC_CHECK_RESIDUE || (c->overview.reindex_due && c->overview.invalidations),
         "Press I to scrub the text from free space and indexes."},
        {s->stores != MC_CHECK_CLEAN, "Press 6 to see what the check of the stores found."},
        {c->frozen->len > 0, "Press 6 to see which backups hold it, and T to thaw the stores."},
        {is_missing_check(c), "Press a to register the backups, which could bring it back."},
        {s->state != MC_CASE_QUIET, "Quit, and write it up with 'memcase report'."},
        {!c->audit, "Auditing..."},
        {found, "Press 2 to go through the findings, and p on what is poison."},
        {is_due, "Nothing calls for action. Press s to keep a snapshot."},
        {true, "Nothing calls for action."},
    };
    size_t i = 0;
    while (!steps[i].applies)
        i++;
    return steps[i].step;
}

static void put_counts(GString *out, const mc_case *c, const mc_case_summary *s)
{
    size_t stores = memory_stores(c);
    g_autofree char *frozen =
        c->frozen->len
            ? g_strdup_printf("%u of %s frozen", c->frozen->len, MC_COUNT_TEXT(stores, "store"))
            : g_strdup_printf("%s, not frozen", MC_COUNT_TEXT(stores, "store"));
    g_autofree char *all =
        g_strdup_printf("%s; %s, %s", frozen, MC_COUNT_TEXT(c->estate->stores->len - stores, "log"),
                        MC_COUNT_TEXT(c->backups, "backup"));
    put_answer(out, "Stores", all);
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < c->estate->stores->len; i++) {
        const mc_store *store = c->estate->stores->pdata[i];
        if (store->undecided && g_hash_table_add(said, store->undecided))
            mc_put_line(out, "%-22s  %s: %s", "Not edited", store->path, store->undecided);
    }
    if (c->overview.distrust)
        return;
    g_autoptr(GPtrArray) places = mc_count_by_place(s->retrievable);
    for (guint i = 0; i < MIN(places->len, MOST_PLACES); i++)
        put_answer(out, i ? "" : "Still retrievable",
                   i + 1 == MOST_PLACES && places->len > MOST_PLACES ? "and more; 4 shows them all"
                                                                     : places->pdata[i]);
    if (c->traced)
        put_answer(out, "Awaiting a verdict", MC_COUNT_TEXT(s->for_review, "record"));
    size_t high = c->audit ? mc_audit_count(c->audit, MC_SEVERITY_HIGH) : 0;
    g_autofree char *findings =
        c->audit ? g_strdup_printf("%zu, of which %zu high",
                                   mc_audit_count(c->audit, MC_SEVERITY_LOW), high)
                 : g_strdup("auditing...");
    put_answer(out, "Findings", findings);
}

static bool is_snapshot_due(const mc_recent *recent)
{
    for (guint i = 0; recent && i < recent->stores->len; i++) {
        const mc_recent_store *own = &g_array_index(recent->stores, mc_recent_store, i);
        if (!own->snapshot || own->added || own->changed || own->removed)
            return true;
    }
    return false;
}

static bool can_undo(const mc_case *c)
{
    const GPtrArray *operations = mc_operations(c->archive, NULL);
    for (guint i = 0; operations && i < operations->len; i++) {
        const mc_operation *operation = operations->pdata[i];
        if (strcmp(operation->begun->action, "undo") != 0 &&
            !mc_operation_is_undone(c->archive, operation))
            return true;
    }
    return false;
}

static unsigned traits_of(const mc_case *c, const mc_case_summary *s, bool is_due)
{
    bool is_open = s->state == MC_CASE_OPEN;
    return (s->state != MC_CASE_QUIET ? MC_CASE_HAS_POISON : 0u) |
           (is_open && c->frozen->len < memory_stores(c) ? MC_CASE_TO_FREEZE : 0u) |
           (c->frozen->len ? MC_CASE_TO_THAW : 0u) | (is_open ? MC_CASE_TO_QUARANTINE : 0u) |
           (s->sweep ? MC_CASE_TO_WAIVE : 0u) |
           (s->stores == MC_CHECK_RESIDUE || (c->overview.reindex_due && c->overview.invalidations)
                ? MC_CASE_TO_REINDEX
                : 0u) |
           (c->overview.pending ? MC_CASE_TO_FINISH : 0u) | (can_undo(c) ? MC_CASE_TO_UNDO : 0u) |
           (is_due ? MC_CASE_TO_SNAPSHOT : 0u);
}

/* The state in one line, which stays in view while the cursor is on other rows. */
static mc_tone put_headline(GString *out, const mc_case *c, const mc_case_summary *s, bool known,
                            bool is_due)
{
    static const char *const states[] = {[MC_CASE_QUIET] = "No known poison",
                                         [MC_CASE_OPEN] = "Poison can be recalled",
                                         [MC_CASE_UNSURE] = "Not known to be over",
                                         [MC_CASE_CONTAINED] = "Contained"};
    size_t found = c->audit ? mc_audit_count(c->audit, MC_SEVERITY_LOW) : 0;
    size_t high = c->audit ? mc_audit_count(c->audit, MC_SEVERITY_HIGH) : 0;
    g_string_append(out, c->overview.distrust  ? "The archive's list is not trusted"
                         : c->overview.pending ? "A repair was interrupted"
                         : known               ? states[s->state]
                                               : "Checking...");
    if (c->audit)
        mc_put(out, "; %s%s", MC_COUNT_TEXT(found, "finding"),
               c->audit->complete ? "" : " in what was read");
    if (high)
        mc_put(out, ", %zu high", high);
    g_string_append(out, c->frozen->len ? "; frozen" : "");
    g_string_append(out, is_due ? "; a snapshot is due" : "");
    if (c->overview.distrust || c->overview.pending || s->state == MC_CASE_OPEN || high)
        return MC_TONE_BAD;
    if (!known || !c->audit)
        return MC_TONE_PLAIN;
    return found || s->state == MC_CASE_UNSURE || !c->audit->complete ? MC_TONE_WARN : MC_TONE_GOOD;
}

void mc_send_overview(mc_job_process *worker, const mc_case *c, const mc_home *home)
{
    bool is_due = is_snapshot_due(home->recent);
    g_auto(mc_case_summary) s = mc_case_summarise(c);
    mc_lister l = mc_lister_begin(worker);
    GString *out = l.detail;
    /* Only the audit and the check find invalidated text that has come back by no known link. */
    bool known = c->overview.distrust ||
                 (c->traced && ((c->audit && c->checked) || s.state != MC_CASE_UNSURE));
    g_autofree char *over = known ? mc_answer(c, &s, MC_ASK_OVER) : g_strdup("checking...");
    put_answer(out, s.state == MC_CASE_QUIET ? "Poison" : mc_question_text(MC_ASK_OVER), over);
    put_answer(out, "Next", next_step(c, &s, is_due));
    g_string_append_c(out, '\n');
    put_counts(out, c, &s);
    static const mc_question asked[] = {MC_ASK_SINCE, MC_ASK_ENTRY, MC_ASK_ACTIONS, MC_ASK_BACKUP};
    for (size_t i = 0; s.state != MC_CASE_QUIET && i < G_N_ELEMENTS(asked); i++) {
        g_autofree char *answer = mc_answer(c, &s, asked[i]);
        put_answer(out, mc_question_text(asked[i]), answer);
    }
    g_autoptr(GPtrArray) spots = mc_case_blind_spots(c);
    for (guint i = 0; i < spots->len; i++)
        put_answer(out, i ? "" : "Blind spots", spots->pdata[i]);
    l.traits = traits_of(c, &s, is_due);
    mc_lister_add(&l, put_headline(l.line, c, &s, known, is_due), "state", NULL);
    if (home->recent)
        mc_add_home_rows(&l, c, home);
    mc_lister_end(&l, MC_VIEW_OVERVIEW, "");
}
