#include "store/backup/likeness.h"
#include "base/intmap.h"
#include "store/reader.h"

enum { SAMPLE_SIZE = 200 };

/* The first records of a store, as hashes. */
typedef struct {
    GArray *hashes;
    bool keyless; /* its records have no ids, so equal ones need not be copies */
} sample;

/* The stores of one name or format. */
typedef struct {
    GPtrArray *stores;
    mc_intmap holders; /* a sampled record's hash -> 1 + its store's index */
    guint sampled;     /* how many of the stores are in there */
} kin;

struct mc_likeness {
    const mc_tree *tree;
    GHashTable *samples;                 /* by mc_store */
    GHashTable *kin[MC_HINT_ENDING + 1]; /* for each weight, on demand: key_of() -> kin */
};

static void free_sample(void *data)
{
    g_array_unref(((sample *)data)->hashes);
    g_free(data);
}

static void free_kin(void *data)
{
    kin *all = data;
    g_ptr_array_unref(all->stores);
    mc_intmap_clear(&all->holders);
    g_free(all);
}

mc_likeness *mc_likeness_new(const mc_tree *tree)
{
    mc_likeness *likeness = g_new0(mc_likeness, 1);
    likeness->tree = tree;
    likeness->samples = g_hash_table_new_full(NULL, NULL, NULL, free_sample);
    return likeness;
}

void mc_likeness_forget(mc_likeness *likeness)
{
    for (size_t i = 0; i < G_N_ELEMENTS(likeness->kin); i++)
        g_clear_pointer(&likeness->kin[i], g_hash_table_unref);
}

void mc_likeness_free(mc_likeness *likeness)
{
    mc_likeness_forget(likeness);
    g_hash_table_unref(likeness->samples);
    g_free(likeness);
}

static bool take_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    sample *first = data;
    if (!record->text.len)
        return true;
    if (first->hashes->len == 0) {
        g_autoptr(mc_arena) arena = mc_arena_new();
        first->keyless = mc_str_find(record->key, mc_content_key(record->text, arena));
    }
    /* Such a key may hold the file's name. */
    uint64_t hash = mc_hash(record->text) * 31 + (first->keyless ? 0 : mc_hash(record->id));
    g_array_append_val(first->hashes, hash);
    return first->hashes->len < SAMPLE_SIZE;
}

static const sample *sample_of(mc_likeness *likeness, mc_store *store)
{
    sample *first = g_hash_table_lookup(likeness->samples, store);
    if (first)
        return first;
    first = g_new0(sample, 1);
    first->hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_hash_table_insert(likeness->samples, store, first);
    g_autoptr(GError) cancelled = NULL;
    mc_store_skim(store, NULL, take_record, first, &cancelled);
    return first;
}

/* NULL if it has no name to go by. A product's folder may have any name. */
static char *name_key(const mc_store *store, const char *format)
{
    const mc_file *first = mc_store_first_file(store);
    if (first && strcmp(first->location, store->location) != 0)
        return g_strconcat(format, "/", NULL);
    g_autofree char *name = g_path_get_basename(store->location), *stem = mc_name_stem(name);
    return *stem ? g_strconcat(format, "/", stem, NULL) : NULL;
}

/* Takes `key`. */
static void file_under(GHashTable *table, char *key, mc_store *store)
{
    g_autofree char *own = key;
    kin *all = key ? g_hash_table_lookup(table, key) : NULL;
    if (key && !all) {
        all = g_new0(kin, 1);
        all->stores = g_ptr_array_new();
        g_hash_table_insert(table, g_steal_pointer(&own), all);
    }
    if (all)
        g_ptr_array_add(all->stores, store);
}

static void add_original(GHashTable *table, mc_store *store)
{
    if (store->role == MC_ROLE_LOG || store->role == MC_ROLE_BACKUP ||
        !g_path_is_absolute(store->location))
        return;
    file_under(table, name_key(store, store->format), store);
    file_under(table, g_strdup(store->format), store);
}

/* Down to a path with a live role, no sign counts. */
static mc_hint weight_of(const mc_placed *one)
{
    if (one->root && one->root->has_role && one->root->role == MC_ROLE_BACKUP)
        return MC_HINT_ENDING;
    size_t floor = one->root ? strlen(one->root->location) : 0;
    mc_hint weight = MC_HINT_NONE;
    for (const mc_place *place = one->place; place && strlen(place->location) > floor;
         place = place->parent)
        weight = MAX(weight, place->weight);
    return weight;
}

static GHashTable *originals(mc_likeness *likeness, mc_hint weight)
{
    if (likeness->kin[weight])
        return likeness->kin[weight];
    const mc_tree *tree = likeness->tree;
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_kin);
    for (guint i = 0; i < tree->placed->len; i++) {
        const mc_placed *one = tree->placed->pdata[i];
        if (weight_of(one) < weight)
            add_original(table, one->store);
    }
    for (guint i = 0; tree->context->live && i < tree->context->live->len; i++) {
        mc_store *store = tree->context->live->pdata[i];
        if (!g_hash_table_contains(tree->places, store->location))
            add_original(table, store);
    }
    return likeness->kin[weight] = table;
}

static kin *namesakes(mc_likeness *likeness, const mc_store *store, const char *format,
                      mc_hint weight)
{
    g_autofree char *key = name_key(store, format);
    return key ? g_hash_table_lookup(originals(likeness, weight), key) : NULL;
}

const char *mc_likeness_namesake(mc_likeness *likeness, const mc_store *store, mc_hint weight)
{
    /* A store that is damaged beyond recognition is just when its backups are needed. */
    const kin *all = namesakes(likeness, store, store->format, weight)
                         ?: namesakes(likeness, store, MC_FORMAT_UNKNOWN, weight);
    return all ? ((const mc_store *)all->stores->pdata[0])->path : NULL;
}

static const char *holder_among(mc_likeness *likeness, kin *all, const sample *own)
{
    for (; all->sampled < all->stores->len; all->sampled++) {
        const GArray *hashes = sample_of(likeness, all->stores->pdata[all->sampled])->hashes;
        for (guint i = 0; i < hashes->len; i++)
            mc_intmap_set(&all->holders, g_array_index(hashes, uint64_t, i), all->sampled + 1);
    }
    size_t shared = 0;
    uint64_t holder = 0;
    for (guint i = 0; i < own->hashes->len; i++) {
        uint64_t found = mc_intmap_get(&all->holders, g_array_index(own->hashes, uint64_t, i));
        shared += found != 0;
        holder = found ?: holder;
    }
    /* A copy may lack newer records, and may have ones that were deleted since. But a large store
     * is no copy of a small one for holding the same line or two. */
    bool most = 2 * shared >= own->hashes->len || (shared > 2 && 2 * shared >= all->holders.count);
    return shared && most ? ((const mc_store *)all->stores->pdata[holder - 1])->path : NULL;
}

const char *mc_likeness_original(mc_likeness *likeness, const mc_placed *one, mc_hint weight)
{
    mc_store *store = one->store;
    kin *all = namesakes(likeness, store, store->format, weight);
    const char *holder = all ? holder_among(likeness, all, sample_of(likeness, store)) : NULL;
    if (holder || one->place->reading.is_prose)
        return holder;
    /* Under another name, it takes equal ids as well as equal texts. */
    all = g_hash_table_lookup(originals(likeness, weight), store->format);
    if (!all || sample_of(likeness, store)->keyless)
        return NULL;
    return holder_among(likeness, all, sample_of(likeness, store));
}
