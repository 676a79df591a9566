#pragma once
#include "case/forget/forget.h"

/* Reads the stores and the archive, judges the request, and completes `list` and `matcher`. */
bool mc_forget_survey(mc_forgetting *job, GError **error);
bool mc_forget_add_entries(const mc_forgetting *job, mc_list *list, mc_change *change,
                           GError **error);

/* Whether the record is the owner's, or is their row in a table of users. */
bool mc_forget_owns(const mc_forgetting *job, const mc_record *record);
bool mc_forget_is_user_row(const mc_forgetting *job, const mc_record *record);

/* Whether it lies in a document's table of users. */
bool mc_forget_is_under_users(const mc_record *record);

/* Makes `sought`, from the list as it is stored. The next three need that. */
bool mc_forget_compile_sought(mc_forgetting *job, GError **error);
/* Whether it holds the owner's id, other than as a part of a word or of another owner's id. */
bool mc_forget_id_is_in(const mc_forgetting *job, mc_str text);
bool mc_forget_id_is_in_record(const mc_forgetting *job, const mc_record *record);
/* For raw bytes: `sought`, unless that would also find another owner. */
const mc_list_matcher *mc_forget_byte_matcher(const mc_forgetting *job);

/* Fills `left` and `unreached` from the stores and backups as they are now. */
bool mc_forget_check(mc_forgetting *job, GError **error);
