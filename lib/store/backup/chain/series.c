#include "store/backup/chain/series.h"
#include "base/order.h"
#include "os/file.h"
#include "store/backup/name.h"

#define FULL "full|base|baseline|initial|(?:level|lvl|l)[-_.]?0+(?!\\d)"
#define INCREMENT "inc|incr|increments?|incrementals?|delta|(?:level|lvl|l)[-_.]?0*[1-9]"
#define DIFFERENTIAL "diff|diffs|differentials?"
#define FILLER                                                                                     \
    "level|lvl|l|[tz]|day|week|month|run|part|backups?|daily|weekly|monthly|hourly|nightly|"       \
    "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|"                             \
    "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
#define WORD(words) "(?<![a-z])(?:" words ")(?![a-z])"

struct mc_tapes {
    GHashTable *by_location; /* NULL for what is no such tar */
    GHashTable *by_folder;   /* a GPtrArray of those in it */
    GRegex *ending, *full, *increment, *differential, *counter, *noise;
};

static void free_tape(void *data)
{
    mc_tape *tape = data;
    if (!tape)
        return;
    mc_tar_listing_free(tape->listing);
    g_free(tape->path);
    g_free(tape->location);
    g_free(tape->subject);
    g_free(tape);
}

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
}

mc_tapes *mc_tapes_new(void)
{
    mc_tapes *tapes = g_new(mc_tapes, 1);
    *tapes = (mc_tapes){
        .by_location = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_tape),
        .by_folder = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)g_ptr_array_unref),
        .ending = compile("\\.(?:tar|tgz|txz|tzst|tbz2|gz|xz|zst|bz2|lz4)(?![a-z])"),
        .full = compile(WORD(FULL)),
        .increment = compile(WORD(INCREMENT)),
        .differential = compile(WORD(DIFFERENTIAL)),
        .counter = compile("^.*(?:^|(?<![a-z\\d])[a-z]+[-_.]?)(\\d{1,3})(?![-_.:]?\\d)"),
        /* The 2 of agent2-full stays. */
        .noise =
            compile(WORD(FULL "|" INCREMENT "|" DIFFERENTIAL
                              "|" FILLER) "\\d*|"
                                          "[a-z]+\\d{1,3}(?=[-_.]+[a-z\\d])(*SKIP)(*FAIL)|\\d+")};
    return tapes;
}

void mc_tapes_free(mc_tapes *tapes)
{
    g_hash_table_unref(tapes->by_folder);
    g_hash_table_unref(tapes->by_location);
    GRegex *all[] = {tapes->ending,       tapes->full,    tapes->increment,
                     tapes->differential, tapes->counter, tapes->noise};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_regex_unref(all[i]);
    g_free(tapes);
}

static char *without(const GRegex *pattern, const char *text)
{
    return g_regex_replace_literal(pattern, text, -1, 0, "", 0, NULL) ?: g_strdup(text);
}

static char *subject_of(const mc_tapes *tapes, const char *name)
{
    char *subject = without(tapes->noise, name), *end = subject;
    for (const char *at = subject; *at; at++)
        if (!strchr("-_.:+ ", *at))
            *end++ = *at;
    *end = '\0';
    return subject;
}

static void read_name(const mc_tapes *tapes, mc_tape *tape)
{
    g_autofree char *folder = g_path_get_dirname(tape->location);
    g_autofree char *name = without(tapes->ending, strrchr(tape->location, '/') + 1);
    g_autofree char *both = g_strconcat(strrchr(folder, '/') + 1, "/", name, NULL);
    g_autofree char *folder_subject = subject_of(tapes, strrchr(folder, '/') + 1);
    tape->subject = subject_of(tapes, name);
    tape->is_plain = !g_regex_match(tapes->noise, name, 0, NULL);
    const char *telling = tape->is_plain && !*folder_subject ? both : name;
    tape->says_increment = g_regex_match(tapes->increment, telling, 0, NULL);
    tape->says_differential = g_regex_match(tapes->differential, telling, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *digits =
        g_regex_match(tapes->counter, name, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    tape->counter = digits ? (int)g_ascii_strtoll(digits, NULL, 10) : -1;
    tape->says_full = (tape->counter == 0 || g_regex_match(tapes->full, telling, 0, NULL)) &&
                      !tape->says_increment && !tape->says_differential;
    bool has_clock;
    tape->named = mc_name_time(both, &has_clock);
}

const mc_tape *mc_tape_at(mc_tapes *tapes, const char *path)
{
    g_autofree char *location = g_canonicalize_filename(path, NULL);
    mc_tape *tape = NULL;
    if (g_hash_table_lookup_extended(tapes->by_location, location, NULL, (void **)&tape))
        return tape;
    struct stat info;
    g_auto(mc_fd) fd = mc_file_open(location, &info, NULL);
    mc_tar_listing *listing = fd >= 0 ? mc_tar_listing_read(fd) : NULL;
    if (listing) {
        tape = g_new(mc_tape, 1);
        *tape = (mc_tape){.path = g_strdup(path),
                          .location = g_strdup(location),
                          .listing = listing,
                          .written = mc_stat_time(info.st_mtim)};
        read_name(tapes, tape);
    }
    g_hash_table_insert(tapes->by_location, g_steal_pointer(&location), tape);
    return tape;
}

static char *path_in(const char *folder, const char *name)
{
    return strcmp(folder, ".") == 0 ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

/* A link such as latest.tar is another name of one of them. */
static const GPtrArray *tapes_in(mc_tapes *tapes, const char *folder)
{
    GPtrArray *found = g_hash_table_lookup(tapes->by_folder, folder);
    if (found)
        return found;
    g_hash_table_insert(tapes->by_folder, g_strdup(folder), found = g_ptr_array_new());
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = path_in(folder, names->pdata[i]);
        g_autofree char *target = g_file_read_link(path, NULL);
        const mc_tape *tape = !target || strchr(target, '/') ? mc_tape_at(tapes, path) : NULL;
        if (tape)
            g_ptr_array_add(found, (void *)tape);
    }
    return found;
}

static bool shares_folder(const mc_tape *one, const mc_tape *other)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, one->listing->folders);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (g_hash_table_contains(other->listing->folders, name))
            return true;
    return !g_hash_table_size(one->listing->folders) && !g_hash_table_size(other->listing->folders);
}

static void add_kin(const mc_tape *tape, const GPtrArray *others, GPtrArray *kin)
{
    for (guint i = 0; i < others->len; i++) {
        const mc_tape *other = others->pdata[i];
        bool is_named_so = strcmp(tape->subject, other->subject) == 0 || !*tape->subject ||
                           !*other->subject || (tape->is_plain && other->is_plain);
        if (other != tape && is_named_so && shares_folder(tape, other))
            g_ptr_array_add(kin, (void *)other);
    }
}

/* Folders that differ only by a date or a level, as 2026-03-01 and 2026-03-02, or full and incr. */
static void add_kin_nearby(mc_tapes *tapes, const mc_tape *tape, GPtrArray *kin)
{
    g_autofree char *folder = g_path_get_dirname(tape->location);
    g_autofree char *above = g_path_get_dirname(folder);
    const char *own = strrchr(folder, '/') + 1;
    g_autofree char *subject = subject_of(tapes, own);
    bool has_clock;
    bool is_telling = mc_name_time(own, &has_clock) != MC_TIME_NONE ||
                      g_regex_match(tapes->full, own, 0, NULL) ||
                      g_regex_match(tapes->increment, own, 0, NULL) ||
                      g_regex_match(tapes->differential, own, 0, NULL);
    g_autoptr(GPtrArray) names = is_telling ? mc_file_list(above, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *other = subject_of(tapes, names->pdata[i]);
        g_autofree char *path = g_build_filename(above, names->pdata[i], NULL);
        if (strcmp(other, subject) == 0 && strcmp(own, names->pdata[i]) != 0)
            add_kin(tape, tapes_in(tapes, path), kin);
    }
    if (names && !*subject)
        add_kin(tape, tapes_in(tapes, above), kin);
}

/* With a name of their own, those of another name are another series. */
static void keep_namesakes(const mc_tape *tape, GPtrArray *kin)
{
    bool has_start = false;
    for (guint i = 0; i < kin->len; i++) {
        const mc_tape *other = kin->pdata[i];
        has_start |= strcmp(other->subject, tape->subject) == 0 &&
                     (other->says_full || other->listing->absent->len == 0);
    }
    for (guint i = kin->len; has_start && i-- > 0;)
        if (strcmp(((const mc_tape *)kin->pdata[i])->subject, tape->subject) != 0)
            g_ptr_array_remove_index(kin, i);
}

typedef struct {
    const mc_tape *tape;
    mc_time named, changed;
} ranked;

static int compare_outsides(gconstpointer a, gconstpointer b)
{
    const mc_tape *left = ((const ranked *)a)->tape, *right = ((const ranked *)b)->tape;
    return MC_ORDER(((const ranked *)a)->named, ((const ranked *)b)->named)
               ?: MC_ORDER(left->written, right->written)
               ?: MC_ORDER(right->says_full, left->says_full)
               ?: strverscmp(left->location, right->location);
}

static int compare_insides(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const ranked *)a)->changed, ((const ranked *)b)->changed);
}

/* What a tar holds has changed since the one before it was made, and copying leaves those times as
 * they are. One that holds no file keeps its place after its neighbour. */
static GArray *in_order(const GPtrArray *kin)
{
    GArray *order = g_array_new(FALSE, FALSE, sizeof(ranked));
    bool are_named = true;
    for (guint i = 0; i < kin->len; i++)
        are_named &= ((const mc_tape *)kin->pdata[i])->named != MC_TIME_NONE;
    for (guint i = 0; i < kin->len; i++) {
        const mc_tape *tape = kin->pdata[i];
        g_array_append_vals(
            order, &(ranked){tape, are_named ? tape->named : 0, tape->listing->changed}, 1);
    }
    g_array_sort(order, compare_outsides);
    for (guint i = 1; i < order->len; i++) {
        ranked *next = &g_array_index(order, ranked, i);
        const mc_tar_listing *listing = next->tape->listing;
        if (g_hash_table_size(listing->held) == 0 || listing->is_cut ||
            next->changed == MC_TIME_NONE)
            next->changed = MAX(next->changed, next[-1].changed);
    }
    g_array_sort(order, compare_insides);
    return order;
}

GPtrArray *mc_tapes_before(mc_tapes *tapes, const mc_tape *tape)
{
    g_autofree char *folder = g_path_get_dirname(tape->path);
    g_autoptr(GPtrArray) kin = g_ptr_array_new();
    add_kin(tape, tapes_in(tapes, folder), kin);
    add_kin_nearby(tapes, tape, kin);
    keep_namesakes(tape, kin);
    g_ptr_array_add(kin, (void *)tape);
    g_autoptr(GArray) order = in_order(kin);
    GPtrArray *before = g_ptr_array_new();
    for (guint i = 0; g_array_index(order, ranked, i).tape != tape; i++)
        g_ptr_array_add(before, (void *)g_array_index(order, ranked, i).tape);
    return before;
}

/* Counters may go up in steps, as hours do. */
bool mc_tape_follows_gap(const mc_tape *tape, const GPtrArray *before)
{
    const mc_tape *last = before->pdata[before->len - 1];
    const mc_tape *earlier = before->len > 1 ? before->pdata[before->len - 2] : NULL;
    if (tape->says_differential || tape->counter < 2)
        return false;
    if (last->counter < 0)
        return tape->says_increment && !earlier;
    int step = tape->counter - last->counter;
    bool is_regular = earlier && earlier->counter >= 0 && last->counter - earlier->counter == step;
    return step > 1 && !is_regular && (tape->says_increment || step < 4);
}
