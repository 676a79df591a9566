#include "base/hash.h"
#include "store/leaves/units_private.h"
#include "text/text.h"

static uint64_t hash_of(const mc_value *value)
{
    if (value->raw.ptr)
        return mc_hash(value->raw);
    uint64_t hash = mc_hash(value->text);
    if (value->type < MC_VALUE_NUMBER)
        hash = mc_hash_chain(value->type, (uint64_t)value->integer);
    mc_value_each (child, value)
        hash = mc_hash_chain(mc_hash_chain(hash, mc_hash(child->name)), hash_of(child));
    return hash;
}

static void offer(const mc_unit_sink *sink, const mc_unit *unit)
{
    if (!sink->wants ||
        sink->wants(mc_hash_chain(mc_hash(unit->place), hash_of(unit->value)), sink->data))
        sink->take(unit, sink->data);
}

void mc_units_offer(const mc_unit_sink *sink, mc_unit_kind kind, mc_str place,
                    const mc_value *value)
{
    offer(sink, &(mc_unit){.kind = kind, .place = place, .value = value});
}

void mc_units_offer_line(const mc_unit_sink *sink, mc_str line)
{
    mc_value trimmed = {.type = MC_VALUE_STRING, .text = mc_str_trim(line)};
    offer(sink, &(mc_unit){MC_UNIT_VALUE, MC_STR(""), &trimmed, line});
}

void mc_units_offer_bytes(const mc_unit_sink *sink, mc_unit_kind kind, mc_str place, mc_str bytes)
{
    mc_units_offer(sink, kind, place, &(mc_value){.type = MC_VALUE_STRING, .text = bytes});
}

void mc_units_offer_damage(const mc_unit_sink *sink, const char *path, mc_str place,
                           GError **failure)
{
    g_autoptr(GError) damage = g_steal_pointer(failure);
    if (!damage)
        return;
    /* The same damage in a copy of the file must give the same unit. */
    g_autoptr(GString) why = g_string_new(damage->message);
    g_string_replace(why, path, "the file", 0);
    mc_units_offer_bytes(sink, MC_UNIT_DAMAGE, place, mc_str_of_string(why));
}
