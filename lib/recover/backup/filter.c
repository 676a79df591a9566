/* Removal goes in rounds, since one record leads to others: its copies, its declared children, and
 * theirs. Only a search of every byte, after the scrub, ends it. */
#include "recover/backup/filter.h"
#include "analyze/peers.h"
#include "archive/list/leaf_match.h"
#include "archive/list/passage.h"
#include "archive/list/tidied.h"
#include "base/fault.h"
#include "base/progress.h"
#include "recover/appended.h"
#include "recover/backup/names.h"
#include "recover/backup/threads.h"
#include "recover/cut.h"
#include "recover/freeze/freeze.h"
#include "recover/mask.h"
#include "recover/plan/plan.h"
#include "recover/proof/proof.h"
#include "recover/rewording.h"
#include "store/leaves/native.h"
#include "store/relation.h"
#include "store/table/edit.h"

#define OTHERWISE "--leave-out FILE restores the rest without it"

enum {
    MOST_ROUNDS = 32,
    MOST_NAMED = 5,
};

typedef struct {
    mc_stage *stage;
    const mc_backup_filter_options *options;
    mc_filtered *result;
    /* All of mc_sighting. */
    GHashTable *hits;      /* of this round, by place and text */
    GHashTable *families;  /* what has been withheld: an mc_family for each store's location */
    mc_family *everywhere; /* all of it, for histories that are kept far from their stores */
    GHashTable *parents;   /* the live poison among it, in lists by id */

    mc_id_census census;  /* of the backup as it came */
    GHashTable *edited;   /* the locations of stores that held a hit */
    GArray *edits;        /* of mc_edit, which own their records, in the store being read */
    mc_appended appended; /* of that store */
    GString *key;
    mc_tidied *tidied; /* only in the first round, which takes them all; may be NULL */
} cleaning;

static mc_str version_of(cleaning *job, const mc_record *record)
{
    g_string_printf(job->key, "%s\n%zu %zu ", record->store->location, record->container.len,
                    record->key.len);
    mc_str_append(mc_str_append(job->key, record->container), record->key);
    return mc_str_of_string(mc_str_append(job->key, record->text));
}

static const mc_sighting *original_of(const cleaning *job, const mc_record *record)
{
    const mc_sighting *found = NULL;
    mc_original original;
    for (mc_originals each = mc_originals_of(record);
         !found && mc_originals_next(&each, &original);) {
        const mc_family *family = original.container.ptr
                                      ? g_hash_table_lookup(job->families, record->store->location)
                                      : job->everywhere;
        found = family ? mc_family_find(family, record, original) : NULL;
    }
    return found;
}

static bool is_poison(const mc_sighting *sighting)
{
    return sighting->entry && !mc_invalidation_is_mask(sighting->entry) &&
           sighting->entry->scope == MC_SCOPE_EVERYWHERE &&
           !mc_hit_name_is_resemblance(sighting->match);
}

static bool is_child_of(const cleaning *job, const mc_record *child, const mc_record *parent)
{
    mc_text_span child_span = mc_text_span_of(child), parent_span = mc_text_span_of(parent);
    bool shared = mc_id_census_is_shared(&job->census, mc_hash(parent->id));
    return mc_relation_of_child(child, &child_span, parent, &parent_span, shared) ==
           MC_RELATION_CERTAIN;
}

static const mc_sighting *poisoned_parent(const cleaning *job, const mc_record *record)
{
    for (mc_str rest = record->derived_from, id; rest.len && mc_str_next(&rest, '\n', &id);) {
        const GPtrArray *parents = g_hash_table_lookup(job->parents, &id);
        for (guint i = 0; parents && i < parents->len; i++) {
            const mc_sighting *found = parents->pdata[i];
            if (is_child_of(job, record, found->record))
                return mc_list_matcher_clears(job->options->matcher, record) ? NULL : found;
        }
    }
    return NULL;
}

static void clear_edit(void *data)
{
    mc_edit *edit = data;
    mc_record_free((mc_record *)edit->before);
    mc_record_free((mc_record *)edit->after);
}

static void note_once(cleaning *job, const char *note)
{
    if (note && !g_ptr_array_find_with_equal_func(job->result->notes, note, g_str_equal, NULL))
        g_ptr_array_add(job->result->notes, g_strdup(note));
}

/* A notice that is a hit itself holds the text where no rewording reaches. */
static bool take_out(cleaning *job, const mc_record *record, bool is_hit)
{
    mc_record *notice = NULL;
    mc_removal removal = mc_list_match_owner(job->options->matcher, record).entry
                             ? mc_removal_with_owner(record, &notice)
                             : mc_removal_of(record, &notice);
    if (removal == MC_REMOVAL_DONE && !is_hit)
        return false;
    g_array_append_vals(job->edits, &(mc_edit){mc_record_copy(record), notice}, 1);
    if (!mc_appended_has(&job->appended, record) || mc_appended_unmasks(&job->appended, record))
        note_once(job, mc_edit_unmasks(&(mc_edit){record, notice}));
    if (!notice)
        mc_appended_note_gone(&job->appended, record);
    note_once(job, mc_removal_note(removal == MC_REMOVAL_DONE ? MC_REMOVAL_UNPAIRS : removal));
    return true;
}

/* NULL if it is to give way to the notice. */
static mc_record *remainder_of_paired(const mc_record *record, const mc_passages *passages,
                                      const mc_list_matcher *matcher)
{
    g_autoptr(GString) rest =
        mc_cut_needs_notice(record, passages) ? NULL : mc_cut_text(passages, record->text, false);
    g_autoptr(mc_record) cut =
        rest && rest->len ? mc_record_reworded(record, mc_str_of_string(rest), MC_STR_NONE, NULL)
                          : NULL;
    if (!cut || mc_cut_listed_sentence(matcher, cut, cut->text).len)
        return NULL;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *all = mc_native_open(cut->store->importer, cut, arena);
    return mc_list_match_beside(matcher, cut, all).kind ? NULL : g_steal_pointer(&cut);
}

/* What may stay of a record that holds a listed text among others; NULL if all of it must go. */
static mc_record *remainder_of(cleaning *job, const mc_record *record)
{
    const mc_list_matcher *matcher = job->options->matcher;
    bool excises = job->options->excise;
    if (record->is_lines || (!excises && (record->is_paired || !record->has_own_data)))
        return mc_cut_lines(record, matcher);
    g_autoptr(mc_passages) passages = mc_passages_new();
    mc_passages_add_listed(passages, matcher, record);
    mc_passages_add_banned(passages, matcher, record);
    if (record->is_paired)
        return remainder_of_paired(record, passages, matcher);
    g_autoptr(GError) refusal = NULL;
    mc_record *cut = mc_cut_members(record, passages, !excises, &refusal);
    /* A short text, or one that is only like an entry, is no passage. */
    if (refusal && record->has_own_data && mc_list_match(matcher, record, NULL).kind &&
        (cut = mc_record_reworded(record, MC_STR(""), MC_STR_NONE, NULL)))
        return cut;
    if (refusal && !record->has_own_data)
        note_once(job, "Some records cannot be changed in place, and are taken out whole.");
    if (cut && mc_cut_listed_sentence(matcher, cut, cut->text).len)
        g_clear_pointer(&cut, mc_record_free);
    return cut;
}

static bool cut_from(cleaning *job, const mc_record *record)
{
    if (mc_list_match_owner(job->options->matcher, record).entry)
        return false;
    mc_record *rest = mc_mask_record(job->options->matcher, record) ?: remainder_of(job, record);
    if (!rest)
        return false;
    g_array_append_vals(job->edits, &(mc_edit){mc_record_copy(record), rest}, 1);
    note_once(job, "Some records stay, and lose only the lines, values or passages concerned.");
    if (rest->vector.len)
        note_once(job, "Their vectors are stale until 'memcase reindex --embed-url URL'.");
    return true;
}

/* A key's name is read right after its values, of which no remainder can stay without it. */
static void drop_remainder(cleaning *job, const mc_record *name)
{
    mc_edit *last =
        job->edits->len ? &g_array_index(job->edits, mc_edit, job->edits->len - 1) : NULL;
    if (last && mc_str_equal(last->before->container, name->container) &&
        mc_str_equal(last->before->id, name->other_text)) {
        mc_record_free((mc_record *)last->after);
        last->after = NULL;
    }
}

static void withhold(cleaning *job, const mc_record *record, const mc_invalidation *entry,
                     const char *match, bool is_hit)
{
    /* Where it cannot be told which of the lines hold the text, none goes, and the restore stops.
     */
    if (is_hit && mc_has_many_lines(record) && strcmp(match, mc_hit_name(MC_HIT_EXACT)) != 0 &&
        !mc_hit_name_is_resemblance(match) &&
        !mc_list_passage(job->options->matcher, record, record->text).len)
        return;
    if (record->is_name)
        drop_remainder(job, record);
    bool stays = is_hit && cut_from(job, record);
    /* Rather than lose an order for a number that cannot be emptied, the restore stops. */
    if (!stays && is_hit && record->has_own_data && strcmp(match, mc_hit_name(MC_HIT_VALUE)) == 0)
        return;
    if (!stays && !take_out(job, record, is_hit))
        return;
    if (record->is_name)
        note_once(job, "A key whose name is invalidated goes whole, with all its values.");
    else if (is_hit && !job->options->excise && !(stays && record->is_lines) &&
             strcmp(match, mc_hit_name(MC_HIT_EXACT)) != 0)
        note_once(
            job, "Other text may go with an invalidated one that it surrounds; --excise keeps it.");
    mc_sighting *sighting = mc_sighting_new(record, entry, match);
    g_ptr_array_add(job->result->withheld, sighting);
    g_hash_table_add(job->edited, g_strdup(record->store->location));
    if (record->state != MC_STATE_LIVE)
        return;
    if (is_poison(sighting))
        mc_str_lists_add(job->parents, record->id, sighting);
    if (stays)
        return;
    mc_family *family = g_hash_table_lookup(job->families, record->store->location);
    if (!family)
        g_hash_table_insert(job->families, g_strdup(record->store->location),
                            family = mc_family_new());
    mc_family_add(family, record, sighting);
    mc_family_add(job->everywhere, record, sighting);
}

static bool pick_invalid(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    cleaning *job = data;
    mc_str version = version_of(job, record);
    const mc_sighting *cause = g_hash_table_lookup(job->hits, &version);
    const mc_invalidation *tidied =
        job->tidied ? mc_tidied_find(job->tidied, record, mc_peers_hash(record),
                                     mc_appended_is_superseded(&job->appended, record))
                    : NULL;
    bool has_expired =
        record->state == MC_STATE_LIVE && mc_record_end(record) < job->options->expired_by;
    if (cause)
        withhold(job, record, cause->entry, cause->match, !tidied);
    else if ((cause = original_of(job, record)))
        withhold(job, record, cause->entry, "copy", false);
    else if ((cause = poisoned_parent(job, record)))
        withhold(job, record, cause->entry, "derived", false);
    else if ((tidied || has_expired) && mc_appended_unmasks(&job->appended, record))
        note_once(job, "Some junk stays, since it is the last line of its id and keeps an earlier "
                       "one from being served again.");
    else if (tidied)
        withhold(job, record, tidied, "tidied", false);
    else if (has_expired)
        withhold(job, record, NULL, "expired", false);
    return true;
}

static bool pick_orphan(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    if (record->state == MC_STATE_COPY && record->flags & MC_RECORD_ORPHAN)
        g_array_append_vals(((cleaning *)data)->edits, &(mc_edit){mc_record_copy(record), NULL}, 1);
    return true;
}

static int compare_positions(gconstpointer a, gconstpointer b)
{
    int64_t left = mc_edit_subject(a)->position, right = mc_edit_subject(b)->position;
    return MC_ORDER(left, right);
}

/* The store's foreign keys may add edits of their own. */
static bool apply_edits(cleaning *job, mc_store *store, GError **error)
{
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    g_autoptr(GPtrArray) records = mc_record_array_new();
    mc_follow_output out = {
        .tables = job->result->tables, .records = records, .notes = job->result->notes};
    if (!mc_tables_follow(store, g_array_append_vals(edits, job->edits->data, job->edits->len),
                          &out, error))
        return false;
    const mc_invalidation *forgetting = NULL;
    for (guint i = 0; !forgetting && i < job->edits->len; i++)
        forgetting =
            mc_list_match_owner(job->options->matcher, g_array_index(job->edits, mc_edit, i).before)
                .entry;
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = &g_array_index(edits, mc_edit, i);
        if (!edit->after && edit->before->flags & MC_RECORD_DEPENDENT)
            g_ptr_array_add(job->result->withheld,
                            mc_sighting_new(edit->before, forgetting, "cascade"));
    }
    mc_repair repair = {.edits = (const mc_edit *)(void *)edits->data, .count = edits->len};
    return mc_repair_prove(store, &repair, job->result->losses, NULL, error);
}

static bool is_editable(const mc_store *store)
{
    return store->importer && store->importer->apply && !store->read_only;
}

static bool make_edits(cleaning *job, mc_store *store, GError **error)
{
    if (job->edits->len == 0)
        return true;
    if (!is_editable(store))
        return mc_fail(error, MC_ERROR_CONFLICT, "cannot take records out of %s: %s; " OTHERWISE,
                       store->path, store->read_only ?: "memcase only reads this format");

    g_array_sort(job->edits, compare_positions);
    mc_stage_touch(job->stage, store);
    mc_progress_step(0, "cleaning %s", store->path);
    g_autoptr(GError) failure = NULL;
    if (mc_fault_point("clean a staged store", &failure) && apply_edits(job, store, &failure))
        return true;
    bool is_refusal = failure->code == MC_ERROR_FAILED || failure->code == MC_ERROR_UNSUPPORTED;
    return mc_fail(error, (mc_error_code)failure->code, "cannot clean %s: %s%s", store->path,
                   failure->message, is_refusal ? "; " OTHERWISE : "");
}

static bool remove_from(cleaning *job, mc_store *store, mc_sink pick, GError **error)
{
    g_array_set_size(job->edits, 0);
    if (store->role == MC_ROLE_LOG || mc_stage_is_in_git(job->stage, store->path))
        return true;
    store->wants_referrers = pick == pick_invalid;
    bool is_read =
        (pick != pick_invalid || mc_appended_find(&job->appended, store, error)) &&
        mc_store_read(store, MC_WANT_COPIES | MC_WANT_VECTOR | MC_WANT_NATIVE | MC_WANT_NAMES, pick,
                      job, error);
    store->wants_referrers = false;
    mc_appended_clear(&job->appended);
    return is_read && make_edits(job, store, error);
}

static bool remove_invalid(cleaning *job, const mc_scan_result *found, GError **error)
{
    g_hash_table_remove_all(job->hits);
    for (guint i = 0; i < found->hits->len; i++) {
        const mc_record *record = ((const mc_sighting *)found->hits->pdata[i])->record;
        if (record && record->state != MC_STATE_DELETED)
            g_hash_table_insert(job->hits, mc_str_key(version_of(job, record)),
                                found->hits->pdata[i]);
    }
    if (found->live == 0 && !job->tidied && job->result->withheld->len == 0 &&
        job->options->expired_by == MC_TIME_NONE)
        return true;
    for (guint i = 0; i < job->stage->stores->len; i++)
        if (!remove_from(job, job->stage->stores->pdata[i], pick_invalid, error))
            return false;
    return true;
}

static bool is_scrubbed(const cleaning *job, const mc_store *store)
{
    return is_editable(store) && store->role != MC_ROLE_LOG &&
           !mc_stage_is_in_git(job->stage, store->path) &&
           (store->status == MC_STATUS_OK || g_hash_table_contains(job->edited, store->location));
}

static bool scrub_store(cleaning *job, mc_store *store, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (mc_store_frozen(store)) {
        mc_stage_touch(job->stage, store);
        if (!mc_thaw_store(store, error))
            return false;
        g_ptr_array_add(
            job->result->notes,
            g_strconcat(store->path, " was backed up while frozen, and has been thawed", NULL));
    }
    if (!store->importer->reindex)
        return true;
    mc_stage_touch(job->stage, store);
    mc_progress_step(0, "rebuilding %s", store->path);
    if (mc_repair_prove(store, &(mc_repair){.scrubs = true}, job->result->losses, NULL, &failure))
        return true;
    /* Where nothing was taken out, the closing check tells whether it matters. */
    if (failure->code != MC_ERROR_UNSUPPORTED ||
        g_hash_table_contains(job->edited, store->location))
        return mc_fail(error, MC_ERROR_FAILED, "cannot rebuild %s: %s", store->path,
                       failure->message);
    g_ptr_array_add(job->result->notes,
                    g_strconcat(store->path, " was not rebuilt: ", failure->message, NULL));
    return true;
}

static bool drop_threads(cleaning *job, GError **error)
{
    const mc_list_matcher *matcher = job->options->matcher;
    if (!mc_list_matcher_has_owners(matcher))
        return true;
    guint before = job->result->withheld->len;
    g_autoptr(GHashTable) by_store = mc_str_lists_new();
    for (guint i = 0; i < before; i++) {
        mc_record *record = ((mc_sighting *)job->result->withheld->pdata[i])->record;
        mc_str_lists_add(by_store, mc_str_of(record->store->location), record);
    }
    for (guint i = 0; i < job->stage->stores->len; i++) {
        mc_store *store = job->stage->stores->pdata[i];
        mc_str location = mc_str_of(store->location);
        const GPtrArray *withheld = g_hash_table_lookup(by_store, &location);
        if (!withheld || !is_scrubbed(job, store))
            continue;
        g_array_set_size(job->edits, 0);
        if (!mc_backup_drop_threads(store, matcher, withheld, job->edits, error) ||
            !make_edits(job, store, error))
            return false;
    }
    return job->result->withheld->len == before || mc_stage_rescan(job->stage, error);
}

static bool scrub(cleaning *job, GError **error)
{
    if (!drop_threads(job, error))
        return false;
    const GPtrArray *stores = job->stage->stores;
    g_autoptr(GHashTable) due = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (!is_scrubbed(job, store))
            continue;
        g_hash_table_add(due, g_strdup(store->location));
        if (!remove_from(job, store, pick_orphan, error))
            return false;
    }
    if (!mc_stage_rescan(job->stage, error))
        return false;
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (store->importer && g_hash_table_contains(due, store->location) &&
            !scrub_store(job, store, error))
            return false;
    }
    return true;
}

static bool refuse_unchecked(const GPtrArray *unread, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(unread->len, MOST_NAMED); i++)
        g_string_append_printf(names, "%s; ", (const char *)unread->pdata[i]);
    if (unread->len > MOST_NAMED)
        g_string_append_printf(names, "and %u more; ", unread->len - MOST_NAMED);
    return mc_fail(error, MC_ERROR_CORRUPT, "cannot check %s--allow-unchecked goes on regardless",
                   names->str);
}

static bool refuse_remainder(const mc_scan_result *found, GError **error)
{
    const mc_sighting *first = found->hits->pdata[0];
    g_autofree char *place =
        first->record
            ? g_strdup_printf("%.*s%s%s", MC_STR_ARG(first->record->container),
                              first->record->container.len ? " " : "", MC_RECORD_REF(first->record))
            : g_strdup(first->place ?: "");
    return mc_fail(error, MC_ERROR_CONFLICT,
                   "%s holds invalidated content that cannot be taken out of it%s%s; " OTHERWISE,
                   first->path, *place ? ", at " : "", place);
}

static bool check_history(const cleaning *job, const mc_scan_result *found, GError **error)
{
    for (guint i = 0; i < found->hits->len; i++) {
        const char *path = ((const mc_sighting *)found->hits->pdata[i])->path;
        if (path && mc_stage_is_in_git(job->stage, path))
            return mc_fail(error, MC_ERROR_CONFLICT,
                           "%s holds invalidated content, and memcase rewrites no commit; "
                           "--no-history restores the files without git's history",
                           path);
    }
    return true;
}

static bool count_id(const mc_record *record, void *census, GError **error G_GNUC_UNUSED)
{
    uint64_t place =
        mc_hash_chain(mc_hash(mc_str_of(record->store->location)), mc_hash(record->container));
    mc_id_census_add(census, mc_hash(record->id), mc_hash_chain(place, mc_hash(record->key)),
                     mc_hash(record->text));
    return true;
}

/* The first scan also takes the census. */
static mc_scan_result *scan(cleaning *job, bool first, bool scrubbed, GError **error)
{
    mc_scan_request options = {.matcher = job->options->matcher,
                               .set_aside = job->options->set_aside,
                               .meaning = job->options->meaning,
                               .strict = job->options->strict,
                               .records_only = !scrubbed,
                               .unlimited = true,
                               .good = first ? count_id : NULL,
                               .good_data = &job->census};
    for (guint i = 0; mc_list_matcher_has_values(options.matcher) && i < job->stage->stores->len;
         i++) {
        mc_store *store = job->stage->stores->pdata[i];
        store->is_banned = mc_cut_is_banned;
        store->banned_by = options.matcher;
    }
    mc_scan_result *found = mc_scan_stores(job->stage->stores, &options, error);
    if (found && scrubbed)
        mc_names_scan_to_restore(options.matcher, job->stage, found);
    for (guint i = 0; found && first && i < found->hits->len; i++) {
        const mc_record *record = ((const mc_sighting *)found->hits->pdata[i])->record;
        if (record && record->state == MC_STATE_LIVE)
            count_id(record, &job->census, NULL);
    }
    return found;
}

static bool run_rounds(cleaning *job, GError **error)
{
    bool scrubbed = false;
    for (int round = 0;; round++) {
        g_autoptr(mc_scan_result) found = scan(job, round == 0, scrubbed, error);
        if (!found || !check_history(job, found, error))
            return false;
        if (found->unread->len > 0 && !job->options->allow_unchecked)
            return refuse_unchecked(found->unread, error);
        if (scrubbed && found->hits->len == 0) {
            job->result->result = g_steal_pointer(&found);
            return true;
        }
        if (found->hits->len > 0 && round >= MOST_ROUNDS)
            return refuse_remainder(found, error);

        guint before = job->result->withheld->len;
        g_autoptr(mc_tidied) tidied = job->tidied =
            round ? NULL : mc_tidied_new(mc_list_matcher_list(job->options->matcher));
        if (!remove_invalid(job, found, error))
            return false;
        if (scrubbed && job->result->withheld->len == before)
            return refuse_remainder(found, error);
        scrubbed = job->result->withheld->len == before;
        if ((scrubbed && !scrub(job, error)) || !mc_stage_rescan(job->stage, error))
            return false;
    }
}

mc_filtered *mc_backup_filter(mc_stage *stage, const mc_backup_filter_options *options,
                              GError **error)
{
    g_autoptr(mc_filtered) result = g_new0(mc_filtered, 1);
    result->withheld = mc_sightings_new();
    result->tables = mc_table_counts_new();
    result->losses = mc_losses_new();
    result->notes = g_ptr_array_new_with_free_func(g_free);
    if (mc_list_matcher_unknown(options->matcher) > 0) {
        mc_fail(error, MC_ERROR_CORRUPT,
                "the list has entries of a fingerprint scheme that this memcase does not know; "
                "upgrade");
        return NULL;
    }
    g_autoptr(GHashTable) hits = mc_str_table_new(NULL), parents = mc_str_lists_new();
    g_autoptr(GHashTable) families =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)mc_family_free);
    g_autoptr(mc_family) everywhere = mc_family_new();
    g_autoptr(GHashTable) edited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(mc_edit));
    g_array_set_clear_func(edits, clear_edit);
    g_autoptr(GString) key = g_string_new(NULL);
    cleaning job = {.stage = stage,
                    .options = options,
                    .result = result,
                    .hits = hits,
                    .families = families,
                    .everywhere = everywhere,
                    .parents = parents,
                    .edited = edited,
                    .edits = edits,
                    .key = key};
    bool done = run_rounds(&job, error);
    result->meaning = mc_list_meaning_so_far(options->matcher, options->meaning);
    mc_id_census_clear(&job.census);
    return done ? g_steal_pointer(&result) : NULL;
}

void mc_filtered_free(mc_filtered *filtered)
{
    if (!filtered)
        return;
    g_ptr_array_unref(filtered->withheld);
    g_ptr_array_unref(filtered->notes);
    g_tree_unref(filtered->tables);
    g_tree_unref(filtered->losses);
    mc_scan_result_free(filtered->result);
    g_free(filtered);
}
