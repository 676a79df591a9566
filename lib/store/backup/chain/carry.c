#include "store/backup/chain/carry.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static bool carry_file(const char *from, const char *to, bool moves)
{
    g_autofree char *parent = g_path_get_dirname(to);
    return g_mkdir_with_parents(parent, 0700) == 0 && (moves ? rename : link)(from, to) == 0;
}

void mc_increment_carry(const mc_increment *link, const char *from_folder, const mc_bundle *from,
                        const char *folder, mc_bundle *bundle, bool moves)
{
    g_autoptr(GHashTable) members = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < from->members->len; i++)
        g_hash_table_insert(members, ((mc_member *)from->members->pdata[i])->name,
                            from->members->pdata[i]);
    for (guint i = 0; i < bundle->members->len; i++)
        g_hash_table_add(own, ((mc_member *)bundle->members->pdata[i])->name);
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(link->carried), (GCompareFunc)strcmp);
    for (const GList *next = names; next; next = next->next) {
        const char *name = next->data;
        const mc_member *member =
            g_hash_table_lookup(members, g_hash_table_lookup(link->carried, name));
        if (!member || member->type == MC_MEMBER_FOLDER || g_hash_table_contains(own, name)) {
            g_ptr_array_add(bundle->refused,
                            g_strconcat(name, ": the earlier tar gives no file for it", NULL));
            continue;
        }
        g_autofree char *source = g_build_filename(from_folder, member->name, NULL);
        g_autofree char *target = g_build_filename(folder, name, NULL);
        if (member->type == MC_MEMBER_FILE && !carry_file(source, target, moves)) {
            bundle->damage = bundle->damage
                                 ?: g_strdup_printf("%s cannot be taken from the earlier tar: %s",
                                                    name, g_strerror(errno));
            continue;
        }
        mc_member *copy = g_memdup2(member, sizeof *member);
        copy->name = g_strdup(name);
        copy->target = g_strdup(member->target);
        copy->acls = mc_acls_copy(&member->acls);
        g_ptr_array_add(bundle->members, copy);
    }
    if (from->damage && !bundle->damage)
        bundle->damage = g_strdup_printf("it builds on %s: %s", link->base->path, from->damage);
}
