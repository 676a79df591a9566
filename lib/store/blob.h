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
