#include "store/backup/chain/carry.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const mc_unpacked_tar *tars;
    GPtrArray *members; /* of each tar as it came: a table by name */
    bool moves;
} carrying;

GHashTable *mc_increment_taken(const mc_increment *link)
{
    GHashTable *taken = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    g_hash_table_iter_init(&each, link->carried);
    for (void *former; g_hash_table_iter_next(&each, NULL, &former);)
        g_hash_table_add(taken, former);
    return taken;
}

/* A tree has thousands of these, and no other file needs one to be read. */
static bool stands_alone(const char *name)
{
    static const char *const endings[] = {".md", ".txt", ".json", ".jsonl", ".csv", ".log", NULL};
    return g_strv_contains(endings, strrchr(name, '.') ?: "") &&
           !g_str_has_suffix(name, "meta.json");
}

static bool carry_file(const char *from, const char *to, bool moves)
{
    g_autofree char *parent = g_path_get_dirname(to);
    return g_mkdir_with_parents(parent, 0700) == 0 && (moves ? rename : link)(from, to) == 0;
}

static void carry(const carrying *job, unsigned to, const char *name)
{
    mc_bundle *bundle = job->tars[to].bundle;
    const char *oldest = name;
    unsigned from = to;
    for (const char *former; (former = g_hash_table_lookup(job->tars[from].link->carried, oldest));
         from++)
        oldest = former;
    const mc_member *member = g_hash_table_lookup(job->members->pdata[from], oldest);
    if (!member || member->type == MC_MEMBER_FOLDER ||
        g_hash_table_contains(job->members->pdata[to], name)) {
        g_ptr_array_add(bundle->refused,
                        g_strconcat(name, ": the earlier tar gives no file for it", NULL));
        return;
    }
    g_autofree char *source = g_build_filename(job->tars[from].folder, oldest, NULL);
    g_autofree char *target = g_build_filename(job->tars[to].folder, name, NULL);
    if (member->type == MC_MEMBER_FILE && !carry_file(source, target, job->moves)) {
        if (!bundle->damage)
            bundle->damage = g_strdup_printf("%s cannot be taken from the earlier tar: %s", name,
                                             g_strerror(errno));
        return;
    }
    mc_member *copy = g_memdup2(member, sizeof *member);
    copy->name = g_strdup(name);
    copy->target = g_strdup(member->target);
    copy->acls = mc_acls_copy(&member->acls);
    g_ptr_array_add(bundle->members, copy);
}

static void complete(const carrying *job, unsigned number)
{
    g_autoptr(GHashTable) passed_on =
        number ? mc_increment_taken(job->tars[number - 1].link) : NULL;
    g_autoptr(GList) names = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, job->tars[number].link->carried);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (!passed_on || !stands_alone(name) || !g_hash_table_contains(passed_on, name))
            names = g_list_prepend(names, name);
    names = g_list_sort(names, (GCompareFunc)strcmp);
    for (const GList *next = names; next; next = next->next)
        carry(job, number, next->data);
}

void mc_chain_carry(const mc_unpacked_tar *tars, bool moves)
{
    unsigned count = tars->link->length;
    g_autoptr(GPtrArray) members =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (unsigned i = 0; i < count; i++) {
        const GPtrArray *own = tars[i].bundle->members;
        g_ptr_array_add(members, g_hash_table_new(g_str_hash, g_str_equal));
        for (guint k = 0; k < own->len; k++)
            g_hash_table_insert(members->pdata[i], ((mc_member *)own->pdata[k])->name,
                                own->pdata[k]);
    }
    for (unsigned i = 0; i < (moves ? 1 : count); i++)
        complete(&(carrying){tars, members, moves}, i);
    for (unsigned i = 1; i < count && !tars->bundle->damage; i++)
        if (tars[i].bundle->damage)
            tars->bundle->damage =
                g_strdup_printf("it builds on %s: %s", tars[i].link->path, tars[i].bundle->damage);
}
