#include "report/plan.h"
#include "analyze/secrets.h"
#include "archive/list/forgets.h"
#include "archive/list/matcher.h"
#include "archive/list/tidied.h"
#include "format/json_out.h"
#include "recover/ban_offer.h"
#include "report/lines.h"
#include "report/losses.h"
#include "report/record.h"
#include "report/tables.h"
#include "text/escape.h"

enum { MOST_OFFERED = 6 };

typedef enum { REMOVED, CHANGED, RESTORED, INVALIDATED, CHANGES } change;
static const char *const change_names[CHANGES] = {"removed", "changed", "restored", "invalidated"};

static const char *const junk_names[MC_JUNK_KINDS] = {"expired", "duplicate", "orphaned",
                                                      "ownerless", "leaked"};

typedef struct {
    const mc_plan *plan;
    mc_list_matcher *matcher; /* NULL to reveal everything */
    GHashTable *doomed;       /* the records that the plan invalidates, and what matches them */
    mc_secret_set *secrets;
} viewer;

static mc_secret_set *secrets_of(const mc_plan *plan)
{
    const GPtrArray *lists[] = {plan->saved, plan->matching, plan->changed, plan->stale,
                                plan->kept};
    mc_secret_set *secrets = mc_secret_set_new();
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        if (edit->before)
            mc_secret_set_add(secrets, edit->before);
        if (edit->after)
            mc_secret_set_add(secrets, edit->after);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (guint j = 0; j < lists[i]->len; j++)
            mc_secret_set_add(secrets, lists[i]->pdata[j]);
    for (guint i = 0; i < plan->withheld->len; i++)
        mc_secret_set_add(secrets, g_array_index(plan->withheld, mc_withheld, i).record);
    return secrets;
}

static viewer viewer_of(const mc_plan *plan, bool reveal)
{
    viewer v = {plan, reveal ? NULL : mc_list_matcher_new(plan->list), g_hash_table_new(NULL, NULL),
                secrets_of(plan)};
    for (guint i = 0; i < plan->entries->len; i++)
        g_hash_table_add(v.doomed,
                         (void *)g_array_index(plan->entries, mc_planned_entry, i).record);
    for (guint i = 0; i < plan->matching->len; i++)
        g_hash_table_add(v.doomed, plan->matching->pdata[i]);
    return v;
}

static void viewer_clear(viewer *v)
{
    g_clear_pointer(&v->matcher, mc_list_matcher_free);
    g_hash_table_unref(v->doomed);
    mc_secret_set_free(v->secrets);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(viewer, viewer_clear)

static bool conceals(const viewer *v, const mc_record *record)
{
    return v->matcher && (g_hash_table_contains(v->doomed, record) ||
                          (record->state == MC_STATE_COPY && v->plan->entries->len) ||
                          mc_list_matcher_conceals(v->matcher, record));
}

/* A plan is pasted into tickets and logs, as an audit is. */
static mc_record *masked(const viewer *v, const mc_record *record)
{
    mc_record bare = *record;
    bare.native = bare.vector = MC_STR_NONE;
    mc_record *copy = mc_record_copy(&bare);
    mc_secret_set_mask(v->secrets, copy);
    return copy;
}

static void put_json_members(GString *out, const viewer *v, const mc_record *record, bool conceal)
{
    g_autoptr(mc_record) shown = masked(v, record);
    mc_record_json_members(out, shown, conceal);
}

static void put_json_record(GString *out, const viewer *v, const char *name,
                            const mc_record *record)
{
    mc_json_begin_object(out, name);
    put_json_members(out, v, record, conceals(v, record));
    mc_json_end_object(out);
}

static change change_of(const mc_edit *edit)
{
    return !edit->after ? REMOVED : edit->before ? CHANGED : RESTORED;
}

static void put_heading(GString *out, const char *heading, size_t records, size_t copies,
                        const mc_plan_style *style)
{
    g_string_append_printf(out, "%s %s", heading, MC_COUNT_TEXT(records, "record"));
    if (copies)
        g_string_append_printf(out, " and %s", MC_COUNT_WORDS(copies, "copy", "copies"));
    g_string_append(out, records && style->most ? ":\n" : ".\n");
}

static void put_record(GString *out, const viewer *v, const mc_record *record,
                       const mc_plan_style *style)
{
    g_autoptr(mc_record) shown = masked(v, record);
    bool invalidated = v->matcher && mc_list_matcher_conceals(v->matcher, record);
    if (!invalidated && !style->reveal_doomed && conceals(v, record))
        shown->text = record->flags & MC_RECORD_DEPENDENT
                          ? MC_STR("(--reveal shows it)")
                          : MC_STR("(to be invalidated; --reveal shows it)");
    mc_record_line(g_string_append(out, "  "), shown, invalidated,
                   style->cells == SIZE_MAX ? 200 : style->cells - 2);
    g_string_append_c(out, '\n');
}

static void put_records(GString *out, const viewer *v, const char *heading,
                        const GPtrArray *records, size_t copies, const mc_plan_style *style)
{
    if (records->len || copies)
        put_heading(out, heading, records->len, copies, style);
    for (guint i = 0; i < MIN(records->len, style->most); i++)
        put_record(out, v, records->pdata[i], style);
    if (style->most && records->len > style->most)
        g_string_append_printf(out, "  and %zu more; --json lists them all\n",
                               records->len - style->most);
}

static void put_edits(GString *out, const viewer *v, change which, const mc_plan_style *style)
{
    static const char *const headings[] = {"Take out", "Change the text or fields of", "Put back"};
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    size_t copies = 0;
    for (guint i = 0; i < v->plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(v->plan->edits, mc_edit, i);
        const mc_record *shown = edit->after ? edit->after : edit->before;
        if (change_of(edit) == which && shown->state == MC_STATE_LIVE)
            g_ptr_array_add(records, (void *)shown);
        else if (!(shown->flags & MC_RECORD_DEPENDENT) && shown->state != MC_STATE_FRAME)
            copies += change_of(edit) == which;
    }
    put_records(out, v, headings[which], records, copies, style);
}

/* Rows that the schema takes along may say things that no record does. */
static void put_dependents(GString *out, const viewer *v, const mc_plan_style *style)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; i < v->plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(v->plan->edits, mc_edit, i);
        if (!edit->after && edit->before->flags & MC_RECORD_DEPENDENT && edit->before->text.len)
            g_ptr_array_add(rows, (void *)edit->before);
    }
    put_records(out, v, "Foreign keys cascade to other text, in", rows, 0, style);
}

static void put_whole_files(GString *out, const mc_plan *plan)
{
    static const char *const verbs[] = {"Remove the file ", "Write anew the file ",
                                        "Put back the file "};
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        if (mc_edit_subject(edit)->state != MC_STATE_FRAME)
            continue;
        mc_escape_append(g_string_append(out, verbs[change_of(edit)]), mc_edit_subject(edit)->path);
        g_string_append(out, edit->before ? "; the archive keeps its bytes.\n" : ".\n");
    }
}

static size_t count_marks(const mc_plan *plan)
{
    size_t bytes = 0;
    for (guint i = 0; i < plan->marks->len; i++)
        bytes += g_bytes_get_size(g_array_index(plan->marks, mc_planned_marks, i).marks);
    return bytes / MC_MARK_BYTES;
}

static void put_junk(GString *out, const mc_plan *plan)
{
    size_t start = out->len;
    for (mc_junk junk = 0; junk < MC_JUNK_KINDS; junk++) {
        if (plan->junk[junk])
            g_string_append_printf(out, "%s%zu %s", out->len > start ? ", " : "Tidy ",
                                   plan->junk[junk], junk_names[junk]);
    }
    g_string_append(out, out->len > start ? ".\n" : "");
}

static void put_list_changes(GString *out, const mc_plan *plan)
{
    size_t by_scope[MC_SCOPE_EVERYWHERE + 1] = {0};
    for (guint i = 0; i < plan->entries->len; i++)
        by_scope[g_array_index(plan->entries, mc_planned_entry, i).scope]++;
    for (mc_scope scope = MC_SCOPE_RECORD; scope <= MC_SCOPE_EVERYWHERE; scope++) {
        if (by_scope[scope])
            g_string_append_printf(out, "Invalidate %s, with the scope '%s'.\n",
                                   MC_COUNT_TEXT(by_scope[scope], "text"), mc_scope_name(scope));
    }
    if (plan->marks->len)
        g_string_append_printf(out,
                               "Keep %s out of restores. The same text can still be saved anew.\n",
                               MC_COUNT_TEXT(count_marks(plan), "record"));
    if (plan->revoke->len)
        g_string_append_printf(out, "Revoke %s of the invalidation list.\n",
                               MC_COUNT_WORDS(plan->revoke->len, "entry", "entries"));
}

static void put_withheld(GString *out, const viewer *v, const mc_plan_style *style)
{
    const GArray *withheld = v->plan->withheld;
    if (withheld->len)
        put_heading(out, "Still invalidated, so not put back:", withheld->len, 0, style);
    for (guint i = 0; i < MIN(withheld->len, style->most); i++) {
        const mc_withheld *one = &g_array_index(withheld, mc_withheld, i);
        g_string_append_printf(out, "  %s  ", MC_RECORD_REF(one->record));
        mc_escape_append(out, mc_str_of(one->record->store->name));
        g_string_append(out, "  matches");
        for (guint j = 0; j < one->entries->len; j++)
            mc_escape_append(g_string_append_c(out, ' '), mc_str_of(one->entries->pdata[j]));
        g_string_append_c(out, '\n');
    }
}

static void put_scrubbed(GString *out, const mc_plan *plan)
{
    for (guint i = 0; plan->act && i < plan->acted_on->len; i++) {
        g_string_append(out, i ? ", " : "Rebuild the indexes and scrub the free space of ");
        mc_escape_append(out, mc_str_of(((const mc_store *)plan->acted_on->pdata[i])->name));
        g_string_append(out, i + 1 == plan->acted_on->len ? ".\n" : "");
    }
}

void mc_plan_lines(GString *out, const mc_plan *plan, const mc_plan_style *style)
{
    g_auto(viewer) v = viewer_of(plan, style->reveal);
    const mc_operation *about = plan->undone ? plan->undone : plan->resumed;
    if (about) {
        g_string_append_printf(out, "%s operation %u (", plan->undone ? "Reverse" : "Finish",
                               about->number);
        mc_escape_append(out, mc_str_of(about->kind));
        g_string_append(out, ").\n");
    }
    if (mc_freeze_results(plan))
        mc_freeze_results_lines(out, mc_freeze_results(plan), true);
    put_junk(out, plan);
    for (change which = REMOVED; which <= RESTORED; which++)
        put_edits(out, &v, which, style);
    /* Which copy stays must be seen even where the others are only counted. */
    mc_plan_style sample = *style;
    sample.most = MAX(style->most, 1);
    put_records(out, &v, "Leave in place", plan->kept, 0, &sample);
    put_whole_files(out, plan);
    put_dependents(out, &v, style);
    mc_table_counts_lines(out, plan->tables);
    mc_losses_lines(out, plan->losses, style->reveal || style->reveal_doomed, v.matcher);
    put_records(out, &v, "In no store now, so only invalidated:", plan->saved, 0, style);
    put_list_changes(out, plan);
    put_scrubbed(out, plan);
    put_withheld(out, &v, style);
    put_records(out, &v, "Also matching, and left in place:", plan->matching, 0, style);
    put_records(out, &v, "Written since, so left alone:", plan->changed, 0, style);
    put_records(out, &v, "Stale vector, until 'memcase reindex --embed-url URL':", plan->stale, 0,
                style);
    if (strcmp(plan->kind, "rollback") == 0)
        g_string_append_printf(out, "Good records lost or reverted: %zu. The archive keeps them.\n",
                               plan->lost);
    if (plan->unrecoverable)
        g_string_append_printf(out, "Erased, and so unrecoverable: %s.\n",
                               MC_COUNT_TEXT(plan->unrecoverable, "record"));
    for (guint i = 0; i < plan->notes->len; i++) {
        mc_escape_append(out, mc_str_of(plan->notes->pdata[i]));
        g_string_append_c(out, '\n');
    }
    if (mc_plan_is_empty(plan))
        g_string_append(out, "Nothing to do.\n");
}

static void put_ban_offer(GString *out, const mc_plan *plan)
{
    g_autoptr(GPtrArray) values = mc_quarantine_values(plan);
    if (!values->len)
        return;
    g_autoptr(GString) command = g_string_new("memcase invalidations add");
    for (guint i = 0; i < MIN(values->len, MOST_OFFERED); i++)
        mc_append_option(command, "--value", values->pdata[i]);
    g_string_append_printf(
        out,
        "The poison names %s. Banning one catches any rewording that keeps it, "
        "and every other record that names it.\n",
        MC_COUNT_WORDS(values->len, "rare address or number", "rare addresses or numbers"));
    mc_advise(out, "To ban those that are not your own: ", "%s", command->str);
    g_string_append_c(out, '\n');
}

/* The journal of a forget has its edits, and nothing of what it does to the archive. */
static bool settles_forget(const mc_plan *plan)
{
    const mc_operation *settled = plan->resumed ?: plan->undone;
    return settled && strcmp(settled->kind, "forget") == 0;
}

void mc_plan_outcome(GString *out, const mc_plan *plan)
{
    if (plan->in_vain) {
        g_string_append(out, "Nothing was changed.");
        return;
    }
    if (!plan->operation)
        return;
    if (settles_forget(plan)) {
        g_string_append_printf(
            out, "%s, but the archive still holds what was to be forgotten: " MC_FORGET_AGAIN ".\n",
            plan->resumed ? "The stores are edited"
                          : "The edits are reversed as far as the list allows");
        return;
    }
    g_string_append_printf(out, "Operation %u is done%s.", plan->operation,
                           plan->edits->len ? ", and the stores read back as planned" : "");
    /* A restore is done again by its own command, which applies the list afresh. */
    if (!plan->undone || strcmp(plan->undone->kind, "restore") != 0) {
        mc_advise(out, " '", "memcase undo %u", plan->operation);
        g_string_append(out, "' reverses it.");
    }
    g_string_append_c(out, '\n');
    if (strcmp(plan->kind, "quarantine") != 0 || (plan->marks->len && !plan->entries->len))
        return;
    mc_advise(out, "Next: ", "memcase %s", plan->matching->len ? "trace" : "reindex");
    g_string_append(out, plan->matching->len ? "  (other records match)\n"
                                             : "  (free space may still hold the text)\n");
    put_ban_offer(out, plan);
}

static void put_json_records(GString *out, const viewer *v, const char *name,
                             const GPtrArray *records)
{
    mc_json_begin_array(out, name);
    for (guint i = 0; i < records->len; i++)
        put_json_record(out, v, NULL, records->pdata[i]);
    mc_json_end_array(out);
}

static void put_json_change(GString *out, const viewer *v, const mc_edit *edit, change which)
{
    mc_json_begin_object(out, NULL);
    put_json_members(out, v, mc_edit_subject(edit), conceals(v, mc_edit_subject(edit)));
    mc_json_put_text(out, "change", change_names[which]);
    if (which == CHANGED)
        put_json_record(out, v, "after", edit->after);
    mc_json_end_object(out);
}

static void put_json_edits(GString *out, const viewer *v, bool copies)
{
    const mc_plan *plan = v->plan;
    mc_json_begin_array(out, copies ? "copies" : "records");
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        const mc_record *subject = mc_edit_subject(edit);
        if (subject->state != MC_STATE_FRAME &&
            (subject->state != MC_STATE_LIVE && !g_hash_table_contains(v->doomed, subject)) ==
                copies)
            put_json_change(out, v, edit, change_of(edit));
    }
    for (guint i = 0; !copies && i < plan->saved->len; i++)
        put_json_change(out, v, &(mc_edit){plan->saved->pdata[i], NULL}, INVALIDATED);
    mc_json_end_array(out);
}

static void put_json_files(GString *out, const mc_plan *plan)
{
    mc_json_begin_array(out, "files");
    for (guint i = 0; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        if (mc_edit_subject(edit)->state != MC_STATE_FRAME)
            continue;
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "store", mc_edit_subject(edit)->store->name);
        mc_json_put_str(out, "path", mc_edit_subject(edit)->path);
        mc_json_put_text(out, "change", change_names[change_of(edit)]);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

void mc_plan_json_members(GString *out, const mc_plan *plan, bool reveal)
{
    g_auto(viewer) v = viewer_of(plan, reveal);
    mc_json_put_int_if(out, "operation", plan->operation, plan->operation);
    mc_json_put_text(out, "kind", plan->kind);
    if (settles_forget(plan))
        mc_json_put_bool(out, "forget_again", true);
    mc_json_put_int_if(out, "undoes", plan->undone, plan->undone ? plan->undone->number : 0);
    mc_json_put_int_if(out, "snapshot", plan->snapshot,
                       plan->snapshot ? plan->snapshot->number : 0);
    put_json_edits(out, &v, false);
    put_json_edits(out, &v, true);
    put_json_files(out, plan);
    mc_table_counts_json(out, plan->tables);
    mc_losses_json(out, plan->losses, reveal);
    mc_json_put_int(out, "invalidated", plan->entries->len);
    g_autoptr(GPtrArray) values = mc_quarantine_values(plan);
    mc_json_put_int(out, "bannable", values->len);
    if (reveal)
        mc_json_put_texts(out, "bannable_values", values);
    mc_json_put_texts(out, "revoked", plan->revoke);
    mc_json_begin_array(out, "withheld");
    for (guint i = 0; i < plan->withheld->len; i++) {
        const mc_withheld *one = &g_array_index(plan->withheld, mc_withheld, i);
        mc_json_begin_object(out, NULL);
        put_json_members(out, &v, one->record, !reveal);
        mc_json_put_texts(out, "entries", one->entries);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
    mc_json_put_int(out, "tidied", (int64_t)count_marks(plan));
    mc_json_begin_object(out, "junk");
    for (mc_junk junk = 0; junk < MC_JUNK_KINDS; junk++)
        mc_json_put_int(out, junk_names[junk], (int64_t)plan->junk[junk]);
    mc_json_end_object(out);
    put_json_records(out, &v, "kept", plan->kept);
    put_json_records(out, &v, "matching", plan->matching);
    put_json_records(out, &v, "written_since", plan->changed);
    put_json_records(out, &v, "stale_vectors", plan->stale);
    mc_json_put_int(out, "lost", (int64_t)plan->lost);
    mc_json_put_int(out, "unrecoverable", (int64_t)plan->unrecoverable);
    mc_json_put_texts(out, "notes", plan->notes);
    if (mc_freeze_results(plan))
        mc_freeze_results_json(out, mc_freeze_results(plan));
}
