/* The walk through a checkpointer's rows: thread by thread, and each from its first checkpoint on.
 * Only their keys are held in memory. */
#include "format/json.h"
#include "format/mongo/extended_json.h"
#include "importers/langgraph/thread.h"
#include "store/table/cells.h"

#define STATE MC_STR(MC_LANGGRAPH_STATE)

/* Of a checkpoint, or with a `channel` of a blob, whose `name` is its version. */
typedef struct {
    mc_str thread, ns, channel, name;
    mc_time since; /* for a blob: the first checkpoint that has it */
    bool latest, done;
} row_key;

typedef struct {
    mc_tables *tables;
    mc_langgraph_saver saver;
    mc_arena *arena;
    GArray *keys; /* of row_key */
    mc_tally *checkpoints;

    /* Of the thread in hand: */
    mc_langgraph_thread *thread;
    row_key *first, *blobs, *end; /* its checkpoints come before its blobs */
    mc_langgraph_place at;
    bool noting; /* the latest state is being noted, and nothing emitted */
} walk;

static uint64_t checkpoint_hash(const mc_value *cells)
{
    return (mc_hash(mc_value_get_str(cells, "thread_id")) * 31 +
            mc_hash(mc_value_get_str(cells, "checkpoint_ns"))) *
               31 +
           mc_hash(mc_value_get_str(cells, "checkpoint_id"));
}

static bool note_key(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const walk *w = data;
    const mc_value *cells = row->cells;
    bool is_blob = mc_table_root(row->table) == w->saver.blobs;
    row_key key = {.thread = mc_arena_copy(w->arena, mc_value_get_str(cells, "thread_id")),
                   .ns = mc_arena_copy(w->arena, mc_value_get_str(cells, "checkpoint_ns")),
                   .channel = mc_arena_copy(w->arena, is_blob ? mc_value_get_str(cells, "channel")
                                                              : MC_STR_NONE),
                   .name = mc_arena_copy(
                       w->arena, mc_value_get_str(cells, is_blob ? "version" : "checkpoint_id")),
                   .since = MC_TIME_NONE};
    if (!key.thread.ptr || !key.ns.ptr || !key.name.ptr || (is_blob && !key.channel.ptr)) {
        mc_reader_problem(w->tables->reader, "%s: a row has no key", row->table->name.ptr);
        return true;
    }
    g_array_append_val(w->keys, key);
    if (!is_blob)
        mc_tally_add(w->checkpoints, checkpoint_hash(cells));
    return true;
}

static bool list_keys(walk *w, const mc_table *table, GError **error)
{
    if (!table)
        return true;
    g_autoptr(GPtrArray) columns =
        mc_table_columns(table, "thread_id checkpoint_ns checkpoint_id channel version");
    mc_row_query query = {.take = note_key,
                          .data = w,
                          .arena = w->tables->reader->arena,
                          .columns = columns,
                          .reports = true};
    return mc_database_rows(w->saver.database, table, &query, error) ||
           mc_tables_survive(w->tables, error);
}

static int compare_threads(const row_key *a, const row_key *b)
{
    return mc_str_compare(a->thread, b->thread) ?: mc_str_compare(a->ns, b->ns);
}

static int compare_keys(gconstpointer left, gconstpointer right)
{
    const row_key *a = left, *b = right;
    return compare_threads(a, b) ?: !!a->channel.ptr - !!b->channel.ptr
           ?: mc_str_compare(a->channel, b->channel)
           ?: (a->channel.ptr ? mc_langgraph_compare_versions : mc_str_compare)(a->name, b->name);
}

static bool find_rows(walk *w, const mc_table *table, const row_key *key, mc_row_fn take,
                      void *data, GError **error)
{
    mc_arena *arena = w->tables->reader->arena;
    mc_value *cells = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(cells, "thread_id", key->thread, arena);
    mc_value_set(cells, "checkpoint_ns", key->ns, arena);
    if (key->channel.ptr)
        mc_value_set(cells, "channel", key->channel, arena);
    mc_value_set(cells, key->channel.ptr ? "version" : "checkpoint_id", key->name, arena);
    return mc_langgraph_saver_rows(&w->saver, table, cells, take, data, error);
}

/* Damage is reported when the blob's turn comes to be emitted. */
static const mc_value *decode(const walk *w, const mc_value *cells, const mc_langgraph_place *at)
{
    mc_reader *reader = w->tables->reader;
    g_autoptr(GError) failure = NULL;
    const mc_value *root = mc_langgraph_decode(
        at->type, mc_value_str(mc_value_find(cells, at->column)), reader->arena, &failure);
    if (failure && !w->noting)
        mc_reader_problem(reader, "thread %.*s, %s %.*s: %s", MC_STR_ARG(w->first->thread),
                          at->version.ptr ? "channel" : "checkpoint",
                          MC_STR_ARG(at->version.ptr ? at->channel : at->checkpoint),
                          failure->message);
    return root;
}

static bool visit(const walk *w, const mc_value *value, mc_str path, const mc_langgraph_place *at,
                  GError **error)
{
    if (w->noting)
        mc_langgraph_thread_note(w->thread, value, path, at);
    return w->noting || mc_langgraph_thread_emit(w->thread, value, path, at, error);
}

static bool take_blob(const mc_row *row, void *data, GError **error)
{
    walk *w = data;
    w->at.type = mc_value_get_str(row->cells, "type");
    return visit(w, decode(w, row->cells, &w->at), MC_STR_NONE, &w->at, error);
}

static bool read_blob(walk *w, row_key *key, GError **error)
{
    w->at = (mc_langgraph_place){.table = w->saver.blobs,
                                 .column = MC_STR("blob"),
                                 .channel = key->channel,
                                 .version = key->name,
                                 .time = key->since,
                                 .latest = key->latest};
    key->done = !w->noting;
    return find_rows(w, w->saver.blobs, key, take_blob, w, error);
}

/* A blob is read with the first checkpoint that has it; one of the latest state, with the last. */
static bool read_blobs_of(walk *w, const mc_value *root, const mc_langgraph_place *at,
                          GError **error)
{
    mc_value_each (version, w->blobs < w->end ? mc_value_get(root, "channel_versions") : NULL) {
        row_key wanted = *w->first;
        wanted.channel = version->name;
        wanted.name = mc_value_text(version, w->tables->reader->arena);
        row_key *key =
            bsearch(&wanted, w->blobs, (size_t)(w->end - w->blobs), sizeof wanted, compare_keys);
        if (!key || key->done)
            continue;
        key->latest |= w->noting;
        if (!w->noting && key->since == MC_TIME_NONE)
            key->since = at->time;
        if ((at->latest || !key->latest) && !read_blob(w, key, error))
            return false;
    }
    return true;
}

typedef struct {
    GPtrArray *rows;
    mc_arena *arena;
} keeping;

static bool keep_row(const mc_row *row, void *data, GError **error G_GNUC_UNUSED)
{
    const keeping *keep = data;
    g_ptr_array_add(keep->rows, mc_cells_copy(row->cells, keep->arena));
    return true;
}

static int compare_writes(gconstpointer left, gconstpointer right)
{
    const mc_value *a = *(mc_value *const *)left, *b = *(mc_value *const *)right;
    return mc_str_compare(mc_value_get_str(a, "task_id"), mc_value_get_str(b, "task_id"))
               ?: MC_ORDER(mc_value_get_integer(a, "idx", 0), mc_value_get_integer(b, "idx", 0));
}

static bool read_writes(walk *w, const row_key *key, mc_langgraph_place at, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!find_rows(w, w->saver.writes, key, keep_row, &(keeping){rows, w->tables->reader->arena},
                   error))
        return false;
    g_ptr_array_sort(rows, compare_writes);
    at.table = w->saver.writes;
    for (guint i = 0; i < rows->len; i++) {
        const mc_value *cells = rows->pdata[i];
        at.column = mc_value_get_either(cells, "value", "blob")->name;
        at.task = mc_value_get_str(cells, "task_id");
        at.idx = mc_value_get(cells, "idx");
        at.channel = mc_value_get_str(cells, "channel");
        at.type = mc_value_get_str(cells, "type");
        if (!visit(w, decode(w, cells, &at), MC_STR_NONE, &at, error))
            return false;
    }
    return true;
}

/* MongoDB's saver keeps each value of the metadata as its type and its encoded bytes. */
static const mc_value *decode_metadata(const mc_value *metadata, mc_arena *arena)
{
    if (!mc_value_is(metadata, MC_VALUE_OBJECT))
        return metadata;
    mc_value *plain = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (member, metadata) {
        mc_str blob = mc_extended_json_binary(mc_value_at(member, 1), arena);
        const mc_value *value =
            blob.ptr ? mc_langgraph_decode(member->first->text, blob, arena, NULL) : NULL;
        mc_value_share(plain, member->name, value ?: member, arena);
    }
    return plain;
}

static bool read_checkpoint(walk *w, const row_key *key, GError **error)
{
    mc_arena *arena = w->tables->reader->arena;
    mc_arena_reset(arena);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!find_rows(w, w->saver.checkpoints, key, keep_row, &(keeping){rows, arena}, error))
        return false;
    const mc_value *cells = rows->len ? rows->pdata[0] : NULL;
    mc_langgraph_place at = {.table = w->saver.checkpoints,
                             .column = MC_STR("checkpoint"),
                             .type = mc_value_get_str(cells, "type"),
                             .checkpoint = key->name,
                             .latest = key + 1 == w->blobs};
    const mc_value *root = decode(w, cells, &at);
    at.time = mc_value_time(mc_value_get(root, "ts"));
    mc_str json = w->noting ? MC_STR_NONE : mc_value_get_str(cells, "metadata");
    const mc_value *metadata = json.len ? mc_json_parse(json, arena, NULL) : NULL;
    mc_langgraph_thread_enter(w->thread, decode_metadata(metadata, arena));
    if (!visit(w, mc_value_find(root, STATE), STATE, &at, error) ||
        !read_blobs_of(w, root, &at, error))
        return false;
    /* Early releases kept each step's writes in the metadata too. */
    mc_langgraph_place noted = {.table = at.table,
                                .column = MC_STR("metadata"),
                                .type = MC_STR("json"),
                                .checkpoint = at.checkpoint,
                                .time = at.time};
    return w->noting ||
           (visit(w, mc_value_get(metadata, "writes"), MC_STR("writes"), &noted, error) &&
            read_writes(w, key, at, error));
}

/* Without a checkpoint to say so, each channel's last version is the latest. */
static bool read_other_blobs(walk *w, GError **error)
{
    mc_langgraph_thread_enter(w->thread, NULL);
    for (row_key *key = w->blobs; key < w->end; key++) {
        if (w->noting)
            key->latest = key + 1 == w->end || !mc_str_equal(key->channel, key[1].channel);
        mc_arena_reset(w->tables->reader->arena);
        if ((w->noting ? key->latest : !key->done) && !read_blob(w, key, error))
            return false;
    }
    return true;
}

static bool read_thread(walk *w, GError **error)
{
    g_autoptr(mc_langgraph_thread) thread = w->thread = mc_langgraph_thread_new(
        w->tables, w->saver.checkpoints ?: w->saver.blobs, w->first->thread, w->first->ns);
    w->noting = true;
    if (w->blobs > w->first ? !read_checkpoint(w, w->blobs - 1, error)
                            : !read_other_blobs(w, error))
        return false;
    w->noting = false;
    for (const row_key *key = w->first; key < w->blobs; key++) {
        if (!read_checkpoint(w, key, error))
            return false;
    }
    return read_other_blobs(w, error);
}

static bool read_threads(walk *w, GError **error)
{
    if (!list_keys(w, w->saver.checkpoints, error) || !list_keys(w, w->saver.blobs, error))
        return false;
    g_array_sort(w->keys, compare_keys);
    for (guint i = 0; i < w->keys->len;) {
        w->first = w->blobs = w->end = &g_array_index(w->keys, row_key, i);
        for (; i < w->keys->len && compare_threads(w->first, w->end) == 0; i++, w->end++)
            w->blobs += !w->end->channel.ptr;
        if (!read_thread(w, error) && !mc_tables_survive(w->tables, error))
            return false;
    }
    return true;
}

static bool is_stray(const mc_value *cells, void *data)
{
    return !mc_tally_get(((const walk *)data)->checkpoints, checkpoint_hash(cells));
}

static bool mark_stray(mc_reader *reader, const mc_value *row G_GNUC_UNUSED, mc_record *record,
                       GString *native G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    const walk *w = data;
    record->state = MC_STATE_COPY;
    record->where = MC_STR("a write whose checkpoint is gone");
    if (w->saver.checkpoints && !w->tables->is_partial && reader->store->status == MC_STATUS_OK)
        record->flags |= MC_RECORD_ORPHAN;
    return true;
}

static bool read_saver(mc_tables *tables, mc_langgraph_saver saver, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(row_key));
    g_autoptr(mc_tally) checkpoints = mc_tally_new();
    walk w = {
        .tables = tables, .saver = saver, .arena = arena, .keys = keys, .checkpoints = checkpoints};
    mc_tables_pass_over(tables, saver.checkpoints);
    mc_tables_pass_over(tables, saver.blobs);
    mc_tables_pass_over(tables, saver.writes);
    mc_table_job strays = {.table = saver.writes,
                           .layout = &mc_layout_langgraph_blobs,
                           .container = saver.blobs ? MC_STR_NONE : MC_STR("stray writes"),
                           .wants = is_stray,
                           .finish = mark_stray,
                           .data = &w};
    return read_threads(&w, error) &&
           (!(tables->reader->want & MC_WANT_COPIES) || mc_tables_read_job(tables, &strays, error));
}

bool mc_langgraph_read_threads(mc_tables *tables, GError **error)
{
    const GPtrArray *all = tables->database->schema->tables;
    for (guint i = 0; i < all->len; i++) {
        const mc_table *table = all->pdata[i];
        if (!mc_tables_is_due(tables, table) || !mc_table_has_columns(table, "checkpoint_ns"))
            continue;
        mc_langgraph_saver saver = mc_langgraph_saver_beside(tables->database, table);
        saver.for_each_row = true;
        if ((table == saver.checkpoints || table == saver.blobs) &&
            !read_saver(tables, saver, error))
            return false;
    }
    return true;
}
