#include "archive/snapshot/known_owners.h"
#include "base/hash.h"
#include "format/json_out.h"

enum { TENANT, OWNER, AGENT, KINDS };

static const char *const members[KINDS] = {"tenant", "owner", "agent"};

struct mc_known_owners {
    GHashTable *lines[KINDS]; /* name -> the lowest line that had it */
    /* Records of one owner mostly come together. */
    struct {
        const mc_str *name;
        gpointer lowest;
    } last[KINDS];
};

mc_known_owners *mc_known_owners_new(void)
{
    mc_known_owners *known_owners = g_new0(mc_known_owners, 1);
    for (size_t kind = 0; kind < KINDS; kind++)
        known_owners->lines[kind] = mc_str_table_new(NULL);
    return known_owners;
}

void mc_known_owners_free(mc_known_owners *known_owners)
{
    for (size_t kind = 0; kind < KINDS; kind++)
        g_hash_table_unref(known_owners->lines[kind]);
    g_free(known_owners);
}

void mc_known_owners_add(mc_known_owners *known_owners, const mc_record *record, uint32_t line)
{
    const mc_str names[KINDS] = {record->tenant, record->owner, record->agent};
    for (size_t kind = 0; kind < KINDS && record->state == MC_STATE_LIVE; kind++) {
        if (!names[kind].len)
            continue;
        __typeof__(&known_owners->last[0]) last = &known_owners->last[kind];
        bool known = (last->name && mc_str_equal(*last->name, names[kind])) ||
                     g_hash_table_lookup_extended(known_owners->lines[kind], &names[kind],
                                                  (gpointer *)&last->name, &last->lowest);
        if (known && line >= GPOINTER_TO_UINT(last->lowest))
            continue;
        g_hash_table_insert(known_owners->lines[kind], mc_str_key(names[kind]),
                            GUINT_TO_POINTER(line));
        last->name = NULL;
    }
}

static int compare_lines(gconstpointer a, gconstpointer b)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

static void put_unlisted(GHashTable *lines, GHashTable *known, const char *member, GString *json)
{
    g_autoptr(GSList) unlisted = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, lines);
    for (gpointer name, line; g_hash_table_iter_next(&each, &name, &line);)
        if (!g_hash_table_contains(known, name))
            unlisted = g_slist_prepend(unlisted, line);
    unlisted = g_slist_sort(unlisted, compare_lines);
    mc_json_begin_array(json, member);
    for (const GSList *at = unlisted; at; at = at->next) {
        mc_json_begin_object(json, NULL);
        mc_json_put_int(json, "line", GPOINTER_TO_UINT(at->data));
        mc_json_end_object(json);
    }
    mc_json_end_array(json);
}

void mc_known_owners_put(const mc_known_owners *known_owners, const mc_store *store, GString *json)
{
    GHashTable *known[KINDS] = {store->known_tenants, store->known_owners, store->known_agents};
    if (!known[TENANT] && !known[OWNER] && !known[AGENT])
        return;
    mc_json_begin_object(json, "unlisted");
    for (size_t kind = 0; kind < KINDS; kind++)
        if (known[kind])
            put_unlisted(known_owners->lines[kind], known[kind], members[kind], json);
    mc_json_end_object(json);
}

void mc_known_owners_restore(const mc_known_owners *known_owners, const mc_value *unlisted,
                             mc_store *store)
{
    GHashTable **known[KINDS] = {&store->known_tenants, &store->known_owners, &store->known_agents};
    for (size_t kind = 0; kind < KINDS; kind++) {
        const mc_value *lines = mc_value_get(unlisted, members[kind]);
        if (!lines || *known[kind])
            continue;
        g_autoptr(GHashTable) absent = g_hash_table_new(NULL, NULL);
        mc_value_each (line, lines)
            g_hash_table_add(absent,
                             GUINT_TO_POINTER((guint)mc_value_get_integer(line, "line", 0)));
        *known[kind] = mc_str_table_new(NULL);
        GHashTableIter each;
        g_hash_table_iter_init(&each, known_owners->lines[kind]);
        for (gpointer name, line; g_hash_table_iter_next(&each, &name, &line);)
            if (!g_hash_table_contains(absent, line))
                g_hash_table_add(*known[kind], mc_str_key(*(mc_str *)name));
    }
}
