#include "importers/generic/sought.h"
#include "format/json.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/pair.h"
#include "store/table/cells.h"
#include "text/text.h"

enum { DEEPEST_WRAPPER = 4 };

/* The surest member for `field`, in the object or its wrappers; or unknown. */
static mc_str field_of(const mc_value *object, mc_field field, int depth, mc_arena *arena)
{
    const mc_value *best = NULL;
    mc_str wrapped = MC_STR_NONE;
    mc_value_each (member, object) {
        const mc_name_sense *meaning = mc_name_meaning(member->name);
        if (meaning->field == field && mc_value_text(member, arena).len &&
            (!best || meaning->rank < mc_name_meaning(best->name)->rank))
            best = member;
        else if (meaning->wraps && !wrapped.len && depth < DEEPEST_WRAPPER)
            wrapped = field_of(mc_json_open(member, arena), field, depth + 1, arena);
    }
    return best ? mc_cell_spelling(best, arena) : wrapped;
}

static bool is_sought(const mc_reader *reader, const mc_value *object, mc_str tenant, mc_str id)
{
    if (!id.len)
        return false;
    mc_str own = field_of(object, MC_FIELD_TENANT, 0, reader->arena);
    tenant = own.len ? own : tenant;
    return (tenant.len && mc_fields_is_sought_owner(reader, tenant, id)) ||
           mc_fields_is_sought_owner(reader, MC_STR_NONE, id);
}

static mc_str user_of_row(const mc_reader *reader, const mc_value *row, mc_str tenant)
{
    if (row->type != MC_VALUE_OBJECT || mc_name_meaning(row->name)->lists)
        return MC_STR_NONE;
    mc_str found = MC_STR_NONE;
    bool has_id = false;
    mc_value_each (member, row) {
        if (member->first && mc_fields_holds_records(member))
            return MC_STR_NONE;
        mc_field field = mc_fields_classify(member->name);
        if (member->first || (field != MC_FIELD_ID && field != MC_FIELD_OWNER))
            continue;
        mc_str id = mc_cell_spelling(member, reader->arena);
        has_id |= field == MC_FIELD_ID || mc_str_is(member->name, "user_id");
        found = is_sought(reader, row, tenant, id) ? id : found;
    }
    /* Beside an id, a number that the row is filed under is only its place. */
    bool is_place = has_id && row->name.len && g_ascii_isdigit(row->name.ptr[0]);
    return !found.len && !is_place && is_sought(reader, row, tenant, row->name) ? row->name : found;
}

static bool has_other_owner(const mc_value *value, mc_str owner, mc_arena *arena)
{
    mc_str own = field_of(value, MC_FIELD_OWNER, DEEPEST_WRAPPER, arena);
    mc_value_each (child, value) {
        if (child->first && has_other_owner(child, owner, arena))
            return true;
    }
    return own.len && !mc_str_equal(own, owner);
}

/* A number or a few letters may be a part of any key. */
static bool is_distinct(mc_str id)
{
    enum { SHORTEST = 5 };
    size_t digits = 0;
    while (digits < id.len && g_ascii_isdigit(id.ptr[digits]))
        digits++;
    return id.len >= SHORTEST && digits < id.len;
}

/* As a JavaScript Map is saved: ["user:ilse77:note", {...}]. */
static mc_str owner_of_pair(const mc_reader *reader, const mc_value *pair, mc_str tenant)
{
    if (!mc_value_is_pair(pair))
        return MC_STR_NONE;
    mc_str owner = field_of(pair->last, MC_FIELD_OWNER, 0, reader->arena);
    if (owner.len)
        return is_sought(reader, pair->last, tenant, owner) ? owner : MC_STR_NONE;
    for (mc_str rest = pair->first->text, part; rest.len && mc_str_next(&rest, ':', &part);) {
        if (is_distinct(part) && is_sought(reader, pair->last, tenant, part))
            return part;
    }
    return MC_STR_NONE;
}

static mc_str owner_of_list(const mc_reader *reader, const mc_value *list, mc_str tenant)
{
    if (!mc_value_get(list->first, "role"))
        return owner_of_pair(reader, list, tenant);
    return is_distinct(list->name) && !mc_name_is_for_texts(list->name) &&
                   is_sought(reader, NULL, tenant, list->name)
               ? list->name
               : MC_STR_NONE;
}

static mc_str owner_of_entry(const mc_reader *reader, const mc_value *entry, mc_str list,
                             mc_str tenant)
{
    /* One with a text is a record as it is, and its lists may hold more of them. */
    if (!mc_name_is_for_sessions(list) && (!mc_name_meaning(list)->lists || mc_holds_prose(entry)))
        return MC_STR_NONE;
    mc_str owner = field_of(entry, MC_FIELD_OWNER, 0, reader->arena);
    return is_sought(reader, entry, tenant, owner) ? owner : MC_STR_NONE;
}

mc_str mc_sought_owner_of(const mc_reader *reader, const mc_value *value, mc_str list,
                          mc_str tenant)
{
    if (mc_name_lists(list) == MC_FIELD_OWNER)
        return user_of_row(reader, value, tenant);
    mc_str owner = value->type == MC_VALUE_ARRAY    ? owner_of_list(reader, value, tenant)
                   : value->type == MC_VALUE_OBJECT ? owner_of_entry(reader, value, list, tenant)
                                                    : MC_STR_NONE;
    return owner.len && !has_other_owner(value, owner, reader->arena) ? owner : MC_STR_NONE;
}

bool mc_sought_id_is_needed(const mc_value *member, const mc_value *holder)
{
    mc_value_each (other, mc_fields_classify(member->name) == MC_FIELD_OWNER ? holder : NULL) {
        if (mc_fields_classify(other->name) == MC_FIELD_COUNT && other->type == MC_VALUE_STRING &&
            other->text.len && !mc_is_prose(other->text) && !mc_str_is(other->name, "version"))
            return true;
    }
    return false;
}
