/* The invalidation list, compiled for matching. The cost for a record hardly depends on how many
 * entries there are, and any number of threads may use one matcher at once. */
#pragma once
#include "archive/list/list.h"

typedef struct mc_list_matcher mc_list_matcher;

/* Takes the entries that stand now. `list` must outlive the matcher. */
mc_list_matcher *mc_list_matcher_new(const mc_list *list);
/* The same less the invalidations whose ids are in the set `ids`. */
mc_list_matcher *mc_list_matcher_without(const mc_list *list, GHashTable *ids);
void mc_list_matcher_free(mc_list_matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_list_matcher, mc_list_matcher_free)

/* Whether nothing can match, so that callers may spare themselves the work. */
bool mc_list_matcher_is_empty(const mc_list_matcher *matcher);

/* Weakest first. */
typedef enum {
    MC_HIT_NONE,
    MC_HIT_FRAGMENT,  /* for review: a stretch of an entry's text, in raw bytes */
    MC_HIT_CLUE,      /* for review: a rare identifier of an entry, or all of a short one */
    MC_HIT_SIMILAR,   /* for review */
    MC_HIT_VALUE,     /* certain: a banned value */
    MC_HIT_CONTAINED, /* certain: the whole of a distinctive text inside a longer one */
    MC_HIT_EXACT,     /* certain */
} mc_hit_kind;

typedef struct {
    mc_hit_kind kind;
    const mc_invalidation *entry;
} mc_hit;

/* "fragment", "clue", "similar", "value", "contained" or "exact". */
const char *mc_hit_name(mc_hit_kind kind);

static inline bool mc_hit_is_certain(mc_hit hit)
{
    return hit.kind >= MC_HIT_VALUE;
}

/* The name of a match by the language model: see archive/list/gists.h. */
#define MC_MATCH_MEANING "meaning"

/* Whether a match of this name says that the record is only like an entry. */
bool mc_hit_name_is_resemblance(const char *name);

/* The strongest match of `record`, within each entry's scope and unless an exception clears it.
 * `text` is the record's, if the caller has it at hand; otherwise NULL. */
mc_hit mc_list_match(const mc_list_matcher *matcher, const mc_record *record, const mc_text *text);

/* The exact match that any memory of a forgotten owner is, whatever its text. */
mc_hit mc_list_match_owner(const mc_list_matcher *matcher, const mc_record *record);

/* As mc_list_match(), for a text that is known to be no entry, and to hold no distinctive one. */
mc_hit mc_list_match_similar(const mc_list_matcher *matcher, const mc_record *record,
                             const mc_text *text);

/* Appends every certain match (mc_hit), for naming the entries that still hold a record. */
void mc_list_match_all(const mc_list_matcher *matcher, const mc_record *record, GArray *hits);

/* Whether an exception clears `record` of quoting or following from any entry. */
bool mc_list_matcher_clears(const mc_list_matcher *matcher, const mc_record *record);
/* `entry` if the record is in its scope and not cleared, and otherwise NULL. Where many entries
 * have one text, a search gives only a few, and this may return another that `entry` stands for. */
const mc_invalidation *mc_list_matcher_covering(const mc_list_matcher *matcher,
                                                const mc_invalidation *entry,
                                                const mc_record *record);
/* Whether some entry matches only a whole record, and whether some can match a fragment. */
bool mc_list_matcher_has_short(const mc_list_matcher *matcher);
bool mc_list_matcher_has_shingles(const mc_list_matcher *matcher);
/* Whether it bans any value, or the id of a forgotten owner. */
bool mc_list_matcher_has_values(const mc_list_matcher *matcher);
/* If so, records are to be read with MC_WANT_NATIVE, which tells memories from other rows. */
bool mc_list_matcher_has_owners(const mc_list_matcher *matcher);
const mc_list *mc_list_matcher_list(const mc_list_matcher *matcher);
/* mc_list_unknown() of its list. */
size_t mc_list_matcher_unknown(const mc_list_matcher *matcher);

/* Both append entries (mc_hit), whatever their scope and whatever exceptions there are. */

/* Those of which `text` holds the whole, values too. With `raw`, the text is a window of a file's
 * bytes. */
void mc_list_match_bytes(const mc_list_matcher *matcher, const mc_text *text, bool raw,
                         GArray *hits);
/* Those of which it holds a stretch of ten words. */
void mc_list_match_fragments(const mc_list_matcher *matcher, const mc_text *text, GArray *hits);

/* A quick test, which ids and dates fail: whether mc_list_match_bytes() could find anything. */
bool mc_list_may_lie_in(const mc_list_matcher *matcher, mc_str text);

/* The most tokens that one entry has; windows must overlap by that many. */
size_t mc_list_matcher_longest(const mc_list_matcher *matcher);

/* The matcher of the archive's list as it stands, lent until the archive's next change. Fails as
 * mc_list_load() does. */
const mc_list_matcher *mc_archive_matcher(mc_archive *archive, GError **error);

/* The same, only for mc_list_matcher_conceals(). If the list is not trusted, any text might be on
 * it, so this one conceals them all. */
const mc_list_matcher *mc_archive_concealer(mc_archive *archive, GError **error);

/* Whether the record's text is to be shown only with --reveal. `matcher` may be NULL. */
bool mc_list_matcher_conceals(const mc_list_matcher *matcher, const mc_record *record);
