#include "importers/kit/entries.h"

#define SIGN "§"

static bool is_sign(mc_str line)
{
    return mc_str_is(mc_lines_chomp(line), SIGN);
}

bool mc_entries_are_parted(mc_str text)
{
    g_autoptr(mc_lines) lines = mc_str_find(text, MC_STR(SIGN)) ? mc_lines_of(text) : NULL;
    for (mc_str line; lines && mc_lines_next(lines, &line, NULL, NULL);)
        if (is_sign(line))
            return true;
    return false;
}

static void add_entry(GArray *entries, const char *start, const char *end)
{
    mc_str entry = mc_lines_chomp(mc_str_between(start, end));
    if (mc_str_trim(entry).len)
        g_array_append_val(entries, entry);
}

GArray *mc_entries_of(mc_str text)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(mc_str));
    g_autoptr(mc_lines) lines = mc_lines_of(text);
    const char *start = text.ptr;
    for (mc_str line; mc_lines_next(lines, &line, NULL, NULL);) {
        if (!is_sign(line))
            continue;
        add_entry(entries, start, line.ptr);
        start = mc_str_end(line);
    }
    add_entry(entries, start, mc_str_end(text));
    return entries;
}

typedef struct {
    GString *out;
    const char *newline;
    size_t written; /* entries */
} writing;

/* `separator` is the one that it had before it; empty for the usual one. */
static void put_entry(writing *w, mc_str separator, mc_str entry)
{
    if (w->written++ && separator.len)
        mc_str_append(w->out, separator);
    else if (w->written > 1)
        g_string_append_printf(w->out, "%s" SIGN "%s", w->newline, w->newline);
    mc_str_append(w->out, entry);
}

static size_t next_offset(const writing *w)
{
    return w->out->len + (w->written ? strlen(SIGN) + 2 * strlen(w->newline) : 0);
}

/* Puts in the insertions from `*next` on that lay no further than this; with `all`, every one. */
static void put_due(writing *w, const mc_edit *edits, size_t count, size_t *next, bool all)
{
    for (; *next < count; ++*next) {
        const mc_edit *edit = &edits[*next];
        if (edit->before)
            continue;
        if (!all && (uint64_t)edit->after->position > next_offset(w))
            return;
        put_entry(w, MC_STR(""), edit->after->native);
    }
}

bool mc_entries_edit(mc_textfile *file, const mc_edit *edits, size_t count, GError **error)
{
    mc_str text = file->text;
    g_autoptr(GArray) all = mc_entries_of(text);
    const mc_str *entries = (const mc_str *)(void *)all->data;
    g_autofree mc_lines_change *wanted = g_new0(mc_lines_change, count + 1);
    g_autofree const mc_lines_change **changes = g_new0(const mc_lines_change *, all->len + 1);
    for (size_t i = 0; i < count; i++)
        wanted[i] = mc_lines_change_of(&edits[i]);
    if (!mc_lines_match(file, all, wanted, count, changes, error))
        return false;

    /* A file without entries has one line ending more than it ended in, so as not to be empty. */
    mc_str lead = all->len ? mc_str_between(text.ptr, entries[0].ptr) : MC_STR("");
    mc_str tail = all->len ? mc_str_between(mc_str_end(entries[all->len - 1]), mc_str_end(text))
                           : mc_lines_chomp(text);
    if (!all->len && mc_str_has_prefix(tail, MC_STR(SIGN))) {
        lead = (mc_str){tail.ptr, MIN(tail.len, strlen(SIGN) + strlen(file->newline))};
        tail = mc_str_skip(tail, lead.len);
    }
    g_autoptr(GString) out = mc_str_append(g_string_new(NULL), lead);
    writing w = {out, file->newline, 0};
    size_t next = 0;
    for (guint i = 0; i < all->len; i++) {
        put_due(&w, edits, count, &next, false);
        mc_str entry = changes[i] ? changes[i]->after : entries[i];
        if (entry.ptr)
            put_entry(&w,
                      i ? mc_str_between(mc_str_end(entries[i - 1]), entries[i].ptr) : MC_STR(""),
                      entry);
    }
    /* The file's last line ending may have been a blank line of the entry that is now the last. */
    if (w.written && next < count && !edits[next].before &&
        (uint64_t)edits[next].after->position == next_offset(&w) + tail.len) {
        mc_str_append(out, tail);
        tail = MC_STR("");
    }
    put_due(&w, edits, count, &next, true);
    g_string_append(mc_str_append(out, tail), w.written ? "" : file->newline);
    mc_splice(file->splices, text, mc_str_of_string(out));
    return true;
}
