#include "case/strays.h"
#include "archive/list/matcher.h"
#include "archive/list/verdict.h"
#include "recover/excise.h"
#include "store/nearby.h"
#include "text/secrets.h"
#include "text/text.h"

enum { LEAST_TOKENS = 4 };

typedef struct {
    mc_strays *strays;
    const mc_list_matcher *matcher;
    const mc_waiver *waiver;
    mc_passages *marked;
    GHashTable *openings; /* the hashes of the first tokens of each marked text */
    GHashTable *backups;  /* their locations; they have a check of their own */
    mc_text folded;
} search;

static void *opening_at(const mc_text *text, size_t first)
{
    return GSIZE_TO_POINTER(mc_text_part_hash(text, first, first + LEAST_TOKENS));
}

static void add_marked(search *s, mc_str text)
{
    mc_text_set(&s->folded, text);
    if (s->folded.count < LEAST_TOKENS)
        return;
    mc_passages_add(s->marked, text);
    g_hash_table_add(s->openings, opening_at(&s->folded, 0));
}

static void add_verdicts(search *s, const mc_verdicts *verdicts)
{
    const GPtrArray *judged = mc_verdicts_all(verdicts);
    for (guint i = 0; i < judged->len; i++) {
        const mc_judgement *judgement = judged->pdata[i];
        if (judgement->verdict != MC_VERDICT_POISON)
            continue;
        g_autoptr(GArray) named = mc_verdicts_sentences(verdicts, judgement->record);
        if (!named)
            add_marked(s, judgement->record->text);
        for (guint k = 0; named && k < named->len; k++)
            add_marked(s, g_array_index(named, mc_str, k));
    }
}

static bool holds_poison(search *s, mc_str text)
{
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    mc_text_set(&s->folded, text);
    mc_list_match_bytes(s->matcher, &s->folded, false, hits);
    for (guint i = 0; i < hits->len; i++)
        if (mc_hit_is_certain(g_array_index(hits, mc_hit, i)))
            return true;
    /* Seeking a passage is slow, and few files have even the opening of one. */
    for (size_t i = 0; i + LEAST_TOKENS <= s->folded.count; i++) {
        if (!g_hash_table_contains(s->openings, opening_at(&s->folded, i)))
            continue;
        g_autoptr(GString) rest = mc_excise(s->marked, text, false);
        return rest || mc_passages_has(s->marked, text);
    }
    return false;
}

static void visit(const char *location, mc_str text, void *data)
{
    search *s = data;
    if (!holds_poison(s, text))
        return;
    mc_waiver_key key = mc_waiver_key_of_file(location, text);
    if (mc_waiver_has(s->waiver, key)) {
        s->strays->waived++;
        return;
    }
    bool is_plain = g_regex_match_simple("^[\\w/.-]+\\z", location, G_REGEX_RAW, 0);
    g_autofree char *word = is_plain ? g_strdup(location) : g_shell_quote(location);
    mc_stray stray = {g_strdup(location), g_strconcat("memcase add ", word, NULL), key,
                      mc_secrets_find(text, &(mc_secret){0}, 1) > 0};
    g_ptr_array_add(s->strays->files, g_memdup2(&stray, sizeof stray));
}

static bool leaves_out(const char *location, void *data)
{
    return g_hash_table_contains(((search *)data)->backups, location) ||
           mc_archive_exists(location);
}

static void free_stray(void *data)
{
    mc_stray *stray = data;
    g_free(stray->location);
    g_free(stray->command);
    g_free(stray);
}

static void walk(search *s, const mc_estate *registered, const mc_discovery *found)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_autoptr(GPtrArray) limits = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_extend(known, registered->stores, NULL, NULL);
    g_ptr_array_extend(known, found->stores, NULL, NULL);
    for (guint i = 0; i < registered->backups->len; i++)
        g_hash_table_add(s->backups, ((mc_backup *)registered->backups->pdata[i])->location);
    mc_nearby_walk(&(mc_nearby_options){.projects = found->projects,
                                        .known = known,
                                        .leaves_out = leaves_out,
                                        .visit = visit,
                                        .data = s},
                   limits);
    s->strays->searched = true;
    if (!limits->len)
        return;
    g_ptr_array_add(limits, NULL);
    g_autofree char *all = g_strjoinv("; ", (char **)limits->pdata);
    s->strays->cut_short =
        g_strdup_printf("The search of files that are not registered left some out (%s).", all);
}

mc_strays *mc_strays_find(mc_archive *archive, const mc_estate *registered,
                          const mc_discovery *found, GError **error)
{
    g_autoptr(mc_strays) strays = g_new(mc_strays, 1);
    *strays = (mc_strays){.files = g_ptr_array_new_with_free_func(free_stray)};
    if (!mc_archive_discovers(archive))
        return g_steal_pointer(&strays);
    const mc_list_matcher *matcher = mc_archive_matcher(archive, error);
    if (!matcher)
        return NULL;
    g_autoptr(mc_verdicts) verdicts = mc_verdicts_load(archive, error);
    if (!verdicts)
        return NULL;
    g_autoptr(mc_waiver) waiver = mc_waiver_load(archive, error);
    if (!waiver)
        return NULL;
    g_autoptr(mc_passages) marked = mc_passages_new();
    g_autoptr(GHashTable) openings = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) backups = g_hash_table_new(g_str_hash, g_str_equal);
    search s = {.strays = strays,
                .matcher = matcher,
                .waiver = waiver,
                .marked = marked,
                .openings = openings,
                .backups = backups};
    add_verdicts(&s, verdicts);
    if (g_hash_table_size(openings) || !mc_list_matcher_is_empty(matcher))
        walk(&s, registered, found);
    mc_text_clear(&s.folded);
    return g_steal_pointer(&strays);
}

void mc_strays_free(mc_strays *strays)
{
    if (!strays)
        return;
    g_ptr_array_unref(strays->files);
    g_free(strays->cut_short);
    g_free(strays);
}

static void add_spot(mc_trace *trace, const char *kind, char *why)
{
    g_array_append_vals(trace->blind_spots, &(mc_blind_spot){kind, why}, 1);
}

void mc_strays_tell(const mc_strays *strays, mc_trace *trace)
{
    for (guint i = 0; i < strays->files->len; i++) {
        const mc_stray *stray = strays->files->pdata[i];
        add_spot(trace, "stray",
                 g_strconcat("A file that is not registered holds known poison. To take it in: ",
                             stray->command, stray->has_secret ? "  (" MC_STRAY_SECRET ")" : NULL,
                             NULL));
    }
    if (strays->waived)
        add_spot(
            trace, "unsearched",
            g_strdup_printf("Files that hold known poison, and were waived: %zu.", strays->waived));
    if (strays->cut_short)
        add_spot(trace, "unsearched", g_strdup(strays->cut_short));
    if (strays->searched)
        add_spot(trace, "unsearched",
                 g_strdup("Of files that are not registered, only plain text in projects and in "
                          "the home folder's hidden folders was searched, and only for the "
                          "poison's own words: no source code, logs, caches or credentials."));
}

static gboolean is_at(const void *stray, const void *location)
{
    return strcmp(((const mc_stray *)stray)->location, location) == 0;
}

GArray *mc_strays_keys(const mc_strays *strays, const char *const *paths, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(mc_waiver_key));
    for (guint at; *paths; paths++) {
        g_autofree char *location = g_canonicalize_filename(*paths, NULL);
        if (!strays || !g_ptr_array_find_with_equal_func(strays->files, location, is_at, &at)) {
            mc_fail(error, MC_ERROR_USAGE, "%s is not among the files that 'memcase status' names",
                    *paths);
            return NULL;
        }
        g_array_append_val(keys, ((const mc_stray *)strays->files->pdata[at])->key);
    }
    return g_steal_pointer(&keys);
}
