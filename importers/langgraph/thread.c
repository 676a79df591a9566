#include "importers/langgraph/thread.h"
#include "importers/kit/payload.h"

typedef struct {
    mc_str key;
    uint64_t text_hash;
    mc_time created;
} live_item;

struct mc_langgraph_thread {
    mc_reader *reader;
    const mc_file *file;
    mc_arena *arena;
    mc_str id, ns, prefix;
    mc_str live; /* the container of live items */
    GArray *items;
    GString *native;
    GHashTable *by_name, *by_text; /* of live_item */
    GHashTable *channels;          /* those that its latest checkpoint has a value for */
    mc_record whose;               /* by the last metadata that said */
    const mc_value *metadata;
};

mc_langgraph_thread *mc_langgraph_thread_new(mc_tables *tables, const mc_table *beside, mc_str id,
                                             mc_str ns)
{
    mc_arena *arena = mc_arena_new();
    mc_langgraph_thread *thread = g_new(mc_langgraph_thread, 1);
    *thread = (mc_langgraph_thread){
        .reader = tables->reader,
        .file = tables->file,
        .arena = arena,
        .id = id,
        .ns = ns,
        .prefix = mc_arena_join(arena, id, '/', ns),
        .live = mc_arena_printf(arena, "%.*sthreads", (int)(beside->name.len - beside->base.len),
                                beside->name.ptr),
        .items = g_array_new(FALSE, FALSE, sizeof(mc_langgraph_item)),
        .native = g_string_new(NULL),
        .by_name = mc_str_table_new(NULL),
        .by_text = mc_str_table_new(NULL),
        .channels = mc_str_table_new(NULL)};
    mc_reader_field(thread->reader, thread->live, MC_FIELD_SESSION, "thread_id");
    return thread;
}

void mc_langgraph_thread_free(mc_langgraph_thread *thread)
{
    if (!thread)
        return;
    g_hash_table_unref(thread->by_name);
    g_hash_table_unref(thread->by_text);
    g_hash_table_unref(thread->channels);
    g_array_unref(thread->items);
    g_string_free(thread->native, TRUE);
    mc_arena_free(thread->arena);
    g_free(thread);
}

/* What an item is called in any checkpoint of its thread. */
static mc_str name_of(const mc_langgraph_item *item, const mc_langgraph_place *at, mc_arena *arena)
{
    if (item->id.len)
        return item->id;
    mc_str name = at->channel;
    for (mc_str rest = item->path, step; mc_str_next(&rest, MC_LANGGRAPH_STEP, &step);) {
        if (!mc_is_one_of(step, MC_LANGGRAPH_STATE " __start__"))
            name = mc_arena_join(arena, name, '.', step);
    }
    return item->index < 0 ? name
                           : mc_arena_join(arena, name, '#', mc_content_key(item->text, arena));
}

static mc_str saved(mc_langgraph_thread *thread, const mc_langgraph_item *item,
                    const mc_langgraph_place *at, bool floating)
{
    mc_arena *arena = thread->reader->arena;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(row, "thread_id", thread->id, arena);
    mc_value_set(row, "checkpoint_ns", thread->ns, arena);
    mc_value_set(row, "checkpoint_id", floating ? MC_STR_NONE : at->checkpoint, arena);
    mc_value_set(row, "task_id", at->task, arena);
    mc_value_share(row, MC_STR("idx"), at->idx ?: mc_value_new(arena, MC_VALUE_INTEGER), arena);
    mc_value_set(row, "column", at->column, arena);
    mc_value_set(row, "type", at->type, arena);
    mc_value_set(row, "path", item->path, arena);
    mc_value_add(row, MC_STR("listed"), mc_value_new(arena, MC_VALUE_INTEGER))->integer =
        item->index >= 0;
    mc_value_set(row, "bytes", item->value->raw, arena)->type = MC_VALUE_BYTES;
    if (!mc_is_one_of(at->table->name, "checkpoints writes"))
        mc_value_set(row, "table", at->table->name, arena);
    if (at->version.ptr) {
        mc_value_set(row, "channel", at->channel, arena);
        mc_value_set(row, "version", floating ? MC_STR_NONE : at->version, arena);
    }
    mc_rows_append(g_string_truncate(thread->native, 0), MC_STR(MC_LANGGRAPH_ITEM), row);
    return mc_str_of_string(thread->native);
}

/* A write counts as live where no checkpoint has taken it up: it is still pending, or its channel
 * is one that is only ever rebuilt from its writes. */
static bool is_only_written(const mc_langgraph_thread *thread, const mc_langgraph_item *item,
                            const mc_langgraph_place *at)
{
    return at->task.ptr && (at->latest || (mc_str_is(item->kind, "message") &&
                                           !mc_str_has_prefix(at->channel, MC_STR("__")) &&
                                           !g_hash_table_contains(thread->channels, &at->channel)));
}

static void place_copy(mc_langgraph_thread *thread, const mc_langgraph_item *item,
                       const mc_langgraph_place *at, mc_str name, const live_item *of,
                       mc_record *record)
{
    mc_arena *arena = thread->reader->arena;
    mc_str row = at->task.ptr ? mc_arena_join(arena, at->task, '/', mc_value_text(at->idx, arena))
                 : at->version.ptr
                     ? mc_arena_join(arena, at->channel, '/', at->version)
                     : mc_arena_join(arena, at->column, '/', mc_content_key(item->path, arena));
    record->container = at->table->name;
    record->key = mc_arena_join(arena, mc_arena_join(arena, thread->prefix, '/', at->checkpoint),
                                '/', mc_arena_join(arena, row, '/', name));
    record->created = at->time;
    if (!of && is_only_written(thread, item, at))
        return;
    record->state = MC_STATE_COPY;
    record->where = at->task.ptr ? MC_STR("checkpoint write") : MC_STR("checkpoint");
    if (of) {
        record->of_container = thread->live;
        record->of_key = of->key;
    }
    if (!of || of->text_hash != mc_hash(item->text))
        record->flags |= MC_RECORD_SUPERSEDED;
}

static bool emit_item(mc_langgraph_thread *thread, const mc_langgraph_item *item,
                      const mc_langgraph_place *at, GError **error)
{
    mc_reader *reader = thread->reader;
    mc_str name = name_of(item, at, reader->arena);
    live_item *of = g_hash_table_lookup(thread->by_name, &name);
    if (!of && !item->id.len) /* a message gets its id only once it is in the state */
        of = g_hash_table_lookup(thread->by_text, &item->text);
    if (of && of->created == MC_TIME_NONE && (item->id.len || of->text_hash == mc_hash(item->text)))
        of->created = at->time;

    bool live = of && at->latest && (at->version.ptr || mc_str_is(at->column, "checkpoint"));
    if (!live && !(reader->want & MC_WANT_COPIES) && (of || !is_only_written(thread, item, at)))
        return true;
    mc_record record = mc_reader_record(reader, thread->file, thread->live);
    if (live) {
        record.key = of->key;
        record.created = of->created;
    } else {
        place_copy(thread, item, at, name, of, &record);
    }
    record.text = item->text;
    record.other_text = item->other_text;
    record.kind = item->kind;
    record.source = item->source;
    record.is_paired = item->is_paired;
    record.tenant = thread->whose.tenant;
    record.owner = thread->whose.owner;
    record.agent = thread->whose.agent;
    record.session = thread->id;
    record.position = item->index;
    if (reader->want & MC_WANT_NATIVE)
        record.native = saved(thread, item, at, live);
    return mc_reader_emit(reader, &record, thread->metadata, error);
}

bool mc_langgraph_thread_emit(mc_langgraph_thread *thread, const mc_value *value, mc_str path,
                              const mc_langgraph_place *at, GError **error)
{
    g_array_set_size(thread->items, 0);
    mc_langgraph_items(value, path, at->channel.ptr ? 1 : 2, thread->reader->arena, thread->items);
    for (guint i = 0; i < thread->items->len; i++) {
        if (!emit_item(thread, &g_array_index(thread->items, mc_langgraph_item, i), at, error))
            return false;
    }
    return true;
}

/* Only the application can have put a tenant or an owner here, among the settings of a call. */
void mc_langgraph_thread_enter(mc_langgraph_thread *thread, const mc_value *metadata)
{
    mc_reader *reader = thread->reader;
    mc_record found = mc_reader_record(reader, thread->file, thread->live);
    thread->metadata = metadata;
    mc_payload_take(reader, thread->metadata, "source step parents writes", MC_STR(""),
                    MC_LANGGRAPH_STATE, &found);
    mc_str *kept[] = {&thread->whose.tenant, &thread->whose.owner, &thread->whose.agent};
    mc_str now[] = {found.tenant, found.owner, found.agent};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        if (now[i].ptr && !mc_str_equal(now[i], *kept[i]))
            *kept[i] = mc_arena_copy(thread->arena, now[i]);
    }
}

void mc_langgraph_thread_note(mc_langgraph_thread *thread, const mc_value *value, mc_str path,
                              const mc_langgraph_place *at)
{
    mc_arena *arena = thread->reader->arena;
    mc_value_each (channel, at->channel.ptr ? NULL : value)
        g_hash_table_add(thread->channels, mc_str_key(channel->name));
    if (at->channel.ptr && value)
        g_hash_table_add(thread->channels, mc_str_key(at->channel));
    g_array_set_size(thread->items, 0);
    mc_langgraph_items(value, path, at->channel.ptr ? 1 : 2, arena, thread->items);
    for (guint i = 0; i < thread->items->len; i++) {
        const mc_langgraph_item *item = &g_array_index(thread->items, mc_langgraph_item, i);
        mc_str name = name_of(item, at, arena);
        live_item *live = mc_arena_alloc(thread->arena, sizeof *live);
        *live = (live_item){
            mc_arena_copy(thread->arena, mc_arena_join(arena, thread->prefix, '/', name)),
            mc_hash(item->text), MC_TIME_NONE};
        g_hash_table_insert(thread->by_name, mc_str_key(name), live);
        if (!g_hash_table_contains(thread->by_text, &item->text))
            g_hash_table_insert(thread->by_text, mc_str_key(item->text), live);
    }
}
