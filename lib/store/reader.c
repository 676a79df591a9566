#include "base/limits.h"
#include "base/progress.h"
#include "store/importer.h"
#include "store/reader_state.h"

enum { PROGRESS_BATCH = 4096, CONTENT_KEY_BYTES = 8 };

mc_record mc_reader_record(const mc_reader *reader, const mc_file *file, mc_str container)
{
    mc_record record = mc_record_blank(reader->store);
    record.file = mc_str_of(file->name);
    record.path = mc_str_of(file->path);
    record.container = container;
    return record;
}

static const mc_value *mapped_value(mc_reader *reader, const mc_map_rule *rule,
                                    const mc_record *record, const mc_value *payload)
{
    const mc_value *value;
    if (strcmp(rule->where, "@key") == 0)
        value = mc_value_new_string(reader->arena, record->key);
    else if (strcmp(rule->where, "@container") == 0)
        value = mc_value_new_string(reader->arena, record->container);
    else if (strcmp(rule->where, "@path") == 0)
        value = mc_value_new_string(reader->arena, record->path);
    else
        value = mc_reader_lookup(reader, rule, payload);
    if (!value || !rule->part)
        return value;
    mc_str whole = mc_value_text(value, reader->arena);
    return mc_value_new_string(reader->arena, mc_map_part(whole, rule->part));
}

static void apply_map(mc_reader *reader, mc_record *record, const mc_value *payload,
                      const mc_value *outer)
{
    const GPtrArray *rules = reader->store->map->rules;
    for (guint i = 0; i < rules->len; i++) {
        const mc_map_rule *rule = rules->pdata[i];
        if (rule != mc_reader_rule(reader, record->container, rule->field))
            continue;
        bool none = strcmp(rule->where, "none") == 0;
        const mc_value *value = none ? NULL : mapped_value(reader, rule, record, payload);
        /* An item's id and text are its own. */
        if (outer && !value && !none && rule->field <= MC_FIELD_TEXT)
            continue;
        if (outer && !value && !none)
            value = mapped_value(reader, rule, record, outer);
        reader->state->map_used[i] |= value || none;
        if (value)
            mc_reader_note(reader, record->container, rule->field,
                           mc_str_of(strchr(rule->spec, '=') + 1));
        /* A store that lacks the place keeps what was found by name. */
        if (value || none || reader->state->map_used[i])
            mc_fields_set(reader, record, rule->field, value, mc_str_of(rule->where));
    }
}

void mc_reader_show(const mc_reader *reader, mc_str container, const mc_value *value)
{
    const mc_store *store = reader->store;
    if (store->onlooker.see && value)
        store->onlooker.see(container, value, store->onlooker.data);
}

bool mc_reader_skims(const mc_reader *reader)
{
    /* What a rule of a map does to a record depends on the records before it. */
    const mc_map *map = reader->store->map;
    return reader->state->wanted && !(map && map->rules->len);
}

bool mc_reader_wants_key(const mc_reader *reader, mc_str container, mc_str key)
{
    return reader->state->wanted(container, key, reader->state->data);
}

mc_str mc_content_key(mc_str text, mc_arena *arena)
{
    mc_digest digest = mc_sha256_of(text);
    char *hex = mc_arena_alloc(arena, 2 * CONTENT_KEY_BYTES + 1);
    return mc_str_of(mc_hex(digest.bytes, CONTENT_KEY_BYTES, hex));
}

static void complete_key(mc_reader *reader, mc_record *record)
{
    bool keyless = !record->key.ptr;
    if (keyless) {
        record->key = mc_content_key(record->text, reader->arena);
    } else if (reader->unique_keys) {
        return;
    }
    /* Looping, since a store's own key may happen to end as ours do. */
    for (mc_str base = record->key;;) {
        uint64_t hash = mc_hash(record->container) * 31 + mc_hash(record->key);
        uint32_t occurrence = mc_tally_add(reader->state->keys, hash);
        if (occurrence == 1)
            break;
        record->key = mc_arena_join(reader->arena, base, '~',
                                    mc_arena_printf(reader->arena, "%u", occurrence));
        base = record->key;
    }
}

static bool is_wanted(const mc_reader *reader, mc_state state)
{
    return state == MC_STATE_LIVE ||
           reader->want & (state == MC_STATE_COPY ? MC_WANT_COPIES : MC_WANT_DELETED);
}

bool mc_reader_emit(mc_reader *reader, mc_record *record, const mc_value *payload, GError **error)
{
    return mc_reader_emit_within(reader, record, payload, NULL, error);
}

bool mc_reader_emit_within(mc_reader *reader, mc_record *record, const mc_value *payload,
                           const mc_value *outer, GError **error)
{
    struct mc_reader_state *state = reader->state;
    if (record->text.len > MC_MAX_RECORD_SIZE) {
        mc_reader_problem(reader, "a record is larger than the limit of %zu MiB",
                          MC_MAX_RECORD_SIZE / MC_MIB);
        return true;
    }
    if (!is_wanted(reader, record->state) && !(record->flags & MC_RECORD_STRAY))
        return true;
    mc_str own_key = record->key;
    complete_key(reader, record);
    if (reader->store->map && reader->store->map->rules->len)
        apply_map(reader, record, payload, outer);
    if (!record->id.ptr)
        record->id = own_key.ptr ? own_key : record->key;

    reader->store->records += record->state == MC_STATE_LIVE && !record->is_name;
    state->stopped =
        !state->sink(record, state->data, error) ||
        (++state->emitted % PROGRESS_BATCH == 0 && !mc_progress_add(PROGRESS_BATCH, error));
    return !state->stopped;
}

bool mc_reader_emit_deleted(mc_reader *reader, mc_record *record, const mc_value *payload,
                            GError **error)
{
    mc_str hash = mc_content_key(record->text, reader->arena);
    record->id = record->id.ptr ? record->id : record->key.ptr ? record->key : hash;
    record->key = mc_arena_join(reader->arena, record->id, '~',
                                mc_arena_join(reader->arena, MC_STR("deleted"), '-', hash));
    record->state = MC_STATE_DELETED;
    reader->unique_keys = reader->want & MC_WANT_UNSIFTED;
    return mc_reader_emit(reader, record, payload, error);
}

/* Messages name the file as the user knows it, or not at all where that is the store. */
static void note_failure(mc_store *store, mc_status status, const GError *error)
{
    g_autoptr(GString) message = g_string_new(error ? error->message : "cannot be read");
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autofree char *prefix = g_strconcat(file->location, ": ", NULL);
        if (strcmp(file->path, store->path) == 0 && g_str_has_prefix(message->str, prefix))
            g_string_erase(message, 0, (gssize)strlen(prefix));
        g_string_replace(message, file->location, file->path, 0);
    }
    mc_store_problem(store, status, "%s", message->str);
}

static bool was_stopped(const mc_reader *reader, const GError *error)
{
    return reader->state->stopped || g_error_matches(error, MC_ERROR, MC_ERROR_CANCELLED);
}

bool mc_reader_survive(mc_reader *reader, GError **error)
{
    if (was_stopped(reader, *error))
        return false;
    note_failure(reader->store, MC_STATUS_PARTIAL, *error);
    g_clear_error(error);
    return true;
}

static void forget_last_read(mc_store *store)
{
    store->status = MC_STATUS_OK;
    store->only_index_damaged = false;
    store->records = store->textless = store->opaque = 0;
    g_ptr_array_set_size(store->problems, 0);
    g_ptr_array_set_size(store->warnings, 0);
    if (store->looks_like_log)
        mc_store_warn(store, "it looks like a log, but was registered as memory; 'memcase add "
                             "--role log' keeps repairs from editing it");
    mc_store_forget_fields(store);
    mc_store_forget_known(store);
}

static void warn_of_unused_rules(const mc_reader *reader)
{
    mc_store *store = reader->store;
    for (guint i = 0; store->map && store->records && i < store->map->rules->len; i++) {
        const mc_map_rule *rule = store->map->rules->pdata[i];
        if (!reader->state->map_used[i] && rule == mc_reader_rule(reader, MC_STR_NONE, rule->field))
            mc_store_warn(store, "--map %s: no record here has %s", rule->spec, rule->where);
    }
}

static void seek_date_order(mc_reader *reader);

/* With `order`, the read is only for that, and ends once it is known. */
static bool read_store(mc_store *store, mc_want want, mc_key_test wanted, mc_sink sink, void *data,
                       mc_date_order *order, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_tally) keys = mc_tally_new(), noted = mc_tally_new();
    g_autoptr(GString) container = g_string_new(NULL);
    g_autoptr(GHashTable) text_names = mc_str_table_new(NULL);
    g_autofree bool *map_used = g_new0(bool, store->map ? store->map->rules->len : 0);
    struct mc_reader_state state = {.sink = sink,
                                    .wanted = wanted,
                                    .data = order ? &state : data,
                                    .sought_order = order,
                                    .seek_order = seek_date_order,
                                    .keys = keys,
                                    .noted = noted,
                                    .container = container,
                                    .text_names = text_names,
                                    .map_used = map_used};
    mc_reader reader = {.store = store,
                        .want = want,
                        .arena = arena,
                        .dates = store->map ? store->map->dates : MC_DATES_UNKNOWN,
                        .state = &state};

    g_autoptr(GError) failure = NULL;
    bool whole = store->importer->read(&reader, &failure);
    if (order)
        *order = state.shown_order;
    if (whole) {
        warn_of_unused_rules(&reader);
    } else if (was_stopped(&reader, failure)) {
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    } else {
        note_failure(store, MC_STATUS_UNREADABLE, failure);
    }
    return mc_progress_add(0, error);
}

bool mc_store_read(mc_store *store, mc_want want, mc_sink sink, void *data, GError **error)
{
    if (!store->importer)
        return true;
    forget_last_read(store);
    mc_progress_step(0, "reading %s", store->path);
    return read_store(store, want, NULL, sink, data, NULL, error);
}

static void swap_outcomes(mc_store *a, mc_store *b)
{
    mc_store was = *a;
#define SWAP(member) a->member = b->member, b->member = was.member
    SWAP(status), SWAP(records), SWAP(problems), SWAP(warnings), SWAP(fields), SWAP(field_index);
    SWAP(known_owners), SWAP(known_tenants), SWAP(known_agents), SWAP(only_index_damaged);
    SWAP(textless), SWAP(opaque);
#undef SWAP
}

bool mc_store_skim(mc_store *store, mc_key_test wanted, mc_sink sink, void *data, GError **error)
{
    if (!store->importer)
        return true;
    g_autoptr(mc_store) keeper = mc_store_new(store->name, store->path, store->format);
    swap_outcomes(store, keeper);
    mc_progress_step(0, "reading %s", store->path);
    bool done = read_store(store, MC_WANT_LIVE, wanted, sink, data, NULL, error);
    swap_outcomes(store, keeper);
    return done;
}

static bool until_order_is_shown(const mc_record *record G_GNUC_UNUSED, void *state,
                                 GError **error G_GNUC_UNUSED)
{
    return ((const struct mc_reader_state *)state)->shown_order == MC_DATES_UNKNOWN;
}

static void seek_date_order(mc_reader *reader)
{
    const mc_store *store = reader->store;
    reader->state->sought_order = true;
    g_autoptr(mc_store) twin = mc_store_new(store->name, store->path, store->format);
    twin->importer = store->importer;
    twin->location = g_strdup(store->location);
    twin->map = store->map ? mc_map_ref(store->map) : NULL;
    for (guint i = 0; i < store->files->len; i++)
        mc_store_add_file(twin, store->files->pdata[i]);
    g_autoptr(GError) ignored = NULL;
    read_store(twin, MC_WANT_LIVE, NULL, until_order_is_shown, NULL, &reader->dates, &ignored);
}
