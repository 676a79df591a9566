/* Values that are bytes rather than text. */
#pragma once
#include "format/value.h"

/* So few bytes are taken for an id or a digest. */
enum { MC_LONGEST_ID = 32 };

/* The tree of a pickle or of msgpack; NULL for other bytes. */
mc_value *mc_blob_decode(mc_str bytes, mc_arena *arena);

/* Whether `bytes` could hold a text unseen: they are no text, digest or vector. */
bool mc_blob_is_opaque(mc_str bytes);

/* Whether they are a picture, sound, video or PDF. */
bool mc_blob_is_media(mc_str bytes);
/* Whether they are that, or a vector of 16-bit numbers. */
bool mc_blob_is_wordless(mc_str bytes);

/* Whether a cell is named as a vector, a digest or a key, which look like any other bytes. */
bool mc_blob_is_explained(const mc_value *cell, mc_str container);

/* What `text` is base64 or hex of, if that is more than any id or digest has; else unknown. */
mc_str mc_blob_within(mc_str text, mc_arena *arena);
