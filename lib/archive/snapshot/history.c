/* A record keeps its line number for life, so its history is what stands at that number in each
 * snapshot. The walk goes chunk by chunk, and reads a chunk only where its id changes. */
#include "archive/snapshot/history.h"
#include "archive/archive_private.h"
#include "archive/ledger/record_line.h"
#include "archive/registry.h"
#include "archive/snapshot/frame.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/progress.h"

/* One snapshot that holds the store. */
typedef struct {
    const mc_snapshot *snapshot;
    const mc_coverage *coverage;
    mc_store *backup; /* as this one holds it, where only backups do; otherwise NULL */
    bool whole;
    const mc_snapshot *before; /* the last whole one before it */
    GArray *folders;           /* of its sheet */
    GArray *chunks;            /* of the folder being walked, by their place in it */
} point;

typedef struct {
    mc_line line;
    mc_version version;
    const point *point; /* the first that has it */
} sighting;

typedef struct {
    mc_archive *archive;
    mc_history_visitor visit;
    void *data;
    bool changed_only, with_frames;
    mc_store *store;
    GArray *points;
    GArray *sightings[MC_CHUNK_LINES], *versions;
    mc_arena *arena;
} walk;

bool mc_same_version(const mc_record *a, const mc_record *b)
{
    if (!mc_str_equal(a->text, b->text))
        return false;
    g_autoptr(GString) left = g_string_new(NULL), right = g_string_new(NULL);
    mc_record_content(left, a);
    mc_record_content(right, b);
    return g_string_equal(left, right);
}

static void clear_point(gpointer data)
{
    point *at = data;
    mc_store_unref(at->backup);
    g_clear_pointer(&at->folders, g_array_unref);
    g_clear_pointer(&at->chunks, g_array_unref);
}

static walk start_walk(mc_archive *archive, mc_history_visitor visit, void *data)
{
    walk w = {.archive = archive,
              .visit = visit,
              .data = data,
              .points = g_array_new(FALSE, FALSE, sizeof(point)),
              .versions = g_array_new(FALSE, FALSE, sizeof(mc_version)),
              .arena = mc_arena_new()};
    g_array_set_clear_func(w.points, clear_point);
    for (size_t slot = 0; slot < MC_CHUNK_LINES; slot++)
        w.sightings[slot] = g_array_new(FALSE, FALSE, sizeof(sighting));
    return w;
}

static void clear_walk(walk *w)
{
    for (size_t slot = 0; slot < MC_CHUNK_LINES; slot++)
        g_array_unref(w->sightings[slot]);
    g_array_unref(w->points);
    g_array_unref(w->versions);
    mc_arena_free(w->arena);
    mc_store_unref(w->store);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(walk, clear_walk)

static point *point_at(const walk *w, guint i)
{
    return &g_array_index(w->points, point, i);
}

static bool load_points(walk *w, unsigned store, const GPtrArray *all, const mc_snapshot *until,
                        GError **error)
{
    const mc_coverage *shown = NULL;
    const mc_snapshot *before = NULL;
    bool live = false;
    git_oid sheet, previous = {0};
    g_array_set_size(w->points, 0);
    for (guint i = 0; i < all->len && (i == 0 || all->pdata[i - 1] != until); i++) {
        point at = {.snapshot = all->pdata[i], .before = before};
        const mc_coverage *coverage;
        if (!mc_snapshot_coverage(w->archive, at.snapshot, store, &coverage, error))
            return false;
        if (!coverage)
            continue;
        if (!mc_snapshot_sheet(w->archive, coverage, &sheet, error))
            return false;
        at.folders = w->points->len && git_oid_equal(&sheet, &previous)
                         ? g_array_ref(point_at(w, w->points->len - 1)->folders)
                         : mc_repo_list(w->archive->repo, &sheet, error);
        if (!at.folders)
            return false;
        previous = sheet;
        at.coverage = coverage;
        at.whole = coverage->status == MC_STATUS_OK;
        before = at.whole ? at.snapshot : before;
        shown = live && at.snapshot->is_backup ? shown : coverage;
        live |= !at.snapshot->is_backup;
        g_array_append_val(w->points, at);
    }
    for (guint i = 0; !live && i < w->points->len; i++)
        point_at(w, i)->backup = mc_coverage_store(point_at(w, i)->coverage);
    mc_store_unref(w->store);
    w->store = shown ? mc_coverage_store(shown) : NULL;
    return true;
}

static bool load_folder(walk *w, uint32_t folder, GError **error)
{
    git_oid previous = {0};
    for (guint i = 0; i < w->points->len; i++) {
        point *at = point_at(w, i);
        git_oid id = mc_sheet_folder(at->folders, folder);
        g_clear_pointer(&at->chunks, g_array_unref);
        at->chunks = i > 0 && git_oid_equal(&id, &previous)
                         ? g_array_ref(at[-1].chunks)
                         : mc_sheet_folder_chunks(w->archive->repo, &id, folder, error);
        if (!at->chunks)
            return false;
        previous = id;
    }
    return true;
}

static const mc_chunk_id *chunk_at(const walk *w, guint i, uint32_t index)
{
    return &g_array_index(point_at(w, i)->chunks, mc_chunk_id, index % MC_FOLDER_CHUNKS);
}

/* Takes in that the points from `first` to `last` have `line`, which may be NULL. */
static void observe(walk *w, GArray *sightings, const mc_line *line, const point *first,
                    const point *last)
{
    sighting *open =
        sightings->len ? &g_array_index(sightings, sighting, sightings->len - 1) : NULL;
    open = open && !open->version.gone ? open : NULL;
    if (!line) {
        for (const point *at = first; open && !open->version.gone && at <= last; at++)
            open->version.gone = at->whole ? at->snapshot : NULL;
    } else if (open && mc_str_equal(open->line.json, line->json)) {
        open->version.last = last->snapshot;
    } else {
        sighting seen = {.line = {.number = line->number,
                                  .erased = line->erased,
                                  .json = mc_arena_copy(w->arena, line->json),
                                  .binary = mc_arena_copy(w->arena, line->binary)},
                         .version = {.first = first->snapshot,
                                     .last = last->snapshot,
                                     .before = first->before,
                                     .line = line->number},
                         .point = first};
        g_array_append_val(sightings, seen);
    }
}

static bool is_constant(const mc_version *version, guint count)
{
    return count == 1 && !version->before && !version->gone;
}

static bool visit_slot(walk *w, const GArray *sightings, GError **error)
{
    if (sightings->len == 0 ||
        (w->changed_only &&
         is_constant(&g_array_index(sightings, sighting, 0).version, sightings->len)))
        return true;
    g_array_set_size(w->versions, 0);
    mc_version *last = NULL;
    for (guint i = 0; i < sightings->len; i++) {
        const sighting *seen = &g_array_index(sightings, sighting, i);
        mc_record *record = seen->line.erased ? NULL : mc_arena_alloc(w->arena, sizeof *record);
        if (record && !mc_record_line_get(&seen->line, w->store, MC_WANT_VECTOR | MC_WANT_NATIVE,
                                          w->arena, record, error))
            return false;
        if (record && record->state == MC_STATE_FRAME &&
            !(w->with_frames && mc_str_is(record->container, MC_FRAME_TEXT)))
            return true;
        if (record && seen->point->backup)
            record->path = mc_record_line_path(seen->point->backup, record->file, w->arena);
        /* A backup that was recorded later may hold the same version under another salt. */
        if (last && !last->gone &&
            (record && last->record ? mc_same_version(record, last->record)
                                    : record == last->record)) {
            last->last = seen->version.last;
            last->gone = seen->version.gone;
            continue;
        }
        g_array_append_val(w->versions, seen->version);
        last = &g_array_index(w->versions, mc_version, w->versions->len - 1);
        last->record = record;
    }
    const mc_version *versions = (const mc_version *)w->versions->data;
    return (w->changed_only && is_constant(versions, w->versions->len)) ||
           w->visit(versions, w->versions->len, w->data, error);
}

/* Walks a chunk in the loaded folder. `slots` has a bit for each line that is wanted. */
static bool walk_chunk(walk *w, uint32_t index, uint64_t slots, GError **error)
{
    guint same = 1;
    while (same < w->points->len &&
           mc_chunk_id_equal(chunk_at(w, 0, index), chunk_at(w, same, index)))
        same++;
    if (same == w->points->len &&
        (w->changed_only || git_oid_is_zero(&chunk_at(w, 0, index)->json)))
        return true;

    g_auto(mc_chunk) chunk = {0};
    mc_arena_reset(w->arena);
    for (uint32_t slot = 0; slot < MC_CHUNK_LINES; slot++)
        g_array_set_size(w->sightings[slot], 0);

    for (guint first = 0, end = 1; first < w->points->len; first = end++) {
        const mc_chunk_id *id = chunk_at(w, first, index);
        while (end < w->points->len && mc_chunk_id_equal(id, chunk_at(w, end, index)))
            end++;
        if (!mc_chunk_load(&chunk, w->archive->repo, id, error))
            return false;
        for (uint32_t slot = 0; slot < MC_CHUNK_LINES; slot++)
            if (slots >> slot & 1)
                observe(w, w->sightings[slot], mc_chunk_line(&chunk, index * MC_CHUNK_LINES + slot),
                        point_at(w, first), point_at(w, end - 1));
    }
    for (uint32_t slot = 0; slot < MC_CHUNK_LINES; slot++)
        if (!visit_slot(w, w->sightings[slot], error))
            return false;
    return mc_progress_add((uint64_t)__builtin_popcountll(slots), error);
}

static bool walk_store(walk *w, GError **error)
{
    uint32_t folders = 0;
    bool differs = false;
    for (guint i = 0; i < w->points->len; i++) {
        folders = MAX(folders, mc_sheet_folder_count(point_at(w, i)->folders));
        differs |= point_at(w, i)->folders != point_at(w, 0)->folders;
    }
    if (w->changed_only && !differs)
        return true;
    for (uint32_t folder = 0; folder < folders; folder++) {
        if (!load_folder(w, folder, error))
            return false;
        for (uint32_t i = 0; i < MC_FOLDER_CHUNKS; i++)
            if (!walk_chunk(w, folder * MC_FOLDER_CHUNKS + i, UINT64_MAX, error))
                return false;
    }
    return true;
}

bool mc_history_each(mc_archive *archive, const mc_history_options *options,
                     mc_history_visitor visit, void *data, GError **error)
{
    static const mc_history_options everything;
    options = options ?: &everything;
    g_auto(walk) w = start_walk(archive, visit, data);
    w.changed_only = options->changed_only;
    w.with_frames = options->with_frames;
    g_autoptr(GPtrArray) pair = g_ptr_array_new();
    g_ptr_array_add(pair, (gpointer)options->between[0]);
    g_ptr_array_add(pair, (gpointer)options->between[1]);
    const GPtrArray *stores = mc_registry_stores(archive, error);
    const mc_registration *only = options->store ? mc_registry_find(archive, options->store) : NULL;
    guint count = options->store ? only != NULL : stores ? stores->len : 0;
    for (guint i = 0; i < count; i++) {
        const mc_registration *store = only ?: stores->pdata[i];
        mc_progress_step(0, "reading the history of %s", store->name);
        if (!load_points(&w, store->number, options->between[0] ? pair : mc_snapshots(archive),
                         options->until, error) ||
            !walk_store(&w, error))
            return false;
    }
    return stores != NULL;
}

static int compare_lines(gconstpointer a, gconstpointer b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return MC_ORDER(left, right);
}

static bool walk_lines(walk *w, GArray *lines, GError **error)
{
    g_array_sort(lines, compare_lines);
    uint32_t loaded = UINT32_MAX;
    for (const uint32_t *line = (uint32_t *)lines->data, *end = line + lines->len; line < end;) {
        uint32_t index = *line / MC_CHUNK_LINES, folder = index / MC_FOLDER_CHUNKS;
        uint64_t slots = 0;
        for (; line < end && *line / MC_CHUNK_LINES == index; line++)
            slots |= (uint64_t)1 << *line % MC_CHUNK_LINES;
        if ((folder != loaded && !load_folder(w, folder, error)) ||
            !walk_chunk(w, index, slots, error))
            return false;
        loaded = folder;
    }
    return true;
}

bool mc_history_of(mc_archive *archive, const char *const *names, mc_history_visitor visit,
                   void *data, GError **error)
{
    g_auto(walk) w = start_walk(archive, visit, data);
    w.with_frames = true;
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const GPtrArray *stores = mc_registry_stores(archive, error);
    if (!stores)
        return false;
    g_autoptr(mc_index) index = mc_index_open(archive, error);
    if (!index)
        return false;
    g_auto(mc_index_names) keys = mc_index_names_of(index, names);
    for (unsigned store = 1; store <= stores->len; store++) {
        g_array_set_size(lines, 0);
        mc_index_lines_named(index, store, &keys, lines);
        if (lines->len > 0 && !(load_points(&w, store, mc_snapshots(archive), NULL, error) &&
                                walk_lines(&w, lines, error)))
            return false;
    }
    return true;
}

bool mc_version_spans(const mc_version *version, const mc_snapshot *snapshot)
{
    return mc_snapshot_compare(version->first, snapshot) <= 0 &&
           mc_snapshot_compare(snapshot, version->last) <= 0;
}
