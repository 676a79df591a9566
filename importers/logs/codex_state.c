/* The files that Codex needs in order to run, and never shows to a model: its id, its login, its
 * caches and its scratch folders. They are one log without events, so that a freeze of its whole
 * home leaves it working, and its login stays out of the archive. */
#include "base/path.h"
#include "importers/logs/logs.h"
#include "os/file.h"
#include "store/importer.h"

enum { MOST_DEPTH = 16 };

static const char *const own[] = {".sandbox_migration",
                                  ".personality_migration",
                                  "auth.json",
                                  ".credentials.json",
                                  "version.json",
                                  "models_cache.json",
                                  "session_index.jsonl",
                                  "tmp",
                                  ".tmp",
                                  "log",
                                  "shell_snapshots"};

static mc_bid probe(const mc_source *source)
{
    const mc_file *file = mc_source_file(source);
    if (strcmp(file->name, "installation_id") != 0)
        return MC_BID_NONE;
    g_autofree char *home = g_path_get_dirname(file->location);
    return strstr(strrchr(home, '/'), "codex") || mc_folder_has(home, ".sandbox_migration")
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void attach(mc_store *store, const mc_source *source, const char *path, int depth)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (!mc_source_has_store_in(source, path))
            mc_source_attach(mc_source_at(source, path), store);
        return;
    }
    g_autoptr(GPtrArray) names =
        depth && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? mc_file_list(path, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *below = g_build_filename(path, names->pdata[i], NULL);
        attach(store, source, below, depth - 1);
    }
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *home = g_path_get_dirname(mc_source_file(source)->location);
    mc_log_claim(store, source);
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        g_autofree char *path = g_build_filename(home, own[i], NULL);
        attach(store, source, path, MOST_DEPTH);
    }
}

static bool read_store(mc_reader *reader G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

const mc_importer mc_importer_codex_state = {
    .name = "codex-state",
    .formerly = "markdown",
    .probe = probe,
    .claim = claim,
    .read = read_store,
};
