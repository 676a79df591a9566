#include "base/hash.h"
#include "importers/generic/document.h"
#include "importers/generic/tree.h"
#include "importers/kit/reword.h"
#include "store/prose.h"
#include "text/text.h"

typedef struct {
    mc_str lead, slot, bytes;
} saved;

/* All unknown for NULL. */
static saved saved_of(const mc_record *record)
{
    saved s = {0};
    mc_str rest = record ? record->native : MC_STR_NONE;
    if (!rest.len || !mc_str_next(&rest, '\0', &s.lead) || !mc_str_next(&rest, '\0', &s.slot) ||
        !s.lead.len || !rest.len)
        return (saved){0};
    s.bytes = rest;
    return s;
}

const mc_value *mc_tree_open_native(const mc_tree_syntax *syntax, const mc_record *record,
                                    mc_arena *arena)
{
    saved s = saved_of(record);
    return s.bytes.len ? syntax->parse_part(s.lead, &s.bytes, arena) : NULL;
}

typedef struct {
    const mc_tree_syntax *syntax;
    const mc_value *root;
    mc_arena *arena;
    GHashTable *slots; /* lists of edits; an empty one for a slot on the way to others */
    GString *slot;
    size_t left;
    GHashTable *planned;     /* for each list or map that changes, its mc_tree_part */
    const mc_record *hidden; /* one whose name is taken */
} repair;

/* What a child is to be read as; NULL if it goes. */
static const mc_value *planned_value(const repair *r, const mc_tree_part *part)
{
    if (!part->bytes.ptr || !part->lead.ptr)
        return part->bytes.ptr ? part->old : NULL;
    mc_str bytes = part->bytes;
    return r->syntax->parse_part(part->lead, &bytes, r->arena);
}

/* A hash of all values in order, each with its depth, name and type, as the plan leaves them. By it
 * a repair sees that the file reads as meant. In XML those names and types depend on the
 * neighbours, so only its texts count. */
static uint64_t add_shape(const repair *r, uint64_t shape, const mc_value *value, uint64_t depth)
{
    if (!value || mc_tree_is_comment(r->syntax, value))
        return shape;
    mc_str text = value->first || depth == 0 ? MC_STR_NONE : mc_str_trim(value->text);
    if (text.len)
        shape = mc_hash_chain(mc_hash_chain(shape, depth), mc_hash(text));
    if (r->syntax != &mc_xml_syntax && depth > 1)
        shape = mc_hash_chain(mc_hash_chain(mc_hash_chain(shape, depth), mc_hash(value->name)),
                              value->type);
    const GArray *parts = g_hash_table_lookup(r->planned, value);
    for (guint i = 0; parts && i < parts->len; i++)
        shape = add_shape(r, shape, planned_value(r, &g_array_index(parts, mc_tree_part, i)),
                          depth + 1);
    mc_value_each (child, parts ? NULL : value)
        shape = add_shape(r, shape, child, depth + 1);
    return shape;
}

static GPtrArray *edits_at(const repair *r, mc_str slot)
{
    GPtrArray *found = g_hash_table_lookup(r->slots, &slot);
    if (!found)
        g_hash_table_insert(r->slots, mc_str_key(slot), found = g_ptr_array_new());
    return found;
}

/* No step holds a NUL, so that is the slot of the top. */
#define TOP ((mc_str){"", 1})

static void file_edit(repair *r, const mc_edit *edit)
{
    saved s = saved_of(mc_edit_subject(edit));
    r->left++;
    if (!s.lead.len)
        return;
    g_ptr_array_add(edits_at(r, *s.lead.ptr == MC_LEAD_TOP ? TOP : s.slot), (void *)edit);
    for (size_t len = 0; len < s.slot.len; len++) {
        if (!len || s.slot.ptr[len - 1] == MC_STEP_END)
            edits_at(r, (mc_str){s.slot.ptr, len});
    }
}

/* Of equal children, the one that was read is meant. */
static void change_child(repair *r, GArray *parts, GHashTable *places, const mc_edit *edit)
{
    mc_str before = saved_of(edit->before).bytes;
    GPtrArray *equal = g_hash_table_lookup(places, &before);
    guint best = 0;
    if (!equal || !equal->len)
        return;
    if (!g_ptr_array_find(equal, GSIZE_TO_POINTER(edit->before->position), &best))
        best = 0;
    mc_tree_part *part = &g_array_index(parts, mc_tree_part,
                                        GPOINTER_TO_SIZE(g_ptr_array_remove_index(equal, best)));
    part->lead = saved_of(edit->after).lead;
    part->bytes = saved_of(edit->after).bytes;
    r->left--;
}

static void change_children(repair *r, GArray *parts, const GPtrArray *edits)
{
    g_autoptr(GHashTable) places = mc_str_lists_new();
    for (guint i = 0; i < parts->len; i++)
        mc_str_lists_add(places, g_array_index(parts, mc_tree_part, i).bytes, GSIZE_TO_POINTER(i));
    for (guint i = 0; i < edits->len; i++) {
        if (((const mc_edit *)edits->pdata[i])->before)
            change_child(r, parts, places, edits->pdata[i]);
    }
}

/* The members of XML may have one name. */
static GHashTable *names_of(const repair *r, const GArray *parts)
{
    GHashTable *names = mc_str_table_new(NULL);
    for (guint i = 0; r->syntax != &mc_xml_syntax && i < parts->len; i++) {
        const mc_tree_part *part = &g_array_index(parts, mc_tree_part, i);
        if (part->bytes.ptr && part->old->name.ptr)
            g_hash_table_add(names, mc_str_key(part->old->name));
    }
    return names;
}

/* The edits come in order of position, which is the index that each is to have. */
static GArray *add_children(repair *r, const GArray *old, const GPtrArray *edits)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(mc_tree_part));
    g_autoptr(GHashTable) names = names_of(r, old);
    guint taken = 0;
    int64_t staying = 0;
    for (guint i = 0; i < edits->len; i++) {
        const mc_edit *edit = edits->pdata[i];
        const mc_value *value =
            edit->before ? NULL : mc_tree_open_native(r->syntax, edit->after, r->arena);
        if (!value)
            continue;
        if (value->name.ptr && g_hash_table_contains(names, &value->name))
            r->hidden = edit->after;
        for (; taken < old->len; taken++) {
            const mc_tree_part *next = &g_array_index(old, mc_tree_part, taken);
            /* XML's attributes come first, and never go. */
            bool is_attribute = r->syntax == &mc_xml_syntax &&
                                mc_str_is(r->syntax->lead_of(r->root, next->old, false), "a");
            if (staying >= edit->after->position && edit->after->position >= 0 && !is_attribute)
                break;
            staying += next->bytes.ptr != NULL;
            g_array_append_vals(parts, next, 1);
        }
        saved s = saved_of(edit->after);
        g_array_append_vals(parts, &(mc_tree_part){.lead = s.lead, .bytes = s.bytes}, 1);
        staying++;
        r->left--;
    }
    return g_array_append_vals(parts, (const mc_tree_part *)(void *)old->data + taken,
                               old->len - taken);
}

static mc_str render(repair *r, const mc_value *value);

static void render_children(repair *r, GArray *parts, bool is_top)
{
    size_t outer = r->slot->len, documents = 0;
    for (guint i = 0; i < parts->len && r->left; i++) {
        mc_tree_part *part = &g_array_index(parts, mc_tree_part, i);
        if (mc_tree_is_comment(r->syntax, part->old))
            continue;
        if (!is_top || documents++)
            mc_document_step(r->slot, part->old, is_top ? documents - 1 : i);
        if (part->bytes.ptr == mc_json_member_bytes(part->old).ptr)
            part->bytes = render(r, part->old);
        g_string_truncate(r->slot, outer);
    }
}

/* The bytes of `value`, to which the slot leads, with the edits within it made. */
static mc_str render(repair *r, const mc_value *value)
{
    mc_str slot = value == r->root ? TOP : mc_str_of_string(r->slot);
    GPtrArray *edits = value == r->root ? edits_at(r, TOP) : g_hash_table_lookup(r->slots, &slot);
    if (!edits ||
        (!value->first && value->type != MC_VALUE_ARRAY && value->type != MC_VALUE_OBJECT))
        return mc_json_member_bytes(value);
    size_t left = r->left;
    g_autoptr(GArray) old = g_array_new(FALSE, FALSE, sizeof(mc_tree_part));
    mc_value_each (child, value)
        g_array_append_vals(old,
                            &(mc_tree_part){.old = child, .bytes = mc_json_member_bytes(child)}, 1);
    if (edits->len)
        change_children(r, old, edits);
    render_children(r, old, value == r->root);
    g_autoptr(GArray) parts = add_children(r, old, edits);
    /* Two lists may have one slot. The first takes what is new. */
    for (guint i = edits->len; i-- > 0;) {
        if (!((const mc_edit *)edits->pdata[i])->before)
            g_ptr_array_remove_index(edits, i);
    }
    if (r->left == left)
        return mc_json_member_bytes(value);
    g_autoptr(GString) out = g_string_new(NULL);
    g_hash_table_insert(r->planned, (void *)value, g_array_ref(parts));
    r->syntax->join(r->root, value, parts, out);
    return mc_arena_copy(r->arena, mc_str_of_string(out));
}

bool mc_tree_apply(const mc_tree_syntax *syntax, mc_store *store, const mc_edit *edits,
                   size_t count, GError **error)
{
    g_autoptr(mc_textfile) file = mc_textfile_open_or_new(store->location, error);
    if (!file)
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) slots = mc_str_lists_new();
    g_autoptr(GString) slot = g_string_new(NULL);
    g_autoptr(GHashTable) planned =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    repair r = {.syntax = syntax,
                .root = syntax->parse(file->text, arena, NULL),
                .arena = arena,
                .slots = slots,
                .slot = slot,
                .planned = planned};
    if (!r.root)
        return mc_fail(error, MC_ERROR_CONFLICT, "%s no longer parses", store->path);
    for (size_t i = 0; i < count; i++)
        file_edit(&r, &edits[i]);
    mc_str changed = render(&r, r.root);
    if (r.hidden)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "%s: another value now has the name of %s; rename or remove that first",
                       store->path, MC_RECORD_REF(r.hidden));
    if (r.left)
        return mc_fail(error, MC_ERROR_CONFLICT,
                       "%s: a record, or the list that it belongs in, is no longer there",
                       store->path);
    const mc_value *after = syntax->parse(changed, arena, NULL);
    if (!after || add_shape(&r, 0, after, 0) != add_shape(&r, 0, r.root, 0))
        return mc_fail(error, MC_ERROR_FAILED,
                       "the repair would change another value of %s, or leave it unable to load; "
                       "edit the file by hand",
                       store->path);
    mc_splice(file->splices, file->text, changed);
    return mc_textfile_save(file, error);
}

/* `new` is what has become of `old`, or NULL if a notice has taken the place of all around it. */
static void note_changes(const mc_value *old, const mc_value *new, GHashTable *edits,
                         mc_arena *arena)
{
    bool is_alike = new &&new->count == old->count && !new->first == !old->first;
    const mc_value *other = is_alike ? new->first : NULL;
    for (const mc_value *child = old->first; child; child = child->next) {
        note_changes(child, other, edits, arena);
        other = other ? other->next : NULL;
    }
    if (old->first || (old->type != MC_VALUE_STRING && old->type != MC_VALUE_BYTES) ||
        (is_alike ? mc_str_equal(old->text, new->text) : !mc_is_prose(old->text)))
        return;
    mc_node_edit *edit = mc_arena_alloc(arena, sizeof *edit);
    *edit = (mc_node_edit){.text = is_alike && new->text.ptr ? new->text : MC_STR("")};
    g_hash_table_insert(edits, (void *)old, edit);
}

bool mc_tree_reword(const mc_tree_syntax *syntax, const mc_record *record, mc_str text,
                    mc_str vector, GString *native, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    saved s = saved_of(record);
    const char *start = s.bytes.ptr;
    const mc_value *old = start ? syntax->parse_part(s.lead, &s.bytes, arena) : NULL;
    if (!old || (vector.len && record->vector.len))
        return mc_fail(error, MC_ERROR_UNSUPPORTED,
                       "%s%s cannot be changed in place; quarantine the whole record",
                       old ? "the vector of " : "", MC_RECORD_REF(record));
    mc_value *new = (mc_value *)mc_tree_open_native(syntax, record, arena);
    mc_rewording change = {.record = record, .text = text, .arena = arena};
    mc_reword_value(&change, new);
    g_autoptr(GHashTable) edits = g_hash_table_new(NULL, NULL);
    note_changes(old, new, edits, arena);
    mc_str_append(native, mc_str_between(record->native.ptr, start));
    syntax->edit(s.bytes, old, edits, native);
    return mc_reword_finish(&change, error);
}
