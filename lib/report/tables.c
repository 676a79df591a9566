#include "report/tables.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "text/escape.h"

static gboolean put_line(void *key, void *value G_GNUC_UNUSED, void *out)
{
    static const char *const verbs[] = {"removed", "changed", "put back"};
    const mc_table_count *count = key;
    const size_t rows[] = {count->removed, count->changed, count->added};
    mc_escape_append(g_string_append(out, "  "), mc_str_of(count->store));
    mc_escape_append(g_string_append(out, "  "), mc_str_of(count->table));
    const char *before = ": ";
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (!rows[i])
            continue;
        g_string_append_printf(out, "%s%s %s", before, MC_COUNT_TEXT(rows[i], "row"), verbs[i]);
        before = ", ";
    }
    g_string_append_c((GString *)out, '\n');
    return FALSE;
}

void mc_table_counts_lines(GString *out, mc_table_counts *counts)
{
    if (g_tree_nnodes(counts))
        g_tree_foreach(counts, put_line, g_string_append(out, "Rows, by table:\n"));
}

static gboolean put_object(void *key, void *value G_GNUC_UNUSED, void *out)
{
    const mc_table_count *count = key;
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "store", count->store);
    mc_json_put_text(out, "table", count->table);
    mc_json_put_int(out, "removed", (int64_t)count->removed);
    mc_json_put_int(out, "changed", (int64_t)count->changed);
    mc_json_put_int(out, "added", (int64_t)count->added);
    mc_json_end_object(out);
    return FALSE;
}

void mc_table_counts_json(GString *out, mc_table_counts *counts)
{
    mc_json_begin_array(out, "tables");
    g_tree_foreach(counts, put_object, out);
    mc_json_end_array(out);
}
