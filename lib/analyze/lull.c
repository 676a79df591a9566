#include "analyze/lull.h"

#include "analyze/novelty.h"
#include "archive/snapshot/snapshot.h"
#include "base/limits.h"
#include "format/json.h"
#include "format/json_out.h"
#include "os/file.h"
#include "os/stamp.h"

#define FILE_NAME "lull"

static void add_text(mc_sha256 *sha, const char *text)
{
    mc_sha256_add_part(sha, mc_str_of(text ? text : ""));
}

/* A plain snapshot counts only where it is the one that read a store. */
static bool add_archive(mc_sha256 *sha, mc_archive *archive)
{
    const mc_snapshot *latest = mc_snapshot_latest(archive);
    const GPtrArray *stores = latest ? mc_snapshot_stores(archive, latest, NULL) : NULL;
    const GPtrArray *entries = mc_ledger_entries(archive), *snapshots = mc_snapshots(archive);
    g_autoptr(GHashTable) plain = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < snapshots->len; i++) {
        const mc_snapshot *snapshot = snapshots->pdata[i];
        if (!snapshot->is_backup)
            g_hash_table_add(plain, (gpointer)snapshot->entry);
    }
    for (guint i = 0; i < entries->len; i++)
        if (!g_hash_table_contains(plain, entries->pdata[i]))
            mc_sha256_add_part(sha, ((const mc_entry *)entries->pdata[i])->json);
    for (guint i = 0; stores && i < stores->len; i++) {
        const mc_coverage *store = stores->pdata[i];
        const mc_digest *read_by = &store->read_by->entry->hash;
        add_text(sha, store->name);
        mc_sha256_add(sha, (mc_str){(const char *)read_by->bytes, sizeof read_by->bytes});
    }
    return stores;
}

/* All but the clock that decides which findings are new. What a model finds also depends on its
 * budget and its cache, so such an audit has no digest. */
static bool digest_inputs(const mc_audit_options *options, char hex[2 * sizeof(mc_digest) + 1])
{
    const mc_filter *filter = options->filter ? options->filter : &MC_FILTER_ALL;
    GKeyFile *config = options->config ? options->config : mc_archive_config(options->archive);
    g_autofree char *settings = g_key_file_to_data(config, NULL, NULL);
    const char *const texts[] = {settings, filter->store, filter->tenant, filter->owner,
                                 filter->source};
    mc_sha256 sha;

    mc_sha256_init(&sha);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        add_text(&sha, texts[i]);
    if (options->meaning || !mc_stamp_program(&sha) || !add_archive(&sha, options->archive) ||
        !mc_audit_stamp_reported(&sha, options->archive))
        return false;
    mc_hex(mc_sha256_finish(&sha).bytes, sizeof(mc_digest), hex);
    return true;
}

bool mc_lull_holds(const mc_audit_options *options)
{
    g_autofree char *path = g_build_filename(mc_archive_path(options->archive), FILE_NAME, NULL);
    g_autoptr(GBytes) bytes = mc_file_read(path, MC_MAX_RECORD_SIZE, NULL);
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *lull = bytes ? mc_json_parse(mc_str_of_bytes(bytes), arena, NULL) : NULL;
    char inputs[2 * sizeof(mc_digest) + 1];

    return lull && mc_value_get_integer(lull, "from", INT64_MAX) <= options->now &&
           options->now <= mc_value_get_integer(lull, "until", INT64_MIN) &&
           digest_inputs(options, inputs) && mc_str_is(mc_value_get_str(lull, "inputs"), inputs);
}

bool mc_lull_note(const mc_audit_options *options, const mc_audit *audit, GError **error)
{
    g_autofree char *path = g_build_filename(mc_archive_path(options->archive), FILE_NAME, NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    char inputs[2 * sizeof(mc_digest) + 1];

    mc_json_begin_object(out, NULL);
    if (audit->complete && digest_inputs(options, inputs)) {
        mc_json_put_text(out, "inputs", inputs);
        mc_json_put_int(out, "from", audit->now);
        mc_json_put_int(out, "until", audit->next_expiry);
    }
    mc_json_end_object(out);
    return mc_file_replace(path, mc_str_of_string(out), error);
}
