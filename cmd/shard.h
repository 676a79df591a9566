/* The options that split a command's work, which `check` and `model index` share. */
#pragma once
#include "archive/shard.h"

typedef struct {
    char *shard, *folder, **merge;
} mc_shard_flags;

/* clang-format off */
#define MC_SHARD_OPTIONS(flags) \
    {"shard", 0, 0, G_OPTION_ARG_FILENAME, &(flags).shard, \
     "Do only part K of N, and write it to --parts", "K/N"}, \
    {"parts", 0, 0, G_OPTION_ARG_FILENAME, &(flags).folder, \
     "The folder in which --shard leaves its part", "DIR"}, \
    {"merge", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(flags).merge, \
     "Join the parts in this folder", "DIR"}
/* clang-format on */

/* Without --shard, `shard` gets a count of 0. Fails with MC_ERROR_USAGE. */
bool mc_shard_flags_read(const mc_shard_flags *flags, mc_shard *shard, GError **error);

/* Adds "shard", "shards" and "part" to an open JSON object. */
void mc_shard_json(GString *out, mc_shard shard, const char *path);
