#include "importers/mongodb/rules.h"
#include "format/mongo/row.h"
#include "format/rows.h"
#include "importers/kit/assign.h"
#include "importers/kit/payload.h"
#include "store/gridfs.h"

mc_mongo_validation mc_mongo_before_freeze(const mc_value *options)
{
    const mc_value *validator = mc_value_get(options, "validator");
    mc_str note = mc_value_get_str(validator, "$comment");
    mc_mongo_validation before = {0};
    if (!mc_str_has_prefix(note, MC_STR(MC_MONGO_FREEZE_MARK)))
        return before;
    before.validator = mc_value_first(mc_value_get(validator, "$and"));
    before.action = mc_str_skip(note, strlen(MC_MONGO_FREEZE_MARK));
    mc_str_next(&before.action, ':', &before.level);
    return before;
}

bool mc_mongo_is_own_database(mc_str name)
{
    return mc_is_one_of(name, "admin config local");
}

/* The buckets of a time series are the application's. */
bool mc_mongo_is_own_collection(mc_str name)
{
    return mc_str_has_prefix(name, MC_STR("system.")) &&
           !mc_str_has_prefix(name, MC_STR("system.buckets."));
}

bool mc_mongo_is_selected(const char *selection, mc_str name)
{
    for (mc_str rest = mc_str_of(selection), each; mc_str_next(&rest, ',', &each);) {
        if (mc_str_equal(each, name))
            return true;
    }
    return !selection;
}

bool mc_mongo_keeps_files(const mc_row_change *change, GError **error)
{
    return mc_gridfs_allows(change->before, change->after) ||
           mc_fail(error, MC_ERROR_UNSUPPORTED, "%s: " MC_GRIDFS_REFUSAL, change->table->name.ptr);
}

bool mc_mongo_write(const mc_value *row, GString *out, GError **error)
{
    return mc_mongo_document(row, out) ||
           mc_fail(error, MC_ERROR_CONFLICT,
                   "the field that it belongs in is gone from its document");
}

/* An item of a list is saved with no whole document. */
static bool append_as_read(const GString *saved, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *rows = mc_rows_parse(mc_str_of_string(saved), arena, error);
    mc_value_each (row, rows) {
        g_autoptr(GString) document = g_string_new(NULL);
        const mc_value *read = mc_mongo_document(row, document)
                                   ? mc_mongo_row(mc_str_of_string(document), arena)
                                   : NULL;
        mc_rows_append(native, row->name, read ?: row);
    }
    return rows;
}

bool mc_mongo_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                     GError **error)
{
    g_autoptr(GString) saved = g_string_new(NULL);
    return mc_tables_reword(record, text, vector, saved, error) &&
           append_as_read(saved, native, error);
}

bool mc_mongo_assign(const mc_record *record, mc_str owner, GString *native, GError **error)
{
    g_autoptr(GString) saved = g_string_new(NULL);
    return mc_tables_assign(record, owner, saved, error) && append_as_read(saved, native, error);
}
