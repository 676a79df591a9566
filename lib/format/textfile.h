/* Text files as people save them, and repairs that splice bytes and keep every convention. */
#pragma once
#include "format/splice.h"
#include "os/file.h"

/* `head` as UTF-8 without a byte-order mark; NULL if it is not text. */
GBytes *mc_text_sniff(mc_str head);

/* The encoding that the byte-order mark of `head` names; NULL for UTF-8, or without one. */
const char *mc_text_encoding(mc_str head);

typedef struct {
    mc_str text;         /* UTF-8 unless the file is in another 8-bit encoding; without the mark */
    const char *newline; /* as its first line ends */
    mc_splices *splices; /* of `text` */
    struct mc_textfile_state *state;
} mc_textfile;

/* Reads the whole file, up to MC_MAX_DOCUMENT_SIZE. */
mc_textfile *mc_textfile_open(const char *path, GError **error);
/* The same, but a file that is missing is empty, and saving makes it. */
mc_textfile *mc_textfile_open_or_new(const char *path, GError **error);
void mc_textfile_free(mc_textfile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_textfile, mc_textfile_free)

/* Replaces the file, if any splice was noted, keeping its mark, encoding, mode and owner.
 * Fails with MC_ERROR_CONFLICT if it has changed since it was opened. */
bool mc_textfile_save(mc_textfile *file, GError **error);

/* Reads a file of any size line by line. */
typedef struct mc_lines mc_lines;
mc_lines *mc_lines_open(const char *path, GError **error);
/* Over text already in memory, which must outlive it. */
mc_lines *mc_lines_of(mc_str text);
void mc_lines_free(mc_lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_lines, mc_lines_free)

/* The next line with its ending, lent until the next call, and its offset in mc_textfile.text.
 * False at the end, or with `error` set: MC_ERROR_LIMIT for a line past MC_MAX_RECORD_SIZE. */
bool mc_lines_next(mc_lines *lines, mc_str *line, uint64_t *offset, GError **error);

/* `line` without its ending. */
mc_str mc_lines_chomp(mc_str line);
