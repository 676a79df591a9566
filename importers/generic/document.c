#include "importers/generic/document.h"
#include "format/json.h"
#include "importers/generic/referrers.h"
#include "importers/generic/sought.h"
#include "importers/kit/payload.h"
#include "store/blob_check.h"
#include "store/fields.h"
#include "store/gridfs.h"
#include "store/message.h"
#include "store/names.h"
#include "store/own_data.h"
#include "store/pair.h"
#include "store/peel.h"
#include "store/stray_secrets.h"
#include "store/table/cells.h"
#include "store/title.h"
#include "text/text.h"

mc_salvage mc_salvage_of(mc_str text)
{
    return (mc_salvage){.rest = text, .patience = 8 * text.len};
}

void mc_salvage_clear(mc_salvage *salvage)
{
    g_clear_error(&salvage->cause);
}

const mc_value *mc_salvage_next(mc_salvage *salvage, mc_arena *arena)
{
    for (;;) {
        mc_str rest = mc_str_trim(salvage->rest);
        /* A comma or a record separator between values loses nothing. */
        while (rest.len && (*rest.ptr == ',' || *rest.ptr == '\x1e'))
            rest = mc_str_trim(mc_str_skip(rest, 1));
        if (!rest.len)
            return NULL;
        /* Nor does the fence around JSON that was pasted from a chat. */
        if (mc_str_has_prefix(rest, MC_STR("```"))) {
            salvage->rest = mc_str_skip(rest, mc_str_has_prefix(rest, MC_STR("```json")) ? 7 : 3);
            salvage->rest =
                mc_str_skip(salvage->rest, mc_str_has_prefix(salvage->rest, MC_STR("l")));
            continue;
        }
        size_t stopped = 0;
        const mc_value *value =
            mc_json_parse_first(rest, arena, &stopped, salvage->cause ? NULL : &salvage->cause);
        if (value && (*rest.ptr == '{' || *rest.ptr == '[')) {
            salvage->rest = mc_str_between(mc_str_end(value->raw), mc_str_end(rest));
            return value;
        }
        salvage->damage = salvage->damage ? salvage->damage : rest.ptr;
        const char *next = memchr(rest.ptr + 1, '{', rest.len - 1);
        if (!next || stopped > salvage->patience ||
            g_error_matches(salvage->cause, MC_ERROR, MC_ERROR_LIMIT))
            return NULL;
        salvage->patience -= stopped;
        salvage->rest = mc_str_between(next, mc_str_end(rest));
    }
}

void mc_document_step(GString *slot, const mc_value *child, size_t index)
{
    /* An element is known by its id, or else by whose it is, and only then by its place. */
    g_autoptr(mc_arena) arena = mc_is_sentence(child->name) ? mc_arena_new() : NULL;
    mc_str step = mc_title_label(child->name, arena);
    mc_field best = MC_FIELD_KIND;
    for (const mc_value *member = step.ptr ? NULL : child->first; member; member = member->next) {
        mc_field field = member->text.len ? mc_fields_classify(member->name) : MC_FIELD_COUNT;
        bool finer = field == MC_FIELD_ID || best == MC_FIELD_KIND || field > best;
        if (field < MC_FIELD_KIND && field != MC_FIELD_TEXT && best != MC_FIELD_ID && finer) {
            best = field;
            step = member->text;
        }
    }
    if (!step.ptr)
        g_string_append_printf(slot, "#%zu", index);
    for (size_t i = 0; i < step.len; i++)
        g_string_append_c(slot, step.ptr[i] && step.ptr[i] != MC_STEP_END ? step.ptr[i] : '?');
    g_string_append_c(slot, MC_STEP_END);
}

typedef struct {
    mc_reader *reader;
    const mc_file *file;
    GString *slot;
    uintptr_t origin; /* where the file's text would start, if all of it were in memory */
    const mc_tree_syntax *syntax; /* NULL for JSON */
    const mc_value *root;
    const mc_tally *references; /* or NULL */
} walk;

/* What a value takes from those around it. */
typedef struct {
    mc_record fields;
    const mc_value *holder; /* the nearest object */
    mc_str name;            /* of the array or object that it is in */
    size_t place;           /* the length of the slot without that name, where it is a container */
    bool is_top, in_tool_message;
    bool has_columns;       /* it is an object whose lists are the columns of a table */
    bool in_list, in_tuple; /* the latter is a list whose items are known by their places */
    /* The pair that it is the value of and goes with, or NULL; its index, and its slot's length. */
    const mc_value *pair;
    size_t pair_index, pair_slot;
} setting;

static bool is_record(const mc_value *object, bool is_root)
{
    bool nests = false;
    mc_value_each (member, object)
        nests |= member->first != NULL;
    if (!nests && !object->name.ptr && !is_root)
        return true;

    bool named_text = false, described = false, holds = false;
    mc_value_each (member, object) {
        mc_field field = mc_fields_classify(member->name);
        named_text |= field == MC_FIELD_TEXT && member->type == MC_VALUE_STRING;
        described |= field != MC_FIELD_COUNT && !member->first;
        holds = holds || (member->first && mc_fields_holds_records(member));
    }
    if (named_text && !is_root)
        return true;
    return !holds && (named_text || (is_root || object->name.ptr ? described && !nests : true) ||
                      (described && !is_root && !mc_name_meaning(object->name)->lists));
}

/* Where it lies comes first, so that `--map owner=@key#1` can take a part of that. */
static mc_str key_of(const walk *w, const setting *around, const mc_value *value,
                     const mc_record *record)
{
    mc_arena *arena = w->reader->arena;
    mc_str own = value->name.ptr ? mc_title_label(value->name, arena) : record->id;
    if (!around->place)
        return own;
    own = own.ptr ? own : mc_content_key(record->text, arena);
    mc_str path = mc_arena_copy(arena, (mc_str){w->slot->str, around->place - 1});
    return mc_arena_join(arena, mc_str_of(g_strdelimit((char *)path.ptr, "\x1f", '/')), '/', own);
}

static void note_inherited(const walk *w, const setting *around, mc_str container)
{
    const mc_record *parent = &around->fields;
    if (parent->tenant.ptr)
        mc_reader_field(w->reader, container, MC_FIELD_TENANT, "what is around it");
    if (parent->owner.ptr)
        mc_reader_field(w->reader, container, MC_FIELD_OWNER, "what is around it");
}

static bool is_note(mc_reader *reader, const setting *around, const mc_value *string)
{
    mc_field field = mc_fields_classify(string->name);
    bool is_item = mc_name_meaning(around->name)->lists && !(around->in_list && string->name.ptr);
    bool is_said = field != MC_FIELD_COUNT ? field == MC_FIELD_TEXT && string->text.len
                   : is_item               ? string->text.len
                                           : mc_is_prose(string->text);
    return is_said || mc_peel_prose(string, reader->arena).len ||
           mc_fields_banned_in(reader, string);
}

mc_str mc_relation_text(const mc_value *relation, mc_arena *arena)
{
    mc_str text = mc_arena_join(arena, mc_value_get_str(relation, "from"), ' ',
                                mc_value_get_str(relation, "relationType"));
    return mc_arena_join(arena, text, ' ', mc_value_get_str(relation, "to"));
}

static bool is_relation(const mc_reader *reader, const mc_value *value)
{
    return strcmp(reader->store->format, MC_FORMAT_GRAPH_JSON) == 0 &&
           mc_value_get_str(value, "relationType").len;
}

/* Returns whether it has a text. */
static bool take(mc_reader *reader, const setting *around, const mc_value *value, mc_record *record)
{
    if (value->type == MC_VALUE_BYTES && !value->first) {
        record->text = mc_peel_prose(value, reader->arena);
    } else if (is_relation(reader, value)) {
        mc_fields_take_object(reader, value, record);
        record->text_is_guessed = false;
        record->text = mc_relation_text(value, reader->arena);
        record->other_text = mc_prose_in(value, record->text, reader->arena);
    } else if (value->type != MC_VALUE_STRING) {
        const mc_value *text = mc_fields_take_object(reader, value, record);
        record->has_own_data = reader->want & MC_WANT_NATIVE &&
                               mc_own_data_in_object(value, text, record, around->name);
    } else if (is_note(reader, around, value)) {
        record->text = value->text;
        record->other_text = mc_peel_prose(value, reader->arena);
        mc_secrets_take(record, value, reader->arena);
    }

    if (!mc_is_sentence(value->name))
        record->id = record->id.ptr ? record->id : value->name;
    else if (record->text.len)
        record->other_text = mc_arena_join(reader->arena, record->other_text, '\n', value->name);
    else
        record->text = value->name;
    return record->text.len;
}

static bool is_fixed(const walk *w, const mc_value *value)
{
    return w->syntax && w->syntax->is_fixed && w->syntax->is_fixed(value);
}

static mc_str native_of(const walk *w, const setting *around, const mc_value *value, mc_str bytes)
{
    size_t slot = around->pair ? around->pair_slot : w->slot->len;
    if (!(w->reader->want & MC_WANT_NATIVE) || (!w->syntax && !slot))
        return bytes;
    mc_str lead = w->syntax ? w->syntax->lead_of(w->root, value, around->is_top) : MC_STR_NONE;
    size_t size = (w->syntax ? lead.len + 1 : 0) + slot + 1 + bytes.len;
    char *native = mc_arena_alloc(w->reader->arena, size), *at = native;
    if (w->syntax)
        at = mempcpy(mempcpy(at, lead.ptr, lead.len), "", 1);
    memcpy(mempcpy(mempcpy(at, w->slot->str, slot), "", 1), bytes.ptr, bytes.len);
    return (mc_str){native, size};
}

static mc_str sought_user(const mc_reader *reader, const setting *around, const mc_value *value)
{
    return reader->store->is_banned && !around->in_tuple
               ? mc_sought_owner_of(reader, value, around->name, around->fields.tenant)
               : MC_STR_NONE;
}

/* An export holds one collection, so with one part of a GridFS file it has nothing else. */
static void note_gridfs(mc_reader *reader, const mc_value *value)
{
    if (!mc_gridfs_is_part(value))
        return;
    mc_gridfs_check(reader, MC_STR(""), value);
    reader->store->read_only = reader->store->read_only ?: g_strdup(MC_GRIDFS_REFUSAL);
}

/* `bytes` are what a repair takes out. */
static bool emit(const walk *w, const setting *around, const mc_value *value, mc_str bytes,
                 int64_t position, GError **error)
{
    mc_reader *reader = w->reader;
    bool listed = around->place < w->slot->len;
    mc_record record = mc_reader_record(reader, w->file, listed ? around->name : MC_STR(""));
    note_gridfs(reader, value);
    mc_str user = sought_user(reader, around, value);
    reader->all_is_banned = user.len;
    bool has_text = take(reader, around, value, &record);
    reader->all_is_banned = false;
    if (user.len) {
        record.owner = user;
        record.has_own_data = false;
    }
    /* Without its owner's id, nothing would tell whose the rest of the object is. */
    record.has_own_data |=
        reader->store->is_banned && !value->first && mc_sought_id_is_needed(value, around->holder);
    if (!has_text)
        return mc_fields_pass_over(reader, value, &record, error);
    mc_fields_inherit(&record, &around->fields);
    note_inherited(w, around, record.container);
    record.key = key_of(w, around, value, &record);
    bytes = around->pair ? around->pair->raw : bytes;
    record.position = around->pair ? (int64_t)around->pair_index : position;
    record.native = native_of(w, around, value, bytes);
    record.is_loose = true;
    record.section = w->slot->len ? mc_hash(mc_str_of_string(w->slot)) : 0;
    if (mc_name_is_sequence(around->name))
        record.section = mc_hash_chain(record.section, (uintptr_t)bytes.ptr - w->origin);
    record.is_paired |= around->in_tool_message;
    bool is_referred =
        w->references && value->first && !user.len &&
        mc_referrers_lead_to(w->references, value, &record, around->name, reader->arena);
    record.has_own_data |= is_referred;
    record.is_positional = (around->in_tuple && !around->pair) || is_fixed(w, value) || is_referred;
    /* What holds one message cannot be loaded without it. */
    record.is_paired |= mc_str_is(value->name, "message") && mc_value_get(value, "role");
    record.extent = (mc_extent){(uintptr_t)bytes.ptr - w->origin,
                                (uint32_t)(record.native.len - bytes.len), (uint32_t)bytes.len};
    return mc_text_emit(reader, &record, value->first ? value : around->holder, error);
}

/* The fields of an object that holds records, from its plain members and its metadata. */
static void take_setting(const walk *w, const mc_value *object, setting *inner)
{
    mc_arena *arena = w->reader->arena;
    mc_value *plain = mc_value_new(arena, MC_VALUE_OBJECT);
    mc_value_each (member, object) {
        const mc_name_sense *meaning = mc_name_meaning(member->name);
        if ((meaning->field > MC_FIELD_TEXT && meaning->field < MC_FIELD_VECTOR) ||
            (meaning->wraps && meaning->field == MC_FIELD_COUNT && !mc_holds_prose(member)))
            mc_value_add(plain, member->name,
                         memcpy(mc_arena_alloc(arena, sizeof *member), member, sizeof *member));
    }
    mc_record own = mc_reader_record(w->reader, w->file, MC_STR(""));
    if (plain->count)
        mc_fields_take(w->reader, plain, &own);
    mc_fields_inherit(&own, &inner->fields);
    inner->fields = own;
    inner->holder = object;
    inner->in_tool_message |= mc_message_is_from_tool(object);
}

static bool visit(const walk *w, const setting *around, const mc_value *value, size_t index,
                  GError **error);

/* As pandas and vector stores export them: lists of one length, not all of them of prose. */
static bool has_columns(const mc_value *object)
{
    const mc_value *first = object->first;
    bool has_labels = false, is_even = true, has_cells = false;
    mc_value_each (member, object) {
        is_even &= member->type == MC_VALUE_NULL ||
                   (member->type >= MC_VALUE_ARRAY && member->type != MC_VALUE_OBJECT &&
                    member->count == first->count);
        has_labels |= member->count > 1 && !mc_holds_prose(member);
        /* Lists of objects alone are tables that happen to be as long. */
        has_cells |= member->count && !mc_value_is(member->first, MC_VALUE_OBJECT);
    }
    return (is_even && has_labels && has_cells) ||
           mc_value_is(mc_value_get(object, "ids"), MC_VALUE_ARRAY);
}

static bool is_tuple(const setting *around, const mc_value *list)
{
    bool has_number = false, has_label = false;
    mc_value_each (item, list) {
        if (item->name.ptr)
            continue;
        has_number |= item->type > MC_VALUE_NULL && item->type < MC_VALUE_STRING;
        has_label |= item->type == MC_VALUE_STRING && !mc_is_prose(item->text);
    }
    return has_number || around->has_columns ||
           (around->in_list && (has_label || around->in_tuple));
}

/* A list of XML has attributes and other elements beside its items. */
static bool has_members(const mc_value *list)
{
    const mc_value *child = list->first;
    while (child && !child->name.ptr)
        child = child->next;
    return child;
}

/* A notice in a cache would be served as a hit. A key that is a record must outlast its value. */
static bool goes_whole(const walk *w, const setting *around, const setting *inner,
                       const mc_value *list)
{
    return !w->syntax && around->in_list && !around->in_tuple && mc_value_is_pair(list) &&
           !is_note(w->reader, inner, list->first);
}

/* The slot already leads to `value`, the `own_index`th of its parent. */
static bool visit_children(const walk *w, const setting *around, const mc_value *value,
                           size_t own_index, size_t outer_place, GError **error)
{
    note_gridfs(w->reader, value);
    setting inner = *around;
    mc_field listed = mc_name_lists(around->name);
    if ((listed == MC_FIELD_OWNER || listed == MC_FIELD_TENANT) && value->name.len)
        *(listed == MC_FIELD_OWNER ? &inner.fields.owner : &inner.fields.tenant) = value->name;
    if (value->type == MC_VALUE_OBJECT || (w->syntax && has_members(value)))
        take_setting(w, value, &inner);
    inner.is_top = false;
    inner.in_list = value->type == MC_VALUE_ARRAY;
    inner.in_tuple = inner.in_list && is_tuple(around, value);
    inner.has_columns = !inner.in_list && has_columns(value);
    inner.name = value->name;
    inner.place = mc_name_meaning(value->name)->lists ? outer_place : w->slot->len;
    inner.pair = goes_whole(w, around, &inner, value) ? value : NULL;
    inner.pair_index = own_index;
    inner.pair_slot = outer_place;
    size_t index = 0;
    mc_value_each (child, value) {
        if (!visit(w, &inner, child, index++, error))
            return false;
    }
    return true;
}

static bool look_into(const walk *w, const setting *around, const mc_value *value, size_t index,
                      GError **error)
{
    size_t outer = w->slot->len;
    mc_document_step(w->slot, value, index);
    bool ok = visit_children(w, around, value, index, outer, error);
    g_string_truncate(w->slot, outer);
    return ok;
}

static bool visit_titled(const walk *w, const setting *around, const mc_value *value, size_t index,
                         GError **error)
{
    mc_arena *arena = w->reader->arena;
    mc_value title = {.type = MC_VALUE_STRING, .name = value->name}, labelled = *value;
    mc_str bytes = mc_arena_printf(arena, "%.*s:", MC_STR_ARG(mc_title_quoted(value, arena)));
    labelled.name = mc_title_label(value->name, arena);
    return emit(w, around, &title, bytes, (int64_t)index, error) &&
           look_into(w, around, &labelled, index, error);
}

/* For a value that is no record. What it holds is visited apart. */
static bool pass_over(const walk *w, const setting *around, const mc_value *value, GError **error)
{
    if (!w->reader->store->wants_secrets)
        return true;
    mc_record none = mc_reader_record(w->reader, w->file, MC_STR(""));
    mc_value alone = *value;
    alone.first = NULL;
    alone.name = value->name.ptr ? value->name : around->name;
    mc_fields_inherit(&none, &around->fields);
    mc_secrets_take(&none, &alone, w->reader->arena);
    none.extent.offset = value->raw.ptr ? (uintptr_t)value->raw.ptr - w->origin : 0;
    return mc_fields_emit_secrets(w->reader, &none, error);
}

static bool visit(const walk *w, const setting *around, const mc_value *value, size_t index,
                  GError **error)
{
    bool whole = value->type == MC_VALUE_STRING ? is_note(w->reader, around, value)
                 : value->type == MC_VALUE_BYTES && !value->first
                     ? mc_peel_prose(value, w->reader->arena).len > 0
                     : value->type == MC_VALUE_OBJECT && is_record(value, false);
    bool holds = value->type == MC_VALUE_ARRAY || value->type == MC_VALUE_OBJECT;
    bool titled = mc_is_sentence(value->name);
    /* Only JSON can rename a member. */
    if (whole || sought_user(w->reader, around, value).len || (titled && (!holds || w->syntax)))
        return emit(w, around, value, mc_json_member_bytes(value), (int64_t)index, error);
    if (titled)
        return visit_titled(w, around, value, index, error);
    if (!value->first && mc_may_peel(value) && mc_peel(value, w->reader->arena).is_sealed)
        mc_blob_count(w->reader, value->text);
    return pass_over(w, around, value, error) &&
           (!value->first || look_into(w, around, value, index, error));
}

bool mc_document_read(mc_reader *reader, const mc_file *file, const mc_tally *references,
                      const mc_value *value, size_t index, uint64_t offset, bool alone,
                      GError **error)
{
    g_autoptr(GString) slot = g_string_new(NULL);
    walk w = {reader, file, slot, (uintptr_t)value->raw.ptr - offset, NULL, NULL, references};
    setting top = {.fields = mc_record_blank(reader->store)};
    if (value->type == MC_VALUE_OBJECT && is_record(value, alone))
        return emit(&w, &top, value, mc_json_member_bytes(value), (int64_t)offset, error);
    return alone ? visit_children(&w, &top, value, 0, 0, error)
                 : look_into(&w, &top, value, index, error);
}

/* A lone document is the whole of its file, and so is one record only if it has an id. */
static bool is_one_record(const walk *w, const mc_value *document, bool alone)
{
    bool has_id = false, holds = false;
    mc_value_each (member, document) {
        has_id |= mc_fields_classify(member->name) == MC_FIELD_ID;
        holds = holds || (member->first && mc_fields_holds_records(member));
    }
    return document->type == MC_VALUE_OBJECT && !is_fixed(w, document) && !holds &&
           (has_id || !alone) && is_record(document, false);
}

bool mc_document_read_tree(mc_reader *reader, const mc_file *file, const mc_tree_syntax *syntax,
                           const mc_value *root, GError **error)
{
    g_autoptr(GString) slot = g_string_new(NULL);
    g_autoptr(mc_tally) references = reader->store->wants_referrers ? mc_tally_new() : NULL;
    mc_value_each (value, references ? root : NULL)
        mc_referrers_add(references, value, reader->arena);
    walk w = {reader, file, slot, (uintptr_t)root->raw.ptr, syntax, root, references};
    setting top = {.fields = mc_record_blank(reader->store), .is_top = true};
    size_t index = 0, documents = 0, total = 0;
    mc_value_each (value, root)
        total += !mc_tree_is_comment(syntax, value);
    for (const mc_value *value = root->first; value; value = value->next, index++) {
        bool read = value->type == MC_VALUE_STRING ? visit(&w, &top, value, index, error)
                    : is_one_record(&w, value, total == 1)
                        ? emit(&w, &top, value, value->raw, (int64_t)index, error)
                    : documents ? look_into(&w, &top, value, documents, error)
                                : visit_children(&w, &top, value, 0, 0, error);
        if (!read)
            return false;
        documents += !mc_tree_is_comment(syntax, value);
        mc_arena_reset(reader->arena);
    }
    return true;
}
