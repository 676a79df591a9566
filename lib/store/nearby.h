/* The small text files around agents' places, any of which an agent may have been told to load. */
#pragma once
#include "base/str.h"

typedef struct {
    const GPtrArray *projects; /* absolute folders; the home folder's hidden ones are added */
    const GPtrArray *known;    /* of mc_store, whose files are left out */
    bool (*leaves_out)(const char *location, void *data); /* asked of folders and files */
    void (*visit)(const char *location, mc_str text, void *data);
    void *data;
} mc_nearby_options;

/* Passes over source code, installed packages, caches, credentials, transcripts and logs. Adds a
 * sentence to `limits` for each bound that cut the walk short. */
void mc_nearby_walk(const mc_nearby_options *options, GPtrArray *limits);
