/* Finds our fields among a store's own, by their names as people write them and by content. */
#pragma once
#include "store/prose.h"
#include "store/reader.h"

/* Fills each field of `record` that the object `value` has, but not its key. Metadata is looked
 * into, also where it is JSON in a string. The text is the best-named string, or else the most
 * prose-like; further prose goes to `other_text`. Strings live in `value` or the reader's arena.
 * Returns the node that the text came from, or NULL. */
const mc_value *mc_fields_take(mc_reader *reader, const mc_value *value, mc_record *record);

/* The same for something that is a record if it has any prose at all: where none of that is on its
 * face, the nested prose is its text. Returns whether it has a text. */
bool mc_fields_take_any(mc_reader *reader, const mc_value *value, mc_record *record);
/* The same, returning what mc_fields_take() does. */
const mc_value *mc_fields_take_whole(mc_reader *reader, const mc_value *value, mc_record *record);

/* Whether a member is a list whose items are records of their own. */
bool mc_fields_holds_records(const mc_value *member);

/* The first string in `value` that mc_store.is_banned knows, or NULL. */
const mc_value *mc_fields_banned_in(const mc_reader *reader, const mc_value *value);
/* Whether it knows this owner. `tenant` may be unknown. */
bool mc_fields_is_sought_owner(const mc_reader *reader, mc_str tenant, mc_str id);
/* Makes that string the text of a record which has none, and returns it. */
const mc_value *mc_fields_take_banned(const mc_reader *reader, const mc_value *value,
                                      mc_record *record);

/* mc_fields_take_whole(), and then that. */
const mc_value *mc_fields_take_object(mc_reader *reader, const mc_value *value, mc_record *record);

/* For a row, entry or item that is left out, as nothing in `value` is text. It is counted, and one
 * with a vector is emitted if MC_WANT_TEXTLESS asks for it. Returns what mc_reader_emit() does. */
bool mc_fields_pass_over(mc_reader *reader, const mc_value *value, const mc_record *record,
                         GError **error);

/* Emits the `secrets`, if any, of what is no record: see store/stray_secrets.h. Returns what
 * mc_reader_emit() does. */
bool mc_fields_emit_secrets(mc_reader *reader, const mc_record *passed_over, GError **error);

/* Fills a missing tenant, owner, agent or session from a key such as "user:ada:note:7" or
 * "acme/ada/7". */
void mc_fields_from_key(mc_reader *reader, mc_str key, mc_record *record);

/* Fills what `record` lacks of whose it is, its source and its times. */
void mc_fields_inherit(mc_record *record, const mc_record *parent);

/* The field that a column of this name would be taken for, or MC_FIELD_COUNT. */
mc_field mc_fields_classify(mc_str name);

/* Whether `value` is prose, or has any at some depth. */
bool mc_holds_prose(const mc_value *value);

/* Whether a string is a sentence or a JSON list, and so under a name such as `user` or
 * `conversation` is what was said, not who said it or where. */
bool mc_fields_is_speech(const mc_value *value);

/* Whether the member's name is one for a record's text. */
bool mc_fields_is_text(mc_reader *reader, const mc_value *member);

/* The object or array that `member` is or holds as JSON, under the member's name; else `member`. */
const mc_value *mc_fields_open(const mc_value *member, mc_arena *arena);

/* The text of a message's content: a string, or its parts' texts joined by line feeds. */
mc_str mc_fields_content(const mc_value *content, mc_arena *arena);

/* Little-endian float32, from such bytes or from an array of numbers, also one held as JSON. */
mc_str mc_fields_vector(const mc_value *value, mc_arena *arena);
