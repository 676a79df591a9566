/* Root at work among another user's files. */
#pragma once
#include "base/error.h"

#include <sys/stat.h>

/* Makes sure that `folder` is ours to work in. One that belongs to another user is refused, unless
 * we are root: then its owner is noted for mc_owner_rights_for(), in place of any noted before.
 * Call it while no other thread uses that folder. */
bool mc_owner_admit(const char *folder, GError **error);

/* While one of these lasts, this thread reaches files with the rights of the noted folder's owner
 * and no more. What it makes is the owner's, and a link that the owner has planted leads nowhere
 * that the owner could not go. For a path outside that folder it does nothing. It ends with its
 * scope: `g_auto(mc_owner_rights) guise = mc_owner_rights_for(path)`. */
typedef struct {
    bool taken;
    uid_t was_user;
    gid_t was_group;
} mc_owner_rights;

mc_owner_rights mc_owner_rights_for(const char *path);
void mc_owner_rights_end(mc_owner_rights *rights);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_owner_rights, mc_owner_rights_end)

/* As root, gives a file that we have just made in a store to the owner of `like`, or the agent
 * could not use it. */
bool mc_owner_hand_over(int fd, const char *like, GError **error);
