/* The locks by which other programs learn of us, and we of them. Nothing here waits. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    off_t start, len;
} mc_lock_range;

/* Takes a reader's lock; false if a writer has the range. It belongs to `fd`, so unlike a POSIX
 * lock it outlasts the closing of another descriptor for the file, as a library may do.
 * A file system without locks grants it, since no writer there can honour them either. */
bool mc_lock_share(int fd, mc_lock_range range);
void mc_lock_release(int fd, mc_lock_range range);

/* Whether another process has a lock of any kind on the range. */
bool mc_lock_is_taken(int fd, mc_lock_range range);

typedef enum {
    MC_LOCK_LEASED,
    MC_LOCK_HAS_WRITER,  /* some program has the file open for writing */
    MC_LOCK_UNAVAILABLE, /* no lease is to be had here, so nothing is known about writers */
} mc_lock_lease_status;

/* Asks for a read lease, which holds up whoever opens the file for writing until `fd` is closed. */
mc_lock_lease_status mc_lock_lease(int fd);
/* False once a writer has come. */
bool mc_lock_lease_holds(int fd);
