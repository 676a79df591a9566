#include "format/textfile.h"
#include "base/limits.h"
#include "os/owner.h"

#include <errno.h>
#include <unistd.h>

enum { CHUNK_SIZE = 256 * 1024, SNIFFED_CONTROLS = 50 };

/* A byte-order mark, and the encoding that it names unless that is UTF-8. */
typedef struct {
    mc_str mark;
    const char *encoding;
} marking;

static marking marking_of(mc_str bytes)
{
    const marking known[] = {{MC_STR("\xef\xbb\xbf"), NULL},
                             {MC_STR("\xff\xfe"), "UTF-16LE"},
                             {MC_STR("\xfe\xff"), "UTF-16BE"}};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (mc_str_has_prefix(bytes, known[i].mark))
            return known[i];
    }
    return (marking){MC_STR(""), NULL};
}

const char *mc_text_encoding(mc_str head)
{
    return marking_of(head).encoding;
}

static GBytes *convert(mc_str bytes, const char *to, const char *from, GError **error)
{
    gsize read, len; /* asking how much was read lets the last character be cut short */
    char *text = g_convert(bytes.ptr, (gssize)bytes.len, to, from, &read, &len, error);
    return text ? g_bytes_new_take(text, len) : NULL;
}

GBytes *mc_text_sniff(mc_str head)
{
    marking marked = marking_of(head);
    head = mc_str_skip(head, marked.mark.len);
    if (marked.encoding)
        return convert(head, "UTF-8", marked.encoding, NULL);
    /* Random bytes have a control in every ten. A text may hold a few, or a run of zeros where a
     * crash has left a hole. */
    size_t controls = 0;
    for (size_t i = 0; i < head.len; i++) {
        uint8_t c = (uint8_t)head.ptr[i];
        bool within_hole = !c && i && !head.ptr[i - 1];
        controls += c < ' ' && !g_ascii_isspace(c) && c != '\033' && !within_hole;
    }
    bool is_text = controls <= head.len / SNIFFED_CONTROLS &&
                   !(head.len && memchr(head.ptr, '\0', MIN(head.len, 16))) &&
                   !mc_str_has_prefix(head, MC_STR("%PDF-"));
    return is_text ? g_bytes_new(head.len ? head.ptr : "", head.len) : NULL;
}

/* Lines end in a carriage return alone only where there is no line feed at all. */
static const char *newline_of(mc_str text)
{
    const char *feed = mc_str_find(text, MC_STR("\n"));
    if (!feed)
        return mc_str_find(text, MC_STR("\r")) ? "\r" : "\n";
    return feed > text.ptr && feed[-1] == '\r' ? "\r\n" : "\n";
}

struct mc_textfile_state {
    char *path;
    bool exists;
    struct stat info;
    marking marked;
    GBytes *content;
};

static uint64_t add_chunks(uint64_t hash, const void *bytes, size_t len)
{
    for (size_t at = 0; at < len; at += CHUNK_SIZE)
        hash = hash * 31 + mc_hash((mc_str){(const char *)bytes + at, MIN(CHUNK_SIZE, len - at)});
    return hash;
}

static bool was_left_alone(int fd, const struct stat *opened)
{
    struct stat now;
    return fstat(fd, &now) == 0 && mc_file_unchanged(opened, &now);
}

/* For a file that changed while `len` bytes with this hash were read. What is added to its end
 * spoils nothing; from one that is written anew we may have got parts of two versions. */
static bool check_only_grown(int fd, const struct stat *opened, uint64_t len, uint64_t hash,
                             GError **error)
{
    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
    uint64_t again = 0;
    for (uint64_t at = 0; at < len; at += CHUNK_SIZE) {
        ssize_t got = mc_read_at(fd, chunk, MIN(CHUNK_SIZE, len - at), at);
        again = add_chunks(again, chunk, (size_t)MAX(got, 0));
    }
    return (len >= (uint64_t)opened->st_size && again == hash) ||
           mc_fail(error, MC_ERROR_CONFLICT, "a writer came while it was read; try again");
}

static bool load(mc_textfile *file, GError **error)
{
    struct mc_textfile_state *state = file->state;
    g_auto(mc_fd) fd = mc_file_open(state->path, &state->info, error);
    if (fd < 0 || !(state->content = mc_file_read(state->path, MC_MAX_DOCUMENT_SIZE, error)))
        return false;
    mc_str bytes = mc_str_of_bytes(state->content);
    if (!was_left_alone(fd, &state->info) &&
        !check_only_grown(fd, &state->info, bytes.len, add_chunks(0, bytes.ptr, bytes.len), error))
        return mc_fail_in(error, "%s", state->path);
    state->marked = marking_of(bytes);
    file->text = mc_str_skip(bytes, state->marked.mark.len);
    if (!state->marked.encoding)
        return true;
    GBytes *text = convert(file->text, "UTF-8", state->marked.encoding, NULL);
    if (!text)
        return mc_fail(error, MC_ERROR_CORRUPT, "%s: not valid %s", state->path,
                       state->marked.encoding);
    g_bytes_unref(state->content);
    state->content = text;
    file->text = mc_str_of_bytes(text);
    return true;
}

static mc_textfile *open_textfile(const char *path, bool may_be_new, GError **error)
{
    g_autoptr(mc_textfile) file = g_new0(mc_textfile, 1);
    file->state = g_new0(struct mc_textfile_state, 1);
    file->state->path = g_strdup(path);
    file->state->exists = stat(path, &file->state->info) == 0 || errno != ENOENT;
    file->text = MC_STR("");
    if ((file->state->exists || !may_be_new) && !load(file, error))
        return NULL;
    file->newline = newline_of(file->text);
    file->splices = mc_splices_new(file->text);
    return g_steal_pointer(&file);
}

mc_textfile *mc_textfile_open(const char *path, GError **error)
{
    return open_textfile(path, false, error);
}

mc_textfile *mc_textfile_open_or_new(const char *path, GError **error)
{
    return open_textfile(path, true, error);
}

void mc_textfile_free(mc_textfile *file)
{
    if (!file)
        return;
    mc_splices_free(file->splices);
    g_clear_pointer(&file->state->content, g_bytes_unref);
    g_free(file->state->path);
    g_free(file->state);
    g_free(file);
}

bool mc_textfile_save(mc_textfile *file, GError **error)
{
    const struct mc_textfile_state *state = file->state;
    if (mc_splices_empty(file->splices))
        return true;
    g_autoptr(GString) text = g_string_sized_new(file->text.len);
    mc_splices_write(file->splices, text);
    mc_str bytes = mc_str_of_string(text);
    g_autoptr(GBytes) encoded = NULL;
    if (state->marked.encoding) {
        if (!(encoded = convert(bytes, state->marked.encoding, "UTF-8", error)))
            return mc_fail_in(error, "cannot write %s", state->path);
        bytes = mc_str_of_bytes(encoded);
    }
    g_autoptr(mc_draft) draft = mc_draft_new(state->path, error);
    g_autofree char *folder = g_path_get_dirname(state->path);
    return draft && (state->exists || mc_owner_hand_over(draft->fd, folder, error)) &&
           mc_draft_write(draft, state->marked.mark, error) &&
           mc_draft_write(draft, bytes, error) &&
           mc_draft_commit(draft, state->exists ? &state->info : NULL, error);
}

struct mc_lines {
    mc_str rest;     /* read, and not yet given out */
    uint64_t offset; /* of `rest` in the text */
    char ending;
    /* Where the text is streamed. */
    int fd;
    struct stat opened;
    uint64_t read, hash;
    GByteArray *buffer;
    /* Where it had to be converted whole. */
    mc_textfile *file;
};

static void start(mc_lines *lines, mc_str text)
{
    lines->rest = text;
    lines->ending = strcmp(newline_of(text), "\r") == 0 ? '\r' : '\n';
}

mc_lines *mc_lines_of(mc_str text)
{
    mc_lines *lines = g_new0(mc_lines, 1);
    lines->fd = -1;
    start(lines, text);
    return lines;
}

/* Closes the file at its end. */
static bool refill(mc_lines *lines, GError **error)
{
    GByteArray *buffer = lines->buffer;
    guint kept = (guint)lines->rest.len;
    g_byte_array_remove_range(buffer, 0, buffer->len - kept);
    g_byte_array_set_size(buffer, kept + CHUNK_SIZE);
    ssize_t got = mc_read_at(lines->fd, buffer->data + kept, CHUNK_SIZE, lines->read);
    if (got < 0)
        return mc_fail_errno(error, "cannot read on from byte %" G_GUINT64_FORMAT, lines->read);
    lines->read += (uint64_t)got;
    lines->hash = add_chunks(lines->hash, buffer->data + kept, (size_t)got);
    g_byte_array_set_size(buffer, kept + (guint)got);
    lines->rest = (mc_str){(const char *)buffer->data, buffer->len};
    if (got == CHUNK_SIZE)
        return true;
    g_auto(mc_fd) fd = lines->fd;
    lines->fd = -1;
    return was_left_alone(fd, &lines->opened) ||
           check_only_grown(fd, &lines->opened, lines->read, lines->hash, error);
}

mc_lines *mc_lines_open(const char *path, GError **error)
{
    g_autoptr(mc_lines) lines = mc_lines_of(MC_STR(""));
    lines->buffer = g_byte_array_sized_new(CHUNK_SIZE);
    if ((lines->fd = mc_file_open(path, &lines->opened, error)) < 0 || !refill(lines, error))
        return NULL;
    marking marked = marking_of(lines->rest);
    if (marked.encoding && !(lines->file = mc_textfile_open(path, error)))
        return NULL;
    start(lines, lines->file ? lines->file->text : mc_str_skip(lines->rest, marked.mark.len));
    return g_steal_pointer(&lines);
}

void mc_lines_free(mc_lines *lines)
{
    if (!lines)
        return;
    if (lines->fd >= 0)
        close(lines->fd);
    g_clear_pointer(&lines->buffer, g_byte_array_unref);
    mc_textfile_free(lines->file);
    g_free(lines);
}

bool mc_lines_next(mc_lines *lines, mc_str *line, uint64_t *offset, GError **error)
{
    const char *end = NULL;
    for (size_t searched = 0;;) {
        if (searched < lines->rest.len)
            end = memchr(lines->rest.ptr + searched, lines->ending, lines->rest.len - searched);
        searched = lines->rest.len;
        if (end || lines->fd < 0 || lines->file)
            break;
        if (searched > MC_MAX_RECORD_SIZE)
            return mc_fail(error, MC_ERROR_LIMIT,
                           "the line at byte %" G_GUINT64_FORMAT
                           " is longer than the limit of %zu MiB",
                           lines->offset, MC_MAX_RECORD_SIZE / MC_MIB);
        if (!refill(lines, error))
            return false;
    }
    *line = end ? mc_str_between(lines->rest.ptr, end + 1) : lines->rest;
    if (offset)
        *offset = lines->offset;
    lines->offset += line->len;
    lines->rest = mc_str_skip(lines->rest, line->len);
    return line->len;
}

mc_str mc_lines_chomp(mc_str line)
{
    line.len -= line.len && line.ptr[line.len - 1] == '\n';
    line.len -= line.len && line.ptr[line.len - 1] == '\r';
    return line;
}
