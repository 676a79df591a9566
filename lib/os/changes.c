#include "os/changes.h"
#include "base/hash.h"
#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The kernel does not tell of a write through a mapping, or from another machine, so the files are
 * looked at now and then anyway. */
enum { POLL_EVERY = MC_SECOND, CHECK_EVERY = 5 * MC_MINUTE };

#define EVENTS                                                                                     \
    (IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF |     \
     IN_ONLYDIR)

typedef struct {
    char *path;
    ino_t inode;
    GHashTable *marks; /* name -> a hash of what stat() said */
} folder;

struct mc_changes {
    int fd;                    /* -1 while polling */
    GHashTable *by_path;       /* of folder */
    GHashTable *by_descriptor; /* of GPtrArray of paths: links give one folder several */
    mc_time next_look;
    char *trouble;
};

static void free_folder(gpointer data)
{
    folder *followed = data;
    g_hash_table_unref(followed->marks);
    g_free(followed->path);
    g_free(followed);
}

static void fall_back(mc_changes *changes, const char *why)
{
    changes->trouble = g_strdup(why);
    if (changes->fd >= 0)
        mc_fd_close(changes->fd);
    changes->fd = -1;
    changes->next_look = 0;
}

mc_changes *mc_changes_new(bool poll)
{
    mc_changes *changes = g_new(mc_changes, 1);
    *changes = (mc_changes){
        .fd = poll ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_folder),
        .by_descriptor = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .next_look = poll ? 0 : g_get_monotonic_time() + CHECK_EVERY};
    if (!poll && changes->fd < 0)
        fall_back(changes, "no file watch is left; see fs.inotify.max_user_instances");
    return changes;
}

void mc_changes_free(mc_changes *changes)
{
    if (!changes)
        return;
    if (changes->fd >= 0)
        mc_fd_close(changes->fd);
    g_hash_table_unref(changes->by_path);
    g_hash_table_unref(changes->by_descriptor);
    g_free(changes->trouble);
    g_free(changes);
}

const char *mc_changes_trouble(const mc_changes *changes)
{
    return changes->trouble;
}

/* A folder within changes only by being replaced. Never NULL. */
static gpointer mark_of(const struct stat *info)
{
    uint64_t mark = info->st_ino;
    if (!S_ISDIR(info->st_mode)) {
        mark = mc_hash_chain(mark, (uint64_t)info->st_size);
        mark = mc_hash_chain(mark, (uint64_t)info->st_ctim.tv_sec);
        mark = mc_hash_chain(mark, (uint64_t)info->st_ctim.tv_nsec);
    }
    return GSIZE_TO_POINTER(mark << 1 | 1);
}

static void note(GHashTable *paths, const folder *followed, const char *name)
{
    if (paths)
        g_hash_table_add(paths, g_build_filename(followed->path, name, NULL));
}

/* Returns whether the folder is still the one that was followed. `paths` may be NULL. */
static bool look(folder *followed, GHashTable *paths)
{
    struct stat info;
    DIR *listing = opendir(followed->path);
    bool same = listing && fstat(dirfd(listing), &info) == 0 && info.st_ino == followed->inode;
    g_autoptr(GHashTable) before = followed->marks;
    followed->marks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const struct dirent *entry; same && (entry = readdir(listing));) {
        gpointer name = NULL, was = NULL;
        if (strcmp(entry->d_name, "..") == 0 ||
            fstatat(dirfd(listing), entry->d_name, &info, 0) < 0)
            continue;
        g_hash_table_steal_extended(before, entry->d_name, &name, &was);
        g_hash_table_insert(followed->marks, name ?: g_strdup(entry->d_name), mark_of(&info));
        if (was != mark_of(&info))
            note(paths, followed, entry->d_name);
    }
    if (listing)
        closedir(listing);
    GHashTableIter gone;
    g_hash_table_iter_init(&gone, before);
    for (gpointer name; same && g_hash_table_iter_next(&gone, &name, NULL);)
        note(paths, followed, name);
    if (!same)
        note(paths, followed, NULL);
    return same;
}

static void add_watch(mc_changes *changes, const char *path)
{
    int descriptor = inotify_add_watch(changes->fd, path, EVENTS);
    if (descriptor < 0) {
        if (errno == ENOSPC || errno == ENOMEM)
            fall_back(changes, "no file watch is left; see fs.inotify.max_user_watches");
        return;
    }
    GPtrArray *names = g_hash_table_lookup(changes->by_descriptor, GINT_TO_POINTER(descriptor));
    if (!names) {
        names = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(changes->by_descriptor, GINT_TO_POINTER(descriptor), names);
    }
    if (!g_ptr_array_find_with_equal_func(names, path, g_str_equal, NULL))
        g_ptr_array_add(names, g_strdup(path));
}

bool mc_changes_follow(mc_changes *changes, const char *path)
{
    struct stat info;
    const folder *known = g_hash_table_lookup(changes->by_path, path);
    if (stat(path, &info) < 0 || !S_ISDIR(info.st_mode) || access(path, R_OK) < 0 ||
        (known && known->inode == info.st_ino))
        return false;
    if (changes->fd >= 0)
        add_watch(changes, path);
    folder *followed = g_new(folder, 1);
    *followed = (folder){.path = g_strdup(path),
                         .inode = info.st_ino,
                         .marks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_hash_table_replace(changes->by_path, followed->path, followed);
    look(followed, NULL);
    return true;
}

static gboolean has_gone(gpointer path G_GNUC_UNUSED, gpointer followed, gpointer paths)
{
    return !look(followed, paths);
}

static void take_event(mc_changes *changes, const struct inotify_event *event, GHashTable *paths)
{
    gpointer descriptor = GINT_TO_POINTER(event->wd);
    const GPtrArray *names = g_hash_table_lookup(changes->by_descriptor, descriptor);
    bool ends = event->mask & (IN_DELETE_SELF | IN_MOVE_SELF | IN_IGNORED);
    if (event->mask & IN_Q_OVERFLOW)
        changes->next_look = 0;
    for (guint i = 0; names && i < names->len; i++) {
        g_hash_table_add(paths,
                         g_build_filename(names->pdata[i], event->len ? event->name : NULL, NULL));
        if (ends)
            g_hash_table_remove(changes->by_path, names->pdata[i]);
    }
    if (ends && g_hash_table_remove(changes->by_descriptor, descriptor))
        inotify_rm_watch(changes->fd, event->wd);
}

static bool take_events(mc_changes *changes, GHashTable *paths)
{
    _Alignas(struct inotify_event) char buffer[1 << 16];
    ssize_t size = read(changes->fd, buffer, sizeof buffer);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        take_event(changes, event, paths);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return size > 0;
}

bool mc_changes_wait(mc_changes *changes, mc_time most, GHashTable *paths)
{
    mc_time now = g_get_monotonic_time(), end = now + most;
    guint before = g_hash_table_size(paths);
    do {
        if (now >= changes->next_look) {
            g_hash_table_foreach_remove(changes->by_path, has_gone, paths);
            changes->next_look =
                g_get_monotonic_time() + (changes->fd < 0 ? POLL_EVERY : CHECK_EVERY);
            if (g_hash_table_size(paths) > before)
                return true;
        }
        struct pollfd source = {.fd = changes->fd, .events = POLLIN};
        int ready = poll(&source, 1, (int)(MAX(MIN(end, changes->next_look) - now, 0) / 1000 + 1));
        if (ready != 0)
            return ready > 0 && take_events(changes, paths);
    } while ((now = g_get_monotonic_time()) < end);
    return false;
}
