/* Where the fields of a store are: as --map says, and as a read finds them. */
#include "format/json.h"
#include "store/reader_state.h"

void mc_reader_note(mc_reader *reader, mc_str container, mc_field field, mc_str where)
{
    struct mc_reader_state *state = reader->state;
    if (!mc_str_equal(container, mc_str_of_string(state->container))) {
        mc_str_append(g_string_truncate(state->container, 0), container);
        state->container_fields = 0;
    }
    if (state->container_fields & 1u << field)
        return;
    state->container_fields |= 1u << field;
    if (mc_tally_add(state->noted, mc_hash(container) + field) == 1)
        mc_store_note_field(reader->store, container, field, where);
}

void mc_reader_field(mc_reader *reader, mc_str container, mc_field field, const char *where)
{
    if (!mc_reader_rule(reader, container, field))
        mc_reader_note(reader, container, field, mc_str_of(where));
}

static bool in_scope(const mc_map_rule *rule, const mc_reader *reader, mc_str container)
{
    return !rule->scope || strcmp(rule->scope, reader->store->name) == 0 ||
           mc_str_is(container, rule->scope) ||
           (container.len && reader->whole_table.len &&
            mc_str_is(reader->whole_table, rule->scope));
}

const mc_map_rule *mc_reader_rule(const mc_reader *reader, mc_str container, mc_field field)
{
    const mc_map *map = reader->store->map;
    for (guint i = map ? map->rules->len : 0; i-- > 0;) {
        const mc_map_rule *rule = map->rules->pdata[i];
        if (rule->field == field && in_scope(rule, reader, container))
            return rule;
    }
    return NULL;
}

const mc_value *mc_reader_lookup(mc_reader *reader, const mc_map_rule *rule,
                                 const mc_value *payload)
{
    const mc_value *value = mc_json_path(payload, rule->where, reader->arena);
    if (value)
        return value;
    /* As a header is typed in a spreadsheet, its letter case is no part of its name. */
    size_t len = strlen(rule->where);
    mc_value_each (member, payload) {
        mc_str name = mc_str_trim(member->name);
        if (name.len == len && g_ascii_strncasecmp(name.ptr, rule->where, len) == 0)
            return member;
    }
    return NULL;
}
