/* Compact JSON, appended to a GString. Commas are worked out from what the string ends with.
 * `name` is the member's name, or NULL in an array and at the top.
 *
 * The result is always valid UTF-8 and safe on a terminal: controls and invisible characters are
 * \u escapes, and a byte that is not UTF-8 becomes U+FFFD. Where such bytes must survive, test
 * with mc_json_is_lossless() and store them another way. */
#pragma once
#include "format/value.h"

void mc_json_begin_object(GString *out, const char *name);
void mc_json_end_object(GString *out);
void mc_json_begin_array(GString *out, const char *name);
void mc_json_end_array(GString *out);

/* Unknown, NULL and MC_TIME_NONE are written as null. */
void mc_json_put_str(GString *out, const char *name, mc_str text);
void mc_json_put_text(GString *out, const char *name, const char *text);
void mc_json_put_time(GString *out, const char *name, mc_time time);
void mc_json_put_int(GString *out, const char *name, int64_t number);
/* Null unless `known`. */
void mc_json_put_int_if(GString *out, const char *name, bool known, int64_t number);
void mc_json_put_real(GString *out, const char *name, double number);
void mc_json_put_bool(GString *out, const char *name, bool truth);
/* An array of C strings; NULL is an empty one. */
void mc_json_put_texts(GString *out, const char *name, const GPtrArray *texts);
/* `json` is trusted to be a whole value. */
void mc_json_put_raw(GString *out, const char *name, mc_str json);
void mc_json_put_value(GString *out, const char *name, const mc_value *value);

/* Just the quoted string, with no comma. With `ascii`, all else is escaped, as Python does. */
void mc_json_quote(GString *out, mc_str text, bool ascii);

bool mc_json_is_lossless(mc_str text);
