#include "store/backup/chain/chain.h"
#include "base/limits.h"
#include "base/path.h"
#include "store/backup/chain/series.h"

enum { LONGEST_CHAIN = 1000 };

/* tar lists a file that was excluded just as it lists one that has not changed. */
#define USUALLY_EXCLUDED                                                                           \
    "(\\.(log|tmp|lock|pid|sock|swp|pyc)|-shm|~)$|"                                                \
    "(^|/)(\\.?(cache|tmp|venv)|logs|node_modules|__pycache__|\\.git|\\.memcase)$"

struct mc_chains {
    mc_tapes *tapes;
    GHashTable *links;    /* by mc_tape; NULL while it is being worked out */
    GHashTable *tapes_of; /* the other way round */
    GRegex *usually_excluded;
};

static void clear_link(void *data)
{
    mc_increment *link = data;
    g_free(link->path);
    mc_increment_unref(link->base);
    g_hash_table_unref(link->carried);
    g_ptr_array_unref(link->excluded);
    g_free(link->lack);
}

void mc_increment_unref(mc_increment *link)
{
    if (link)
        g_rc_box_release_full(link, clear_link);
}

mc_chains *mc_chains_new(void)
{
    mc_chains *chains = g_new(mc_chains, 1);
    *chains = (mc_chains){
        .tapes = mc_tapes_new(),
        .links = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)mc_increment_unref),
        .tapes_of = g_hash_table_new(NULL, NULL),
        .usually_excluded = g_regex_new(USUALLY_EXCLUDED, G_REGEX_RAW, 0, NULL)};
    return chains;
}

void mc_chains_free(mc_chains *chains)
{
    g_hash_table_unref(chains->links);
    g_hash_table_unref(chains->tapes_of);
    g_regex_unref(chains->usually_excluded);
    mc_tapes_free(chains->tapes);
    g_free(chains);
}

static const mc_tar_listing *listing_of(const mc_chains *chains, const mc_increment *link)
{
    return ((const mc_tape *)g_hash_table_lookup(chains->tapes_of, link))->listing;
}

static bool has_file(const mc_chains *chains, const mc_increment *link, const char *name)
{
    return g_hash_table_contains(link->carried, name) ||
           g_hash_table_contains(listing_of(chains, link)->held, name);
}

static const char *last_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

static char *folder_of(const char *name)
{
    const char *slash = strrchr(name, '/');
    return g_strndup(name, slash ? (size_t)(slash - name) : 0);
}

static int compare_names(gconstpointer a, gconstpointer b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

/* Moves `from` and all below it, in a tree from each folder's name to its former one. */
static size_t move_folder(GTree *folders, const char *from, const char *to)
{
    g_autofree char *below = g_strconcat(from, "/", NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup(from));
    for (GTreeNode *node = g_tree_lower_bound(folders, below);
         node && g_str_has_prefix(g_tree_node_key(node), below); node = g_tree_node_next(node))
        g_ptr_array_add(names, g_strdup(g_tree_node_key(node)));
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        void *former = g_tree_lookup(folders, name);
        g_tree_remove(folders, name);
        g_tree_replace(folders, g_strconcat(to, name + strlen(from), NULL), former);
    }
    return names->len;
}

/* tar also lists renames that a parent's has already made, and those are passed over. */
static GTree *renamed_folders(const mc_tar_listing *listing, const mc_tar_listing *earlier)
{
    GTree *folders = g_tree_new_full(compare_names, NULL, g_free, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, earlier->folders);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        g_tree_insert(folders, g_strdup(name), name);
    size_t moved = 0;
    for (guint i = 0; i < listing->renames->len && moved < MC_MAX_BUNDLE_MEMBERS; i++) {
        const mc_tar_rename *step = &g_array_index(listing->renames, mc_tar_rename, i);
        if (g_tree_lookup(folders, step->from) && !mc_path_is_within(step->to, step->from))
            moved += move_folder(folders, step->from, step->to);
    }
    return folders;
}

/* What each absent file is called in the tree of `earlier`, which may be NULL; in the same order.
 */
static GPtrArray *former_names(const mc_tar_listing *listing, const mc_tar_listing *earlier)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GTree) folders =
        earlier && listing->renames->len ? renamed_folders(listing, earlier) : NULL;
    for (guint i = 0; i < listing->absent->len; i++) {
        const char *name = listing->absent->pdata[i];
        g_autofree char *folder = folder_of(name);
        const char *former = folders ? g_tree_lookup(folders, folder) : NULL;
        g_ptr_array_add(names,
                        former ? g_build_filename(former, last_name(name), NULL) : g_strdup(name));
    }
    return names;
}

static bool repeats_a_change(const mc_tar_listing *listing, const mc_tar_listing *earlier)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, earlier->held);
    for (void *name, *stamp; g_hash_table_iter_next(&each, &name, &stamp);)
        if (stamp && g_hash_table_lookup(listing->held, name) == stamp)
            return true;
    return false;
}

static bool repeats_a_rename(const mc_tar_listing *listing, const mc_tar_listing *earlier)
{
    for (guint i = 0; i < earlier->renames->len; i++) {
        const char *gone = g_array_index(earlier->renames, mc_tar_rename, i).from;
        if (strcmp(gone, MC_TAR_TEMPORARY) == 0 || g_hash_table_contains(earlier->folders, gone))
            continue;
        for (guint k = 0; k < listing->renames->len; k++) {
            const mc_tar_rename *step = &g_array_index(listing->renames, mc_tar_rename, k);
            if (strcmp(step->to, gone) == 0)
                break;
            if (strcmp(step->from, gone) == 0)
                return true;
        }
    }
    return false;
}

/* A differential passes over the tars since its base: it takes nothing from them, and repeats what
 * they did. Where nothing shows that, they count as part of the chain, which gives the same tree.
 */
static bool passes_over(const mc_tape *tape, const mc_tar_listing *earlier)
{
    g_autoptr(GPtrArray) former = former_names(tape->listing, earlier);
    for (guint i = 0; i < former->len; i++)
        if (g_hash_table_contains(earlier->held, former->pdata[i]))
            return false;
    return tape->says_differential || repeats_a_change(tape->listing, earlier) ||
           repeats_a_rename(tape->listing, earlier);
}

/* A file that was named to tar by itself is in no folder's list, whether it has changed or not. */
static void carry_loose(mc_increment *link, const mc_tar_listing *listing, GHashTable *files,
                        const mc_tar_listing *earlier)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, files);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);) {
        g_autofree char *folder = folder_of(name);
        if (!g_hash_table_contains(earlier->folders, folder) &&
            !g_hash_table_contains(listing->folders, folder) &&
            !g_hash_table_contains(listing->held, name))
            g_hash_table_insert(link->carried, g_strdup(name), g_strdup(name));
    }
}

static void drop_endings(GHashTable *patterns, GHashTable *files)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, files);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);) {
        g_hash_table_remove(patterns, strrchr(last_name(name), '.') ?: "");
        g_hash_table_remove(patterns, last_name(name));
    }
}

/* What `earlier` has excluded, with the last names and endings that only those files have. */
static GHashTable *exclusions_of(const mc_chains *chains, const mc_increment *earlier)
{
    GHashTable *patterns = g_hash_table_new(g_str_hash, g_str_equal);
    if (!earlier || earlier->excluded->len == 0)
        return patterns;
    for (guint i = 0; i < earlier->excluded->len; i++) {
        const char *name = last_name(earlier->excluded->pdata[i]);
        g_hash_table_add(patterns, (char *)name);
        g_hash_table_add(patterns, strrchr(name, '.') ?: (char *)name);
    }
    drop_endings(patterns, earlier->carried);
    drop_endings(patterns, listing_of(chains, earlier)->held);
    for (guint i = 0; i < earlier->excluded->len; i++)
        g_hash_table_add(patterns, earlier->excluded->pdata[i]);
    return patterns;
}

static void sort_absent(const mc_chains *chains, mc_increment *link, const mc_tape *tape,
                        const mc_increment *earlier)
{
    g_autoptr(GPtrArray) former =
        former_names(tape->listing, earlier ? listing_of(chains, earlier) : NULL);
    const GPtrArray *absent = tape->listing->absent;
    for (guint i = 0; earlier && i < absent->len; i++)
        if (has_file(chains, earlier, former->pdata[i]))
            g_hash_table_insert(link->carried, g_strdup(absent->pdata[i]),
                                g_strdup(former->pdata[i]));
    bool is_full = tape->says_full && g_hash_table_size(link->carried) == 0;
    if (earlier && !is_full) {
        const mc_tar_listing *listing = listing_of(chains, earlier);
        carry_loose(link, tape->listing, listing->held, listing);
        carry_loose(link, tape->listing, earlier->carried, listing);
    }
    g_autoptr(GHashTable) patterns = exclusions_of(chains, earlier);
    const char *first = NULL;
    unsigned missing = 0;
    for (guint i = 0; i < absent->len; i++) {
        const char *name = absent->pdata[i];
        if (g_hash_table_contains(link->carried, name))
            continue;
        if (is_full || g_hash_table_contains(patterns, former->pdata[i]) ||
            g_hash_table_contains(patterns, last_name(name)) ||
            g_hash_table_contains(patterns, strrchr(last_name(name), '.') ?: "") ||
            g_regex_match(chains->usually_excluded, name, 0, NULL))
            g_ptr_array_add(link->excluded, g_strdup(name));
        else if (missing++ == 0)
            first = name;
    }
    if (missing > 0)
        link->lack =
            g_strdup_printf("%u of the files that %s lists, such as %s, %s in no earlier "
                            "tar that was found",
                            missing, last_name(link->path), first, missing == 1 ? "is" : "are");
}

static mc_increment *new_link(const mc_tape *tape)
{
    mc_increment *link = g_rc_box_new(mc_increment);
    *link =
        (mc_increment){.path = g_strdup(tape->path),
                       .carried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       .excluded = g_ptr_array_new_with_free_func(g_free),
                       .modified = tape->listing->modified,
                       .length = 1};
    return link;
}

static void build_on(mc_increment *link, mc_increment *base)
{
    if (base->length >= LONGEST_CHAIN) {
        g_hash_table_remove_all(link->carried);
        g_free(link->lack);
        link->lack = g_strdup_printf("the chain is longer than the limit of %d", LONGEST_CHAIN);
        return;
    }
    link->base = g_rc_box_acquire(base);
    link->length = base->length + 1;
    link->modified = MAX(link->modified, base->modified + 1);
    link->lack = link->lack ?: g_strdup(base->lack);
}

static mc_increment *link_of(mc_chains *chains, const mc_tape *tape, const GPtrArray *before);

// NOLINTNEXTLINE(misc-no-recursion): oldest first, so each finds its own predecessors worked out
static mc_increment *last_link(mc_chains *chains, const GPtrArray *before)
{
    mc_increment *last = NULL;
    for (guint i = 0; i < before->len; i++) {
        if (g_hash_table_lookup_extended(chains->links, before->pdata[i], NULL, (void **)&last))
            continue;
        g_autoptr(GPtrArray) own = mc_tapes_before(chains->tapes, before->pdata[i]);
        last = link_of(chains, before->pdata[i], own);
    }
    return last;
}

// NOLINTNEXTLINE(misc-no-recursion): see last_link()
static mc_increment *link_of(mc_chains *chains, const mc_tape *tape, const GPtrArray *before)
{
    g_hash_table_insert(chains->links, (void *)tape, NULL);
    mc_increment *link = new_link(tape), *last = last_link(chains, before), *base = last;
    while (base && base->base && passes_over(tape, listing_of(chains, base)))
        base = base->base;
    sort_absent(chains, link, tape, base);
    if (base && g_hash_table_size(link->carried) > 0)
        build_on(link, base);
    if (!link->lack && link->base && base == last && mc_tape_follows_gap(tape, before))
        link->lack = g_strdup_printf("by their numbers, one is missing between %s and %s",
                                     last_name(base->path), last_name(link->path));
    if (!link->lack && tape->listing->is_cut)
        link->lack = g_strdup_printf("%s cannot be read to its end", last_name(link->path));
    g_hash_table_insert(chains->links, (void *)tape, link);
    g_hash_table_insert(chains->tapes_of, link, (void *)tape);
    return link;
}

mc_increment *mc_chains_find(mc_chains *chains, const char *path)
{
    g_autofree char *real = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
    const mc_tape *tape = mc_tape_at(chains->tapes, real ?: path);
    if (!tape)
        return NULL;
    mc_increment *link = g_hash_table_lookup(chains->links, tape);
    g_autoptr(GPtrArray) before = link ? NULL : mc_tapes_before(chains->tapes, tape);
    return g_rc_box_acquire(link ?: link_of(chains, tape, before));
}

mc_increment *mc_increment_alone(const char *path)
{
    g_autoptr(mc_chains) chains = mc_chains_new();
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    const mc_tape *tape = mc_tape_at(chains->tapes, path);
    return tape ? g_rc_box_acquire(link_of(chains, tape, none)) : NULL;
}
