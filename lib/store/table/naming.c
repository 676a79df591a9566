#include "store/table/naming.h"
#include "store/fields.h"

const mc_column *mc_table_column_for(const mc_table *table, mc_field field)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const mc_column *column = table->columns->pdata[i];
        if (mc_fields_classify(column->name) == field)
            return column;
    }
    return NULL;
}

mc_str mc_table_name_plain(mc_arena *arena, mc_str name)
{
    char *start = mc_arena_alloc(arena, name.len + 1), *end = start;
    for (size_t i = 0; i < name.len; i++) {
        if (name.ptr[i] != '_')
            *end++ = g_ascii_tolower(name.ptr[i]);
    }
    return mc_str_between(start, end);
}

bool mc_table_name_cut(mc_str *name, const char *endings)
{
    for (mc_str rest = mc_str_of(endings), ending; mc_str_next(&rest, ' ', &ending);) {
        if (name->len > ending.len &&
            mc_str_equal(mc_str_skip(*name, name->len - ending.len), ending)) {
            name->len -= ending.len;
            return true;
        }
    }
    return false;
}

mc_str mc_table_plain_stem(mc_str name)
{
    mc_table_name_cut(&name, "ies es s y e");
    return name;
}

mc_str mc_table_name_stem(mc_str name, mc_arena *arena)
{
    return mc_table_plain_stem(mc_table_name_plain(arena, name));
}
