#include "store/backup/gaps.h"
#include "base/path.h"

/* A compressed file of nothing is no larger. */
enum { EMPTY_SIZE = 80 };

static bool leads_out(const mc_layer *layer, const mc_member *link)
{
    g_autofree char *own = g_build_filename(layer->folder, link->name, "..", NULL);
    g_autofree char *target = g_canonicalize_filename(link->target, own);
    return !mc_path_is_within(target, layer->folder) || !g_file_test(target, G_FILE_TEST_EXISTS);
}

void mc_layer_note_links(const mc_layer *layer, mc_stage *stage)
{
    for (guint i = 0; i < layer->bundle->members->len; i++) {
        const mc_member *member = layer->bundle->members->pdata[i];
        if (member->type != MC_MEMBER_SYMLINK || !member->target || !leads_out(layer, member))
            continue;
        g_ptr_array_add(stage->skipped,
                        g_strconcat(layer->label, member->name,
                                    ": a link to what the backup does not hold", NULL));
        stage->is_increment |= g_regex_match_simple(
            "\\.(db3?|sqlite3?|mdb|rdb|jsonl)$", member->name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
    }
}

char *mc_layer_log_apart(const mc_layer *layer)
{
    const char *ending = layer->file ? strrchr(layer->file, '.') : NULL;
    if (!ending || !mc_bundle_is_compressed_file(layer->bundle))
        return NULL;
    g_autofree char *log =
        g_strdup_printf("%.*s-wal%s", (int)(ending - layer->file), layer->file, ending);
    g_autofree char *name = g_path_get_basename(log);
    struct stat info;
    return stat(log, &info) == 0 && info.st_size > EMPTY_SIZE
               ? g_strdup_printf("its WAL lies apart, in %s; decompress both into one folder", name)
               : NULL;
}
