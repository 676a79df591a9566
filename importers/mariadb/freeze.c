/* Triggers stop open connections and privileged users too, and let reads go on. */
#include "modules.h"
#ifdef MC_HAVE_libmariadb
#include "base/fault.h"
#include "importers/mariadb/mariadb.h"

#define REFUSAL "frozen by memcase"

static const char *const EVENTS[] = {"INSERT", "UPDATE", "DELETE"};

/* It is unique in the database, and has at most 64 characters. */
static char *trigger_name(const mc_table *table, const char *event)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, table->name.ptr, -1);
    return g_strdup_printf(MC_MARIA_FREEZE "%.16s_%s", digest, event);
}

/* The names of our triggers on the tables that the user means. */
static GPtrArray *guards_of(mc_maria *db, GError **error)
{
    g_autoptr(MYSQL_RES) found =
        mc_maria_query(db,
                       "SELECT trigger_name, event_object_table FROM information_schema.triggers "
                       "WHERE event_object_schema = DATABASE()",
                       error);
    GPtrArray *names = found ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (MYSQL_ROW row; found && mysql_num_fields(found) == 2 && (row = mysql_fetch_row(found));) {
        const mc_table *table = row[1] ? mc_schema_table(db->base.schema, mc_str_of(row[1])) : NULL;
        if (table && !table->left_out && row[0] && g_str_has_prefix(row[0], MC_MARIA_FREEZE))
            g_ptr_array_add(names, g_strdup(row[0]));
    }
    return names;
}

static bool guard_table(mc_maria *db, const mc_table *table, GPtrArray *guards, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(EVENTS); i++) {
        g_autofree char *name = trigger_name(table, EVENTS[i]);
        if (g_ptr_array_find_with_equal_func(guards, name, g_str_equal, NULL))
            continue;
        g_autoptr(GString) sql = g_string_new(NULL);
        g_string_printf(sql, "CREATE TRIGGER %s BEFORE %s ON ", name, EVENTS[i]);
        g_string_append(mc_maria_append_name(sql, table->name),
                        " FOR EACH ROW IF " MC_MARIA_PASS " IS NULL THEN SIGNAL SQLSTATE '45000' "
                        "SET MESSAGE_TEXT = '" REFUSAL "'; END IF");
        if (!mc_fault_point("commit to the server", error) || !mc_maria_exec(db, sql->str, error))
            return false;
    }
    return true;
}

/* Only where a test write that got through could be taken back. */
static bool prove_table(mc_maria *db, const mc_table *table, GError **error)
{
    if (!mc_maria_facts(db, table)->has_transactions)
        return true;
    g_autoptr(GString) sql = mc_maria_append_name(g_string_new("INSERT INTO "), table->name);
    g_autoptr(GError) refusal = NULL;
    if (!mc_maria_exec(db, "SET sql_mode = '', " MC_MARIA_PASS " = NULL", error) ||
        !mc_maria_exec(db, "START TRANSACTION", error))
        return false;
    mc_maria_exec(db, g_string_append(sql, " () VALUES ()")->str, &refusal);
    return mc_maria_exec(db, "ROLLBACK", error) &&
           ((refusal && strcmp(refusal->message, REFUSAL) == 0) ||
            mc_fail(error, MC_ERROR_FAILED, "a test write was not refused by the freeze%s%s",
                    refusal ? ": " : "", refusal ? refusal->message : ""));
}

static bool freeze(const mc_store *store, GError **error)
{
    g_autoptr(mc_maria) db = mc_maria_open(store, NULL, false, error);
    g_autoptr(GPtrArray) guards = db ? guards_of(db, error) : NULL;
    if (!guards)
        return false;
    g_autoptr(GPtrArray) tables = mc_maria_memory_tables(db);
    for (guint i = 0; i < tables->len; i++) {
        const mc_table *table = tables->pdata[i];
        if (!guard_table(db, table, guards, error) || !prove_table(db, table, error))
            return mc_fail_in(error, "%s", table->name.ptr);
    }
    return tables->len || mc_fail(error, MC_ERROR_FAILED, "it has no tables to freeze");
}

static bool thaw(const mc_store *store, GError **error)
{
    g_autoptr(mc_maria) db = mc_maria_open(store, NULL, false, error);
    g_autoptr(GPtrArray) guards = db ? guards_of(db, error) : NULL;
    for (guint i = 0; guards && i < guards->len; i++) {
        g_autoptr(GString) sql = g_string_new("DROP TRIGGER IF EXISTS ");
        if (!mc_fault_point("commit to the server", error) ||
            !mc_maria_exec(db, mc_maria_append_name(sql, mc_str_of(guards->pdata[i]))->str, error))
            return false;
    }
    return guards;
}

static bool is_frozen(const mc_store *store, int64_t *blocked G_GNUC_UNUSED)
{
    g_autoptr(mc_maria) db = mc_maria_open(store, NULL, false, NULL);
    g_autoptr(GPtrArray) guards = db ? guards_of(db, NULL) : NULL;
    return guards && guards->len;
}

const mc_server_freezer mc_maria_freezer = {
    .method = "triggers",
    .caveat =
        "TRUNCATE, cascades, new tables, and a session that sets " MC_MARIA_PASS " are not stopped",
    .freeze = freeze,
    .thaw = thaw,
    .is_frozen = is_frozen,
};
#endif
