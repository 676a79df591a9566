#include "store/items.h"
#include "format/json.h"
#include "format/json_out.h"
#include "format/splice.h"
#include "store/blob.h"
#include "store/fields.h"
#include "store/names.h"
#include "store/peel.h"
#include "store/reader_state.h"
#include "store/stray_secrets.h"
#include "store/title.h"

/* A path is a JSON array of labels. It ends in null if it leads into a list, in true if to an
 * object of which the item is a title, else in 0. That of a cell which is not JSON is empty. */

static bool has_list(const mc_value *value, bool by_name_only)
{
    if (value->type == MC_VALUE_ARRAY) {
        const mc_name_sense *meaning = mc_name_meaning(value->name);
        bool plain = meaning->field == MC_FIELD_TEXT || meaning->field == MC_FIELD_SESSION ||
                     !value->name.ptr;
        return meaning->lists || (!by_name_only && mc_holds_prose(value) &&
                                  (plain || value->first->type == MC_VALUE_OBJECT));
    }
    mc_value_each (member, value) {
        if (has_list(member, by_name_only))
            return true;
    }
    return false;
}

static bool has_conversation(const mc_value *value)
{
    if (value->type == MC_VALUE_ARRAY)
        return mc_name_meaning(value->name)->lists && mc_value_get(value->first, "role");
    mc_value_each (member, value) {
        if (has_conversation(member))
            return true;
    }
    return false;
}

/* A run or a session is saved as one cell, with its last answer beside all its messages. */
static bool is_beside_conversation(const mc_value *row, const mc_value *text, mc_arena *arena)
{
    mc_value_each (cell, text->key && !row->raw.ptr ? row : NULL) {
        if (text->key >= cell->text.ptr && text->key < mc_str_end(cell->text))
            return has_conversation(mc_fields_open(cell, arena));
    }
    return false;
}

bool mc_items_take(mc_reader *reader, const mc_value *value, mc_record *whole,
                   const mc_value **found)
{
    const mc_value *text = *found = mc_fields_take_whole(reader, value, whole);
    if ((text && mc_fields_is_text(reader, text) &&
         !is_beside_conversation(value, text, reader->arena)) ||
        mc_reader_rule(reader, whole->container, MC_FIELD_TEXT))
        return false;
    if (value->raw.ptr)
        return has_list(value, text && value->type != MC_VALUE_ARRAY);
    bool listed = false;
    mc_value_each (cell, value) {
        /* What is in it could be neither an item nor left out. */
        if (cell->type == MC_VALUE_BYTES && mc_blob_is_opaque(cell->text))
            return false;
        listed = listed || has_list(mc_fields_open(cell, reader->arena), text);
    }
    return listed;
}

typedef struct {
    mc_reader *reader;
    const mc_record *whole;
    mc_item_fn visit;
    void *data;
    GString *path; /* still open */
    mc_whole *around;
    /* With its list emptied, the cell would be one record, and the prose beside it would be lost
     * track of. So the first item gives way to a notice. */
    bool needs_list;
} walk;

static mc_record blank_item(const walk *w)
{
    mc_record record = mc_record_blank(w->whole->store);
    record.file = w->whole->file;
    record.path = w->whole->path;
    record.container = w->whole->container;
    record.whole = w->around;
    return record;
}

static bool visit_item(const walk *w, const mc_value *value, int64_t index, GError **error)
{
    mc_arena *arena = w->reader->arena;
    mc_record record = blank_item(w);
    if (value->type == MC_VALUE_STRING || value->type == MC_VALUE_BYTES) {
        mc_str peeled = mc_peel_prose(value, arena);
        bool is_binary = peeled.len && !g_utf8_validate_len(value->text.ptr, value->text.len, NULL);
        record.text = is_binary ? peeled : value->text;
        record.other_text = is_binary ? MC_STR_NONE : peeled;
    } else if (!mc_fields_take_any(w->reader, value, &record)) {
        return mc_fields_pass_over(w->reader, value, &record, error);
    }
    mc_fields_inherit(&record, w->whole);
    mc_str own = record.id.len ? record.id : mc_content_key(record.text, arena);
    record.key = mc_arena_join(arena, w->whole->key, '/', index < 0 ? value->name : own);
    record.position = index;
    record.particulars += w->whole->particulars;
    record.is_loose = true;
    record.is_positional |= index == 0 && w->needs_list;

    mc_item item = {MC_STR(""), value->text};
    if (value->raw.ptr) {
        item.path = mc_arena_printf(arena, "%s%s]", w->path->str, index < 0 ? "0" : "null");
        item.bytes = mc_arena_printf(arena, "[%.*s]", (int)value->raw.len, value->raw.ptr);
    }
    return w->visit(&record, &item, value, w->data, error);
}

/* Its JSON is an object of that member alone, less the other items, in case the member goes. */
static bool visit_title(const walk *w, const mc_value *member, mc_str label, GError **error)
{
    mc_arena *arena = w->reader->arena;
    mc_record record = blank_item(w);
    record.text = member->name;
    mc_fields_inherit(&record, w->whole);
    record.key = mc_arena_join(arena, w->whole->key, '#', label);
    mc_str rest = member->type == MC_VALUE_ARRAY    ? MC_STR("[]")
                  : member->type == MC_VALUE_OBJECT ? MC_STR("{}")
                  : !mc_holds_prose(member)         ? member->raw
                                                    : MC_STR("\"\"");
    mc_item item = {mc_arena_printf(arena, "%strue]", w->path->str),
                    mc_arena_printf(arena, "[{%.*s: %.*s}]",
                                    MC_STR_ARG(mc_title_quoted(member, arena)), MC_STR_ARG(rest))};
    return w->visit(&record, &item, mc_value_new_string(arena, member->name), w->data, error);
}

static bool has_words(const walk *w, const mc_value *value)
{
    return mc_holds_prose(value) || mc_peel_prose(value, w->reader->arena).len ||
           mc_fields_banned_in(w->reader, value);
}

static bool pass_over(const walk *w, const mc_value *value, GError **error)
{
    mc_record none = blank_item(w);
    none.key = w->whole->key;
    mc_fields_inherit(&none, w->whole);
    mc_secrets_take(&none, value, w->reader->arena);
    return mc_fields_emit_secrets(w->reader, &none, error);
}

static bool descend(const walk *w, const mc_value *value, GError **error)
{
    const mc_name_sense *meaning = mc_name_meaning(value->name);
    bool in_list = value->type == MC_VALUE_ARRAY;
    size_t outer = w->path->len;
    int64_t index = 0;

    if (w->reader->idle_members && mc_is_one_of(value->name, w->reader->idle_members) &&
        !mc_fields_banned_in(w->reader, value))
        return true;
    /* A name or a label that the items inherit is no memory. */
    if (!value->first && !has_words(w, value))
        return pass_over(w, value, error);
    if (!value->first)
        return (meaning->field != MC_FIELD_TEXT && meaning->field != MC_FIELD_COUNT &&
                !mc_fields_is_speech(value) && !mc_fields_banned_in(w->reader, value)) ||
               visit_item(w, value, -1, error);
    for (const mc_value *child = value->first; child; child = child->next, index++) {
        if (in_list) {
            bool note = child->type == MC_VALUE_STRING && child->text.len && meaning->lists;
            if (!(note || child->first || has_words(w, child) ? visit_item(w, child, index, error)
                                                              : pass_over(w, child, error)))
                return false;
            continue;
        }
        mc_value labelled = *child;
        labelled.name = mc_title_label(child->name, w->reader->arena);
        if (mc_is_sentence(child->name) && !visit_title(w, child, labelled.name, error))
            return false;
        mc_json_quote(w->path, labelled.name, false);
        g_string_append_c(w->path, ',');
        if (!descend(w, &labelled, error))
            return false;
        g_string_truncate(w->path, outer);
    }
    return true;
}

static bool has_prose_beside_lists(const mc_value *value)
{
    if (value->type != MC_VALUE_OBJECT)
        return value->type != MC_VALUE_ARRAY && mc_holds_prose(value);
    mc_value_each (member, value) {
        if (has_prose_beside_lists(member))
            return true;
    }
    return false;
}

bool mc_items_each(mc_reader *reader, const mc_record *whole, const mc_value *cell,
                   mc_item_fn visit, void *data, GError **error)
{
    g_autoptr(GString) path = g_string_new("[");
    bool unique_keys = reader->unique_keys;

    reader->unique_keys = false;
    bool needs_list = !has_list(cell, true) && has_prose_beside_lists(cell);
    walk w = {reader, whole, visit, data, path, &(mc_whole){.record = whole}, needs_list};
    bool ok = descend(&w, cell, error);
    reader->unique_keys = unique_keys;
    return ok;
}

static mc_str json_of(const mc_item *item)
{
    if (!item || item->bytes.len < 2)
        return MC_STR("\"\"");
    return (mc_str){item->bytes.ptr + 1, item->bytes.len - 2};
}

/* Appends what `step` and those after it lead through, with nothing else in it. */
static GString *append_anew(GString *out, const mc_value *step, mc_str json)
{
    if (step->type == MC_VALUE_NULL)
        return g_string_append_c(mc_str_append(g_string_append_c(out, '['), json), ']');
    if (!step->next)
        return mc_str_append(out, json);
    g_string_append(mc_str_append(g_string_append_c(out, '{'), step->raw), ": ");
    return g_string_append_c(append_anew(out, step->next, json), '}');
}

static bool edit_list(mc_splices *splices, const mc_value *list, const mc_item *before,
                      const mc_item *after, int64_t position)
{
    const mc_value *found = NULL;
    int64_t index = 0;

    if (!before) {
        mc_splice_json_insert(splices, list, (size_t)position, json_of(after));
        return true;
    }
    for (const mc_value *child = list->first; child; child = child->next, index++) {
        if (mc_str_equal(child->raw, json_of(before)) && (!found || index <= position))
            found = child;
    }
    if (found && after)
        mc_splice(splices, found->raw, json_of(after));
    else if (found)
        mc_splice_json_remove(splices, list, found);
    return found;
}

/* What else a title's item holds is replaced only where it is all of the member's value. */
static bool edit_titled(mc_splices *splices, const mc_value *object, const mc_item *before,
                        const mc_item *after)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *from = mc_value_first(mc_json_parse(json_of(before), arena, NULL));
    const mc_value *to = mc_value_first(mc_json_parse(json_of(after), arena, NULL));
    const mc_value *member = from && to && to->key ? mc_value_find(object, from->name) : NULL;
    bool changes = member && !mc_str_equal(from->raw, to->raw);
    if (!member || (changes && !mc_str_equal(member->raw, from->raw)))
        return false;
    mc_splice(splices, mc_title_quoted(member, arena), mc_title_quoted(to, arena));
    if (changes)
        mc_splice(splices, member->raw, to->raw);
    return true;
}

static bool edit_title(mc_splices *splices, const mc_value *object, const mc_item *before,
                       const mc_item *after, GError **error)
{
    if (before && after)
        return edit_titled(splices, object, before, after);
    g_autoptr(GHashTable) members = mc_members_of(object);
    mc_str member = mc_str_skip(json_of(before ? before : after), 1);
    if (mc_title_splice(splices, members, member, after, error))
        return true;
    if (*error || before || !member.len || object->type != MC_VALUE_OBJECT)
        return false;
    mc_splice_json_insert(splices, object, object->count, (mc_str){member.ptr, member.len - 1});
    return true;
}

/* A title that is written again after it was taken out stands beside its label, so an item may lie
 * under either. Otherwise the last member of a name is the one that programs see. */
static bool edit_json(mc_splices *splices, const mc_value *value, const mc_value *step,
                      const mc_item *before, const mc_item *after, int64_t position, GError **error)
{
    if (step->type == MC_VALUE_NULL)
        return value->type == MC_VALUE_ARRAY && edit_list(splices, value, before, after, position);
    if (step->type == MC_VALUE_BOOL)
        return edit_title(splices, value, before, after, error);
    if (!step->next) {
        bool same = mc_str_equal(value->raw, json_of(before));
        if (same)
            mc_splice(splices, value->raw, json_of(after));
        return same;
    }
    if (value->type != MC_VALUE_OBJECT)
        return false;

    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    mc_value_each (member, value) {
        if (mc_str_equal(mc_title_label(member->name, arena), step->text))
            g_ptr_array_add(found, (void *)member);
    }
    for (guint i = found->len; i-- > 0 && !*error;) {
        if (edit_json(splices, found->pdata[i], step->next, before, after, position, error))
            return true;
    }
    if (found->len || before)
        return false;
    g_autoptr(GString) added = append_anew(g_string_new(NULL), step, json_of(after));
    mc_splice_json_insert(splices, value, value->count, (mc_str){added->str + 1, added->len - 2});
    return true;
}

bool mc_items_edit(mc_str cell, const mc_item *before, const mc_item *after, int64_t position,
                   GString *out, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *step =
        mc_value_first(mc_json_parse((before ? before : after)->path, arena, NULL));
    GError *refusal = NULL;
    bool ok;

    if (!step) {
        ok = mc_str_equal(cell, before ? before->bytes : MC_STR_NONE);
        mc_str_append(out, after ? after->bytes : MC_STR_NONE);
    } else if (!cell.len) {
        ok = !before;
        append_anew(out, step, json_of(after));
    } else {
        const mc_value *root = mc_json_parse(cell, arena, NULL);
        g_autoptr(mc_splices) splices = mc_splices_new(cell);
        if ((ok = root && edit_json(splices, root, step, before, after, position, &refusal)))
            mc_splices_write(splices, out);
    }
    if (refusal) {
        g_propagate_error(error, refusal);
        return false;
    }
    return ok || mc_fail(error, MC_ERROR_CONFLICT,
                         "a record, or the list that it belongs in, has changed since it was read");
}
