/* Finds any of many fingerprinted texts inside a longer one, at a cost that hardly depends on how
 * many there are. */
#pragma once
#include "text/fingerprint.h"

typedef struct mc_matcher mc_matcher;

typedef enum {
    MC_MATCH_TEXT, /* a record's text: a match starts and ends where tokens do */
    MC_MATCH_RAW,  /* a file's bytes, where a value touches its neighbours with no separator */
} mc_match_mode;

typedef struct {
    uint32_t id;       /* as given to mc_matcher_add() */
    size_t first, end; /* the tokens that matched */
} mc_match;

mc_matcher *mc_matcher_new(void);
void mc_matcher_free(mc_matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_matcher, mc_matcher_free)

/* Copies `part`. Several ids may have the same one. */
void mc_matcher_add(mc_matcher *matcher, const mc_containment *part, uint32_t id);

/* Replaces the contents of `matches` (mc_match) with the first occurrence of each added part in
 * `text`, and returns whether there is one. Threads may scan at once while nothing is added.
 *
 * To search a file, give mc_text_set() its bytes in windows that overlap by more than the longest
 * text sought. Escaped forms, and ASCII text in UTF-16, are found as they are. */
bool mc_matcher_scan(const mc_matcher *matcher, const mc_text *text, mc_match_mode mode,
                     GArray *matches);
