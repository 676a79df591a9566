#include "os/owner.h"
#include "base/path.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

static struct {
    char *folder;
    uid_t user;
    gid_t group;
} noted;

static bool is_noted(const char *path)
{
    return noted.folder && mc_path_is_within(path, noted.folder);
}

mc_owner_rights mc_owner_rights_for(const char *path)
{
    if (!is_noted(path))
        return (mc_owner_rights){0};
    /* These act on one thread, and take root's powers over files with them. */
    gid_t group = (gid_t)setfsgid(noted.group);
    return (mc_owner_rights){true, (uid_t)setfsuid(noted.user), group};
}

void mc_owner_rights_end(mc_owner_rights *rights)
{
    if (!rights->taken)
        return;
    setfsuid(rights->was_user);
    setfsgid(rights->was_group);
}

/* setfsuid() reports no failure but by the id that it leaves. */
static bool guise_works(void)
{
    g_auto(mc_owner_rights) rights = mc_owner_rights_for(noted.folder);
    struct stat info;
    return (uid_t)setfsuid(noted.user) == noted.user && stat(noted.folder, &info) == 0;
}

bool mc_owner_admit(const char *folder, GError **error)
{
    struct stat info;
    if (stat(folder, &info) < 0)
        return mc_fail_errno(error, "cannot open %s", folder);
    if (info.st_uid == geteuid())
        return true;
    const struct passwd *owner = getpwuid(info.st_uid);
    g_autofree char *name =
        owner ? g_strdup(owner->pw_name) : g_strdup_printf("user %u", info.st_uid);
    if (geteuid() != 0)
        return mc_fail(error, MC_ERROR_IO,
                       "%s belongs to %s; run memcase as that user or with sudo, or chown a copy",
                       folder, name);

    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    if (g_strcmp0(absolute, noted.folder) != 0) {
        g_free(noted.folder);
        noted.folder = g_steal_pointer(&absolute);
        noted.user = info.st_uid;
        noted.group = owner ? owner->pw_gid : info.st_gid;
        setgroups(0, NULL); /* root needs none, and they would stay with the owner's rights */
    }
    return guise_works() ||
           mc_fail(error, MC_ERROR_IO,
                   "%s belongs to %s, with whose rights it cannot be reached; move it, or make it "
                   "root's with chown -R",
                   folder, name);
}

bool mc_owner_hand_over(int fd, const char *like, GError **error)
{
    struct stat info;
    return geteuid() != 0 ||
           (stat(like, &info) == 0 && fchown(fd, info.st_uid, info.st_gid) == 0) ||
           mc_fail_errno(error, "cannot give a new file to the owner of %s", like);
}
