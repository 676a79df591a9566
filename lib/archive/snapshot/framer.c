/* Recording frames. Once a store's records have their lines, each text file is read again, and what
 * lies between those records is cut into gaps and texts. Both are cut by their content, so that an
 * edit changes few lines. */
#include "archive/snapshot/frame.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/limits.h"
#include "format/json_out.h"
#include "format/textfile.h"
#include "store/importer.h"

enum {
    MOST_GAP = 64,
    /* A long text is cut where a rolling hash says, about every 2 KB, at the end of a line. */
    LEAST_TEXT = 512,
    CUT_MASK = 0x7ff,
    MOST_TEXT = 16 * 1024,
    RUNS_IN_LAYOUT = 128, /* on average */
    WINDOW = 256 * 1024,
};

/* Where a record says that it lies. */
typedef struct {
    uint64_t offset;
    uint32_t len, hash;
    uint32_t line, head, tail;
} slot;

typedef struct {
    GArray *slots;
    bool unparted, holds_erased; /* it has a record, or an erased one, that is in no slot */
    const char *encoding;
    GArray *layouts; /* their lines; NULL until it is framed */
} noted_file;

struct mc_framer {
    mc_store *store;
    mc_recorder *recorder;
    GHashTable *files; /* name -> noted_file */
    bool unparted;
};

static void free_noted(void *data)
{
    noted_file *noted = data;
    g_array_unref(noted->slots);
    g_clear_pointer(&noted->layouts, g_array_unref);
    g_free(noted);
}

mc_framer *mc_framer_new(mc_store *store, mc_recorder *recorder)
{
    if (!store->importer || !store->importer->replaces_file)
        return NULL;
    mc_framer *framer = g_new(mc_framer, 1);
    *framer = (mc_framer){store, recorder, mc_str_table_new(free_noted), false};
    return framer;
}

void mc_framer_free(mc_framer *framer)
{
    if (framer)
        g_hash_table_unref(framer->files);
    g_free(framer);
}

static noted_file *noted_as(mc_framer *framer, mc_str name)
{
    noted_file *noted = g_hash_table_lookup(framer->files, &name);
    if (!noted) {
        g_hash_table_insert(framer->files, mc_str_key(name), noted = g_new0(noted_file, 1));
        noted->slots = g_array_new(FALSE, FALSE, sizeof(slot));
    }
    return noted;
}

void mc_framer_add(mc_framer *framer, const mc_record *record, uint32_t line)
{
    noted_file *noted = noted_as(framer, record->file);
    mc_extent extent = record->extent;
    if (!extent.len || (size_t)extent.skip + extent.len > record->native.len) {
        noted->unparted = true;
        noted->holds_erased |= line == MC_FRAME_HOLE;
        return;
    }
    slot found = {.offset = extent.offset,
                  .len = extent.len,
                  .hash = (uint32_t)mc_hash((mc_str){record->native.ptr + extent.skip, extent.len}),
                  .line = line,
                  .head = extent.skip,
                  .tail = (uint32_t)record->native.len - extent.skip - extent.len};
    g_array_append_val(noted->slots, found);
}

/* A file as UTF-8, with any byte-order mark, seen through a window. */
typedef struct {
    mc_fd fd;
    GString *window;
    uint64_t start, size, mark;
    const char *encoding;
} source;

static void clear_source(source *from)
{
    mc_fd_close(from->fd);
    g_string_free(from->window, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source, clear_source)

/* Lent until the next call. It is short if the file is. */
static mc_str bytes_at(source *from, uint64_t offset, uint64_t len)
{
    len = offset < from->size ? MIN(len, from->size - offset) : 0;
    if (len && (offset < from->start || offset + len > from->start + from->window->len)) {
        g_string_set_size(from->window, MAX(len, WINDOW));
        ssize_t got = mc_read_at(from->fd, from->window->str, from->window->len, offset);
        g_string_truncate(from->window, (size_t)MAX(got, 0));
        from->start = offset;
    }
    return len ? (mc_str){from->window->str + (offset - from->start),
                          MIN(len, from->window->len - (offset - from->start))}
               : MC_STR("");
}

static source open_source(const mc_file *file)
{
    struct stat info = {0};
    source from = {.fd = mc_file_open(file->location, &info, NULL), .window = g_string_new(NULL)};
    from.size = (uint64_t)info.st_size;
    const char *encoding = mc_text_encoding(bytes_at(&from, 0, 2));
    mc_str all = encoding ? bytes_at(&from, 0, from.size) : MC_STR("");
    gsize len;
    g_autofree char *text =
        encoding ? g_convert(all.ptr, (gssize)all.len, "UTF-8", encoding, NULL, &len, NULL) : NULL;
    if (text) {
        mc_str_append(g_string_truncate(from.window, 0), (mc_str){text, len});
        from.size = len;
        from.encoding = encoding;
    }
    from.mark = mc_str_is(bytes_at(&from, 0, 3), "\xef\xbb\xbf") ? 3 : 0;
    return from;
}

static int compare_slots(gconstpointer a, gconstpointer b)
{
    return MC_ORDER(((const slot *)a)->offset, ((const slot *)b)->offset);
}

/* Keeps the slots that do hold their records, and that lie within no other. */
static void check_slots(noted_file *noted, source *from)
{
    slot *slots = (slot *)(void *)noted->slots->data;
    for (guint i = 1; i < noted->slots->len; i++) {
        if (slots[i].offset < slots[i - 1].offset) {
            g_array_sort(noted->slots, compare_slots);
            break;
        }
    }
    guint kept = 0;
    uint64_t end = 0;
    for (guint i = 0; i < noted->slots->len; i++) {
        slot one = slots[i];
        one.offset += from->mark;
        if (one.offset >= end &&
            (uint32_t)mc_hash(bytes_at(from, one.offset, one.len)) == one.hash) {
            slots[kept++] = one;
            end = one.offset + one.len;
        } else {
            noted->unparted = true;
            noted->holds_erased |= one.line == MC_FRAME_HOLE;
        }
    }
    g_array_set_size(noted->slots, kept);
}

typedef struct {
    mc_framer *framer;
    const mc_file *file;
    noted_file *noted;
    mc_arena *arena;
    GHashTable *texts; /* key -> line + 1 */
    GString *gap;      /* of the next step */
    GString *layout;   /* an open JSON array of runs */
    uint32_t first;    /* the line with which it starts */
    mc_tally *firsts;
    struct {
        GString *gap;
        uint32_t line, count, head, tail;
    } run;
} framing;

static bool record_line(framing *f, mc_str container, mc_str key, mc_str text, uint32_t *line,
                        GError **error)
{
    mc_record record = mc_record_blank(f->framer->store);
    record.state = MC_STATE_FRAME;
    record.container = container;
    record.file = mc_str_of(f->file->name);
    record.id = record.key = mc_arena_join(f->arena, record.file, '#', key);
    record.text = text;
    if (f->framer->unparted && mc_str_is(container, MC_FRAME_TEXT))
        record.flags = MC_RECORD_UNPARTED;
    return mc_recorder_add(f->framer->recorder, &record, line, error);
}

/* A layout is named for its first line, so that it changes in its place. */
static bool end_layout(framing *f, GError **error)
{
    uint32_t line;
    mc_json_end_array(f->layout);
    mc_str key = mc_arena_printf(f->arena, "%u.%u", f->first, mc_tally_add(f->firsts, f->first));
    if (!record_line(f, MC_STR(MC_FRAME_LAYOUT), key, mc_str_of_string(f->layout), &line, error))
        return false;
    g_array_append_val(f->noted->layouts, line);
    g_string_assign(f->layout, "[");
    f->first = f->run.line;
    return true;
}

static bool end_run(framing *f, GError **error)
{
    mc_json_begin_array(f->layout, NULL);
    mc_json_put_str(f->layout, NULL, mc_str_of_string(f->run.gap));
    const uint32_t numbers[] = {f->run.line, f->run.count, f->run.head, f->run.tail};
    for (size_t i = 0; i < (f->run.head || f->run.tail ? G_N_ELEMENTS(numbers) : 2); i++)
        mc_json_put_int(f->layout, NULL, numbers[i]);
    mc_json_end_array(f->layout);
    bool cut = f->run.line == MC_FRAME_END ||
               (f->run.line + 1) * 2654435761u < UINT32_MAX / RUNS_IN_LAYOUT;
    return !cut || end_layout(f, error);
}

static bool add_step(framing *f, uint32_t line, uint32_t head, uint32_t tail, GError **error)
{
    bool runs_on = f->run.count && line < MC_FRAME_HOLE && line == f->run.line + f->run.count &&
                   head == f->run.head && tail == f->run.tail && g_string_equal(f->gap, f->run.gap);
    if (!runs_on) {
        if (f->run.count && !end_run(f, error))
            return false;
        g_string_assign(f->run.gap, f->gap->str);
        f->run.line = line;
        f->run.count = 0;
        f->run.head = head;
        f->run.tail = tail;
    }
    f->run.count++;
    g_string_truncate(f->gap, 0);
    return true;
}

static bool add_text(framing *f, mc_str text, GError **error)
{
    mc_arena_reset(f->arena);
    mc_str key = mc_content_key(text, f->arena);
    uint32_t line = GPOINTER_TO_UINT(g_hash_table_lookup(f->texts, &key)) - 1;
    if (line == UINT32_MAX) {
        if (!record_line(f, MC_STR(MC_FRAME_TEXT), key, text, &line, error))
            return false;
        g_hash_table_insert(f->texts, mc_str_key(key), GUINT_TO_POINTER(line + 1));
    }
    return add_step(f, line, 0, 0, error);
}

/* How many bytes at the start of `text` are one character that says nothing. */
static size_t filler_at(mc_str text)
{
    if (text.len && *text.ptr && (g_ascii_isspace(*text.ptr) || strchr(",[]{}", *text.ptr)))
        return 1;
    return mc_str_has_prefix(text, MC_STR("§"))              ? strlen("§")
           : mc_str_has_prefix(text, MC_STR("\xef\xbb\xbf")) ? 3
                                                             : 0;
}

/* A short text ends at a blank line, so that a heading stands by itself. */
static mc_str first_text(mc_str rest, bool unparted)
{
    uint64_t hash = 0;
    bool due = false;
    size_t len = 0;
    for (; len < rest.len; len++) {
        uint8_t c = (uint8_t)rest.ptr[len];
        bool blank = c == '\n' && !unparted && len + 1 < rest.len &&
                     (rest.ptr[len + 1] == '\n' || rest.ptr[len + 1] == '\r');
        if (len && (blank || (due && (c == '\n' || c == ',')) ||
                    (len >= MOST_TEXT && (c & 0xc0) != 0x80) || len >= 2 * MOST_TEXT))
            break;
        hash = (hash << 1) + (c + 1) * UINT64_C(0x9e3779b97f4a7c15);
        due |= len >= LEAST_TEXT && !(hash >> 40 & CUT_MASK);
    }
    size_t kept = len;
    while (kept > 1 && len - kept < MOST_GAP && g_ascii_isspace(rest.ptr[kept - 1]))
        kept--;
    return (mc_str){rest.ptr, kept};
}

static bool add_between(framing *f, mc_str rest, GError **error)
{
    while (rest.len) {
        size_t filler = f->gap->len < MOST_GAP ? filler_at(rest) : 0;
        mc_str part = filler ? (mc_str){rest.ptr, filler} : first_text(rest, f->framer->unparted);
        if (filler)
            mc_str_append(f->gap, part);
        else if (!add_text(f, part, error))
            return false;
        rest = mc_str_skip(rest, part.len);
    }
    return true;
}

static bool frame_file(mc_framer *framer, const mc_file *file, GError **error)
{
    g_auto(source) from = open_source(file);
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GHashTable) texts = mc_str_table_new(NULL);
    g_autoptr(mc_tally) firsts = mc_tally_new();
    g_autoptr(GString) gap = g_string_new(NULL), run_gap = g_string_new(NULL),
                       layout = g_string_new("[");
    noted_file *noted = noted_as(framer, mc_str_of(file->name));
    framing f = {.framer = framer,
                 .file = file,
                 .noted = noted,
                 .arena = arena,
                 .texts = texts,
                 .gap = gap,
                 .layout = layout,
                 .firsts = firsts,
                 .run.gap = run_gap};
    noted->encoding = from.encoding;
    noted->layouts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint64_t at = 0;
    for (guint i = 0; i < noted->slots->len; i++) {
        const slot *next = &g_array_index(noted->slots, slot, i);
        if (!add_between(&f, bytes_at(&from, at, next->offset - at), error) ||
            !add_step(&f, next->line, next->head, next->tail, error))
            return false;
        at = next->offset + next->len;
    }
    return add_between(&f, bytes_at(&from, at, from.size - at), error) &&
           add_step(&f, MC_FRAME_END, 0, 0, error) && end_run(&f, error);
}

bool mc_framer_finish(mc_framer *framer, GError **error)
{
    mc_store *store = framer->store;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    framer->unparted = store->status != MC_STATUS_OK;
    /* What could not be read may be an erased record. */
    if (framer->unparted && mc_recorder_has_erasures(framer->recorder))
        return true;
    for (guint i = 0; i < store->files->len; i++) {
        mc_file *file = store->files->pdata[i];
        if (!mc_store_holds_as_text(store, file))
            continue;
        if ((uint64_t)file->info.st_size > MC_MAX_DOCUMENT_SIZE)
            return true;
        g_auto(source) from = open_source(file);
        noted_file *noted = noted_as(framer, mc_str_of(file->name));
        check_slots(noted, &from);
        if (from.fd < 0 || noted->holds_erased)
            return true;
        framer->unparted |= noted->unparted;
        g_ptr_array_add(files, file);
    }
    for (guint i = 0; i < files->len; i++)
        if (!frame_file(framer, files->pdata[i], error))
            return false;
    return true;
}

void mc_framer_put(mc_framer *framer, const mc_file *file, GString *json)
{
    const noted_file *noted = noted_as(framer, mc_str_of(file->name));
    if (!noted->layouts)
        return;
    if (noted->encoding)
        mc_json_put_text(json, "encoding", noted->encoding);
    mc_json_begin_array(json, "frame");
    for (guint i = 0; i < noted->layouts->len; i++)
        mc_json_put_int(json, NULL, g_array_index(noted->layouts, uint32_t, i));
    mc_json_end_array(json);
}
