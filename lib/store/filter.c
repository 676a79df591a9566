#include "store/filter.h"
#include "store/store.h"

bool mc_filter_is_set(const mc_filter *filter)
{
    return filter->store || filter->tenant || filter->owner || filter->session || filter->source ||
           filter->since != MC_TIME_NONE || filter->until != MC_TIME_NONE;
}

static bool allows(const char *wanted, mc_str value)
{
    return !wanted || mc_str_is(value, wanted);
}

bool mc_filter_matches(const mc_filter *filter, const mc_record *record)
{
    mc_time written = MAX(record->created, record->updated);
    return allows(filter->store, mc_str_of(record->store->name)) &&
           allows(filter->tenant, record->tenant) && allows(filter->owner, record->owner) &&
           allows(filter->session, record->session) && allows(filter->source, record->source) &&
           written >= filter->since &&
           (filter->until == MC_TIME_NONE || (written != MC_TIME_NONE && written <= filter->until));
}

bool mc_filter_check(const mc_filter *filter, const GPtrArray *stores, GError **error)
{
    for (guint i = 0; i < stores->len; i++) {
        if (allows(filter->store, mc_str_of(((const mc_store *)stores->pdata[i])->name)))
            return true;
    }
    return !filter->store ||
           mc_fail(error, MC_ERROR_USAGE,
                   "no store named '%s' is among those concerned; see 'memcase status'",
                   filter->store);
}
