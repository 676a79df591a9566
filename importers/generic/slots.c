#include "importers/generic/slots.h"
#include "format/json.h"
#include "importers/generic/document.h"
#include "importers/generic/tree.h"
#include "store/pair.h"

typedef struct {
    mc_str slot, bytes; /* within the record's native bytes; `bytes` is unknown for other records */
} place;

static place place_of(const mc_record *record)
{
    mc_str rest = record->native, lead;
    if (!rest.len || record->state == MC_STATE_FRAME)
        return (place){0};
    place p = {.slot = {rest.ptr, 0}};
    if (mc_tree_syntax_named(record->store->format) &&
        (mc_tree_native_is_lines(rest) || !mc_str_next(&rest, '\0', &lead) || !rest.len))
        return p;
    if (memchr(rest.ptr, '\0', rest.len))
        mc_str_next(&rest, '\0', &p.slot);
    p.bytes = rest;
    return p;
}

static uint64_t child_hash(mc_str slot, mc_str bytes)
{
    return mc_hash_chain(mc_hash(slot), mc_hash(bytes));
}

typedef struct {
    mc_intmap ways;  /* the slots that are sought, and those on the way to them */
    mc_intmap found; /* for each child_hash() that is sought, 1 more than how often it is there */
    GString *slot;
} search;

static void count_child(search *s, mc_str bytes)
{
    uint64_t hash = child_hash(mc_str_of_string(s->slot), bytes);
    if (mc_intmap_get(&s->found, hash))
        mc_intmap_add(&s->found, hash, 1);
}

static void search_in(search *s, const mc_value *parent);

static void step_into(search *s, const mc_value *value, size_t index)
{
    size_t outer = s->slot->len;
    if (!value->first)
        return;
    mc_document_step(s->slot, value, index);
    if (mc_intmap_get(&s->ways, mc_hash(mc_str_of_string(s->slot))))
        search_in(s, value);
    g_string_truncate(s->slot, outer);
}

static void search_in(search *s, const mc_value *parent)
{
    size_t index = 0;
    mc_value_each (child, parent) {
        count_child(s, mc_json_member_bytes(child));
        step_into(s, child, index++);
    }
}

static void search_tree(search *s, const mc_tree_syntax *syntax, mc_str text)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *root = syntax->parse(text, arena, NULL);
    size_t documents = 0;
    mc_value_each (document, root) {
        count_child(s, document->raw);
        if (documents)
            step_into(s, document, documents);
        else
            search_in(s, document);
        documents += !mc_tree_is_comment(syntax, document);
    }
}

static void search_json(search *s, mc_str text, bool is_document, size_t *values)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_auto(mc_salvage) salvage = mc_salvage_of(text);
    for (const mc_value *value; (value = mc_salvage_next(&salvage, arena)); ++*values) {
        count_child(s, value->raw);
        if (is_document && value->raw.len == mc_str_trim(text).len)
            search_in(s, value);
        else
            step_into(s, value, *values);
        mc_arena_reset(arena);
    }
}

static void search_file(search *s, const mc_store *store)
{
    const mc_tree_syntax *syntax = mc_tree_syntax_named(store->format);
    bool is_lines = strcmp(store->format, "jsonl") == 0;
    size_t values = 0;
    g_autoptr(mc_lines) lines = is_lines ? mc_lines_open(store->location, NULL) : NULL;
    for (mc_str line; lines && mc_lines_next(lines, &line, NULL, NULL);)
        search_json(s, line, false, &values);
    g_autoptr(mc_textfile) file = is_lines ? NULL : mc_textfile_open(store->location, NULL);
    if (file && syntax)
        search_tree(s, syntax, file->text);
    else if (file)
        search_json(s, file->text, true, &values);
}

bool mc_slots_find_saved(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                         GError **error)
{
    g_autoptr(GString) slot = g_string_new(NULL);
    search s = {.slot = slot};
    for (guint i = 0; i < records->len; i++) {
        place p = place_of(records->pdata[i]);
        if (p.bytes.len)
            mc_intmap_set(&s.found, child_hash(p.slot, p.bytes), 1);
        for (size_t len = 1; len <= p.slot.len; len++) {
            if (p.slot.ptr[len - 1] == MC_STEP_END)
                mc_intmap_set(&s.ways, mc_hash((mc_str){p.slot.ptr, len}), 1);
        }
    }
    if (s.found.count)
        search_file(&s, store);
    bool ok = true;
    for (guint i = 0; ok && i < records->len; i++) {
        place p = place_of(records->pdata[i]);
        if (!p.bytes.len)
            continue;
        uint64_t hash = child_hash(p.slot, p.bytes);
        for (uint64_t left = mc_intmap_get(&s.found, hash); ok && left > 1; left--)
            ok = sink(records->pdata[i], data, error);
        mc_intmap_set(&s.found, hash, 1);
    }
    mc_intmap_clear(&s.ways);
    mc_intmap_clear(&s.found);
    return ok;
}

/* Finds the next step of `slot` that is a place, from `*step` on. */
static bool next_place(mc_str slot, mc_str *step, guint64 *index)
{
    mc_str rest = step->ptr ? mc_str_skip(slot, (size_t)(mc_str_end(*step) - slot.ptr) + 1) : slot;
    while (rest.len && mc_str_next(&rest, MC_STEP_END, step)) {
        g_autofree char *digits =
            mc_str_has_prefix(*step, MC_STR("#")) ? mc_str_dup(mc_str_skip(*step, 1)) : NULL;
        if (digits && g_ascii_string_to_unsigned(digits, 10, 0, G_MAXINT64, index, NULL))
            return true;
    }
    return false;
}

/* The documents of YAML and the members of the first one share the empty slot. */
static bool moves_others(const mc_record *record, place p)
{
    const mc_tree_syntax *syntax = mc_tree_syntax_named(record->store->format);
    if (!p.bytes.len || !syntax || syntax == &mc_xml_syntax || p.slot.len)
        return p.bytes.len;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *value = mc_tree_open_native(syntax, record, arena);
    return value && !value->name.ptr;
}

/* The edits that add or remove a child, by their slot. NULL if no edit's slot has a place. */
static GHashTable *moves_of(const mc_edit *edits, size_t count)
{
    bool has_place = false;
    guint64 index;
    for (size_t i = 0; !has_place && i < count; i++)
        has_place =
            edits[i].after && next_place(place_of(edits[i].after).slot, &(mc_str){0}, &index);
    GHashTable *moves = has_place ? mc_str_lists_new() : NULL;
    for (size_t i = 0; moves && i < count; i++) {
        const mc_record *record = mc_edit_subject(&edits[i]);
        if (!(edits[i].before && edits[i].after) && moves_others(record, place_of(record)))
            mc_str_lists_add(moves, place_of(record).slot, &edits[i]);
    }
    return moves;
}

/* How many more of `moves`, which are in order of position, go than come before `position`. */
static guint64 count_gone(const GPtrArray *moves, int64_t position)
{
    int64_t gone = 0;
    for (guint i = 0; i < moves->len; i++) {
        const mc_edit *move = moves->pdata[i];
        if (mc_edit_subject(move)->position >= position)
            break;
        gone += move->before ? 1 : -1;
    }
    return (guint64)MAX(gone, 0);
}

static void set_native(const mc_record *record, const GString *native, GPtrArray *records)
{
    mc_record changed = *record;
    changed.native = mc_str_of_string(native);
    mc_record *kept = mc_record_copy(&changed);
    g_ptr_array_add(records, kept);
    ((mc_record *)record)->native = kept->native;
}

/* Release 0.1.0 saved the value of a pair without its key. It takes that of the one it replaces. */
static void complete_pair(const mc_edit *edit, GPtrArray *records)
{
    place now = place_of(edit->before), then = place_of(edit->after);
    if (!now.bytes.len || !then.bytes.len || then.slot.len <= now.slot.len)
        return;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *pair = mc_json_parse(now.bytes, arena, NULL);
    if (!mc_value_is_pair(pair))
        return;
    g_autoptr(GString) native = g_string_new(NULL);
    mc_str_append(native, mc_str_between(edit->before->native.ptr, pair->last->raw.ptr));
    mc_str_append(native, then.bytes);
    mc_str_append(native, mc_str_between(mc_str_end(pair->last->raw), mc_str_end(now.bytes)));
    set_native(edit->after, native, records);
}

void mc_slots_renumber(const mc_edit *edits, size_t count, GPtrArray *records)
{
    for (const mc_edit *edit = edits; edit < edits + count; edit++) {
        if (edit->before && edit->after)
            complete_pair(edit, records);
    }
    g_autoptr(GHashTable) moves = moves_of(edits, count);
    for (const mc_edit *edit = edits; moves && edit < edits + count; edit++) {
        if (!edit->before || !edit->after)
            continue;
        mc_record moved = *edit->after;
        mc_str slot = place_of(&moved).slot, step = {0};
        if (!mc_str_equal(slot, place_of(edit->before).slot))
            continue;
        g_autoptr(GString) native = g_string_new(NULL);
        const char *copied = moved.native.ptr;
        for (guint64 index; next_place(slot, &step, &index);) {
            /* The position of a line is its offset. */
            bool is_line = step.ptr == slot.ptr && strcmp(moved.store->format, "jsonl") == 0;
            guint64 gone = count_gone(mc_str_lists_get(moves, mc_str_between(slot.ptr, step.ptr)),
                                      (int64_t)(is_line ? edit->before->extent.offset : index));
            if (!gone || gone > index)
                continue;
            mc_str_append(native, mc_str_between(copied, step.ptr));
            g_string_append_printf(native, "#%" G_GUINT64_FORMAT, index - gone);
            copied = mc_str_end(step);
        }
        if (!native->len)
            continue;
        mc_str_append(native, mc_str_between(copied, mc_str_end(moved.native)));
        set_native(edit->after, native, records);
    }
}

/* 0, or for a record that comes, one more than the last depth at which others move its slot. */
static size_t round_of(GHashTable *moves, const mc_edit *edit)
{
    mc_str slot = edit->before ? MC_STR_NONE : place_of(edit->after).slot, step = {0};
    size_t round = 0, depth = 0;
    for (guint64 index; next_place(slot, &step, &index);) {
        depth++;
        if (mc_str_lists_get(moves, mc_str_between(slot.ptr, step.ptr))->len)
            round = depth;
    }
    return round;
}

bool mc_slots_apply(mc_store *store, const mc_edit *edits, size_t count, mc_apply_fn apply,
                    GError **error)
{
    g_autoptr(GHashTable) moves = moves_of(edits, count);
    if (!moves)
        return apply(store, edits, count, error);
    for (size_t round = 0, made = 0; made < count; round++) {
        g_autoptr(GArray) due = g_array_new(FALSE, FALSE, sizeof(mc_edit));
        for (size_t i = 0; i < count; i++) {
            if (round_of(moves, &edits[i]) == round)
                g_array_append_val(due, edits[i]);
        }
        if (due->len && !apply(store, (mc_edit *)(void *)due->data, due->len, error))
            return false;
        made += due->len;
    }
    return true;
}
