#include "importers/logs/otlp_values.h"

#include "format/json.h"

enum { MAX_NAME = 64, MAX_NESTING = 8 };

const mc_value *mc_otlp_get(const mc_value *object, const char *name)
{
    const mc_value *found = mc_value_get(object, name);
    char snake[MAX_NAME + 2];
    size_t len = 0;

    for (const char *at = name; !found && *at && len < MAX_NAME; at++) {
        if (g_ascii_isupper(*at))
            snake[len++] = '_';
        snake[len++] = g_ascii_tolower(*at);
    }
    return found ?: mc_value_find(object, (mc_str){snake, len});
}

/* A list of {key, value} as an object. */
static mc_value *plain_members(const mc_value *list, mc_arena *arena)
{
    mc_value *object = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (pair, list)
        mc_value_add(object, mc_value_get_str(pair, "key"),
                     mc_otlp_value(mc_value_get(pair, "value"), arena));
    return object;
}

mc_value *mc_otlp_attributes(const mc_value *holder, mc_arena *arena)
{
    return plain_members(mc_value_get(holder, "attributes"), arena);
}

mc_value *mc_otlp_value(const mc_value *any, mc_arena *arena)
{
    const mc_value *inner = mc_value_first(any);

    if (inner && mc_str_has_prefix(inner->name, MC_STR("kvlist")))
        return plain_members(mc_value_get(inner, "values"), arena);
    mc_value *value = mc_value_new(arena, inner ? MC_VALUE_ARRAY : MC_VALUE_NULL);
    if (inner && mc_str_has_prefix(inner->name, MC_STR("array"))) {
        mc_value_each (item, mc_value_get(inner, "values"))
            mc_value_add(value, MC_STR_NONE, mc_otlp_value(item, arena));
    } else if (inner) {
        *value = *inner;
        value->next = NULL;
    }
    return value;
}

mc_str mc_otlp_prompt(const mc_value *attributes, mc_arena *arena)
{
    static const char *const prefixes[] = {"gen_ai.input.messages", "gen_ai.system_instructions",
                                           "gen_ai.prompt", "llm.input_messages.", "input.value"};
    g_autoptr(GString) prompt = g_string_new(NULL);

    mc_value_each (attribute, attributes)
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
            if (mc_str_has_prefix(attribute->name, mc_str_of(prefixes[i])))
                g_string_append_c(mc_str_append(prompt, mc_log_text(attribute, arena)), '\n');
    return mc_arena_copy(arena, mc_str_of_string(prompt));
}

/* A call is a part of the type "tool_call" or, as before version 1.37, an item of `tool_calls`. */
static void find_calls(const mc_value *value, bool listed, int depth, mc_value *calls,
                       mc_arena *arena)
{
    if (!value || depth > MAX_NESTING)
        return;
    value = mc_json_open(value, arena);
    const mc_value *function = mc_value_get(value, "function") ?: value;
    mc_str type = mc_value_get_str(value, "type");
    if (mc_value_get(function, "name") &&
        (listed || mc_str_is(type, "tool_call") || mc_str_is(type, "tool_use"))) {
        mc_value *call = mc_value_add(calls, MC_STR_NONE, mc_value_new(arena, MC_VALUE_OBJECT));
        const mc_value *args = mc_log_member(function, " arguments args input ");
        mc_value_set(call, "id", mc_value_get_str(value, "id"), arena);
        mc_value_set(call, "name", mc_value_get_str(function, "name"), arena);
        if (args)
            mc_value_share(call, MC_STR("arguments"), args, arena);
        return;
    }
    mc_value_each (child, value) {
        bool is_list = mc_str_is(child->name, "tool_calls");
        /* What a model wrote as text is no call, whatever it looks like. */
        if (value->type == MC_VALUE_ARRAY || is_list || mc_str_is(child->name, "parts") ||
            mc_str_is(child->name, "message") ||
            (child->first && mc_str_is(child->name, "content")))
            find_calls(child, is_list || (listed && value->type == MC_VALUE_ARRAY), depth + 1,
                       calls, arena);
    }
}

/* OpenInference and OpenLLMetry flatten them, to PREFIX.N...tool_calls.M...FIELD. */
static void gather_flat_calls(const mc_value *attributes, mc_value *calls, mc_arena *arena)
{
    const mc_str list = MC_STR(".tool_calls.");
    g_autoptr(GHashTable) by_place = NULL;

    mc_value_each (attribute, attributes) {
        mc_str name = attribute->name, number;
        bool is_output = mc_str_has_prefix(name, MC_STR("llm.output_messages.")) ||
                         mc_str_has_prefix(name, MC_STR("gen_ai.completion."));
        const char *at = is_output ? mc_str_find(name, list) : NULL;
        mc_str rest = at ? mc_str_between(at + list.len, mc_str_end(name)) : MC_STR_NONE;
        if (!at || !mc_str_next(&rest, '.', &number))
            continue;
        mc_str place = mc_str_between(name.ptr, mc_str_end(number));
        by_place = by_place ?: mc_str_table_new(NULL);
        mc_value *call = g_hash_table_lookup(by_place, &place);
        if (!call) {
            call = mc_value_add(calls, MC_STR_NONE, mc_value_new(arena, MC_VALUE_OBJECT));
            g_hash_table_insert(by_place, mc_str_key(place), call);
        }
        const char *dot = memrchr(name.ptr, '.', name.len);
        mc_value_share(call, mc_str_between(dot + 1, mc_str_end(name)), attribute, arena);
    }
}

const mc_value *mc_otlp_calls(const mc_value *attributes, const mc_value *choice, mc_arena *arena)
{
    mc_value *calls = mc_value_new(arena, MC_VALUE_ARRAY);

    find_calls(mc_value_get_either(attributes, "gen_ai.output.messages", "gen_ai.completion"),
               false, 0, calls, arena);
    find_calls(choice, false, 0, calls, arena);
    if (!calls->count)
        gather_flat_calls(attributes, calls, arena);
    return calls;
}
