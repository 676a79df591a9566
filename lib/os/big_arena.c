#include "os/big_arena.h"
#include "os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

enum { HUGE_PAGE = 2 << 20, AMPLE_ROOM = 1 << 30 };

struct mc_big_arena {
    GArray *all; /* of mc_str */
    char *next;
    size_t room;
    size_t size, most;
    int fd;
    guint in_file; /* the first so many */
    size_t moved;
};

mc_big_arena *mc_big_arena_new(size_t most)
{
    mc_big_arena *big_arena = g_new(mc_big_arena, 1);
    *big_arena =
        (mc_big_arena){.all = g_array_new(FALSE, FALSE, sizeof(mc_str)), .most = most, .fd = -1};
    return big_arena;
}

void mc_big_arena_free(mc_big_arena *big_arena)
{
    for (guint i = 0; i < big_arena->all->len; i++) {
        mc_str block = g_array_index(big_arena->all, mc_str, i);
        munmap((void *)block.ptr, block.len);
    }
    g_array_unref(big_arena->all);
    if (big_arena->fd >= 0)
        mc_fd_close(big_arena->fd);
    g_free(big_arena);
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
    return start + before;
}

/* The kernel caches a file in pieces as large as they were written, and maps a whole one for each
 * string that is read. */
static bool write_in_pieces(int fd, mc_str block)
{
    enum { PIECE = 128 << 10 };
    for (size_t at = 0; at < block.len; at += PIECE)
        if (!mc_write_all(fd, (mc_str){block.ptr + at, MIN(PIECE, block.len - at)}))
            return false;
    return true;
}

static bool move_to_file(mc_big_arena *big_arena)
{
    if (big_arena->fd < 0)
        big_arena->fd = open(g_get_tmp_dir(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    for (; big_arena->in_file < big_arena->all->len; big_arena->in_file++) {
        mc_str block = g_array_index(big_arena->all, mc_str, big_arena->in_file);
        struct statvfs disk;
        if (fstatvfs(big_arena->fd, &disk) < 0 ||
            disk.f_bavail * disk.f_frsize < AMPLE_ROOM + block.len ||
            !write_in_pieces(big_arena->fd, block))
            return false;
        map((void *)block.ptr, block.len, PROT_READ, MAP_FIXED, big_arena->fd, big_arena->moved);
        big_arena->moved += block.len;
    }
    return true;
}

static void grow(mc_big_arena *big_arena, size_t least)
{
    if (big_arena->size > big_arena->most && !move_to_file(big_arena))
        big_arena->most = SIZE_MAX;
    big_arena->room = (least / HUGE_PAGE + 1) * HUGE_PAGE;
    big_arena->next = map_aligned(big_arena->room);
    /* There may be an arena for each of thousands of short tables. */
    madvise(big_arena->next, big_arena->room, big_arena->size ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    big_arena->size += big_arena->room;
    g_array_append_vals(big_arena->all, &(mc_str){big_arena->next, big_arena->room}, 1);
}

void *mc_big_arena_take(mc_big_arena *big_arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > big_arena->room || !big_arena->next)
        grow(big_arena, size);
    big_arena->room -= size;
    big_arena->next += size;
    return big_arena->next - size;
}

size_t mc_big_arena_moved(const mc_big_arena *big_arena)
{
    return big_arena->moved;
}

void mc_big_arena_let_go(const mc_big_arena *big_arena)
{
    for (guint i = 0; i < big_arena->in_file; i++) {
        mc_str block = g_array_index(big_arena->all, mc_str, i);
        madvise((void *)block.ptr, block.len, MADV_DONTNEED);
    }
}
