#include "analyze/peers.h"
#include "store/event.h"
#include "text/text.h"

static bool is_for_messages(mc_str container)
{
    return mc_str_find(container, MC_STR("essage")) || mc_str_find(container, MC_STR("ranscript"));
}

/* LangChain and its like give the speaker as a message's type, or the name of its class. */
static bool is_kind_of_turn(mc_str kind)
{
    g_autofree char *lower = g_ascii_strdown(kind.ptr ?: "", (gssize)kind.len);
    return g_str_has_suffix(lower, "message") || g_str_has_suffix(lower, "messagechunk") ||
           g_strv_contains(
               (const char *[]){"human", "ai", "assistant", "system", "tool", "function", NULL},
               lower);
}

bool mc_record_is_turn(const mc_record *record)
{
    return record->is_paired || mc_record_is_message(record) ||
           mc_str_is(record->kind, "message") ||
           (record->is_loose && (record->has_role || is_for_messages(record->container) ||
                                 (record->kind.len && is_kind_of_turn(record->kind))));
}

bool mc_record_is_memory(const mc_record *record)
{
    return record->state == MC_STATE_LIVE && !record->is_positional && !record->has_own_data &&
           !mc_record_is_turn(record);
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
