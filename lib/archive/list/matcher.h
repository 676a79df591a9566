/* The invalidation list, compiled for matching. The cost for a record hardly depends on how many
 * entries there are, and any number of threads may use one screen at once. */
#pragma once
#include "archive/list/list.h"

typedef struct mc_screen mc_screen;

/* Takes the entries that stand now. `list` must outlive the screen. */
mc_screen *mc_screen_new(const mc_list *list);
void mc_screen_free(mc_screen *screen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_screen, mc_screen_free)

/* Whether nothing can match, so that callers may spare themselves the work. */
bool mc_screen_is_empty(const mc_screen *screen);

/* Weakest first. */
typedef enum {
    MC_HIT_NONE,
    MC_HIT_FRAGMENT,  /* for review: a stretch of an entry's text, in raw bytes */
    MC_HIT_SIMILAR,   /* for review */
    MC_HIT_CONTAINED, /* certain: the whole of a distinctive text inside a longer one */
    MC_HIT_EXACT,     /* certain */
} mc_hit_kind;

typedef struct {
    mc_hit_kind kind;
    const mc_invalidation *entry;
} mc_hit;

/* "fragment", "similar", "contained" or "exact". */
const char *mc_hit_name(mc_hit_kind kind);

static inline bool mc_hit_is_certain(mc_hit hit)
{
    return hit.kind >= MC_HIT_CONTAINED;
}

/* The strongest match of `record`, within each entry's scope and unless an exception clears it.
 * `text` is the record's, if the caller has it at hand; otherwise NULL. */
mc_hit mc_screen_record(const mc_screen *screen, const mc_record *record, const mc_text *text);

/* The same for a text that is known to have no certain match. */
mc_hit mc_screen_similar(const mc_screen *screen, const mc_record *record, const mc_text *text);

/* Appends every certain match (mc_hit), for naming the entries that still hold a record. */
void mc_screen_record_all(const mc_screen *screen, const mc_record *record, GArray *hits);

/* Whether an exception clears `record` of quoting or following from any entry. */
bool mc_screen_clears(const mc_screen *screen, const mc_record *record);
/* Whether `record` is within the entry's scope, and not cleared. */
bool mc_screen_covers(const mc_screen *screen, const mc_invalidation *entry,
                      const mc_record *record);
/* Whether some entry matches only a whole record, and whether some can match a fragment. */
bool mc_screen_has_short(const mc_screen *screen);
bool mc_screen_has_shingles(const mc_screen *screen);
/* mc_list_unknown() of its list. */
size_t mc_screen_unknown(const mc_screen *screen);

/* Both append entries (mc_hit), whatever their scope and whatever exceptions there are. */

/* Those of which `text` holds the whole. With `raw`, the text is a window of a file's bytes. */
void mc_screen_bytes(const mc_screen *screen, const mc_text *text, bool raw, GArray *hits);
/* Those of which it holds a stretch of ten words. */
void mc_screen_fragments(const mc_screen *screen, const mc_text *text, GArray *hits);

/* The most tokens that one entry has; windows must overlap by that many. */
size_t mc_screen_longest(const mc_screen *screen);

/* The screen of the archive's list as it stands, lent until the archive's next change. */
const mc_screen *mc_archive_screen(mc_archive *archive, GError **error);

/* Whether the record's text is to be shown only with --reveal. `screen` may be NULL. */
bool mc_screen_conceals(const mc_screen *screen, const mc_record *record);
