#include "report/record.h"
#include "format/json_out.h"
#include "report/lines.h"
#include "store/relation.h"
#include "text/escape.h"

/* What a line spends on each part before the text, and leaves for the text at least. */
enum { NAME_CELLS = 28, ID_CELLS = 36, WHOSE_CELLS = 20, LEAST_TEXT_CELLS = 30 };

static void put_parents(GString *out, mc_str parents)
{
    if (!parents.len) {
        mc_json_put_str(out, "derived_from", MC_STR_NONE);
        return;
    }
    mc_json_begin_array(out, "derived_from");
    for (mc_str id; mc_str_next(&parents, '\n', &id);)
        mc_json_put_str(out, NULL, id);
    mc_json_end_array(out);
}

static void put_originals(GString *out, const mc_record *copy)
{
    char ref[MC_REF_SIZE];
    mc_original original;
    mc_originals each = mc_originals_of(copy);
    if (!mc_originals_next(&each, &original))
        return;
    mc_json_put_text(out, "copy_of", mc_identity_ref(mc_original_identity(copy, original), ref));
    if (!each.several)
        return;
    mc_json_begin_array(out, "also_copy_of");
    while (mc_originals_next(&each, &original))
        mc_json_put_text(out, NULL, mc_identity_ref(mc_original_identity(copy, original), ref));
    mc_json_end_array(out);
}

void mc_record_json_members(GString *out, const mc_record *record, bool conceal)
{
    mc_json_put_text(out, "ref", MC_RECORD_REF(record));
    mc_json_put_text(out, "store", record->store->name);
    mc_json_put_str(out, "path", record->path);
    mc_json_put_str(out, "id", record->id);
    mc_json_put_str(out, "text", conceal ? MC_STR_NONE : record->text);
    mc_json_put_str(out, "tenant", record->tenant);
    mc_json_put_str(out, "owner", record->owner);
    mc_json_put_str(out, "agent", record->agent);
    mc_json_put_str(out, "session", record->session);
    mc_json_put_str(out, "kind", record->kind);
    mc_json_put_str(out, "source", record->source);
    mc_json_put_time(out, "created", record->created);
    mc_json_put_time(out, "updated", record->updated);
    mc_json_put_time(out, "expires", record->expires);
    put_parents(out, record->derived_from);
    mc_json_put_text(out, "state", mc_state_name(record->state));

    if (conceal)
        mc_json_put_bool(out, "concealed", true);
    else if (record->other_text.len)
        mc_json_put_str(out, "other_text", record->other_text);
    if (record->container.len)
        mc_json_put_str(out, "container", record->container);
    if (record->approval.len)
        mc_json_put_str(out, "approval", record->approval);
    if (record->expires != MC_TIME_NONE)
        mc_json_put_text(out, "when_expired",
                         record->flags & MC_RECORD_HIDES ? "hidden" : "served");
    if (record->where.len)
        mc_json_put_str(out, "where", record->where);
    put_originals(out, record);
}

void mc_record_json(GString *out, const char *name, const mc_record *record, bool conceal)
{
    mc_json_begin_object(out, name);
    mc_record_json_members(out, record, conceal);
    mc_json_end_object(out);
}

static size_t append_part(GString *out, const char *before, mc_str part, size_t cells)
{
    g_string_append(out, before);
    return strlen(before) + mc_escape_append_clipped(out, part.len ? part : MC_STR("-"), cells);
}

void mc_record_line(GString *out, const mc_record *record, bool conceal, size_t cells)
{
    bool whole = cells == SIZE_MAX;
    size_t used = append_part(out, "", mc_str_of(MC_RECORD_REF(record)), SIZE_MAX);
    used += append_part(out, "  ", mc_str_of(record->store->name), whole ? cells : NAME_CELLS);
    /* On a narrow screen the text matters more than the id. */
    if (cells >= 120)
        used += append_part(out, "  ", record->id, whole ? cells : ID_CELLS);
    if (record->tenant.len)
        used += append_part(out, "  ", record->tenant, whole ? cells : WHOSE_CELLS);
    if (record->tenant.len || record->owner.len)
        used += append_part(out, record->tenant.len ? "/" : "  ", record->owner,
                            whole ? cells : WHOSE_CELLS);
    if (record->state != MC_STATE_LIVE) {
        used += append_part(out, "  [", mc_str_of(mc_state_name(record->state)), SIZE_MAX);
        if (record->where.len)
            used += append_part(out, ": ", record->where, whole ? cells : NAME_CELLS);
        g_string_append_c(out, ']');
        used++;
    }
    size_t room = cells > used + 2 + LEAST_TEXT_CELLS ? cells - used - 2 : LEAST_TEXT_CELLS;
    append_part(out, "  ", conceal ? mc_str_of(mc_concealed()) : record->text,
                conceal ? SIZE_MAX : room);
}

void mc_store_json_members(GString *out, const mc_store *store)
{
    mc_json_put_text(out, "name", store->name);
    mc_json_put_text(out, "path", store->path);
    mc_json_put_text(out, "format", store->format);
    mc_json_put_text(out, "role", mc_role_name(store->role));
    mc_json_put_text(out, "undecided", store->undecided);
    mc_json_put_int(out, "records", (int64_t)store->records);
    mc_json_put_text(out, "status", mc_status_name(store->status));
    mc_json_put_texts(out, "problems", store->problems);
    mc_json_put_texts(out, "warnings", store->warnings);
    mc_json_begin_array(out, "fields");
    for (guint i = 0; i < store->fields->len; i++) {
        const mc_field_use *use = store->fields->pdata[i];
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "container", *use->container ? use->container : NULL);
        mc_json_put_text(out, "field", mc_field_name(use->field));
        mc_json_put_text(out, "from", use->where);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

void mc_stores_json(GString *out, const GPtrArray *stores)
{
    mc_json_begin_array(out, "stores");
    for (guint i = 0; i < stores->len; i++) {
        mc_json_begin_object(out, NULL);
        mc_store_json_members(out, stores->pdata[i]);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}

static void append_trouble(GString *out, const char *label, const char *path,
                           const GPtrArray *lines)
{
    for (guint i = 0; lines && i < lines->len; i++) {
        g_string_append_printf(out, "%s: ", label);
        if (path) {
            mc_escape_append(out, mc_str_of(path));
            g_string_append(out, ": ");
        }
        mc_escape_append(out, mc_str_of(lines->pdata[i]));
        g_string_append_c(out, '\n');
    }
}

void mc_stores_trouble(GString *out, const GPtrArray *stores, const GPtrArray *skipped)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < stores->len; i++) {
        const mc_store *store = stores->pdata[i];
        const char *label = store->status == MC_STATUS_PARTIAL ? "read in part" : "unreadable";
        append_trouble(out, label, store->path, store->problems);
        append_trouble(out, "note", store->path, store->warnings);
        if (store->undecided && g_hash_table_add(said, store->undecided))
            mc_put_line(out, "not edited: %s: %s", store->path, store->undecided);
    }
    append_trouble(out, "skipped", NULL, skipped);
}

void mc_store_fields_line(GString *out, const mc_store *store)
{
    g_autoptr(GHashTable) said = mc_str_table_new(NULL);
    for (mc_field field = 0; field < MC_FIELD_COUNT; field++) {
        g_hash_table_remove_all(said);
        for (guint i = 0; i < store->fields->len; i++) {
            const mc_field_use *use = store->fields->pdata[i];
            if (use->field != field || !g_hash_table_add(said, mc_str_key(mc_str_of(use->where))))
                continue;
            if (g_hash_table_size(said) > 1)
                g_string_append_c(out, ',');
            else
                g_string_append_printf(
                    out, "%s%s=", out->len && !g_ascii_isspace(out->str[out->len - 1]) ? " " : "",
                    mc_field_name(field));
            mc_escape_append(out, mc_str_of(use->where));
        }
    }
}
