#include "os/big_arena.h"
#include "os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

enum { HUGE_PAGE = 2 << 20, AMPLE_ROOM = 1 << 30 };

struct mc_slabs {
    GArray *all; /* of mc_str */
    char *next;
    size_t room;
    size_t size, most;
    int fd;
    guint in_file; /* the first so many */
    size_t moved;
};

mc_slabs *mc_slabs_new(size_t most)
{
    mc_slabs *slabs = g_new(mc_slabs, 1);
    *slabs = (mc_slabs){.all = g_array_new(FALSE, FALSE, sizeof(mc_str)), .most = most, .fd = -1};
    return slabs;
}

void mc_slabs_free(mc_slabs *slabs)
{
    for (guint i = 0; i < slabs->all->len; i++) {
        mc_str slab = g_array_index(slabs->all, mc_str, i);
        munmap((void *)slab.ptr, slab.len);
    }
    g_array_unref(slabs->all);
    if (slabs->fd >= 0)
        mc_fd_close(slabs->fd);
    g_free(slabs);
}

static void *map(void *at, size_t size, int protection, int flags, int fd, size_t offset)
{
    void *start = mmap(at, size, protection, MAP_PRIVATE | flags, fd, (off_t)offset);
    if (start == MAP_FAILED)
        g_error("cannot allocate %zu bytes", size);
    return start;
}

static char *map_aligned(size_t size)
{
    char *start = map(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1, 0);
    size_t before = -(uintptr_t)start % HUGE_PAGE;
    if (before)
        munmap(start, before);
    munmap(start + before + size, HUGE_PAGE - before);
    madvise(start + before, size, MADV_HUGEPAGE);
    return start + before;
}

static bool move_to_file(mc_slabs *slabs)
{
    if (slabs->fd < 0)
        slabs->fd = open(g_get_tmp_dir(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    for (; slabs->in_file < slabs->all->len; slabs->in_file++) {
        mc_str slab = g_array_index(slabs->all, mc_str, slabs->in_file);
        struct statvfs disk;
        if (fstatvfs(slabs->fd, &disk) < 0 ||
            disk.f_bavail * disk.f_frsize < AMPLE_ROOM + slab.len || !mc_write_all(slabs->fd, slab))
            return false;
        map((void *)slab.ptr, slab.len, PROT_READ, MAP_FIXED, slabs->fd, slabs->moved);
        slabs->moved += slab.len;
    }
    return true;
}

static void grow(mc_slabs *slabs, size_t least)
{
    if (slabs->size > slabs->most && !move_to_file(slabs))
        slabs->most = SIZE_MAX;
    slabs->room = (least / HUGE_PAGE + 1) * HUGE_PAGE;
    slabs->next = map_aligned(slabs->room);
    slabs->size += slabs->room;
    g_array_append_vals(slabs->all, &(mc_str){slabs->next, slabs->room}, 1);
}

void *mc_slabs_take(mc_slabs *slabs, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > slabs->room || !slabs->next)
        grow(slabs, size);
    slabs->room -= size;
    slabs->next += size;
    return slabs->next - size;
}

size_t mc_slabs_moved(const mc_slabs *slabs)
{
    return slabs->moved;
}
