#include "store/leaves/native.h"
#include "format/json.h"
#include "format/msgpack.h"
#include "format/rows.h"

static const mc_value *open_packed(mc_str native, mc_arena *arena)
{
    mc_value *parts = mc_value_new(arena, MC_VALUE_ARRAY);
    if (g_utf8_get_char_validated(native.ptr, (gssize)native.len) < (gunichar)-2)
        return NULL;
    for (mc_value *part; native.len; mc_value_add(parts, MC_STR_NONE, part)) {
        if (!(part = mc_msgpack_take(&native, arena, NULL)))
            return NULL;
    }
    return parts;
}

/* Texts parted by NULs, of which one may be a member of a JSON object. */
static const mc_value *open_texts(mc_str native, mc_arena *arena)
{
    mc_value *parts = mc_value_new(arena, MC_VALUE_ARRAY);
    for (mc_str part; mc_str_next(&native, '\0', &part);) {
        mc_value *member =
            mc_str_has_prefix(part, MC_STR("\""))
                ? mc_json_parse(mc_arena_printf(arena, "{%.*s}", (int)part.len, part.ptr), arena,
                                NULL)
                : NULL;
        mc_value_add(parts, MC_STR_NONE, member ?: mc_value_new_string(arena, part));
    }
    return parts;
}

const mc_value *mc_native_open(const mc_importer *importer, const mc_record *record,
                               mc_arena *arena)
{
    if (importer && importer->open_native)
        return importer->open_native(record, arena);
    const mc_value *rows = mc_rows_parse(record->native, arena, NULL);
    return rows ?: open_packed(record->native, arena) ?: open_texts(record->native, arena);
}
