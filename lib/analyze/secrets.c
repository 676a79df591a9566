#include "analyze/secrets.h"

/* A secret is sought by its first OPENING bytes, and known by at most LONGEST. */
enum { OPENING = 6, LONGEST = 64 };

struct mc_secret_set {
    GHashTable *values; /* of mc_str */
    mc_intmap
        lengths; /* the hash of an opening -> a bit for each length that values with it have */
};

mc_secret_set *mc_secret_set_new(void)
{
    return g_new0(mc_secret_set, 1);
}

void mc_secret_set_free(mc_secret_set *set)
{
    if (!set)
        return;
    g_clear_pointer(&set->values, g_hash_table_unref);
    mc_intmap_clear(&set->lengths);
    g_free(set);
}

/* A password such as "postgres" would take that word out of every other text. */
static bool is_distinctive(mc_str value)
{
    for (size_t i = 1; value.len >= OPENING && i < value.len; i++)
        if (!g_ascii_islower(value.ptr[i]))
            return true;
    return value.len >= 16;
}

static void add_value(mc_secret_set *set, mc_str value)
{
    if (!is_distinctive(value))
        return;
    value.len = MIN(value.len, LONGEST);
    uint64_t opening = mc_hash((mc_str){value.ptr, OPENING});
    set->values = set->values ? set->values : mc_str_table_new(NULL);
    g_hash_table_add(set->values, mc_str_key(value));
    mc_intmap_set(&set->lengths, opening,
                  mc_intmap_get(&set->lengths, opening) | UINT64_C(1) << (value.len - 1));
}

static void add_text(mc_secret_set *set, mc_str text)
{
    mc_secret secrets[MC_MOST_SECRETS];
    for (size_t i = mc_secrets_find(text, secrets, MC_MOST_SECRETS); i-- > 0;)
        for (mc_str rest = secrets[i].value, line; mc_str_next(&rest, '\n', &line);)
            add_value(set, mc_str_trim(line));
}

void mc_secret_set_add(mc_secret_set *set, const mc_record *record)
{
    add_text(set, record->text);
    add_text(set, record->other_text);
    add_text(set, record->secrets);
}

/* The length of the longest secret of the set that `text` starts with; or 0. */
static size_t known_length(const mc_secret_set *set, mc_str text)
{
    uint64_t lengths = mc_intmap_get(&set->lengths, mc_hash((mc_str){text.ptr, OPENING}));
    for (size_t len = MIN(text.len, LONGEST); lengths && len >= OPENING; len--) {
        if (!(lengths >> (len - 1) & 1) ||
            !g_hash_table_contains(set->values, &(mc_str){text.ptr, len}))
            continue;
        while (len >= LONGEST && len < text.len && g_ascii_isgraph(text.ptr[len]))
            len++;
        return len;
    }
    return 0;
}

bool mc_secret_set_mask_text(const mc_secret_set *set, char *text, size_t len)
{
    bool masked = mc_mask_secrets(text, len);
    for (size_t at = 0; set->values && at + OPENING <= len; at++) {
        bool in_word = at && g_ascii_isalnum(text[at - 1]);
        size_t known = in_word ? 0 : known_length(set, (mc_str){text + at, len - at});
        memset(text + at, '*', known);
        masked |= known > 0;
    }
    return masked;
}

static void mask_key_lines(mc_str text)
{
    for (mc_str line; mc_str_next(&text, '\n', &line);)
        if (!mc_str_find(line, MC_STR("-----")))
            memset((char *)line.ptr, '*', line.len);
}

bool mc_secret_set_mask(const mc_secret_set *set, mc_record *copy)
{
    const mc_str shown[] = {copy->text,   copy->other_text, copy->secrets,     copy->id,
                            copy->owner,  copy->agent,      copy->session,     copy->kind,
                            copy->source, copy->approval,   copy->derived_from};
    bool masked = copy->private_key;

    if (copy->private_key)
        mask_key_lines(copy->text);
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        masked |= shown[i].len && mc_secret_set_mask_text(set, (char *)shown[i].ptr, shown[i].len);
    return masked;
}

bool mc_record_mask_secrets(mc_record *copy)
{
    g_autoptr(mc_secret_set) own = mc_secret_set_new();
    mc_secret_set_add(own, copy);
    return mc_secret_set_mask(own, copy);
}
