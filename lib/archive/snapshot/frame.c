/* Reading frames, and putting a file together again. */
#include "archive/snapshot/frame.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/limits.h"
#include "format/json.h"

/* A file's lines come from a few places in the sheet by turns. */
enum { CACHED_CHUNKS = 13 };

struct mc_frames_state {
    mc_repo *repo;
    GArray *chunks; /* of mc_chunk_id */
    mc_chunk cached[CACHED_CHUNKS];
    mc_arena *lasting, *passing;
    mc_record record;
};

static void add_file(mc_frames *frames, const mc_value *value)
{
    mc_arena *arena = frames->state->lasting;
    mc_framed_file file = {.name = mc_line_get_text(value, "name", arena),
                           .encoding = mc_line_get_text(value, "encoding", arena),
                           .mode = (mode_t)mc_value_get_integer(value, "mode", 0600) & 0777,
                           .layouts = mc_value_get(value, "frame")};
    if (file.name && file.layouts && mc_value_get_digest(value, "sha256", &file.sha256))
        g_array_append_val(frames->files, file);
}

mc_frames *mc_frames_open(mc_archive *archive, const mc_snapshot *snapshot, const char *store,
                          GError **error)
{
    const GPtrArray *stores = mc_snapshot_stores(archive, snapshot, error);
    const mc_coverage *coverage = stores ? mc_snapshot_store(archive, snapshot, store) : NULL;
    if (stores && !coverage)
        mc_fail(error, MC_ERROR_NOT_FOUND, "snapshot %u lacks %s", snapshot->number, store);
    if (!coverage)
        return NULL;

    g_autoptr(mc_frames) frames = g_new(mc_frames, 1);
    *frames = (mc_frames){.store = mc_coverage_store(coverage),
                          .files = g_array_new(FALSE, FALSE, sizeof(mc_framed_file)),
                          .state = g_new0(struct mc_frames_state, 1)};
    frames->state->repo = archive->repo;
    frames->state->lasting = mc_arena_new();
    frames->state->passing = mc_arena_new();
    bool torn = false;
    mc_sha256 sha;
    mc_sha256_init(&sha);
    const mc_value *line = mc_coverage_value(coverage, frames->state->lasting);
    mc_value_each (value, mc_value_get(line, "files")) {
        add_file(frames, value);
        mc_sha256_add_part(&sha, mc_line_get_str(value, "name", frames->state->passing));
        mc_sha256_add_part(&sha, mc_value_get_str(value, "sha256"));
        torn |= mc_value_get(value, "frame") && mc_value_get(value, "written_meanwhile");
    }
    frames->contents = mc_sha256_finish(&sha);
    if (torn)
        g_array_set_size(frames->files, 0);
    git_oid sheet;
    if (frames->files->len &&
        !(mc_snapshot_sheet(archive, coverage, &sheet, error) &&
          (frames->state->chunks = mc_sheet_chunks(archive->repo, &sheet, error))))
        return NULL;
    return g_steal_pointer(&frames);
}

void mc_frames_free(mc_frames *frames)
{
    if (!frames)
        return;
    for (size_t i = 0; i < CACHED_CHUNKS; i++)
        mc_chunk_clear(&frames->state->cached[i]);
    g_clear_pointer(&frames->state->chunks, g_array_unref);
    mc_arena_free(frames->state->lasting);
    mc_arena_free(frames->state->passing);
    g_free(frames->state);
    g_array_unref(frames->files);
    mc_store_unref(frames->store);
    g_free(frames);
}

const mc_framed_file *mc_frames_file(const mc_frames *frames, const char *name)
{
    for (guint i = 0; i < frames->files->len; i++)
        if (strcmp(g_array_index(frames->files, mc_framed_file, i).name, name) == 0)
            return &g_array_index(frames->files, mc_framed_file, i);
    return NULL;
}

static bool malformed(const mc_frames *frames, GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT,
                   "an archived file of %s is malformed; see 'memcase verify'",
                   frames->store->name);
}

static int compare_chunks(const void *a, const void *b)
{
    return MC_ORDER(((const mc_chunk_id *)a)->index, ((const mc_chunk_id *)b)->index);
}

bool mc_frames_line(mc_frames *frames, uint32_t number, const mc_record **record, GError **error)
{
    struct mc_frames_state *state = frames->state;
    *record = NULL;
    if (number >= MC_FRAME_HOLE)
        return true;
    mc_chunk_id sought = {.index = number / MC_CHUNK_LINES};
    const mc_chunk_id *id =
        state->chunks->len
            ? bsearch(&sought, state->chunks->data, state->chunks->len, sizeof *id, compare_chunks)
            : NULL;
    mc_chunk *chunk = &state->cached[sought.index % CACHED_CHUNKS];
    if (id && !mc_chunk_load(chunk, state->repo, id, error))
        return false;
    const mc_line *line = id ? mc_chunk_line(chunk, number) : NULL;
    if (!line || line->erased)
        return line || malformed(frames, error);
    mc_arena_reset(state->passing);
    *record = &state->record;
    return mc_record_line_get(line, frames->store, MC_WANT_NATIVE, state->passing, &state->record,
                              error);
}

/* A run is [gap, line, count, head, tail]. */
static bool add_run(GArray *steps, const mc_value *run, uint32_t lines)
{
    const mc_value *gap = mc_value_first(run), *value = gap;
    int64_t numbers[4] = {0};
    for (size_t i = 0; value && i < G_N_ELEMENTS(numbers); i++)
        mc_value_integer(value = value->next, &numbers[i]);
    mc_frame_step step = {mc_value_str(gap), (uint32_t)numbers[0], (uint32_t)numbers[2],
                          (uint32_t)numbers[3]};
    if (!step.gap.ptr || numbers[1] < 1 || numbers[1] > MAX(lines, 1))
        return false;
    for (int64_t i = 0; i < numbers[1]; i++, step.line++)
        g_array_append_val(steps, step);
    return true;
}

GArray *mc_frames_steps(mc_frames *frames, const mc_framed_file *file, GError **error)
{
    mc_arena *arena = frames->state->lasting;
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(mc_frame_step));
    mc_value_each (number, file->layouts) {
        int64_t line = MC_FRAME_END;
        const mc_record *layout;
        mc_value_integer(number, &line);
        if (!mc_frames_line(frames, (uint32_t)line, &layout, error))
            return NULL;
        const mc_value *runs =
            layout ? mc_json_parse(mc_arena_copy(arena, layout->text), arena, NULL) : NULL;
        bool sound = mc_value_is(runs, MC_VALUE_ARRAY);
        mc_value_each (run, runs)
            sound = sound && add_run(steps, run, frames->state->chunks->len * MC_CHUNK_LINES);
        if (!sound) {
            malformed(frames, error);
            return NULL;
        }
    }
    return g_steal_pointer(&steps);
}

/* What parts two records, the likeliest first. */
static const char *const SEPARATORS[] = {"\r\n§\r\n", "\n§\n", ",", "\r\n", "\n", "\r"};

static mc_str skip_space(mc_str text)
{
    while (text.len && g_ascii_isspace(*text.ptr))
        text = mc_str_skip(text, 1);
    return text;
}

/* A record is missing between `out` and `gap`, so one separator goes: the one after it if there is
 * one. Returns what is left of the gap. */
static mc_str close_hole(GString *out, mc_str gap)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SEPARATORS); i++) {
        mc_str separator = mc_str_of(SEPARATORS[i]), before = mc_str_of_string(out);
        bool comma = *separator.ptr == ',';
        mc_str after = comma ? skip_space(gap) : gap;
        if (mc_str_has_prefix(after, separator))
            return comma ? skip_space(mc_str_skip(after, 1)) : mc_str_skip(after, separator.len);
        while (comma && before.len && g_ascii_isspace(before.ptr[before.len - 1]))
            before.len--;
        bool ends = !comma || (after.len && strchr("]}", *after.ptr));
        if (ends && before.len >= separator.len &&
            mc_str_equal(mc_str_skip(before, before.len - separator.len), separator)) {
            g_string_truncate(out, before.len - separator.len);
            break;
        }
    }
    return gap;
}

static void append_step(GString *out, const mc_frame_step *step, const mc_record *record,
                        mc_frame_censor censor, void *data, bool *lacks)
{
    size_t start = out->len;
    if (record->state == MC_STATE_FRAME) {
        if (censor)
            censor(record, out, data);
        else
            mc_str_append(out, record->text);
        *lacks |= out->len - start != record->text.len;
        return;
    }
    mc_str bytes = mc_str_skip(record->native, step->head);
    mc_str_append(out, (mc_str){bytes.ptr, bytes.len - MIN(step->tail, bytes.len)});
}

GBytes *mc_frames_render(mc_frames *frames, const mc_framed_file *file, mc_frame_censor censor,
                         void *data, bool *lacks, GError **error)
{
    g_autoptr(GArray) steps = mc_frames_steps(frames, file, error);
    if (!steps)
        return NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    bool hole = *lacks = false;
    for (guint i = 0; i < steps->len && out->len <= 2 * MC_MAX_DOCUMENT_SIZE; i++) {
        const mc_frame_step *step = &g_array_index(steps, mc_frame_step, i);
        const mc_record *record;
        if (!mc_frames_line(frames, step->line, &record, error))
            return NULL;
        mc_str_append(out, hole ? close_hole(out, step->gap) : step->gap);
        size_t start = out->len;
        if (record)
            append_step(out, step, record, censor, data, lacks);
        *lacks |= hole = out->len == start && step->line != MC_FRAME_END;
    }
    gsize len = out->len;
    char *text = file->encoding
                     ? g_convert(out->str, (gssize)len, file->encoding, "UTF-8", NULL, &len, NULL)
                     : g_string_free(g_steal_pointer(&out), FALSE);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, text ? len : 0);
    mc_digest digest = mc_sha256_of(mc_str_of_bytes(bytes));
    return (text && (*lacks || mc_digest_equal(&digest, &file->sha256))) || malformed(frames, error)
               ? g_steal_pointer(&bytes)
               : NULL;
}
