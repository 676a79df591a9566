#include "recover/appended.h"
#include "format/json.h"
#include "format/textfile.h"
#include "store/importer.h"
#include "store/names.h"

typedef struct {
    uint64_t start, end; /* in the file */
    uint64_t id;
    uint64_t run;     /* equal for the lines of one id with no deletion between them */
    uint64_t earlier; /* lines of its run */
    bool is_last, deletes;
} line;

typedef struct {
    mc_appended *appended;
    guint first; /* the index of this store's first line */
} search;

/* Where there is an `_id`, any other is the application's. */
static const mc_value *id_of(const mc_value *object)
{
    const mc_value *best = mc_value_get(object, "_id");
    if (best || !mc_value_is(object, MC_VALUE_OBJECT))
        return best;
    int rank = INT_MAX;
    mc_value_each (member, object) {
        const mc_name_sense *meaning = mc_name_meaning(member->name);
        if (meaning->field == MC_FIELD_ID && meaning->rank <= rank) {
            best = member;
            rank = meaning->rank;
        }
    }
    return best;
}

/* False at the end. Whatever fails here, the read of the store meets and reports. */
static bool next_line(mc_lines *lines, const mc_store *store, mc_arena *arena, line *next)
{
    mc_str text;
    for (uint64_t offset; lines && mc_lines_next(lines, &text, &offset, NULL);) {
        mc_arena_reset(arena);
        const mc_value *object = mc_json_parse(text, arena, NULL), *id = id_of(object);
        mc_str name = !id ? MC_STR_NONE : id->first ? id->raw : mc_value_text(id, arena);
        if (!name.len)
            continue;
        uint64_t start = offset + (uint64_t)(object->raw.ptr - text.ptr);
        const mc_value *deleted = mc_value_get(object, "$$deleted");
        *next = (line){.start = start,
                       .end = start + object->raw.len,
                       .id = mc_hash_chain((uintptr_t)store, mc_hash(name)),
                       .deletes = deleted && mc_str_is(deleted->raw, "true")};
        return true;
    }
    return false;
}

static void add_lines(GArray *all, const mc_store *store)
{
    const char *location = mc_store_first_file(store)->location;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(mc_tally) counts = mc_tally_new(), met = mc_tally_new(), runs = mc_tally_new();
    g_autoptr(mc_tally) deletions = mc_tally_new();
    g_autoptr(mc_lines) first = mc_lines_open(location, NULL);
    bool repeats = false;
    for (line each; next_line(first, store, arena, &each);)
        repeats |= mc_tally_add(counts, each.id) > 1;
    g_autoptr(mc_lines) second = repeats ? mc_lines_open(location, NULL) : NULL;
    for (line each; next_line(second, store, arena, &each);) {
        uint32_t count = mc_tally_get(counts, each.id);
        if (count < 2)
            continue;
        each.is_last = mc_tally_add(met, each.id) >= count;
        each.run = mc_hash_chain(each.id, mc_tally_get(deletions, each.id));
        each.earlier = mc_tally_add(runs, each.run) - 1;
        if (each.deletes)
            mc_tally_add(deletions, each.id);
        g_array_append_val(all, each);
    }
}

static uint64_t key_of(const mc_record *record)
{
    uint64_t place = mc_hash_chain(mc_hash(mc_str_of(record->store->name)),
                                   record->container.len ? mc_hash(record->container) : 0);
    return mc_hash_chain(place, record->key.len ? mc_hash(record->key) : 0);
}

static int compare_offset(const void *offset, const void *element)
{
    const line *each = element;
    uint64_t at = *(const uint64_t *)offset;
    return at < each->start ? -1 : at >= each->end;
}

/* The value is twice the line's number, and one more if the record is all of it. */
static bool place_record(const mc_record *record, void *data, GError **error G_GNUC_UNUSED)
{
    const search *s = data;
    const GArray *lines = s->appended->lines;
    const line *all = &g_array_index(lines, line, 0);
    const line *own = bsearch(&record->extent.offset, all + s->first, lines->len - s->first,
                              sizeof *all, compare_offset);
    if (own)
        mc_intmap_set(&s->appended->records, key_of(record),
                      2 * (uint64_t)(own - all + 1) + (own->start == record->extent.offset));
    return true;
}

bool mc_appended_find(mc_appended *appended, mc_store *store, GError **error)
{
    if (!store->importer || strcmp(store->importer->name, "jsonl") != 0)
        return true;
    if (!appended->lines)
        appended->lines = g_array_new(FALSE, FALSE, sizeof(line));
    search s = {appended, appended->lines->len};
    add_lines(appended->lines, store);
    return appended->lines->len == s.first ||
           mc_store_read(store, MC_WANT_LIVE, place_record, &s, error);
}

void mc_appended_clear(mc_appended *appended)
{
    g_clear_pointer(&appended->lines, g_array_unref);
    mc_intmap_clear(&appended->records);
    mc_intmap_clear(&appended->gone);
}

/* With `only_whole`, NULL for a record that is a part of its line, and leaves that in place. */
static const line *line_of(const mc_appended *appended, const mc_record *record, bool only_whole)
{
    uint64_t value =
        appended->records.count ? mc_intmap_get(&appended->records, key_of(record)) : 0;
    return value && (value % 2 || !only_whole)
               ? &g_array_index(appended->lines, line, value / 2 - 1)
               : NULL;
}

bool mc_appended_has(const mc_appended *appended, const mc_record *record)
{
    return line_of(appended, record, false);
}

bool mc_appended_is_superseded(const mc_appended *appended, const mc_record *record)
{
    const line *own = line_of(appended, record, false);
    return own && (!own->is_last || own->deletes);
}

void mc_appended_note_gone(mc_appended *appended, const mc_record *record)
{
    const line *own = line_of(appended, record, true);
    if (own && !own->is_last && !own->deletes)
        mc_intmap_add(&appended->gone, own->run, 1);
}

bool mc_appended_unmasks(const mc_appended *appended, const mc_record *record)
{
    const line *own = line_of(appended, record, true);
    /* What gives way to a notice keeps its line. */
    return own && !record->is_paired && !record->is_positional && (own->is_last || own->deletes) &&
           mc_intmap_get(&appended->gone, own->run) < own->earlier;
}
