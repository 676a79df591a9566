/* Arrays of mc_store. */
#pragma once
#include "store/store.h"

/* It holds a reference to each of its stores. */
GPtrArray *mc_stores_new(void);
/* The one of that name, or NULL. */
mc_store *mc_stores_find(const GPtrArray *stores, const char *name);
/* A table from each name to that store, for looking up many. It lends both. */
GHashTable *mc_stores_by_name(const GPtrArray *stores);
