/* Names to offer for one that was mistyped. */
#pragma once
#include <glib.h>

/* The first few of `names`, a set of text, that are like `near`, joined by commas. With NULL, all
 * are. */
char *mc_near_names(GHashTable *names, const char *near);
