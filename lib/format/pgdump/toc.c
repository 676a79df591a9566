#include "format/pgdump/toc.h"
#include "base/limits.h"
#include "format/bytes.h"

#include <inttypes.h>

#define MAGIC MC_STR("PGDMP")

enum { CUSTOM = 1, TAR = 3, DIRECTORY = 5, DATE_FIELDS = 7, WIDEST = 8 };

/* The bytes after the magic. */
typedef struct {
    unsigned major, minor, int_size, offset_size, format;
} preface;

static preface take_preface(mc_cursor *head)
{
    preface p = {0};
    if (!mc_str_equal(mc_take(head, MAGIC.len), MAGIC))
        return p;
    p.major = (unsigned)mc_take_le(head, 1);
    p.minor = (unsigned)mc_take_le(head, 1);
    mc_take(head, 1);
    p.int_size = (unsigned)mc_take_le(head, 1);
    p.offset_size = (unsigned)mc_take_le(head, 1);
    p.format = (unsigned)mc_take_le(head, 1);
    return p;
}

/* A text may start with the same letters. */
bool mc_pg_archive_sniff(mc_str head)
{
    return mc_str_has_prefix(head, MAGIC) && (head.len == MAGIC.len || head.ptr[MAGIC.len] < '\t');
}

bool mc_pg_archive_has_parts(mc_str head)
{
    unsigned format = take_preface(&(mc_cursor){.rest = head}).format;
    return format == TAR || format == DIRECTORY;
}

bool mc_pg_archive_names_part(const char *name)
{
    static const char *const endings[] = {"", ".gz", ".lz4", ".zst", NULL};
    bool is_list = g_str_has_prefix(name, "blobs");
    const char *at = name + (is_list || g_str_has_prefix(name, "blob_") ? strlen("blobs") : 0);
    at += is_list && *at == '_';
    size_t digits = strspn(at, G_CSET_DIGITS);
    return (digits || is_list) && g_str_has_prefix(at + digits, is_list ? ".toc" : ".dat") &&
           g_strv_contains(endings, at + digits + strlen(".dat"));
}

mc_str mc_pg_archive_database(mc_str head)
{
    mc_cursor in = {.rest = head};
    preface p = take_preface(&in);
    if (p.minor < MC_PG_OLDEST || p.int_size > WIDEST)
        return MC_STR_NONE;
    size_t width = 1 + (size_t)p.int_size;
    mc_take(&in, (p.minor >= MC_PG_WITH_METHOD ? 1 : width) + DATE_FIELDS * width);
    bool is_null = mc_take_le(&in, 1);
    mc_str name = mc_take(&in, mc_take_le(&in, p.int_size));
    return is_null || in.failed ? MC_STR_NONE : name;
}

void mc_pg_stop(mc_pg_input *in, const char *why)
{
    if (!in->error)
        mc_fail(&in->error, MC_ERROR_CORRUPT, "%s at byte %" PRIu64, why, in->offset);
}

mc_str mc_pg_take_some(mc_pg_input *in, uint64_t most)
{
    if (!in->rest.len && !in->error) {
        ssize_t got = mc_read_at(in->archive->fd, in->buffer, sizeof in->buffer, in->offset);
        if (got < 0)
            mc_fail_errno(&in->error, "cannot read");
        if (got <= 0)
            mc_pg_stop(in, "the archive is cut short");
        in->rest = (mc_str){in->buffer, (size_t)MAX(got, 0)};
    }
    mc_str taken = {in->rest.ptr, in->error ? 0 : MIN(most, in->rest.len)};
    in->rest = mc_str_skip(in->rest, taken.len);
    in->offset += taken.len;
    return taken;
}

static mc_str take_into(mc_pg_input *in, char *buffer, size_t len)
{
    for (size_t had = 0; had < len;) {
        mc_str piece = mc_pg_take_some(in, len - had);
        if (!piece.len)
            return MC_STR("");
        memcpy(buffer + had, piece.ptr, piece.len);
        had += piece.len;
    }
    return (mc_str){buffer, len};
}

uint64_t mc_pg_take_bytes(mc_pg_input *in, unsigned width)
{
    char bytes[WIDEST];
    return mc_take_le(&(mc_cursor){.rest = take_into(in, bytes, width)}, width);
}

/* A sign, and then the size. */
int64_t mc_pg_take_int(mc_pg_input *in)
{
    uint64_t sign = mc_pg_take_bytes(in, 1), size = mc_pg_take_bytes(in, in->archive->int_size);
    if (sign > 1 || size > UINT32_MAX)
        mc_pg_stop(in, "the archive is damaged");
    return in->error ? 0 : sign ? -(int64_t)size : (int64_t)size;
}

static mc_str take_string(mc_pg_input *in, mc_arena *arena)
{
    int64_t len = mc_pg_take_int(in);
    if (len < 0)
        return MC_STR_NONE;
    if (in->offset + (uint64_t)len > in->archive->size)
        mc_pg_stop(in, "the table of contents is cut short or damaged");
    else if ((uint64_t)len > MC_MAX_RECORD_SIZE)
        mc_pg_stop(in, "a definition is larger than the limit of 64 MiB");
    if (in->error)
        return MC_STR_NONE;
    char *text = mc_arena_alloc(arena, (size_t)len + 1);
    text[len] = '\0';
    return take_into(in, text, (size_t)len);
}

static void skip_strings(mc_pg_input *in, int count, mc_arena *passing)
{
    while (count--)
        take_string(in, passing);
    mc_arena_reset(passing);
}

static void read_header(mc_pg_archive *archive, mc_pg_input *in, mc_arena *passing)
{
    enum { PREFACE_SIZE = 11 };
    preface p =
        take_preface(&(mc_cursor){.rest = take_into(in, (char[PREFACE_SIZE]){0}, PREFACE_SIZE)});
    if (!in->error && (p.major != 1 || p.minor < MC_PG_OLDEST || p.minor > MC_PG_NEWEST))
        mc_fail(&in->error, MC_ERROR_UNSUPPORTED,
                "it is an archive of version %u.%u, and memcase reads those of PostgreSQL 9.0 to "
                "18; convert it with: pg_restore -f dump.sql FILE",
                p.major, p.minor);
    if (!p.int_size || p.int_size > WIDEST || !p.offset_size || p.offset_size > WIDEST ||
        (p.format != CUSTOM && p.format != TAR && p.format != DIRECTORY))
        mc_pg_stop(in, "the archive's header is damaged");
    if (in->error)
        return;
    archive->version = p.minor;
    archive->int_size = p.int_size;
    archive->offset_size = p.offset_size;
    /* Earlier versions give the level of the only method. */
    uint64_t method =
        p.minor >= MC_PG_WITH_METHOD ? mc_pg_take_bytes(in, 1) : mc_pg_take_int(in) != 0;
    if (method > MC_PG_ZSTD)
        mc_pg_stop(in, "the archive names an unknown compression");
    archive->method = (mc_pg_method)method;
    for (int i = 0; i < DATE_FIELDS; i++)
        mc_pg_take_int(in);
    skip_strings(in, 3, passing); /* the database, and the versions of the server and of pg_dump */
}

static void read_data_field(const mc_pg_archive *archive, mc_pg_input *in, mc_pg_entry *entry)
{
    entry->data_at.start = in->offset;
    if (archive->folder) {
        entry->file = take_string(in, archive->arena);
        entry->has_data = entry->file.len;
    } else {
        uint64_t state = mc_pg_take_bytes(in, 1);
        uint64_t offset = mc_pg_take_bytes(in, archive->offset_size);
        if (state < MC_PG_NOT_PLACED || state > MC_PG_NO_DATA)
            mc_pg_stop(in, "the table of contents is damaged");
        entry->has_data = state != MC_PG_NO_DATA;
        entry->stated = state == MC_PG_PLACED ? offset : 0;
    }
    entry->data_at.end = in->offset;
}

static void read_entry(mc_pg_archive *archive, mc_pg_input *in, mc_arena *passing)
{
    mc_pg_entry entry = {.id = mc_pg_take_int(in)};
    if (entry.id <= 0 || entry.id >= INT32_MAX)
        mc_pg_stop(in, "the table of contents is damaged");
    mc_pg_take_int(in);           /* whether it has data */
    skip_strings(in, 2, passing); /* its catalogue and oid */
    entry.tag = take_string(in, archive->arena);
    entry.kind = take_string(in, archive->arena);
    mc_pg_take_int(in); /* its section */
    entry.definition_at.start = in->offset;
    entry.definition = take_string(in, archive->arena);
    entry.definition_at.end = in->offset;
    skip_strings(in, 1, passing); /* what drops it */
    entry.copy = take_string(in, archive->arena);
    /* Its schema, tablespace and access method. */
    skip_strings(in, archive->version >= MC_PG_WITH_ACCESS_METHOD ? 3 : 2, passing);
    if (archive->version >= MC_PG_WITH_RELKIND)
        mc_pg_take_int(in);
    skip_strings(in, 2, passing); /* its owner, and whether its rows have oids */
    while (take_string(in, passing).ptr && !in->error)
        continue; /* the entries that it depends on */
    read_data_field(archive, in, &entry);
    if (!in->error)
        g_array_append_val(archive->entries, entry);
}

void mc_pg_read_toc(mc_pg_archive *archive, mc_pg_input *in)
{
    g_autoptr(mc_arena) passing = mc_arena_new();
    read_header(archive, in, passing);
    archive->count_at.start = in->offset;
    int64_t count = mc_pg_take_int(in);
    archive->count_at.end = in->offset;
    if (count <= 0)
        mc_pg_stop(in, "the table of contents is damaged");
    while (!in->error && count--)
        read_entry(archive, in, passing);
    archive->toc_end = in->offset;
}
