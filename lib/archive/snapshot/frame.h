/* A text file's frame: all its bytes that are no record, such as headings, blank lines, a CSV
 * header or the brackets of a JSON document, and the order of the records among them. It lies in
 * the store's sheet, as lines in MC_STATE_FRAME: see memcase-archive(5). */
#pragma once
#include "archive/snapshot/snapshot.h"

/* The containers of those lines: text between records, and a run of mc_frame_step. */
#define MC_FRAME_TEXT "@frame"
#define MC_FRAME_LAYOUT "@layout"

/* The line of a step that has only its gap, and of one whose record had been erased. */
#define MC_FRAME_END UINT32_MAX
#define MC_FRAME_HOLE (UINT32_MAX - 1)

/* A file is its steps in order: each a gap, and then a frame's text or a record's native bytes. */
typedef struct {
    mc_str gap;          /* white space and punctuation */
    uint32_t line;       /* in the store's sheet */
    uint32_t head, tail; /* how many of the native bytes, at either end, are not in the file */
} mc_frame_step;

typedef struct {
    const char *name;
    const char *encoding; /* NULL if the steps give the bytes as they are */
    mode_t mode;
    mc_digest sha256;
    const mc_value *layouts;
} mc_framed_file;

/* The text files of one store in one snapshot. */
typedef struct {
    mc_store *store;    /* as the snapshot found it */
    GArray *files;      /* of mc_framed_file; empty if the snapshot has no frames of it */
    mc_digest contents; /* of the name and digest of each file, with or without a frame */
    struct mc_frames_state *state;
} mc_frames;

mc_frames *mc_frames_open(mc_archive *archive, const mc_snapshot *snapshot, const char *store,
                          GError **error);
void mc_frames_free(mc_frames *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_frames, mc_frames_free)

/* NULL if there is none. */
const mc_framed_file *mc_frames_file(const mc_frames *frames, const char *name);
/* Of mc_frame_step, which point into `frames`. */
GArray *mc_frames_steps(mc_frames *frames, const mc_framed_file *file, GError **error);
/* The record or text at `line`, lent until the next call; NULL if it was erased. */
bool mc_frames_line(mc_frames *frames, uint32_t line, const mc_record **record, GError **error);

/* Appends to `out` what may be written of a frame's text. */
typedef void (*mc_frame_censor)(const mc_record *frame, GString *out, void *data);

/* The file's bytes, less what was erased or censored, which sets `*lacks`. `censor` may be NULL.
 */
GBytes *mc_frames_render(mc_frames *frames, const mc_framed_file *file, mc_frame_censor censor,
                         void *data, bool *lacks, GError **error);

/* Shows `visit` each file whose frame differs, as two records in MC_STATE_FRAME. Their texts are
 * the places that differ, with a record there as its ref. With `records_differ`, it passes over
 * frames that are MC_RECORD_UNPARTED. */
bool mc_frames_diff(mc_frames *before, mc_frames *after, bool records_differ,
                    bool (*visit)(const mc_record *before, const mc_record *after, void *data,
                                  GError **error),
                    void *data, GError **error);
