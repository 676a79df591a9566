/* A large public file over HTTP, through libcurl where memcase was built with it. */
#pragma once
#include "base/error.h"

#include <stdint.h>

/* Extends the file at `path`, which may be missing, to the `size` bytes that `url` has. Redirects
 * are followed, and a transfer that breaks off is taken up again while it makes headway. Adds what
 * it received to `*moved`. */
bool mc_download(const char *url, const char *path, uint64_t size, uint64_t *moved, GError **error);
