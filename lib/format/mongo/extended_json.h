/* BSON values as JSON that gives the same bytes back. It is MongoDB's relaxed Extended JSON for the
 * usual types, but that a 64-bit integer always says so. Any other value, and a document that could
 * be taken for one of those forms, is {"$bson": [TYPE, VALUE]}. */
#pragma once
#include "format/bson.h"

/* `value` is a child in a tree from mc_bson_parse(). */
void mc_extended_json_append(GString *out, const mc_value *value);

/* Appends the BSON of a value that was parsed from such JSON, and returns its type. */
unsigned mc_extended_json_to_bson(GString *out, const mc_value *json, mc_arena *arena);

/* The bytes in {"$binary": {"base64": ...}}; unknown for anything else, and for NULL. */
mc_str mc_extended_json_binary(const mc_value *json, mc_arena *arena);

/* The text of an ObjectId or of a date within the years 1970 to 9999; otherwise unknown. */
mc_str mc_bson_spell(const mc_value *value, mc_arena *arena);
/* Appends the value of that type which is spelled so. False if there is none. */
bool mc_bson_append_spelled(GString *out, unsigned type, mc_str text);

void mc_bson_append_double(GString *out, double real);
void mc_bson_append_string(GString *out, mc_str text);
void mc_bson_append_binary(GString *out, mc_str bytes, unsigned subtype);

/* Both begin something, and return what ends it. An element's type is known once it is written. */
size_t mc_bson_begin_document(GString *out);
void mc_bson_end_document(GString *out, size_t start);
size_t mc_bson_begin_element(GString *out, mc_str name);
void mc_bson_end_element(GString *out, size_t start, unsigned type);
