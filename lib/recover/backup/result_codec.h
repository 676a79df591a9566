/* A backup's result as bytes, for the cache and for parts. Only the same build reads them. */
#pragma once
#include "recover/backup/census.h"
#include "recover/backup/result.h"

GBytes *mc_result_encode(const mc_check_result *result, const mc_census *census);
/* Fills an empty `result` and `census`. `list` is the one that the backup was checked against. */
void mc_result_decode(GBytes *bytes, const mc_list *list, mc_check_result *result,
                      mc_census *census);
