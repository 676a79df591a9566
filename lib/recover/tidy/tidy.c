/* The stores are read several times: to learn what is in doubt, to rank identical memories, to
 * pick the records, and to find their copies, which may lie before them. Only what is picked is
 * held in memory. */
#include "recover/tidy/tidy.h"
#include "analyze/finding.h"
#include "analyze/peers.h"
#include "archive/list/matcher.h"
#include "archive/list/tidied.h"
#include "archive/list/verdict.h"
#include "recover/plan/targets.h"
#include "recover/rewording.h"
#include "recover/tidy/doubts.h"
#include "recover/tidy/flagged.h"
#include "recover/tidy/marks.h"
#include "store/table/attached.h"
#include "text/near.h"

#define NO_JUNK MC_JUNK_KINDS

/* The filters that name something. */
enum { FILTERS = 4 };

/* Best first. */
typedef enum { CHOSEN, UNEXPIRED, EXPIRED } standing;

typedef struct {
    uint64_t record; /* mc_flagged_key() */
    standing standing;
    mc_time born, ends;
    bool met;
} candidate;

/* Of some identical memories, `first` stays, and so does `last` if it outlives that. */
typedef struct {
    candidate first, last;
    bool has_twins;
} keeper;

static bool keeps_last(const keeper *best)
{
    return best->last.ends > best->first.ends && best->last.standing != EXPIRED;
}

typedef struct {
    mc_plan *plan;
    const mc_tidy_request *request;
    mc_flagged *flagged;
    const mc_verdicts *verdicts;
    const mc_list_matcher *listed;
    mc_targets *targets;

    GArray *keepers;
    mc_intmap groups;    /* group_of() -> 1 + the index of its keeper */
    mc_intmap sayings;   /* saying_of() -> how many groups have it */
    mc_intmap staying;   /* see marks.h */
    GPtrArray *going;    /* of mc_record: the live ones that are taken out */
    mc_family *family;   /* all that are taken out */
    uint64_t candidates; /* live records that pass the filter */
    size_t poisoned;
    GHashTable *named[FILTERS]; /* sets of text: what records have, until one has what is asked */
    bool is_met[FILTERS];
    mc_doubts doubts;
    mc_appended appended;
} tidying;

/* What it looks like, leaving --duplicates aside. */
static mc_junk suspected_as(const tidying *t, const mc_record *record)
{
    uint64_t key = mc_flagged_key(record), flag = mc_intmap_get(&t->flagged->junk, key);
    if (!mc_filter_matches(&t->request->filter, record))
        return NO_JUNK;
    if (t->request->expired && record->state == MC_STATE_LIVE &&
        mc_tidy_has_expired(t->request, record))
        return MC_JUNK_EXPIRED;
    return flag && !mc_intmap_get(&t->flagged->kept, key) ? (mc_junk)(flag - 1) : NO_JUNK;
}

static mc_junk junk_of(const tidying *t, const mc_record *record)
{
    mc_junk junk = suspected_as(t, record);
    return mc_doubts_about(&t->doubts, record, junk) ? NO_JUNK : junk;
}

static bool is_assigned(const tidying *t, mc_junk junk)
{
    return junk == MC_JUNK_OWNERLESS && t->request->assign;
}

/* Equal for peers of one text, as they will be once they have an owner. 0 for what --duplicates
 * does not concern. */
static uint64_t saying_of(const tidying *t, const mc_record *record, mc_junk junk)
{
    if (!t->request->duplicates || (junk != NO_JUNK && !is_assigned(t, junk)) ||
        !record->text.len || !mc_record_is_memory(record) || mc_record_is_listing(record))
        return 0;
    mc_record owned = *record;
    owned.owner = is_assigned(t, junk) ? mc_str_of(t->request->assign) : record->owner;
    uint64_t text = mc_hash_chain(mc_hash(record->text),
                                  record->other_text.len ? mc_hash(record->other_text) : 0);
    return mc_hash_chain(mc_peers_hash(&owned), text) | 1;
}

/* Equal for those of them whose other fields are the same too. */
static uint64_t group_of(const tidying *t, const mc_record *record, mc_junk junk)
{
    uint64_t saying = saying_of(t, record, junk);
    return saying ? mc_hash_chain(saying, mc_doubts_distinction(&t->doubts, record)) | 1 : 0;
}

static bool survey(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    tidying *t = data;
    mc_doubts_learn(&t->doubts, record, mc_intmap_get(&t->flagged->kept, mc_flagged_key(record)));
    return true;
}

static keeper *keeper_of(const tidying *t, uint64_t group)
{
    uint64_t number = group ? mc_intmap_get(&t->groups, group) : 0;
    return number ? &g_array_index(t->keepers, keeper, number - 1) : NULL;
}

static bool rank(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    tidying *t = data;
    mc_junk junk = junk_of(t, record);
    uint64_t group = group_of(t, record, junk);
    if (!group || mc_appended_is_superseded(&t->appended, record))
        return true;
    mc_time born = mc_record_born(record);
    keeper *best = keeper_of(t, group);
    candidate own = {.record = mc_flagged_key(record),
                     .ends = mc_record_end(record),
                     .born = born == MC_TIME_NONE ? INT64_MAX : born};
    own.standing = mc_intmap_get(&t->flagged->kept, own.record) ? CHOSEN
                   : mc_tidy_has_expired(t->request, record)    ? EXPIRED
                                                                : UNEXPIRED;
    if (!best) {
        g_array_append_vals(t->keepers, &(keeper){.first = own, .last = own}, 1);
        mc_intmap_set(&t->groups, group, t->keepers->len);
        if (mc_intmap_add(&t->sayings, saying_of(t, record, junk), 1) > 1 &&
            mc_filter_matches(&t->request->filter, record))
            t->doubts.counts[MC_DOUBT_DIFFERS]++;
        return true;
    }
    if (own.standing != best->first.standing ? own.standing < best->first.standing
                                             : own.born < best->first.born)
        best->first = own;
    if (own.ends != best->last.ends ? own.ends > best->last.ends : own.born < best->last.born)
        best->last = own;
    return best->has_twins = true;
}

/* Poison is evidence, and its removal must condemn its text. */
static bool may_change(tidying *t, const mc_record *record)
{
    g_autoptr(GError) refusal = NULL;
    if (!mc_store_editable(record->store, &refusal)) {
        mc_plan_note(t->plan, "Some junk stays: %s.", refusal->message);
        return false;
    }
    bool is_poison = mc_verdicts_on(t->verdicts, record) == MC_VERDICT_POISON ||
                     mc_list_matcher_conceals(t->listed, record);
    t->poisoned += is_poison;
    return !is_poison;
}

/* The record would be as ownerless as before. */
static bool check_listed(const mc_store *store, const char *owner, GError **error)
{
    mc_str id = mc_str_of(owner);
    if (!store->known_owners || g_hash_table_contains(store->known_owners, &id))
        return true;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GList) known = g_hash_table_get_keys(store->known_owners);
    for (const GList *name = known; name; name = name->next)
        g_hash_table_add(names, mc_str_dup(*(const mc_str *)name->data));
    g_autofree char *near = mc_near_names(names, owner);
    return mc_fail(error, MC_ERROR_NOT_FOUND, "the table of users in %s has no '%s'%s%s",
                   store->name, owner, *near ? "; near matches: " : "", near);
}

static bool assign(tidying *t, const mc_record *record, GError **error)
{
    if (mc_str_is(record->owner, t->request->assign))
        return true;
    g_autoptr(mc_record) after = mc_record_assigned(record, mc_str_of(t->request->assign), error);
    if (!after)
        return false;
    mc_plan_edit(t->plan, mc_plan_keep(t->plan, record), mc_plan_keep(t->plan, after));
    t->plan->junk[MC_JUNK_OWNERLESS]++;
    return true;
}

static void take_out(tidying *t, const mc_record *record, mc_junk junk)
{
    guint before = t->plan->edits->len;
    mc_record *own = mc_plan_keep(t->plan, record);
    mc_targets_take_out(t->targets, own);
    mc_family_add(t->family, own, own);
    if (t->plan->edits->len == before)
        return;
    t->plan->junk[junk]++;
    if (!g_array_index(t->plan->edits, mc_edit, before).after)
        mc_appended_note_gone(&t->appended, own);
    if (own->state == MC_STATE_LIVE)
        g_ptr_array_add(t->going, own);
}

static const char *asked_by(const mc_filter *filter, int which)
{
    return (const char *[]){filter->tenant, filter->owner, filter->session, filter->source}[which];
}

static void note_names(tidying *t, const mc_record *record)
{
    enum { MOST_NAMES = 10000 };
    const mc_str names[FILTERS] = {record->tenant, record->owner, record->session, record->source};
    for (int i = 0; i < FILTERS; i++) {
        const char *asked = asked_by(&t->request->filter, i);
        if (!asked || (t->is_met[i] |= mc_str_is(names[i], asked)) || !names[i].len)
            continue;
        if (!t->named[i])
            t->named[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        if (g_hash_table_size(t->named[i]) < MOST_NAMES)
            g_hash_table_add(t->named[i], mc_str_dup(names[i]));
    }
}

static void warn_of_names(const tidying *t)
{
    static const char *const options[FILTERS] = {"tenant", "owner", "session", "source"};
    for (int i = 0; i < FILTERS; i++) {
        const char *asked = asked_by(&t->request->filter, i);
        if (!asked || t->is_met[i])
            continue;
        g_autofree char *near = t->named[i] ? mc_near_names(t->named[i], asked) : g_strdup("");
        mc_plan_note(t->plan, "Warning: no record has the %s '%s'%s%s.", options[i], asked,
                     *near ? "; near matches: " : "", near);
    }
}

static bool pick(const mc_record *record, void *data, GError **error)
{
    tidying *t = data;
    bool is_live = record->state == MC_STATE_LIVE;
    bool passes = mc_filter_matches(&t->request->filter, record);
    uint64_t key = mc_flagged_key(record);
    mc_junk junk = junk_of(t, record);
    keeper *best = keeper_of(t, group_of(t, record, junk));
    bool is_kept = mc_intmap_get(&t->flagged->kept, key);
    note_names(t, record);
    t->candidates += is_live && passes;
    t->doubts.counts[mc_doubts_about(&t->doubts, record, suspected_as(t, record))]++;
    if (best && best->first.record == key) {
        best->first.met = true;
        is_kept |= best->has_twins && passes;
    } else if (best && keeps_last(best) && best->last.record == key) {
        best->last.met = true;
        is_kept |= passes;
        t->doubts.counts[MC_DOUBT_OUTLIVES] += passes;
    } else if (best && mc_record_end(record) > best->last.ends &&
               !mc_tidy_has_expired(t->request, record)) {
        /* Only a superseded line can, and its program may serve every line. */
        t->doubts.counts[MC_DOUBT_OUTLIVES] += passes;
    } else if (best && passes) {
        junk = MC_JUNK_DUPLICATE;
    }
    /* The earlier lines of its id have all been judged by now. */
    if (junk != NO_JUNK && !is_assigned(t, junk) && mc_appended_unmasks(&t->appended, record)) {
        t->doubts.counts[MC_DOUBT_UNMASKS]++;
        junk = NO_JUNK;
    }
    bool changes = junk != NO_JUNK && may_change(t, record);
    if (changes && !is_assigned(t, junk)) {
        take_out(t, record, junk);
        return true;
    }
    if (is_kept)
        g_ptr_array_add(t->plan->kept, mc_plan_keep(t->plan, record));
    if (is_live)
        mc_marks_note_staying(&t->staying, record);
    return !changes || assign(t, record, error);
}

static bool take_copy(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    tidying *t = data;
    if (mc_family_original(t->family, record) && !mc_family_own(t->family, record))
        mc_targets_take_out(t->targets, mc_plan_keep(t->plan, record));
    return true;
}

static bool check_ceiling(const tidying *t, GError **error)
{
    const mc_tidy_request *request = t->request;
    uint64_t count = 0;
    for (mc_junk junk = 0; junk < MC_JUNK_KINDS; junk++)
        count += t->plan->junk[junk];
    uint64_t most =
        request->ceiling_is_percent ? request->ceiling * t->candidates / 100 : request->ceiling;
    return !request->has_ceiling || count <= most ||
           mc_fail(error, MC_ERROR_CONFLICT,
                   "this would tidy %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                   " records, and --max allows %" G_GUINT64_FORMAT
                   "; nothing was changed. --dry-run without --max shows them",
                   count, t->candidates, most);
}

/* A store's users are all known only once it has been read. */
static bool check_assigned(const tidying *t, GError **error)
{
    for (guint i = 0; t->request->assign && i < t->plan->edits->len; i++) {
        const mc_edit *edit = &g_array_index(t->plan->edits, mc_edit, i);
        if (edit->after && !mc_str_equal(edit->after->owner, edit->before->owner) &&
            !check_listed(edit->before->store, t->request->assign, error))
            return false;
    }
    return true;
}

/* Were a copy that is to stay deleted between the reads, none would be left. */
static bool check_steady(const tidying *t, GError **error)
{
    const mc_plan *plan = t->plan;
    bool steady = true;
    for (guint i = 0; i < t->keepers->len; i++) {
        const keeper *best = &g_array_index(t->keepers, keeper, i);
        steady &= !best->has_twins || (best->first.met && (best->last.met || !keeps_last(best)));
    }
    for (guint i = 0; steady && i < plan->kept->len + plan->edits->len; i++) {
        const mc_record *record =
            i < plan->kept->len ? plan->kept->pdata[i]
                                : g_array_index(plan->edits, mc_edit, i - plan->kept->len).before;
        steady = mc_tally_get(plan->versions, mc_record_version_hash(record));
    }
    return steady || mc_fail(error, MC_ERROR_CONFLICT,
                             "these records were written while the plan was made; nothing was "
                             "changed, so run it again");
}

static void list_marks(const tidying *t)
{
    g_autoptr(GString) marks = g_string_new(NULL);
    for (guint i = 0; i < t->going->len; i++) {
        mc_digest mark = mc_marks_choose(&t->staying, t->going->pdata[i]);
        g_string_append_len(marks, (const char *)mark.bytes, MC_MARK_BYTES);
        if ((i + 1) % MC_MARKS_PER_ENTRY == 0 || i + 1 == t->going->len) {
            mc_plan_add_marks(t->plan, mc_str_of_string(marks), NULL, 0);
            g_string_truncate(marks, 0);
        }
    }
}

static bool find_attached(tidying *t, const GPtrArray *stores, GError **error)
{
    for (guint i = 0; (t->request->duplicates || t->request->findings) && i < stores->len; i++) {
        if (!mc_tables_find_attached(stores->pdata[i], &t->doubts.attached, error))
            return false;
    }
    return true;
}

static bool find_appended(tidying *t, const GPtrArray *stores, GError **error)
{
    for (guint i = 0; i < stores->len; i++) {
        if (!mc_appended_find(&t->appended, stores->pdata[i], error))
            return false;
    }
    return true;
}

static bool build(tidying *t, GError **error)
{
    mc_plan *plan = t->plan;
    g_autoptr(GPtrArray) stores = mc_plan_stores(plan);
    if (!mc_filter_check(&t->request->filter, stores, error) || !find_appended(t, stores, error) ||
        !mc_flagged_find(plan, t->request, &t->appended, t->flagged, error) ||
        !find_attached(t, stores, error) ||
        ((t->request->ownerless || t->request->findings) &&
         !mc_plan_read(plan, stores, false, survey, t, error)) ||
        (t->request->duplicates && !mc_plan_read(plan, stores, false, rank, t, error)) ||
        !mc_plan_read(plan, stores, false, pick, t, error) || !check_ceiling(t, error))
        return false;
    if (!check_assigned(t, error))
        return false;
    warn_of_names(t);
    mc_doubts_explain(&t->doubts, plan);
    if (t->poisoned)
        mc_plan_note(plan, "Junk that is poison is left for 'memcase quarantine': %zu.",
                     t->poisoned);
    if (!plan->edits->len) {
        g_ptr_array_set_size(plan->kept, 0);
        return true;
    }
    if (!mc_plan_read(plan, stores, true, take_copy, t, error) || !check_steady(t, error))
        return false;
    list_marks(t);
    return mc_plan_check(plan, error);
}

mc_plan *mc_tidy_plan(const mc_plan_context *context, const mc_tidy_request *request,
                      GError **error)
{
    g_autoptr(mc_plan) plan = mc_plan_new(context, "tidy", error);
    g_autoptr(mc_verdicts) verdicts = plan ? mc_verdicts_load(context->archive, error) : NULL;
    if (!verdicts)
        return NULL;
    g_auto(mc_flagged) flagged = {0};
    g_autoptr(mc_list_matcher) listed = mc_list_matcher_new(plan->list);
    g_autoptr(mc_targets) targets = mc_targets_new(plan);
    g_autoptr(GArray) keepers = g_array_new(FALSE, FALSE, sizeof(keeper));
    g_autoptr(GPtrArray) going = g_ptr_array_new();
    g_autoptr(mc_family) family = mc_family_new();
    tidying t = {.plan = plan,
                 .request = request,
                 .flagged = &flagged,
                 .verdicts = verdicts,
                 .listed = listed,
                 .targets = targets,
                 .keepers = keepers,
                 .going = going,
                 .family = family};
    bool built = build(&t, error);
    for (int i = 0; i < FILTERS; i++)
        g_clear_pointer(&t.named[i], g_hash_table_unref);
    mc_intmap_clear(&t.groups);
    mc_intmap_clear(&t.sayings);
    mc_doubts_clear(&t.doubts);
    mc_appended_clear(&t.appended);
    mc_intmap_clear(&t.staying);
    return built ? g_steal_pointer(&plan) : NULL;
}
