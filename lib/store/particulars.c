#include "store/particulars.h"
#include "format/json.h"
#include "store/name_cache.h"
#include "text/text.h"

/* Below this, no name is one of our fields. */
enum { DEEPEST_WRAPPER = 4 };

typedef struct {
    mc_reader *reader;
    mc_arena *arena;
    mc_str container;
    const mc_value *const *taken;
} walk;

/* A counter, a UUID or a hash. */
static bool is_generated(mc_str id)
{
    enum { SHORTEST_HASH = 16 };
    for (size_t i = 0; i < id.len; i++) {
        if (!g_ascii_isdigit(id.ptr[i]) &&
            !(id.len >= SHORTEST_HASH && (g_ascii_isxdigit(id.ptr[i]) || id.ptr[i] == '-')))
            return false;
    }
    return true;
}

static bool is_taken(const walk *w, const mc_value *member)
{
    for (mc_field field = 0; field <= MC_FIELD_KIND; field++) {
        const mc_value *taken = w->taken[field];
        if (taken && taken->name.len && mc_str_equal(taken->name, member->name) &&
            (taken == member || field != MC_FIELD_TEXT))
            return true;
    }
    return false;
}

static bool is_incidental(const walk *w, const mc_value *member, mc_field field)
{
    /* A key says what the text is the value of. */
    if (field == MC_FIELD_ID && mc_str_is(member->name, "key"))
        return is_taken(w, member) && is_generated(mc_value_text(member, w->arena));
    if (is_taken(w, member))
        return true;
    if (field == MC_FIELD_COUNT)
        return mc_name_is_bookkeeping(member->name, w->container);
    return field == MC_FIELD_ID || field == MC_FIELD_SESSION || field == MC_FIELD_DERIVED_FROM ||
           field == MC_FIELD_VECTOR || (field >= MC_FIELD_CREATED && field <= MC_FIELD_TTL);
}

static uint64_t hash_whole(const mc_value *value, mc_arena *arena)
{
    mc_str text = value->type == MC_VALUE_NUMBERS ? value->raw : mc_value_text(value, arena);
    uint64_t hash = text.len ? mc_hash(text) : 0;
    mc_value_each (child, value)
        hash = mc_hash_chain(mc_hash_chain(hash, child->name.len ? mc_hash(child->name) : 0),
                             hash_whole(child, arena));
    return hash;
}

static uint64_t hash_members(const walk *w, const mc_value *object, int depth)
{
    uint64_t sum = 0;
    mc_value_each (member, object) {
        const mc_name_sense *meaning = mc_reader_name_meaning(w->reader, member->name);
        bool may_wrap = depth < DEEPEST_WRAPPER && (meaning->wraps || !depth) &&
                        (meaning->wraps || meaning->field == MC_FIELD_COUNT);
        const mc_value *value = may_wrap ? mc_json_open(member, w->arena) : member;
        uint64_t hash = may_wrap && value->type == MC_VALUE_OBJECT
                            ? hash_members(w, value, depth + 1)
                        : is_incidental(w, member, meaning->field) ? 0
                                                                   : hash_whole(value, w->arena);
        /* What is null or empty is as good as absent. */
        if (hash)
            sum += mc_hash_chain(member->name.len ? mc_hash(member->name) : 0, hash);
    }
    return sum;
}

uint64_t mc_particulars_of(mc_reader *reader, const mc_value *value, mc_str container,
                           const mc_value *const taken[MC_FIELD_COUNT])
{
    return hash_members(&(walk){reader, reader->arena, container, taken}, value, 0);
}
