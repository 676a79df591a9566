/* Reads a field as a time. One that cannot be read gives MC_TIME_NONE, and the store is told once,
 * under the field's `name`. */
#pragma once
#include "store/reader.h"

mc_time mc_field_time(mc_reader *reader, mc_field field, const mc_value *value, mc_str name);

/* A duration counts from when `record` was last written. */
mc_time mc_field_expiry(mc_reader *reader, mc_record *record, const mc_value *value, mc_str name);
