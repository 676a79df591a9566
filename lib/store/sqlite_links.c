#include "store/sqlite_links.h"
#include "store/fields.h"
#include "store/names.h"

const char *mc_sqlite_column_for(const mc_sqlite_table *table, int field)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if ((int)mc_fields_classify(mc_str_of(table->columns->pdata[i])) == field)
            return table->columns->pdata[i];
    }
    return NULL;
}

/* "Memories" gives "memor", which also starts "memory_id" and "memory_history". */
static char *stem_of(const char *table)
{
    char *stem = g_ascii_strdown(table, -1);
    static const char *const endings[] = {"ies", "s", "y"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (g_str_has_suffix(stem, endings[i])) {
            stem[strlen(stem) - strlen(endings[i])] = '\0';
            break;
        }
    }
    return stem;
}

static bool is_named_for(const char *name, const char *stem, const char *pattern)
{
    return *stem && g_ascii_strncasecmp(name, stem, strlen(stem)) == 0 &&
           g_regex_match_simple(pattern, name + strlen(stem), G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static const char *column_to(mc_sqlite *sqlite, const mc_sqlite_table *table,
                             const mc_sqlite_table *parent, const char *stem)
{
    g_autoptr(sqlite3_stmt) declared = mc_sqlite_prepare(
        sqlite, NULL,
        "SELECT \"from\" FROM pragma_foreign_key_list(%Q) WHERE \"table\" LIKE %Q "
        "AND coalesce(\"to\", %Q) LIKE %Q",
        table->name, parent->name, parent->key->pdata[0], parent->key->pdata[0]);
    mc_str from =
        declared && sqlite3_step(declared) == SQLITE_ROW ? mc_sqlite_str(declared, 0) : MC_STR_NONE;
    for (guint i = 0; i < table->columns->len; i++) {
        const char *column = table->columns->pdata[i];
        if (from.ptr ? mc_str_is(from, column) : is_named_for(column, stem, "^(ies|y|s)?_?id$"))
            return column;
    }
    return NULL;
}

/* Owners are judged by one list for the whole store, so a table that only some name will not do. */
static bool all_refer_to(mc_sqlite *sqlite, const mc_sqlite_table *roster, mc_field field)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, NULL);
    g_autofree char *stem = stem_of(roster->name);
    bool any = false;
    for (guint i = 0; tables && i < tables->len; i++) {
        const mc_sqlite_table *table = tables->pdata[i];
        const char *column = mc_sqlite_column_for(table, (int)field);
        if (!column || table == roster || table->is_virtual || table->is_shadow)
            continue;
        if (column != column_to(sqlite, table, roster, stem))
            return false;
        any = true;
    }
    return any;
}

int mc_sqlite_roster_by_link(mc_sqlite *sqlite, const mc_sqlite_table *table)
{
    if (table->key->len != 1)
        return MC_FIELD_COUNT;
    if (all_refer_to(sqlite, table, MC_FIELD_OWNER))
        return MC_FIELD_OWNER;
    return all_refer_to(sqlite, table, MC_FIELD_TENANT) ? MC_FIELD_TENANT : MC_FIELD_COUNT;
}

mc_sqlite_link mc_sqlite_link_of(mc_sqlite *sqlite, const mc_sqlite_table *table)
{
    const GPtrArray *tables = mc_sqlite_tables(sqlite, NULL);
    for (guint i = 0; tables && !table->is_virtual && i < tables->len; i++) {
        const mc_sqlite_table *parent = tables->pdata[i];
        if (parent == table || parent->is_shadow || parent->key->len != 1 ||
            mc_name_of_roster(mc_str_of(parent->name)) != MC_FIELD_COUNT ||
            !mc_sqlite_column_for(parent, MC_FIELD_TEXT))
            continue;
        g_autofree char *stem = stem_of(parent->name);
        const char *column = column_to(sqlite, table, parent, stem);
        /* A chat's history is what its agent recalls; a memory's is not. */
        bool history =
            is_named_for(table->name, stem, "^(ies|y|s)?_?(history|versions?|revisions?)$") &&
            mc_fields_classify(mc_str_of(column)) != MC_FIELD_SESSION;
        if (column)
            return (mc_sqlite_link){parent, column, history,
                                    mc_sqlite_column_for(table, MC_FIELD_VECTOR)};
    }
    return (mc_sqlite_link){0};
}
