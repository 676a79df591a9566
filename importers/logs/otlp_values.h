/* OTLP's JSON as plain values, and the messages that the GenAI conventions put in them. */
#pragma once
#include "importers/logs/logs.h"

/* A member by its name in camel case; some exporters write it with underscores. */
const mc_value *mc_otlp_get(const mc_value *object, const char *name);
/* An AnyValue without its wrapping. */
mc_value *mc_otlp_value(const mc_value *any, mc_arena *arena);
/* The `attributes` of a span, event, log record or resource as an object. */
mc_value *mc_otlp_attributes(const mc_value *holder, mc_arena *arena);

/* All that the attributes say a model was given. */
mc_str mc_otlp_prompt(const mc_value *attributes, mc_arena *arena);
/* The calls of tools that they say it asked for, and those in `choice`, an answer that may be NULL:
 * an array of objects with `id`, `name` and `arguments`. */
const mc_value *mc_otlp_calls(const mc_value *attributes, const mc_value *choice, mc_arena *arena);
