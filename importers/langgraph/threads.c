/* Every checkpoint repeats the whole state, so an item of a thread's latest is live, and each of
 * its appearances in earlier checkpoints and in writes is a copy. */
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/queries.h"
#include "importers/langgraph/langgraph.h"

#define LIVE MC_STR("threads")
#define STATE "channel_values"

typedef struct {
    mc_str key;
    uint64_t text_hash;
    mc_time created;
} live_item;

/* One blob of one row. */
typedef struct {
    mc_str checkpoint, task, column, type;
    mc_str channel; /* of a write */
    int64_t idx;
    bool latest;
} place;

typedef struct {
    mc_reader *reader;
    const mc_file *file;
    mc_queries queries;
    GArray *items;
    GString *native;
    /* Of the thread in hand: */
    mc_arena *arena;
    mc_str thread, ns, prefix;
    GHashTable *by_name, *by_text; /* of live_item */
    GHashTable *channels;          /* those that its latest checkpoint has a value for */
    mc_record whose;               /* by the last metadata that said */
    const mc_value *metadata;
    mc_time time;
} reading;

/* What an item is called in any checkpoint of its thread. */
static mc_str name_of(const mc_langgraph_item *item, const place *at, mc_arena *arena)
{
    if (item->id.len)
        return item->id;
    mc_str name = at->channel;
    for (mc_str rest = item->path, step; mc_str_next(&rest, MC_LANGGRAPH_STEP, &step);) {
        if (!mc_is_one_of(step, STATE " __start__"))
            name = mc_arena_join(arena, name, '.', step);
    }
    return item->index < 0 ? name
                           : mc_arena_join(arena, name, '#', mc_content_key(item->text, arena));
}

static mc_str saved(reading *r, const mc_langgraph_item *item, const place *at, bool floating)
{
    mc_arena *arena = r->reader->arena;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(row, "thread_id", r->thread, arena);
    mc_value_set(row, "checkpoint_ns", r->ns, arena);
    mc_value_set(row, "checkpoint_id", floating ? MC_STR_NONE : at->checkpoint, arena);
    mc_value_set(row, "task_id", at->task, arena);
    mc_value_add(row, MC_STR("idx"), mc_value_new(arena, MC_VALUE_INTEGER))->integer = at->idx;
    mc_value_set(row, "column", at->column, arena);
    mc_value_set(row, "type", at->type, arena);
    mc_value_set(row, "path", item->path, arena);
    mc_value_add(row, MC_STR("listed"), mc_value_new(arena, MC_VALUE_INTEGER))->integer =
        item->index >= 0;
    mc_value_set(row, "bytes", item->value->raw, arena)->type = MC_VALUE_BYTES;
    mc_rows_append(g_string_truncate(r->native, 0), MC_STR(MC_LANGGRAPH_ITEM), row);
    return mc_str_of_string(r->native);
}

/* A write counts as live where no checkpoint has taken it up: it is still pending, or its channel
 * is one that is only ever rebuilt from its writes. */
static bool is_only_written(const reading *r, const mc_langgraph_item *item, const place *at)
{
    return at->task.ptr && (at->latest || (mc_str_is(item->kind, "message") &&
                                           !mc_str_has_prefix(at->channel, MC_STR("__")) &&
                                           !g_hash_table_contains(r->channels, &at->channel)));
}

static void place_copy(reading *r, const mc_langgraph_item *item, const place *at, mc_str name,
                       const live_item *of, mc_record *record)
{
    mc_arena *arena = r->reader->arena;
    mc_str row =
        at->task.ptr
            ? mc_arena_printf(arena, "%.*s/%" G_GINT64_FORMAT, MC_STR_ARG(at->task), at->idx)
            : mc_arena_join(arena, at->column, '/', mc_content_key(item->path, arena));
    record->container = at->task.ptr ? MC_STR("writes") : MC_STR("checkpoints");
    record->key = mc_arena_join(arena, mc_arena_join(arena, r->prefix, '/', at->checkpoint), '/',
                                mc_arena_join(arena, row, '/', name));
    record->created = r->time;
    if (!of && is_only_written(r, item, at))
        return;
    record->state = MC_STATE_COPY;
    record->where = at->task.ptr ? MC_STR("checkpoint write") : MC_STR("checkpoint");
    if (of) {
        record->of_container = LIVE;
        record->of_key = of->key;
    }
    if (!of || of->text_hash != mc_hash(item->text))
        record->flags |= MC_RECORD_SUPERSEDED;
}

static bool emit_item(reading *r, const mc_langgraph_item *item, const place *at, GError **error)
{
    mc_reader *reader = r->reader;
    mc_str name = name_of(item, at, reader->arena);
    live_item *of = g_hash_table_lookup(r->by_name, &name);
    if (!of && !item->id.len) /* a message gets its id only once it is in the state */
        of = g_hash_table_lookup(r->by_text, &item->text);
    if (of && of->created == MC_TIME_NONE && (item->id.len || of->text_hash == mc_hash(item->text)))
        of->created = r->time;

    bool live = of && at->latest && mc_str_is(at->column, "checkpoint");
    if (!live && !(reader->want & MC_WANT_COPIES) && (of || !is_only_written(r, item, at)))
        return true;
    mc_record record = mc_reader_record(reader, r->file, LIVE);
    if (live) {
        record.key = of->key;
        record.created = of->created;
    } else {
        place_copy(r, item, at, name, of, &record);
    }
    record.text = item->text;
    record.other_text = item->other_text;
    record.kind = item->kind;
    record.source = item->source;
    record.tenant = r->whose.tenant;
    record.owner = r->whose.owner;
    record.agent = r->whose.agent;
    record.session = r->thread;
    record.position = item->index;
    if (reader->want & MC_WANT_NATIVE)
        record.native = saved(r, item, at, live);
    return mc_reader_emit(reader, &record, r->metadata, error);
}

static bool emit_items(reading *r, const mc_value *value, mc_str path, const place *at,
                       GError **error)
{
    g_array_set_size(r->items, 0);
    mc_langgraph_items(value, path, at->task.ptr ? 1 : 2, r->reader->arena, r->items);
    for (guint i = 0; i < r->items->len; i++) {
        if (!emit_item(r, &g_array_index(r->items, mc_langgraph_item, i), at, error))
            return false;
    }
    return true;
}

static bool survive(reading *r, const place *at, GError **error)
{
    mc_fail_in(error, "%s: thread %.*s, checkpoint %.*s", r->file->location, MC_STR_ARG(r->thread),
               MC_STR_ARG(at->checkpoint));
    return mc_reader_survive(r->reader, error);
}

static bool read_writes(reading *r, place at, GError **error)
{
    sqlite3_stmt *select =
        mc_query(&r->queries, error,
                 "SELECT task_id, idx, channel, type, value FROM writes WHERE thread_id = ? AND "
                 "checkpoint_ns = ? AND checkpoint_id = ? ORDER BY task_id, idx",
                 "ttt", r->thread, r->ns, at.checkpoint);
    at.column = MC_STR("value");
    while (select && mc_sqlite_step(r->queries.sqlite, select, error)) {
        at.task = mc_sqlite_str(select, 0);
        at.idx = sqlite3_column_int64(select, 1);
        at.channel = mc_sqlite_str(select, 2);
        at.type = mc_sqlite_str(select, 3);
        const mc_value *value =
            mc_langgraph_decode(at.type, mc_sqlite_str(select, 4), r->reader->arena, error);
        if (*error ? !survive(r, &at, error) : !emit_items(r, value, MC_STR_NONE, &at, error))
            return false;
    }
    return !*error;
}

/* Only the application can have put a tenant or an owner here, among the settings of a call. */
static void take_metadata(reading *r, mc_str json)
{
    mc_reader *reader = r->reader;
    mc_record found = mc_reader_record(reader, r->file, LIVE);
    r->metadata = json.len ? mc_json_parse(json, reader->arena, NULL) : NULL;
    mc_payload_take(reader, r->metadata, "source step parents writes", MC_STR(""), STATE, &found);
    mc_str *kept[] = {&r->whose.tenant, &r->whose.owner, &r->whose.agent};
    mc_str now[] = {found.tenant, found.owner, found.agent};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        if (now[i].ptr && !mc_str_equal(now[i], *kept[i]))
            *kept[i] = mc_arena_copy(r->arena, now[i]);
    }
}

static bool read_checkpoint(reading *r, sqlite3_stmt *row, bool latest, GError **error)
{
    mc_arena_reset(r->reader->arena);
    place at = {.checkpoint = mc_sqlite_str(row, 0),
                .column = MC_STR("checkpoint"),
                .type = mc_sqlite_str(row, 1),
                .latest = latest};
    const mc_value *root =
        mc_langgraph_decode(at.type, mc_sqlite_str(row, 2), r->reader->arena, error);
    if (*error && !survive(r, &at, error))
        return false;
    r->time = mc_value_time(mc_value_get(root, "ts"));
    take_metadata(r, mc_sqlite_str(row, 3));
    /* Early releases kept each step's writes in the metadata too. */
    place noted = {
        .checkpoint = at.checkpoint, .column = MC_STR("metadata"), .type = MC_STR("json")};
    return emit_items(r, mc_value_get(root, STATE), MC_STR(STATE), &at, error) &&
           emit_items(r, mc_value_get(r->metadata, "writes"), MC_STR("writes"), &noted, error) &&
           (!mc_sqlite_has_table(r->queries.sqlite, "writes") || read_writes(r, at, error));
}

/* Damage here is met again, and reported, when the checkpoint's turn comes. */
static void note_live(reading *r, mc_str type, mc_str blob)
{
    mc_arena *arena = r->reader->arena;
    const mc_value *state = mc_value_get(mc_langgraph_decode(type, blob, arena, NULL), STATE);
    mc_value_each (channel, state)
        g_hash_table_add(r->channels, mc_str_key(channel->name));
    g_array_set_size(r->items, 0);
    mc_langgraph_items(state, MC_STR(STATE), 2, arena, r->items);
    for (guint i = 0; i < r->items->len; i++) {
        const mc_langgraph_item *item = &g_array_index(r->items, mc_langgraph_item, i);
        mc_str name = name_of(item, &(place){0}, arena);
        live_item *live = mc_arena_alloc(r->arena, sizeof *live);
        *live = (live_item){mc_arena_copy(r->arena, mc_arena_join(arena, r->prefix, '/', name)),
                            mc_hash(item->text), MC_TIME_NONE};
        g_hash_table_insert(r->by_name, mc_str_key(name), live);
        if (!g_hash_table_contains(r->by_text, &item->text))
            g_hash_table_insert(r->by_text, mc_str_key(item->text), live);
    }
}

#define OF_THREAD                                                                                  \
    "SELECT checkpoint_id, type, checkpoint, metadata FROM checkpoints "                           \
    "WHERE thread_id = ? AND checkpoint_ns = ? ORDER BY checkpoint_id"

static bool read_thread(reading *r, GError **error)
{
    mc_arena_reset(r->arena);
    g_hash_table_remove_all(r->by_name);
    g_hash_table_remove_all(r->by_text);
    g_hash_table_remove_all(r->channels);
    r->whose = (mc_record){0};
    r->prefix = mc_arena_join(r->arena, r->thread, '/', r->ns);
    sqlite3_stmt *last =
        mc_query_row(&r->queries, error, OF_THREAD " DESC", "tt", r->thread, r->ns);
    if (!last)
        return !*error;
    note_live(r, mc_sqlite_str(last, 1), mc_sqlite_str(last, 2));
    sqlite3_stmt *select = mc_query(&r->queries, error, OF_THREAD, "tt", r->thread, r->ns);
    while (select && mc_sqlite_step(r->queries.sqlite, select, error)) {
        bool latest = mc_str_equal(mc_sqlite_str(select, 0), mc_sqlite_str(last, 0));
        if (!read_checkpoint(r, select, latest, error))
            return false;
    }
    return !*error;
}

static bool read_threads(reading *r, GError **error)
{
    sqlite3_stmt *select =
        mc_query(&r->queries, error,
                 "SELECT DISTINCT thread_id, checkpoint_ns FROM checkpoints ORDER BY 1, 2", "");
    mc_reader_field(r->reader, LIVE, MC_FIELD_SESSION, "thread_id");
    while (select && mc_sqlite_step(r->queries.sqlite, select, error)) {
        r->thread = mc_sqlite_str(select, 0);
        r->ns = mc_sqlite_str(select, 1);
        if (!read_thread(r, error) && !mc_reader_survive(r->reader, error))
            return false;
    }
    return !*error || mc_reader_survive(r->reader, error);
}

static bool mark_stray(mc_reader *reader G_GNUC_UNUSED, const mc_value *row G_GNUC_UNUSED,
                       mc_record *record, GString *native G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED)
{
    record->state = MC_STATE_COPY;
    record->flags |= MC_RECORD_ORPHAN;
    record->where = MC_STR("a write whose checkpoint is gone");
    return true;
}

bool mc_langgraph_read_threads(mc_reader *reader, const mc_file *file, mc_sqlite *sqlite,
                               GError **error)
{
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(mc_langgraph_item));
    g_autoptr(GString) native = g_string_new(NULL);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) by_name = mc_str_table_new(NULL), by_text = mc_str_table_new(NULL),
                          channels = mc_str_table_new(NULL);
    reading r = {reader,
                 file,
                 mc_queries_of(sqlite),
                 items,
                 native,
                 arena,
                 .by_name = by_name,
                 .by_text = by_text,
                 .channels = channels};
    bool ok = read_threads(&r, error);
    mc_queries_clear(&r.queries);
    mc_table_job strays = {"writes", &mc_layout_langgraph_blobs, MC_STR("stray writes"), mark_stray,
                           .clause =
                               "WHERE (thread_id, checkpoint_ns, checkpoint_id) NOT IN (SELECT "
                               "thread_id, checkpoint_ns, checkpoint_id FROM checkpoints)"};
    return ok && (!(reader->want & MC_WANT_COPIES) || !mc_sqlite_has_table(sqlite, "writes") ||
                  mc_layout_read(reader, file, sqlite, &strays, error));
}
