#include "importers/kit/json_export.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/mongo/extended_json.h"
#include "format/textfile.h"
#include "importers/kit/dump.h"
#include "importers/kit/payload.h"
#include "store/table/cells.h"

struct mc_json_export {
    mc_database base;
    GPtrArray *files;  /* of mc_textfile */
    GArray *documents; /* of mc_json_document */
    GHashTable *rows;  /* a GPtrArray of those that are rows, by their table's name */
};

mc_schema *mc_json_export_schema(const mc_json_export *export)
{
    return export->base.schema;
}

void mc_json_export_add(mc_json_export *export, const mc_json_document *document)
{
    g_array_append_vals(export->documents, document, 1);
}

static const mc_value *scalar_in(const mc_value *member)
{
    bool is_typed = member->type == MC_VALUE_OBJECT && member->count == 1 &&
                    mc_is_one_of(member->first->name, "$oid $date $numberInt $numberLong");
    return is_typed ? scalar_in(member->first) : member;
}

static mc_value cell_of(const mc_value *member, mc_arena *arena)
{
    mc_str bytes = mc_extended_json_binary(member, arena);
    if (bytes.ptr)
        return (mc_value){.type = MC_VALUE_BYTES, .text = bytes};
    const mc_value *scalar = scalar_in(member);
    mc_value number = {.type = MC_VALUE_INTEGER};
    if (scalar->type == MC_VALUE_NUMBER || mc_str_has_prefix(scalar->name, MC_STR("$number"))) {
        if (mc_value_integer(scalar, &number.integer))
            return number;
        number.type = MC_VALUE_REAL;
        if (mc_value_real(scalar, &number.real))
            return number;
    }
    if (scalar->type > MC_VALUE_BOOL && scalar->type != MC_VALUE_STRING)
        return (mc_value){.type = MC_VALUE_STRING, .text = member->raw};
    return (mc_value){.type = scalar->type, .text = scalar->text, .integer = scalar->integer};
}

mc_value *mc_json_export_cells(const mc_value *members, mc_arena *arena)
{
    mc_value *cells = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (member, members) {
        mc_value cell = cell_of(member, arena);
        mc_value_share(cells, member->name, &cell, arena);
    }
    return cells;
}

static bool give_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                      GError **error)
{
    const GPtrArray *rows = g_hash_table_lookup(((mc_json_export *)database)->rows, &table->name);
    for (guint i = 0; rows && i < rows->len; i++) {
        mc_arena_reset(query->arena);
        mc_row row = {table, ((const mc_json_document *)rows->pdata[i])->cells, -1, 0};
        if (!query->take(&row, query->data, error))
            return false;
    }
    return true;
}

static void splice_cell(mc_splices *splices, const mc_value *member, const mc_value *cell,
                        mc_arena *arena)
{
    g_autoptr(GString) json = g_string_new(NULL);
    if (cell->type == MC_VALUE_BYTES && mc_value_get(member, "$binary")) {
        g_autofree char *text = g_base64_encode((const guchar *)cell->text.ptr, cell->text.len);
        mc_splice_json_string(splices, mc_value_get(mc_value_get(member, "$binary"), "base64"),
                              mc_str_of(text));
    } else if (cell->type == MC_VALUE_STRING && scalar_in(member)->type == MC_VALUE_STRING) {
        mc_splice_json_string(splices, scalar_in(member), cell->text);
    } else if (cell->type == MC_VALUE_STRING && mc_json_parse(cell->text, arena, NULL)) {
        mc_splice(splices, member->raw, cell->text);
    } else {
        mc_json_put_value(json, NULL, cell);
        mc_splice(splices, member->raw, mc_str_of_string(json));
    }
}

static void splice_removal(mc_textfile *file, const mc_json_document *document)
{
    mc_str span = document->whole->raw;
    if (document->leaves_null) {
        mc_splice(file->splices, span, MC_STR("null"));
    } else if (document->parent) {
        mc_splice_json_remove(file->splices, document->parent, document->whole);
    } else {
        while (mc_str_end(span) < mc_str_end(file->text) && g_ascii_isspace(span.ptr[span.len]))
            span.len++;
        mc_splice(file->splices, span, MC_STR(""));
    }
}

static mc_textfile *file_with(const mc_json_export *export, const mc_value *value)
{
    mc_textfile **file = (mc_textfile **)export->files->pdata;
    while ((uintptr_t)value->raw.ptr - (uintptr_t)(*file)->text.ptr >= (*file)->text.len)
        file++;
    return *file;
}

static void splice_document(const mc_json_export *export, const mc_json_document *document,
                            const mc_row_change *change)
{
    mc_textfile *file = file_with(export, document->members);
    if (!change->after && document->whole)
        splice_removal(file, document);
    mc_value_each (cell, change->after) {
        const mc_value *member = mc_value_find(document->members, cell->name);
        if (member && !mc_value_same(cell, mc_value_find(change->before, cell->name)))
            splice_cell(file->splices, member, cell, export->base.schema->arena);
    }
}

static mc_str name_of(const mc_json_document *document, mc_arena *arena)
{
    return mc_arena_join(arena, document->table->name, '\0',
                         mc_cells_id(document->table, document->cells, arena));
}

static bool change_rows(mc_database *database, const mc_row_change *changes, size_t count,
                        size_t circle G_GNUC_UNUSED, GError **error)
{
    const mc_json_export *export = (mc_json_export *)database;
    for (size_t i = 0; i < count; i++) {
        if (!mc_documents_only_lose(database, &changes[i], error))
            return false;
    }
    g_autoptr(GHashTable) due = mc_documents_due(changes, count), made = mc_str_table_new(NULL);
    g_autoptr(GHashTable) gone = g_hash_table_new(NULL, NULL);
    for (int echoes = 0; echoes <= 1; echoes++) {
        for (guint i = 0; i < export->documents->len; i++) {
            const mc_json_document *document =
                &g_array_index(export->documents, mc_json_document, i);
            if (document->is_echo != echoes)
                continue;
            mc_str name = name_of(document, database->schema->arena);
            const mc_row_change *change =
                echoes ? g_hash_table_lookup(made, &name)
                       : mc_documents_take_due(due, document->table, document->cells);
            if (!change || g_hash_table_contains(gone, document->parent))
                continue;
            if (!change->after && document->whole)
                g_hash_table_add(gone, (void *)document->whole);
            g_hash_table_insert(made, mc_str_key(name), (void *)change);
            splice_document(export, document, change);
        }
    }
    for (guint i = 0; i < export->files->len; i++) {
        if (!mc_textfile_save(export->files->pdata[i], error))
            return false;
    }
    return true;
}

static void close_export(mc_database *database)
{
    mc_json_export *export = (mc_json_export *)database;
    g_hash_table_unref(export->rows);
    g_array_unref(export->documents);
    g_ptr_array_unref(export->files);
    mc_schema_free(database->schema);
    g_free(export);
}

static void find_in(mc_json_export *export, const mc_json_export_kind *kind, const mc_file *file,
                    mc_str text)
{
    mc_arena *arena = export->base.schema->arena;
    for (mc_str rest = mc_str_trim(text); rest.len;) {
        const mc_value *value = mc_json_parse_first(rest, arena, NULL, NULL);
        bool is_list = mc_value_is(value, MC_VALUE_ARRAY);
        bool is_known = value && (is_list || kind->find(export, file, value, NULL));
        mc_value_each (item, is_list ? value : NULL)
            is_known &= kind->find(export, file, item, value);
        if (!is_known && !export->base.damage)
            export->base.damage =
                mc_arena_printf(arena, "%s is damaged, or holds something else, at offset %td",
                                file->name, rest.ptr - text.ptr)
                    .ptr;
        mc_str line;
        if (value)
            rest = mc_str_skip(rest, value->raw.len);
        else
            mc_str_next(&rest, '\n', &line);
        rest = mc_str_trim(rest);
    }
}

static void list_rows(mc_json_export *export)
{
    for (guint i = 0; i < export->documents->len; i++) {
        const mc_json_document *document = &g_array_index(export->documents, mc_json_document, i);
        if (document->is_echo)
            continue;
        mc_str_lists_add(export->rows, document->table->name, document);
        mc_documents_sample(export->base.schema, document->table, document->cells);
    }
}

mc_database *mc_json_export_open(const mc_store *store, const mc_json_export_kind *kind,
                                 GError **error)
{
    static const mc_engine engine = {.rows = give_rows,
                                     .can_change = mc_documents_only_lose,
                                     .change = change_rows,
                                     .close = close_export};
    mc_json_export *export = g_new(mc_json_export, 1);
    *export =
        (mc_json_export){.base = {.engine = &engine,
                                  .schema = mc_schema_new(MC_DIALECT_DOCUMENTS),
                                  .products = &mc_all_products},
                         .files = g_ptr_array_new_with_free_func((GDestroyNotify)mc_textfile_free),
                         .documents = g_array_new(FALSE, FALSE, sizeof(mc_json_document)),
                         .rows = mc_str_lists_new()};
    g_autoptr(mc_database) database = &export->base;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        mc_textfile *opened = mc_textfile_open(file->location, error);
        if (!opened)
            return NULL;
        g_ptr_array_add(export->files, opened);
        find_in(export, kind, file, opened->text);
    }
    if (kind->finish)
        kind->finish(database->schema, export->documents);
    list_rows(export);
    mc_schema_finish(database->schema);
    return g_steal_pointer(&database);
}

void mc_json_export_claim(mc_store *store, const mc_source *source, const char *one,
                          const char *other)
{
    mc_dump_claim(store, source);
    g_autoptr(GString) name = g_string_new(mc_source_file(source)->name);
    const mc_source *beside =
        g_string_replace(name, one, other, 1) || g_string_replace(name, other, one, 1)
            ? mc_source_near(source, name->str)
            : NULL;
    if (beside && !mc_source_is_settled(beside))
        mc_source_claim(beside, store);
}
