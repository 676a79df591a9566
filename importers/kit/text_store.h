/* Ready parts for importers whose stores are text files. */
#pragma once
#include "format/textfile.h"
#include "store/whole_file.h"

/* One change to a file whose records are runs of lines. */
typedef struct {
    mc_str before, after; /* a record's bytes without their last line ending; unknown for none */
    int64_t position;     /* its offset, or -1 for the end */
    bool apart;           /* away from its old place, it needs blank lines around it */
    bool parting;         /* it needs them even there, and leaves one when it goes */
    const char *newline;  /* its own line ending; NULL for the file's */
} mc_lines_change;

/* Whether `text` has lines that end in CRLF and lines that end in LF. */
bool mc_lines_are_mixed(mc_str text);
/* Of such a text, the flag for the ending of the record at `span`. */
mc_record_flags mc_lines_ending_of(mc_str text, mc_str span);

/* For records whose native bytes are their lines. */
mc_lines_change mc_lines_change_of(const mc_edit *edit);

/* Sets `changes[i]` to the one of `edits` that is to span i, as mc_lines_edit() does first. */
bool mc_lines_match(const mc_textfile *file, const GArray *spans, const mc_lines_change *edits,
                    size_t count, const mc_lines_change **changes, GError **error);

/* Notes the splices. `spans` is of mc_str: the file's records, in order. Of equal records, the one
 * nearest to `position` is changed. An insertion goes between records, at or after its position,
 * so that reversing the edits gives back the same bytes. A file with nothing left keeps one line
 * ending, since an empty file counts as damaged. Fails with MC_ERROR_CONFLICT. */
bool mc_lines_edit(mc_textfile *file, const GArray *spans, const mc_lines_change *edits,
                   size_t count, GError **error);

/* Whether the file's name ends in one of the space-separated `extensions`, in any letter case. */
bool mc_file_has_extension(const mc_file *file, const char *extensions);

/* mc_reader_emit(), with a warning if the text is in some other encoding than UTF-8. */
bool mc_text_emit(mc_reader *reader, mc_record *record, const mc_value *payload, GError **error);

/* A ready mc_importer.reindex: removes what an interrupted repair has left beside the files. */
bool mc_text_reindex(mc_store *store, GError **error);
