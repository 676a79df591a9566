#include "archive/ledger/sheet.h"

#include "base/progress.h"

#include <string.h>

#define OPENING "{\"n\":"
#define BINARY ",\"bin\":"
#define ERASED ",\"erased\":\""
#define LENGTH(literal) (sizeof(literal) - 1)

enum { FOLDER_DIGITS = 6, FILE_DIGITS = 3, HEX_DIGITS = 64 };

void mc_append_number(GString *out, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    mc_str_append(out, (mc_str){digits + at, sizeof digits - at});
}

void mc_line_open(GString *json, uint32_t number)
{
    mc_str_append(g_string_truncate(json, 0), MC_STR(OPENING));
    mc_append_number(json, number);
}

void mc_line_add_salt(GString *json)
{
    mc_salt salt = mc_salt_new();
    mc_str_append(mc_str_append(json, MC_STR(",\"salt\":\"")), (mc_str){salt.text, MC_SALT_SIZE});
    g_string_append_c(json, '"');
}

void mc_line_close(GString *json, size_t binary_size)
{
    if (binary_size > 0) {
        mc_str_append(json, MC_STR(BINARY));
        mc_append_number(json, binary_size);
    }
    g_string_append_c(json, '}');
}

void mc_line_bury(GString *json, uint32_t number, const mc_digest *digest)
{
    mc_line_open(json, number);
    g_string_append_printf(json, ERASED "%s\"}", MC_DIGEST_TEXT(digest));
}

static bool read_tombstone(mc_str json, mc_digest *digest)
{
    const size_t tail = HEX_DIGITS + LENGTH("\"}");
    return json.len > tail && memcmp(json.ptr + json.len - 2, "\"}", 2) == 0 &&
           mc_unhex((mc_str){json.ptr + json.len - tail, HEX_DIGITS}, digest, sizeof *digest);
}

mc_digest mc_line_digest(const mc_line *line)
{
    mc_digest digest;
    if (line->erased && read_tombstone(line->json, &digest))
        return digest;
    return mc_digest_two("memcase line 1", line->json, line->binary);
}

guint mc_chunk_id_hash(gconstpointer id)
{
    return mc_oid_hash(&((const mc_chunk_id *)id)->json);
}

gboolean mc_chunk_id_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(mc_chunk_id)) == 0;
}

/* Reads at most twelve digits, which cannot overflow, and returns how many. */
static size_t read_number(const char *text, size_t size, uint64_t *number)
{
    size_t at = 0;
    for (*number = 0; at < MIN(size, 12) && g_ascii_isdigit(text[at]); at++)
        *number = *number * 10 + (uint64_t)(text[at] - '0');
    return at;
}

/* The size stands last in the line, so that no JSON need be parsed to find it. */
static uint64_t binary_size(mc_str json)
{
    size_t start = json.len - 1;
    uint64_t size = 0;
    while (start > 0 && g_ascii_isdigit(json.ptr[start - 1]))
        start--;
    if (start >= LENGTH(BINARY) &&
        !memcmp(json.ptr + start - LENGTH(BINARY), BINARY, LENGTH(BINARY)))
        read_number(json.ptr + start, json.len - start, &size);
    return size;
}

/* Fills in `line` from its JSON, taking its bytes from the front of `sidecar`. */
static bool split_line(mc_str json, mc_str *sidecar, mc_line *line)
{
    uint64_t number;
    mc_digest digest;
    if (json.len <= LENGTH(OPENING) || memcmp(json.ptr, OPENING, LENGTH(OPENING)) != 0 ||
        json.ptr[json.len - 1] != '}')
        return false;
    size_t digits = read_number(json.ptr + LENGTH(OPENING), json.len - LENGTH(OPENING), &number);
    size_t rest = LENGTH(OPENING) + digits;
    uint64_t size = binary_size(json);
    if (digits == 0 || number >= UINT32_MAX || size > sidecar->len)
        return false;

    *line = (mc_line){.number = (uint32_t)number, .json = json, .binary = {sidecar->ptr, size}};
    line->erased = json.len == rest + LENGTH(ERASED) + HEX_DIGITS + LENGTH("\"}") &&
                   memcmp(json.ptr + rest, ERASED, LENGTH(ERASED)) == 0 &&
                   read_tombstone(json, &digest);
    *sidecar = (mc_str){sidecar->ptr + size, sidecar->len - size};
    return true;
}

static bool split_chunk(mc_chunk *chunk, uint32_t index)
{
    mc_str text, sidecar;
    text.ptr = g_bytes_get_data(chunk->json, &text.len);
    sidecar.ptr = g_bytes_get_data(chunk->binary, &sidecar.len);

    for (size_t at = 0; at < text.len; chunk->count++) {
        const char *end = memchr(text.ptr + at, '\n', text.len - at);
        if (!end || chunk->count == MC_CHUNK_LINES)
            return false;
        mc_line *line = &chunk->lines[chunk->count];
        mc_str json = {text.ptr + at, (size_t)(end - text.ptr) - at};
        if (!split_line(json, &sidecar, line) || line->number / MC_CHUNK_LINES != index ||
            (chunk->count > 0 && line->number <= line[-1].number))
            return false;
        at += json.len + 1;
    }
    return sidecar.len == 0;
}

bool mc_chunk_load(mc_chunk *chunk, mc_repo *repo, const mc_chunk_id *id, GError **error)
{
    if (chunk->json && mc_chunk_id_equal(&chunk->id, id))
        return true;
    mc_chunk_clear(chunk);
    chunk->id = *id;
    bool sound = (chunk->json = mc_repo_read(repo, &id->json, error)) &&
                 (chunk->binary = mc_repo_read(repo, &id->binary, error)) &&
                 (split_chunk(chunk, id->index) ||
                  mc_fail(error, MC_ERROR_CORRUPT, "the archive's blob %s is malformed at line %u",
                          git_oid_tostr_s(&id->json), chunk->count + 1));
    if (!sound)
        mc_chunk_clear(chunk);
    return sound;
}

void mc_chunk_clear(mc_chunk *chunk)
{
    g_clear_pointer(&chunk->json, g_bytes_unref);
    g_clear_pointer(&chunk->binary, g_bytes_unref);
    chunk->count = 0;
}

const mc_line *mc_chunk_line(const mc_chunk *chunk, uint32_t number)
{
    /* With gaps before it, a line stands earlier than its number says, never later. */
    for (unsigned at = MIN(number % MC_CHUNK_LINES + 1, chunk->count); at-- > 0;)
        if (chunk->lines[at].number == number)
            return &chunk->lines[at];
    return NULL;
}

/* A line's number, big-endian, and its digest. */
typedef struct {
    uint32_t number;
    mc_digest digest;
} numbered;

static numbered number_digest(uint32_t number, mc_digest digest)
{
    return (numbered){GUINT32_TO_BE(number), digest};
}

static mc_digest digest_lines(const numbered *lines, size_t count)
{
    return mc_digest_one("memcase chunk 1", (mc_str){(const char *)lines, count * sizeof *lines});
}

mc_digest mc_chunk_digest(const mc_chunk *chunk)
{
    numbered lines[MC_CHUNK_LINES] = {0};
    for (unsigned i = 0; i < chunk->count; i++)
        lines[i] = number_digest(chunk->lines[i].number, mc_line_digest(&chunk->lines[i]));
    return digest_lines(lines, chunk->count);
}

static bool is_named(const char *name, size_t digits, const char *suffix, uint64_t *number)
{
    return read_number(name, strlen(name), number) == digits && strcmp(name + digits, suffix) == 0;
}

static bool stray(const mc_node *node, GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT, "%s is no file of an archive", node->name);
}

static bool list_folder(mc_repo *repo, const mc_node *folder, GArray *chunks, GError **error)
{
    uint64_t high, low;
    if (!folder->folder || !is_named(folder->name, FOLDER_DIGITS, "", &high))
        return stray(folder, error);
    g_autoptr(GArray) files = mc_repo_list(repo, &folder->id, error);
    if (!files)
        return false;

    for (guint i = 0; i < files->len; i++) {
        const mc_node *file = &g_array_index(files, mc_node, i);
        mc_chunk_id id = {0};
        uint64_t sidecar = UINT64_MAX;
        if (i + 1 < files->len && !file->folder &&
            is_named(file->name, FILE_DIGITS, ".bin", &sidecar)) {
            id.binary = file->id;
            file = &g_array_index(files, mc_node, ++i);
        }
        if (file->folder || !is_named(file->name, FILE_DIGITS, ".jsonl", &low) ||
            low >= MC_FOLDER_CHUNKS || (!git_oid_is_zero(&id.binary) && sidecar != low))
            return stray(file, error);
        id.json = file->id;
        id.index = (uint32_t)(high * MC_FOLDER_CHUNKS + low);
        g_array_append_val(chunks, id);
    }
    return true;
}

GArray *mc_sheet_chunks(mc_repo *repo, const git_oid *tree, GError **error)
{
    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(mc_chunk_id));
    g_autoptr(GArray) folders = mc_repo_list(repo, tree, error);
    for (guint i = 0; folders && i < folders->len; i++)
        if (!list_folder(repo, &g_array_index(folders, mc_node, i), chunks, error))
            return NULL;
    return folders ? g_steal_pointer(&chunks) : NULL;
}

typedef struct {
    char folder[16], json[16], binary[16];
} chunk_names;

static chunk_names name_chunk(uint32_t index)
{
    chunk_names names;
    g_snprintf(names.folder, sizeof names.folder, "%06u", index / MC_FOLDER_CHUNKS);
    g_snprintf(names.json, sizeof names.json, "%03u.jsonl", index % MC_FOLDER_CHUNKS);
    g_snprintf(names.binary, sizeof names.binary, "%03u.bin", index % MC_FOLDER_CHUNKS);
    return names;
}

GHashTable *mc_sheet_seen_new(void)
{
    return g_hash_table_new_full(mc_chunk_id_hash, mc_chunk_id_equal, g_free, NULL);
}

static bool is_unseen(GHashTable *seen, mc_chunk_id id)
{
    return !g_hash_table_contains(seen, &id) && g_hash_table_add(seen, g_memdup2(&id, sizeof id));
}

GArray *mc_sheet_unseen_chunks(mc_repo *repo, const git_oid *tree, GHashTable *seen, GError **error)
{
    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(mc_chunk_id));
    g_autoptr(GArray) folders = mc_repo_list(repo, tree, error);
    for (guint i = 0; folders && i < folders->len; i++) {
        const mc_node *folder = &g_array_index(folders, mc_node, i);
        if (is_unseen(seen, (mc_chunk_id){.json = folder->id}) &&
            !list_folder(repo, folder, chunks, error))
            return NULL;
    }
    guint kept = 0;
    for (guint i = 0; i < chunks->len; i++)
        if (is_unseen(seen, g_array_index(chunks, mc_chunk_id, i)))
            g_array_index(chunks, mc_chunk_id, kept++) = g_array_index(chunks, mc_chunk_id, i);
    g_array_set_size(chunks, kept);
    return folders ? g_steal_pointer(&chunks) : NULL;
}

uint32_t mc_sheet_folder_count(const GArray *folders)
{
    uint64_t last;
    if (folders->len == 0 ||
        !is_named(g_array_index(folders, mc_node, folders->len - 1).name, FOLDER_DIGITS, "", &last))
        return 0;
    return (uint32_t)last + 1;
}

git_oid mc_sheet_folder(const GArray *folders, uint32_t number)
{
    return mc_nodes_get(folders, name_chunk(number * MC_FOLDER_CHUNKS).folder);
}

GArray *mc_sheet_folder_chunks(mc_repo *repo, const git_oid *folder, uint32_t number,
                               GError **error)
{
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(mc_chunk_id));
    mc_node node = {.id = *folder, .folder = true};
    g_strlcpy(node.name, name_chunk(number * MC_FOLDER_CHUNKS).folder, sizeof node.name);
    if (!list_folder(repo, &node, listed, error))
        return NULL;
    GArray *chunks =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(mc_chunk_id)), MC_FOLDER_CHUNKS);
    for (guint i = 0; i < listed->len; i++) {
        const mc_chunk_id *id = &g_array_index(listed, mc_chunk_id, i);
        g_array_index(chunks, mc_chunk_id, id->index % MC_FOLDER_CHUNKS) = *id;
    }
    return chunks;
}

bool mc_sheet_each(mc_repo *repo, const git_oid *tree, mc_line_visitor visit, void *data,
                   GError **error)
{
    g_autoptr(GArray) chunks = mc_sheet_chunks(repo, tree, error);
    g_auto(mc_chunk) chunk = {0};
    for (guint i = 0; chunks && i < chunks->len; i++) {
        if (!mc_chunk_load(&chunk, repo, &g_array_index(chunks, mc_chunk_id, i), error))
            return false;
        for (unsigned k = 0; k < chunk.count; k++)
            if (!visit(data, &chunk.lines[k], error))
                return false;
    }
    return chunks != NULL;
}

static int compare_chunks(const void *a, const void *b)
{
    uint32_t left = ((const mc_sealed_chunk *)a)->id.index;
    uint32_t right = ((const mc_sealed_chunk *)b)->id.index;
    return MC_ORDER(left, right);
}

mc_digest mc_sheet_digest(GArray *chunks)
{
    g_autoptr(GArray) list = g_array_sized_new(FALSE, FALSE, sizeof(numbered), chunks->len);
    g_array_sort(chunks, compare_chunks);
    for (guint i = 0; i < chunks->len; i++) {
        const mc_sealed_chunk *chunk = &g_array_index(chunks, mc_sealed_chunk, i);
        numbered member = number_digest(chunk->id.index, chunk->digest);
        g_array_append_val(list, member);
    }
    return mc_digest_one("memcase sheet 1", (mc_str){list->data, list->len * sizeof(numbered)});
}

bool mc_sheet_measure(mc_repo *repo, const git_oid *tree, GHashTable *seen, mc_line_visitor visit,
                      void *data, mc_digest *digest, GError **error)
{
    g_autoptr(GArray) chunks = mc_sheet_chunks(repo, tree, error);
    g_autoptr(GArray) sealed = g_array_new(FALSE, FALSE, sizeof(mc_sealed_chunk));
    g_auto(mc_chunk) chunk = {0};
    for (guint i = 0; chunks && i < chunks->len; i++) {
        const mc_chunk_id *id = &g_array_index(chunks, mc_chunk_id, i);
        const mc_sealed_chunk *known = seen ? g_hash_table_lookup(seen, id) : NULL;
        if (known) {
            g_array_append_val(sealed, *known);
            continue;
        }
        if (!mc_chunk_load(&chunk, repo, id, error) || !mc_progress_add(chunk.count, error))
            return false;
        for (unsigned k = 0; visit && k < chunk.count; k++)
            if (chunk.lines[k].erased && !visit(data, &chunk.lines[k], error))
                return false;
        mc_sealed_chunk measured = {*id, mc_chunk_digest(&chunk)};
        g_array_append_val(sealed, measured);
        if (seen)
            g_hash_table_add(seen, g_memdup2(&measured, sizeof measured));
    }
    *digest = mc_sheet_digest(sealed);
    return chunks != NULL;
}

static int compare_sheets(const void *a, const void *b)
{
    return strcmp(((const mc_sealed_sheet *)a)->name, ((const mc_sealed_sheet *)b)->name);
}

mc_digest mc_root_digest(GArray *sheets)
{
    mc_sha256 sha = mc_digest_start("memcase root 1");
    g_array_sort(sheets, compare_sheets);
    for (guint i = 0; i < sheets->len; i++) {
        const mc_sealed_sheet *sheet = &g_array_index(sheets, mc_sealed_sheet, i);
        if (git_oid_is_zero(&sheet->tree))
            continue;
        mc_sha256_add_part(&sha, mc_str_of(sheet->name));
        mc_sha256_add_part(&sha, mc_digest_bytes(&sheet->digest));
    }
    return mc_sha256_finish(&sha);
}

bool mc_root_put(mc_repo *repo, const GArray *sheets, git_oid *tree, GError **error)
{
    g_autoptr(GArray) nodes = mc_nodes_new();
    for (guint i = 0; i < sheets->len; i++) {
        const mc_sealed_sheet *sheet = &g_array_index(sheets, mc_sealed_sheet, i);
        mc_nodes_add(nodes, sheet->name, &sheet->tree, true);
    }
    return mc_repo_put_tree(repo, nodes, tree, error);
}

struct mc_sheet_writer {
    mc_repo *repo;
    mc_sealed_sheet sheet;
    GArray *chunks;
    uint32_t next;

    /* The chunk being filled. */
    uint32_t index;
    size_t count;
    numbered lines[MC_CHUNK_LINES];
    GString *json, *binary;
};

mc_sheet_writer *mc_sheet_writer_new(mc_repo *repo, const char *name)
{
    mc_sheet_writer *writer = g_new0(mc_sheet_writer, 1);
    writer->repo = repo;
    g_strlcpy(writer->sheet.name, name, sizeof writer->sheet.name);
    writer->chunks = g_array_new(FALSE, FALSE, sizeof(mc_sealed_chunk));
    writer->json = g_string_new(NULL);
    writer->binary = g_string_new(NULL);
    return writer;
}

void mc_sheet_writer_free(mc_sheet_writer *writer)
{
    if (!writer)
        return;
    g_array_unref(writer->chunks);
    g_string_free(writer->json, TRUE);
    g_string_free(writer->binary, TRUE);
    g_free(writer);
}

static bool put_chunk(mc_sheet_writer *writer, GError **error)
{
    const GString *json = writer->json, *binary = writer->binary;
    mc_sealed_chunk chunk = {.id.index = writer->index};
    if (writer->count == 0)
        return true;
    if (!mc_repo_put_blob(writer->repo, json->str, json->len, &chunk.id.json, error) ||
        (binary->len > 0 &&
         !mc_repo_put_blob(writer->repo, binary->str, binary->len, &chunk.id.binary, error)))
        return false;

    chunk.digest = digest_lines(writer->lines, writer->count);
    g_array_append_val(writer->chunks, chunk);
    g_string_truncate(writer->json, 0);
    g_string_truncate(writer->binary, 0);
    writer->count = 0;
    return true;
}

bool mc_sheet_writer_add(mc_sheet_writer *writer, const mc_line *line, GError **error)
{
    uint32_t index = line->number / MC_CHUNK_LINES;
    if (index != writer->index && !put_chunk(writer, error))
        return false;

    g_assert(writer->count < MC_CHUNK_LINES);
    writer->index = index;
    writer->next = MAX(writer->next, line->number + 1);
    writer->lines[writer->count++] = number_digest(line->number, mc_line_digest(line));
    mc_str_append(writer->json, line->json);
    g_string_append_c(writer->json, '\n');
    mc_str_append(writer->binary, line->binary);
    return true;
}

void mc_sheet_writer_keep(mc_sheet_writer *writer, const mc_sealed_chunk *chunk)
{
    g_array_append_val(writer->chunks, *chunk);
}

uint32_t mc_sheet_writer_next(const mc_sheet_writer *writer)
{
    return writer->next;
}

const GArray *mc_sheet_writer_chunks(const mc_sheet_writer *writer)
{
    return writer->chunks;
}

bool mc_sheet_writer_finish(mc_sheet_writer *writer, mc_sealed_sheet *sheet, GError **error)
{
    g_autoptr(GArray) folders = mc_nodes_new();
    g_autoptr(GArray) files = mc_nodes_new();
    if (!put_chunk(writer, error))
        return false;
    *sheet = writer->sheet;
    sheet->digest = mc_sheet_digest(writer->chunks);

    for (guint i = 0; i < writer->chunks->len; i++) {
        const mc_sealed_chunk *chunk = &g_array_index(writer->chunks, mc_sealed_chunk, i);
        chunk_names names = name_chunk(chunk->id.index);
        mc_nodes_add(files, names.binary, &chunk->id.binary, false);
        mc_nodes_add(files, names.json, &chunk->id.json, false);
        if (i + 1 < writer->chunks->len &&
            chunk[1].id.index / MC_FOLDER_CHUNKS == chunk->id.index / MC_FOLDER_CHUNKS)
            continue;

        git_oid folder;
        if (!mc_repo_put_tree(writer->repo, files, &folder, error))
            return false;
        mc_nodes_add(folders, names.folder, &folder, true);
        g_array_set_size(files, 0);
    }
    return mc_repo_put_tree(writer->repo, folders, &sheet->tree, error);
}
