#include "case/embedding.h"
#include "archive/ledger/digest.h"
#include "archive/snapshot/history.h"
#include "store/feed.h"

enum { ENTRIES_IN_A_FRAME = 4096 };

/* A cache's keys are its own, so a part names a sentence by the start of its SHA-256. */
typedef struct {
    uint64_t words[2];
} sentence_name;

typedef struct {
    sentence_name name;
    mc_gist gist;
} entry;

typedef struct {
    mc_str text;
    mc_time written;
} dated_text;

typedef struct {
    GArray *texts; /* of dated_text */
    mc_tally *seen;
    mc_arena *arena;
    mc_shard shard;
    GArray *entries;   /* of entry: those of a shard, or of all the parts */
    mc_intmap numbers; /* the first word of an entry's name -> 1 + its place among those */
} gathering;

static bool gather_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    gathering *all = data;
    const mc_str texts[] = {record->text, record->other_text};
    for (size_t i = 0; record->store->role != MC_ROLE_LOG && i < G_N_ELEMENTS(texts); i++) {
        if (!texts[i].len || mc_tally_add(all->seen, mc_hash(texts[i])) > 1)
            continue;
        dated_text one = {mc_arena_copy(all->arena, texts[i]),
                          MAX(record->created, record->updated)};
        g_array_append_val(all->texts, one);
    }
    return true;
}

static bool gather_versions(const mc_version *versions, size_t count, void *data, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (versions[i].record)
            gather_record(versions[i].record, data, error);
    return true;
}

static mc_str text_at(size_t index, void *all)
{
    return g_array_index(((gathering *)all)->texts, dated_text, index).text;
}

static double time_at(size_t index, void *all)
{
    return (double)g_array_index(((gathering *)all)->texts, dated_text, index).written;
}

static sentence_name name_of(mc_str sentence)
{
    sentence_name name;
    mc_digest digest = mc_sha256_of(sentence);
    memcpy(&name, digest.bytes, sizeof name);
    return name;
}

static void keep_entry(gathering *all, const entry *one)
{
    if (mc_intmap_get(&all->numbers, one->name.words[0]))
        return;
    g_array_append_vals(all->entries, one, 1);
    mc_intmap_set(&all->numbers, one->name.words[0], all->entries->len);
}

static bool is_of_another_shard(mc_str sentence, void *data)
{
    mc_shard shard = ((const gathering *)data)->shard;
    return mc_shard_of(GUINT64_FROM_LE(name_of(sentence).words[1]), shard.count) != shard.number;
}

static void take_sentence(size_t index G_GNUC_UNUSED, mc_str sentence, const mc_gist *gist,
                          void *all)
{
    keep_entry(all, &(entry){name_of(sentence), *gist});
}

static const mc_gist *find_gist(mc_str sentence, void *data)
{
    gathering *all = data;
    sentence_name name = name_of(sentence);
    uint64_t number = mc_intmap_get(&all->numbers, name.words[0]);
    const entry *found = number ? &g_array_index(all->entries, entry, number - 1) : NULL;
    return found && found->name.words[1] == name.words[1] ? &found->gist : NULL;
}

/* What the stores hold is no term: agents go on writing, and a sentence's gist stays true. */
static bool describe_job(mc_shard_job *job, mc_archive *archive, const mc_estate *estate,
                         GError **error)
{
    g_autoptr(mc_list) list = mc_list_load(archive, error);
    if (!list)
        return false;
    mc_sha256 sha = mc_digest_start("memcase index stores");
    for (guint i = 0; i < estate->stores->len; i++)
        mc_sha256_add_part(&sha, mc_str_of(((const mc_store *)estate->stores->pdata[i])->name));
    *job =
        (mc_shard_job){.name = "index",
                       .terms = {{"model", "another model", mc_sha256_of(MC_STR(MC_GIST_SCHEME))},
                                 {"list", "another list", mc_list_head(list)},
                                 {"stores", "another set of stores", mc_sha256_finish(&sha)}}};
    return true;
}

static char *write_part(gathering *all, mc_meaning_texts each, mc_meaning *meaning,
                        const mc_shard_job *job, const char *folder, GError **error)
{
    g_autoptr(mc_part_writer) writer = mc_part_writer_new(folder, job, all->shard, error);
    each.skips = is_of_another_shard;
    each.take = take_sentence;
    if (!writer || !mc_meaning_each(meaning, &each, error))
        return NULL;
    for (size_t i = 0; i < all->entries->len; i += ENTRIES_IN_A_FRAME) {
        mc_str frame = {(const char *)&g_array_index(all->entries, entry, i),
                        MIN(all->entries->len - i, ENTRIES_IN_A_FRAME) * sizeof(entry)};
        if (!mc_part_writer_add(writer, frame, error))
            return NULL;
    }
    return mc_part_writer_commit(writer, error);
}

static bool read_parts(gathering *all, const char *const *paths, const mc_shard_job *job,
                       GError **error)
{
    g_autoptr(mc_parts) parts = mc_parts_open(paths, job, error);
    for (unsigned number = 1; parts && number <= mc_parts_count(parts);) {
        g_autoptr(GBytes) frame = mc_parts_next(parts, number, error);
        if (!frame)
            return false;
        size_t size;
        const entry *entries = g_bytes_get_data(frame, &size);
        for (size_t i = 0; i < size / sizeof(entry); i++)
            keep_entry(all, &entries[i]);
        number += size == 0;
    }
    return parts != NULL;
}

static void clear_gathering(gathering *all)
{
    g_array_unref(all->texts);
    mc_tally_free(all->seen);
    mc_arena_free(all->arena);
    g_array_unref(all->entries);
    mc_intmap_clear(&all->numbers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gathering, clear_gathering)

bool mc_case_index_meaning(mc_archive *archive, mc_estate *estate, mc_meaning *meaning,
                           const mc_embedding_options *options, mc_embedding_result *result,
                           GError **error)
{
    *result = (mc_embedding_result){0};
    g_auto(gathering) all = {.texts = g_array_new(FALSE, FALSE, sizeof(dated_text)),
                             .seen = mc_tally_new(),
                             .arena = mc_arena_new(),
                             .shard = options->shard,
                             .entries = g_array_new(FALSE, FALSE, sizeof(entry))};
    mc_shard_job job;
    if ((options->shard.count || options->merge) && !describe_job(&job, archive, estate, error))
        return false;
    if (options->merge && !read_parts(&all, options->merge, &job, error))
        return false;
    g_autoptr(mc_feed) feed = mc_feed_of_stores(estate->stores);
    if (!mc_feed_play(feed, MC_WANT_COPIES, gather_record, &all, error) ||
        !mc_history_each(archive, NULL, gather_versions, &all, error))
        return false;

    mc_meaning_texts each = {
        .count = all.texts->len, .text = text_at, .likelihood = time_at, .data = &all};
    if (options->shard.count) {
        result->part = write_part(&all, each, meaning, &job, options->part_folder, error);
        return result->part != NULL;
    }
    if (options->merge)
        result->taken = mc_meaning_learn(meaning, &each, find_gist, &all);
    return mc_meaning_each(meaning, &each, error);
}
