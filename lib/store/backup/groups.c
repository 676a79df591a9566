/* A folder is either one backup or holds several. To split one backup is the worse mistake, since
 * its clean half could be recommended. So a folder is split only on evidence: its name, the dates
 * or archives in it, or its holding one live store twice. */
#include "store/backup/groups.h"
#include "base/path.h"

typedef struct {
    const mc_tree *tree;
    GHashTable *endings; /* of the live stores' locations, from each slash on */
    GHashTable *members; /* the same, only from where their registered folders end */
    GHashTable *splits;  /* mc_place -> 1 + what holds_several() said */
    const mc_place *top; /* the place whose sign is being followed */
    GPtrArray *backups;
} grouping;

static bool is_taken(const grouping *job, const mc_placed *one)
{
    return one->taken_for == MC_TAKEN_BACKUP && one->decided_at == job->top;
}

static guint count_taken(const grouping *job, const mc_place *place)
{
    guint count = 0;
    for (guint i = 0; i < place->below->len; i++)
        count += is_taken(job, place->below->pdata[i]);
    return count;
}

/* A listing has no files to look at, and a scan no place for what it passes over. */
static bool has_entry(const mc_place *folder, const char *name)
{
    for (guint i = 0; i < folder->children->len; i++)
        if (strcmp(((const mc_place *)folder->children->pdata[i])->name, name) == 0)
            return true;
    return mc_folder_has(folder->location, name);
}

/* The store that `place` is, if it is a file. */
static const mc_placed *file_at(const mc_place *place)
{
    return place->is_folder ? NULL : place->below->pdata[0];
}

static bool is_packed_file(const mc_place *place)
{
    return file_at(place) && mc_placed_is_packed(file_at(place));
}

static bool is_sidecar(const mc_place *place)
{
    return file_at(place) && mc_placed_is_sidecar(file_at(place));
}

static const char *way_from(const mc_place *folder, const mc_placed *one)
{
    return one->place->location + strlen(folder->location);
}

/* Whether some store in `part` lies below `folder` as a live one lies below some folder. */
static bool mirrors(const grouping *job, const mc_place *folder, const mc_place *part)
{
    for (guint i = 0; i < part->below->len; i++) {
        const mc_placed *one = part->below->pdata[i];
        if (!mc_placed_is_sidecar(one) &&
            g_hash_table_contains(job->endings, way_from(folder, one)))
            return true;
    }
    return false;
}

static bool ends_in_member(const grouping *job, const char *way)
{
    for (; way; way = *way ? strchr(way + 1, '/') : NULL)
        if (g_hash_table_contains(job->members, way))
            return true;
    return false;
}

static bool holds_member(const grouping *job, const mc_place *folder)
{
    for (guint i = 0; i < folder->below->len; i++)
        if (ends_in_member(job, way_from(folder, folder->below->pdata[i])))
            return true;
    return false;
}

/* Whether two of its folders hold the same live store. */
static bool repeats_member(const grouping *job, const mc_place *folder)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < folder->children->len; i++) {
        const mc_place *child = folder->children->pdata[i];
        for (guint k = 0; k < child->below->len; k++) {
            const char *way = way_from(child, child->below->pdata[k]);
            if (ends_in_member(job, way) && !g_hash_table_add(seen, (char *)way))
                return true;
        }
    }
    return false;
}

static bool has_plain_store(const mc_place *folder)
{
    for (guint i = 0; i < folder->children->len; i++) {
        const mc_place *child = folder->children->pdata[i];
        if (file_at(child) && file_at(child)->store->importer &&
            child->reading.hint < MC_HINT_DATE && !is_packed_file(child) && !is_sidecar(child))
            return true;
    }
    return false;
}

static bool is_store_itself(const mc_place *folder)
{
    for (guint i = 0; i < folder->below->len; i++)
        if (((const mc_placed *)folder->below->pdata[i])->place == folder)
            return true;
    return false;
}

/* Whether the folder is itself the top of a copy, whatever else has been put there. */
static bool is_copy_itself(const grouping *job, const mc_place *folder)
{
    if (mirrors(job, folder, folder) || is_store_itself(folder) || has_entry(folder, ".git"))
        return true;
    return has_plain_store(folder) &&
           (!folder->reading.gathers || g_hash_table_size(job->members) == 0);
}

/* Within such a folder, whether `child` is another backup. */
static bool is_another(const grouping *job, const mc_place *folder, const mc_place *child)
{
    if (mirrors(job, folder, child) || is_sidecar(child))
        return false;
    if (!folder->reading.gathers && folder != job->top)
        return child->reading.dated && (is_packed_file(child) || holds_member(job, child));
    return is_packed_file(child) || child->reading.stamped || child->reading.hint >= MC_HINT_DATE ||
           (child->is_folder && holds_member(job, child));
}

/* As in 2026/03/01, or 2026-03-01/0600. */
static bool is_finer_stamp(const mc_place *folder, const mc_place *child)
{
    size_t digits = strspn(child->name, G_CSET_DIGITS "-:");
    if (folder->reading.dated)
        return (child->reading.has_clock && !child->reading.is_prose) ||
               ((digits == 4 || digits == 5) && !child->name[digits] && *child->name <= '2');
    return !folder->name[strspn(folder->name, G_CSET_DIGITS "-")] && strlen(folder->name) > 1 &&
           (child->reading.dated || (digits == 2 && !child->name[digits]));
}

static bool has_only_finer_stamps(const mc_place *folder)
{
    for (guint i = 0; i < folder->children->len; i++) {
        const mc_place *child = folder->children->pdata[i];
        if (!is_sidecar(child) && !is_finer_stamp(folder, child))
            return false;
    }
    return true;
}

/* A dump and a tar may be the halves of one backup, but two tars are two. */
static bool has_like_archives(const mc_place *folder)
{
    g_autoptr(GHashTable) endings = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < folder->children->len; i++) {
        const mc_place *child = folder->children->pdata[i];
        if (is_packed_file(child) && !g_hash_table_add(endings, strchr(child->name, '.') ?: ""))
            return true;
    }
    return false;
}

static bool holds_several(grouping *job, const mc_place *folder);

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static bool has_other_backups(grouping *job, const mc_place *folder)
{
    bool is_copy = is_copy_itself(job, folder);
    bool is_top = folder == job->top || !folder->parent->is_scanned;
    for (guint i = 0; i < folder->children->len; i++) {
        const mc_place *child = folder->children->pdata[i];
        if (is_copy
                ? is_another(job, folder, child) && (child->reading.dated || is_packed_file(child))
                : (child->reading.stamped && !child->reading.is_prose) ||
                      (is_top && is_packed_file(child)) || holds_several(job, child))
            return true;
    }
    return !is_copy && (has_like_archives(folder) || repeats_member(job, folder));
}

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static bool holds_several(grouping *job, const mc_place *folder)
{
    int known = GPOINTER_TO_INT(g_hash_table_lookup(job->splits, folder));
    if (known)
        return known - 1;
    const mc_name_reading *name = &folder->reading;
    bool is_one = !folder->children->len || has_entry(folder, "toc.dat") ||
                  (name->hint == MC_HINT_ENDING && !name->gathers && !name->stamped);
    bool several = false;
    if (!is_one && name->stamped)
        several = has_only_finer_stamps(folder) && !mirrors(job, folder, folder);
    else if (!is_one)
        several = !folder->parent || (name->gathers && name->hint != MC_HINT_ENDING) ||
                  has_other_backups(job, folder);
    g_hash_table_insert(job->splits, (void *)folder, GINT_TO_POINTER(1 + several));
    return several;
}

static mc_backup_form form_of(const mc_place *place)
{
    const mc_placed *one = file_at(place);
    if (!one)
        return place->below->len == 1 && is_store_itself(place) ? MC_BACKUP_STORE
                                                                : MC_BACKUP_FOLDER;
    if (mc_placed_is_packed(one))
        return mc_store_is_bundle(one->store) ? MC_BACKUP_PACKED : MC_BACKUP_DUMP;
    return mc_placed_is_sidecar(one) && place->reading.hint != MC_HINT_ENDING ? MC_BACKUP_NOTE
                                                                              : MC_BACKUP_STORE;
}

static void add_found(const grouping *job, mc_backup *backup, const mc_place *part)
{
    for (guint i = 0; i < part->below->len; i++) {
        const mc_placed *one = part->below->pdata[i];
        if (is_taken(job, one))
            g_ptr_array_add(backup->found, mc_store_ref(one->store));
    }
}

static mc_backup *new_backup(const grouping *job, const mc_place *place)
{
    g_autofree char *path = mc_tree_path(job->tree, place->location);
    /* That would be standard input. */
    mc_backup *backup =
        mc_backup_new(strcmp(path, "-") == 0 ? "./-" : path, form_of(place), job->top->sign);
    backup->guessed = job->top->guessed && backup->form != MC_BACKUP_PACKED &&
                      backup->form != MC_BACKUP_DUMP && backup->form != MC_BACKUP_NOTE;
    g_free(backup->dated_name);
    backup->dated_name = g_strdup(place->location + (job->top->name - job->top->location));
    g_ptr_array_add(job->backups, backup);
    return backup;
}

/* A folder around nothing but one archive only gives it a date. */
static const mc_place *unwrapped(const mc_place *place)
{
    const mc_placed *only = place->below->len == 1 ? place->below->pdata[0] : NULL;
    return only && mc_placed_is_packed(only) && !has_entry(place, ".git") ? only->place : place;
}

static mc_backup *add_whole(const grouping *job, const mc_place *place)
{
    place = unwrapped(place);
    mc_backup *backup = new_backup(job, place);
    add_found(job, backup, place);
    return backup;
}

/* The backup that is `folder` less the other backups in it. */
static void add_rest(const grouping *job, const mc_place *folder, const GPtrArray *parts)
{
    mc_backup *backup = new_backup(job, folder);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (guint i = 0; i < parts->len; i++) {
        const mc_place *part = parts->pdata[i];
        g_autofree char *path = mc_tree_path(job->tree, part->location);
        g_strv_builder_add(paths, path);
        add_found(job, backup, part);
    }
    /* A product's store may be the folder itself, and is found from its first file. */
    for (guint i = 0; i < folder->below->len; i++) {
        const mc_placed *one = folder->below->pdata[i];
        if (one->place != folder || !is_taken(job, one) || !one->store->files->len)
            continue;
        g_strv_builder_add(paths, mc_store_first_file(one->store)->path);
        g_ptr_array_add(backup->found, mc_store_ref(one->store));
    }
    g_autofree char *git = g_build_filename(folder->location, ".git", NULL);
    g_autofree char *git_path = mc_tree_path(job->tree, git);
    if (g_file_test(git, G_FILE_TEST_IS_DIR) && !g_hash_table_contains(job->tree->places, git))
        g_strv_builder_add(paths, git_path);
    g_strfreev(backup->parts);
    backup->parts = g_strv_builder_end(paths);
}

static void gather(grouping *job, const mc_place *place, bool partial);

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static void split(grouping *job, const mc_place *folder)
{
    bool is_copy = is_copy_itself(job, folder);
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    guint others = 0;
    for (guint i = 0; i < folder->children->len; i++) {
        const mc_place *child = folder->children->pdata[i];
        if (is_copy && !is_another(job, folder, child) &&
            count_taken(job, child) == child->below->len) {
            g_ptr_array_add(rest, (void *)child);
        } else {
            gather(job, child, false);
            others++;
        }
    }
    const mc_place *only = rest->len == 1 ? rest->pdata[0] : NULL;
    bool marked = is_store_itself(folder) || has_entry(folder, ".git");
    if (only && !marked && (only->is_folder || others > 0))
        gather(job, only, false);
    else if (others == 0)
        add_whole(job, folder);
    else if (rest->len > 0 || marked)
        add_rest(job, folder, rest);
}

// NOLINTNEXTLINE(misc-no-recursion): once for each component of a path
static void gather(grouping *job, const mc_place *place, bool partial)
{
    guint taken = count_taken(job, place);
    if (taken == 0)
        return;
    if (!place->is_scanned && !is_store_itself(place)) {
        bool is_one =
            !holds_several(job, place) && (place->reading.stamped || is_copy_itself(job, place));
        for (guint i = 0; i < place->children->len; i++) {
            const mc_place *child = place->children->pdata[i];
            gather(job, child,
                   partial || (is_one && (place->children->len > 1 || !child->is_folder)));
        }
    } else if (place->children->len && (holds_several(job, place) || taken < place->below->len)) {
        split(job, place);
    } else if (place == job->top || !file_at(place) ||
               !mc_store_is_placeholder(file_at(place)->store)) {
        mc_backup *backup = add_whole(job, place);
        backup->partial = partial && backup->form != MC_BACKUP_PACKED;
    }
}

static void add_live(grouping *job, const mc_store *store)
{
    const char *location = store->location;
    for (const char *at = strchr(location, '/'); at; at = strchr(at + 1, '/'))
        g_hash_table_add(job->endings, (char *)at);
    size_t len = strlen(location), member = store->member ? strlen(store->member) : 0;
    bool below = member && member < len && g_str_has_suffix(location, store->member) &&
                 location[len - member - 1] == '/';
    g_hash_table_add(job->members,
                     below ? (char *)location + len - member - 1 : strrchr(location, '/'));
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp((*(mc_backup *const *)a)->path, (*(mc_backup *const *)b)->path);
}

void mc_groups_find(const mc_tree *tree, GPtrArray *backups)
{
    g_autoptr(GHashTable) endings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) members = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) splits = g_hash_table_new(NULL, NULL),
                          followed = g_hash_table_new(NULL, NULL);
    grouping job = {
        .tree = tree, .endings = endings, .members = members, .splits = splits, .backups = backups};
    const GPtrArray *elsewhere = tree->context->live;
    for (guint i = 0; elsewhere && i < elsewhere->len; i++)
        if (g_path_is_absolute(((const mc_store *)elsewhere->pdata[i])->location))
            add_live(&job, elsewhere->pdata[i]);
    for (guint i = 0; i < tree->placed->len; i++) {
        const mc_placed *one = tree->placed->pdata[i];
        if (one->taken_for == MC_TAKEN_LIVE)
            add_live(&job, one->store);
    }
    for (guint i = 0; i < tree->placed->len; i++) {
        const mc_placed *one = tree->placed->pdata[i];
        if (one->taken_for != MC_TAKEN_BACKUP || !g_hash_table_add(followed, one->decided_at))
            continue;
        job.top = one->decided_at;
        g_hash_table_remove_all(splits);
        gather(&job, job.top, false);
    }
    g_ptr_array_sort(backups, compare_paths);
}

void mc_groups_of_all(const GPtrArray *stores, const char *top, const GPtrArray *live,
                      GPtrArray *backups)
{
    mc_backup_context context = {.live = live};
    g_autoptr(mc_tree) tree = mc_tree_new(stores, (const char *[]){top, NULL}, &context);
    for (guint i = 0; i < tree->placed->len; i++) {
        mc_placed *one = tree->placed->pdata[i];
        one->taken_for = MC_TAKEN_BACKUP;
        one->decided_at = g_hash_table_lookup(tree->places, top);
    }
    mc_groups_find(tree, backups);
}
