#include "store/stray_secrets.h"
#include "store/store.h"
#include "text/secrets.h"

enum { SHORTEST = 6, SHORTEST_UNLABELLED = 15, LONGEST_LABEL = 64, LONGEST_LABELLED = 4096 };

/* Most long values are UUIDs and times, which only a label could make a secret. */
static bool is_id_or_time(mc_str text)
{
    const char *c = text.ptr;
    return (text.len == 36 && c[8] == '-' && c[13] == '-' && c[18] == '-' && c[23] == '-') ||
           (text.len >= 19 && text.len <= 32 && c[4] == '-' && c[7] == '-' && c[13] == ':' &&
            c[16] == ':');
}

static bool holds_secret(mc_str text)
{
    return text.len >= SHORTEST_UNLABELLED && !is_id_or_time(text) &&
           mc_secrets_find(text, &(mc_secret){0}, 1);
}

static mc_str secret_line(mc_str name, mc_str text, mc_arena *arena)
{
    if (text.len >= SHORTEST && text.len <= LONGEST_LABELLED && name.len <= LONGEST_LABEL &&
        mc_may_label_secret(name)) {
        mc_str line = mc_arena_printf(arena, "%.*s: %.*s", MC_STR_ARG(name), MC_STR_ARG(text));
        return holds_secret(line) ? line : MC_STR_NONE;
    }
    return holds_secret(text) ? text : MC_STR_NONE;
}

void mc_secrets_note(mc_str *secrets, mc_str name, mc_str text, mc_arena *arena)
{
    mc_str line = secret_line(name, text, arena);
    if (line.len)
        *secrets = mc_arena_join(arena, *secrets, '\n', line);
}

static void append_line(GString **lines, mc_str line)
{
    if (line.len)
        *lines = mc_str_append(*lines ? g_string_append_c(*lines, '\n') : g_string_new(NULL), line);
}

/* The items of a list have its name. */
static void gather(const mc_value *value, mc_str name, mc_str known, mc_arena *arena,
                   GString **lines)
{
    mc_str text = value->text;
    if (text.ptr != known.ptr &&
        (value->type == MC_VALUE_STRING || (value->type == MC_VALUE_BYTES && text.len &&
                                            g_utf8_validate_len(text.ptr, text.len, NULL))))
        append_line(lines, secret_line(name, text, arena));
    if (value->key && holds_secret(value->name))
        append_line(lines, value->name);
    mc_value_each (child, value)
        gather(child, child->name.ptr ? child->name : name, known, arena, lines);
}

void mc_secrets_take(mc_record *record, const mc_value *value, mc_arena *arena)
{
    if (!value || !record->store || !record->store->wants_secrets)
        return;
    g_autoptr(GString) lines = NULL;
    gather(value, value->name, record->text, arena, &lines);
    record->secrets = lines ? mc_arena_copy(arena, mc_str_of_string(lines)) : MC_STR_NONE;
}
