#include "report/groups.h"

bool mc_finding_has_sides(const mc_finding *finding)
{
    return strcmp(finding->rule, "conflict") == 0;
}

static uint64_t membership(const mc_finding *finding, const mc_record *record)
{
    return mc_hash_chain(mc_hash(mc_str_of(finding->id)),
                         mc_hash(mc_str_of(MC_RECORD_REF(record))));
}

static bool covers(const mc_tally *members, const mc_finding *head, const mc_finding *finding)
{
    for (guint i = 0; i < finding->records->len; i++) {
        if (!mc_tally_get(members, membership(head, finding->records->pdata[i])))
            return false;
    }
    return true;
}

GPtrArray *mc_group_findings(const GPtrArray *findings)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_text = mc_str_table_new(NULL);
    g_autoptr(mc_tally) members = mc_tally_new();
    for (guint i = 0; i < findings->len; i++) {
        mc_finding *finding = findings->pdata[i];
        const mc_record *first = finding->records->len && !mc_finding_has_sides(finding)
                                     ? finding->records->pdata[0]
                                     : NULL;
        GPtrArray *earlier = first ? g_hash_table_lookup(by_text, &first->text) : NULL;
        if (earlier && covers(members, earlier->pdata[0], finding)) {
            g_ptr_array_add(earlier, finding);
            continue;
        }
        GPtrArray *group = g_ptr_array_new();
        g_ptr_array_add(group, finding);
        g_ptr_array_add(groups, group);
        if (!first || earlier)
            continue;
        g_hash_table_insert(by_text, mc_str_key(first->text), group);
        for (guint j = 0; j < finding->records->len; j++)
            mc_tally_add(members, membership(finding, finding->records->pdata[j]));
    }
    return groups;
}
