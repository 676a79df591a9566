/* Stores come and go, so a backup that lacks one may yet have been whole. It is excused only on
 * evidence that the store did not exist at its time, or no longer does. */
#include "recover/backup/newest.h"
#include "store/backup/counterpart.h"
#include "store/backup/name.h"
#include "store/recognise.h"

#define DUMP_ENDINGS(more) "\\.(db3?|sqlite3?|rdb|sql|dump|jsonl?|tar|tgz|zip" more ")(\\.[^./]+)?$"

/* One store through all the backups. */
typedef struct {
    char *name, *key;
    const char *format;
    mc_store *live;    /* or NULL */
    GPtrArray *copies; /* of mc_check_result: the backups that hold it, oldest first */
    bool is_foreign;   /* it is not registered, though others are */
    uint64_t good;     /* its records in the last clean backup that counted */
    bool is_prose;
    /* Of the live one, once it was read. */
    bool was_read, has_undated;
    mc_time oldest;
} lineage;

typedef struct {
    GPtrArray *all;           /* of lineage */
    GHashTable *by_name;      /* a registered name, or the end of a key -> GPtrArray of lineage */
    GHashTable *held;         /* mc_check_result -> the set of its lineages */
    const GPtrArray *backups; /* of mc_check_result */
} survey;

static void free_lineage(void *data)
{
    lineage *one = data;
    g_free(one->name);
    g_free(one->key);
    g_ptr_array_unref(one->copies);
    g_free(one);
}

/* Plain text under the name of a dump or database is what a failed job printed. Under that of
 * XML or YAML it may be a template, unless it is cut short. */
static bool is_misnamed(const mc_store *store)
{
    const char *endings =
        store->status == MC_STATUS_OK ? DUMP_ENDINGS("") : DUMP_ENDINGS("|xml|ya?ml");
    return strcmp(store->format, "markdown") == 0 &&
           g_regex_match_simple(endings, store->path, G_REGEX_RAW | G_REGEX_CASELESS, 0) &&
           !mc_name_read(store->path, false).is_prose;
}

static bool is_memory(const mc_store *store)
{
    return strcmp(store->format, MC_FORMAT_UNKNOWN) != 0 && !mc_store_is_bundle(store) &&
           store->role != MC_ROLE_LOG && !store->is_past && !is_misnamed(store);
}

/* A store of a backup keeps the role of one until it is taken for a registered store's copy. */
static bool is_adopted(const mc_store *store)
{
    return store->role != MC_ROLE_BACKUP && store->role != MC_ROLE_LOG && !store->is_past;
}

static lineage *add_lineage(survey *s, const char *ending, const char *key, const mc_store *store)
{
    lineage *one = g_new(lineage, 1);
    *one = (lineage){.name = g_strdup(store->name),
                     .key = g_strdup(key),
                     .format = store->format,
                     .is_prose = mc_name_read(store->path, false).is_prose,
                     .copies = g_ptr_array_new()};
    g_ptr_array_add(s->all, one);
    mc_str_lists_add(s->by_name, mc_str_of(ending), one);
    return one;
}

static const GPtrArray *filed_under(const survey *s, const char *ending)
{
    mc_str name = mc_str_of(ending);
    return g_hash_table_lookup(s->by_name, &name);
}

static GHashTable *held_by(const survey *s, const mc_check_result *backup)
{
    GHashTable *set = g_hash_table_lookup(s->held, backup);
    if (!set)
        g_hash_table_insert(s->held, (void *)backup, set = g_hash_table_new(NULL, NULL));
    return set;
}

/* A failed job may leave a dump of the schema alone, or a server's error in place of the records.
 */
static bool has_failed(const lineage *one, const mc_store *copy)
{
    enum { MOST_IN_AN_ERROR = 2, FEWEST_BEFORE = 10 };
    return !one->is_prose && copy->status == MC_STATUS_OK &&
           (copy->records ? copy->records <= MOST_IN_AN_ERROR && one->good >= FEWEST_BEFORE
                          : one->good > 0);
}

static void note_copy(survey *s, lineage *one, const mc_check_result *backup, const mc_store *copy)
{
    held_by(s, backup);
    if (has_failed(one, copy) || is_misnamed(copy))
        return;
    if (backup->found->verdict == MC_CHECK_CLEAN)
        one->good = copy->records;
    if (g_hash_table_add(held_by(s, backup), one))
        g_ptr_array_add(one->copies, (void *)backup);
}

/* A store's path in its backup, or the backup's own name if it is that store. */
static const char *member_of(const mc_check_result *backup, const mc_store *store)
{
    const char *rest = store->path;
    if (g_str_has_prefix(rest, backup->path))
        rest += strlen(backup->path) + strspn(rest + strlen(backup->path), "/!");
    const char *slash = strrchr(backup->path, '/');
    return *rest ? rest : slash ? slash + 1 : backup->path;
}

/* Numbers tell stores apart, unless they tell backups apart. */
static void add_stem(GString *key, const char *name, bool is_last)
{
    mc_name_reading reading = mc_name_read(name, !is_last);
    g_autofree char *stem = mc_name_stem(name);
    bool is_stamp = reading.hint >= MC_HINT_DATE || reading.stamped;
    g_autoptr(GString) part = g_string_new(stem);
    for (const char *at = name; !is_stamp && *at && *at != '.'; at++)
        if (g_ascii_isdigit(*at))
            g_string_append_c(part, *at);
    if (is_last || (part->len && reading.hint < MC_HINT_BACKUP))
        g_string_append_printf(key, "%s%s", key->len ? "/" : "", part->str);
}

/* The same in each backup of a series: "acme/memory" for "2026-03-01/acme/memory.db.bak". A bare
 * file name says too little, so the names of the backup and its folder go before it. */
static char *key_of(const mc_check_result *backup, const char *member)
{
    GString *key = g_string_new(NULL);
    g_autofree char *folder = g_path_get_dirname(backup->path),
                    *above = g_path_get_basename(folder);
    g_autofree char *own = g_path_get_basename(backup->path);
    if (!strpbrk(member, "/!") && mc_name_read(own, false).stamped) {
        add_stem(key, above, false);
        own[strcspn(own, ".")] = '\0';
        if (!g_str_has_prefix(member, own))
            add_stem(key, own, false);
    }
    g_auto(GStrv) parts = g_strsplit_set(member, "/!", -1);
    for (char **part = parts; *part; part++)
        add_stem(key, *part, !part[1]);
    return g_string_free(key, FALSE);
}

static lineage *lineage_like(const survey *s, const char *ending, const char *key,
                             const mc_store *store)
{
    const GPtrArray *alike = filed_under(s, ending);
    lineage *found = NULL;
    for (guint i = 0; alike && i < alike->len; i++) {
        lineage *one = alike->pdata[i];
        if (one->live || strcmp(one->format, store->format) != 0)
            continue;
        if (strcmp(one->key, key) == 0)
            return one;
        if (mc_path_ends_in(one->key, mc_str_of(key)) || mc_path_ends_in(key, mc_str_of(one->key)))
            found = one;
    }
    return found;
}

/* The one store of its format, if there is just one. */
static lineage *only_lineage(const survey *s, const mc_store *store)
{
    lineage *found = NULL;
    for (guint i = 0; i < s->all->len; i++) {
        lineage *one = s->all->pdata[i];
        if (one->live || strcmp(one->format, store->format) != 0)
            continue;
        if (found)
            return NULL;
        found = one;
    }
    return found;
}

/* A lone file with no date in its name, such as before-upgrade.sql, is named for an occasion. */
static bool is_occasional(const mc_check_result *backup)
{
    g_autofree char *name = g_path_get_basename(backup->path);
    const mc_store *only = backup->stores->len == 1 ? backup->stores->pdata[0] : NULL;
    return only && !mc_name_read(name, false).stamped &&
           g_str_has_prefix(name, member_of(backup, only));
}

static void note_unregistered(survey *s, const mc_check_result *backup, bool are_foreign)
{
    for (guint i = 0; i < backup->stores->len; i++) {
        const mc_store *store = backup->stores->pdata[i];
        if (!is_memory(store) || mc_name_read(member_of(backup, store), false).is_sidecar)
            continue;
        g_autofree char *key = key_of(backup, member_of(backup, store));
        const char *ending = strrchr(key, '/') ? strrchr(key, '/') + 1 : key;
        lineage *one = lineage_like(s, ending, key, store);
        if (!one && is_occasional(backup))
            one = only_lineage(s, store);
        one = one ?: add_lineage(s, ending, key, store);
        one->is_foreign = are_foreign;
        g_free(one->name);
        one->name = g_strdup(member_of(backup, store));
        note_copy(s, one, backup, store);
    }
}

/* Returns whether any backup holds a registered store. */
static bool note_registered(survey *s, const GPtrArray *backups, const mc_estate *registered)
{
    for (guint i = 0; i < registered->stores->len; i++) {
        mc_store *store = registered->stores->pdata[i];
        if (store->role != MC_ROLE_LOG && !store->undecided)
            add_lineage(s, store->name, store->name, store)->live = store;
    }
    for (guint i = 0; i < backups->len; i++) {
        const mc_check_result *backup = backups->pdata[i];
        for (guint k = 0; k < backup->stores->len; k++) {
            const mc_store *store = backup->stores->pdata[k];
            const GPtrArray *named = is_adopted(store) ? filed_under(s, store->name) : NULL;
            if (named)
                note_copy(s, named->pdata[0], backup, store);
        }
    }
    return g_hash_table_size(s->held) > 0;
}

static bool share_a_store(const survey *s, const mc_check_result *one, const mc_check_result *other)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, held_by(s, one));
    for (void *held; g_hash_table_iter_next(&each, &held, NULL);)
        if (g_hash_table_contains(held_by(s, other), held))
            return true;
    return false;
}

/* Whether another backup of the same stores was made between the two. */
static bool lies_between(const survey *s, const mc_check_result *first, const mc_check_result *last)
{
    for (guint i = 0; i < s->backups->len; i++) {
        const mc_check_result *other = s->backups->pdata[i];
        if (other->as_of > first->as_of && other->as_of < last->as_of &&
            share_a_store(s, other, last))
            return true;
    }
    return false;
}

static bool note_age(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    lineage *one = data;
    mc_time written = record->created == MC_TIME_NONE ? record->updated : record->created;
    if (written == MC_TIME_NONE)
        one->has_undated = true;
    else
        one->oldest = MIN(one->oldest, written);
    return true;
}

static bool read_age(lineage *one, GError **error)
{
    if (one->was_read)
        return true;
    one->was_read = true;
    one->oldest = G_MAXINT64;
    if (!mc_store_read(one->live, MC_WANT_LIVE, note_age, one, error))
        return false;
    one->has_undated |= one->live->importer && one->live->status != MC_STATUS_OK;
    return true;
}

/* As from tar --newer, which leaves no other sign. */
static bool is_named_as_increment(const mc_check_result *backup)
{
    return g_regex_match_simple(
        "(?<![a-z])(incr?|increment(al)?|diff(erential)?|delta|changes?)(?![a-z])[^/]*/?$",
        backup->path, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Whether `backup`, which lacks the store, should have held it. */
static bool is_missed(const survey *s, lineage *one, const mc_check_result *backup, bool *missed,
                      GError **error)
{
    *missed = false;
    if (one->is_foreign ||
        (one->live && (one->live->role == MC_ROLE_CACHE || one->live->role == MC_ROLE_INDEX)))
        return true;
    bool came_later = false;
    if (one->copies->len) {
        const mc_check_result *first = one->copies->pdata[0];
        const mc_check_result *last = one->copies->pdata[one->copies->len - 1];
        bool has_gone = !one->live && last->as_of < backup->as_of &&
                        share_a_store(s, backup, last) && !is_named_as_increment(backup) &&
                        (one->is_prose || lies_between(s, last, backup));
        came_later = first->as_of > backup->as_of && share_a_store(s, backup, first);
        *missed = !came_later && !has_gone;
        if (!one->live || first->as_of <= backup->as_of)
            return true;
    }
    if (!read_age(one, error))
        return false;
    /* A backup may be dated only to the second. */
    *missed = one->oldest < backup->as_of + MC_SECOND || (one->has_undated && !came_later);
    return true;
}

static bool is_candidate(const mc_check_result *backup)
{
    return mc_check_result_is_whole(backup) && backup->found->verdict == MC_CHECK_CLEAN &&
           backup->found->records > 0;
}

static bool find_for_all(const survey *s, const GPtrArray *backups, mc_newest *newest,
                         GError **error)
{
    for (guint i = backups->len; !newest->for_all && i-- > 0;) {
        const mc_check_result *backup = backups->pdata[i];
        bool missed = !is_candidate(backup) || !g_hash_table_size(held_by(s, backup));
        for (guint k = 0; !missed && k < s->all->len; k++) {
            lineage *one = s->all->pdata[k];
            if (!g_hash_table_contains(held_by(s, backup), one) &&
                !is_missed(s, one, backup, &missed, error))
                return false;
        }
        newest->for_all = missed ? NULL : backup;
    }
    return true;
}

static void clear_answer(void *answer)
{
    g_free(((mc_newest_clean *)answer)->store);
}

static int compare_answers(gconstpointer a, gconstpointer b)
{
    return strcmp(((const mc_newest_clean *)a)->store, ((const mc_newest_clean *)b)->store);
}

static void find_by_store(const survey *s, GArray *answers)
{
    for (guint i = 0; i < s->all->len; i++) {
        const lineage *one = s->all->pdata[i];
        if (one->live && !one->live->importer && !one->copies->len)
            continue;
        mc_newest_clean answer = {.store = g_strdup(one->name),
                                  .is_backed_up = one->copies->len,
                                  .is_note = one->is_prose};
        for (guint k = one->copies->len; !answer.backup && k-- > 0;)
            answer.backup = is_candidate(one->copies->pdata[k]) ? one->copies->pdata[k] : NULL;
        g_array_append_val(answers, answer);
    }
    g_array_sort(answers, compare_answers);
}

bool mc_newest_find(mc_newest *newest, const GPtrArray *results, const mc_estate *registered,
                    GError **error)
{
    *newest = (mc_newest){.by_store = g_array_new(FALSE, FALSE, sizeof(mc_newest_clean))};
    g_array_set_clear_func(newest->by_store, clear_answer);
    g_autoptr(GPtrArray) backups = g_ptr_array_new();
    for (guint i = 0; i < results->len; i++) {
        const mc_check_result *result = results->pdata[i];
        if (result->is_backup && !result->is_partial)
            g_ptr_array_add(backups, (void *)result);
    }
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(free_lineage);
    g_autoptr(GHashTable) by_name = mc_str_lists_new();
    g_autoptr(GHashTable) held =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    survey s = {all, by_name, held, backups};
    bool any_registered = registered && note_registered(&s, backups, registered);
    if (!any_registered) {
        g_hash_table_remove_all(by_name);
        g_ptr_array_set_size(all, 0);
    }
    g_autoptr(GPtrArray) eligible = g_ptr_array_new();
    for (guint i = 0; i < backups->len; i++) {
        bool holds_registered = g_hash_table_contains(held, backups->pdata[i]);
        if (!holds_registered)
            note_unregistered(&s, backups->pdata[i], any_registered);
        if (holds_registered || !any_registered)
            g_ptr_array_add(eligible, backups->pdata[i]);
    }
    find_by_store(&s, newest->by_store);
    return find_for_all(&s, eligible, newest, error);
}

void mc_newest_clear(mc_newest *newest)
{
    g_clear_pointer(&newest->by_store, g_array_unref);
}

GPtrArray *mc_newest_copied(const mc_check_result *backup, const mc_estate *registered)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < backup->stores->len; i++) {
        const mc_store *store = backup->stores->pdata[i];
        if (is_adopted(store))
            g_hash_table_add(names, store->name);
    }
    GPtrArray *copied = g_ptr_array_new();
    for (guint i = 0; registered && i < registered->stores->len; i++) {
        mc_store *store = registered->stores->pdata[i];
        if (store->importer && store->role != MC_ROLE_LOG &&
            g_hash_table_contains(names, store->name))
            g_ptr_array_add(copied, store);
    }
    return copied;
}
