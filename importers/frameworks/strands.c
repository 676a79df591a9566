/* A session of Strands Agents' FileSessionManager: a file for each message, and one for each
 * agent's state. A message's `native` is its file. That of a value in the state is its path and its
 * JSON, as in mc_item, parted by a line feed. */
#include "base/limits.h"
#include "format/json.h"
#include "importers/kit/payload.h"
#include "importers/kit/reword.h"
#include "importers/kit/scope.h"
#include "importers/kit/text_store.h"
#include "os/owner.h"
#include "store/fields.h"
#include "store/importer.h"
#include "store/items.h"
#include "store/message.h"

#define SESSION "session.json"
#define AGENT "/agent.json"

static mc_bid probe(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    g_autofree char *folder = g_path_get_dirname(file->location);
    return strcmp(file->name, SESSION) == 0 &&
                   g_str_has_prefix(strrchr(folder, '/'), "/session_") &&
                   mc_str_find(mc_source_head(source), MC_STR("\"session_type\"")) &&
                   !mc_source_has_store_in(source, folder)
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static int compare_numbered(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* The names in `folder` that start so, with message_2 before message_10. */
static GPtrArray *paths_in(const char *folder, const char *below, const char *start)
{
    g_autofree char *inner = g_build_filename(folder, below, NULL);
    g_autoptr(GPtrArray) names = mc_file_list(inner, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; names && i < names->len; i++)
        if (g_str_has_prefix(names->pdata[i], start))
            g_ptr_array_add(paths, g_build_filename(inner, names->pdata[i], NULL));
    g_ptr_array_sort(paths, compare_numbered);
    return paths;
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    g_autoptr(GPtrArray) agents = paths_in(folder, "agents", "agent_");
    mc_source_claim_folder(source, store, folder);
    for (guint i = 0; i < agents->len; i++) {
        g_autofree char *state = g_strconcat(agents->pdata[i], AGENT, NULL);
        g_autoptr(GPtrArray) messages = paths_in(agents->pdata[i], "messages", "message_");
        mc_source_claim(mc_source_at(source, state), store);
        for (guint k = 0; k < messages->len; k++)
            if (g_str_has_suffix(messages->pdata[k], ".json"))
                mc_source_claim(mc_source_at(source, messages->pdata[k]), store);
    }
}

/* A session has no owner but its id. */
static mc_record record_in(mc_reader *reader, const mc_file *file, mc_str session,
                           const mc_value *root)
{
    mc_str rest = mc_str_skip(mc_str_of(file->name), strlen("agents/agent_")), agent;
    mc_str_next(&rest, '/', &agent);
    mc_record record = mc_reader_record(reader, file, agent);
    record.agent = agent;
    record.session = session;
    record.has_new_tenant = record.has_new_owner = true;
    record.created = mc_value_time(mc_value_get(root, "created_at"));
    record.updated = mc_value_time(mc_value_get(root, "updated_at"));
    mc_scope_take(reader, &record, session, ":|", MC_SCOPE_KEY, "session_id");
    record.owner = record.owner.len ? record.owner : session;
    mc_reader_field(reader, agent, MC_FIELD_OWNER, "session_id");
    mc_reader_field(reader, agent, MC_FIELD_CREATED, "created_at");
    return record;
}

static bool emit_message(mc_reader *reader, mc_record record, mc_str bytes, const mc_value *root,
                         GError **error)
{
    mc_arena *arena = reader->arena;
    const mc_value *said = mc_value_get(root, "message"),
                   *redacted = mc_value_get(root, "redact_message");
    if (!mc_value_is(said, MC_VALUE_OBJECT))
        return mc_fail(error, MC_ERROR_CORRUPT, "%.*s has no message", MC_STR_ARG(record.file));
    const mc_value *message = mc_value_is(redacted, MC_VALUE_OBJECT) ? redacted : said;
    record.text = mc_fields_content(mc_value_get(message, "content"), arena);
    record.other_text = mc_prose_in(root, record.text, arena);
    if (!record.text.len) {
        record.text = record.other_text.len              ? record.other_text
                      : mc_value_get(message, "content") ? mc_value_get(message, "content")->raw
                                                         : bytes;
        record.other_text = MC_STR_NONE;
    }
    record.key = mc_value_text(mc_value_get(root, "message_id"), arena);
    record.id = mc_arena_join(arena, record.session, '/', record.key);
    record.source = mc_value_get_str(message, "role");
    record.has_role = true;
    record.is_paired = mc_message_is_paired(message, arena);
    record.native = bytes;
    return mc_reader_emit(reader, &record, root, error);
}

static bool emit_value(mc_record *record, const mc_item *item, const mc_value *payload, void *data,
                       GError **error)
{
    mc_reader *reader = data;
    record->native = mc_arena_join(reader->arena, item->path, '\n', item->bytes);
    return mc_reader_emit(reader, record, payload, error);
}

/* `passed` counts down the messages that the agent, whose state comes before them, skips. */
static bool read_file(mc_reader *reader, const mc_file *file, mc_str session, int64_t *passed,
                      GError **error)
{
    bool is_passed = *passed > 0;
    *passed -= is_passed;
    g_autoptr(GBytes) bytes = mc_file_read(file->location, MC_MAX_RECORD_SIZE, error);
    const mc_value *root =
        bytes ? mc_json_parse(mc_str_of_bytes(bytes), reader->arena, error) : NULL;
    if (!root)
        return mc_fail_in(error, "%s", file->name);
    mc_record record = record_in(reader, file, session, root);
    if (!g_str_has_suffix(file->name, AGENT)) {
        record.is_positional = is_passed;
        return emit_message(reader, record, mc_str_of_bytes(bytes), root, error);
    }
    *passed = mc_value_get_integer(mc_value_get(root, "conversation_manager_state"),
                                   "removed_message_count", 0);
    record.key = MC_STR("state");
    return mc_items_each(reader, &record, root, emit_value, reader, error);
}

static bool read_store(mc_reader *reader, GError **error)
{
    const mc_store *store = reader->store;
    mc_str session = mc_str_of(strrchr(store->location, '/') + strlen("/session_"));
    int64_t passed = 0;
    for (guint i = 1; i < store->files->len; i++) {
        mc_arena_reset(reader->arena);
        if (!read_file(reader, store->files->pdata[i], session, &passed, error) &&
            !mc_reader_survive(reader, error))
            return false;
    }
    return true;
}

static bool is_value(const mc_record *record)
{
    return mc_str_has_prefix(record->key, MC_STR("state"));
}

/* NULL if `record` is. */
static const mc_item *item_of(const mc_record *record, mc_item *item)
{
    if (!record)
        return NULL;
    item->bytes = record->native;
    mc_str_next(&item->bytes, '\n', &item->path);
    return item;
}

/* With the mode and owner of the session's own file. */
static bool make_file(const mc_store *store, const char *path, mc_str bytes, GError **error)
{
    const mc_file *like = mc_store_first_file(store);
    g_autoptr(mc_draft) draft = mc_draft_new(path, error);
    if (draft && fchmod(draft->fd, like->info.st_mode & 0666) < 0)
        return mc_fail_errno(error, "cannot make %s", path);
    return draft && mc_owner_hand_over(draft->fd, like->location, error) &&
           mc_draft_write(draft, bytes, error) && mc_draft_commit(draft, NULL, error);
}

static bool apply_edit(const mc_store *store, const mc_edit *edit, GError **error)
{
    const mc_record *subject = mc_edit_subject(edit);
    g_autofree char *path = mc_store_locate(store, subject->file);
    if (!path)
        return mc_fail(error, MC_ERROR_CORRUPT, "a saved record is damaged");
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    g_autoptr(GBytes) now = exists ? mc_file_read(path, MC_MAX_RECORD_SIZE, error) : NULL;
    if (exists && !now)
        return false;
    mc_str bytes = now ? mc_str_of_bytes(now) : MC_STR_NONE;
    if (is_value(subject)) {
        g_autoptr(GString) changed = g_string_new(NULL);
        return mc_items_edit(bytes, item_of(edit->before, &(mc_item){0}),
                             item_of(edit->after, &(mc_item){0}), subject->position, changed,
                             error) &&
               mc_file_replace(path, mc_str_of_string(changed), error);
    }
    if (edit->before ? !mc_str_equal(bytes, edit->before->native) : now != NULL)
        return mc_fail(error, MC_ERROR_CONFLICT, "%s has just been written", path);
    if (!edit->after)
        return mc_file_remove(path, error);
    return now ? mc_file_replace(path, edit->after->native, error)
               : make_file(store, path, edit->after->native, error);
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    for (size_t i = 0; i < count; i++)
        if (!apply_edit(store, &edits[i], error))
            return false;
    return true;
}

static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_rewording change = {.record = record, .text = text, .vector = vector, .arena = arena};
    mc_item item = {.bytes = record->native};
    if (is_value(record))
        g_string_append_c(mc_str_append(native, item_of(record, &item)->path), '\n');
    mc_reword_json(&change, item.bytes, native);
    return mc_reword_finish(&change, error);
}

static const mc_value *open_native(const mc_record *record, mc_arena *arena)
{
    return mc_json_parse(is_value(record) ? item_of(record, &(mc_item){0})->bytes : record->native,
                         arena, NULL);
}

const mc_importer mc_importer_strands = {
    .name = "strands",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .apply = apply,
    .reword = reword,
    .open_native = open_native,
    .reindex = mc_text_reindex,
    .guard = mc_guard_files,
    .replaces_file = true,
};
