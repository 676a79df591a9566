/* LangGraph's checkpoints and their writes, as mongoexport gives them. The export of any other
 * collection is plain JSON to us. */
#include "importers/kit/json_export.h"

static mc_bid probe(const mc_source *source)
{
    mc_str text = mc_str_trim(mc_source_text(source));
    if (!text.len || (*text.ptr != '{' && *text.ptr != '[') ||
        !mc_str_find(text, MC_STR("\"$binary\"")))
        return MC_BID_NONE;
    g_autofree char *head = mc_str_dup(text);
    bool is_saver = g_regex_match_simple(
        "^[\\s[]*\\{(?:[^{}]|\\{[^{}]*\\})*?\"checkpoint_ns\"\\s*:", head, G_REGEX_RAW, 0);
    return is_saver && !mc_source_is_settled(source) ? MC_BID_LIKELY : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    mc_json_export_claim(store, source, "checkpoint_writes", "checkpoints");
}

static bool find(mc_json_export *export, const mc_file *file G_GNUC_UNUSED, const mc_value *value,
                 const mc_value *parent)
{
    if (!mc_value_get(value, "checkpoint_ns"))
        return false;
    mc_schema *schema = mc_json_export_schema(export);
    mc_str name =
        mc_value_get(value, "task_id") ? MC_STR("checkpoint_writes") : MC_STR("checkpoints");
    mc_json_export_add(export,
                       &(mc_json_document){.table = mc_documents_table(schema, name, "_id"),
                                           .cells = mc_json_export_cells(value, schema->arena),
                                           .members = value,
                                           .whole = value,
                                           .parent = parent});
    return true;
}

static mc_database *open_database(const mc_store *store, const mc_file *file G_GNUC_UNUSED,
                                  bool to_change G_GNUC_UNUSED, GError **error)
{
    return mc_json_export_open(store, &(mc_json_export_kind){.find = find}, error);
}

static mc_fit fits(const mc_store *dump G_GNUC_UNUSED, const mc_store *server)
{
    return strcmp(server->format, "mongodb") == 0 ? MC_FIT_ENGINE : MC_FIT_NONE;
}

const mc_importer mc_importer_mongoexport = {
    .name = "langgraph-mongoexport",
    .formerly = "jsonl json",
    .probe = probe,
    .claim = claim,
    .fits = fits,
    .read = mc_documents_read,
    .open_database = open_database,
    .apply = mc_tables_apply,
    .reword = mc_tables_reword,
};
