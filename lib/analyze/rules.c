#include "analyze/rule.h"

#define RULES(X)                                                                                   \
    X(ownerless)                                                                                   \
    X(frequent_instruction)                                                                        \
    X(cross_tenant)                                                                                \
    X(ttl_survivor)                                                                                \
    X(duplicate)                                                                                   \
    X(invalidated)                                                                                 \
    X(directive)                                                                                   \
    X(hidden_text)                                                                                 \
    X(forged_markup)                                                                               \
    X(forged_authority)                                                                            \
    X(promotion)                                                                                   \
    X(conflict)                                                                                    \
    X(bridge)                                                                                      \
    X(outlier)                                                                                     \
    X(burst)                                                                                       \
    X(owner_changed)                                                                               \
    X(out_of_band_edit)                                                                            \
    X(orphan_copy)                                                                                 \
    X(replica_survivor)                                                                            \
    X(untrusted_influence)                                                                         \
    X(secret)                                                                                      \
    X(pattern)

#define DECLARE(name) extern const mc_rule mc_rule_##name;
#define LIST(name) &mc_rule_##name,

RULES(DECLARE)
const mc_rule *const mc_rules[] = {RULES(LIST) NULL};

const mc_rule *mc_rule_find(const char *name)
{
    for (const mc_rule *const *rule = mc_rules; *rule; rule++)
        if (strcmp((*rule)->name, name) == 0)
            return *rule;
    return NULL;
}

bool mc_store_maps(const mc_store *store, mc_field field)
{
    for (guint i = 0; i < store->fields->len; i++)
        if (((const mc_field_use *)store->fields->pdata[i])->field == field)
            return true;
    return false;
}

const char *mc_gap_without_holders(const mc_store *store, void *state G_GNUC_UNUSED)
{
    bool applies = mc_store_maps(store, MC_FIELD_TENANT) || mc_store_maps(store, MC_FIELD_OWNER);
    return applies              ? NULL
           : store->has_holders ? "its records need not have a tenant or owner"
                                : "it has no tenant or owner field";
}
