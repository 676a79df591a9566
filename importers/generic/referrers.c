#include "importers/generic/referrers.h"
#include "base/hash.h"
#include "store/fields.h"
#include "store/own_data.h"
#include "store/table/naming.h"
#include "text/text.h"

/* The kinds of a reference that does not say what it leads to. No stem has an underscore. */
#define ANY_KIND MC_STR("_any")
#define ANY_MODEL MC_STR("_model")

static uint64_t reference(mc_str kind, mc_str id)
{
    return mc_hash_chain(mc_hash(kind), mc_hash(id));
}

/* "memor" for "memories", "memory_id", "memoryIds" and "app.memory". */
static mc_str kind_of(mc_str name, mc_arena *arena)
{
    const char *dot = name.len ? memrchr(name.ptr, '.', name.len) : NULL;
    name = mc_table_name_plain(arena, dot ? mc_str_between(dot + 1, mc_str_end(name)) : name);
    mc_table_name_cut(&name, "ids id refs ref pk");
    return mc_table_plain_stem(name);
}

/* A number or a word may equal an id by chance. */
static bool is_distinctive(mc_str id)
{
    bool has_digit = false, has_letter = false;
    for (size_t i = 0; i < id.len; i++) {
        has_digit |= g_ascii_isdigit(id.ptr[i]);
        has_letter |= g_ascii_isalpha(id.ptr[i]);
    }
    return has_digit && has_letter;
}

static void add_ids(mc_tally *references, const mc_value *member, mc_str kind, mc_arena *arena)
{
    mc_str id = member->first ? MC_STR_NONE : mc_value_text(member, arena);
    if (id.len && !memchr(id.ptr, ' ', id.len) &&
        (!mc_str_equal(kind, ANY_KIND) || is_distinctive(id)))
        mc_tally_add(references, reference(kind, id));
    mc_value_each (item, member->type == MC_VALUE_ARRAY ? member : NULL) {
        if (!item->first)
            add_ids(references, item, kind, arena);
    }
}

/* Django's XML: <field to="app.memory">7</field>, or with an <object pk="7"> for each of many. */
static void add_declared(mc_tally *references, const mc_value *field, mc_str kind, mc_arena *arena)
{
    mc_value_each (member, field) {
        const mc_value *id = mc_str_is(member->name, "text") ? member : mc_value_get(member, "pk");
        if (id)
            add_ids(references, id, kind, arena);
    }
}

/* Versions of one memory may share its `memory_id`. */
static const mc_value *own_id(const mc_value *object)
{
    const mc_value *id = mc_value_get_either(object, "id", "pk");
    for (const mc_value *member = object->first; member && !id; member = member->next)
        id = mc_fields_classify(member->name) == MC_FIELD_ID ? member : NULL;
    return id && mc_holds_prose(object) ? id : NULL;
}

static void add_within(mc_tally *references, const mc_value *value, bool is_model, mc_arena *arena)
{
    mc_str declared = mc_value_get(value, "rel") ? mc_value_get_str(value, "to") : MC_STR_NONE;
    if (declared.len)
        add_declared(references, value, kind_of(declared, arena), arena);
    const mc_value *id = is_model ? NULL : own_id(value);
    bool has_model = mc_object_model(value).len;
    mc_value_each (member, value) {
        if (member->first)
            add_within(references, member, has_model && mc_str_is(member->name, "fields"), arena);
        mc_field field = mc_fields_classify(member->name);
        if (!member->name.len || member == id)
            continue;
        add_ids(references, member, kind_of(member->name, arena), arena);
        /* A model's foreign key may have any name. */
        if (is_model && (field < MC_FIELD_TENANT || field > MC_FIELD_AGENT))
            add_ids(references, member, ANY_MODEL, arena);
        else if (field == MC_FIELD_COUNT)
            add_ids(references, member, ANY_KIND, arena);
    }
}

void mc_referrers_add(mc_tally *references, const mc_value *value, mc_arena *arena)
{
    add_within(references, value, false, arena);
}

bool mc_referrers_lead_to(const mc_tally *references, const mc_value *object,
                          const mc_record *record, mc_str list, mc_arena *arena)
{
    mc_str model = mc_object_model(object), rest = record->file, file = MC_STR_NONE;
    mc_str_next(&rest, '.', &file);
    mc_str id = mc_value_text(model.len ? mc_value_get(object, "pk") : NULL, arena);
    id = id.len ? id : record->id;
    const mc_str kinds[] = {kind_of(model.len  ? model
                                    : list.len ? list
                                               : file,
                                    arena),
                            model.len ? ANY_MODEL : ANY_KIND,
                            kind_of(model.len ? model : record->kind, arena)};
    g_autoptr(mc_tally) own = NULL;
    for (size_t i = 0; id.len && i < G_N_ELEMENTS(kinds); i++) {
        uint64_t hash = reference(kinds[i], id);
        if (!kinds[i].len || !mc_tally_get(references, hash))
            continue;
        if (!own)
            mc_referrers_add(own = mc_tally_new(), object, arena);
        if (mc_tally_get(references, hash) > mc_tally_get(own, hash))
            return true;
    }
    return false;
}
