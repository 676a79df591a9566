#include "store/own_data.h"
#include "format/rows.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/peel.h"

/* An order's note is not what its row is there for, as a memory's text is. */
static bool is_remark(const mc_value *text, const mc_record *record)
{
    return text && record->state == MC_STATE_LIVE &&
           (record->text_is_guessed || mc_name_is_remark(text->name));
}

static bool has_vector(const mc_value *row)
{
    mc_value_each (cell, row) {
        if (mc_fields_classify(cell->name) == MC_FIELD_VECTOR)
            return true;
    }
    return false;
}

static bool is_data(const mc_value *cell, const mc_value *text)
{
    return cell != text && mc_fields_classify(cell->name) == MC_FIELD_COUNT &&
           cell->type != MC_VALUE_NULL && !mc_cell_is_types(cell) && !mc_holds_prose(cell) &&
           !mc_may_peel(cell);
}

bool mc_own_data_in_row(const mc_value *row, const mc_value *text, const mc_record *record)
{
    mc_value_each (cell, is_remark(text, record) ? row : NULL) {
        if (is_data(cell, text))
            return !has_vector(row);
    }
    return false;
}

mc_str mc_object_model(const mc_value *object)
{
    mc_str model = mc_value_get_str(object, "model");
    const char *dot = model.len ? memrchr(model.ptr, '.', model.len) : NULL;
    return dot && (mc_value_get(object, "fields") || mc_value_get(object, "pk"))
               ? mc_str_between(dot + 1, mc_str_end(model))
               : MC_STR_NONE;
}

/* A key or a file's name may go on with a long id. */
static bool is_for_texts(mc_str name)
{
    enum { TELLING_BYTES = 40 };
    return mc_name_is_for_texts((mc_str){name.ptr, MIN(name.len, TELLING_BYTES)});
}

/* A file's name says less than a table's, so what memories usually carry is no data here. */
bool mc_own_data_in_object(const mc_value *object, const mc_value *text, const mc_record *record,
                           mc_str list)
{
    /* No member is its text: that lies further in, as a prompt does among a model's options. */
    bool is_deep = !text && record->text.len && record->state == MC_STATE_LIVE;
    if (!(is_deep || is_remark(text, record)) || record->store->role == MC_ROLE_CACHE)
        return false;
    mc_str model = mc_object_model(object);
    const mc_value *row = mc_value_get(object, "fields") ?: object;
    mc_value_each (cell, row) {
        if (is_data(cell, text) && !cell->first && cell->type != MC_VALUE_OBJECT &&
            !mc_name_is_annotation(cell->name))
            return !has_vector(row) && !has_vector(object) &&
                   (model.len ? !mc_name_is_for_texts(model)
                              : !is_for_texts(list) && !is_for_texts(record->file));
    }
    return false;
}
