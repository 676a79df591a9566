#include "recover/cut.h"
#include "archive/list/leaf_match.h"
#include "archive/list/passage.h"
#include "recover/rewording.h"
#include "store/leaves/layer.h"
#include "store/leaves/native.h"
#include "store/names.h"
#include "store/outlined.h"
#include "store/prose.h"
#include "store/rewrite.h"
#include "store/store.h"
#include "text/sentences.h"

/* A line may have this much markup around its text. With more, it holds other things too. */
enum { MOST_AROUND = 120 };

static mc_str after(mc_str text, mc_str part)
{
    return mc_str_between(mc_str_end(part), mc_str_end(text));
}

mc_str mc_cut_listed_sentence(const mc_list_matcher *matcher, const mc_record *record, mc_str text)
{
    mc_record alone = *record;
    alone.whole = NULL;
    while (mc_list_matcher_has_short(matcher) && mc_sentence_next(&text, &alone.text)) {
        if (mc_list_match(matcher, &alone, NULL).kind == MC_HIT_EXACT)
            return alone.text;
    }
    return MC_STR_NONE;
}

static GArray *hits_in(const mc_list_matcher *matcher, const mc_value *value)
{
    GArray *hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    mc_list_match_leaves(matcher, value, MC_STR_NONE, hits);
    return hits;
}

bool mc_cut_is_banned(const mc_value *string, mc_str tenant, const void *matcher)
{
    if (mc_list_match_owner(matcher, &(mc_record){.tenant = tenant, .owner = string->text}).entry)
        return true;
    g_autoptr(GArray) hits = hits_in(matcher, string);
    for (guint i = 0; i < hits->len; i++) {
        if (g_array_index(hits, mc_hit, i).kind == MC_HIT_VALUE)
            return true;
    }
    return false;
}

void mc_passages_add_banned(mc_passages *passages, const mc_list_matcher *matcher,
                            const mc_record *record)
{
    /* A sentence of unknown structure may have keys and quotes in it. */
    if (!mc_list_matcher_has_values(matcher) || !record->native.len ||
        (record->is_lines && !mc_outlined_count(record)))
        return;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) hits =
        hits_in(matcher, mc_native_open(record->store->importer, record, arena));
    for (guint i = 0; i < hits->len; i++) {
        mc_hit hit = g_array_index(hits, mc_hit, i);
        if (hit.kind == MC_HIT_VALUE && mc_list_matcher_covering(matcher, hit.entry, record))
            mc_passages_add_value(passages, matcher, hit.entry);
    }
}

void mc_passages_add_listed(mc_passages *passages, const mc_list_matcher *matcher,
                            const mc_record *record)
{
    /* A product may keep a text where no record shows it. */
    const mc_str texts[] = {record->text, record->other_text, record->native};
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(texts) - any; i++) {
        for (mc_str rest = texts[i], found; (found = mc_list_passage(matcher, record, rest)).len;
             rest = after(rest, found), any = true)
            mc_passages_add(passages, found);
    }
    for (mc_str rest = record->text, found;
         (found = mc_cut_listed_sentence(matcher, record, rest)).len; rest = after(rest, found))
        mc_passages_add(passages, found);
}

/* NULL if nothing is cut. */
static GString *rest_of(const mc_passages *passages, mc_str line)
{
    return mc_excise(passages, line, false)
               ?: mc_passages_has(passages, line) ? g_string_new(NULL)
                                                  : NULL;
}

mc_str mc_cut_line_beside(const mc_passages *passages, const mc_record *record)
{
    for (mc_str rest = record->other_text, line; rest.len && mc_str_next(&rest, '\n', &line);) {
        g_autoptr(GString) left = rest_of(passages, line);
        if (left)
            return line;
    }
    /* A passage may have several lines. */
    g_autoptr(GString) left = record->other_text.len ? rest_of(passages, record->other_text) : NULL;
    return left ? record->other_text : MC_STR_NONE;
}

typedef struct {
    const mc_passages *passages;
    bool whole_strings;
} cutting;

static mc_str cut_string(mc_str text, mc_arena *arena, void *data)
{
    const cutting *c = data;
    g_autoptr(GString) rest = rest_of(c->passages, text);
    if (!rest)
        return MC_STR_NONE;
    return c->whole_strings ? MC_STR("") : mc_arena_copy(arena, mc_str_of_string(rest));
}

/* Unknown if nothing is cut. */
static mc_str cut_within(cutting how, mc_str text, mc_arena *arena)
{
    mc_rewriter rewriter = {.change = cut_string, .data = &how};
    mc_rewritten new = mc_rewrite(&rewriter, mc_value_new_string(arena, text), arena);
    return rewriter.refused ? MC_STR_NONE : new.is_empty ? MC_STR("") : new.bytes;
}

GString *mc_cut_text(const mc_passages *passages, mc_str text, bool loosely)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_layer layer;
    mc_str rest = mc_layer_open(text, 0, arena, &layer)
                      ? cut_within((cutting){.passages = passages}, text, arena)
                      : MC_STR_NONE;
    return rest.ptr ? mc_str_append(g_string_new(NULL), rest) : mc_excise(passages, text, loosely);
}

/* What a read will make of a text that may be joined from several strings, nearly enough to show
 * it. A repair is proved by native bytes. */
static mc_str foresee(cutting how, mc_str joined, mc_arena *arena)
{
    g_autoptr(GString) left = g_string_new(NULL);
    for (mc_str line; joined.len && mc_str_next(&joined, '\n', &line);) {
        mc_str cut = cut_within(how, line, arena);
        if (!cut.ptr || cut.len)
            mc_str_append(left->len ? g_string_append_c(left, '\n') : left, cut.ptr ? cut : line);
    }
    mc_str text = mc_arena_copy(arena, mc_str_of_string(left)), cut = cut_within(how, text, arena);
    return cut.ptr ? cut : text;
}

/* An answer that was given to poison is not one to what is left of its prompt. */
static bool is_cached(const mc_record *record)
{
    return record->store->role == MC_ROLE_CACHE || mc_name_role(record->container) == MC_ROLE_CACHE;
}

static mc_record *cut_all_strings(mc_record record, cutting how, mc_str text, GError **error)
{
    record.rewriter = &(mc_rewriter){.change = cut_string, .data = &how};
    g_autoptr(mc_record) cut = mc_record_reworded(&record, text, MC_STR_NONE, error);
    if (cut && mc_str_equal(cut->native, record.native))
        mc_fail(
            error, MC_ERROR_UNSUPPORTED,
            "the poison cannot be cut out of %s, in %.*s: only the text of a record can be changed "
            "in place. Edit it by hand, or leave out --excise to quarantine the whole record",
            MC_RECORD_REF(&record), MC_STR_ARG(record.path));
    return *error ? NULL : g_steal_pointer(&cut);
}

static mc_str cut_value(mc_str text, mc_arena *arena, void *data)
{
    return cut_within(*(const cutting *)data, text, arena);
}

/* Cuts within the values of YAML, TOML, XML or front matter. False if that cuts nothing; otherwise
 * `*cut` is what is left of the record, or NULL if it should go. */
static bool cut_values(const mc_record *record, const mc_passages *passages, mc_record **cut)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    mc_record about = *record;
    about.rewriter = &(mc_rewriter){.change = cut_value, .data = &(cutting){.passages = passages}};
    mc_outlined new = mc_outlined_rewrite(record, about.rewriter, arena);
    *cut = new.text.len ? mc_record_reworded(&about, new.text, MC_STR_NONE, NULL) : NULL;
    return new.native.ptr;
}

mc_record *mc_cut_members(const mc_record *record, const mc_passages *passages, bool whole_strings,
                          GError **error)
{
    mc_record *left;
    if (!record->is_loose && cut_values(record, passages, &left))
        return left;
    g_autoptr(mc_arena) arena = mc_arena_new();
    cutting how = {passages, whole_strings};
    mc_str text = foresee(how, record->text, arena),
           beside = foresee(how, record->other_text, arena);
    bool lives_on =
        record->has_own_data || (record->is_loose && record->text_is_guessed && beside.len);
    bool is_beside = mc_cut_line_beside(passages, record).len;
    if ((!text.len && !lives_on) || (is_beside && is_cached(record)))
        return NULL;
    mc_record about = *record;
    about.other_text = beside.len ? beside : MC_STR_NONE;
    if (record->is_loose)
        return cut_all_strings(about, how, text, error);
    if (record->is_lines)
        return mc_record_reworded(record, mc_str_trim(text), MC_STR_NONE, error);
    /* A product may keep more of its text, such as a hash, which only its importer can mend. */
    g_autoptr(GString) rest = mc_cut_text(passages, record->text, false);
    g_autoptr(mc_record) cut =
        rest ? mc_record_reworded(&about, mc_str_of_string(rest), MC_STR_NONE, error)
             : mc_record_copy(&about);
    if (cut && (is_beside || !rest))
        return cut_all_strings(*cut, how, cut->text, error);
    return g_steal_pointer(&cut);
}

/* Whether it has words of its own, or a key, tag or quote that the lines around it may need. */
static bool says_more(mc_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        bool is_key =
            text.ptr[i] == ':' && (i + 1 == text.len || !g_ascii_isdigit(text.ptr[i + 1]));
        if (is_key || (text.ptr[i] && strchr("=<>\"';{}", text.ptr[i])))
            return true;
    }
    return mc_is_prose(text);
}

/* What goes with a passage: its lines, unless they hold other things too. */
static mc_str going_with(mc_str text, mc_str part)
{
    const char *start = memrchr(text.ptr, '\n', (size_t)(part.ptr - text.ptr));
    const char *end = memchr(mc_str_end(part), '\n', after(text, part).len);
    mc_str lines = mc_str_between(start ? start + 1 : text.ptr, end ? end + 1 : mc_str_end(text));
    mc_str before = mc_str_between(lines.ptr, part.ptr), rest = after(lines, part);
    if (lines.len - part.len <= MOST_AROUND && !says_more(before) && !says_more(rest))
        return lines;
    part.len += rest.len && *rest.ptr && strchr(".!?", *rest.ptr);
    part.len +=
        mc_str_has_prefix(after(lines, part), MC_STR(" ")) && (!before.len || part.ptr[-1] == ' ');
    return part;
}

static mc_record *cut_lines(const mc_record *record, const mc_list_matcher *matcher)
{
    if (!record->is_lines)
        return NULL;
    g_autoptr(GString) left = g_string_new(NULL);
    mc_str rest = record->text;
    for (mc_str found; (found = mc_list_passage(matcher, record, rest)).len;) {
        mc_str going = going_with(rest, found);
        mc_str_append(left, mc_str_between(rest.ptr, going.ptr));
        rest = after(rest, going);
    }
    mc_str text = mc_str_trim(mc_str_of_string(mc_str_append(left, rest)));
    return text.len && rest.len < record->text.len
               ? mc_record_reworded(record, text, MC_STR_NONE, NULL)
               : NULL;
}

mc_record *mc_cut_lines(const mc_record *record, const mc_list_matcher *matcher)
{
    /* Of front matter, a value that is a record to itself goes whole. */
    if (record->is_paired || mc_outlined_count(record) < (record->is_lines ? 1U : 2U))
        return cut_lines(record, matcher);
    g_autoptr(mc_passages) passages = mc_passages_new();
    mc_passages_add_listed(passages, matcher, record);
    mc_passages_add_banned(passages, matcher, record);
    g_autoptr(mc_record) cut = NULL;
    if (!cut_values(record, passages, &cut))
        return cut_lines(record, matcher);
    /* A comment may hold a passage too. */
    return cut ? cut_lines(cut, matcher) ?: g_steal_pointer(&cut) : NULL;
}

bool mc_cut_needs_notice(const mc_record *record, const mc_passages *passages)
{
    if (!record->is_paired)
        return false;
    g_autoptr(GString) beside =
        record->other_text.len ? mc_excise(passages, record->other_text, false) : NULL;
    bool is_json = record->text.len && strchr("[{", record->text.ptr[0]);
    if (beside || (is_json && !mc_str_is(record->source, "tool")))
        return true;
    /* Nor can it from a text that was joined from several results. */
    g_autoptr(GString) rest = mc_cut_text(passages, record->text, false);
    g_autoptr(mc_record) cut =
        rest ? mc_record_reworded(record, mc_str_of_string(rest), MC_STR_NONE, NULL) : NULL;
    return rest && !cut;
}

bool mc_has_many_lines(const mc_record *record)
{
    return record->is_lines && !record->where.len && mc_str_find(record->text, MC_STR("\n"));
}
