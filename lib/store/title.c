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

GHashTable *mc_members_of(const mc_value *object)
{
    GHashTable *members = g_hash_table_new(mc_str_key_hash, mc_str_key_equal);
    mc_value_each (member, mc_value_is(object, MC_VALUE_OBJECT) ? object : NULL)
        g_hash_table_insert(members, (void *)&member->name, (void *)member);
    return members;
}

bool mc_title_splice(mc_splices *splices, GHashTable *members, mc_str quoted, bool back,
                     GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *title = mc_json_parse_first(quoted, arena, NULL, NULL);
    if (!mc_value_is(title, MC_VALUE_STRING))
        return false;
    mc_str label = mc_title_label(title->text, arena);
    const mc_value *member = g_hash_table_lookup(members, back ? &label : &title->text);
    if (!member)
        return false;
    if (g_hash_table_contains(members, back ? &title->text : &label))
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "a member's name was written again after it became \"%.*s\"; merge those "
                       "two members, or rename that one",
                       MC_STR_ARG(label));
    mc_splice(splices, mc_title_quoted(member, arena),
              back ? title->raw : mc_arena_printf(arena, "\"%.*s\"", MC_STR_ARG(label)));
    return g_hash_table_remove(members, &member->name);
}
