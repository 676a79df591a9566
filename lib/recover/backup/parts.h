/* The parts of a check in shards. The backups are dealt out in turn, and a part has the results of
 * its own in that order. */
#pragma once
#include "archive/shard.h"
#include "recover/backup/census.h"
#include "recover/backup/check.h"

/* Fails with MC_ERROR_USAGE if one of `backups` (mc_backup) is a stream. */
bool mc_check_job(mc_shard_job *job, const GPtrArray *backups, const mc_check_options *options,
                  GError **error);

bool mc_check_part_put(mc_part_writer *writer, const mc_check_result *result,
                       const mc_census *census, GError **error);
/* Ends a part, and returns its path. */
char *mc_check_part_finish(mc_part_writer *writer, mc_meaning_progress meaning, GError **error);

/* Fills an empty `result` and `census` with those of the backup that was dealt out as `item`. */
bool mc_check_parts_take(mc_parts *parts, uint64_t item, const mc_list *list,
                         mc_check_result *result, mc_census *census, GError **error);
/* Once all results are taken: adds what the shards checked by meaning. */
bool mc_check_parts_finish(mc_parts *parts, mc_meaning_progress *meaning, GError **error);
