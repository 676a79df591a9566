/* libgit2, set up once for all that uses it. */
#pragma once
#include "base/error.h"

#include <git2.h>

/* Call it before any other use. No configuration of the user's or the system's is read. */
void mc_libgit2_start(void);
/* The cause of this thread's last failure. */
const char *mc_libgit2_reason(void);
