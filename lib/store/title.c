#include "store/title.h"
#include "format/json.h"
#include "store/fields.h"

mc_str mc_title_label(mc_str name, mc_arena *arena)
{
    return mc_is_sentence(name) ? mc_content_key(name, arena) : name;
}

mc_str mc_title_quoted(const mc_value *member, mc_arena *arena)
{
    return mc_json_parse_first(mc_json_member_bytes(member), arena, NULL, NULL)->raw;
}

const mc_value *mc_title_find(const mc_value *object, mc_str label, mc_arena *arena)
{
    const mc_value *found = NULL;
    mc_value_each (member, mc_value_is(object, MC_VALUE_OBJECT) ? object : NULL) {
        if (mc_str_equal(mc_title_label(member->name, arena), label))
            found = member;
    }
    return found;
}

bool mc_title_splice(mc_splices *splices, const mc_value *object, mc_str quoted, bool back)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *title = mc_json_parse_first(quoted, arena, NULL, NULL);
    if (!mc_value_is(title, MC_VALUE_STRING))
        return false;
    mc_str label = mc_title_label(title->text, arena);
    const mc_value *member = mc_value_find(object, back ? label : title->text);
    if (member)
        mc_splice(splices, mc_title_quoted(member, arena),
                  back ? title->raw : mc_arena_printf(arena, "\"%.*s\"", MC_STR_ARG(label)));
    return member;
}
