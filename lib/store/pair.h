/* A key and an object, as a JavaScript Map saves an entry in a list: ["note:7", {...}]. The object
 * is the record, and the pair is its native bytes, so that the two go and come together. */
#pragma once
#include "format/value.h"

static inline bool mc_value_is_pair(const mc_value *value)
{
    return mc_value_is(value, MC_VALUE_ARRAY) && !value->name.ptr && value->count == 2 &&
           value->first->type == MC_VALUE_STRING && value->last->type == MC_VALUE_OBJECT;
}
