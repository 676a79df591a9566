#include "recover/backup/coverage.h"
#include "archive/list/leaf_match.h"
#include "base/progress.h"
#include "store/blob.h"
#include "store/leaves/native.h"
#include "store/leaves/readings.h"

enum { DEEPEST_READING = 3, MOST_PLACES = 20 };

typedef struct {
    const mc_cover_request *request;
    mc_leaf_counts *counts;
    GTree *opaque; /* place -> how many */
    mc_unit_kind unit;
    bool in_text_file;
    bool reports_damage;
    bool is_unknown; /* its store is unreadable as a whole, which has been said */
    mc_readings *readings;
    int depth; /* of readings within readings */
    mc_leaves *leaves;
    mc_arena *arena;
    mc_text text;
    GArray *hits;
} covering;

static void take_leaf(const mc_leaf *leaf, void *data);

void mc_leaf_counts_add(mc_leaf_counts *sum, const mc_leaf_counts *more)
{
    sum->matched += more->matched;
    sum->textless += more->textless;
    sum->opaque += more->opaque;
    sum->media += more->media;
    sum->set_aside += more->set_aside;
}

static void match(covering *c, const mc_leaf *leaf)
{
    const mc_cover_request *request = c->request;
    mc_list_match_leaf(request->matcher, leaf, &c->text, g_array_set_size(c->hits, 0));
    for (guint i = 0; i < c->hits->len; i++)
        request->hit(g_array_index(c->hits, mc_hit, i), leaf->place, c->unit != MC_UNIT_SHADOW,
                     request->data);
}

static void take_reading(mc_str place, mc_str bytes, bool is_wrapped, void *data)
{
    covering *c = data;
    if (!is_wrapped) {
        match(c, &(mc_leaf){.place = place, .value = bytes});
    } else if (c->depth < DEEPEST_READING) {
        g_autoptr(mc_leaves) leaves = mc_leaves_new(take_leaf, c);
        c->depth++;
        mc_leaves_of(leaves, &(mc_value){.type = MC_VALUE_STRING, .text = bytes}, place);
        c->depth--;
    }
}

static void note_opaque(covering *c, const mc_leaf *leaf)
{
    if (c->unit == MC_UNIT_SHADOW) {
        ++*(c->is_unknown ? &c->counts->opaque : &c->counts->textless);
        return;
    }
    char *place = mc_str_dup(leaf->place) ?: g_strdup("");
    size_t count = GPOINTER_TO_SIZE(g_tree_lookup(c->opaque, place));
    g_tree_insert(c->opaque, place, GSIZE_TO_POINTER(count + 1));
}

/* `bytes` are those of the leaf, or what it is base64 or hex of. */
static void judge_bytes(covering *c, const mc_leaf *leaf, mc_str bytes)
{
    const char *dot = leaf->place.len ? memrchr(leaf->place.ptr, '.', leaf->place.len) : NULL;
    mc_value cell = {.name = dot ? mc_str_between(dot + 1, mc_str_end(leaf->place)) : leaf->place,
                     .text = bytes};
    if (mc_blob_is_media(bytes))
        c->counts->media++;
    else if (!mc_blob_is_opaque(bytes) || mc_blob_is_wordless(bytes) ||
             mc_blob_is_explained(&cell, mc_str_between(leaf->place.ptr, dot ?: leaf->place.ptr)))
        c->counts->textless++;
    else
        note_opaque(c, leaf);
}

/* Latin-1, which is matched, has few bytes past ASCII in a row; Cyrillic and Chinese have many. A
 * cell without a space is more likely a digest. */
static bool is_in_other_encoding(const covering *c, mc_str text)
{
    enum { LONGEST_LATIN = 3 };
    size_t run = 0;
    for (const char *at = text.ptr, *bad;
         !g_utf8_validate_len(at, (size_t)(mc_str_end(text) - at), &bad); at = bad + 1) {
        run = !*bad ? 0 : bad == at ? run + 1 : 1;
        if (run > LONGEST_LATIN)
            return c->in_text_file ||
                   (text.len > 2 * MC_LONGEST_ID && memchr(text.ptr, ' ', text.len));
    }
    return false;
}

static void take_text(covering *c, const mc_leaf *leaf)
{
    const mc_cover_request *request = c->request;
    mc_str bytes = c->depth ? MC_STR_NONE : mc_blob_within(leaf->value, c->arena);
    if (bytes.ptr)
        judge_bytes(c, leaf, bytes);
    else if (!c->depth && !leaf->is_bare && is_in_other_encoding(c, leaf->value))
        note_opaque(c, leaf);
    else
        c->counts->matched += !c->depth && leaf->kind == MC_LEAF_TEXT;
    bool may_hold = leaf->is_encoded || mc_list_may_lie_in(request->matcher, leaf->value);
    if (may_hold && !(request->matched && mc_tally_get(request->matched, mc_hash(leaf->value))))
        match(c, leaf);
    mc_readings_of(c->readings, leaf, !c->depth);
}

static void take_leaf(const mc_leaf *leaf, void *data)
{
    covering *c = data;
    switch (leaf->kind) {
    case MC_LEAF_TEXT:
    case MC_LEAF_NAME:
        take_text(c, leaf);
        break;
    case MC_LEAF_DATA:
        c->counts->textless++;
        if (mc_list_may_lie_in(c->request->matcher, leaf->value))
            match(c, leaf);
        break;
    case MC_LEAF_BYTES:
        if (leaf->is_encoded || c->depth)
            match(c, leaf);
        mc_readings_of(c->readings, leaf, false);
        if (!c->depth)
            judge_bytes(c, leaf, leaf->value);
        break;
    case MC_LEAF_UNREAD:
        if (!c->depth && c->unit != MC_UNIT_FLAW &&
            (c->unit != MC_UNIT_DAMAGE || c->reports_damage))
            note_opaque(c, leaf);
        break;
    case MC_LEAF_VECTOR:
        c->counts->textless++;
        break;
    case MC_LEAF_STRUCTURE:
        break;
    }
}

static void take_unit(const mc_unit *unit, void *data)
{
    covering *c = data;
    mc_readings_next_unit(c->readings, unit);
    mc_arena_reset(c->arena);
    c->unit = unit->kind;
    c->in_text_file = !unit->place.len;
    mc_unit_leaves(unit, c->leaves);
}

static covering covering_of(const mc_cover_request *request, mc_leaf_counts *counts)
{
    return (covering){.request = request,
                      .counts = counts,
                      .arena = mc_arena_new(),
                      .hits = g_array_new(FALSE, FALSE, sizeof(mc_hit))};
}

static void covering_clear(covering *c)
{
    g_clear_pointer(&c->opaque, g_tree_unref);
    mc_readings_free(c->readings);
    mc_leaves_free(c->leaves);
    mc_arena_free(c->arena);
    mc_text_clear(&c->text);
    g_array_unref(c->hits);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(covering, covering_clear)

static bool is_set_aside(const mc_cover_request *request, const mc_file *file, const char *place)
{
    g_autofree char *whole = g_strconcat(file->name, ":", place, NULL);
    for (const char *const *pattern = request->set_aside; pattern && *pattern; pattern++) {
        if (g_pattern_match_simple(*pattern, place) || g_pattern_match_simple(*pattern, whole))
            return true;
    }
    return false;
}

static void tell_places(const covering *c, const mc_file *file, GPtrArray *unread, GPtrArray *aside)
{
    size_t told[2] = {0};
    for (GTreeNode *node = g_tree_node_first(c->opaque); node; node = g_tree_node_next(node)) {
        const char *place = g_tree_node_key(node);
        size_t count = GPOINTER_TO_SIZE(g_tree_node_value(node));
        bool is_aside = is_set_aside(c->request, file, place);
        *(is_aside ? &c->counts->set_aside : &c->counts->opaque) += count;
        if (told[is_aside]++ >= MOST_PLACES)
            continue;
        GString *line = g_string_new(NULL);
        g_string_printf(line, "%s: %s%s%zu %s not read", file->path, place, *place ? ": " : "",
                        count, count == 1 ? "value was" : "values were");
        if (!is_aside) {
            g_autofree char *whole = g_strconcat(file->name, ":", place, NULL);
            g_autofree char *word = g_shell_quote(whole);
            g_string_append_printf(line,
                                   ", being encrypted, damaged, of no known encoding or past a "
                                   "limit; --set-aside %s goes on without that place",
                                   word);
        }
        g_ptr_array_add(is_aside ? aside : unread, g_string_free(line, FALSE));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(told); i++) {
        if (told[i] > MOST_PLACES)
            g_ptr_array_add(i ? aside : unread, g_strdup_printf("%s: %zu more such places",
                                                                file->path, told[i] - MOST_PLACES));
    }
}

static int compare_places(gconstpointer a, gconstpointer b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

bool mc_cover_file(const mc_store *store, const mc_file *file, const mc_cover_request *request,
                   mc_leaf_counts *counts, GPtrArray *unread, GPtrArray *aside, GError **error)
{
    g_auto(covering) c = covering_of(request, counts);
    c.leaves = mc_leaves_new(take_leaf, &c);
    c.readings = mc_readings_new(take_reading, &c);
    c.opaque = g_tree_new_full(compare_places, NULL, g_free, NULL);
    c.is_unknown = !store->importer;
    c.reports_damage = store->status == MC_STATUS_OK;
    mc_progress_step(0, "searching the values of %s", file->path);
    g_autoptr(GError) failure = NULL;
    if (!mc_units_each(file->location,
                       &(mc_unit_sink){.take = take_unit,
                                       .data = &c,
                                       .syntax = mc_tree_syntax_named(store->format),
                                       .wants_lines = true},
                       &failure) &&
        c.reports_damage)
        g_ptr_array_add(unread, g_strconcat(file->path, ": ", failure->message, NULL));
    mc_readings_finish(c.readings);
    tell_places(&c, file, unread, aside);
    return mc_progress_add(0, error);
}

void mc_cover_record(const mc_record *record, const mc_cover_request *request)
{
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    g_autoptr(mc_arena) arena = mc_arena_new();
    if (record->native.len)
        mc_list_match_leaves(request->matcher,
                             mc_native_open(record->store->importer, record, arena), MC_STR_NONE,
                             hits);
    for (guint i = 0; i < hits->len; i++)
        request->hit(g_array_index(hits, mc_hit, i), MC_STR(""), true, request->data);
}
