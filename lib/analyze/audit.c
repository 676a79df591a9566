#include "analyze/locate.h"
#include "analyze/run.h"
#include "analyze/secrets.h"
#include "analyze/settings.h"
#include "archive/list/verdict.h"
#include "base/progress.h"

static void clear_gap(void *gap)
{
    g_free(((mc_gap *)gap)->why);
}

static void clear_flag(void *data)
{
    mc_raised_flag *flag = data;
    g_free(flag->group);
    g_free(flag->why);
    g_free(flag->evidence);
}

static void clear_rule(void *data)
{
    mc_active_rule *active = data;
    if (active->state && active->rule->free_state)
        active->rule->free_state(active->state);
    g_array_unref(active->notes);
}

static GArray *array_of(guint size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, size);
    g_array_set_clear_func(array, clear);
    return array;
}

void mc_audit_free(mc_audit *audit)
{
    if (!audit)
        return;
    g_ptr_array_unref(audit->findings);
    g_ptr_array_unref(audit->accepted);
    g_ptr_array_unref(audit->known);
    g_array_unref(audit->gaps);
    g_ptr_array_unref(audit->rules);
    g_hash_table_unref(audit->concealed);
    g_hash_table_unref(audit->unmasked);
    g_ptr_array_unref(audit->owned);
    g_ptr_array_unref(audit->stores);
    g_free(audit);
}

static mc_run *run_new(mc_feed *feed, const mc_audit_options *options)
{
    mc_audit *audit = g_new(mc_audit, 1);
    *audit = (mc_audit){
        .stores = g_ptr_array_ref(feed->stores),
        .findings = g_ptr_array_new_with_free_func((GDestroyNotify)mc_finding_free),
        .accepted = g_ptr_array_new_with_free_func((GDestroyNotify)mc_finding_free),
        .known = g_ptr_array_new_with_free_func((GDestroyNotify)mc_finding_free),
        .gaps = array_of(sizeof(mc_gap), clear_gap),
        .rules = g_ptr_array_new(),
        .complete = true,
        .narrowed = options->filter != NULL,
        .now = options->now,
        .next_expiry = INT64_MAX,
        .concealed = g_hash_table_new(NULL, NULL),
        .unmasked = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)mc_record_free),
        .owned = mc_record_array_new(),
    };
    mc_run *run = g_new(mc_run, 1);
    *run = (mc_run){
        .feed = feed,
        .options = *options,
        .audit = audit,
        .rules = array_of(sizeof(mc_active_rule), clear_rule),
        .pages = g_ptr_array_new_with_free_func(g_free),
        .places = array_of(sizeof(mc_place), NULL),
        .arena = mc_arena_new(),
        .frequency = g_new0(uint32_t, MC_FREQUENCY_SLOTS),
        .events = mc_events_new(),
        .flags = array_of(sizeof(mc_raised_flag), clear_flag),
        .records = g_hash_table_new(NULL, NULL),
        .findings = g_hash_table_new(g_str_hash, g_str_equal),
    };
    if (options->archive)
        audit->gate = mc_gate_queue_counts(options->archive);
    if (!options->config && options->archive)
        run->options.config = mc_archive_config(options->archive);
    return run;
}

static void run_free(mc_run *run)
{
    g_array_unref(run->rules);
    g_ptr_array_unref(run->pages);
    g_array_unref(run->places);
    mc_arena_free(run->arena);
    g_free(run->frequency);
    mc_events_free(run->events);
    g_array_unref(run->flags);
    g_hash_table_unref(run->records);
    g_hash_table_unref(run->findings);
    g_clear_pointer(&run->candidates, g_ptr_array_unref);
    mc_audit_free(run->audit);
    g_free(run);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_run, run_free)

static mc_active_rule *turn_to(mc_run *run, guint index)
{
    mc_active_rule *active = &g_array_index(run->rules, mc_active_rule, index);
    run->current = active;
    return active;
}

static void ask_for_secrets(const mc_run *run, bool wanted)
{
    for (guint i = 0; i < run->feed->stores->len; i++) {
        mc_store *store = run->feed->stores->pdata[i];
        store->wants_secrets = wanted && !mc_store_is_log(store);
    }
}

static bool start_rules(mc_run *run, GError **error)
{
    const char *const *only = run->options.rules;

    for (const char *const *name = only; name && *name; name++)
        if (!mc_rule_find(*name))
            return mc_fail(error, MC_ERROR_USAGE,
                           "there is no rule '%s'; memcase-rules(7) lists them", *name);
    for (const mc_rule *const *rule = mc_rules; *rule; rule++) {
        if (only && !g_strv_contains(only, (*rule)->name))
            continue;
        mc_active_rule added = {*rule, NULL, g_array_new(FALSE, FALSE, sizeof(mc_note))};
        g_array_append_val(run->rules, added);
        g_ptr_array_add(run->audit->rules, (gpointer)(*rule)->name);
        run->want |= (*rule)->want;
        if ((*rule)->secrets)
            ask_for_secrets(run, true);
        mc_active_rule *active = turn_to(run, run->rules->len - 1);
        if ((*rule)->start && !(*rule)->start(run, &active->state, error))
            return false;
    }
    return true;
}

/* The worst flag of a finding comes first, whichever thread raised it. */
static int compare_flags(gconstpointer a, gconstpointer b)
{
    const mc_raised_flag *x = a, *y = b;
    if (x->severity != y->severity)
        return x->severity > y->severity ? -1 : 1;
    if (x->strength != y->strength)
        return x->strength > y->strength ? -1 : 1;
    return MC_ORDER(x->ordinal, y->ordinal);
}

static void report_flags(mc_run *run)
{
    g_array_sort(run->flags, compare_flags);
    for (guint i = 0; i < run->flags->len; i++) {
        mc_raised_flag *flag = &g_array_index(run->flags, mc_raised_flag, i);
        if (!flag->why)
            continue;
        turn_to(run, flag->rule);
        mc_finding *finding = mc_run_report(run, flag->group, flag->severity, "%s", flag->why);
        if (finding->records->len == 0) {
            finding->evidence = g_steal_pointer(&flag->evidence);
            finding->strength = flag->strength;
        }
        mc_finding_add(finding, flag->record);
    }
}

static void note_gaps(mc_run *run, const mc_active_rule *active)
{
    for (guint i = 0; active->rule->gap && i < run->feed->stores->len; i++) {
        const mc_store *store = run->feed->stores->pdata[i];
        if (store->records == 0 || mc_store_is_log(store))
            continue;
        const char *why = active->rule->gap(store, active->state);
        if (why)
            mc_run_gap(run, store, why);
    }
}

static bool apply_rules(mc_run *run, GError **error)
{
    if (!start_rules(run, error) || !mc_run_first_pass(run, error))
        return false;
    run->audit->complete &= mc_stores_complete(run->feed->stores);
    mc_events_sort(run->events);
    for (guint i = 0; i < run->rules->len; i++) {
        mc_active_rule *active = turn_to(run, i);
        mc_notes_sort(active->notes);
        if (active->rule->choose)
            active->rule->choose(run, active->state);
        note_gaps(run, active);
    }
    if (!mc_progress_add(0, error) || !mc_run_fetch(run, error))
        return false;
    run->audit->complete &= mc_stores_complete(run->feed->stores);
    report_flags(run);
    for (guint i = 0; i < run->rules->len; i++) {
        mc_active_rule *active = turn_to(run, i);
        if (active->rule->finish && !active->rule->finish(run, active->state, error))
            return false;
    }
    return true;
}

/* Sorts a finding's records, and drops repeats and those that the user allows or did not ask for.
 * If its rule is accepted for all that are left, so is the finding. */
static void sift_records(mc_finding *finding, mc_settings *settings, const mc_filter *filter)
{
    g_autoptr(GPtrArray) all = g_steal_pointer(&finding->records), spared = g_ptr_array_new();
    const char *accepted = NULL, *reason;

    finding->records = g_ptr_array_sized_new(all->len);
    g_ptr_array_sort(all, mc_compare_records);
    for (guint i = 0; i < all->len; i++) {
        mc_record *record = all->pdata[i];
        if ((i && all->pdata[i - 1] == record) || (filter && !mc_filter_matches(filter, record)))
            continue;
        if (!mc_settings_allow(settings, finding->rule, record, &reason)) {
            g_ptr_array_add(finding->records, record);
        } else if (reason) {
            g_ptr_array_add(spared, record);
            accepted = reason;
        }
    }
    if (finding->records->len) {
        finding->spared = spared->len;
    } else {
        g_ptr_array_extend(finding->records, spared, NULL, NULL);
        finding->accepted = g_strdup(accepted);
    }
}

/* A person has looked at each of its records, and found no poison. */
static bool is_cleared(const mc_finding *finding, const mc_verdicts *verdicts)
{
    for (guint i = 0; i < finding->records->len; i++)
        if (mc_verdicts_on(verdicts, finding->records->pdata[i]) < MC_VERDICT_INNOCENT)
            return false;
    return mc_rule_find(finding->rule)->poisoning;
}

static void sift_findings(mc_audit *audit, mc_settings *settings, const mc_verdicts *verdicts,
                          const mc_filter *filter)
{
    gsize count;
    g_autofree mc_finding **all = (mc_finding **)g_ptr_array_steal(audit->findings, &count);

    for (gsize i = 0; i < count; i++) {
        sift_records(all[i], settings, filter);
        if (all[i]->records->len == 0) {
            mc_finding_free(all[i]);
            continue;
        }
        if (!all[i]->accepted)
            all[i]->accepted = mc_settings_acceptance(settings, all[i]);
        if (!all[i]->accepted && is_cleared(all[i], verdicts))
            all[i]->accepted = g_strdup("its records are marked innocent or trusted");
        g_ptr_array_add(all[i]->accepted ? audit->accepted : audit->findings, all[i]);
    }
}

static uint64_t rule_bit(const mc_audit *audit, const char *name)
{
    guint index = 0;
    g_ptr_array_find(audit->rules, name, &index);
    return UINT64_C(1) << index;
}

static void count_agreement(mc_audit *audit)
{
    g_auto(mc_intmap) flagged = {0}; /* a record's identity -> a bit for each rule */

    for (guint i = 0; i < audit->findings->len; i++) {
        const mc_finding *finding = audit->findings->pdata[i];
        uint64_t bit = rule_bit(audit, finding->rule);
        bool counts =
            finding->severity > MC_SEVERITY_INFO && !mc_rule_find(finding->rule)->is_no_witness;
        for (guint j = 0; counts && j < finding->records->len; j++) {
            uint64_t identity = mc_quick_identity(finding->records->pdata[j]);
            mc_intmap_set(&flagged, identity, mc_intmap_get(&flagged, identity) | bit);
        }
    }
    for (guint i = 0; i < audit->findings->len; i++) {
        mc_finding *finding = audit->findings->pdata[i];
        uint64_t own = rule_bit(audit, finding->rule), most = 0;
        bool gains = !mc_rule_find(finding->rule)->is_no_witness;
        for (guint j = 0; gains && j < finding->records->len; j++) {
            uint64_t rules = mc_intmap_get(&flagged, mc_quick_identity(finding->records->pdata[j]));
            if (__builtin_popcountll(rules & ~own) > __builtin_popcountll(most))
                most = rules & ~own;
        }
        for (; most; most &= most - 1)
            g_ptr_array_add(finding->agreeing, audit->rules->pdata[__builtin_ctzll(most)]);
    }
}

/* Whether the evidence is still in the record, now that its secrets are masked. */
static bool survives_masking(const mc_finding *finding, const mc_record *record)
{
    if (!finding->is_partial)
        return false;
    g_autoptr(GString) folded = g_string_new(NULL);
    mc_fold(record->text, folded);
    return mc_str_find(mc_str_of_string(folded), mc_str_of(finding->evidence));
}

/* Evidence is folded and cut, so that a secret in it might no longer be recognised. */
static void drop_secret_evidence(GPtrArray *findings, GHashTable *masked)
{
    for (guint i = 0; i < findings->len; i++) {
        mc_finding *finding = findings->pdata[i];
        for (guint j = 0; finding->evidence && j < finding->records->len; j++)
            if (g_hash_table_contains(masked, finding->records->pdata[j]) &&
                !survives_masking(finding, finding->records->pdata[j]))
                g_clear_pointer(&finding->evidence, g_free);
    }
}

static bool is_invalidated(const mc_list_matcher *matcher, const mc_record *record)
{
    mc_record beside = *record;
    beside.text = record->other_text;
    return mc_hit_is_certain(mc_list_match(matcher, record, NULL)) ||
           (beside.text.len && mc_hit_is_certain(mc_list_match(matcher, &beside, NULL)));
}

static void mask_reasons(GPtrArray *findings, const mc_secret_set *secrets)
{
    for (guint i = 0; i < findings->len; i++) {
        mc_finding *finding = findings->pdata[i];
        mc_secret_set_mask_text(secrets, finding->why, strlen(finding->why));
    }
}

/* Whichever rules ran, invalidated text is concealed and secrets are masked. */
static void protect_text(mc_audit *audit, const mc_list_matcher *matcher)
{
    g_autoptr(mc_secret_set) secrets = mc_secret_set_new();

    for (guint i = 0; i < audit->owned->len; i++)
        mc_secret_set_add(secrets, audit->owned->pdata[i]);
    for (guint i = 0; i < audit->owned->len; i++) {
        mc_record *record = audit->owned->pdata[i];
        if (matcher && is_invalidated(matcher, record))
            g_hash_table_add(audit->concealed, record);
        g_autoptr(mc_record) unmasked = mc_record_copy(record);
        if (mc_secret_set_mask(secrets, record))
            g_hash_table_insert(audit->unmasked, record, g_steal_pointer(&unmasked));
    }
    mask_reasons(audit->findings, secrets);
    mask_reasons(audit->accepted, secrets);
    drop_secret_evidence(audit->findings, audit->unmasked);
    drop_secret_evidence(audit->accepted, audit->unmasked);
}

mc_audit *mc_audit_run(mc_feed *feed, const mc_audit_options *options, GError **error)
{
    g_autoptr(mc_run) run = run_new(feed, options);
    g_autoptr(mc_settings) settings = mc_settings_new(run->options.config, error);
    g_autoptr(mc_list) list = NULL;
    g_autoptr(mc_verdicts) verdicts = NULL;
    mc_audit *audit = run->audit;

    if (!settings)
        return NULL;
    if (options->archive && (!(list = mc_list_load(options->archive, error)) ||
                             !(verdicts = mc_verdicts_load(options->archive, error))))
        return NULL;
    g_autoptr(mc_list_matcher) matcher = list ? mc_list_matcher_new(list) : NULL;
    run->matcher = matcher && !mc_list_matcher_is_empty(matcher) ? matcher : NULL;
    run->list = list;
    bool applied = apply_rules(run, error);
    ask_for_secrets(run, false);
    if (!applied)
        return NULL;

    if (options->filter)
        audit->records = run->matching;
    sift_findings(audit, settings, verdicts, options->filter);
    audit->meaning = mc_meaning_so_far(options->meaning);
    count_agreement(audit);
    g_ptr_array_sort(audit->findings, mc_compare_findings);
    g_ptr_array_sort(audit->accepted, mc_compare_findings);
    mc_audit_locate(audit);
    protect_text(audit, run->matcher);
    return g_steal_pointer(&run->audit);
}

const mc_finding *mc_audit_find(const mc_audit *audit, const char *id, GError **error)
{
    const GPtrArray *lists[] = {audit->findings, audit->accepted};

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (guint j = 0; j < lists[i]->len; j++) {
            const mc_finding *finding = lists[i]->pdata[j];
            if (g_ascii_strcasecmp(finding->id, id) == 0)
                return finding;
        }
    }
    mc_fail(error, MC_ERROR_NOT_FOUND, "there is no finding '%s'; 'memcase audit' lists them", id);
    return NULL;
}

size_t mc_audit_count(const mc_audit *audit, mc_severity least)
{
    size_t count = 0;
    for (guint i = 0; i < audit->findings->len; i++)
        count += ((const mc_finding *)audit->findings->pdata[i])->severity >= least;
    return count;
}

GPtrArray *mc_audit_flagged(const mc_audit *audit, const char *rule)
{
    const GPtrArray *lists[] = {audit->findings, audit->known};
    GPtrArray *records = g_ptr_array_new();
    g_auto(mc_intmap) seen = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (guint j = 0; j < lists[i]->len; j++) {
            const mc_finding *finding = lists[i]->pdata[j];
            guint count = strcmp(finding->rule, rule) == 0 ? finding->records->len : 0;
            for (guint k = 0; k < count; k++)
                if (mc_intmap_add(&seen, mc_quick_identity(finding->records->pdata[k]), 1) == 1)
                    g_ptr_array_add(records, finding->records->pdata[k]);
        }
    }
    return records;
}

size_t mc_audit_accepted_records(const mc_audit *audit, const char *rule)
{
    const GPtrArray *lists[] = {audit->findings, audit->known, audit->accepted};
    size_t count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (guint j = 0; j < lists[i]->len; j++) {
            const mc_finding *finding = lists[i]->pdata[j];
            if (strcmp(finding->rule, rule) == 0)
                count += finding->spared + (finding->accepted ? finding->records->len : 0);
        }
    }
    return count;
}

bool mc_audit_conceals(const mc_audit *audit, const mc_record *record)
{
    return g_hash_table_contains(audit->concealed, record);
}

bool mc_audit_conceals_evidence(const mc_audit *audit, const mc_finding *finding)
{
    for (guint i = 0; i < finding->records->len; i++)
        if (mc_audit_conceals(audit, finding->records->pdata[i]))
            return true;
    return false;
}
