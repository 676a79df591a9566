/* The MCP memory server's knowledge graph: a line of JSON for each entity, with its observations,
 * and for each relation. All three are free text that the model writes and reads.
 *
 * Its forks keep the same lines with `_type` for `type`, with neither, or after a marker line. */
#include "format/json.h"
#include "format/json_out.h"
#include "format/rows.h"
#include "format/textfile.h"
#include "importers/generic/document.h"
#include "importers/kit/payload.h"
#include "importers/kit/text_store.h"
#include "store/fields.h"
#include "store/peel.h"
#include "store/stray_secrets.h"

#include <unistd.h>

#define OBSERVATIONS "observations"
#define ENTITIES "entities"
#define RELATIONS "relations"

/* A line that does not say what it is must show it by the member `telling`. */
static bool has_type(const mc_value *line, const char *type, const char *telling)
{
    const mc_value *said = mc_value_get_either(line, "type", "_type");
    return said ? mc_str_is(mc_value_str(said), type) : mc_value_get_str(line, telling).ptr != NULL;
}

static bool is_entity(const mc_value *line)
{
    return has_type(line, "entity", "entityType") && mc_value_get_str(line, "name").ptr &&
           mc_value_is(mc_value_get(line, OBSERVATIONS), MC_VALUE_ARRAY);
}

static bool is_relation(const mc_value *line)
{
    return has_type(line, "relation", "from") && mc_value_get(line, "relationType");
}

/* Such as {"type":"_aim","source":"mcp-knowledge-graph"}, or a header with a version. */
static bool is_marker(const mc_value *line, mc_arena *arena)
{
    return mc_value_is(line, MC_VALUE_OBJECT) && !is_entity(line) && !is_relation(line) &&
           !mc_holds_prose(line) && !mc_peel_prose(line, arena).len;
}

/* Forks keep an observation's time beside its text. */
static const mc_value *words_of(const mc_value *observation, const mc_value *entity)
{
    const mc_value *text = mc_value_get_either(observation, "text", "content");
    bool is_fork = !mc_value_get(entity, "type");
    return is_fork && mc_value_is(text, MC_VALUE_STRING) ? text : observation;
}

static mc_str text_of(const mc_value *observation, const mc_value *entity)
{
    const mc_value *words = words_of(observation, entity);
    return words->type == MC_VALUE_STRING ? words->text : words->raw;
}

static mc_bid probe(const mc_source *source)
{
    /* The first line may be longer than what a probe is shown. */
    mc_str text = mc_str_trim(mc_source_text(source)), line = MC_STR_NONE;
    mc_str_next(&text, '\n', &line);
    if (!mc_str_has_prefix(line, MC_STR("{")) || !mc_str_find(line, MC_STR("\"type\"")))
        return MC_BID_NONE;
    bool entity = mc_str_find(line, MC_STR("\"entityType\"")) &&
                  mc_str_find(line, MC_STR("\"" OBSERVATIONS "\""));
    bool relation = mc_str_find(line, MC_STR("\"relationType\""));
    bool whole_graph = mc_str_find(line, MC_STR("\"" ENTITIES "\":"));
    return (entity || relation) && !whole_graph ? MC_BID_CERTAIN : MC_BID_NONE;
}

/* A file with lines of any other kind is left to be read as plain JSON Lines. */
static mc_bid probe_fork(const mc_source *source)
{
    mc_str rest = mc_str_trim(mc_source_text(source));
    if (!mc_str_has_prefix(rest, MC_STR("{")) ||
        (!mc_str_find(rest, MC_STR("Type\"")) && !mc_str_find(rest, MC_STR("\"_aim\""))))
        return MC_BID_NONE;
    g_autoptr(mc_arena) arena = mc_arena_new();
    size_t number = 0;
    bool found = false;
    for (mc_str text; mc_str_next(&rest, '\n', &text); mc_arena_reset(arena)) {
        const mc_value *line = mc_json_parse(text, arena, NULL);
        bool is_first = number++ == 0;
        if (!line) /* the last may be cut short */
            found |= !rest.len && number <= 2 && mc_str_has_prefix(text, MC_STR("{\"name\"")) &&
                     mc_str_find(text, MC_STR("\"entityType\"")) &&
                     mc_str_find(text, MC_STR("\"" OBSERVATIONS "\""));
        else if (is_entity(line) || is_relation(line))
            found |= mc_value_get(line, "entityType") || mc_value_get(line, "relationType");
        else if (is_first && is_marker(line, arena))
            found = mc_str_is(mc_value_get_str(line, "type"), "_aim");
        else
            return MC_BID_NONE;
        if (!line && is_first)
            break;
    }
    return found ? MC_BID_LIKELY : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    /* A server that is killed while it writes leaves a whole copy under such a name. */
    if (g_str_has_suffix(mc_source_file(source)->name, ".tmp"))
        store->role = MC_ROLE_REPLICA;
}

typedef struct {
    mc_reader *reader;
    const mc_file *file;
    GString *native;
    GHashTable *employers; /* of mc_str, by the name of an entity */
    uint64_t offset;       /* of the line */
} reading;

/* What a fork has added to a line, such as a description. */
static void take_further(const mc_value *line, mc_record *record, mc_arena *arena)
{
    mc_value *rest = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (member, line) {
        if (!mc_str_is(member->name, OBSERVATIONS))
            mc_value_share(rest, member->name, member, arena);
    }
    record->other_text = mc_prose_in(rest, record->text, arena);
    mc_secrets_take(record, rest, arena);
}

static bool emit(reading *r, mc_record *record, const mc_value *line, const mc_value *row,
                 GError **error)
{
    if (r->reader->want & MC_WANT_NATIVE) {
        mc_rows_append(g_string_truncate(r->native, 0), record->container, row);
        record->native = mc_str_of_string(r->native);
    }
    record->extent.offset = r->offset;
    return mc_reader_emit(r->reader, record, line, error);
}

/* An entity's line is saved without its observations, which are records of their own. */
static bool emit_line(reading *r, const mc_value *line, int64_t number, GError **error)
{
    mc_arena *arena = r->reader->arena;
    bool entity = is_entity(line);
    mc_record record =
        mc_reader_record(r->reader, r->file, entity ? MC_STR(ENTITIES) : MC_STR(RELATIONS));
    mc_str json = line->raw;
    if (entity) {
        mc_str list = mc_value_get(line, OBSERVATIONS)->raw;
        json = mc_arena_printf(arena, "%.*s[]%.*s", (int)(list.ptr - json.ptr), json.ptr,
                               (int)(mc_str_end(json) - mc_str_end(list)), mc_str_end(list));
        record.key = mc_value_get_str(line, "name");
        record.text = mc_arena_join(arena, record.key, ' ', mc_value_get_str(line, "entityType"));
    } else {
        record.text = mc_relation_text(line, arena);
    }
    take_further(line, &record, arena);
    record.kind = entity ? MC_STR("entity") : MC_STR("relation");
    record.position = number;
    mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_set(row, "json", json, arena);
    return emit(r, &record, line, row, error);
}

static bool emit_observations(reading *r, const mc_value *entity, GError **error)
{
    mc_arena *arena = r->reader->arena;
    mc_str name = mc_value_get_str(entity, "name"), type = mc_value_get_str(entity, "entityType");
    const mc_str *employer = g_hash_table_lookup(r->employers, &name);
    int64_t index = 0;
    mc_value_each (observation, mc_value_get(entity, OBSERVATIONS)) {
        mc_record record = mc_reader_record(r->reader, r->file, MC_STR(OBSERVATIONS));
        record.text = text_of(observation, entity);
        if (words_of(observation, entity) != observation) {
            record.other_text = mc_prose_in(observation, record.text, arena);
            mc_secrets_take(&record, observation, arena);
            record.created =
                mc_value_time(mc_value_get_either(observation, "timestamp", "createdAt"));
        }
        record.section = mc_hash(name);
        record.key = mc_arena_join(arena, name, '#', mc_content_key(record.text, arena));
        record.kind = MC_STR("observation");
        record.position = index++;
        /* These are not noted as fields of the store: most entities are nobody's, by design. */
        record.owner = mc_is_one_of(type, "person Person user User") ? name : MC_STR_NONE;
        record.tenant = employer ? *employer : MC_STR_NONE;
        mc_value *row = mc_value_new(arena, MC_VALUE_OBJECT);
        mc_value_set(row, "name", name, arena);
        mc_value_set(row, "json", observation->raw, arena);
        if (!emit(r, &record, entity, row, error))
            return false;
    }
    return true;
}

static void note_employers(reading *r, mc_str rest)
{
    for (mc_str text; mc_str_next(&rest, '\n', &text);) {
        if (!mc_str_find(text, MC_STR("\"relationType\"")))
            continue;
        mc_arena_reset(r->reader->arena);
        g_auto(mc_salvage) salvage = mc_salvage_of(text);
        for (const mc_value *line; (line = mc_salvage_next(&salvage, r->reader->arena));) {
            if (mc_is_one_of(mc_value_get_str(line, "relationType"),
                             "works_at works_for employed_by member_of"))
                g_hash_table_insert(r->employers, mc_str_key(mc_value_get_str(line, "from")),
                                    mc_str_key(mc_value_get_str(line, "to")));
        }
    }
}

/* Two writers at once leave several objects on a line, or a part of one beside a whole one. */
static bool read_line(reading *r, mc_str text, int64_t number, GError **error)
{
    g_auto(mc_salvage) salvage = mc_salvage_of(text);
    bool is_sound = !mc_str_trim(text).len, is_foreign = false;
    for (const mc_value *line; (line = mc_salvage_next(&salvage, r->reader->arena));) {
        is_sound = line->raw.len == mc_str_trim(text).len;
        if (!is_entity(line) && !is_relation(line))
            is_foreign |= number > 0 || !is_marker(line, r->reader->arena);
        else if (!emit_line(r, line, number, error) || !emit_observations(r, line, error))
            return false;
        mc_arena_reset(r->reader->arena);
    }
    if (!is_sound || is_foreign)
        mc_reader_problem(r->reader, "line %" G_GINT64_FORMAT " is %s", number + 1,
                          is_sound ? "neither an entity nor a relation"
                                   : "damaged, and the server fails on it too");
    return true;
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_file *file = mc_store_first_file(reader->store);
    g_autoptr(mc_textfile) source = mc_textfile_open(file->location, error);
    if (!source)
        return false;
    g_autoptr(GString) native = g_string_new(NULL);
    g_autoptr(GHashTable) employers = mc_str_table_new(g_free);
    reading r = {reader, file, native, employers, 0};
    note_employers(&r, source->text);
    mc_reader_field(reader, MC_STR(OBSERVATIONS), MC_FIELD_TEXT, OBSERVATIONS);
    int64_t number = 0;
    for (mc_str rest = source->text, text; mc_str_next(&rest, '\n', &text); number++) {
        mc_arena_reset(reader->arena);
        r.offset = (uint64_t)(text.ptr - source->text.ptr);
        if (!read_line(&r, text, number, error))
            return false;
    }
    return true;
}

typedef struct {
    GPtrArray *lines;    /* of GString; joined by line feeds they are the file */
    GHashTable *by_name; /* the same, by what line_name() gives */
    GHashTable *gone;
    GHashTable *joined; /* those that go on from the one before, in a damaged line */
    mc_arena *arena;
} graph;

static void free_line(void *line)
{
    g_string_free(line, TRUE);
}

static mc_str line_name(const mc_value *line, mc_arena *arena)
{
    return is_entity(line)
               ? mc_arena_join(arena, MC_STR("entity"), ' ', mc_value_get_str(line, "name"))
           : line ? line->raw
                  : MC_STR_NONE;
}

static void add_line(graph *g, mc_str text, size_t index)
{
    GString *line = mc_str_append(g_string_new(NULL), text);
    g_ptr_array_insert(g->lines, (int)MIN(index, g->lines->len), line);
    mc_str name = line_name(mc_json_parse(text, g->arena, NULL), g->arena);
    g_hash_table_insert(g->by_name, mc_str_key(name), line);
}

/* Each whole object of a damaged line is edited as a line is. */
static void add_pieces(graph *g, mc_str text)
{
    guint first = g->lines->len;
    g_auto(mc_salvage) salvage = mc_salvage_of(text);
    for (const mc_value *value; (value = mc_salvage_next(&salvage, g->arena));) {
        if (value->raw.len == mc_str_trim(text).len && g->lines->len == first)
            break;
        add_line(g, mc_str_between(text.ptr, value->raw.ptr), SIZE_MAX);
        add_line(g, value->raw, SIZE_MAX);
        text = salvage.rest;
    }
    add_line(g, text, SIZE_MAX);
    for (guint i = first + 1; i < g->lines->len; i++)
        g_hash_table_add(g->joined, g->lines->pdata[i]);
}

static const mc_value *saved_row(const mc_record *record, mc_arena *arena)
{
    return record ? mc_value_first(mc_rows_parse(record->native, arena, NULL)) : NULL;
}

static bool edit_line(graph *g, const mc_record *record, bool adding, GError **error)
{
    mc_str json = mc_value_get_str(saved_row(record, g->arena), "json");
    mc_str name = line_name(mc_json_parse(json, g->arena, error), g->arena);
    if (!name.ptr)
        return false;
    GString *line = g_hash_table_lookup(g->by_name, &name);
    if (adding && line)
        g_hash_table_remove(g->gone, line);
    else if (adding)
        add_line(g, json, (size_t)record->position);
    if (adding || !line)
        return true;
    const mc_value *entity = mc_json_parse(mc_str_of_string(line), g->arena, NULL);
    g_hash_table_add(g->gone, line);
    return !mc_value_first(mc_value_get(entity, OBSERVATIONS)) ||
           mc_fail(error, MC_ERROR_USAGE,
                   "the entity %s can go only together with its observations; name them too: "
                   "their ids start with %.*s#",
                   MC_RECORD_REF(record), MC_STR_ARG(record->key));
}

static bool edit_observation(graph *g, const mc_edit *edit, GError **error)
{
    const mc_value *before = saved_row(edit->before, g->arena),
                   *after = saved_row(edit->after, g->arena);
    mc_str name = mc_value_get_str(before ? before : after, "name");
    mc_str key = mc_arena_join(g->arena, MC_STR("entity"), ' ', name);
    GString *line = g_hash_table_lookup(g->by_name, &key);
    if (!line)
        return !after || mc_fail(error, MC_ERROR_NOT_FOUND,
                                 "the entity %.*s is gone; put it back first", MC_STR_ARG(name));
    mc_str text = mc_arena_copy(g->arena, mc_str_of_string(line));
    const mc_value *entity = mc_json_parse(text, g->arena, NULL);
    const mc_value *list = mc_value_get(entity, OBSERVATIONS);
    const mc_value *old = NULL;
    size_t present = 0;
    mc_value_each (item, list) {
        old = before && mc_str_equal(item->raw, mc_value_get_str(before, "json")) ? item : old;
        present += after && mc_str_equal(item->raw, mc_value_get_str(after, "json"));
    }
    g_autoptr(mc_splices) splices = mc_splices_new(text);
    if (old && after)
        mc_splice(splices, old->raw, mc_value_get_str(after, "json"));
    else if (old)
        mc_splice_json_remove(splices, list, old);
    else if (after && present < mc_key_occurrence(edit->after->key))
        mc_splice_json_insert(splices, list, (size_t)edit->after->position,
                              mc_value_get_str(after, "json"));
    mc_splices_write(splices, g_string_truncate(line, 0));
    return true;
}

/* An entity must be there before its observations, and stay until they have gone. */
static bool edit_graph(graph *g, const mc_edit *edits, size_t count, GError **error)
{
    enum { ADD_LINES, CHANGE_OBSERVATIONS, ADD_OBSERVATIONS, REMOVE_LINES, PHASES };
    for (int phase = 0; phase < PHASES; phase++) {
        for (const mc_edit *edit = edits; edit < edits + count; edit++) {
            mc_arena_reset(g->arena);
            const mc_record *record = mc_edit_subject(edit);
            bool observation = mc_str_is(record->container, OBSERVATIONS);
            if (!observation && edit->before && edit->after)
                return mc_fail(error, MC_ERROR_UNSUPPORTED, "only an observation can be changed");
            if (phase != (observation ? (edit->before ? CHANGE_OBSERVATIONS : ADD_OBSERVATIONS)
                                      : (edit->before ? REMOVE_LINES : ADD_LINES)))
                continue;
            if (observation ? !edit_observation(g, edit, error)
                            : !edit_line(g, record, phase == ADD_LINES, error))
                return false;
        }
    }
    return true;
}

/* The store's file with the edits made, not yet saved. */
static mc_textfile *edited(const mc_store *store, const mc_edit *edits, size_t count,
                           GError **error)
{
    g_autoptr(mc_textfile) file = mc_textfile_open(mc_store_first_file(store)->location, error);
    if (!file)
        return NULL;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(free_line);
    g_autoptr(GHashTable) by_name = mc_str_table_new(NULL), gone = g_hash_table_new(NULL, NULL);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) pieces = g_hash_table_new(NULL, NULL);
    graph g = {lines, by_name, gone, pieces, arena};
    mc_str body = file->text;
    body.len -= body.len && body.ptr[body.len - 1] == '\n';
    for (mc_str rest = body, text; body.len && mc_str_next(&rest, '\n', &text);
         mc_arena_reset(arena))
        add_pieces(&g, text);
    if (!edit_graph(&g, edits, count, error))
        return NULL;
    g_autoptr(GString) joined = g_string_new(NULL);
    for (guint i = 0, kept = 0; i < lines->len; i++) {
        if (g_hash_table_contains(gone, lines->pdata[i]))
            continue;
        if (kept++ && !g_hash_table_contains(pieces, lines->pdata[i]))
            g_string_append_c(joined, '\n');
        mc_str_append(joined, mc_str_of_string(lines->pdata[i]));
    }
    /* A file of no bytes at all would count as damaged. */
    if (!joined->len && body.len == file->text.len)
        g_string_append_c(joined, '\n');
    mc_splice(file->splices, body, mc_str_of_string(joined));
    return g_steal_pointer(&file);
}

static bool can_apply(const mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(mc_textfile) file = edited(store, edits, count, error);
    return file;
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    g_autoptr(mc_textfile) file = edited(store, edits, count, error);
    return file && mc_textfile_save(file, error);
}

static bool reword(const mc_record *record, mc_str text, mc_str vector G_GNUC_UNUSED,
                   GString *native, GError **error)
{
    if (!mc_str_is(record->container, OBSERVATIONS))
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "only an observation can be changed");
    g_autoptr(GString) json = g_string_new(NULL);
    mc_json_quote(json, text, false);
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str old = mc_value_get_str(saved_row(record, arena), "json");
    const mc_value *observation = mc_json_parse(old, arena, NULL);
    const mc_value *words = words_of(observation, NULL);
    if (words != observation && mc_str_equal(words->text, record->text)) {
        g_string_prepend_len(json, old.ptr, words->raw.ptr - old.ptr);
        mc_str_append(json, mc_str_between(mc_str_end(words->raw), mc_str_end(old)));
    }
    return mc_rows_set(native, record->native, OBSERVATIONS, "json", mc_str_of_string(json), error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    /* The server renames a new file over the old, which a file's mode does nothing to stop. Only
     * root can make the file immutable instead. */
    g_autofree char *folder = g_path_get_dirname(mc_store_first_file(store)->location);
    if (geteuid() != 0)
        mc_guard_path(guards, folder);
    return mc_guard_files(store, guards, error);
}

static bool salvage_line(mc_str line, bool leading, bool unread_too G_GNUC_UNUSED, GString *whole)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (!mc_str_trim(line).len || mc_json_parse(line, arena, NULL))
        return false;
    g_auto(mc_salvage) salvage = mc_salvage_of(line);
    for (const mc_value *value; (value = mc_salvage_next(&salvage, arena));) {
        if (is_entity(value) || is_relation(value) || (leading && is_marker(value, arena)))
            g_string_append_c(mc_str_append(whole, value->raw), '\n');
    }
    return true;
}

#define GRAPH_HOOKS                                                                                \
    .claim = claim, .read = read_store, .can_apply = can_apply, .apply = apply,                    \
    .replaces_file = true, .reword = reword, .reindex = mc_text_reindex,                           \
    .salvage_line = salvage_line, .guard = guard, .starts_blank = true

const mc_importer mc_importer_mcp_memory = {.name = "mcp-memory", .probe = probe, GRAPH_HOOKS};

const mc_importer mc_importer_graph = {
    .name = "graph", .formerly = "jsonl", .probe = probe_fork, GRAPH_HOOKS};
