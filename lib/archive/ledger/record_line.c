#include "archive/ledger/record_line.h"
#include "base/limits.h"
#include "format/json.h"
#include "format/json_out.h"

typedef struct {
    mc_str name, opening;
    size_t offset;
} member;

#define MEMBER(field)                                                                              \
    {                                                                                              \
        {#field, sizeof #field - 1}, {",\"" #field "\":", sizeof #field + 3},                      \
            offsetof(mc_record, field)                                                             \
    }

/* Native bytes refer to a member by its place here and then in `times`, so both are frozen. */
static const member strings[] = {
    MEMBER(container), MEMBER(key),          MEMBER(id),           MEMBER(file),
    MEMBER(text),      MEMBER(other_text),   MEMBER(tenant),       MEMBER(owner),
    MEMBER(agent),     MEMBER(session),      MEMBER(kind),         MEMBER(source),
    MEMBER(approval),  MEMBER(derived_from), MEMBER(of_container), MEMBER(of_key),
    MEMBER(where),
};
static const member times[] = {MEMBER(created), MEMBER(updated), MEMBER(expires)};

enum {
    ID = 2,
    FILE_NAME = 3,
    FIRST_TIME = G_N_ELEMENTS(strings),
    VECTOR = FIRST_TIME + G_N_ELEMENTS(times),
    VALUES,
    /* A shorter value costs less to repeat than to look for. */
    LEAST_CUT = 12,
};

#define STRING_OF(record, i) G_STRUCT_MEMBER(mc_str, record, strings[i].offset)
#define TIME_OF(record, i) G_STRUCT_MEMBER(mc_time, record, times[i].offset)

static void put_bytes(GString *json, mc_str text)
{
    size_t start = json->len;
    mc_json_quote(json, text, false);
    /* Whatever is lost is replaced by an escape, which is longer. */
    if (json->len == start + text.len + 2 || mc_json_is_lossless(text))
        return;
    g_string_truncate(json, start);
    g_autofree char *encoded = g_base64_encode((const guchar *)text.ptr, text.len);
    g_string_append_printf(json, "{\"base64\":\"%s\"}", encoded);
}

void mc_line_put_str(GString *json, const char *name, mc_str text)
{
    if (!text.ptr)
        return;
    mc_json_put_raw(json, name, MC_STR(""));
    put_bytes(json, text);
}

static mc_str get_bytes(const mc_value *value, mc_arena *arena)
{
    if (!mc_value_is(value, MC_VALUE_OBJECT))
        return mc_value_str(value);
    mc_str encoded = mc_value_get_str(value, "base64");
    guchar *bytes = mc_arena_alloc(arena, encoded.len + 3);
    gint state = 0;
    guint save = 0;
    return (mc_str){(const char *)bytes,
                    g_base64_decode_step(encoded.ptr ?: "", encoded.len, bytes, &state, &save)};
}

mc_str mc_line_get_str(const mc_value *object, const char *name, mc_arena *arena)
{
    return get_bytes(mc_value_get(object, name), arena);
}

const char *mc_line_get_text(const mc_value *object, const char *name, mc_arena *arena)
{
    return mc_arena_copy(arena, mc_line_get_str(object, name, arena)).ptr;
}

static mc_str usual_file(const mc_store *store)
{
    const char *slash = strrchr(store->name, '/');
    return mc_str_of(slash ? slash + 1 : store->name);
}

typedef struct {
    const char *at;
    size_t value;
} cut;

/* Only the first likely place is tried, so that hostile bytes cannot make this quadratic. */
static const char *find_value(mc_str native, mc_str value)
{
    if (value.len < LEAST_CUT || value.len > native.len)
        return NULL;
    const char *last = mc_str_end(native) - value.len;
    for (const char *at = native.ptr; (at = memchr(at, *value.ptr, (size_t)(last - at) + 1));) {
        if (memcmp(at, value.ptr, LEAST_CUT) == 0)
            return memcmp(at, value.ptr, value.len) == 0 ? at : NULL;
        if (at++ == last)
            break;
    }
    return NULL;
}

static void put_run(GString *binary, mc_str literal, size_t code)
{
    size_t len = literal.len;
    for (; len > 0x7f; len >>= 7)
        g_string_append_c(binary, (char)(len | 0x80));
    g_string_append_c(binary, (char)len);
    g_string_append_c(mc_str_append(binary, literal), (char)code);
}

/* Native bytes repeat most of the line, which would double the archive. So they are kept as runs
 * of their own bytes, each followed by the number of a value to take from the line. */
static void put_native(GString *binary, mc_str native, const mc_str *values)
{
    cut cuts[VALUES];
    const char *after = native.ptr;
    size_t count = 0;
    for (size_t value = 0; value < VALUES; value++) {
        /* Values mostly lie in our order, so the search starts after the last one. */
        mc_str rest = mc_str_between(after, mc_str_end(native));
        const char *at = find_value(rest, values[value])
                             ?: find_value(mc_str_between(native.ptr, after), values[value]);
        if (!at)
            continue;
        after = at + values[value].len;
        size_t place = count++;
        for (; place > 0 && cuts[place - 1].at > at; place--)
            cuts[place] = cuts[place - 1];
        cuts[place] = (cut){at, value};
    }

    const char *done = native.ptr;
    for (size_t i = 0; i < count; i++) {
        if (cuts[i].at < done)
            continue;
        put_run(binary, mc_str_between(done, cuts[i].at), cuts[i].value + 1);
        done = cuts[i].at + values[cuts[i].value].len;
    }
    put_run(binary, mc_str_between(done, mc_str_end(native)), 0);
}

static void put_number(GString *json, mc_str opening, uint64_t number)
{
    mc_append_number(mc_str_append(json, opening), number);
}

void mc_record_line_put(GString *json, GString *binary, const mc_record *record)
{
    mc_str values[VALUES] = {0};
    char formatted[G_N_ELEMENTS(times)][MC_TIME_SIZE];
    mc_line_add_salt(json);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        mc_str value = STRING_OF(record, i);
        if (!value.ptr || (i == ID && mc_str_equal(value, record->key)) ||
            (i == FILE_NAME && mc_str_equal(value, usual_file(record->store))))
            continue;
        put_bytes(mc_str_append(json, strings[i].opening), values[i] = value);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        if (TIME_OF(record, i) == MC_TIME_NONE)
            continue;
        bool repeated = i > 0 && TIME_OF(record, i) == TIME_OF(record, i - 1);
        values[FIRST_TIME + i] = repeated
                                     ? values[FIRST_TIME + i - 1]
                                     : mc_str_of(mc_time_format(TIME_OF(record, i), formatted[i]));
        g_string_append_c(mc_str_append(json, times[i].opening), '"');
        g_string_append_c(mc_str_append(json, values[FIRST_TIME + i]), '"');
    }
    if (record->state != MC_STATE_LIVE)
        mc_json_put_text(json, "state", mc_state_name(record->state));
    if (record->flags)
        put_number(json, MC_STR(",\"flags\":"), record->flags);
    if (record->position >= 0)
        put_number(json, MC_STR(",\"at\":"), (uint64_t)record->position);

    mc_str_append(g_string_truncate(binary, 0), values[VECTOR] = record->vector);
    if (record->vector.len)
        put_number(json, MC_STR(",\"vector\":"), record->vector.len);
    if (record->native.ptr)
        put_native(binary, record->native, values);
}

/* Returns the size, or SIZE_MAX if `packed` is malformed. `out` may be NULL. */
static size_t expand_native(mc_str packed, const mc_str *values, char *out)
{
    for (size_t size = 0; size <= MC_MAX_DOCUMENT_SIZE;) {
        size_t len = 0;
        guchar byte = 0x80;
        for (unsigned shift = 0; byte & 0x80; shift += 7) {
            if (packed.len == 0 || shift > 35)
                return SIZE_MAX;
            byte = (guchar)*packed.ptr;
            len |= (size_t)(byte & 0x7f) << shift;
            packed = mc_str_skip(packed, 1);
        }
        if (len >= packed.len || (byte = (guchar)packed.ptr[len]) > VALUES)
            return SIZE_MAX;
        mc_str value = byte && values[byte - 1].ptr ? values[byte - 1] : MC_STR("");
        if (out)
            memcpy(mempcpy(out + size, packed.ptr, len), value.ptr, value.len);
        size += len + value.len;
        packed = mc_str_skip(packed, len + 1);
        if (byte == 0)
            return size;
    }
    return SIZE_MAX;
}

static bool get_binary(mc_str binary, int64_t vector_size, mc_str *values, mc_want want,
                       mc_arena *arena, mc_record *record)
{
    if (vector_size < 0 || (uint64_t)vector_size > binary.len)
        return false;
    values[VECTOR] = (mc_str){vector_size ? binary.ptr : NULL, (size_t)vector_size};
    if (want & MC_WANT_VECTOR)
        record->vector = values[VECTOR];
    mc_str packed = mc_str_skip(binary, (size_t)vector_size);
    if (!(want & MC_WANT_NATIVE) || packed.len == 0)
        return true;

    size_t size = expand_native(packed, values, NULL);
    if (size == SIZE_MAX)
        return false;
    char *native = mc_arena_alloc(arena, size + 1);
    record->native = (mc_str){native, expand_native(packed, values, native)};
    return true;
}

static size_t find_member(const member *members, size_t count, mc_str name)
{
    size_t i = 0;
    while (i < count && !mc_str_equal(members[i].name, name))
        i++;
    return i;
}

mc_str mc_record_line_path(const mc_store *store, mc_str file, mc_arena *arena)
{
    const mc_file *first = mc_store_first_file(store);
    if (!first || mc_str_is(file, first->name))
        return mc_str_of(first ? first->path : store->path);
    return mc_arena_join(arena, mc_str_of(store->path), '/', file);
}

static bool get_record(const mc_value *object, mc_str binary, mc_store *store, mc_want want,
                       mc_arena *arena, mc_record *record)
{
    mc_str values[VALUES] = {0};
    int64_t vector_size = 0, flags = 0;
    *record = mc_record_blank(store);
    mc_value_each (value, object) {
        size_t i = find_member(strings, G_N_ELEMENTS(strings), value->name);
        if (i < G_N_ELEMENTS(strings))
            STRING_OF(record, i) = values[i] = get_bytes(value, arena);
        else if ((i = find_member(times, G_N_ELEMENTS(times), value->name)) < G_N_ELEMENTS(times))
            TIME_OF(record, i) = mc_time_parse(values[FIRST_TIME + i] = mc_value_str(value));
        else if (mc_str_is(value->name, "at"))
            mc_value_integer(value, &record->position);
        else if (mc_str_is(value->name, "vector"))
            mc_value_integer(value, &vector_size);
        else if (mc_str_is(value->name, "flags"))
            mc_value_integer(value, &flags);
        else if (mc_str_is(value->name, "state"))
            record->state = mc_str_is(value->text, "copy")    ? MC_STATE_COPY
                            : mc_str_is(value->text, "frame") ? MC_STATE_FRAME
                                                              : MC_STATE_DELETED;
    }
    record->flags = (mc_record_flags)flags;
    if (!record->id.ptr)
        record->id = record->key;
    if (!record->file.ptr)
        record->file = usual_file(store);
    record->path = mc_record_line_path(store, record->file, arena);
    return get_binary(binary, vector_size, values, want, arena, record);
}

static bool malformed(const mc_line *line, GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT,
                   "line %u of an archived sheet is malformed; see 'memcase verify'", line->number);
}

bool mc_record_line_get(const mc_line *line, mc_store *store, mc_want want, mc_arena *arena,
                        mc_record *record, GError **error)
{
    const mc_value *object = mc_json_parse(line->json, arena, NULL);
    return (object && get_record(object, line->binary, store, want, arena, record)) ||
           malformed(line, error);
}

void mc_record_content(GString *bytes, const mc_record *record)
{
    struct {
        mc_time created, updated, expires;
        uint32_t state, flags, vector, native, sizes[G_N_ELEMENTS(strings) + 1];
    } head = {record->created,
              record->updated,
              record->expires,
              record->state,
              record->flags & ~(unsigned)MC_RECORD_ENDING,
              (uint32_t)record->vector.len,
              (uint32_t)record->native.len,
              {0}};
    size_t size = sizeof head + record->vector.len + record->native.len;
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        mc_str value = STRING_OF(record, i);
        head.sizes[i] = value.ptr ? (uint32_t)value.len : UINT32_MAX;
        size += value.len;
    }

    char *at = mempcpy(g_string_set_size(bytes, size)->str, &head, sizeof head);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        if (STRING_OF(record, i).len)
            at = mempcpy(at, STRING_OF(record, i).ptr, STRING_OF(record, i).len);
    if (record->vector.len)
        at = mempcpy(at, record->vector.ptr, record->vector.len);
    if (record->native.len)
        memcpy(at, record->native.ptr, record->native.len);
}

bool mc_change_save_record(mc_change *change, GString *json, const mc_record *record,
                           GError **error)
{
    g_autoptr(GString) binary = g_string_new(NULL);
    mc_line_put_str(json, "store", mc_str_of(record->store->name));
    mc_line_put_str(json, "path", record->path);
    mc_record_line_put(json, binary, record);
    return mc_change_end_line(change, mc_str_of_string(binary), error);
}

void mc_saved_stores_clear(mc_saved_stores *stores)
{
    g_clear_pointer(&stores->stores, g_hash_table_unref);
}

static mc_store *saved_store(mc_saved_stores *stores, const char *name)
{
    if (!stores->stores) {
        stores->stores =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)mc_store_unref);
        for (guint i = stores->estate ? stores->estate->stores->len : 0; i-- > 0;) {
            mc_store *live = stores->estate->stores->pdata[i];
            g_hash_table_replace(stores->stores, live->name, mc_store_ref(live));
        }
    }
    mc_store *store = g_hash_table_lookup(stores->stores, name);
    if (store)
        return store;
    store = mc_store_new(name, name, MC_FORMAT_UNKNOWN);
    g_hash_table_insert(stores->stores, store->name, store);
    return store;
}

mc_record *mc_saved_record(const mc_line *line, mc_saved_stores *stores, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *object = mc_json_parse(line->json, arena, NULL);
    const char *name = mc_line_get_text(object, "store", arena);
    mc_record record;
    if (!name || !get_record(object, line->binary, saved_store(stores, name),
                             MC_WANT_VECTOR | MC_WANT_NATIVE, arena, &record)) {
        malformed(line, error);
        return NULL;
    }
    if (!record.store->importer)
        record.path = mc_line_get_str(object, "path", arena);
    return mc_record_copy(&record);
}
