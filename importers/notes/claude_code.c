/* Claude Code's auto memory: a folder of topic files, each one memory under front matter, and
 * MEMORY.md with a line that links to each. That line is a copy, and is what every session loads.
 * A topic of several items or paragraphs is read in those parts, and its description is one more.
 */
#include "base/fault.h"
#include "base/limits.h"
#include "base/path.h"
#include "format/json_out.h"
#include "format/rows.h"
#include "importers/kit/payload.h"
#include "importers/notes/claude_project.h"
#include "importers/notes/notes.h"
#include "os/acl.h"
#include "os/owner.h"
#include "store/fields.h"
#include "store/relation.h"
#include "text/regex.h"

#include <unistd.h>

#define INDEX "MEMORY.md"
#define TOPICS "topics"
#define PART "topic" /* the `where` of a part */

/* The file that a line such as "[title](topic.md): what it says" links to, or unknown. */
static mc_str link_in(mc_str line, mc_str *rest)
{
    const char *open =
        mc_str_has_prefix(line, MC_STR("[")) ? mc_str_find(line, MC_STR("](")) : NULL;
    const char *close =
        open ? mc_str_find(mc_str_between(open, mc_str_end(line)), MC_STR(".md)")) : NULL;
    if (!close)
        return MC_STR_NONE;
    mc_str target = mc_str_between(open + strlen("]("), close + strlen(".md"));
    *rest = mc_str_between(close + strlen(".md)"), mc_str_end(line));
    if (mc_str_has_prefix(target, MC_STR("./")))
        target = mc_str_skip(target, strlen("./"));
    bool elsewhere = target.ptr[0] == '/' || memchr(target.ptr, ':', target.len) ||
                     mc_str_find(target, MC_STR(".."));
    return elsewhere ? MC_STR_NONE : target;
}

static bool starts_with_link(mc_str text)
{
    for (mc_str line, rest; mc_str_next(&text, '\n', &line);) {
        if (mc_str_trim(line).len && line.ptr[0] != '#')
            return link_in(mc_str_skip(line, strlen("- ")), &rest).ptr;
    }
    return false;
}

/* The setting autoMemoryDirectory puts the folder anywhere. */
static bool is_stamped_topic(const mc_source *source)
{
    mc_str text = mc_source_text(source);
    if (!mc_str_has_prefix(text, MC_STR("---")) || !mc_str_find(text, MC_STR(" originSessionId: ")))
        return false;
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    return mc_folder_has(folder, INDEX) && !mc_folder_has(folder, "SOUL.md") &&
           !mc_source_has_store_in(source, folder);
}

static mc_bid probe(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    if (!mc_file_has_extension(file, "md") || !mc_source_text(source).ptr)
        return MC_BID_NONE;
    bool placed =
        strstr(file->location, "claude/") &&
        mc_notes_path_is(source, "claude/(projects/[^/]+/memory|agent-memory[^/]*/[^/]+)/[^/]+$");
    return placed || is_stamped_topic(source) ||
                   (strcmp(file->name, INDEX) == 0 && starts_with_link(mc_source_text(source)) &&
                    g_str_has_suffix(file->location, "/memory/" INDEX))
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *folder = g_path_get_dirname(mc_source_file(source)->location);
    mc_source_claim_folder(source, store, folder);
    mc_notes_claim(store, source, folder, MC_NOTES_ANY_DEPTH);
}

typedef struct {
    mc_value *front; /* NULL unless the file is a topic */
    mc_str body, description;
} topic;

static topic parse_topic(mc_str text, mc_arena *arena)
{
    topic t = {mc_value_new(arena, MC_VALUE_OBJECT), {mc_str_end(text), 0}, MC_STR_NONE};
    g_autoptr(GArray) blocks = mc_markdown_blocks(text, false);
    for (guint i = 0; i < blocks->len && !t.body.len; i++) {
        const mc_block *block = &g_array_index(blocks, mc_block, i);
        if (block->type != MC_BLOCK_FRONT_MATTER) {
            t.body = mc_str_trim(mc_str_between(block->span.ptr, mc_str_end(text)));
            continue;
        }
        mc_str value = mc_block_text(block, arena);
        if (value.len >= 2 && strchr("\"'", value.ptr[0]) &&
            value.ptr[0] == value.ptr[value.len - 1])
            value = (mc_str){value.ptr + 1, value.len - 2};
        mc_value_add(t.front, block->name, mc_value_new_string(arena, value));
        t.description = mc_str_is(block->name, "description") ? block->body : t.description;
    }
    t.front = t.description.ptr ? t.front : NULL;
    return t;
}

typedef struct {
    GHashTable *linked; /* the names that the index links to */
    GHashTable *topics; /* name -> the key of its description, if that is a record; or NULL */
} reading;

/* Unknown if the file has a byte-order mark, which offsets do not count. */
static mc_extent extent_in(mc_str native, mc_str bytes)
{
    const char *found = *bytes.ptr == '-' ? mc_str_find(native, bytes) : NULL;
    return found ? (mc_extent){0, (uint32_t)(found - native.ptr), (uint32_t)bytes.len}
                 : (mc_extent){0};
}

/* Claude Code stamps a topic with the session that made it, among the members of `metadata`. */
static mc_str origin_of(const topic *t)
{
    static mc_regex stamp = {.expression = "\\boriginSessionId: *[\"']?([\\w.:-]+)"};
    mc_str metadata = mc_value_get_str(t->front, "metadata"), session;
    return metadata.len && mc_regex_find(&stamp, metadata, &session)
               ? session
               : mc_value_get_str(t->front, "originSessionId");
}

static mc_record whole_topic(mc_reader *reader, const mc_file *file, const topic *t,
                             const reading *r)
{
    mc_str name = mc_str_of(file->name);
    mc_record record = mc_reader_record(reader, file, MC_STR(TOPICS));
    mc_str text = t->body.len ? t->body : mc_value_get_str(t->front, "description");
    mc_payload_take(reader, t->front, "", text, "body", &record);
    record.other_text = mc_prose_in(t->front, text, reader->arena);
    record.id = record.key = name;
    record.session = origin_of(t).len ? origin_of(t) : record.session;
    if (!g_hash_table_contains(r->linked, &name))
        record.flags |= MC_RECORD_UNINDEXED;
    g_hash_table_insert(r->topics, mc_str_key(name), NULL);
    return record;
}

static bool take_native(mc_reader *reader, const mc_file *file, mc_record *record, GString *native,
                        GError **error)
{
    if (!(reader->want & MC_WANT_NATIVE))
        return true;
    g_autoptr(GBytes) bytes = mc_file_read(file->location, MC_MAX_RECORD_SIZE, error);
    if (!bytes)
        return false;
    mc_value *row = mc_value_new(reader->arena, MC_VALUE_OBJECT);
    mc_value_set(row, "bytes", mc_str_of_bytes(bytes), reader->arena)->type = MC_VALUE_BYTES;
    mc_value_add(row, MC_STR("mode"), mc_value_new(reader->arena, MC_VALUE_INTEGER))->integer =
        (file->info.st_mode & 0444) | S_IWUSR; /* a freeze must not make a new version */
    g_auto(mc_acls) acls = mc_acls_read(file->location);
    g_autoptr(GBytes) acl =
        acls.of[MC_ACL_ACCESS] ? mc_acl_without_mode(acls.of[MC_ACL_ACCESS]) : NULL;
    if (acl)
        mc_value_set(row, "acl", mc_str_of_bytes(acl), reader->arena)->type = MC_VALUE_BYTES;
    mc_rows_append(native, MC_STR(TOPICS), row);
    record->native = mc_str_of_string(native);
    record->extent = extent_in(record->native, mc_str_of_bytes(bytes));
    return true;
}

typedef struct {
    const reading *reading;
    mc_whole whole;
} parting;

static bool take_part(mc_reader *reader, const mc_block *block, mc_record *record, void *data)
{
    parting *p = data;
    record->where = MC_STR(PART);
    record->whole = &p->whole;
    record->session = p->whole.record->session;
    if (block->type != MC_BLOCK_FRONT_MATTER || !mc_str_is(block->name, "description"))
        return true;
    record->flags |= p->whole.record->flags;
    g_hash_table_insert(p->reading->topics, mc_str_key(record->file),
                        mc_str_key(mc_content_key(record->text, reader->arena)));
    return true;
}

static bool emit_parts(mc_reader *reader, const mc_file *file, mc_str text, const topic *t,
                       const reading *r, GError **error)
{
    mc_record record = whole_topic(reader, file, t, r);
    g_autoptr(GString) native = g_string_new(NULL);
    if (!take_native(reader, file, &record, native, error))
        return false;
    g_autoptr(mc_record) whole = mc_record_copy(&record);
    parting p = {.reading = r, .whole = {.record = whole, .is_text = true}};
    return mc_markdown_read_blocks(reader, file, text, mc_str_of(file->name), take_part, &p, error);
}

static bool emit_topic(mc_reader *reader, const mc_file *file, const topic *t, const reading *r,
                       GError **error)
{
    mc_record record = whole_topic(reader, file, t, r);
    g_autoptr(GString) native = g_string_new(NULL);
    return take_native(reader, file, &record, native, error) &&
           mc_reader_emit(reader, &record, t->front, error);
}

static bool read_note(mc_reader *reader, const mc_file *file, const reading *r, GError **error)
{
    mc_arena_reset(reader->arena);
    g_autoptr(mc_textfile) source = mc_textfile_open(file->location, error);
    if (!source)
        return false;
    topic t = parse_topic(source->text, reader->arena);
    if (t.front && mc_markdown_count(source->text) > 1)
        return emit_parts(reader, file, source->text, &t, r, error);
    return t.front ? emit_topic(reader, file, &t, r, error)
                   : mc_notes_read(reader, file, NULL, NULL, error);
}

static void note_links(const mc_file *index, GHashTable *linked)
{
    g_autoptr(mc_textfile) source = mc_textfile_open(index->location, NULL);
    g_autoptr(GArray) blocks = mc_markdown_blocks(source ? source->text : MC_STR(""), false);
    for (guint i = 0; i < blocks->len; i++) {
        mc_str rest, target = link_in(g_array_index(blocks, mc_block, i).body, &rest);
        if (target.ptr)
            g_hash_table_add(linked, mc_str_key(target));
    }
}

static bool take_index_line(mc_reader *reader, const mc_block *block G_GNUC_UNUSED,
                            mc_record *record, void *data)
{
    const reading *r = data;
    mc_str rest, target = link_in(record->text, &rest);
    bool present = target.ptr && mc_store_file(reader->store, target);
    if (!target.ptr || (present && !g_hash_table_contains(r->topics, &target)))
        return true;
    record->state = MC_STATE_COPY;
    record->where = MC_STR("index line");
    record->of_container = MC_STR(TOPICS);
    record->of_key = target;
    record->flags |= present ? 0 : MC_RECORD_ORPHAN;
    const mc_str *description = g_hash_table_lookup(r->topics, &target);
    if (description)
        mc_copy_add_original(record, target, *description, false, reader->arena);
    return true;
}

static bool read_store(mc_reader *reader, GError **error)
{
    g_autoptr(GHashTable) linked = mc_str_table_new(NULL), topics = mc_str_table_new(g_free);
    reading r = {linked, topics};
    const mc_file *index = mc_store_file(reader->store, MC_STR(INDEX));
    mc_claude_check_project(reader->store);
    if (index)
        note_links(index, linked);
    for (guint i = 0; i < reader->store->files->len; i++) {
        const mc_file *file = reader->store->files->pdata[i];
        if (file != index && !read_note(reader, file, &r, error) &&
            !mc_reader_survive(reader, error))
            return false;
    }
    return !index || mc_notes_read(reader, index, take_index_line, &r, error);
}

static const mc_value *saved_topic(const mc_record *record, mc_arena *arena)
{
    return record ? mc_value_get(mc_rows_parse(record->native, arena, NULL), TOPICS) : NULL;
}

static bool write_topic(const char *location, const mc_value *saved, bool is_new, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(location);
    g_autoptr(mc_draft) draft = mc_draft_new(location, error);
    if (!draft || !mc_draft_write(draft, mc_value_get_str(saved, "bytes"), error))
        return false;
    mode_t mode = (mode_t)mc_value_get_integer(saved, "mode", 0600) & 0666;
    mc_str acl = mc_value_get_str(saved, "acl");
    g_auto(mc_acls) acls = {.of[MC_ACL_ACCESS] = acl.len ? g_bytes_new(acl.ptr, acl.len) : NULL};
    if (is_new && (!mc_acls_write(draft->fd, &acls) || fchmod(draft->fd, mode) < 0))
        return mc_fail_errno(error, "cannot make %s", location);
    return (!is_new || mc_owner_hand_over(draft->fd, folder, error)) &&
           mc_draft_commit(draft, NULL, error);
}

static bool edit_topic(const mc_store *store, const mc_edit *edit, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *before = saved_topic(edit->before, arena),
                   *after = saved_topic(edit->after, arena);
    g_autofree char *location = mc_store_locate(store, mc_edit_subject(edit)->file);
    if (!location || (edit->after && !after))
        return mc_fail(error, MC_ERROR_CORRUPT, "a saved topic of %s is damaged", store->path);
    if (!g_file_test(location, G_FILE_TEST_EXISTS))
        return !after || write_topic(location, after, true, error);
    g_autoptr(GBytes) now = mc_file_read(location, MC_MAX_RECORD_SIZE, error);
    if (!now || (after && mc_str_equal(mc_str_of_bytes(now), mc_value_get_str(after, "bytes"))))
        return now;
    if (!before || !mc_str_equal(mc_str_of_bytes(now), mc_value_get_str(before, "bytes")))
        return mc_fail(error, MC_ERROR_CONFLICT, "%s has changed", location);
    g_autofree char *folder = g_path_get_dirname(location);
    return after ? write_topic(location, after, false, error)
                 : mc_fault_point("remove a topic file", error) &&
                       mc_file_remove(location, error) && mc_file_sync(folder, error);
}

static bool is_topic(const mc_record *record)
{
    return mc_str_is(record->container, TOPICS);
}

/* The files whose topics are edited as a whole, which goes for their parts too. */
static GHashTable *edited_whole(const mc_edit *edits, size_t count)
{
    GHashTable *names = mc_str_table_new(NULL);
    for (size_t i = 0; i < count; i++)
        if (is_topic(mc_edit_subject(&edits[i])))
            g_hash_table_add(names, mc_str_key(mc_edit_subject(&edits[i])->file));
    return names;
}

/* A part cannot come back without its file. */
static bool can_apply(const mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(GHashTable) coming = edited_whole(edits, count);
    for (size_t i = 0; i < count; i++) {
        const mc_record *part = edits[i].after;
        if (part && mc_str_is(part->where, PART) && !mc_store_file(store, part->file) &&
            !g_hash_table_contains(coming, &part->file))
            return mc_fail(error, MC_ERROR_CONFLICT,
                           "%s is a part of %.*s, which is gone; release that topic first, or roll "
                           "back the whole store",
                           MC_RECORD_REF(part), MC_STR_ARG(part->file));
    }
    return true;
}

static bool apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    if (mc_edits_have_whole_file(edits, count))
        return mc_whole_files_apply(store, edits, count, error);
    g_autoptr(GHashTable) whole = edited_whole(edits, count);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof *edits);
    for (size_t i = 0; i < count; i++) {
        const mc_record *subject = mc_edit_subject(&edits[i]);
        if (!g_hash_table_contains(whole, &subject->file))
            g_array_append_val(lines, edits[i]);
        else if (is_topic(subject) && !edit_topic(store, &edits[i], error))
            return false;
    }
    return mc_markdown_apply(store, (mc_edit *)lines->data, lines->len, error);
}

static bool find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                       GError **error)
{
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < records->len; i++) {
        const mc_record *record = records->pdata[i];
        const mc_file *file = is_topic(record) && strcmp(record->store->name, store->name) == 0
                                  ? mc_store_file(store, record->file)
                                  : NULL;
        g_autoptr(GBytes) now =
            file ? mc_file_read(file->location, MC_MAX_RECORD_SIZE, NULL) : NULL;
        g_autoptr(mc_arena) arena = mc_arena_new();
        if (now &&
            mc_str_equal(mc_str_of_bytes(now),
                         mc_value_get_str(saved_topic(record, arena), "bytes")) &&
            g_hash_table_add(found, (void *)file) && !sink(record, data, error))
            return false;
    }
    return mc_markdown_find_saved(store, records, sink, data, error);
}

static GPtrArray *parts(const mc_record *whole, bool in_parts)
{
    if (!is_topic(whole))
        return mc_str_is(whole->where, PART) ? NULL : mc_markdown_parts(whole, in_parts);
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_record model = *whole;
    model.where = MC_STR(PART);
    mc_str bytes = mc_value_get_str(saved_topic(whole, arena), "bytes");
    return in_parts && mc_str_has_prefix(bytes, MC_STR("-"))
               ? mc_markdown_split(&model, bytes, whole->file)
               : NULL;
}

/* The description sums up the old text, so it gives way to the new as well. */
static bool reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error)
{
    if (!is_topic(record))
        return mc_markdown_reword(record, text, vector, native, error);
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str old = mc_value_get_str(saved_topic(record, arena), "bytes");
    topic t = parse_topic(old, arena);
    if (!t.front)
        return mc_fail(error, MC_ERROR_UNSUPPORTED, "the topic file is not plain UTF-8");
    g_autoptr(mc_splices) splices = mc_splices_new(old);
    g_autoptr(GString) quoted = g_string_new(NULL), changed = g_string_new(NULL);
    mc_json_quote(quoted, text, false);
    mc_splice(splices, t.description, mc_str_of_string(quoted));
    mc_splice(splices, t.body, text);
    mc_splices_write(splices, changed);
    return mc_rows_set(native, record->native, TOPICS, "bytes", mc_str_of_string(changed), error);
}

static bool guard(const mc_store *store, mc_guards *guards, GError **error)
{
    mc_guard_caveat(guards, "a running conversation keeps what it has already loaded");
    return mc_guard_files(store, guards, error);
}

const mc_importer mc_importer_claude_code = {
    .name = "claude-code",
    .probe = probe,
    .claim = claim,
    .read = read_store,
    .can_apply = can_apply,
    .apply = apply,
    .find_saved = find_saved,
    .parts = parts,
    .replaces_file = true,
    .reword = reword,
    .reindex = mc_text_reindex,
    .guard = guard,
};
