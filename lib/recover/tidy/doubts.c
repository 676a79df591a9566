#include "recover/tidy/doubts.h"
#include "analyze/peers.h"
#include "store/names.h"
#include "store/table/attached.h"
#include "text/text.h"

/* "users" for "export/users.json". */
static mc_str stem_of(mc_str file)
{
    mc_str name = MC_STR(""), stem = name;
    for (mc_str part; mc_str_next(&file, '/', &part);)
        name = part;
    mc_str_next(&name, '.', &stem);
    return stem;
}

/* In a document, only its key may say which table it is in: "users/1". */
static mc_str table_of(const mc_record *record)
{
    mc_str table = record->container, name = MC_STR("");
    if (table.len || !record->is_loose)
        return table;
    for (mc_str rest = record->key, part; mc_str_next(&rest, '/', &part); name = part)
        table = name;
    return table;
}

bool mc_record_is_listing(const mc_record *record)
{
    /* USER.md holds notes on a user, and agents.json may hold each agent's memories. */
    return mc_name_lists(table_of(record)) != MC_FIELD_COUNT ||
           (record->text_is_guessed && !mc_name_is_for_texts(table_of(record)) &&
            mc_name_lists(stem_of(record->file)) != MC_FIELD_COUNT);
}

static uint64_t container_key(const mc_record *record)
{
    mc_str table = table_of(record);
    return mc_hash_chain((uintptr_t)record->store, table.len ? mc_hash(table) : 0);
}

/* "billing" and "shippingAddress" are words; "m17", "beef" and "xKqPzR" were generated. */
static bool is_word(mc_str part)
{
    enum { SHORTEST = 3 };
    size_t capitals = 0;
    bool is_hex = true;
    for (size_t i = 0; i < part.len; i++) {
        if (g_ascii_isdigit(part.ptr[i]))
            return false;
        capitals += g_ascii_isupper(part.ptr[i]);
        is_hex &= g_ascii_isxdigit(part.ptr[i]);
    }
    return part.len >= SHORTEST && !is_hex && (capitals * 3 <= part.len || capitals == part.len);
}

/* An id may say what its text is the value of: "billing_address". */
static uint64_t words_of(mc_str id)
{
    uint64_t hash = 0;
    for (size_t start = 0, at = 0; id.len && at <= id.len; at++) {
        if (at < id.len && (g_ascii_isalnum(id.ptr[at]) || (uint8_t)id.ptr[at] >= 0x80))
            continue;
        mc_str part = {id.ptr + start, at - start};
        hash = is_word(part) ? mc_hash_chain(hash, mc_hash(part)) : hash;
        start = at + 1;
    }
    return hash;
}

uint64_t mc_doubts_distinction(const mc_doubts *doubts, const mc_record *record)
{
    return mc_hash_chain(mc_hash_chain(record->particulars, words_of(record->id)),
                         mc_tables_attached_to(&doubts->attached, record));
}

static uint64_t kept_key(const mc_doubts *doubts, const mc_record *record)
{
    return mc_hash_chain(mc_holder_hash(record), mc_doubts_distinction(doubts, record));
}

static uint64_t session_key(const mc_record *record)
{
    return mc_hash_chain((uintptr_t)record->store, mc_hash(record->session));
}

void mc_doubts_learn(mc_doubts *doubts, const mc_record *record, bool is_kept)
{
    if (record->owner.len && record->session.len)
        mc_intmap_set(&doubts->sessions, session_key(record), 1);
    if (record->tenant.len || record->owner.len)
        mc_intmap_set(&doubts->held, container_key(record), 1);
    if (is_kept)
        mc_intmap_set(&doubts->kept, kept_key(doubts, record), 1);
}

mc_doubt mc_doubts_about(const mc_doubts *doubts, const mc_record *record, mc_junk junk)
{
    if (junk == MC_JUNK_KINDS || junk == MC_JUNK_ORPHAN || record->state != MC_STATE_LIVE)
        return MC_DOUBT_NONE;
    if (mc_record_is_listing(record))
        return MC_DOUBT_LISTING;
    if (record->has_own_data)
        return MC_DOUBT_OWN_DATA;
    if (junk == MC_JUNK_OWNERLESS && !record->owner.len && record->session.len &&
        mc_record_is_turn(record) && mc_intmap_get(&doubts->sessions, session_key(record)))
        return MC_DOUBT_REPLY;
    if (junk == MC_JUNK_OWNERLESS && record->text_is_guessed && table_of(record).len &&
        !mc_name_is_for_texts(table_of(record)) &&
        !mc_intmap_get(&doubts->held, container_key(record)))
        return MC_DOUBT_UNHELD;
    return junk == MC_JUNK_DUPLICATE && !mc_intmap_get(&doubts->kept, kept_key(doubts, record))
               ? MC_DOUBT_DIFFERS
               : MC_DOUBT_NONE;
}

void mc_doubts_explain(const mc_doubts *doubts, mc_plan *plan)
{
    static const char *const reasons[MC_DOUBT_KINDS] = {
        [MC_DOUBT_LISTING] = "Entries in a list of users, tenants or agents are not memory",
        [MC_DOUBT_OWN_DATA] = "Rows with data of their own, such as orders, are not memory",
        [MC_DOUBT_UNHELD] = "Rows of a table in which none has an owner may not be memory",
        [MC_DOUBT_REPLY] = "Messages in a conversation that has an owner are not ownerless",
        [MC_DOUBT_DIFFERS] = "Records that differ in another field are no duplicates",
        [MC_DOUBT_OUTLIVES] = "Duplicates that outlive the oldest copy are still needed",
        [MC_DOUBT_UNMASKS] = "The last lines of some ids keep earlier ones from being served again",
    };
    for (mc_doubt doubt = MC_DOUBT_NONE + 1; doubt < MC_DOUBT_KINDS; doubt++) {
        if (doubts->counts[doubt])
            mc_plan_note(plan, "%s, and stay: %zu.", reasons[doubt], doubts->counts[doubt]);
    }
}

void mc_doubts_clear(mc_doubts *doubts)
{
    mc_intmap_clear(&doubts->attached);
    mc_intmap_clear(&doubts->held);
    mc_intmap_clear(&doubts->kept);
    mc_intmap_clear(&doubts->sessions);
}
