/* Escapes that folding leaves alone, since its scheme is frozen: HTML's named entities,
 * quoted-printable, the encoded words of mail headers, terminal colours, and bytes of UTF-8 written
 * one by one as \xc3 or \303. */
#pragma once
#include "base/str.h"

/* `text` with those decoded; NULL if it has none. */
GString *mc_escapes_decode(mc_str text);
