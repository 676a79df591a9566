/* The stores as they are now, against a snapshot. Nothing is recorded. */
#include "archive/registry.h"
#include "archive/snapshot/diff.h"
#include "archive/snapshot/drift.h"
#include "archive/snapshot/frame.h"
#include "archive/snapshot/snapshot_private.h"
#include "base/limits.h"
#include "format/rows.h"
#include "format/textfile.h"
#include "store/gone.h"
#include "store/stores.h"

typedef struct {
    mc_archive *archive;
    const mc_query_filter *filter;
    mc_diff_visitor visit;
    void *data;
    mc_diff_gaps *gaps;
    /* For the store at hand, before and after: the lines of its changed records. */
    mc_tally *lines[2];
    GPtrArray *natives[2]; /* the first few of their native bytes, as GBytes */
} comparison;

enum { MOST_NATIVES = 256, MOST_HEAD = 24 };

/* Lines are told apart by what they say, so that a comma or an indent that comes with a new record
 * is no change around the records. 0 if it says nothing. */
static uint64_t hash_words(mc_str line)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (size_t i = 0; i < line.len; i++)
        if (g_ascii_isalnum(line.ptr[i]) || line.ptr[i] & 0x80)
            g_string_append_c(words, line.ptr[i]);
    return words->len ? mc_hash(mc_str_of_string(words)) : 0;
}

/* A record that shares a line of JSON with others is saved as a row, which has its part of that. */
static mc_str bytes_in_file(const mc_record *record, mc_arena *arena)
{
    const mc_value *rows = record->native.len ? mc_rows_parse(record->native, arena, NULL) : NULL;
    mc_str json = mc_value_get_str(mc_value_first(rows), "json");
    return json.len ? json : record->native;
}

static bool take_change(const mc_record *before, const mc_record *after, void *data, GError **error)
{
    comparison *diff = data;
    const mc_record *sides[] = {before, after};
    for (size_t side = 0; side < 2; side++) {
        if (!sides[side] || !diff->lines[side])
            continue;
        g_autoptr(mc_arena) arena = mc_arena_new();
        mc_str native = bytes_in_file(sides[side], arena);
        if (native.len && diff->natives[side]->len < MOST_NATIVES)
            g_ptr_array_add(diff->natives[side], g_bytes_new(native.ptr, native.len));
        else
            for (mc_str line; mc_str_next(&native, '\n', &line);)
                mc_tally_add(diff->lines[side], hash_words(line));
    }
    return !(mc_query_passes(diff->filter, before) || mc_query_passes(diff->filter, after)) ||
           diff->visit(before, after, diff->data, error);
}

static bool take_added(const mc_record *record, void *data, GError **error)
{
    return take_change(NULL, record, data, error);
}

static bool take_removed(const mc_version *versions, size_t count, void *data, GError **error)
{
    return !versions[count - 1].record ||
           take_change(versions[count - 1].record, NULL, data, error);
}

/* A record may share its line with others, so it is cut out where it can be found. */
static GString *without_records(const comparison *diff, size_t side, mc_str text)
{
    GString *rest = mc_str_append(g_string_new(NULL), text);
    for (guint i = 0; i < diff->natives[side]->len; i++) {
        mc_str native = mc_str_trim(mc_str_of_bytes(diff->natives[side]->pdata[i]));
        const char *at = NULL;
        /* Native bytes may begin with a few that are not in the file. */
        for (size_t head = 0; !at && head <= MOST_HEAD && head < native.len; head++) {
            at = mc_str_find(mc_str_of_string(rest), mc_str_skip(native, head));
            if (at)
                g_string_erase(rest, at - rest->str, (gssize)(native.len - head));
        }
        for (mc_str line; !at && mc_str_next(&native, '\n', &line);)
            mc_tally_add(diff->lines[side], hash_words(line));
    }
    return rest;
}

/* The lines of `text` that are neither in `other` nor among those of records. */
static GString *lines_only_in(const GString *text, const GString *other, const mc_tally *records)
{
    g_autoptr(mc_tally) theirs = mc_tally_new(), met = mc_tally_new();
    GString *only = g_string_new(NULL);
    mc_str line, rest = mc_str_of_string(other);
    while (mc_str_next(&rest, '\n', &line))
        mc_tally_add(theirs, hash_words(line));
    for (rest = mc_str_of_string(text); mc_str_next(&rest, '\n', &line);) {
        uint64_t hash = hash_words(line);
        if (hash && !mc_tally_get(records, hash) &&
            mc_tally_add(met, hash) > mc_tally_get(theirs, hash))
            mc_str_append(g_string_append(only, only->len ? " " : ""), mc_str_trim(line));
    }
    return only;
}

static bool compare_file(comparison *diff, mc_store *store, const mc_file *file, mc_frames *frames,
                         const mc_framed_file *framed, GError **error)
{
    bool lacks = false;
    g_autoptr(GBytes) now = mc_file_read(file->location, MC_MAX_DOCUMENT_SIZE, NULL);
    mc_digest digest = mc_sha256_of(now ? mc_str_of_bytes(now) : MC_STR(""));
    if (!now || mc_digest_equal(&digest, &framed->sha256))
        return true;
    g_autoptr(GBytes) then = mc_frames_render(frames, framed, NULL, NULL, &lacks, error);
    if (!then)
        return false;
    g_autoptr(GBytes) old_text = mc_text_sniff(mc_str_of_bytes(then));
    g_autoptr(GBytes) new_text = mc_text_sniff(mc_str_of_bytes(now));
    g_autoptr(GString) before = without_records(diff, 0, mc_str_of_bytes(old_text ?: then));
    g_autoptr(GString) after = without_records(diff, 1, mc_str_of_bytes(new_text ?: now));
    g_autoptr(GString) lost = lines_only_in(before, after, diff->lines[0]);
    g_autoptr(GString) gained = lines_only_in(after, before, diff->lines[1]);
    if (lacks || (!lost->len && !gained->len))
        return true;
    mc_record sides[2];
    for (size_t side = 0; side < 2; side++) {
        sides[side] = mc_record_blank(store);
        sides[side].state = MC_STATE_FRAME;
        sides[side].path = mc_str_of(file->path);
        sides[side].text = mc_str_of_string(side ? gained : lost);
    }
    return diff->visit(&sides[0], &sides[1], diff->data, error);
}

static bool compare_frames(comparison *diff, mc_store *store, const mc_coverage *since,
                           GError **error)
{
    if (diff->filter->tenant || diff->filter->owner || diff->filter->session)
        return true;
    g_autoptr(mc_frames) frames = mc_frames_open(diff->archive, since->read_by, store->name, error);
    if (frames && !frames->files->len)
        g_ptr_array_add(diff->gaps->unframed, mc_store_ref(store));
    for (guint i = 0; frames && i < frames->files->len; i++) {
        const mc_framed_file *framed = &g_array_index(frames->files, mc_framed_file, i);
        const mc_file *file = mc_store_file(store, mc_str_of(framed->name));
        if (file && !compare_file(diff, store, file, frames, framed, error))
            return false;
    }
    return frames != NULL;
}

static bool compare_read(comparison *diff, mc_store *store, const mc_coverage *since,
                         GError **error)
{
    for (size_t side = 0; side < 2; side++) {
        diff->lines[side] = mc_tally_new();
        diff->natives[side] = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    }
    bool done =
        mc_drift_each(diff->archive, store, since, take_change, diff, error) &&
        (store->status == MC_STATUS_UNREADABLE || compare_frames(diff, store, since, error));
    for (size_t side = 0; side < 2; side++) {
        g_clear_pointer(&diff->lines[side], mc_tally_free);
        g_ptr_array_unref(diff->natives[side]);
    }
    return done;
}

static bool compare_store(comparison *diff, mc_store *store, const mc_coverage *since,
                          GError **error)
{
    bool is_current = mc_coverage_is_current(since, store), done = true;
    if (store->importer && !is_current) {
        done = since ? compare_read(diff, store, since, error)
                     : mc_store_read(store, MC_WANT_LIVE, take_added, diff, error);
    } else if (!store->importer && since &&
               (!store->files->len || mc_store_is_placeholder(store))) {
        mc_history_options options = {.store = store->name,
                                      .between = {since->read_by, since->read_by}};
        done = mc_history_each(diff->archive, &options, take_removed, diff, error);
    }
    mc_status status = is_current ? since->status : store->status;
    if (status != MC_STATUS_OK) {
        diff->gaps->unreadable = true;
        g_ptr_array_add(diff->gaps->unknown,
                        g_strdup_printf("%s: %s", store->name,
                                        store->problems->len ? (char *)store->problems->pdata[0]
                                                             : "it is read only in part"));
    }
    return done;
}

/* What the last snapshot up to `last` that holds the store has of it. */
static const mc_coverage *find_coverage(mc_archive *archive, const mc_store *store,
                                        const mc_snapshot *last)
{
    const GPtrArray *all = mc_snapshots(archive);
    for (guint i = all->len; i-- > 0;) {
        const mc_snapshot *snapshot = all->pdata[i];
        if (last ? mc_snapshot_compare(snapshot, last) > 0 : snapshot->is_backup)
            continue;
        const mc_coverage *coverage = mc_snapshot_store(archive, snapshot, store->name);
        if (coverage && mc_coverage_holds(coverage))
            return coverage;
    }
    return NULL;
}

bool mc_diff_live(mc_archive *archive, const GPtrArray *stores, const char *from,
                  const mc_query_filter *filter, mc_diff_visitor visit, void *data,
                  mc_diff_gaps *gaps, GError **error)
{
    *gaps = mc_diff_gaps_new();
    const mc_snapshot *last = from ? mc_snapshot_find(archive, from, error) : NULL;
    if ((from && !last) || !mc_query_check(archive, filter, error))
        return false;
    comparison diff = {
        .archive = archive, .filter = filter, .visit = visit, .data = data, .gaps = gaps};
    for (guint i = 0; i < stores->len; i++) {
        mc_store *store = stores->pdata[i];
        if (filter->store ? strcmp(filter->store, store->name) != 0 : store->role == MC_ROLE_LOG)
            continue;
        if (!compare_store(&diff, store, find_coverage(archive, store, last), error))
            return false;
    }
    return true;
}

static bool note_due(const mc_record *before G_GNUC_UNUSED, const mc_record *after G_GNUC_UNUSED,
                     void *data, GError **error G_GNUC_UNUSED)
{
    *(bool *)data = true;
    return true;
}

bool mc_diff_count_due(mc_archive *archive, const GPtrArray *stores, unsigned *count,
                       GError **error)
{
    g_auto(mc_diff_gaps) gaps = mc_diff_gaps_new();
    bool due = false;
    comparison diff = {.archive = archive,
                       .filter = &(mc_query_filter){0},
                       .visit = note_due,
                       .data = &due,
                       .gaps = &gaps};
    *count = 0;
    for (guint i = 0; i < stores->len; i++, due = false) {
        mc_store *store = stores->pdata[i];
        if (store->role == MC_ROLE_LOG || (!store->importer && !mc_store_is_gone(store)) ||
            mc_store_is_server(store))
            continue;
        if (!compare_store(&diff, store, find_coverage(archive, store, NULL), error))
            return false;
        *count += due;
    }
    return true;
}
