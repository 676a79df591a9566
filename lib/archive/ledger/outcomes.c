#include "archive/ledger/outcomes.h"
#include "archive/archive_private.h"
#include "archive/ledger/operation.h"

uint64_t mc_outcome_hash(const mc_record *subject, const mc_record *after)
{
    uint64_t hash =
        mc_hash_chain(mc_hash(mc_str_of(subject->store->name)), mc_hash(subject->container));
    hash = mc_hash_chain(hash, mc_hash(subject->key));
    return after ? mc_hash_chain(mc_hash_chain(hash, mc_hash(after->text)), mc_hash(after->owner))
                 : hash;
}

static void note_outcome(const mc_edit *edit, void *outcomes)
{
    mc_tally_add(outcomes, mc_outcome_hash(mc_edit_subject(edit), edit->after));
}

const mc_tally *mc_outcomes(mc_archive *archive, GError **error)
{
    mc_tally *known = g_datalist_get_data(&archive->derived, "outcomes");
    if (known)
        return known;
    g_autoptr(mc_tally) outcomes = mc_tally_new();
    if (!mc_operations_each_edit(archive, NULL, note_outcome, outcomes, error))
        return NULL;
    g_datalist_set_data_full(&archive->derived, "outcomes", outcomes,
                             (GDestroyNotify)mc_tally_free);
    return g_steal_pointer(&outcomes);
}
