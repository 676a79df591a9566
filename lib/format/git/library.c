#include "format/git/library.h"

const char *mc_libgit2_reason(void)
{
    const git_error *last = git_error_last();
    return last && last->message ? last->message : "unknown error";
}

static gpointer start_libgit2(gpointer unused)
{
    static const int levels[] = {GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG,
                                 GIT_CONFIG_LEVEL_GLOBAL};
    git_libgit2_init();
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, levels[i], "");
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0); /* mc_owner_admit() decides that */
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    /* Integrity rests on signed SHA-256 roots, so checking SHA-1 on each read buys nothing. */
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    git_libgit2_opts(GIT_OPT_SET_MWINDOW_SIZE, (size_t)1 << 20);
    git_libgit2_opts(GIT_OPT_SET_MWINDOW_MAPPED_LIMIT, (size_t)6 << 20);
    /* Its cache counts a tree by the raw size, a fifteenth of what a small one takes. */
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    return unused;
}

void mc_libgit2_start(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_libgit2, NULL);
}
