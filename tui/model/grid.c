/* Each row is its tone, traits and five NUL-ended strings. The rows' offsets and their count come
 * last. */
#include "tui/model/grid.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void pad(FILE *file, off_t unit)
{
    while (ftello(file) % unit)
        fputc(0, file);
}

mc_grid_writer mc_grid_begin(FILE *file)
{
    pad(file, sysconf(_SC_PAGESIZE));
    return (mc_grid_writer){.file = file,
                            .start = (uint64_t)ftello(file),
                            .offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

void mc_grid_add(mc_grid_writer *writer, mc_row row)
{
    const char *const parts[] = {row.line, row.name, row.point, row.refs, row.detail};
    g_array_append_val(writer->offsets, writer->size);
    fputc((int)row.tone, writer->file);
    writer->size += 1 + fwrite(&row.traits, 1, sizeof row.traits, writer->file);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *part = parts[i] ? parts[i] : "";
        writer->size += fwrite(part, 1, strlen(part) + 1, writer->file);
    }
}

uint64_t mc_grid_end(mc_grid_writer *writer)
{
    uint64_t count = writer->offsets->len;
    g_array_append_val(writer->offsets, count);
    pad(writer->file, sizeof count);
    fwrite(writer->offsets->data, sizeof count, writer->offsets->len, writer->file);
    g_clear_pointer(&writer->offsets, g_array_unref);
    bool written = fflush(writer->file) == 0 && !ferror(writer->file);
    return written ? (uint64_t)ftello(writer->file) - writer->start : 0;
}

struct mc_grid {
    char *bytes;
    size_t size;
    const uint64_t *offsets;
    int count;
};

mc_grid *mc_grid_map(int fd, uint64_t start, uint64_t size)
{
    char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)start);
    if (bytes == MAP_FAILED)
        return NULL;
    const uint64_t *last = (const uint64_t *)(void *)(bytes + size) - 1;
    return g_memdup2(
        &(mc_grid){.bytes = bytes, .size = size, .offsets = last - *last, .count = (int)*last},
        sizeof(mc_grid));
}

void mc_grid_free(mc_grid *rows)
{
    if (rows)
        munmap(rows->bytes, rows->size);
    g_free(rows);
}

int mc_grid_count(const mc_grid *rows)
{
    return rows ? rows->count : 0;
}

mc_row mc_grid_at(const mc_grid *rows, int index)
{
    const char *at = rows->bytes + rows->offsets[index];
    mc_row row = {.tone = (mc_tone)*at++};
    memcpy(&row.traits, at, sizeof row.traits);
    at += sizeof row.traits;
    const char **parts[] = {&row.line, &row.name, &row.point, &row.refs};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        *parts[i] = at;
        at += strlen(at) + 1;
    }
    row.detail = at;
    return row;
}
