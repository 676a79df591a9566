/* Pure functions of later SQLites, which a schema may call in a check, an index or a generated
 * column. Without them its tables can be neither written nor vacuumed. */
#include "format/sqlite/state.h"

static void octet_length(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **values)
{
    if (sqlite3_value_type(values[0]) != SQLITE_NULL)
        sqlite3_result_int(call, sqlite3_value_bytes(values[0]));
}

static void octet_length_utf16(sqlite3_context *call, int count, sqlite3_value **values)
{
    int type = sqlite3_value_type(values[0]);
    if (type == SQLITE_NULL || type == SQLITE_BLOB)
        octet_length(call, count, values);
    else
        sqlite3_result_int(call, sqlite3_value_bytes16(values[0]));
}

static void concat(sqlite3_context *call, int count, sqlite3_value **values)
{
    sqlite3_str *joined = sqlite3_str_new(sqlite3_context_db_handle(call));
    for (int i = 0; i < count; i++) {
        const char *text = (const char *)sqlite3_value_text(values[i]);
        if (text)
            sqlite3_str_append(joined, text, sqlite3_value_bytes(values[i]));
    }
    if (sqlite3_str_errcode(joined) == SQLITE_OK)
        sqlite3_result_text(call, sqlite3_str_value(joined) ?: "", sqlite3_str_length(joined),
                            SQLITE_TRANSIENT);
    else
        sqlite3_result_error_code(call, sqlite3_str_errcode(joined));
    sqlite3_free(sqlite3_str_finish(joined));
}

void mc_sqlite_add_functions(sqlite3 *db)
{
    static const struct {
        int since;
        const char *name;
        int arguments, encoding;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } later[] = {
        {3043000, "octet_length", 1, SQLITE_UTF8, octet_length},
        {3043000, "octet_length", 1, SQLITE_UTF16, octet_length_utf16},
        {3044000, "concat", -1, SQLITE_UTF8, concat},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(later); i++) {
        if (sqlite3_libversion_number() < later[i].since)
            sqlite3_create_function(db, later[i].name, later[i].arguments,
                                    later[i].encoding | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
                                    NULL, later[i].call, NULL, NULL);
    }
}
