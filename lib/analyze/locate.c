#include "analyze/locate.h"
#include "analyze/secrets.h"
#include "format/textfile.h"
#include "store/importer.h"
#include "text/text.h"

/* How much of the start of its evidence a line must hold. */
enum { OPENING_TOKENS = 4 };

/* One record of one finding, and the bytes of its file that it may lie in. */
typedef struct {
    uint64_t start, end;
    const mc_finding *finding;
    uint32_t *line;
} spot;

static int compare_spots(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const spot *)a)->start, ((const spot *)b)->start);
}

static void free_spots(void *spots)
{
    g_array_unref(spots);
}

typedef struct {
    GHashTable *by_file; /* mc_file -> its spots */
    GHashTable *files;   /* a record's path -> mc_file; NULL if it has no lines */
} search;

static bool has_lines(const mc_store *store, const mc_file *file)
{
    return store->importer->is_script ||
           (mc_store_holds_as_text(store, file) && strcmp(store->format, "msgpack") != 0);
}

static const mc_file *file_of(search *s, const mc_record *record)
{
    void *file = NULL;
    if (g_hash_table_lookup_extended(s->files, &record->path, NULL, &file))
        return file;
    const mc_store *store = record->store;
    const mc_file *found = store->importer ? mc_store_file(store, record->file) : NULL;
    if (found && has_lines(store, found))
        file = (void *)found;
    g_hash_table_insert(s->files, mc_str_key(record->path), file);
    return file;
}

static void add_spots(search *s, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        mc_finding *finding = findings->pdata[i];
        for (guint j = 0; j < finding->records->len; j++) {
            const mc_record *record = finding->records->pdata[j];
            const mc_file *file = file_of(s, record);
            if (!file || (record->store->importer->is_script && !record->extent.offset))
                continue;
            if (!finding->lines)
                finding->lines = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)),
                                                  finding->records->len);
            if (!g_hash_table_contains(s->by_file, file))
                g_hash_table_insert(s->by_file, (void *)file,
                                    g_array_new(FALSE, FALSE, sizeof(spot)));
            mc_extent extent = record->extent;
            /* Without an extent, it may be anywhere in the file. */
            uint64_t len = extent.len ? extent.len : extent.offset ? 1 : UINT32_MAX;
            spot added = {extent.offset, extent.offset + len, finding,
                          &g_array_index(finding->lines, uint32_t, j)};
            g_array_append_val(g_hash_table_lookup(s->by_file, file), added);
        }
    }
}

static bool has_opening(const mc_text *line, const mc_text *evidence)
{
    size_t count = MIN(evidence->count, OPENING_TOKENS);
    for (size_t at = 0; count && at + count <= line->count; at++)
        if (memcmp(line->hashes + at, evidence->hashes, count * sizeof *line->hashes) == 0)
            return true;
    return false;
}

static bool has_secret(mc_str line, uint64_t hash)
{
    mc_secret secrets[MC_MOST_SECRETS];
    for (size_t i = mc_secrets_find(line, secrets, MC_MOST_SECRETS); i-- > 0;)
        if (mc_hash(secrets[i].value) == hash)
            return true;
    return false;
}

static bool shows(const mc_finding *finding, mc_str line, mc_text texts[2])
{
    if (finding->secret)
        return has_secret(line, finding->secret);
    mc_str evidence = mc_str_of(finding->evidence), opening = MC_STR_NONE;
    mc_str_next(&evidence, '\n', &opening);
    mc_text_set(&texts[0], line);
    mc_text_set(&texts[1], opening);
    return has_opening(&texts[0], &texts[1]);
}

static void number_spots(const mc_file *file, GArray *spots, mc_text texts[2])
{
    g_autoptr(mc_lines) lines = mc_lines_open(file->location, NULL);
    g_autoptr(GPtrArray) open = g_ptr_array_new(); /* spots of several lines, still searched */
    guint next = 0;
    mc_str line;
    uint64_t offset;

    g_array_sort(spots, compare_spots);
    for (uint32_t number = 1;
         lines && (next < spots->len || open->len) && mc_lines_next(lines, &line, &offset, NULL);
         number++) {
        uint64_t end = offset + line.len;
        for (; next < spots->len && g_array_index(spots, spot, next).start < end; next++) {
            spot *met = &g_array_index(spots, spot, next);
            *met->line = number;
            if (met->end > end && (met->finding->evidence || met->finding->secret))
                g_ptr_array_add(open, met);
        }
        for (guint i = open->len; i-- > 0;) {
            const spot *sought = open->pdata[i];
            bool found = shows(sought->finding, line, texts);
            if (found)
                *sought->line = number;
            if (found || sought->end <= end)
                g_ptr_array_remove_index_fast(open, i);
        }
    }
}

void mc_audit_locate(mc_audit *audit)
{
    g_autoptr(GHashTable) by_file = g_hash_table_new_full(NULL, NULL, NULL, free_spots);
    g_autoptr(GHashTable) files = mc_str_table_new(NULL);
    search s = {by_file, files};
    mc_text texts[2] = {0};
    GHashTableIter each;

    add_spots(&s, audit->findings);
    add_spots(&s, audit->accepted);
    g_hash_table_iter_init(&each, by_file);
    for (void *file, *spots; g_hash_table_iter_next(&each, &file, &spots);)
        number_spots(file, spots, texts);
    mc_text_clear(&texts[0]);
    mc_text_clear(&texts[1]);
}
