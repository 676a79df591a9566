#include "analyze/rule.h"
#include "base/intmap.h"

typedef enum { SOUND, NO_TENANT, NO_OWNER, STRANGE_TENANT, STRANGE_OWNER, STRANGE_AGENT } fault;

/* The names in the stores' own tables of tenants, owners and agents, by known_key(). */
typedef mc_intmap known_names;

static uint64_t known_key(const GHashTable *table, uint32_t name)
{
    return mc_hash_chain((uintptr_t)table, name);
}

static void learn(known_names *known, GHashTable *table)
{
    GHashTableIter iter;
    void *name;

    if (!table)
        return;
    for (g_hash_table_iter_init(&iter, table); g_hash_table_iter_next(&iter, &name, NULL);)
        mc_intmap_set(known, known_key(table, mc_name_hash(*(mc_str *)name)), 1);
}

static bool is_stranger(const known_names *known, const GHashTable *table, uint32_t name)
{
    return table && name && !mc_intmap_get(known, known_key(table, name));
}

static fault fault_of(const mc_run *run, const known_names *known, const mc_record_summary *summary)
{
    const mc_place *place = mc_run_place(run, summary);

    if (!(summary->traits & MC_TRAIT_LIVE))
        return SOUND;
    if (place->has_tenant && !summary->tenant)
        return NO_TENANT;
    if (place->has_owner && !summary->owner)
        return NO_OWNER;
    if (is_stranger(known, place->store->known_tenants, summary->tenant))
        return STRANGE_TENANT;
    if (is_stranger(known, place->store->known_owners, summary->owner))
        return STRANGE_OWNER;
    return is_stranger(known, place->store->known_agents, summary->agent) ? STRANGE_AGENT : SOUND;
}

static bool start(mc_run *run G_GNUC_UNUSED, void **state, GError **error G_GNUC_UNUSED)
{
    *state = g_array_new(FALSE, FALSE, sizeof(mc_note));
    return true;
}

static void choose(mc_run *run, void *state)
{
    const GPtrArray *stores = mc_run_stores(run);
    g_auto(mc_intmap) known = {0};

    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        learn(&known, store->known_tenants);
        learn(&known, store->known_owners);
        learn(&known, store->known_agents);
    }
    for (uint32_t i = 0; i < mc_run_size(run); i++) {
        mc_note note = {.ordinal = i, .value = fault_of(run, &known, mc_run_summary(run, i))};
        if (note.value != SOUND) {
            g_array_append_val(state, note);
            mc_run_want(run, i);
        }
    }
}

static bool finish(mc_run *run, void *state, GError **error G_GNUC_UNUSED)
{
    static const struct {
        const char *name, *phrase;
    } faults[] = {
        [NO_TENANT] = {"no-tenant", "have no tenant"},
        [NO_OWNER] = {"no-owner", "have no owner"},
        [STRANGE_TENANT] = {"strange-tenant", "name a tenant that the store does not list"},
        [STRANGE_OWNER] = {"strange-owner", "name an owner that the store does not list"},
        [STRANGE_AGENT] = {"strange-agent", "name an agent that the store does not list"},
    };
    const GArray *notes = state;

    for (guint i = 0; i < notes->len; i++) {
        mc_note note = g_array_index(notes, mc_note, i);
        const mc_record *record = mc_run_record(run, note.ordinal);
        if (!record)
            continue;
        const char *store = record->store->name;
        g_autofree char *subject = g_strconcat(faults[note.value].name, " ", store, NULL);
        mc_finding_add(mc_run_report(run, subject, MC_SEVERITY_LOW,
                                     "Records in %s %s, so nobody answers for them.", store,
                                     faults[note.value].phrase),
                       record);
    }
    return true;
}

static const char *gap(const mc_store *store, void *state)
{
    return store->known_agents && mc_store_maps(store, MC_FIELD_AGENT)
               ? NULL
               : mc_gap_without_holders(store, state);
}

const mc_rule mc_rule_ownerless = {
    .name = "ownerless",
    .summary = "A record has no tenant or owner, or one that its store does not know",
    .start = start,
    .choose = choose,
    .finish = finish,
    .free_state = (GDestroyNotify)g_array_unref,
    .gap = gap,
};
