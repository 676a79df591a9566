/* Fields that a record gets from what is around it. */
#include "store/fields.h"
#include "store/names.h"
#include "text/secrets.h"

bool mc_fields_take_any(mc_reader *reader, const mc_value *value, mc_record *record)
{
    mc_fields_take_object(reader, value, record);
    return record->text.len;
}

static bool says_whose(const mc_value *item)
{
    mc_value_each (member, item) {
        mc_field field = mc_fields_classify(member->name);
        if ((field == MC_FIELD_OWNER || field == MC_FIELD_TENANT) && !member->first &&
            !mc_fields_is_speech(member))
            return true;
    }
    return false;
}

/* Under a name such as `data` or `content`, they are one text's parts unless they say whose. */
static bool has_owned_items(const mc_value *list)
{
    mc_value_each (item, list) {
        if (says_whose(item))
            return true;
    }
    return false;
}

bool mc_fields_holds_records(const mc_value *member)
{
    const mc_name_sense *meaning = mc_name_meaning(member->name);
    if (meaning->lists)
        return member->first;
    return member->type == MC_VALUE_ARRAY && member->first &&
           (meaning->field != MC_FIELD_TEXT || has_owned_items(member)) &&
           (member->first->type == MC_VALUE_OBJECT || member->last->type == MC_VALUE_OBJECT) &&
           mc_holds_prose(member);
}

static bool has_vector(const mc_value *value, mc_arena *arena)
{
    mc_value_each (member, value) {
        if (mc_fields_classify(member->name) == MC_FIELD_VECTOR &&
            (member->first || mc_fields_vector(member, arena).len))
            return true;
    }
    return false;
}

const mc_value *mc_fields_banned_in(const mc_reader *reader, const mc_value *value)
{
    const mc_store *store = reader->store;
    if (!(store->is_banned || reader->mask_is_banned) || !value)
        return NULL;
    if (!value->first)
        return (value->type == MC_VALUE_STRING || value->type == MC_VALUE_BYTES) &&
                       mc_is_printable(value->text) &&
                       (reader->all_is_banned ||
                        (reader->mask_is_banned && mc_str_find(value->text, MC_STR(MC_MASK))) ||
                        (store->is_banned &&
                         store->is_banned(value, MC_STR_NONE, store->banned_by)))
                   ? value
                   : NULL;
    const mc_value *found = NULL;
    for (const mc_value *child = value->first; child && !found; child = child->next)
        found = mc_fields_banned_in(reader, child);
    return found;
}

bool mc_fields_is_sought_owner(const mc_reader *reader, mc_str tenant, mc_str id)
{
    const mc_store *store = reader->store;
    return store->is_banned && id.len &&
           store->is_banned(mc_value_new_string(reader->arena, id), tenant, store->banned_by);
}

const mc_value *mc_fields_take_banned(const mc_reader *reader, const mc_value *value,
                                      mc_record *record)
{
    const mc_value *found = mc_fields_banned_in(reader, value);
    if (found) {
        record->text = found->text;
        record->text_is_guessed = true;
    }
    return found;
}

const mc_value *mc_fields_take_object(mc_reader *reader, const mc_value *value, mc_record *record)
{
    const mc_value *text = mc_fields_take_whole(reader, value, record);
    return record->text.len ? text : mc_fields_take_banned(reader, value, record);
}

bool mc_fields_emit_secrets(mc_reader *reader, const mc_record *passed_over, GError **error)
{
    if (!passed_over->secrets.len || !reader->store->wants_secrets ||
        passed_over->state != MC_STATE_LIVE)
        return true;
    mc_record stray = *passed_over;
    stray.state = MC_STATE_COPY;
    stray.flags = MC_RECORD_STRAY;
    stray.text = stray.secrets;
    stray.other_text = stray.secrets = MC_STR_NONE;
    stray.where = MC_STR("no record");
    /* Its ref is shown, and so is made of the text as that is shown. */
    mc_str masked = mc_arena_copy(reader->arena, stray.text);
    mc_mask_secrets((char *)masked.ptr, masked.len);
    stray.key = mc_arena_join(reader->arena,
                              mc_arena_join(reader->arena, MC_STR("@secret"), ' ', stray.key), ' ',
                              mc_content_key(masked, reader->arena));

    bool unique_keys = reader->unique_keys;
    reader->unique_keys = false;
    bool emitted = mc_reader_emit(reader, &stray, NULL, error);
    reader->unique_keys = unique_keys;
    return emitted;
}

bool mc_fields_pass_over(mc_reader *reader, const mc_value *value, const mc_record *record,
                         GError **error)
{
    reader->store->textless++;
    mc_reader_show(reader, record->container, value);
    if (!mc_fields_emit_secrets(reader, record, error))
        return false;
    if (!(reader->want & MC_WANT_TEXTLESS) || !has_vector(value, reader->arena))
        return true;
    mc_record point = *record;
    point.state = MC_STATE_COPY;
    point.flags |= MC_RECORD_TEXTLESS;
    point.text = MC_STR("");
    point.where = MC_STR("a vector without text");
    /* It must not take a number from a record that has the same id. */
    point.key =
        mc_arena_printf(reader->arena, "@textless %" G_GUINT64_FORMAT, reader->store->textless);
    return mc_reader_emit(reader, &point, value, error);
}

static mc_str *party_of(mc_record *record, mc_field field)
{
    mc_str *const parties[] = {&record->tenant, &record->owner, &record->agent, &record->session};
    return field >= MC_FIELD_TENANT && field <= MC_FIELD_SESSION ? parties[field - MC_FIELD_TENANT]
                                                                 : NULL;
}

static bool take_part(mc_reader *reader, mc_record *record, mc_field field, mc_str key, int number)
{
    mc_str *party = party_of(record, field);
    if (party && !party->ptr) {
        mc_str part = mc_map_part(key, number);
        *party = part.len ? part : MC_STR_NONE;
        mc_reader_field(reader, record->container, field,
                        mc_arena_printf(reader->arena, "@key#%d", number).ptr);
    }
    return party;
}

void mc_fields_from_key(mc_reader *reader, mc_str key, mc_record *record)
{
    enum { MOST_PARTS = 8 };
    bool labelled = false;
    for (int n = 1; n < MOST_PARTS && mc_map_part(key, n + 2).ptr; n++) {
        mc_str label = mc_map_part(key, n);
        label.len -= label.len && label.ptr[label.len - 1] == 's';
        if (take_part(reader, record, mc_fields_classify(label), key, n + 1)) {
            labelled = true;
            n++;
        }
    }
    size_t slashes = 0;
    for (size_t i = 0; i < key.len; i++)
        slashes += key.ptr[i] == '/';
    bool three_parts = slashes == 2 && mc_map_part(key, 3).len && !mc_map_part(key, 4).ptr;
    if (!labelled && three_parts && !record->tenant.ptr && !record->owner.ptr) {
        take_part(reader, record, MC_FIELD_TENANT, key, 1);
        take_part(reader, record, MC_FIELD_OWNER, key, 2);
    }
}

void mc_fields_inherit(mc_record *record, const mc_record *parent)
{
    for (mc_field field = MC_FIELD_TENANT; field <= MC_FIELD_SESSION; field++) {
        if (!party_of(record, field)->ptr)
            *party_of(record, field) = *party_of((mc_record *)parent, field);
    }
    record->has_new_tenant |= parent->has_new_tenant;
    record->has_new_owner |= parent->has_new_owner;
    if (!record->source.ptr)
        record->source = parent->source;
    if (record->created == MC_TIME_NONE) {
        record->created = parent->created;
        record->has_borrowed_time = record->updated == MC_TIME_NONE;
    }
    if (record->expires == MC_TIME_NONE) {
        record->expires = parent->expires;
        record->expiry_date = parent->expiry_date;
    }
}
