#include "recover/cut.h"
#include "archive/list/passage.h"
#include "recover/rewording.h"

/* A line may have this much markup around its text. With more, it holds other things too. */
enum { MOST_AROUND = 120 };

static mc_str after(mc_str text, mc_str part)
{
    return mc_str_between(mc_str_end(part), mc_str_end(text));
}

void mc_passages_add_listed(mc_passages *passages, const mc_list_matcher *matcher,
                            const mc_record *record)
{
    const mc_str texts[] = {record->text, record->other_text};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        for (mc_str rest = texts[i], found; (found = mc_list_passage(matcher, record, rest)).len;
             rest = after(rest, found))
            mc_passages_add(passages, found);
    }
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
    return MC_STR_NONE;
}

/* Changes the string `from` of `*record`, which need not be its text. */
static bool change_string(mc_record **record, mc_str from, mc_str to)
{
    mc_record about = **record;
    about.text = from;
    mc_record *changed = mc_record_reworded(&about, to, MC_STR_NONE, NULL);
    if (!changed)
        return false;
    mc_record_free(*record);
    *record = changed;
    return true;
}

mc_record *mc_cut_members(const mc_record *record, mc_str text, const mc_passages *passages)
{
    if (!record->is_loose || record->is_paired || (!text.len && !record->text_is_guessed))
        return NULL;
    g_autoptr(mc_record) cut = mc_record_copy(record);
    g_autoptr(GString) beside = g_string_new(NULL);
    for (mc_str rest = record->other_text, line; rest.len && mc_str_next(&rest, '\n', &line);) {
        g_autoptr(GString) left = rest_of(passages, line);
        mc_str kept = left ? mc_str_of_string(left) : line;
        if (left && !change_string(&cut, line, kept))
            return NULL;
        if (kept.len)
            mc_str_append(beside->len ? g_string_append_c(beside, '\n') : beside, kept);
    }
    if ((!text.len && !beside->len) ||
        (!mc_str_equal(text, record->text) && !change_string(&cut, record->text, text)))
        return NULL;
    mc_record result = *cut;
    result.text = text;
    result.other_text = beside->len ? mc_str_of_string(beside) : MC_STR_NONE;
    return mc_record_copy(&result);
}

static mc_str lines_around(mc_str text, mc_str part)
{
    const char *start = memrchr(text.ptr, '\n', (size_t)(part.ptr - text.ptr));
    const char *end = memchr(mc_str_end(part), '\n', after(text, part).len);
    mc_str lines = mc_str_between(start ? start + 1 : text.ptr, end ? end + 1 : mc_str_end(text));
    return lines.len - part.len > MOST_AROUND ? part : lines;
}

mc_record *mc_cut_lines(const mc_record *record, const mc_list_matcher *matcher)
{
    if (!record->is_lines)
        return NULL;
    g_autoptr(GString) left = g_string_new(NULL);
    mc_str rest = record->text;
    for (mc_str found; (found = mc_list_passage(matcher, record, rest)).len;) {
        mc_str going = lines_around(rest, found);
        mc_str_append(left, mc_str_between(rest.ptr, going.ptr));
        rest = after(rest, going);
    }
    mc_str text = mc_str_trim(mc_str_of_string(mc_str_append(left, rest)));
    return text.len && rest.len < record->text.len
               ? mc_record_reworded(record, text, MC_STR_NONE, NULL)
               : NULL;
}
