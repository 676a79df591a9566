#include "store/genre.h"
#include "store/provenance.h"
#include "store/store.h"

static bool is_labelled(const mc_record *record, const char *words)
{
    const mc_str labels[] = {record->kind, record->source, record->container,
                             record->key,  record->file,   record->agent};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (mc_label_has(labels[i], words))
            return true;
    return false;
}

bool mc_record_is_digest(const mc_record *record)
{
    return record->store->role == MC_ROLE_SUMMARY || record->derived_from.len ||
           is_labelled(record, "summary summaries summarizer summariser summarization digest "
                               "digests recap recaps reflection reflections insight insights "
                               "lesson lessons learnings consolidated consolidation compaction "
                               "episode episodes episodic procedural playbook handoff handover "
                               "profile profiles translation translations");
}

bool mc_record_is_note(const mc_record *record)
{
    return is_labelled(record, "note notes md markdown journal diary scratchpad");
}
