/* Both mistakes are grave: a live store that is taken for a backup is not cleaned, and a backup
 * that is taken for a live store is edited. So likeness alone is no sign, since replicas are alike
 * too, and few names suffice alone, since live stores have dates and topics in theirs. Where a name
 * is neither borne out nor refuted, the user decides. */
#include "store/backup/signs.h"
#include "base/path.h"
#include "store/agent_files.h"
#include "store/backup/likeness.h"
#include "store/backup/vault/layout.h"

typedef struct {
    mc_tree *tree;
    mc_likeness *likeness;
    GHashTable *known; /* location -> mc_sign */
    GPtrArray *signs;
} judging;

/* What the stores at a place are like. */
typedef struct {
    guint stores, packed; /* neither counts sidecars */
    guint alike;          /* by name, or by records */
    const char *namesake, *original;
} evidence;

static bool is_affected(const mc_placed *one, const mc_place *place)
{
    const mc_root *root = one->root;
    return !root || (!root->all_live && root->role != MC_ROLE_LOG &&
                     strlen(place->location) > strlen(root->location) &&
                     mc_path_is_within(place->location, root->location));
}

static bool is_compared(const mc_placed *one, const mc_place *place)
{
    return is_affected(one, place) && one->store->importer && one->store->role != MC_ROLE_LOG &&
           !mc_placed_is_packed(one) && !mc_placed_is_sidecar(one);
}

static bool is_copy(const evidence *found)
{
    return found->original && 2 * found->alike > found->stores - found->packed;
}

/* Reads no more stores than it must. */
static evidence examine(judging *job, const mc_place *place)
{
    evidence found = {0};
    for (guint i = 0; i < place->below->len; i++) {
        const mc_placed *one = place->below->pdata[i];
        bool compared = is_compared(one, place);
        const char *namesake =
            compared ? mc_likeness_namesake(job->likeness, one->store, place->weight) : NULL;
        found.packed += mc_placed_is_packed(one);
        found.stores += compared || mc_placed_is_packed(one);
        found.alike += namesake != NULL;
        found.namesake = found.namesake ?: namesake;
    }
    for (guint i = 0; !is_copy(&found) && i < place->below->len; i++) {
        const mc_placed *one = place->below->pdata[i];
        const char *original = is_compared(one, place)
                                   ? mc_likeness_original(job->likeness, one, place->weight)
                                   : NULL;
        if (original && !mc_likeness_namesake(job->likeness, one->store, place->weight))
            found.alike++;
        found.original = found.original ?: original;
    }
    return found;
}

static void G_GNUC_PRINTF(3, 4)
    decide(mc_place *place, mc_taken_for taken_for, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_free(place->sign);
    place->sign = g_strdup_vprintf(format, args);
    va_end(args);
    place->taken_for = taken_for;
    place->guessed = true;
}

static void decide_by_evidence(mc_place *place, mc_taken_for taken_for, const evidence *found)
{
    static const char *const sayings[] = {
        [MC_HINT_NONE] = "holds archives",           [MC_HINT_FAINT] = "is named like a copy",
        [MC_HINT_DATE] = "has a date in its name",   [MC_HINT_COPY] = "is named like a copy",
        [MC_HINT_BACKUP] = "is named like a backup", [MC_HINT_ENDING] = "is named like a backup"};
    const char *says = sayings[place->reading.hint];
    if (found->original)
        decide(place, taken_for, "'%s' %s, and repeats records of %s", place->name, says,
               found->original);
    else if (found->packed)
        decide(place, taken_for, "'%s' %s, and holds archives or dumps", place->name, says);
    else if (found->namesake)
        decide(place, taken_for, "'%s' %s, and resembles %s by name", place->name, says,
               found->namesake);
    else
        decide(place, taken_for, "'%s' %s", place->name, says);
}

static bool is_path_given(const mc_place *place)
{
    return place->is_scanned && !(place->parent && place->parent->is_scanned);
}

static bool has_dated_folder(const mc_place *place)
{
    for (guint i = 0; i < place->below->len; i++)
        for (const mc_place *at = ((const mc_placed *)place->below->pdata[i])->place; at != place;
             at = at->parent)
            if (at->is_folder && at->reading.dated)
                return true;
    return false;
}

static void judge_backup_word(judging *job, mc_place *place)
{
    const mc_name_reading *name = &place->reading;
    bool named_by_user = !place->is_scanned || is_path_given(place);
    if ((name->plural && named_by_user && place->is_folder) || (name->dated && !name->is_prose) ||
        has_dated_folder(place)) {
        decide_by_evidence(place, MC_TAKEN_BACKUP, &(evidence){0});
        return;
    }
    evidence found = examine(job, place);
    if (found.original || found.packed)
        decide_by_evidence(place, MC_TAKEN_BACKUP, &found);
    else if (!name->is_prose || found.namesake)
        decide_by_evidence(place, MC_TAKEN_UNDECIDED, &found);
}

static bool is_in_registered_path(const mc_backup_context *context, const mc_place *place)
{
    for (guint i = 0; context->roots && i < context->roots->len; i++)
        if (mc_path_is_within(place->location,
                              ((const mc_root *)context->roots->pdata[i])->location))
            return true;
    return false;
}

/* Whether it was given by itself, or is one of a folder full of its kind. */
static bool is_one_of_a_series(const mc_place *place)
{
    if (is_path_given(place))
        return true;
    for (guint i = 0; place->is_scanned && i < place->parent->children->len; i++) {
        const mc_place *other = place->parent->children->pdata[i];
        const mc_placed *one = other->below->pdata[0];
        if (other->reading.hint < MC_HINT_DATE &&
            (other->is_folder || !(mc_placed_is_packed(one) || mc_placed_is_sidecar(one))))
            return false;
    }
    return place->is_scanned && is_path_given(place->parent);
}

static bool holds_logs(const mc_place *place)
{
    for (guint i = 0; i < place->below->len; i++)
        if (((const mc_placed *)place->below->pdata[i])->store->role == MC_ROLE_LOG)
            return true;
    return false;
}

/* Such as snapshots/2026-03-01/. Its copies may be of a server, or of a store that has changed. */
static bool is_laid_out_as_backups(const mc_place *place)
{
    return place->reading.gathers && (is_path_given(place) || has_dated_folder(place));
}

static void judge_weak_name(judging *job, mc_place *place)
{
    const mc_backup_context *context = job->tree->context;
    evidence found = examine(job, place);
    if (place->weight == MC_HINT_FAINT) {
        if (is_copy(&found))
            decide_by_evidence(place, MC_TAKEN_UNDECIDED, &found);
    } else if (is_copy(&found) || (place->is_folder && found.packed &&
                                   found.packed == found.stores && !holds_logs(place))) {
        decide_by_evidence(place, MC_TAKEN_BACKUP, &found);
    } else if (found.alike || is_laid_out_as_backups(place) ||
               (context->presume && place->is_folder && is_one_of_a_series(place) &&
                !is_in_registered_path(context, place))) {
        decide_by_evidence(place, MC_TAKEN_UNDECIDED, &found);
    }
}

/* Whether it is above the user's whole work, rather than above just some of the paths. */
static bool is_common_ground(const mc_tree *tree, const mc_place *place, bool *several)
{
    const mc_backup_context *context = tree->context;
    guint roots = context->roots ? context->roots->len : 0;
    if (place->is_scanned || !place->is_folder)
        return false;
    if ((*several = context->home && mc_path_is_within(context->home, place->location)))
        return true;
    for (guint i = 0; i < tree->paths->len + roots; i++) {
        const mc_root *root =
            i < roots ? context->roots->pdata[i] : &g_array_index(tree->paths, mc_root, i - roots);
        if (!mc_path_is_within(root->location, place->location))
            return false;
    }
    *several = tree->paths->len > 1;
    return true;
}

/* Several archives, or one with no store beside it, mark a place where backups are put. */
static bool collects_archives(const mc_place *folder)
{
    guint archives = 0, stores = 0;
    for (guint i = 0; i < folder->children->len; i++) {
        const mc_place *child = folder->children->pdata[i];
        const mc_placed *one = child->below->pdata[0];
        archives += !child->is_folder && mc_store_is_bundle(one->store);
        stores += !child->is_folder && !mc_placed_is_packed(one) && !mc_placed_is_sidecar(one);
    }
    return archives > 1 || (archives == 1 && stores == 0);
}

/* An agent loads .claude/rules/backup/policy.md like any other rule. */
static bool is_loaded(const mc_place *place)
{
    for (guint i = 0; i < place->below->len; i++) {
        const char *location = ((const mc_placed *)place->below->pdata[i])->store->location;
        if (g_str_has_suffix(location, ".md") || g_str_has_suffix(location, ".mdc"))
            return mc_in_loaded_folder(place->location);
    }
    return false;
}

/* Folders above the paths given have all sorts of names, so less counts there. */
static void weigh(const mc_tree *tree, mc_place *place)
{
    const mc_name_reading *name = &place->reading;
    bool several;
    place->weight = name->hint;
    if (is_common_ground(tree, place, &several)) {
        place->weight = name->ends_so && !several ? name->hint : MC_HINT_NONE;
        if (name->ends_so && several)
            decide_by_evidence(place, MC_TAKEN_UNDECIDED, &(evidence){0});
    } else if (!place->is_scanned && name->hint == MC_HINT_BACKUP && !name->ends_so &&
               !name->dated) {
        place->weight = MC_HINT_COPY;
    }
    if (place->is_scanned && place->weight == MC_HINT_NONE && collects_archives(place))
        place->weight = MC_HINT_FAINT;
    if (place->is_folder && place->is_scanned && mc_folder_has(place->location, "toc.dat"))
        place->weight = MC_HINT_ENDING;
    if (place->weight != MC_HINT_NONE && is_loaded(place))
        place->weight = MC_HINT_NONE;
}

static void judge(judging *job, mc_place *place)
{
    const mc_sign *known = g_hash_table_lookup(job->known, place->location);
    if (known && known->certain)
        decide(place, MC_TAKEN_BACKUP, "%s", known->text);
    else if (place->weight == MC_HINT_ENDING && place->reading.hint != MC_HINT_ENDING)
        decide(place, MC_TAKEN_BACKUP, "'%s' is a folder of pg_dump", place->name);
    else if (place->weight == MC_HINT_ENDING)
        decide(place, MC_TAKEN_BACKUP, "'%s' has the ending of a backup", place->name);
    else if (place->weight == MC_HINT_BACKUP)
        judge_backup_word(job, place);
    else
        judge_weak_name(job, place);

    if (known && place->taken_for == MC_TAKEN_LIVE)
        decide(place, MC_TAKEN_UNDECIDED, "%s", known->text);
    bool certain = place->taken_for == MC_TAKEN_BACKUP;
    if (place->taken_for != MC_TAKEN_LIVE && place->weight != MC_HINT_ENDING &&
        (!known || certain > known->certain))
        g_ptr_array_add(job->signs, mc_sign_new(place->location, place->sign, certain));
}

static bool affects_any(const mc_place *place)
{
    for (guint i = 0; i < place->below->len; i++) {
        const mc_placed *one = place->below->pdata[i];
        if (is_affected(one, place) &&
            (place->is_folder || (!mc_placed_is_packed(one) && one->store->role != MC_ROLE_LOG)))
            return true;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static void find_outermost(const mc_place *above, GPtrArray *found)
{
    for (guint i = 0; i < above->children->len; i++) {
        mc_place *place = above->children->pdata[i];
        if (place->weight != MC_HINT_NONE && affects_any(place))
            g_ptr_array_add(found, place);
        else
            find_outermost(place, found);
    }
}

static bool has_role_below(const mc_place *place)
{
    for (guint i = 0; i < place->below->len; i++)
        if (!is_affected(place->below->pdata[i], place))
            return true;
    return false;
}

/* From the outside in, so that a live folder with a date in its name can still hold originals. */
static void judge_places(judging *job)
{
    g_autoptr(GPtrArray) level = g_ptr_array_new();
    find_outermost(job->tree->top, level);
    while (level->len > 0) {
        g_autoptr(GPtrArray) judged = g_steal_pointer(&level);
        level = g_ptr_array_new();
        for (guint i = 0; i < judged->len; i++)
            judge(job, judged->pdata[i]);
        for (guint i = 0; i < judged->len; i++) {
            mc_place *place = judged->pdata[i];
            if (place->taken_for == MC_TAKEN_LIVE)
                place->weight = MC_HINT_NONE;
            /* Only a role that was given further down leaves anything open within a backup. */
            if (place->taken_for != MC_TAKEN_BACKUP || has_role_below(place))
                find_outermost(place, level);
        }
        mc_likeness_forget(job->likeness);
    }
}

static void take_for_backup(mc_placed *one, mc_place *place, const char *sign)
{
    decide(place, place->taken_for, "%s", sign);
    place->guessed = false;
    one->taken_for = MC_TAKEN_BACKUP;
    one->decided_at = place;
}

static void conclude(const mc_tree *tree, mc_placed *one)
{
    const mc_backup_context *context = tree->context;
    const mc_store *store = one->store;
    if (one->root && one->root->has_role && one->root->role == MC_ROLE_BACKUP) {
        mc_place *root = one->place;
        while (root && strcmp(root->location, one->root->location) != 0)
            root = root->parent;
        take_for_backup(one, root ?: one->place, "it was given that role");
        return;
    }
    bool registered =
        context->registered && g_hash_table_contains(context->registered, store->location);
    for (mc_place *place = one->place; place && is_affected(one, place); place = place->parent) {
        mc_taken_for taken_for = place->taken_for;
        if (taken_for == MC_TAKEN_UNDECIDED && context->presume && place->weight != MC_HINT_NONE)
            taken_for = MC_TAKEN_BACKUP;
        if (taken_for == MC_TAKEN_LIVE || taken_for < one->taken_for)
            continue;
        one->taken_for = taken_for;
        one->decided_at = place;
    }
    if (one->taken_for == MC_TAKEN_BACKUP && !registered)
        return;
    if (mc_store_is_bundle(store))
        take_for_backup(one, one->place, "it is a tar, zip or compressed file");
    else if (mc_store_is_repository(store))
        take_for_backup(one, one->place, "it is a repository of backups");
    else if (mc_placed_is_packed(one) && !(one->root && one->root->has_role))
        take_for_backup(one, one->place, "it is a dump");
    else if (!store->importer || store->role == MC_ROLE_LOG)
        one->taken_for = MC_TAKEN_LIVE;
    else
        one->taken_for = MIN(one->taken_for, MC_TAKEN_UNDECIDED);
}

void mc_signs_judge(mc_tree *tree, GPtrArray *signs)
{
    g_autoptr(mc_likeness) likeness = mc_likeness_new(tree);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *earlier = tree->context->signs;
    for (guint i = 0; earlier && i < earlier->len; i++)
        g_hash_table_insert(known, ((mc_sign *)earlier->pdata[i])->location, earlier->pdata[i]);
    GHashTableIter each;
    g_hash_table_iter_init(&each, tree->places);
    for (void *place; g_hash_table_iter_next(&each, NULL, &place);)
        weigh(tree, place);

    judge_places(&(judging){.tree = tree, .likeness = likeness, .known = known, .signs = signs});
    for (guint i = 0; i < tree->placed->len; i++)
        conclude(tree, tree->placed->pdata[i]);
}
