#include "importers/kit/text_store.h"

typedef struct {
    mc_textfile *file;
    const mc_str *spans;
    guint count;
    const mc_lines_change **changes; /* for each span, or NULL */
    GPtrArray *insertions;           /* by position */
    guint inserted;
    int64_t growth; /* of what lies before the place being looked at */
    bool was_unended;
} editing;

static int64_t offset_of(const editing *e, const char *place)
{
    return place - e->file->text.ptr;
}

static void free_array(void *array)
{
    g_array_unref(array);
}

bool mc_lines_are_mixed(mc_str text)
{
    if (!mc_str_find(text, MC_STR("\r\n")))
        return false;
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] == '\n' && (i == 0 || text.ptr[i - 1] != '\r'))
            return true;
    return false;
}

mc_record_flags mc_lines_ending_of(mc_str text, mc_str span)
{
    mc_str after = mc_str_between(mc_str_end(span), mc_str_end(text));
    bool is_crlf =
        after.len ? *after.ptr == '\r' : span.ptr - text.ptr >= 2 && span.ptr[-2] == '\r';
    return is_crlf ? MC_RECORD_ENDS_CRLF : MC_RECORD_ENDS_LF;
}

mc_lines_change mc_lines_change_of(const mc_edit *edit)
{
    mc_record_flags flags = mc_edit_subject(edit)->flags;
    return (mc_lines_change){.before = edit->before ? edit->before->native : MC_STR_NONE,
                             .after = edit->after ? edit->after->native : MC_STR_NONE,
                             .position = mc_edit_subject(edit)->position,
                             .newline = flags & MC_RECORD_ENDS_LF     ? "\n"
                                        : flags & MC_RECORD_ENDS_CRLF ? "\r\n"
                                                                      : NULL};
}

bool mc_lines_match(const mc_textfile *file, const GArray *all, const mc_lines_change *edits,
                    size_t count, const mc_lines_change **changes, GError **error)
{
    const mc_str *spans = (const mc_str *)(void *)all->data;
    g_autoptr(GHashTable) places = mc_str_table_new(free_array);
    for (size_t i = 0; i < count; i++) {
        if (edits[i].before.ptr)
            g_hash_table_insert(places, mc_str_key(edits[i].before),
                                g_array_new(FALSE, FALSE, sizeof(guint)));
    }
    for (guint i = all->len; i-- > 0;) {
        GArray *equal = g_hash_table_lookup(places, &spans[i]);
        if (equal)
            g_array_append_val(equal, i);
    }
    for (size_t i = 0; i < count; i++) {
        GArray *equal = edits[i].before.ptr ? g_hash_table_lookup(places, &edits[i].before) : NULL;
        if (!equal)
            continue;
        if (!equal->len)
            return mc_fail(error, MC_ERROR_CONFLICT, "a record is no longer in its file");
        /* They are kept last first, so edits in order find theirs at the end. */
        const guint *indexes = (const guint *)(void *)equal->data;
        guint best = equal->len - 1;
        while (best > 0 && spans[indexes[best - 1]].ptr - file->text.ptr <= edits[i].position)
            best--;
        changes[indexes[best]] = &edits[i];
        g_array_remove_index(equal, best);
    }
    return true;
}

static void change(editing *e, mc_str span, mc_str bytes)
{
    mc_splice(e->file->splices, span, bytes);
    e->growth += (int64_t)bytes.len - (int64_t)span.len;
}

static bool starts_line(const editing *e, const char *place)
{
    return place == e->file->text.ptr || place[-1] == '\n' ||
           (place[-1] == '\r' && (place == mc_str_end(e->file->text) || *place != '\n'));
}

static mc_str ending_at(const editing *e, const char *place)
{
    mc_str rest = mc_str_between(place, mc_str_end(e->file->text));
    size_t len = mc_str_has_prefix(rest, MC_STR("\r"));
    return (mc_str){place, len + mc_str_has_prefix(mc_str_skip(rest, len), MC_STR("\n"))};
}

static bool follows_blank_line(const editing *e, const char *place)
{
    mc_str before = mc_lines_chomp(mc_str_between(e->file->text.ptr, place));
    return starts_line(e, mc_str_end(before));
}

static void insert_at(editing *e, const char *place, const mc_lines_change *edit)
{
    const char *newline = edit->newline ?: e->file->newline;
    bool at_end = place == mc_str_end(e->file->text);
    int64_t here = offset_of(e, place) + e->growth;
    /* It was a last line with no ending, and took the ending before it when it went. */
    bool unended = at_end && here > 0 &&
                   (!starts_line(e, place) || edit->position == here + (int64_t)strlen(newline));
    bool is_bare = e->was_unended && !here; /* the first line of a file that has no last ending */
    bool moved = edit->parting || (edit->position != here && !unended);
    g_autoptr(GString) bytes = g_string_new(unended ? newline : "");
    /* The blank line before a last one that had no ending went with that. */
    if (unended && e->was_unended && edit->position == here + 2 * (int64_t)strlen(newline))
        g_string_append(bytes, newline);
    if (edit->apart && moved && !follows_blank_line(e, place))
        g_string_append(bytes, newline);
    g_string_append(mc_str_append(bytes, edit->after), unended || is_bare ? "" : newline);
    if (edit->apart && moved && !at_end && !ending_at(e, place).len)
        g_string_append(bytes, newline);
    change(e, (mc_str){place, 0}, mc_str_of_string(bytes));
}

/* Makes the insertions that belong in the gap from `start` to `end`, each at the start of a line.
 */
static void fill_gap(editing *e, const char *start, const char *end)
{
    bool last = end == mc_str_end(e->file->text);
    for (const char *place = start; e->inserted < e->insertions->len; e->inserted++) {
        const mc_lines_change *edit = e->insertions->pdata[e->inserted];
        int64_t wanted = edit->position < 0 ? INT64_MAX : edit->position - e->growth;
        if (wanted > offset_of(e, end) && !last)
            return;
        while (place < end && (offset_of(e, place) < wanted || !starts_line(e, place)))
            place++;
        if (!starts_line(e, place) && !last)
            return;
        insert_at(e, place, edit);
    }
}

/* Returns where the text goes on. */
static const char *remove_span(editing *e, guint index)
{
    mc_str span = e->spans[index], ending = ending_at(e, mc_str_end(span));
    bool parts = e->changes[index]->parting && !follows_blank_line(e, span.ptr) &&
                 !ending_at(e, mc_str_end(ending)).len &&
                 mc_str_end(ending) < mc_str_end(e->file->text);
    if (starts_line(e, span.ptr) && !parts)
        span.len += ending.len;
    change(e, span, MC_STR(""));
    return mc_str_end(span);
}

/* Where the last line has no ending and goes, the ending before it goes too. */
static void keep_unended(editing *e)
{
    const char *end = mc_str_end(e->file->text), *start = end;
    for (guint i = e->count; i-- > 0 && e->changes[i] && !e->changes[i]->after.ptr;) {
        if (mc_str_end(ending_at(e, mc_str_end(e->spans[i]))) != start)
            break;
        start = e->spans[i].ptr;
    }
    mc_str kept = mc_str_between(e->file->text.ptr, start);
    if (start < end && !starts_line(e, end) && !e->insertions->len && starts_line(e, start))
        change(e, mc_str_skip(kept, mc_lines_chomp(kept).len), MC_STR(""));
}

static int compare_positions(gconstpointer a, gconstpointer b)
{
    uint64_t x = (uint64_t)(*(const mc_lines_change *const *)a)->position;
    uint64_t y = (uint64_t)(*(const mc_lines_change *const *)b)->position;
    return MC_ORDER(x, y);
}

bool mc_lines_edit(mc_textfile *file, const GArray *spans, const mc_lines_change *edits,
                   size_t count, GError **error)
{
    g_autofree const mc_lines_change **changes = g_new0(const mc_lines_change *, spans->len + 1);
    g_autoptr(GPtrArray) insertions = g_ptr_array_new();
    editing e = {file, (const mc_str *)(void *)spans->data, spans->len, changes, insertions, 0, 0,
                 false};
    if (!mc_lines_match(file, spans, edits, count, changes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!edits[i].before.ptr)
            g_ptr_array_add(insertions, (void *)&edits[i]);
    }
    g_ptr_array_sort(insertions, compare_positions);

    const char *at = file->text.ptr, *end = mc_str_end(file->text);
    /* A file is never left empty. It keeps one line ending, and then a space if it ended in none.
     */
    g_autofree char *unended = g_strconcat(file->newline, " ", NULL);
    e.was_unended = mc_str_is(file->text, unended);
    if (insertions->len && (e.was_unended || mc_str_is(file->text, file->newline))) {
        change(&e, file->text, MC_STR(""));
        at = end;
    }
    for (guint i = 0; i < e.count; i++) {
        fill_gap(&e, at, e.spans[i].ptr);
        at = mc_str_end(e.spans[i]);
        if (changes[i] && changes[i]->after.ptr)
            change(&e, e.spans[i], changes[i]->after);
        else if (changes[i])
            at = remove_span(&e, i);
    }
    fill_gap(&e, at, end);
    keep_unended(&e);
    if (file->text.len && offset_of(&e, end) + e.growth == 0)
        change(&e, (mc_str){end, 0}, mc_str_of(starts_line(&e, end) ? file->newline : unended));
    return true;
}

bool mc_file_has_extension(const mc_file *file, const char *extensions)
{
    const char *dot = strrchr(file->name, '.');
    mc_str rest = mc_str_of(extensions), extension;
    while (dot && mc_str_next(&rest, ' ', &extension)) {
        if (strlen(dot + 1) == extension.len &&
            g_ascii_strncasecmp(dot + 1, extension.ptr, extension.len) == 0)
            return true;
    }
    return false;
}

bool mc_text_emit(mc_reader *reader, mc_record *record, const mc_value *payload, GError **error)
{
    mc_str text = record->text;
    if (!reader->store->warnings->len && !g_utf8_validate_len(text.ptr, text.len, NULL) &&
        !memchr(text.ptr, '\0', text.len) && !memchr(text.ptr, 0xed, text.len))
        mc_store_warn(reader->store, "some text is not UTF-8, and matches only the same bytes; "
                                     "save the file as UTF-8");
    return mc_reader_emit(reader, record, payload, error);
}

static bool remove_drafts_in(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (g_str_has_suffix(path, MC_DRAFT_SUFFIX) && !mc_file_remove(path, error))
            return false;
    }
    return names;
}

bool mc_text_reindex(mc_store *store, GError **error)
{
    /* A file that was about to be put back has left a draft and nothing else. */
    if (g_file_test(store->location, G_FILE_TEST_IS_DIR) &&
        !remove_drafts_in(store->location, error))
        return false;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        g_autofree char *real = realpath(file->location, NULL);
        g_autofree char *draft = g_strconcat(real ? real : file->location, MC_DRAFT_SUFFIX, NULL);
        if (g_file_test(draft, G_FILE_TEST_EXISTS) && !mc_file_remove(draft, error))
            return false;
    }
    return true;
}
