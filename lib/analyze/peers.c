#include "analyze/peers.h"
#include "store/event.h"
#include "text/text.h"

static bool is_for_messages(mc_str container)
{
    return mc_str_find(container, MC_STR("essage")) || mc_str_find(container, MC_STR("ranscript"));
}

bool mc_record_is_memory(const mc_record *record)
{
    if (record->state != MC_STATE_LIVE || record->is_paired || record->is_positional ||
        record->has_own_data || mc_record_is_message(record) || mc_str_is(record->kind, "message"))
        return false;
    return !record->is_loose || !(record->has_role || is_for_messages(record->container));
}

uint64_t mc_holder_hash(const mc_record *record)
{
    const mc_str names[] = {record->tenant, record->owner, record->agent};
    uint64_t hash = (uintptr_t)record->store;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        hash = mc_hash_chain(hash, names[i].len ? mc_hash(names[i]) : 0);
    return hash;
}

uint64_t mc_peers_hash(const mc_record *record)
{
    const mc_str names[] = {record->container, record->kind,
                            record->owner.len ? MC_STR_NONE : record->session};
    uint64_t hash = mc_hash_chain(mc_holder_hash(record), record->section);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        hash = mc_hash_chain(hash, names[i].len ? mc_hash(names[i]) : 0);
    return hash;
}
