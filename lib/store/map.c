#include "store/map.h"

static const char *const field_names[MC_FIELD_COUNT] = {
    "id",       "text",         "tenant",  "owner",   "agent",   "session", "kind",   "source",
    "approval", "derived_from", "created", "updated", "expires", "ttl",     "vector",
};

const char *mc_field_name(mc_field field)
{
    return field_names[field];
}

static void rule_free(void *data)
{
    mc_map_rule *rule = data;
    g_free(rule->spec);
    g_free(rule->scope);
    g_free(rule->where);
    g_free(rule);
}

mc_map *mc_map_new(void)
{
    mc_map *map = g_atomic_rc_box_new0(mc_map);
    map->rules = g_ptr_array_new_with_free_func(rule_free);
    map->specs = g_ptr_array_new_with_free_func(g_free);
    return map;
}

mc_map *mc_map_ref(mc_map *map)
{
    return map ? g_atomic_rc_box_acquire(map) : NULL;
}

static void map_clear(void *data)
{
    mc_map *map = data;
    g_ptr_array_unref(map->rules);
    g_ptr_array_unref(map->specs);
}

void mc_map_unref(mc_map *map)
{
    if (map)
        g_atomic_rc_box_release_full(map, map_clear);
}

static bool set_dates(mc_map *map, const char *order, GError **error)
{
    if (g_ascii_strcasecmp(order, "dmy") == 0)
        map->dates = MC_DATES_DAY_FIRST;
    else if (g_ascii_strcasecmp(order, "mdy") == 0)
        map->dates = MC_DATES_MONTH_FIRST;
    else
        return mc_fail(error, MC_ERROR_USAGE, "--map dates=%s: give dmy or mdy", order);
    return true;
}

static bool add_rule(mc_map *map, const char *spec, const char *scope, const char *name,
                     char *where, GError **error)
{
    mc_field field = 0;
    while (field < MC_FIELD_COUNT && g_ascii_strcasecmp(name, field_names[field]) != 0)
        field++;
    if (field == MC_FIELD_COUNT) {
        g_autoptr(GString) known = g_string_new("dates");
        for (field = 0; field < MC_FIELD_COUNT; field++)
            g_string_append_printf(known, ", %s", field_names[field]);
        return mc_fail(error, MC_ERROR_USAGE, "--map %s: no field '%s'; try one of %s", spec, name,
                       known->str);
    }
    gint64 part = 0;
    char *mark = strrchr(where, '#');
    if (mark && g_ascii_string_to_signed(mark + 1, 10, -999, 999, &part, NULL)) {
        if (!part)
            return mc_fail(error, MC_ERROR_USAGE, "--map %s: parts count from 1", spec);
        *mark = '\0';
    }
    if (*where == '@' &&
        !g_strv_contains((const char *[]){"@key", "@container", "@path", NULL}, where) && part)
        return mc_fail(error, MC_ERROR_USAGE, "--map %s: try @key, @container or @path", spec);
    mc_map_rule rule = {g_strdup(spec), g_strdup(scope), field, g_strdup(where), (int)part};
    g_ptr_array_add(map->rules, g_memdup2(&rule, sizeof rule));
    return true;
}

bool mc_map_add(mc_map *map, const char *spec, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(spec, "=", 2);
    if (g_strv_length(sides) != 2 || !*g_strstrip(sides[1]))
        return mc_fail(error, MC_ERROR_USAGE, "--map %s: give FIELD=WHERE, such as tenant=org_id",
                       spec);
    char *colon = strrchr(g_strstrip(sides[0]), ':');
    if (colon)
        *colon = '\0';
    const char *name = colon ? colon + 1 : sides[0];
    bool ok = g_ascii_strcasecmp(name, "dates") == 0
                  ? set_dates(map, sides[1], error)
                  : add_rule(map, spec, colon ? sides[0] : NULL, name, sides[1], error);
    if (ok)
        g_ptr_array_add(map->specs, g_strdup(spec));
    return ok;
}

static bool is_separator(char c)
{
    return c == ':' || c == '/' || c == '.' || c == '|' || c == '\0';
}

mc_str mc_map_part(mc_str whole, int number)
{
    if (!number || !whole.ptr)
        return whole;
    if (number < 0) {
        number += 2;
        for (size_t i = 0; i < whole.len; i++)
            number += is_separator(whole.ptr[i]);
    }
    for (size_t start = 0, i = 0; i <= whole.len && number > 0; i++) {
        if (i < whole.len && !is_separator(whole.ptr[i]))
            continue;
        if (--number == 0)
            return (mc_str){whole.ptr + start, i - start};
        start = i + 1;
    }
    return MC_STR_NONE;
}
