#include "store/fields.h"
#include "format/json.h"
#include "store/blob_check.h"
#include "store/field_time.h"
#include "store/message.h"
#include "store/name_cache.h"
#include "store/particulars.h"
#include "store/peel.h"
#include "store/reader_state.h"
#include "store/stray_secrets.h"

enum {
    DEEPEST_FIELD = 4,
    /* A field one level down ranks behind every name for it on this level, */
    DEPTH_RANK = 100,
    /* and an empty one behind every filled one. */
    EMPTY_RANK = 1000,
};

typedef struct {
    const mc_value *value;
    mc_str parent; /* the name of the member around it */
    int rank;
} candidate;

typedef struct prose {
    const mc_value *value;
    size_t words;
    bool loose; /* inside something that is not known to be part of the record */
    struct prose *next;
} prose;

typedef struct {
    mc_reader *reader;
    candidate best[MC_FIELD_COUNT];
    prose *first, **tail;
    GString *peeled; /* the prose of encoded values */
    bool is_partial; /* one of them could not be peeled to its end */
    bool is_paired;
} search;

mc_field mc_fields_classify(mc_str name)
{
    return mc_name_meaning(name)->field;
}

mc_str mc_fields_content(const mc_value *content, mc_arena *arena)
{
    if (!mc_value_is(content, MC_VALUE_ARRAY))
        return mc_value_str(content);
    g_autoptr(GString) joined = g_string_new(NULL);
    mc_value_each (part, content) {
        mc_str text = part->type == MC_VALUE_STRING ? part->text : mc_value_get_str(part, "text");
        if (text.len)
            mc_str_append(joined->len ? g_string_append_c(joined, '\n') : joined, text);
    }
    return joined->len ? mc_arena_copy(arena, mc_str_of_string(joined)) : MC_STR_NONE;
}

static bool is_text(const mc_value *value)
{
    return value->type == MC_VALUE_STRING ||
           (value->type == MC_VALUE_BYTES && !value->integer &&
            g_utf8_validate_len(value->text.ptr, value->text.len, NULL));
}

bool mc_holds_prose(const mc_value *value)
{
    mc_value_each (child, value) {
        if (mc_is_sentence(child->name) || mc_holds_prose(child))
            return true;
    }
    return value->text.len && is_text(value) && mc_is_prose(value->text);
}

bool mc_fields_is_text(mc_reader *reader, const mc_value *member)
{
    return mc_reader_name_meaning(reader, member->name)->field == MC_FIELD_TEXT;
}

bool mc_fields_is_speech(const mc_value *value)
{
    mc_str text = value->text;
    return value->type == MC_VALUE_STRING && text.len >= 2 * MC_SENTENCE_WORDS &&
           (text.ptr[0] == '[' ||
            (memchr(text.ptr, ' ', text.len) && mc_prose_words(text) >= MC_SENTENCE_WORDS));
}

static bool is_parts(const mc_value *value)
{
    return value->type == MC_VALUE_ARRAY && mc_str_is(value->name, "content") &&
           (mc_value_is(value->first, MC_VALUE_STRING) || mc_value_get(value->first, "type"));
}

static bool suits(mc_field field, const mc_value *value)
{
    bool list = value->type == MC_VALUE_ARRAY || value->type == MC_VALUE_NUMBERS;
    if (field == MC_FIELD_TEXT)
        return is_text(value) || value->type == MC_VALUE_NULL || is_parts(value);
    if (field == MC_FIELD_VECTOR)
        return list || value->text.len || value->type == MC_VALUE_NULL;
    return field == MC_FIELD_DERIVED_FROM || (!list && value->type != MC_VALUE_OBJECT);
}

static void offer(search *s, mc_field field, const mc_value *value, mc_str parent, int rank)
{
    if (value->type == MC_VALUE_NULL || (value->type == MC_VALUE_STRING && !value->text.len))
        rank += EMPTY_RANK;
    /* Of two members with one name, products see the last. */
    candidate *best = &s->best[field];
    if (!best->value || rank <= best->rank)
        *best = (candidate){value, parent, rank};
}

static void add_peeled(search *s, const mc_value *value)
{
    mc_peeled peeled = mc_peel(value, s->reader->arena);
    s->is_partial |= peeled.is_partial;
    if (peeled.is_partial || peeled.is_sealed)
        mc_blob_count(s->reader, value->text);
    if (peeled.prose.len)
        s->peeled = mc_str_append(
            s->peeled ? g_string_append_c(s->peeled, '\n') : g_string_new(NULL), peeled.prose);
}

static void add_prose(search *s, const mc_value *value, bool loose)
{
    if (mc_may_peel(value))
        add_peeled(s, value);
    prose *entry = mc_arena_alloc(s->reader->arena, sizeof *entry);
    *entry = (prose){.value = value, .loose = loose};
    *s->tail = entry;
    s->tail = &entry->next;
}

static void gather_name(search *s, const mc_value *member)
{
    if (mc_is_sentence(member->name))
        add_prose(s, mc_value_new_string(s->reader->arena, member->name), true);
}

/* Whatever the names in it, text must not hide in a nested value. */
static void gather_prose(search *s, const mc_value *value)
{
    if (is_text(value))
        add_prose(s, value, true);
    else if (mc_may_peel(value))
        add_peeled(s, value);
    mc_value_each (child, value) {
        gather_name(s, child);
        gather_prose(s, child);
    }
}

/* A call or a result among the parts of a message's content is no part of its text. */
static void gather_tool_blocks(search *s, const mc_value *parts)
{
    mc_value_each (part, parts) {
        if (mc_message_is_paired(part, s->reader->arena))
            gather_prose(s, part);
    }
}

const mc_value *mc_fields_open(const mc_value *member, mc_arena *arena)
{
    char first = member->text.len ? member->text.ptr[0] : '\0';
    if (first != '{' && first != '[' && first != ' ' && first != '\n')
        return member;
    mc_value *inner = (mc_value *)mc_json_open(member, arena);
    inner->name = member->name;
    return inner;
}

/* Exports of MongoDB, DynamoDB and Firestore put each scalar in an object that names its type, and
 * NeDB each time. */
static const mc_value *without_type(const mc_value *member, mc_arena *arena)
{
    static const char *const types[] = {
        "$oid",          "$uuid", "$date", "$$date",      "$numberLong",  "$numberInt",
        "$numberDouble", "S",     "N",     "stringValue", "integerValue", "timestampValue"};
    const mc_value *inner = member->type == MC_VALUE_OBJECT ? member->first : NULL;

    for (size_t i = 0; inner && !inner->next && i < G_N_ELEMENTS(types); i++) {
        if (!mc_str_is(inner->name, types[i]) || mc_fields_is_speech(inner))
            continue;
        mc_value *named = memcpy(mc_arena_alloc(arena, sizeof *named), inner, sizeof *named);
        named->name = member->name;
        return without_type(named, arena);
    }
    return member;
}

/* A sentence where a label, an id or a time belongs. No date is that long. */
static bool is_out_of_place(const mc_value *value)
{
    enum { LONGEST_DATE = 40 };
    return value->type == MC_VALUE_STRING && value->text.len > LONGEST_DATE &&
           value->text.ptr[0] != '[' && mc_fields_is_speech(value);
}

static void search_object(search *s, const mc_value *object, mc_str parent, int depth);

static void search_member(search *s, const mc_value *member, mc_str parent, int depth)
{
    const mc_name_sense *meaning = mc_reader_name_meaning(s->reader, member->name);
    mc_field field = meaning->field;
    if (field != MC_FIELD_TEXT && field != MC_FIELD_COUNT)
        member = without_type(member, s->reader->arena);
    if (field >= MC_FIELD_TENANT && field <= MC_FIELD_SESSION && mc_fields_is_speech(member))
        field = MC_FIELD_COUNT;
    int rank = meaning->rank + depth * DEPTH_RANK;
    bool may_nest = field == MC_FIELD_TEXT || field == MC_FIELD_COUNT || meaning->wraps;
    const mc_value *value = may_nest ? mc_fields_open(member, s->reader->arena) : member;
    mc_value *decoded =
        may_nest && value->type == MC_VALUE_BYTES && !value->integer && !is_text(value)
            ? mc_blob_decode(value->text, s->reader->arena)
            : NULL;
    if (decoded) {
        decoded->name = member->name;
        value = decoded;
    }

    if (value->type == MC_VALUE_OBJECT) {
        const mc_value *id = mc_value_get(value, "id");
        bool column = depth == 0 && value != member;
        if ((meaning->wraps || column) && depth < DEEPEST_FIELD) {
            search_object(s, value, member->name, depth + 1);
        } else {
            /* "user": {"id": 7} */
            if (field >= MC_FIELD_TENANT && field <= MC_FIELD_SESSION && id)
                offer(s, field, id, member->name, rank);
            gather_prose(s, value);
        }
        /* Text that merely happens to be JSON is still text. */
        if (field == MC_FIELD_TEXT && value != member && !decoded && !meaning->wraps)
            offer(s, field, member, parent, rank + DEEPEST_FIELD * DEPTH_RANK);
    } else if (field != MC_FIELD_COUNT && suits(field, value)) {
        offer(s, field, value, parent, rank);
        if (field == MC_FIELD_TEXT && is_text(value))
            add_prose(s, value, false);
        else if (field == MC_FIELD_TEXT)
            gather_tool_blocks(s, value);
        else if (field > MC_FIELD_TEXT && field < MC_FIELD_CREATED && mc_may_peel(value))
            add_peeled(s, value);
        else if (field != MC_FIELD_TEXT && is_out_of_place(value))
            add_prose(s, value, true);
    } else if (is_text(value)) {
        add_prose(s, value, false);
    } else {
        gather_prose(s, value);
    }
}

static void search_object(search *s, const mc_value *object, mc_str parent, int depth)
{
    s->is_paired = s->is_paired || mc_message_is_paired(object, s->reader->arena);
    mc_value_each (member, object) {
        /* A column's name is the table's, not the row's. */
        if (member->key || depth > 0)
            gather_name(s, member);
        search_member(s, member, parent, depth);
    }
}

static mc_str joined_ids(mc_reader *reader, const mc_value *value)
{
    value = mc_json_open(value, reader->arena);
    g_autoptr(GString) ids = g_string_new(NULL);
    if (mc_value_is(value, MC_VALUE_ARRAY)) {
        mc_value_each (item, value)
            g_string_append_c(mc_str_append(ids, mc_value_text(item, reader->arena)), '\n');
    } else {
        mc_str_append(ids, mc_value_is(value, MC_VALUE_NUMBERS)
                               ? value->raw
                               : mc_value_text(value, reader->arena));
        g_strdelimit(ids->str, ",;|[]'\" ", '\n');
    }
    mc_str rest = mc_str_of_string(ids), id;
    char *start = mc_arena_alloc(reader->arena, rest.len + 1), *out = start;
    while (mc_str_next(&rest, '\n', &id)) {
        if (!mc_is_blank(id))
            out = mempcpy(mempcpy(out, id.ptr, id.len), "\n", 1);
    }
    return out > start ? mc_str_between(start, out - 1) : MC_STR_NONE;
}

mc_str mc_fields_vector(const mc_value *value, mc_arena *arena)
{
    value = mc_json_open(value, arena);
    if (mc_value_is(value, MC_VALUE_BYTES))
        return value->text.len % sizeof(float) == 0 ? value->text : MC_STR_NONE;
    return mc_value_vector(value, arena);
}

static mc_str *string_field(mc_record *record, mc_field field)
{
    mc_str *const fields[] = {&record->id,    &record->text,   &record->tenant,
                              &record->owner, &record->agent,  &record->session,
                              &record->kind,  &record->source, &record->approval};
    return fields[field];
}

void mc_fields_set(mc_reader *reader, mc_record *record, mc_field field, const mc_value *value,
                   mc_str name)
{
    bool filled = value && value->type != MC_VALUE_NULL;
    switch (field) {
    case MC_FIELD_TEXT:
        record->text = mc_fields_content(value, reader->arena);
        break;
    case MC_FIELD_DERIVED_FROM:
        record->derived_from = filled ? joined_ids(reader, value) : MC_STR_NONE;
        break;
    case MC_FIELD_CREATED:
        record->created = mc_field_time(reader, field, value, name);
        break;
    case MC_FIELD_UPDATED:
        record->updated = mc_field_time(reader, field, value, name);
        break;
    case MC_FIELD_EXPIRES:
    case MC_FIELD_TTL:
        record->expires = filled ? mc_field_expiry(reader, record, value, name) : MC_TIME_NONE;
        break;
    case MC_FIELD_VECTOR:
        record->vector =
            reader->want & MC_WANT_VECTOR ? mc_fields_vector(value, reader->arena) : MC_STR_NONE;
        break;
    default: {
        mc_str text = mc_value_text(value, reader->arena);
        if (mc_value_is(value, MC_VALUE_BYTES) && !is_text(value))
            text = mc_str_of(
                mc_hex(text.ptr, text.len, mc_arena_alloc(reader->arena, 2 * text.len + 1)));
        *string_field(record, field) = mc_is_blank(text) ? MC_STR_NONE : mc_str_trim(text);
        record->has_role |= field == MC_FIELD_SOURCE && filled && mc_str_is(name, "role");
    }
    }
}

/* With no name to go by, the text is the wordiest string, or one where text was found before. */
static const mc_value *guess_text(search *s)
{
    GHashTable *known = s->reader->state->text_names;
    const prose *best = NULL;
    for (prose *p = s->first; p; p = p->next) {
        if (p->loose)
            continue;
        p->words = mc_prose_words(p->value->text);
        bool possible = p->words >= MC_PROSE_WORDS ||
                        (p->value->text.len && g_hash_table_contains(known, &p->value->name));
        if (possible && (!best || p->words > best->words))
            best = p;
    }
    if (best && g_hash_table_size(known) < 64 && !g_hash_table_contains(known, &best->value->name))
        g_hash_table_add(known, mc_str_key(best->value->name));
    return best ? best->value : NULL;
}

static mc_str other_text(const search *s, const mc_value *text)
{
    g_autoptr(GString) joined = NULL;
    for (const prose *p = s->first; p; p = p->next) {
        mc_str found = p->value->text;
        if (found.len < 2 * MC_OTHER_WORDS || (text && mc_str_equal(found, text->text)) ||
            mc_prose_words(found) < MC_OTHER_WORDS)
            continue;
        joined =
            mc_str_append(joined ? g_string_append_c(joined, '\n') : g_string_new(NULL), found);
    }
    return joined ? mc_arena_copy(s->reader->arena, mc_str_of_string(joined)) : MC_STR_NONE;
}

static void settle_text(search *s, const mc_value *value, mc_str container)
{
    candidate *text = &s->best[MC_FIELD_TEXT];
    const mc_map_rule *rule = mc_reader_rule(s->reader, container, MC_FIELD_TEXT);
    const mc_value *found = rule ? mc_reader_lookup(s->reader, rule, value) : NULL;
    if (!found && (!text->value || text->rank >= EMPTY_RANK))
        found = guess_text(s);
    if (found)
        *text = (candidate){.value = found};
}

static void note(mc_reader *reader, mc_str container, mc_field field, const candidate *found)
{
    const struct mc_reader_state *state = reader->state;
    bool known = state->container_fields & 1u << field &&
                 mc_str_equal(container, mc_str_of_string(state->container));
    if (known)
        return;
    mc_str where = mc_arena_join(reader->arena, found->parent, '.', found->value->name);
    mc_reader_note(reader, container, field, where.ptr ? where : MC_STR("value"));
}

/* What was peeled is the text only where nothing is to be read as it stands. */
static void place_peeled(search *s, mc_record *record, bool needs_text)
{
    mc_arena *arena = s->reader->arena;
    mc_str peeled = mc_arena_copy(arena, mc_str_of_string(s->peeled));
    g_string_free(s->peeled, TRUE);
    if (needs_text && !record->text.len)
        record->text = peeled;
    else if (!mc_str_equal(peeled, record->text))
        record->other_text = mc_arena_join(arena, record->other_text, '\n', peeled);
}

static uint64_t particulars_of(const search *s, const mc_value *value, mc_str container)
{
    const mc_value *taken[MC_FIELD_COUNT];
    for (mc_field field = 0; field < MC_FIELD_COUNT; field++) {
        const mc_map_rule *rule = mc_reader_rule(s->reader, container, field);
        taken[field] = rule ? mc_reader_lookup(s->reader, rule, value) : s->best[field].value;
    }
    return mc_particulars_of(s->reader, value, container, taken);
}

static const mc_value *take(mc_reader *reader, const mc_value *value, mc_record *record, bool any)
{
    search s = {.reader = reader};
    s.tail = &s.first;
    search_object(&s, value, MC_STR_NONE, 0);
    settle_text(&s, value, record->container);
    /* A chat message's parent is the one before it, and not what it was made from. */
    const mc_value *parent = s.best[MC_FIELD_DERIVED_FROM].value;
    if (parent && mc_value_get(value, "role") &&
        (mc_str_is(parent->name, "parent_id") || mc_str_is(parent->name, "parentId")))
        s.best[MC_FIELD_DERIVED_FROM].value = NULL;

    const mc_value *text = s.best[MC_FIELD_TEXT].value;
    bool mapped = reader->store->map && reader->store->map->rules->len;
    for (mc_field field = 0; field < MC_FIELD_COUNT; field++) {
        const candidate *found = &s.best[field];
        if (!found->value)
            continue;
        const mc_map_rule *rule = mapped ? mc_reader_rule(reader, record->container, field) : NULL;
        /* mc_reader_emit() applies the rule. The id and the text make the identity even so. */
        bool overridden = rule && (rule->where[0] == '@' || strcmp(rule->where, "none") == 0 ||
                                   mc_reader_lookup(reader, rule, value));
        if (!overridden)
            note(reader, record->container, field, found);
        bool outranked = field == MC_FIELD_TTL && record->expires != MC_TIME_NONE;
        if ((!overridden || field <= MC_FIELD_TEXT) && found->rank < EMPTY_RANK && !outranked)
            mc_fields_set(reader, record, field, found->value, found->value->name);
    }
    record->other_text = other_text(&s, text);
    record->is_paired = s.is_paired;
    if (reader->want & MC_WANT_NATIVE && !(reader->want & MC_WANT_NO_PARTICULARS))
        record->particulars += particulars_of(&s, value, record->container);
    record->text_is_guessed = text && !mc_fields_is_text(reader, text) && !mapped;
    if (!record->text.len || s.best[MC_FIELD_TEXT].rank >= EMPTY_RANK)
        text = NULL;
    record->text_is_guessed |= !text;
    if (any && !text) {
        record->text = record->other_text;
        record->other_text = MC_STR_NONE;
    }
    if (s.peeled)
        place_peeled(&s, record, any);
    mc_secrets_take(record, value, reader->arena);
    if (s.is_partial)
        mc_blob_report(reader, record->container);
    return text;
}

const mc_value *mc_fields_take(mc_reader *reader, const mc_value *value, mc_record *record)
{
    return take(reader, value, record, false);
}

const mc_value *mc_fields_take_whole(mc_reader *reader, const mc_value *value, mc_record *record)
{
    return take(reader, value, record, true);
}
