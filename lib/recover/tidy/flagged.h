/* The junk that it takes an audit to tell. Private to lib/recover/tidy. */
#pragma once
#include "base/intmap.h"
#include "recover/appended.h"
#include "recover/tidy/tidy.h"

/* Both are keyed by mc_flagged_key(). */
typedef struct {
    mc_intmap junk; /* -> 1 + its mc_junk */
    mc_intmap kept; /* the copies that stay of a finding */
} mc_flagged;

/* Of one record with one text and owner. */
uint64_t mc_flagged_key(const mc_record *record);

bool mc_flagged_find(mc_plan *plan, const mc_tidy_request *request, const mc_appended *appended,
                     mc_flagged *flagged, GError **error);
void mc_flagged_clear(mc_flagged *flagged);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mc_flagged, mc_flagged_clear)

static inline bool mc_tidy_has_expired(const mc_tidy_request *request, const mc_record *record)
{
    return mc_record_end(record) < request->now;
}
