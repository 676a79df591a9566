#include "archive/list/tidied.h"
#include "archive/list/list_private.h"
#include "base/intmap.h"
#include "store/importer.h"

struct mc_tidied {
    GHashTable *entries; /* by mark */
    mc_intmap seen;      /* the peers and text of each record that has the mark of a repeat */
};

static void add_time(mc_sha256 *sha, mc_time time)
{
    /* A dump may write a time less exactly than its server holds it. */
    uint64_t seconds = GUINT64_TO_BE((uint64_t)(time / MC_SECOND));
    mc_sha256_add_part(sha, (mc_str){(const char *)&seconds, sizeof seconds});
}

/* An id that is made from the text, or numbered as a repeat, passes to another record as soon as
 * this one is gone. */
static mc_str lasting_id(const mc_record *record)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str id = record->id;
    if (mc_str_find(id, mc_content_key(record->text, arena)))
        return MC_STR("");
    size_t len = id.len;
    while (len && g_ascii_isdigit(id.ptr[len - 1]))
        len--;
    return len && len < id.len && id.ptr[len - 1] == '~' ? (mc_str){id.ptr, len - 1} : id;
}

mc_digest mc_tidied_mark(mc_mark_kind kind, const mc_record *record)
{
    static const char *const domains[] = {"memcase tidied 1", "memcase tidied in file 1",
                                          "memcase tidied repeat 1"};
    const mc_str parts[] = {record->tenant, record->owner, lasting_id(record), record->text};
    mc_sha256 sha = mc_digest_start(domains[kind]);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        mc_sha256_add_part(&sha, parts[i].len ? parts[i] : MC_STR(""));
    add_time(&sha, record->has_borrowed_time ? MC_TIME_NONE : record->created);
    add_time(&sha, record->expires);
    if (kind == MC_MARK_IN_FILE) {
        mc_sha256_add_part(&sha, record->file);
        mc_sha256_add_part(&sha, record->container);
    }
    return mc_sha256_finish(&sha);
}

bool mc_invalidation_is_tidied(const mc_invalidation *entry)
{
    return !entry->exception && (strcmp(entry->scheme, MC_TIDIED_SCHEME) == 0 ||
                                 strcmp(entry->scheme, MC_UNNAMED_SCHEME) == 0);
}

bool mc_list_read_marks(mc_list *list, mc_str hex, mc_invalidation *entry)
{
    size_t size = hex.len / 2;
    char *marks = mc_arena_alloc(list->arena, size);
    entry->marks = (mc_str){marks, size};
    return size && size % MC_MARK_BYTES == 0 && mc_unhex(hex, marks, size);
}

static guint hash_mark(gconstpointer mark)
{
    return (guint)mc_hash((mc_str){mark, MC_MARK_BYTES});
}

static gboolean same_mark(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, MC_MARK_BYTES) == 0;
}

mc_tidied *mc_tidied_new(const mc_list *list)
{
    g_autoptr(mc_tidied) tidied = g_new0(mc_tidied, 1);
    tidied->entries = g_hash_table_new(hash_mark, same_mark);
    for (guint i = 0; i < list->entries->len; i++) {
        mc_invalidation *entry = list->entries->pdata[i];
        for (size_t at = 0; mc_invalidation_stands(entry) && at < entry->marks.len;
             at += MC_MARK_BYTES)
            g_hash_table_insert(tidied->entries, (void *)(entry->marks.ptr + at), entry);
    }
    return g_hash_table_size(tidied->entries) ? g_steal_pointer(&tidied) : NULL;
}

void mc_tidied_free(mc_tidied *tidied)
{
    if (!tidied)
        return;
    g_hash_table_unref(tidied->entries);
    mc_intmap_clear(&tidied->seen);
    g_free(tidied);
}

bool mc_tidied_has(const mc_tidied *tidied, mc_digest mark)
{
    return g_hash_table_contains(tidied->entries, mark.bytes);
}

static const mc_invalidation *marked(const mc_tidied *tidied, mc_mark_kind kind,
                                     const mc_record *record)
{
    mc_digest mark = mc_tidied_mark(kind, record);
    return g_hash_table_lookup(tidied->entries, mark.bytes);
}

const mc_invalidation *mc_tidied_find(mc_tidied *tidied, const mc_record *record, uint64_t peers,
                                      bool is_superseded)
{
    if (record->state != MC_STATE_LIVE || record->is_name)
        return NULL;
    const mc_invalidation *entry =
        marked(tidied, MC_MARK_ANYWHERE, record) ?: marked(tidied, MC_MARK_IN_FILE, record);
    if (entry || !(entry = marked(tidied, MC_MARK_REPEAT, record)) || is_superseded)
        return entry;
    uint64_t like = mc_hash_chain(mc_hash_chain(peers, record->particulars), mc_hash(record->text));
    return mc_intmap_add(&tidied->seen, like, 1) > 1 ? entry : NULL;
}
