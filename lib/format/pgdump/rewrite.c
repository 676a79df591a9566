/* Writes an archive whose script has been spliced. */
#include "format/bytes.h"
#include "format/pgdump/toc.h"

#include <unistd.h>

enum { POST_DATA = 4 };

typedef struct {
    const mc_pg_archive *archive;
    const GArray *splices;
    guint next; /* the first splice that is still to be made */
    mc_draft *out;
    uint64_t copied, written; /* of the old archive, and of the new */
    GString *field;
} writer;

static bool emit(writer *w, mc_str bytes, GError **error)
{
    w->written += bytes.len;
    return mc_draft_write(w->out, bytes, error);
}

static bool copy_until(writer *w, uint64_t end, GError **error)
{
    mc_spliced copy = {.fd = w->archive->fd, .offset = w->copied, .end = end};
    w->copied = end;
    for (mc_str bytes; mc_spliced_next(&copy, &bytes, error);) {
        if (!bytes.len)
            return true;
        if (!emit(w, bytes, error))
            return false;
    }
    return false;
}

/* Puts `w->field` in the place of `old`. */
static bool replace(writer *w, mc_pg_span old, GError **error)
{
    bool done = copy_until(w, old.start, error) && emit(w, mc_str_of_string(w->field), error);
    w->copied = old.end;
    g_string_truncate(w->field, 0);
    return done;
}

static void add_int(const writer *w, int64_t number)
{
    mc_append_le(g_string_append_c(w->field, number < 0), (uint64_t)ABS(number),
                 w->archive->int_size);
}

static void add_string(const writer *w, mc_str text)
{
    add_int(w, text.ptr ? (int64_t)text.len : -1);
    mc_str_append(w->field, text);
}

static void add_place(const writer *w, char state, uint64_t offset)
{
    mc_append_le(g_string_append_c(w->field, state), offset, w->archive->offset_size);
}

/* False if no splice lies in that span of the script. */
static bool take_splices(writer *w, mc_pg_span span, mc_spliced *text)
{
    const mc_spliced_part *all = (const mc_spliced_part *)(void *)w->splices->data;
    guint first = w->next;
    while (w->next < w->splices->len && all[w->next].start >= span.start &&
           all[w->next].end <= span.end)
        w->next++;
    if (w->next == first)
        return false;
    *text = (mc_spliced){.fd = w->archive->script,
                         .offset = span.start,
                         .end = span.end,
                         .parts = all + first,
                         .count = w->next - first};
    return true;
}

static GString *read_whole(mc_spliced *text, GError **error)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    for (mc_str bytes; mc_spliced_next(text, &bytes, error); mc_str_append(whole, bytes)) {
        if (!bytes.len)
            return g_steal_pointer(&whole);
    }
    return NULL;
}

/* It depends on every trigger, so that a parallel restore too comes to it after those. */
static void add_ending(const writer *w, mc_str ending)
{
    const mc_pg_archive *archive = w->archive;
    int64_t last = 0;
    for (guint i = 0; i < archive->entries->len; i++)
        last = MAX(last, g_array_index(archive->entries, mc_pg_entry, i).id);
    add_int(w, last + 1);
    add_int(w, false);
    for (const char *const *text = (const char *[]){"0", "0", "memcase", "THAW", NULL}; *text;)
        add_string(w, mc_str_of(*text++));
    add_int(w, POST_DATA);
    add_string(w, ending);
    for (int unused = archive->version >= MC_PG_WITH_ACCESS_METHOD ? 5 : 4; unused--;)
        add_string(w, archive->version >= MC_PG_WITH_ACCESS_METHOD ? MC_STR_NONE : MC_STR(""));
    if (archive->version >= MC_PG_WITH_RELKIND)
        add_int(w, 0);
    add_string(w, MC_STR(""));
    add_string(w, MC_STR("false"));
    for (guint i = 0; i < archive->entries->len; i++) {
        const mc_pg_entry *entry = &g_array_index(archive->entries, mc_pg_entry, i);
        g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, entry->id);
        if (mc_str_is(entry->kind, "TRIGGER"))
            add_string(w, mc_str_of(id));
    }
    add_string(w, MC_STR_NONE);
    if (archive->folder)
        add_string(w, MC_STR(""));
    else
        add_place(w, MC_PG_NO_DATA, 0);
}

/* `fields` gets where each entry now says where its data is. */
static bool write_toc(writer *w, mc_str ending, uint64_t *fields, GError **error)
{
    const mc_pg_archive *archive = w->archive;
    add_int(w, (int64_t)archive->entries->len + (ending.len > 0));
    if (!replace(w, archive->count_at, error))
        return false;
    for (guint i = 0; i < archive->entries->len; i++) {
        const mc_pg_entry *entry = &g_array_index(archive->entries, mc_pg_entry, i);
        mc_spliced text;
        if (take_splices(w, entry->script, &text)) {
            g_autoptr(GString) definition = read_whole(&text, error);
            if (!definition)
                return false;
            add_string(w, mc_str_of_string(definition));
            if (!replace(w, entry->definition_at, error))
                return false;
        }
        fields[i] = w->written + entry->data_at.start - w->copied;
    }
    if (ending.len)
        add_ending(w, ending);
    return replace(w, (mc_pg_span){archive->toc_end, archive->toc_end}, error);
}

static bool pull_text(mc_str *bytes, void *text, GError **error)
{
    return mc_spliced_next(text, bytes, error);
}

static bool pull_once(mc_str *bytes, void *rest, GError **error G_GNUC_UNUSED)
{
    *bytes = *(mc_str *)rest;
    *(mc_str *)rest = MC_STR("");
    return true;
}

/* The script has a large object's bytes as literals in hex. */
static void unhex_literals(GString *script)
{
    const mc_str opening = MC_STR("\\x");
    size_t len = 0;
    mc_str rest = mc_str_of_string(script), hex;
    for (const char *found; (found = mc_str_find(rest, opening)); len += hex.len / 2) {
        rest = mc_str_between(found + opening.len, mc_str_end(rest));
        hex = MC_STR("");
        mc_str_next(&rest, '\'', &hex);
        mc_unhex(hex, script->str + len, hex.len / 2);
    }
    g_string_truncate(script, len);
}

static bool encode(const mc_pg_stream *stream, mc_spliced *text, mc_pg_pipe pipe, GError **error)
{
    pipe.pull = pull_text;
    pipe.from = text;
    if (!stream->is_object)
        return mc_pg_encode(stream->method, &pipe, error);
    g_autoptr(GString) object = read_whole(text, error);
    if (!object)
        return false;
    unhex_literals(object);
    mc_str rest = mc_str_of_string(object);
    pipe.pull = pull_once;
    pipe.from = &rest;
    return mc_pg_encode(stream->method, &pipe, error);
}

static bool push_to_draft(mc_str bytes, void *draft, GError **error)
{
    return mc_draft_write(draft, bytes, error);
}

static bool write_part(const writer *w, const mc_pg_stream *stream, mc_spliced *text,
                       GError **error)
{
    g_autofree char *path = g_build_filename(w->archive->folder, stream->file, NULL);
    g_autoptr(mc_draft) draft = mc_draft_new(path, error);
    return draft && encode(stream, text, (mc_pg_pipe){.push = push_to_draft, .to = draft}, error) &&
           mc_draft_commit(draft, NULL, error);
}

static bool push_chunk(mc_str bytes, void *data, GError **error)
{
    writer *w = data;
    add_string(w, bytes);
    return replace(w, (mc_pg_span){w->copied, w->copied}, error);
}

static bool write_chunks(writer *w, const mc_pg_stream *stream, mc_spliced *text, GError **error)
{
    if (!copy_until(w, stream->chunks.start, error) ||
        !encode(stream, text, (mc_pg_pipe){.push = push_chunk, .to = w}, error))
        return false;
    add_int(w, 0);
    return replace(w, stream->chunks, error);
}

/* Says where the block of `entry` now starts. All streams before it have been written. */
static bool place_block(writer *w, const mc_pg_entry *entry, uint64_t field, GError **error)
{
    add_place(w, MC_PG_PLACED, w->written + entry->block - w->copied);
    bool done =
        pwrite(w->out->fd, w->field->str, w->field->len, (off_t)field) == (ssize_t)w->field->len;
    g_string_truncate(w->field, 0);
    return done || mc_fail_errno(error, "cannot write %s", w->out->named);
}

static int compare_blocks(gconstpointer a, gconstpointer b)
{
    return MC_ORDER((*(const mc_pg_entry *const *)a)->block,
                    (*(const mc_pg_entry *const *)b)->block);
}

/* Writes the streams from `*next` on that start before `end` in the archive. */
static bool write_streams(writer *w, guint *next, uint64_t end, GError **error)
{
    for (const GArray *streams = w->archive->streams; *next < streams->len; ++*next) {
        const mc_pg_stream *stream = &g_array_index(streams, mc_pg_stream, *next);
        mc_spliced text;
        if (stream->chunks.start >= end)
            break;
        if (take_splices(w, stream->script, &text) &&
            !(stream->file ? write_part(w, stream, &text, error)
                           : write_chunks(w, stream, &text, error)))
            return false;
    }
    return true;
}

static bool write_data(writer *w, const uint64_t *fields, GError **error)
{
    const mc_pg_entry *entries = (const mc_pg_entry *)(void *)w->archive->entries->data;
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    for (guint i = 0; i < w->archive->entries->len; i++) {
        if (entries[i].block)
            g_ptr_array_add(blocks, (void *)&entries[i]);
    }
    g_ptr_array_sort(blocks, compare_blocks);
    guint next = 0;
    for (guint i = 0; i < blocks->len; i++) {
        const mc_pg_entry *entry = blocks->pdata[i];
        if (!write_streams(w, &next, entry->block, error) ||
            !place_block(w, entry, fields[entry - entries], error))
            return false;
    }
    return write_streams(w, &next, UINT64_MAX, error) && copy_until(w, w->archive->size, error);
}

bool mc_pg_archive_rewrite(const mc_pg_archive *archive, const GArray *splices, mc_str ending,
                           mc_draft *out, GError **error)
{
    g_autoptr(GString) field = g_string_new(NULL);
    g_autofree uint64_t *fields = g_new(uint64_t, archive->entries->len);
    writer w = {.archive = archive, .splices = splices, .out = out, .field = field};
    return write_toc(&w, ending, fields, error) && write_data(&w, fields, error) &&
           (w.next == splices->len ||
            mc_fail(error, MC_ERROR_CORRUPT, "a statement runs past its entry in the archive"));
}
