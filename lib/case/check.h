/* A check that the user asks for. */
#pragma once
#include "archive/archive.h"
#include "recover/backup/check.h"

/* The places that the config sets aside, and then those `given`. Both arguments may be NULL. */
char **mc_case_set_aside(const mc_archive *archive, const char *const *given);
/* The folder for mc_check_options.cache: the archive's, or without one the user's. */
char *mc_case_check_cache(const mc_archive *archive);

/* Checks `paths` or, if there are none, all that is registered. `archive` may be NULL. The
 * `registered`, `context` and `cache` of `options` are filled in here. */
mc_check *mc_case_check_paths(mc_archive *archive, const char *const *paths,
                              mc_check_options options, GError **error);

/* The refs, as text, of the live records in registered stores that are marked as poison and that
 * the list does not match, so that a check passes them. Reads stores only if there may be some. */
GPtrArray *mc_case_unlisted_poison(mc_archive *archive, const mc_check_options *options,
                                   GError **error);
