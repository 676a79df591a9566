/* What mongodump writes, as an engine of store/table: one database's folder, or an archive. */
#include "format/mongo/dump.h"
#include "format/json.h"
#include "format/mongo/row.h"
#include "format/textfile.h"
#include "importers/kit/dump.h"
#include "importers/mongodb/rules.h"

#define DOCUMENTS ".bson"
#define METADATA ".metadata.json"

typedef struct {
    const mc_file *file;
    uint64_t offset, end;
} stretch;

/* mc_table.own */
typedef struct {
    GArray *stretches; /* in which its documents lie end to end */
    guint sampled;
} collection;

typedef struct {
    mc_database base;
    const mc_store *store;
    mc_dump_scope scope;
    char *usual;         /* the database whose collections go by their own names */
    const mc_file *file; /* in hand */
} dump_database;

static bool holds_documents(const mc_file *file)
{
    return !g_str_has_suffix(file->name, ".json");
}

/* NULL for what the server keeps for itself. */
static mc_table *table_of(dump_database *dump, const mc_mongo_piece *piece)
{
    if (mc_mongo_is_own_collection(piece->collection) || mc_mongo_is_own_database(piece->database))
        return NULL;
    if (piece->database.len && !dump->usual)
        dump->usual = mc_str_dup(piece->database);
    bool is_usual = !piece->database.len || mc_str_is(piece->database, dump->usual);
    mc_str name = mc_arena_join(piece->arena, is_usual ? MC_STR_NONE : piece->database, '.',
                                piece->collection);
    mc_table *table = mc_documents_table(dump->base.schema, name, MC_MONGO_KEY);
    if (table->own)
        return table;
    table->own = g_memdup2(&(collection){.stretches = g_array_new(FALSE, FALSE, sizeof(stretch))},
                           sizeof(collection));
    table->base = mc_str_skip(table->name, name.len - piece->collection.len);
    table->left_out = dump->store->is_narrowed &&
                      (!is_usual || !mc_mongo_is_selected(dump->scope.selection, name));
    return table;
}

static bool note_piece(const mc_mongo_piece *piece, void *data, GError **error G_GNUC_UNUSED)
{
    dump_database *dump = data;
    mc_table *table = piece->kind == MC_MONGO_FRAME ? NULL : table_of(dump, piece);
    if (!table || piece->kind != MC_MONGO_DOCUMENT)
        return true;
    collection *own = table->own;
    stretch *last = own->stretches->len
                        ? &g_array_index(own->stretches, stretch, own->stretches->len - 1)
                        : NULL;
    stretch next = {dump->file, piece->offset, piece->offset + piece->bytes.len};
    if (last && last->file == next.file && last->end == next.offset)
        last->end = next.end;
    else
        g_array_append_val(own->stretches, next);
    if (own->sampled++ < MC_DOCUMENTS_SAMPLED)
        mc_documents_sample(dump->base.schema, table, mc_mongo_row(piece->bytes, piece->arena));
    return true;
}

typedef struct {
    mc_database *database;
    const mc_table *table;
    const mc_row_query *query;
} scanning;

static bool give_row(const mc_mongo_piece *piece, void *data, GError **error)
{
    const scanning *s = data;
    mc_arena_reset(s->query->arena);
    mc_row row = {s->table, mc_mongo_row(piece->bytes, piece->arena), -1, 0};
    if (!row.cells && s->query->reports)
        mc_reader_problem(s->database->reader,
                          "%s: the document at byte %" G_GUINT64_FORMAT " is damaged",
                          s->table->name.ptr, piece->offset);
    return !row.cells || s->query->take(&row, s->query->data, error);
}

static bool give_rows(mc_database *database, const mc_table *table, const mc_row_query *query,
                      GError **error)
{
    const GArray *stretches = ((const collection *)table->own)->stretches;
    for (guint i = 0; i < stretches->len; i++) {
        const stretch *each = &g_array_index(stretches, stretch, i);
        g_auto(mc_fd) fd = mc_file_open(each->file->location, NULL, error);
        if (fd < 0 || !mc_mongo_dump_documents(fd, each->offset, each->end, give_row,
                                               &(scanning){database, table, query}, error))
            return false;
    }
    return true;
}

static bool rewrite(const mc_file *file, mc_mongo_filter_fn filter, void *data, GError **error)
{
    struct stat info;
    g_auto(mc_fd) fd = mc_file_open(file->location, &info, error);
    g_autoptr(mc_draft) out = fd < 0 ? NULL : mc_draft_new(file->location, error);
    return out && mc_mongo_dump_rewrite(fd, file->location, out, filter, data, error) &&
           mc_draft_commit(out, &info, error);
}

typedef struct {
    dump_database *dump;
    GHashTable *due;
    GString *document;
} filtering;

static mc_str change_piece(const mc_mongo_piece *piece, void *data)
{
    const filtering *f = data;
    if (piece->kind == MC_MONGO_ABOUT)
        return piece->metadata;
    const mc_table *table = table_of(f->dump, piece);
    const mc_value *cells = table ? mc_mongo_row(piece->bytes, piece->arena) : NULL;
    const mc_row_change *change = cells ? mc_documents_take_due(f->due, table, cells) : NULL;
    if (!change || !change->after)
        return change ? MC_STR_NONE : piece->bytes;
    mc_mongo_document(change->after, g_string_truncate(f->document, 0));
    return mc_str_of_string(f->document);
}

static bool can_change(mc_database *database, const mc_row_change *change, GError **error)
{
    g_autoptr(GString) document = g_string_new(NULL);
    return mc_documents_only_lose(database, change, error) && mc_mongo_keeps_files(change, error) &&
           (!change->after || mc_mongo_write(change->after, document, error));
}

static bool change_rows(mc_database *database, const mc_row_change *changes, size_t count,
                        size_t circle G_GNUC_UNUSED, GError **error)
{
    dump_database *dump = (dump_database *)database;
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    for (const mc_row_change *change = changes; change < changes + count; change++) {
        const GArray *stretches = ((const collection *)change->table->own)->stretches;
        if (!can_change(database, change, error))
            return false;
        if (stretches->len)
            g_hash_table_add(changed, (void *)g_array_index(stretches, stretch, 0).file);
    }
    g_autoptr(GHashTable) due = mc_documents_due(changes, count);
    g_autoptr(GString) document = g_string_new(NULL);
    for (guint i = 0; i < dump->store->files->len; i++) {
        const mc_file *file = dump->store->files->pdata[i];
        if (g_hash_table_contains(changed, file) &&
            !rewrite(file, change_piece, &(filtering){dump, due, document}, error))
            return false;
    }
    return true;
}

static void close_database(mc_database *database)
{
    dump_database *dump = (dump_database *)database;
    for (guint i = 0; i < database->schema->tables->len; i++) {
        collection *own = ((mc_table *)database->schema->tables->pdata[i])->own;
        g_array_unref(own->stretches);
        g_free(own);
    }
    mc_schema_free(database->schema);
    mc_dump_scope_clear(&dump->scope);
    g_free(dump->usual);
    g_free(dump);
}

static bool note_file(dump_database *dump, const mc_file *file, GError **error)
{
    g_auto(mc_fd) fd = mc_file_open(file->location, NULL, error);
    g_autoptr(GError) failure = NULL;
    dump->file = file;
    if (fd < 0 || mc_mongo_dump_walk(fd, file->location, note_piece, dump, &failure))
        return fd >= 0;
    if (failure->code != MC_ERROR_CORRUPT) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    dump->base.damage =
        mc_arena_printf(dump->base.schema->arena, "%s: %s", file->name, failure->message).ptr;
    return true;
}

static mc_database *open_database(const mc_store *store, const mc_file *first G_GNUC_UNUSED,
                                  bool to_change G_GNUC_UNUSED, GError **error)
{
    static const mc_engine engine = {.rows = give_rows,
                                     .can_change = can_change,
                                     .change = change_rows,
                                     .close = close_database};
    dump_database *dump = g_new(dump_database, 1);
    *dump = (dump_database){.base = {.engine = &engine,
                                     .schema = mc_schema_new(MC_DIALECT_DOCUMENTS),
                                     .products = &mc_all_products},
                            .store = store,
                            .scope = mc_dump_scope_of(store->server)};
    dump->usual = g_strdup(dump->scope.database);
    g_autoptr(mc_database) database = &dump->base;
    for (guint i = 0; i < store->files->len; i++) {
        if (holds_documents(store->files->pdata[i]) &&
            !note_file(dump, store->files->pdata[i], error))
            return NULL;
    }
    mc_schema_finish(database->schema);
    return g_steal_pointer(&database);
}

static mc_bid probe(const mc_source *source)
{
    /* With --gzip each file is unpacked alone. */
    if (g_str_has_suffix(mc_source_file(source)->name, METADATA) &&
        mc_str_find(mc_source_head(source), MC_STR(MC_MONGO_FREEZE_MARK)))
        return MC_BID_LIKELY;
    return mc_mongo_dump_sniff(mc_source_file(source)->location, mc_source_head(source))
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static char *metadata_of(const char *name)
{
    return g_str_has_suffix(name, DOCUMENTS)
               ? g_strdup_printf("%.*s" METADATA, (int)(strlen(name) - strlen(DOCUMENTS)), name)
               : NULL;
}

/* Files of documents that lack their metadata may as well be the dumps of several days. */
static void claim(mc_store *store, const mc_source *source)
{
    mc_dump_claim(store, source);
    g_autofree char *own = metadata_of(mc_source_file(source)->name);
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    g_autoptr(GPtrArray) names =
        own && mc_source_near(source, own) ? mc_file_list(folder, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *metadata = metadata_of(name);
        if (metadata && g_ptr_array_find_with_equal_func(names, metadata, g_str_equal, NULL))
            mc_source_claim(mc_source_near(source, name), store);
    }
    for (guint i = 0; names && i < names->len; i++) {
        if (g_str_has_suffix(names->pdata[i], METADATA) ||
            g_str_equal(names->pdata[i], "prelude.json"))
            mc_source_claim(mc_source_near(source, names->pdata[i]), store);
    }
}

typedef struct {
    const char *database;
    mc_fit fit;
} fitting;

static bool look_for_database(const mc_mongo_piece *piece, void *data, GError **error G_GNUC_UNUSED)
{
    fitting *f = data;
    if (piece->kind == MC_MONGO_ABOUT && f->fit != MC_FIT_NAME)
        f->fit = mc_str_is(piece->database, f->database) ? MC_FIT_NAME : MC_FIT_NONE;
    return piece->kind != MC_MONGO_DOCUMENT;
}

/* A folder is named for its database, unless somebody has renamed it. */
static mc_fit fits(const mc_store *dump, const mc_store *server)
{
    if (strcmp(server->format, "mongodb") != 0)
        return MC_FIT_NONE;
    const char *location = mc_store_first_file(dump)->location;
    g_auto(mc_dump_scope) scope = mc_dump_scope_of(server->location);
    g_autofree char *folder = g_path_get_dirname(location), *name = g_path_get_basename(folder);
    if (!holds_documents(mc_store_first_file(dump)))
        return MC_FIT_NONE;
    if (g_str_has_suffix(location, DOCUMENTS))
        return g_strcmp0(name, scope.database) == 0        ? MC_FIT_NAME
               : mc_mongo_is_own_database(mc_str_of(name)) ? MC_FIT_NONE
                                                           : MC_FIT_ENGINE;
    fitting f = {scope.database, MC_FIT_ENGINE};
    g_auto(mc_fd) fd = mc_file_open(location, NULL, NULL);
    if (fd >= 0)
        mc_mongo_dump_walk(fd, location, look_for_database, &f, NULL);
    return f.fit;
}

/* A collection that was dumped while frozen would refuse its own documents. */
static void splice_thaw(mc_splices *splices, mc_str metadata, mc_arena *arena)
{
    const mc_value *options = mc_value_get(mc_json_parse(metadata, arena, NULL), "options");
    mc_mongo_validation before = mc_mongo_before_freeze(options);
    const mc_value *level = mc_value_get(options, "validationLevel"),
                   *action = mc_value_get(options, "validationAction");
    if (!before.validator || !level || !action)
        return;
    mc_splice(splices, mc_value_get(options, "validator")->raw, before.validator->raw);
    mc_splice_json_string(splices, level, before.level);
    mc_splice_json_string(splices, action, before.action);
}

static mc_str thaw_piece(const mc_mongo_piece *piece, void *thawed)
{
    if (piece->kind != MC_MONGO_ABOUT)
        return piece->bytes;
    g_autoptr(mc_splices) splices = mc_splices_new(piece->metadata);
    splice_thaw(splices, piece->metadata, piece->arena);
    mc_splices_write(splices, g_string_truncate(thawed, 0));
    return mc_str_of_string(thawed);
}

static bool look_for_freeze(const mc_mongo_piece *piece, void *frozen, GError **error G_GNUC_UNUSED)
{
    *(bool *)frozen |=
        piece->kind == MC_MONGO_ABOUT && mc_str_find(piece->metadata, MC_STR(MC_MONGO_FREEZE_MARK));
    return piece->kind != MC_MONGO_DOCUMENT;
}

static bool thaw_file(const mc_file *file, GError **error)
{
    if (!holds_documents(file)) {
        g_autoptr(mc_textfile) text = mc_textfile_open(file->location, error);
        g_autoptr(mc_arena) arena = mc_arena_new();
        if (text)
            splice_thaw(text->splices, text->text, arena);
        return text && mc_textfile_save(text, error);
    }
    bool frozen = false;
    g_auto(mc_fd) fd = mc_file_open(file->location, NULL, error);
    if (fd < 0)
        return false;
    mc_mongo_dump_walk(fd, file->location, look_for_freeze, &frozen, NULL);
    g_autoptr(GString) thawed = g_string_new(NULL);
    return !frozen || rewrite(file, thaw_piece, thawed, error);
}

static bool scrub(mc_store *store, GError **error)
{
    for (guint i = 0; i < store->files->len; i++) {
        if (!thaw_file(store->files->pdata[i], error))
            return false;
    }
    return true;
}

const mc_importer mc_importer_mongodump = {
    .name = "mongodump",
    .probe = probe,
    .claim = claim,
    .fits = fits,
    .read = mc_documents_read,
    .open_database = open_database,
    .apply = mc_tables_apply,
    .reword = mc_mongo_reword,
    .reindex = scrub,
    .derived_places = "options",
};
