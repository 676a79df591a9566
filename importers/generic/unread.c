/* A folder in a format that is known and not read. It becomes one unreadable store, so that it is
 * named once. */
#include "os/file.h"
#include "store/importer.h"
#include "store/recognise.h"
#include "store/unknown.h"

static mc_bid probe(const mc_source *source)
{
    g_autofree char *folder = NULL;
    return mc_unknown_folder(mc_source_file(source), mc_source_head(source), &folder)
               ? MC_BID_CERTAIN
               : MC_BID_NONE;
}

static void claim_all(mc_store *store, const mc_source *source, const char *folder)
{
    g_autoptr(GPtrArray) names = mc_file_list(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *location = g_build_filename(folder, names->pdata[i], NULL);
        struct stat info;
        if (lstat(location, &info) == 0 && S_ISDIR(info.st_mode))
            claim_all(store, source, location);
        else
            mc_source_claim(mc_source_at(source, location), store);
    }
}

static void claim(mc_store *store, const mc_source *source)
{
    g_autofree char *folder = NULL;
    const char *what = mc_unknown_folder(mc_source_file(source), mc_source_head(source), &folder);
    if (what) {
        claim_all(store, source, folder);
        mc_source_claim_folder(source, store, folder);
    }
    store->importer = NULL;
    g_free(store->format);
    store->format = g_strdup(MC_FORMAT_UNKNOWN);
    mc_store_problem(store, MC_STATUS_UNREADABLE, "%s", what ?: "unknown format");
}

const mc_importer mc_importer_unread = {.name = "unread", .probe = probe, .claim = claim};
