#pragma once
#include "case/forget/forget.h"

/* Reads the stores and the archive, judges the request, and completes `list` and `matcher`. */
bool mc_forget_survey(mc_forgetting *job, GError **error);
bool mc_forget_add_entries(const mc_forgetting *job, mc_list *list, mc_change *change,
                           GError **error);
/* Stores those entries, and notes in the ledger that the forget has begun. */
bool mc_forget_begin(const mc_forgetting *job, GError **error);
/* Does that, then edits, scrubs and erases. */
bool mc_forget_remove(mc_forgetting *job, GError **error);
/* Checks, and notes the end if nothing is left. */
bool mc_forget_end(mc_forgetting *job, GError **error);

/* Whether it is the owner's id, in any of its spellings. */
bool mc_forget_is_id(const mc_forgetting *job, mc_str id);
/* Whether the record is a username or an e-mail address in a table of users. */
bool mc_forget_is_login(const mc_record *record);

/* Whether the record is the owner's, or is their row in a table of users. */
bool mc_forget_owns(const mc_forgetting *job, const mc_record *record);
bool mc_forget_is_user_row(const mc_forgetting *job, const mc_record *record);

/* Whether it lies in a document's table of users. */
bool mc_forget_is_under_users(const mc_record *record);

/* Whether it is the owner's by its file or session, or has been adopted. */
bool mc_forget_is_unnamed(const mc_forgetting *job, const mc_record *record);
bool mc_forget_names_file(const mc_forgetting *job, mc_str path);
void mc_forget_adopt(mc_forgetting *job, const mc_record *record);
/* Of its identity and text. */
uint64_t mc_forget_text_hash(const mc_record *record);
/* Both append what mc_list_add_unnamed() takes. */
void mc_forget_mark_unnamed(const mc_forgetting *job, const GPtrArray *records, GString *marks);
void mc_forget_mark_quote(const mc_forgetting *job, const mc_record *record, GString *marks);
/* Whether an earlier run found a text of the owner's in it, which only that run could. */
bool mc_forget_was_quote(const mc_forgetting *job, const mc_record *record);
/* Adds it to `left`, once. */
void mc_forget_note_quote(mc_forgetting *job, const mc_record *record);
/* Marks and knows again what a reference led to: see ties.c. */
void mc_forget_mark_thing(const mc_forgetting *job, mc_str thing, GString *marks);
bool mc_forget_was_thing(const mc_forgetting *job, mc_str thing);

/* Whether it holds the owner's id, however short, other than as a part of a word. */
bool mc_forget_may_hold_id(const mc_forgetting *job, mc_str text);

/* Whether a value of the request stands in `text` with an "s" on its end, before another word. */
bool mc_forget_has_genitive(const mc_forgetting *job, mc_str text);

/* Makes `sought`, from the list as it is stored. The next three need that. */
bool mc_forget_compile_sought(mc_forgetting *job, GError **error);
/* Whether it holds the owner's id, other than as a part of a word or of another owner's id. */
bool mc_forget_id_is_in(const mc_forgetting *job, mc_str text);
bool mc_forget_id_is_in_record(const mc_forgetting *job, const mc_record *record);
/* For raw bytes: `sought`, unless that would also find another owner. */
const mc_list_matcher *mc_forget_byte_matcher(const mc_forgetting *job);

/* Removes the emptied threads that are named for the owner, and adds them to `gone_threads`. */
bool mc_forget_threads(mc_forgetting *job, GError **error);
uint64_t mc_forget_thread_hash(const mc_store *store, mc_str thread);

/* Takes the line, and adds it to the job's `left` or `spared` unless this has added it before. */
void mc_forget_note_once(mc_forgetting *job, GPtrArray *lines, char *line);
/* Fills `left`, `spared` and `unreached` from the stores and backups as they are now. */
bool mc_forget_check(mc_forgetting *job, GError **error);
