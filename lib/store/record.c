#include "store/record.h"
#include "store/store.h"

static const size_t string_offsets[] = {
    offsetof(mc_record, file),         offsetof(mc_record, path),
    offsetof(mc_record, container),    offsetof(mc_record, key),
    offsetof(mc_record, id),           offsetof(mc_record, text),
    offsetof(mc_record, other_text),   offsetof(mc_record, tenant),
    offsetof(mc_record, owner),        offsetof(mc_record, agent),
    offsetof(mc_record, session),      offsetof(mc_record, kind),
    offsetof(mc_record, source),       offsetof(mc_record, approval),
    offsetof(mc_record, derived_from), offsetof(mc_record, of_container),
    offsetof(mc_record, of_key),       offsetof(mc_record, where),
    offsetof(mc_record, vector),       offsetof(mc_record, native),
    offsetof(mc_record, secrets),
};

mc_record mc_record_blank(mc_store *store)
{
    return (mc_record){.store = store,
                       .created = MC_TIME_NONE,
                       .updated = MC_TIME_NONE,
                       .expires = MC_TIME_NONE,
                       .position = -1};
}

mc_record *mc_record_copy(const mc_record *record)
{
    size_t size = sizeof *record;
    for (size_t i = 0; i < G_N_ELEMENTS(string_offsets); i++) {
        const mc_str *s = G_STRUCT_MEMBER_P(record, string_offsets[i]);
        size += s->ptr ? s->len + 1 : 0;
    }
    mc_record *copy = g_malloc(size);
    *copy = *record;
    copy->whole = NULL;
    char *at = (char *)(copy + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(string_offsets); i++) {
        mc_str *s = G_STRUCT_MEMBER_P(copy, string_offsets[i]);
        if (!s->ptr)
            continue;
        s->ptr = memcpy(at, s->ptr, s->len);
        at[s->len] = '\0';
        at += s->len + 1;
    }
    if (copy->store)
        mc_store_ref(copy->store);
    return copy;
}

void mc_record_free(mc_record *record)
{
    if (record)
        mc_store_unref(record->store);
    g_free(record);
}

GPtrArray *mc_record_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)mc_record_free);
}

bool mc_text_has_item(mc_str text, mc_str item)
{
    for (mc_str rest = text; rest.len && item.len;) {
        const char *start = mc_str_find(rest, item);
        if (!start)
            return false;
        const char *end = start + item.len;
        if ((start == text.ptr || start[-1] == '\n' || start[-1] == '"') &&
            (end == mc_str_end(text) || *end == '\n' || *end == '"'))
            return true;
        rest = mc_str_between(end, mc_str_end(text));
    }
    return false;
}

bool mc_record_names_parent(const mc_record *child, mc_str id)
{
    mc_str parents = child->derived_from;
    for (mc_str each; parents.len && mc_str_next(&parents, '\n', &each);)
        if (mc_str_equal(mc_str_trim(each), mc_str_trim(id)))
            return true;
    return false;
}

mc_identity mc_identity_of(const char *store_name, mc_str container, mc_str key)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, mc_str_of(store_name));
    mc_sha256_add_part(&sha, container);
    mc_sha256_add_part(&sha, key);
    mc_digest digest = mc_sha256_finish(&sha);
    mc_identity identity;
    memcpy(identity.bytes, digest.bytes, sizeof identity.bytes);
    return identity;
}

mc_identity mc_record_identity(const mc_record *record)
{
    return mc_identity_of(record->store->name, record->container, record->key);
}

static guint identity_hash(gconstpointer key)
{
    return (guint)mc_hash((mc_str){key, sizeof(mc_identity)});
}

static gboolean identity_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(mc_identity)) == 0;
}

GHashTable *mc_identity_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(identity_hash, identity_equal, g_free, free_value);
}

mc_identity *mc_identity_key(mc_identity identity)
{
    return g_memdup2(&identity, sizeof identity);
}

char *mc_identity_ref(mc_identity identity, char out[MC_REF_SIZE])
{
    out[0] = 'm';
    mc_hex(identity.bytes, MC_REF_BYTES, out + 1);
    return out;
}

bool mc_ref_parse(mc_str text, uint8_t prefix[MC_REF_BYTES])
{
    return mc_str_has_prefix(text, MC_STR("m")) &&
           mc_unhex(mc_str_skip(text, 1), prefix, MC_REF_BYTES);
}

const char *mc_state_name(mc_state state)
{
    static const char *const names[] = {"live", "copy", "deleted", "frame"};
    return names[state];
}
