/* What the transcripts of coding agents share: one JSON object a line, appended while a session
 * runs. A product's importer turns each line into calls of the functions below. */
#pragma once
#include "importers/logs/logs.h"

typedef struct mc_transcript mc_transcript;
struct mc_transcript {
    mc_reader *reader;
    /* The importer sets these as lines tell them, and they hold until it does so again. */
    mc_time time;
    char *session, *folder;
    mc_time first_time;
    /* The importer sets this once the transcript proves to record what is loaded at the start. */
    bool shows_start;
    struct mc_transcript_state *state;
};

/* Has `take` look at each line. It returns false only as the functions below do, which is what
 * mc_reader_emit() returns. */
typedef bool (*mc_transcript_fn)(mc_transcript *transcript, const mc_value *line, GError **error);
bool mc_transcript_read(mc_reader *reader, mc_transcript_fn take, GError **error);

/* For one session of several in a database: `play` tells all of it. */
typedef bool (*mc_transcript_session_fn)(mc_transcript *transcript, void *data, GError **error);
bool mc_transcript_play(mc_reader *reader, mc_transcript_session_fn play, void *data,
                        GError **error);

/* Each of the three may be absent, which changes nothing. */
void mc_transcript_place(mc_transcript *transcript, const mc_value *time, const mc_value *session,
                         const mc_value *folder);

/* The strings in `value`, which may be NULL, each on a line; pictures and labels are left out. */
mc_str mc_transcript_text(const mc_value *value, mc_arena *arena);

/* Text that the model was given: by the user, or with `is_loaded` by the product. */
bool mc_transcript_given(mc_transcript *transcript, mc_str text, bool is_loaded, GError **error);

/* A note that the product gave the model, where only its path is recorded. */
bool mc_transcript_loaded(mc_transcript *transcript, mc_str file, bool in_part, GError **error);

/* A call of a tool. What it writes to notes is told once its result has come, or at the end. */
bool mc_transcript_call(mc_transcript *transcript, mc_str id, mc_str tool, const mc_value *args,
                        GError **error);

/* Says that the last call writes what a file tool would with `args`. */
void mc_transcript_writes(mc_transcript *transcript, const mc_value *args);

typedef struct {
    mc_str id, text;
    bool failed;
    /* Optional: the lines that the call has added to its file, where the product tells them. */
    mc_str added;
} mc_transcript_answer;

bool mc_transcript_result(mc_transcript *transcript, const mc_transcript_answer *answer,
                          GError **error);

/* Reports a line of a kind that the importer does not know, and takes all its text as given. */
bool mc_transcript_unknown(mc_transcript *transcript, mc_str kind, const mc_value *line,
                           GError **error);
