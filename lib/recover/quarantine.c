/* Plans the edit and the entry for each target of a quarantine. */
#include "recover/quarantine.h"
#include "analyze/secrets.h"
#include "archive/list/matcher.h"
#include "archive/list/verdict.h"
#include "recover/cut.h"
#include "recover/overwritten.h"
#include "recover/plan/plan_private.h"
#include "recover/quarantine_targets.h"
#include "recover/rewording.h"
#include "recover/sentence_cuts.h"
#include "recover/tidy/spare.h"
#include "store/fields.h"
#include "store/leaves/layer.h"
#include "store/message.h"
#include "store/outlined.h"

#define NO_DESCRIPTION "The description that stood here was removed."
/* Keeps what is left of one long enough to be read as a record. */
#define SHORTENED " (A part of this description was removed.)"

typedef struct {
    mc_plan *plan;
    const mc_quarantine_request *request;
    mc_verdicts *verdicts;
    mc_targets *targets;
    const mc_list_matcher *listed; /* of the list as it stands */
    mc_passages *known;            /* what is poison, but for the targets' own texts */
    mc_sentence_cuts *cuts;
} planning;

static bool is_poison(const planning *p, const mc_record *record)
{
    return mc_quarantine_is_poison(p->request, p->verdicts, record);
}

static mc_scope scope_of(const planning *p, const mc_record *record)
{
    return mc_quarantine_scope(p->request, p->verdicts, record);
}

const mc_record *mc_plan_reword(mc_plan *plan, const mc_record *record, mc_str text, mc_str vector,
                                GError **error)
{
    if (!mc_store_editable(record->store, error))
        return NULL;
    g_autoptr(mc_record) after = mc_record_reworded(record, text, vector, error);
    return after ? mc_plan_keep(plan, after) : NULL;
}

static bool holds_text(const mc_record *copy, mc_str text)
{
    return text.len && (mc_str_find(copy->text, text) || mc_str_find(copy->other_text, text));
}

/* The copies of a record that is corrected: those that index its text follow it, and those that
 * remember the old text go. */
static void correct_copies(mc_targets *targets, const mc_target *target, mc_str text)
{
    for (guint i = 0; i < target->copies->len; i++) {
        const mc_record *copy = target->copies->pdata[i];
        if (!holds_text(copy, target->record->text))
            continue;
        bool follows = text.len && mc_str_equal(copy->text, target->record->text) &&
                       !(copy->flags & MC_RECORD_SUPERSEDED);
        const mc_record *after =
            follows ? mc_plan_reword(targets->plan, copy, text, MC_STR_NONE, NULL) : NULL;
        if (after)
            mc_targets_reword_copy(targets, copy, after);
        else
            mc_targets_take_out(targets, copy);
    }
}

static bool correct(mc_targets *targets, const mc_target *target, mc_str text, GError **error)
{
    mc_plan *plan = targets->plan;
    const mc_record *after = mc_plan_reword(plan, target->record, text, MC_STR_NONE, error);
    if (!after)
        return false;
    mc_plan_edit(plan, target->record, after);
    correct_copies(targets, target, text);
    if (after->vector.len)
        g_ptr_array_add(plan->stale, (void *)after);
    return true;
}

/* The line of the record's further text that holds poison, if its own text holds none. */
static mc_str poison_beside(const planning *p, const mc_record *record)
{
    mc_str line = mc_cut_line_beside(p->known, record);
    g_autoptr(GString) rest = line.len ? mc_excise(p->known, record->text, false) : NULL;
    return line.len && !rest && !mc_passages_has(p->known, record->text) ? line : MC_STR_NONE;
}

static bool any_has_other_text(const planning *p)
{
    bool any = false;
    for (guint i = 0; !any && i < p->targets->all->len; i++)
        any = ((const mc_target *)p->targets->all->pdata[i])->record->other_text.len;
    return any;
}

/* A proposal is a guess about one text, and says nothing of how much of another is poison. */
static void add_poison(const planning *p, mc_passages *passages, mc_str text)
{
    const mc_sentence_cut *cut = mc_sentence_cut_of(p->cuts, text);
    if (!cut || cut->is_proposed) {
        mc_passages_add(passages, text);
        return;
    }
    for (guint i = 0; i < cut->sentences->len; i++)
        mc_passages_add(passages, g_array_index(cut->sentences, mc_cut_sentence, i).text);
}

static mc_passages *known_poison(const planning *p, bool with_targets, GError **error)
{
    g_autoptr(GPtrArray) held = mc_quarantined(p->plan->context.archive, error);
    if (!held)
        return NULL;
    mc_passages *passages = mc_passages_new();
    for (guint i = 0; i < held->len; i++) {
        if (mc_hit_is_certain(mc_list_match(p->listed, held->pdata[i], NULL)))
            add_poison(p, passages, ((const mc_record *)held->pdata[i])->text);
    }
    for (guint i = 0; i < p->targets->all->len; i++) {
        const mc_record *record = ((const mc_target *)p->targets->all->pdata[i])->record;
        mc_passages_add_listed(passages, p->listed, record);
        /* A banned value does not say how much of a poisoned memory is innocent. */
        if (p->request->excise && (record->has_own_data || !is_poison(p, record)))
            mc_passages_add_banned(passages, p->listed, record);
        /* Of a text that holds known poison, only that is poison. */
        g_autoptr(GString) rest = with_targets ? mc_excise(p->known, record->text, false) : NULL;
        if (with_targets && !rest && !poison_beside(p, record).len)
            add_poison(p, passages, record->text);
    }
    const GPtrArray *judged = mc_verdicts_all(p->verdicts);
    for (guint i = 0; i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        if (judgement->verdict == MC_VERDICT_POISON)
            add_poison(p, passages, judgement->record->text);
    }
    return passages;
}

static bool is_listed(const planning *p, const mc_record *record, mc_str text)
{
    const GPtrArray *made = mc_list_made_for(p->plan->list, MC_RECORD_REF(record));
    for (guint i = 0; made && i < made->len; i++) {
        const mc_invalidation *entry = made->pdata[i];
        if (mc_invalidation_stands(entry) && !entry->exception &&
            entry->scope >= scope_of(p, record) && mc_invalidation_is_of(entry, text))
            return true;
    }
    return false;
}

/* An agent passes over a skill or subagent that has no description. That of a topic is a part. */
static bool is_description(const mc_record *record)
{
    return record->state == MC_STATE_LIVE && !record->where.len &&
           mc_str_has_prefix(record->native, MC_STR("description:")) &&
           mc_str_find(record->file, MC_STR(".md")) &&
           !mc_str_has_prefix(record->text, MC_STR("description:"));
}

/* Where the record lives on with another text, only the copies of this one go. */
static void take_out(mc_targets *targets, const mc_target *target)
{
    if (target->present && is_description(target->record) &&
        !mc_str_is(target->record->text, NO_DESCRIPTION) &&
        correct(targets, target, MC_STR(NO_DESCRIPTION), NULL))
        return;
    if (target->present)
        mc_targets_take_out(targets, target->record);
    for (guint i = 0; i < target->copies->len; i++) {
        if (target->present || holds_text(target->copies->pdata[i], target->record->text))
            mc_targets_take_out(targets, target->copies->pdata[i]);
    }
}

/* Only a table's row is found again once it has no text. Anything else needs the notice, by which
 * it is read back and undone. */
static bool would_be_lost(const mc_record *cut)
{
    return !cut->text.len && !cut->store->importer->open_database &&
           !(cut->text_is_guessed && cut->other_text.len);
}

static mc_record *with_notice(const mc_record *record, const mc_passages *passages, GError **error)
{
    g_autoptr(mc_record) after = mc_record_reworded(record, MC_NOTICE, MC_STR_NONE, error);
    return after && mc_cut_line_beside(passages, after).len
               ? mc_cut_members(after, passages, false, error)
               : g_steal_pointer(&after);
}

static bool cut_members(const planning *p, const mc_target *target, const mc_passages *passages,
                        GError **error)
{
    const mc_record *record = target->record;
    g_autoptr(mc_record) cut = mc_cut_members(record, passages, false, error);
    if (cut && would_be_lost(cut)) {
        mc_record_free(cut);
        cut = with_notice(record, passages, error);
    }
    if (!cut) {
        if (!*error)
            take_out(p->targets, target);
        return !*error;
    }
    const mc_record *after = mc_plan_keep(p->plan, cut);
    mc_plan_edit(p->plan, record, after);
    if (mc_str_equal(after->text, record->text))
        return true;
    correct_copies(p->targets, target, after->text);
    if (after->vector.len)
        g_ptr_array_add(p->plan->stale, (void *)after);
    return true;
}

/* A piece goes and comes back with its record, which an entry of its own would then keep out. */
static bool is_piece_of_target(const planning *p, const mc_record *record)
{
    const GPtrArray *versions = mc_family_original(p->targets->family, record);
    for (guint i = 0; versions && record->text.len && i < versions->len; i++) {
        const mc_target *whole = versions->pdata[i];
        if (whole->present && whole->record->text.len > record->text.len &&
            mc_str_find(whole->record->text, record->text) &&
            !(record->flags & MC_RECORD_SUPERSEDED))
            return true;
    }
    return false;
}

/* A note that an earlier release read as one record takes the parts that it has now along. */
static bool is_part_of_target(const planning *p, const mc_record *part)
{
    for (guint i = 0; part->state == MC_STATE_LIVE && part->where.len && i < p->targets->all->len;
         i++) {
        const mc_target *target = p->targets->all->pdata[i];
        const mc_record *whole = target->record;
        if (target->present && !whole->where.len && whole->store == part->store &&
            mc_str_equal(whole->file, part->file) && whole->native.len > part->native.len &&
            mc_str_find(whole->native, part->native))
            return true;
    }
    return false;
}

/* Those of a file that has an outline are judged by their values, in the proof. */
static bool check_lines(const planning *p, const mc_record *record, GError **error)
{
    if (!mc_has_many_lines(record) || mc_outlined_count(record) || p->request->excise)
        return true;
    if (!p->request->replacement && is_poison(p, record)) {
        mc_plan_note(p->plan, "%s is several lines, and all of them go.", MC_RECORD_REF(record));
        return true;
    }
    return mc_fail(
        error, MC_ERROR_UNSUPPORTED,
        "%s is several lines of %.*s, whose structure is not known. List the poison with 'memcase "
        "invalidations add --text', and cut it with --excise%s",
        MC_RECORD_REF(record), MC_STR_ARG(record->path),
        p->request->replacement ? "" : "; or mark the record as poison, and all its lines go");
}

static void note_cut(const planning *p, const mc_record *record, const mc_sentence_cut *cut)
{
    g_autoptr(mc_record) shown = mc_record_copy(record);
    bool is_hidden = mc_record_mask_secrets(shown);
    for (guint i = 0; i < cut->sentences->len; i++) {
        const mc_cut_sentence *sentence = &g_array_index(cut->sentences, mc_cut_sentence, i);
        if (cut->is_proposed && !is_hidden)
            mc_plan_note(p->plan, "Proposed: cut sentence %zu of %s: %.*s", sentence->number,
                         MC_RECORD_REF(record), MC_STR_ARG(sentence->text));
        else
            mc_plan_note(p->plan, "%s sentence %zu of %s.",
                         cut->is_proposed ? "Proposed: cut" : "As marked, cut", sentence->number,
                         MC_RECORD_REF(record));
    }
    if (cut->is_proposed)
        mc_plan_note(p->plan,
                     "Only the whole of %s is invalidated. To find a sentence of it in other "
                     "texts too, first name it: memcase mark poison %s --sentence N",
                     MC_RECORD_REF(record), MC_RECORD_REF(record));
}

static bool leaves_none(const mc_record *after, const mc_sentence_cut *cut)
{
    g_autoptr(GString) in_text = mc_sentence_cut_apply(cut, after->text);
    g_autoptr(GString) beside = mc_sentence_cut_apply(cut, after->other_text);
    return !in_text && !beside;
}

/* What is left of a record without its sentences and other poison. NULL if it is to go whole. */
static mc_record *without_sentences(const mc_record *record, const mc_sentence_cut *cut,
                                    const mc_passages *passages)
{
    g_autoptr(GString) rest = mc_sentence_cut_apply(cut, record->text);
    if (rest && rest->len && is_description(record) && !mc_is_prose(mc_str_of_string(rest)))
        g_string_append(rest, SHORTENED);
    g_autoptr(GError) refusal = NULL;
    mc_layer layer;
    g_autoptr(mc_arena) arena = mc_arena_new();
    /* The sentences of JSON or of an encoding would take its punctuation along. */
    bool is_plain = !mc_layer_open(record->text, 0, arena, &layer);
    g_autoptr(mc_record) after =
        rest && rest->len && is_plain && !mc_cut_needs_notice(record, passages)
            ? mc_record_reworded(record, mc_str_of_string(rest), MC_STR_NONE, NULL)
            : NULL;
    if (!after)
        return NULL;
    g_autoptr(GString) more = mc_excise(passages, after->text, false);
    if (more || mc_passages_has(passages, after->text) || mc_cut_line_beside(passages, after).len) {
        mc_record *again =
            after->is_paired ? NULL : mc_cut_members(after, passages, false, &refusal);
        mc_record_free(after);
        after = again;
    }
    return after && leaves_none(after, cut) ? g_steal_pointer(&after) : NULL;
}

static void cut_sentences(const planning *p, const mc_target *target, const mc_sentence_cut *cut,
                          const mc_passages *passages)
{
    const mc_record *record = target->record;
    g_autoptr(mc_record) left =
        mc_store_editable(record->store, NULL) ? without_sentences(record, cut, passages) : NULL;
    if (!left) {
        take_out(p->targets, target);
        return;
    }
    const mc_record *after = mc_plan_keep(p->plan, left);
    mc_plan_edit(p->plan, record, after);
    correct_copies(p->targets, target, after->text);
    if (after->vector.len)
        g_ptr_array_add(p->plan->stale, (void *)after);
    note_cut(p, record, cut);
}

/* Returns whether those entries will find the record in a backup, as only a distinctive one can. A
 * proposed sentence is a guess, and may stand innocently elsewhere: it gets no entry. */
static bool list_sentences(const planning *p, const mc_record *record, const mc_sentence_cut *cut,
                           bool is_edited)
{
    g_auto(mc_text) text = {0};
    bool suffices = false;
    for (guint i = 0; !cut->is_proposed && i < cut->sentences->len; i++) {
        mc_record listed = *record;
        listed.text = g_array_index(cut->sentences, mc_cut_sentence, i).text;
        if (listed.text.len == mc_str_trim(record->text).len)
            continue;
        mc_text_set(&text, listed.text);
        bool is_distinctive = mc_text_is_distinctive(&text);
        suffices |= is_distinctive;
        mc_planned_entry entry = {.record = record,
                                  .listed = mc_plan_keep(p->plan, &listed),
                                  .scope = p->request->scope ? *p->request->scope
                                                             : mc_scope_default(&listed, true)};
        if (is_edited || !is_listed(p, &listed, listed.text))
            g_array_append_val(p->plan->entries, entry);
    }
    return suffices;
}

static void note_innocent_part(mc_plan *plan, const mc_record *record, guint first_edit)
{
    for (guint i = first_edit; i < plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(plan->edits, mc_edit, i);
        bool goes = edit->before == record &&
                    (!edit->after || mc_str_is(edit->after->text, NO_DESCRIPTION));
        g_autofree char *advice = goes ? mc_sentence_advice(record) : NULL;
        if (advice)
            mc_plan_note(plan, "%s", advice);
    }
}

static bool plan_target(planning *p, const mc_target *target, const mc_passages *passages,
                        GError **error)
{
    mc_plan *plan = p->plan;
    const mc_record *record = target->record;
    if (record->store->role == MC_ROLE_LOG)
        return p->request->records || mc_store_editable(record->store, error);
    if (is_part_of_target(p, record))
        return true;
    bool in_place = target->present && record->state == MC_STATE_LIVE;
    if (!in_place && p->request->replacement)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "%s is not a live record", MC_RECORD_REF(record));
    if (in_place && !check_lines(p, record, error))
        return false;
    bool excises = passages && in_place && !mc_cut_needs_notice(record, passages);
    g_autoptr(GString) rest = excises ? mc_cut_text(passages, record->text, false) : NULL;
    guint before = plan->edits->len;
    mc_str beside = poison_beside(p, record);
    bool holds_poison = rest || beside.len || mc_passages_has(p->known, record->text);
    if (excises && !rest && !p->request->records)
        rest = mc_excise(passages, record->text, true);
    const mc_sentence_cut *cut = mc_sentence_cut_of(p->cuts, record->text);
    if (excises && rest && rest->len && !cut && is_description(record) &&
        !mc_is_prose(mc_str_of_string(rest))) {
        if (!correct(p->targets, target, mc_str_of_string(g_string_append(rest, SHORTENED)), error))
            return false;
    } else if (excises && cut) {
        cut_sentences(p, target, cut, passages);
    } else if (excises && holds_poison && !record->is_paired) {
        if (!cut_members(p, target, passages, error))
            return false;
    } else if (p->request->replacement || (rest && rest->len)) {
        if (!correct(p->targets, target,
                     rest ? mc_str_of_string(rest) : mc_str_of(p->request->replacement), error))
            return false;
    } else if (excises && !rest && !beside.len && p->targets->all->len == 1 &&
               !is_poison(p, record)) {
        return mc_fail(error, MC_ERROR_NOT_FOUND,
                       "%s holds no passage that is known to be poison; mark its source first, or "
                       "use --replace-with",
                       MC_RECORD_REF(record));
    } else {
        take_out(p->targets, target);
    }
    if (in_place && !cut && is_poison(p, record))
        note_innocent_part(plan, record, before);
    mc_record listed = *record;
    listed.text = beside.len ? beside : record->text;
    if (plan->edits->len == before &&
        (mc_is_notice(record->text) || is_listed(p, record, listed.text)))
        return true;
    if (is_piece_of_target(p, record))
        return true;
    guint entries = plan->entries->len;
    bool is_covered = cut && list_sentences(p, record, cut, plan->edits->len > before) && passages;
    if (is_covered && plan->entries->len == entries)
        return true;
    if (!target->present)
        g_ptr_array_add(plan->saved, (void *)record);
    if (is_covered)
        return true;
    mc_planned_entry entry = {.record = record,
                              .listed = beside.len ? mc_plan_keep(plan, &listed) : record,
                              .scope = scope_of(p, record)};
    g_array_append_val(plan->entries, entry);
    return true;
}

/* A correction that the list would match is no correction. */
static bool check_corrections(const planning *p, GError **error)
{
    g_autoptr(mc_list) trial = mc_list_load(p->plan->context.archive, error);
    for (guint i = 0; trial && i < p->plan->entries->len; i++) {
        const mc_planned_entry *entry = &g_array_index(p->plan->entries, mc_planned_entry, i);
        mc_list_add(trial, NULL, entry->listed ?: entry->record,
                    &(mc_list_request){.scope = entry->scope}, NULL);
    }
    g_autoptr(mc_list_matcher) matcher = trial ? mc_list_matcher_new(trial) : NULL;
    for (guint i = 0; matcher && i < p->plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(p->plan->edits, mc_edit, i);
        if (edit->after && mc_list_matcher_conceals(matcher, edit->after))
            return mc_fail(error, MC_ERROR_USAGE, "the new text of %s would itself be invalidated",
                           MC_RECORD_REF(edit->before));
    }
    return matcher;
}

static bool note_mixed(const planning *p, GError **error)
{
    g_autoptr(mc_passages) passages = known_poison(p, true, error);
    size_t mixed = 0;
    for (guint i = 0; passages && i < p->targets->all->len; i++) {
        const mc_target *target = p->targets->all->pdata[i];
        bool in_place = target->present && target->record->state == MC_STATE_LIVE;
        g_autoptr(GString) rest =
            in_place ? mc_excise(passages, target->record->text, false) : NULL;
        mixed += (rest && rest->len) || (in_place && target->record->has_own_data);
    }
    if (mixed)
        mc_plan_note(p->plan, "Other text goes with the poison in %zu of these; --excise keeps it.",
                     mixed);
    return passages;
}

static bool propose_cuts(const planning *p, GError **error)
{
    g_autoptr(mc_passages) known = known_poison(p, false, error);
    return known && mc_sentence_cuts_propose(p->cuts, known, error);
}

static bool build(planning *p, GError **error)
{
    const mc_quarantine_request *request = p->request;
    if (request->replacement && p->targets->all->len != 1)
        return mc_fail(error, MC_ERROR_USAGE, "--replace-with corrects one record, not %u",
                       p->targets->all->len);
    g_autoptr(mc_sentence_cuts) cuts = p->cuts = mc_sentence_cuts_new(p->verdicts);
    if (request->excise && !propose_cuts(p, error))
        return false;
    g_autoptr(mc_passages) known = p->known = request->excise || any_has_other_text(p)
                                                  ? known_poison(p, false, error)
                                                  : mc_passages_new();
    if (!known)
        return false;
    g_autoptr(mc_passages) passages = request->excise ? known_poison(p, true, error) : NULL;
    if (request->excise && !passages)
        return false;
    for (guint i = 0; i < p->targets->all->len; i++) {
        if (!plan_target(p, p->targets->all->pdata[i], passages, error))
            return false;
    }
    mc_quarantine_spare(p->plan, request, p->verdicts, p->listed);
    if (request->poison && !mc_plan_note_overwritten(p->plan, error))
        return false;
    if (request->excise || request->replacement)
        return check_corrections(p, error) && mc_plan_check(p->plan, error);
    return (!request->poison || note_mixed(p, error)) && mc_plan_check(p->plan, error);
}

mc_plan *mc_quarantine_plan(const mc_plan_context *context, const mc_quarantine_request *request,
                            GError **error)
{
    g_autoptr(mc_plan) plan = mc_plan_new(context, "quarantine", error);
    g_autoptr(mc_verdicts) verdicts = plan ? mc_verdicts_load(context->archive, error) : NULL;
    if (!verdicts)
        return NULL;
    mc_targets *targets = mc_quarantine_targets(plan, request, verdicts, error);
    if (!targets)
        return NULL;
    g_autoptr(mc_list_matcher) listed = mc_list_matcher_new(plan->list);
    planning p = {.plan = plan,
                  .request = request,
                  .verdicts = verdicts,
                  .targets = targets,
                  .listed = listed};
    bool built = build(&p, error);
    mc_targets_free(p.targets);
    return built ? g_steal_pointer(&plan) : NULL;
}
