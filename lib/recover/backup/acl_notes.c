#include "recover/backup/acl_notes.h"
#include "recover/backup/pack.h"

typedef bool (*member_test)(const mc_member *member, GHashTable *with_acls);

static bool has_acls(const mc_member *member, GHashTable *with_acls G_GNUC_UNUSED)
{
    return mc_acls_any(&member->acls);
}

static bool is_partial(const mc_member *member, GHashTable *with_acls G_GNUC_UNUSED)
{
    return member->acls_partial;
}

static bool loses_acls(const mc_member *member, GHashTable *with_acls)
{
    const mc_member *next = g_hash_table_lookup(with_acls, member->name);
    for (int kind = 0; kind < MC_ACL_KINDS; kind++) {
        GBytes *acl = member->acls.of[kind];
        if (acl && !(next && next->acls.of[kind] && g_bytes_equal(acl, next->acls.of[kind])))
            return true;
    }
    return false;
}

/* One note for all the members that pass `test`. */
static void note_members(GPtrArray *notes, const mc_bundle *bundle, member_test test,
                         GHashTable *with_acls, const char *what)
{
    const char *first = NULL;
    guint count = 0;
    for (guint i = 0; i < bundle->members->len; i++) {
        const mc_member *member = bundle->members->pdata[i];
        bool is_ours = g_str_has_prefix(member->name, MC_SCRATCH_PREFIX) ||
                       g_str_has_prefix(member->name, MC_ASIDE_PREFIX);
        if (!is_ours && test(member, with_acls) && !count++)
            first = member->name;
    }
    if (count == 1)
        g_ptr_array_add(notes, g_strdup_printf("%s: %s", first, what));
    else if (count)
        g_ptr_array_add(notes, g_strdup_printf("%s and %u more: %s", first, count - 1, what));
}

static void note_replaced(const mc_restore *restore, const mc_bundle *bundle)
{
    g_autoptr(mc_bundle) old = restore->aside ? mc_folder_list(restore->target, NULL) : NULL;
    g_autoptr(GHashTable) with_acls = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; old && i < bundle->members->len; i++) {
        mc_member *member = bundle->members->pdata[i];
        if (mc_acls_any(&member->acls))
            g_hash_table_insert(with_acls, member->name, member);
    }
    if (old)
        note_members(restore->filtered->notes, old, loses_acls, with_acls,
                     "the ACL that it has now is not in the backup, and goes aside with it");
}

void mc_restore_note_acls(const mc_restore *restore, const mc_layer *top)
{
    const mc_restore_request *request = &restore->request;
    GPtrArray *notes = restore->filtered->notes;
    note_members(notes, top->bundle, is_partial, NULL,
                 "entries of its ACL are left out, for unknown users or groups, or as NFSv4");
    if (request->output) {
        if (!mc_folder_pack_keeps_acls(top->bundle, request->output))
            note_members(notes, top->bundle, has_acls, NULL,
                         "its ACL is left out, since only a tar can hold one");
        return;
    }
    note_replaced(restore, top->bundle);
    bool exists = g_file_test(restore->target, G_FILE_TEST_IS_DIR);
    const char *place = exists ? restore->target : restore->parent;
    g_auto(mc_acls) here = mc_acls_read(place);
    if (here.of[MC_ACL_DEFAULT])
        g_ptr_array_add(notes, g_strdup_printf("the default ACL of %s is not applied: restored "
                                               "files have the backup's ACLs and no others",
                                               place));
    g_auto(mc_acls) own = mc_acls_read(request->backup);
    if (mc_acls_any(&own) && g_file_test(request->backup, G_FILE_TEST_IS_DIR))
        g_ptr_array_add(notes, g_strdup_printf("the ACL of %s itself is not given to %s",
                                               request->backup, request->into));
}
