/* Repairs to JSON and JSON Lines. They go by slots and bytes, and need not know what a record is.
 */
#include "format/json.h"
#include "importers/generic/document.h"
#include "importers/generic/slots.h"
#include "importers/kit/assign.h"
#include "importers/kit/reword.h"
#include "store/fields.h"
#include "store/pair.h"
#include "store/rewrite.h"
#include "store/title.h"

static mc_str slot_of(mc_str native)
{
    const char *end = native.len ? memchr(native.ptr, '\0', native.len) : NULL;
    return end ? mc_str_between(native.ptr, end) : MC_STR("");
}

static mc_str bytes_of(const mc_record *record)
{
    size_t slot = record ? slot_of(record->native).len : 0;
    return record ? mc_str_skip(record->native, slot + (slot > 0)) : MC_STR_NONE;
}

/* The edits to the children of one array or object. */
typedef struct {
    GPtrArray *edits;
    bool reached;
} slot_edits;

static void slot_edits_free(void *data)
{
    g_ptr_array_unref(((slot_edits *)data)->edits);
    g_free(data);
}

typedef struct {
    GHashTable *slots; /* of slot_edits, for each slot that has edits or lies on the way to one */
    GString *slot;
    size_t left;
    GError *refusal;
} repair;

static void repair_clear(repair *r)
{
    g_clear_error(&r->refusal);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(repair, repair_clear)

static slot_edits *edits_at(repair *r, mc_str slot)
{
    slot_edits *found = g_hash_table_lookup(r->slots, &slot);
    if (!found) {
        found = g_new0(slot_edits, 1);
        found->edits = g_ptr_array_new();
        g_hash_table_insert(r->slots, mc_str_key(slot), found);
    }
    return found;
}

static void file_edit(repair *r, const mc_edit *edit)
{
    mc_str slot = slot_of(mc_edit_subject(edit)->native);
    g_ptr_array_add(edits_at(r, slot)->edits, (void *)edit);
    for (size_t len = 1; len < slot.len; len++) {
        if (slot.ptr[len - 1] == MC_STEP_END)
            edits_at(r, (mc_str){slot.ptr, len});
    }
    r->left++;
}

static void free_queue(void *queue)
{
    g_queue_free(queue);
}

static void change_child(repair *r, mc_splices *splices, const mc_value *parent,
                         const mc_value *child, const mc_edit *edit)
{
    if (edit->after)
        mc_splice(splices, mc_json_member_bytes(child), bytes_of(edit->after));
    else
        mc_splice_json_remove(splices, parent, child);
    r->left--;
}

static bool fits(const mc_value *parent, mc_str member)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    return (parent->type == MC_VALUE_ARRAY) == (mc_json_parse(member, arena, NULL) != NULL);
}

static bool is_title(const mc_record *record)
{
    mc_str bytes = bytes_of(record);
    return bytes.len && bytes.ptr[bytes.len - 1] == ':';
}

/* Whether that is done. A title lacks its member's value, so it and a whole member cannot take each
 * other's place. */
static bool edit_title(repair *r, mc_splices *splices, GHashTable *members, const mc_edit *edit)
{
    mc_str quoted = bytes_of(mc_edit_subject(edit));
    if (!edit->before || !edit->after)
        return !r->refusal && mc_title_splice(splices, members, quoted, edit->after, &r->refusal);
    if (!is_title(edit->before) || !is_title(edit->after))
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *member = g_hash_table_lookup(members, &edit->before->text);
    mc_str spelling = bytes_of(edit->after);
    if (member)
        mc_splice(splices, mc_title_quoted(member, arena),
                  (mc_str){spelling.ptr, spelling.len - 1});
    return member;
}

/* Whether something that is no record now has the name of this member, so that one would hide the
 * other. A record of that name has been weighed by the plan. */
static bool is_name_taken(GHashTable *members, GHashTable *going, mc_str member)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *name = mc_json_parse_first(member, arena, NULL, NULL);
    const mc_value *holder = name ? g_hash_table_lookup(members, &name->text) : NULL;
    if (!holder)
        return false;
    mc_str bytes = mc_json_member_bytes(holder);
    return !g_hash_table_contains(going, &bytes) &&
           (holder->type == MC_VALUE_ARRAY || !mc_holds_prose(holder));
}

static void add_child(repair *r, mc_splices *splices, const mc_value *parent, GHashTable *members,
                      GHashTable *going, const mc_record *record)
{
    if (r->refusal || !fits(parent, bytes_of(record)))
        return;
    if (r->slot->len && mc_value_is_pair(parent) && !mc_is_prose(parent->first->text) &&
        mc_str_has_prefix(bytes_of(record), MC_STR("{"))) {
        mc_fail(&r->refusal, MC_ERROR_CONFLICT,
                "%s was saved without its key, and another entry has its place; roll back the "
                "whole store",
                MC_RECORD_REF(record));
        return;
    }
    if (is_name_taken(members, going, bytes_of(record))) {
        mc_fail(&r->refusal, MC_ERROR_CONFLICT,
                "another value now has the name of %s; rename or remove that first",
                MC_RECORD_REF(record));
        return;
    }
    mc_splice_json_insert(splices, parent, (size_t)record->position, bytes_of(record));
    r->left--;
}

static void edit_children(repair *r, mc_splices *splices, const mc_value *parent, slot_edits *here)
{
    g_autoptr(GHashTable) wanted = mc_str_table_new(free_queue), members = mc_members_of(parent);
    guint kept = 0;
    for (guint i = 0; i < here->edits->len; i++) {
        const mc_edit *edit = here->edits->pdata[i];
        bool titled = is_title(edit->before) || is_title(edit->after);
        if (titled && edit_title(r, splices, members, edit)) {
            r->left--;
            continue;
        }
        here->edits->pdata[kept++] = (void *)edit;
        if (titled || !edit->before)
            continue;
        mc_str before = bytes_of(edit->before);
        if (!g_hash_table_contains(wanted, &before))
            g_hash_table_insert(wanted, mc_str_key(before), g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(wanted, &before), (void *)edit);
    }
    g_ptr_array_set_size(here->edits, (gint)kept);
    for (guint i = 0; !here->reached && i < kept; i++) {
        const mc_edit *edit = here->edits->pdata[i];
        if (!edit->before && !is_title(edit->after))
            add_child(r, splices, parent, members, wanted, edit->after);
    }
    here->reached = true;
    int64_t index = 0;
    for (const mc_value *child = parent->first; child; child = child->next, index++) {
        mc_str bytes = mc_json_member_bytes(child);
        GQueue *queue = g_hash_table_lookup(wanted, &bytes);
        const mc_edit *edit = queue ? g_queue_peek_head(queue) : NULL;
        /* Of equal children, the one that was read is meant. */
        const mc_value *meant = edit && edit->before->position > index ? child : NULL;
        for (int64_t ahead = index; meant && edit && ahead < edit->before->position; ahead++)
            meant = meant->next;
        if (edit && !(meant && mc_str_equal(mc_json_member_bytes(meant), bytes)))
            change_child(r, splices, parent, child, g_queue_pop_head(queue));
    }
}

/* The slot leads to `value`. */
static void descend(repair *r, mc_splices *splices, const mc_value *value)
{
    mc_str slot = mc_str_of_string(r->slot);
    slot_edits *here = g_hash_table_lookup(r->slots, &slot);
    if ((!here && slot.len) || (value->type != MC_VALUE_ARRAY && value->type != MC_VALUE_OBJECT))
        return;
    if (here && here->edits->len)
        edit_children(r, splices, value, here);
    size_t index = 0;
    for (const mc_value *child = value->first; child && r->left; child = child->next) {
        mc_document_step(r->slot, child, index++);
        descend(r, splices, child);
        g_string_truncate(r->slot, slot.len);
    }
}

/* Edits within one value at the top; its splices are settled while its tree is alive. */
static void edit_within(repair *r, mc_textfile *file, const mc_value *value)
{
    g_autoptr(mc_splices) splices = mc_splices_new(value->raw);
    descend(r, splices, value);
    if (mc_splices_empty(splices))
        return;
    g_autoptr(GString) changed = g_string_new(NULL);
    mc_splices_write(splices, changed);
    mc_splice(file->splices, value->raw, mc_str_of_string(changed));
}

static bool edit_lines(repair *r, mc_textfile *file, const mc_edit *edits, size_t count, bool whole,
                       GError **error)
{
    g_autoptr(GArray) outer = g_array_new(FALSE, FALSE, sizeof(mc_lines_change));
    for (size_t i = 0; i < count; i++) {
        const mc_record *subject = mc_edit_subject(&edits[i]);
        mc_lines_change edit = {bytes_of(edits[i].before),
                                bytes_of(edits[i].after),
                                subject->position,
                                false,
                                false,
                                NULL};
        if (slot_of(subject->native).len)
            file_edit(r, &edits[i]);
        else
            g_array_append_val(outer, edit);
    }
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(mc_str));
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_lines) lines = mc_lines_of(file->text);
    for (mc_str line = file->text; whole || mc_lines_next(lines, &line, NULL, NULL);) {
        g_auto(mc_salvage) salvage = mc_salvage_of(line);
        for (const mc_value *value; (value = mc_salvage_next(&salvage, arena));) {
            if (r->left) {
                mc_document_step(g_string_truncate(r->slot, 0), value, spans->len);
                edit_within(r, file, value);
            }
            g_array_append_vals(spans, &value->raw, 1);
            mc_arena_reset(arena);
        }
        if (whole)
            break;
    }
    return mc_lines_edit(file, spans, (mc_lines_change *)(void *)outer->data, outer->len, error);
}

/* Whether an edit is to the file's one value itself, rather than to something in it. */
static bool is_about_root(const mc_value *root, const mc_edit *edit)
{
    return root->type == MC_VALUE_OBJECT && !slot_of(mc_edit_subject(edit)->native).len &&
           !fits(root, bytes_of(mc_edit_subject(edit)));
}

static bool edit_file(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    g_autoptr(mc_textfile) file = mc_textfile_open_or_new(store->location, error);
    if (!file)
        return false;
    g_autoptr(GHashTable) slots = mc_str_table_new(slot_edits_free);
    g_autoptr(GString) slot = g_string_new(NULL);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_auto(repair) r = {.slots = slots, .slot = slot};
    bool whole = mc_store_was_format(store, "json");
    const mc_value *root = whole ? mc_json_parse(file->text, arena, NULL) : NULL;
    if (root && count && !is_about_root(root, edits)) {
        for (size_t i = 0; i < count; i++)
            file_edit(&r, &edits[i]);
        edit_within(&r, file, root);
    } else if (!edit_lines(&r, file, edits, count, whole, error)) {
        return mc_fail_in(error, "%s", store->path);
    }
    if (r.refusal)
        return mc_fail(error, MC_ERROR_CONFLICT, "%s: %s", store->path, r.refusal->message);
    if (r.left)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "%s: a record, or the list that it belongs in, is no longer there",
                       store->path);
    return mc_textfile_save(file, error);
}

bool mc_document_apply(mc_store *store, const mc_edit *edits, size_t count, GError **error)
{
    return mc_edits_have_whole_file(edits, count)
               ? mc_whole_files_apply(store, edits, count, error)
               : mc_slots_apply(store, edits, count, edit_file, error);
}

/* `first` is the first JSON value in `bytes`: a member's name, if more follows. */
static mc_str value_of(mc_str bytes, const mc_value *first)
{
    return first && first->raw.len < bytes.len
               ? mc_str_skip(mc_str_trim(mc_str_skip(bytes, first->raw.len)), 1)
               : bytes;
}

bool mc_document_assign(const mc_record *record, mc_str owner, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_str bytes = bytes_of(record);
    const mc_value *first = mc_json_parse_first(bytes, arena, NULL, NULL);
    mc_str value = mc_value_is_pair(first) ? first->last->raw : value_of(bytes, first);
    mc_str_append(native, mc_str_between(record->native.ptr, value.ptr));
    if (!mc_assign_json(record, value, owner, native, error))
        return false;
    mc_str_append(native, mc_str_between(mc_str_end(value), mc_str_end(bytes)));
    return true;
}

bool mc_document_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                        GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_rewording change = {.record = record, .text = text, .vector = vector, .arena = arena};
    mc_str bytes = bytes_of(record);
    const mc_value *name = mc_json_parse_first(bytes, arena, NULL, NULL);
    mc_str value = value_of(bytes, name);
    mc_value label = value.ptr == bytes.ptr ? (mc_value){0} : *name;
    if (record->rewriter && mc_rewrite(record->rewriter, &label, arena).bytes.ptr)
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "the name of %s cannot be changed in place; quarantine the whole record",
                       MC_RECORD_REF(record));
    mc_str_append(native, mc_str_between(record->native.ptr, value.ptr));
    mc_reword_json(&change, value, native);
    return mc_reword_finish(&change, error);
}
