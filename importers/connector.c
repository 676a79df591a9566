/* A store that a connector reads and edits. A record's `native` is its row, as JSON. */
#include "store/connector/connector.h"
#include "base/fault.h"
#include "format/json.h"
#include "format/json_out.h"
#include "importers/kit/reword.h"
#include "store/fields.h"
#include "store/importer.h"

/* What the connector knows better than the names of the columns tell. */
static void take_stated(mc_reader *reader, const mc_value *line, mc_record *record)
{
    const struct {
        mc_field field;
        mc_str *value;
    } fields[] = {{MC_FIELD_TEXT, &record->text},       {MC_FIELD_TENANT, &record->tenant},
                  {MC_FIELD_OWNER, &record->owner},     {MC_FIELD_AGENT, &record->agent},
                  {MC_FIELD_SESSION, &record->session}, {MC_FIELD_SOURCE, &record->source}};
    mc_str guessed = record->text;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const mc_value *stated = mc_value_get(line, mc_field_name(fields[i].field));
        if (stated)
            *fields[i].value = mc_value_text(stated, reader->arena);
        if (stated && fields[i].value->len)
            mc_reader_field(reader, record->container, fields[i].field, "@connector");
    }
    if (guessed.len && !mc_str_equal(guessed, record->text))
        record->other_text = record->other_text.len
                                 ? mc_arena_join(reader->arena, guessed, '\n', record->other_text)
                                 : guessed;
}

static bool take_line(const mc_value *line, void *data, GError **error)
{
    mc_reader *reader = data;
    const mc_value *row = mc_value_get(line, "row");
    mc_str unread = mc_value_get_str(line, "unread"), table = mc_value_get_str(line, "table");
    if (unread.ptr) {
        mc_reader_problem(reader, "%.*s", MC_STR_ARG(unread));
        return true;
    }
    if (!table.ptr || !mc_value_is(row, MC_VALUE_OBJECT))
        return mc_fail(error, MC_ERROR_CORRUPT, "the connector lists something that is no row");
    mc_arena_reset(reader->arena);
    mc_record record =
        mc_reader_record(reader, &(mc_file){.name = "", .path = reader->store->path}, table);
    mc_fields_take_object(reader, row, &record);
    take_stated(reader, line, &record);
    record.key = mc_value_text(mc_value_get(line, "key"), reader->arena);
    record.native = row->raw;
    record.where = mc_value_get_str(line, "past");
    if (record.where.ptr)
        return !record.text.len || mc_reader_emit_deleted(reader, &record, row, error);
    return record.text.len ? mc_reader_emit(reader, &record, row, error)
                           : mc_fields_pass_over(reader, row, &record, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    mc_connector_call call = {.address = reader->store->location,
                              .needs = "list",
                              .lines = reader->want & MC_WANT_DELETED
                                           ? MC_STR("{\"op\":\"list\",\"past\":true}\n")
                                           : MC_STR("{\"op\":\"list\",\"past\":false}\n"),
                              .listen = take_line,
                              .data = reader};
    return mc_connector_ask(&call, error);
}

/* What is removed must be able to come back. */
static bool can_apply(const mc_store *store, const mc_edit *edits G_GNUC_UNUSED,
                      size_t count G_GNUC_UNUSED, GError **error)
{
    return mc_connector_ask(&(mc_connector_call){.address = store->location, .needs = "remove put"},
                            error);
}

static void put_request(GString *out, const char *op, mc_str table, const GPtrArray *edits)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool any = false;
    mc_json_begin_object(line, NULL);
    mc_json_put_text(line, "op", op);
    mc_json_put_str(line, "table", table);
    mc_json_begin_array(line, "edits");
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edits->pdata[i];
        if ((edit->after != NULL) != (strcmp(op, "put") == 0))
            continue;
        any = true;
        mc_json_begin_object(line, NULL);
        if (edit->before)
            mc_json_put_raw(line, "was", edit->before->native);
        if (edit->after)
            mc_json_put_raw(line, "row", edit->after->native);
        mc_json_end_object(line);
    }
    if (any)
        g_string_append(mc_str_append(out, mc_str_of_string(line)), "]}\n");
}

/* Saved rows go into a request as they are, so one from a forged archive must not end it. */
static bool is_row(const mc_record *record, mc_arena *arena)
{
    mc_arena_reset(arena);
    return !record || (!memchr(record->native.ptr ?: "", '\n', record->native.len) &&
                       mc_value_is(mc_json_parse(record->native, arena, NULL), MC_VALUE_OBJECT));
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GHashTable) by_table = mc_str_lists_new();
    g_autoptr(mc_arena) arena = mc_arena_new();
    for (const mc_edit *edit = edits; edit < edits + count; edit++) {
        if (!is_row(edit->before, arena) || !is_row(edit->after, arena))
            return mc_fail(error, MC_ERROR_CORRUPT, "a saved record is damaged");
        mc_str_lists_add(by_table, mc_edit_subject(edit)->container, edit);
    }
    g_autoptr(GString) requests = g_string_new(NULL);
    for (const mc_edit *edit = edits; edit < edits + count; edit++) {
        mc_str table = mc_edit_subject(edit)->container;
        const GPtrArray *own = g_hash_table_lookup(by_table, &table);
        if (own->pdata[0] != edit)
            continue;
        put_request(requests, "remove", table, own);
        put_request(requests, "put", table, own);
    }
    mc_connector_call call = {
        .address = store->location, .needs = "remove put", .lines = mc_str_of_string(requests)};
    return mc_fault_point("edit through a connector", error) && mc_connector_ask(&call, error);
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_rewording change = {.record = record, .text = text, .vector = vector, .arena = arena};
    mc_reword_json(&change, record->native, native);
    return mc_reword_finish(&change, error);
}

static bool reindex(mc_store *store, GError **error)
{
    mc_connector_call call = {
        .address = store->location, .needs = "scrub", .lines = MC_STR("{\"op\":\"scrub\"}\n")};
    return mc_connector_ask(&call, error);
}

const mc_importer mc_importer_connector = {
    .name = "connector",
    .schemes = "connector",
    .out_of_reach = "removed rows may stay in a connector's store, as old versions or in free "
                    "space, until a reindex",
    .removal_caveat = "a row that undo puts back may come last, and not in its old place",
    .read = read_store,
    .can_apply = can_apply,
    .apply = apply,
    .reword = reword,
    .reindex = reindex,
};
