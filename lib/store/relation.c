#include "store/relation.h"
#include "base/hash.h"
#include "store/store.h"

#define BETWEEN '\x1e'

enum {
    MOST_ORIGINALS = 16,
    /* A number with fewer digits may be a row number, which means nothing outside its table. */
    LEAST_GLOBAL_ID = 8,
};

mc_originals mc_originals_of(const mc_record *copy)
{
    return (mc_originals){.containers = copy->of_container,
                          .keys = copy->of_key,
                          .several = copy->flags & MC_RECORD_SHARED,
                          .over = copy->state == MC_STATE_LIVE || !copy->of_key.ptr};
}

bool mc_originals_next(mc_originals *each, mc_original *original)
{
    if (each->over)
        return false;
    if (each->several)
        return mc_str_next(&each->containers, BETWEEN, &original->container) &&
               mc_str_next(&each->keys, BETWEEN, &original->key);
    *original = (mc_original){each->containers, each->keys};
    return each->over = true;
}

mc_identity mc_original_identity(const mc_record *copy, mc_original original)
{
    return mc_identity_of(copy->store->name, original.container, original.key);
}

static bool can_be_listed(mc_original original)
{
    return original.container.len && original.key.len &&
           !memchr(original.container.ptr, BETWEEN, original.container.len) &&
           !memchr(original.key.ptr, BETWEEN, original.key.len);
}

static bool add_one(mc_record *copy, mc_original added, mc_arena *arena)
{
    size_t count = 0;
    mc_original known;
    for (mc_originals each = mc_originals_of(copy); mc_originals_next(&each, &known); count++) {
        if (!can_be_listed(known) || !can_be_listed(added) ||
            (mc_str_equal(known.container, added.container) && mc_str_equal(known.key, added.key)))
            return false;
    }
    if (count == MOST_ORIGINALS)
        return false;
    copy->of_container = count ? mc_arena_join(arena, copy->of_container, BETWEEN, added.container)
                               : added.container;
    copy->of_key = count ? mc_arena_join(arena, copy->of_key, BETWEEN, added.key) : added.key;
    copy->flags |= count ? MC_RECORD_SHARED : 0;
    return true;
}

bool mc_copy_add_original(mc_record *copy, mc_str container, mc_str key, bool several,
                          mc_arena *arena)
{
    bool any = false;
    mc_original original;
    for (mc_originals each = {container, key, several, false}; mc_originals_next(&each, &original);)
        any |= add_one(copy, original, arena);
    return any;
}

bool mc_copy_add_cause(mc_record *copy, const mc_record *cause, mc_arena *arena)
{
    if (mc_originals_of(cause).over || cause->flags & MC_RECORD_ORPHAN)
        return add_one(copy, (mc_original){cause->container, cause->key}, arena);
    return mc_copy_add_original(copy, cause->of_container, cause->of_key,
                                cause->flags & MC_RECORD_SHARED, arena);
}

static bool is_row_number(mc_str id)
{
    size_t digits = 0;
    while (digits < id.len && g_ascii_isdigit(id.ptr[digits]))
        digits++;
    return digits && digits == id.len && digits < LEAST_GLOBAL_ID;
}

struct mc_family {
    GHashTable *by_identity;
    GHashTable *by_id; /* of live records */
};

mc_family *mc_family_new(void)
{
    mc_family *family = g_new(mc_family, 1);
    *family = (mc_family){mc_str_table_new(NULL), mc_str_table_new(NULL)};
    return family;
}

void mc_family_free(mc_family *family)
{
    if (!family)
        return;
    g_hash_table_unref(family->by_identity);
    g_hash_table_unref(family->by_id);
    g_free(family);
}

typedef struct {
    uint64_t store, container, key;
} place;

static mc_str place_key(place *at, const mc_store *store, mc_original original)
{
    bool global = !original.container.ptr && !is_row_number(original.key);
    *at = (place){global ? 0 : mc_hash(mc_str_of(store->name)), mc_hash(original.container),
                  mc_hash(original.key)};
    return (mc_str){(const char *)at, sizeof *at};
}

static void add_first(GHashTable *table, mc_str key, const void *value)
{
    if (!g_hash_table_contains(table, &key))
        g_hash_table_insert(table, mc_str_key(key), (void *)value);
}

static mc_original as_original(const mc_record *record)
{
    return (mc_original){record->container.ptr ? record->container : MC_STR(""), record->key};
}

void mc_family_add(mc_family *family, const mc_record *record, const void *value)
{
    place at;
    add_first(family->by_identity, place_key(&at, record->store, as_original(record)), value);
    if (record->state == MC_STATE_LIVE && record->id.len)
        add_first(family->by_id, place_key(&at, record->store, (mc_original){.key = record->id}),
                  value);
}

bool mc_family_is_empty(const mc_family *family)
{
    return g_hash_table_size(family->by_identity) == 0;
}

void *mc_family_find(const mc_family *family, const mc_record *copy, mc_original original)
{
    if (mc_family_is_empty(family))
        return NULL;
    place at;
    mc_str key = place_key(&at, copy->store, original);
    return g_hash_table_lookup(original.container.ptr ? family->by_identity : family->by_id, &key);
}

void *mc_family_own(const mc_family *family, const mc_record *record)
{
    return mc_family_find(family, record, as_original(record));
}

void *mc_family_original(const mc_family *family, const mc_record *copy)
{
    void *value = NULL;
    mc_original original;
    for (mc_originals each = mc_originals_of(copy); !value && mc_originals_next(&each, &original);)
        value = mc_family_find(family, copy, original);
    return value;
}

void *mc_family_of(const mc_family *family, const mc_record *record)
{
    return mc_family_own(family, record) ?: mc_family_original(family, record);
}

mc_text_span mc_text_span_of(const mc_record *record)
{
    mc_time written = MAX(record->created, record->updated);
    bool edited = record->created != MC_TIME_NONE && written > record->created + MC_CLOCK_SLACK;
    /* The change may have been to anything but the text. */
    return (mc_text_span){.since = written,
                          .until = INT64_MAX,
                          .maybe_since = edited ? record->created : written,
                          .edited = edited};
}

void mc_id_census_clear(mc_id_census *census)
{
    mc_intmap_clear(&census->holders);
}

/* An id's value is SHARED_ID, or half of each hash of its first holder. */
enum { SHARED_ID = 2 };

void mc_id_census_add(mc_id_census *census, uint64_t id, uint64_t identity, uint64_t text)
{
    uint64_t holder = identity << 32 | (uint32_t)text | 1;
    uint64_t first = mc_intmap_get(&census->holders, id);
    if (!first)
        mc_intmap_set(&census->holders, id, holder);
    else if (first >> 32 != holder >> 32 && (uint32_t)first != (uint32_t)holder)
        mc_intmap_set(&census->holders, id, SHARED_ID);
}

bool mc_id_census_is_shared(const mc_id_census *census, uint64_t id)
{
    return mc_intmap_get(&census->holders, id) == SHARED_ID;
}

mc_relation mc_relation_of_child(const mc_record *child, const mc_text_span *child_span,
                                 const mc_record *parent, const mc_text_span *parent_span,
                                 bool id_is_shared)
{
    mc_time written = child_span->since;
    bool undated = written == MC_TIME_NONE;
    if (!undated && (written < parent_span->maybe_since || written >= parent_span->until))
        return MC_RELATION_NO;
    /* A parent that never had another text was poisoned whenever the child was written. */
    bool timely = undated ? !parent_span->edited : written >= parent_span->since;
    /* Where several records have the id, or could have had it, the one meant is beside the child.
     */
    bool together = strcmp(child->store->name, parent->store->name) == 0 &&
                    mc_str_equal(child->container, parent->container);
    bool meant =
        together || !(id_is_shared || (is_row_number(parent->id) && is_row_number(child->id)));
    return timely && meant ? MC_RELATION_CERTAIN : MC_RELATION_REVIEW;
}
