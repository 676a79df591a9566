/* The parts that products' records have in common: metadata, chat messages and vectors. */
#pragma once
#include "format/splice.h"
#include "store/reader.h"

/* Finds fields by name in an application's `metadata`, less the members named in `ignored`.
 * The product knows the text, which lies at `where`; where it is unknown it is looked for too. */
void mc_payload_take(mc_reader *reader, const mc_value *metadata, const char *ignored, mc_str text,
                     const char *where, mc_record *record);

/* The fields of a chat message, tool call or model answer inside any wrapping that LangChain or
 * OpenAI gives it; NULL if `value` is none of those. */
const mc_value *mc_message_fields(const mc_value *value);
/* Sets the text, kind and source from such fields. What a message says is never searched for
 * fields of ours, since anybody can write it. */
void mc_message_take(const mc_value *fields, mc_arena *arena, mc_record *record);

/* Every string in `value` that reads as words and is no part of `known`, joined by line feeds. */
mc_str mc_prose_in(const mc_value *value, mc_str known, mc_arena *arena);

/* Appends little-endian float32 as a JSON array. */
void mc_vector_append_json(GString *out, mc_str vector);

/* Calls `change` for each string in `value` that must change for the text `before` to be `after`:
 * all that hold it or, if it was joined from parts, those. Fails if there is none. */
typedef void (*mc_change_fn)(const mc_value *string, mc_str text, void *data);
bool mc_reword_strings(const mc_value *value, mc_str before, mc_str after, mc_change_fn change,
                       void *data, GError **error);
/* The same for JSON, noted in `splices`. MC_NOTICE blanks all of a tool call or result. */
bool mc_splice_reworded(mc_splices *splices, const mc_value *json, mc_str before, mc_str after,
                        GError **error);

/* Which of the records with the same native key this is, from 1. */
size_t mc_key_occurrence(mc_str key);
