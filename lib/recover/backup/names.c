#include "recover/backup/names.h"
#include "archive/list/leaf_match.h"
#include "base/path.h"
#include "format/folder.h"

#define IN_NAME "its name"

typedef struct {
    const mc_list_matcher *matcher;
    mc_scan_result *found;
    const GPtrArray *parts; /* of a folder, which have the hits in place of `found`; or NULL */
    const char *label;      /* what the paths start with */
    bool is_past;
} naming;

/* A name that is no part's own, such as that of an empty folder, goes to the first. */
static mc_scan_result *result_for(const naming *job, const char *path)
{
    if (job->found)
        return job->found;
    for (guint i = 0; i < job->parts->len; i++) {
        const mc_check_result *part = job->parts->pdata[i];
        if (mc_path_is_within(part->path, path) ||
            (g_str_has_prefix(path, part->path) && strchr("/!", path[strlen(part->path)])))
            return part->found;
    }
    return ((const mc_check_result *)job->parts->pdata[0])->found;
}

/* `text` is what the member of that name has at `place`. */
static bool scan_text(const naming *job, const char *member, const char *place, const char *text)
{
    if (!text || mc_list_matcher_is_empty(job->matcher))
        return false;
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(mc_hit));
    mc_list_match_leaves(job->matcher,
                         &(mc_value){.type = MC_VALUE_STRING, .text = mc_str_of(text)}, MC_STR_NONE,
                         hits);
    if (!hits->len)
        return false;
    g_autofree char *path = g_strconcat(job->label, member, NULL);
    mc_scan_result *found = result_for(job, path);
    ++*(job->is_past ? &found->residue : &found->live);
    found->verdict = MAX(found->verdict, job->is_past ? MC_CHECK_RESIDUE : MC_CHECK_LIVE);
    if (found->hits->len < MC_SCAN_LISTED) {
        mc_hit hit = g_array_index(hits, mc_hit, 0);
        mc_sighting *sighting = mc_sighting_new(NULL, hit.entry, mc_hit_name(hit.kind));
        sighting->path = g_steal_pointer(&path);
        sighting->place = g_strdup(place);
        g_ptr_array_add(found->hits, sighting);
    }
    return true;
}

static void scan_members(const naming *job, const mc_bundle *bundle, bool only_links)
{
    const char *last = NULL; /* hit, which stands for all below it */
    for (guint i = 0; bundle && i < bundle->members->len; i++) {
        const mc_member *member = bundle->members->pdata[i];
        if (only_links && member->type != MC_MEMBER_SYMLINK)
            continue;
        if (!(last && mc_path_is_within(member->name, last)) &&
            scan_text(job, member->name, IN_NAME, member->name))
            last = member->name;
        scan_text(job, member->name, "the target of the link", member->target);
    }
}

static void scan_folder(const naming *job, const char *folder)
{
    g_autoptr(mc_bundle) all = mc_folder_list(folder, NULL);
    scan_members(job, all, false);
}

static void scan_layer(naming job, const mc_layer *layer, bool as_edited)
{
    const mc_bundle *bundle = layer->bundle;
    job.label = layer->label;
    for (const mc_layer *around = layer; around; around = around->parent)
        job.is_past |= around->git == MC_GIT_PAST || around->passed_on;
    if (bundle->other_names) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, bundle->other_names);
        for (void *name, *kind; g_hash_table_iter_next(&each, &name, &kind);)
            scan_text(&job, name, kind, name);
    }
    /* The members of these are named by memcase, or after the file around them. */
    if (layer->git == MC_GIT_PAST || bundle->is_one_file || mc_bundle_is_compressed_file(bundle))
        return;
    if (as_edited)
        scan_folder(&job, layer->folder);
    scan_members(&job, bundle, as_edited);
}

void mc_names_scan_backup(const mc_list_matcher *matcher, const mc_backup *backup,
                          const mc_stage *stage, mc_check_result *result)
{
    naming job = {.matcher = matcher, .found = result->found, .parts = result->parts};
    for (guint i = 0; i < stage->layers->len; i++)
        scan_layer(job, stage->layers->pdata[i], false);
    if (backup->source.fetch || backup->form == MC_BACKUP_PACKED)
        return;
    for (char **part = backup->parts; *part; part++) {
        g_autofree char *label = g_build_filename(*part, "/", NULL);
        job.label = label;
        scan_folder(&job, *part);
    }
}

void mc_names_scan_to_restore(const mc_list_matcher *matcher, const mc_stage *stage,
                              mc_scan_result *found)
{
    for (guint i = 0; i < stage->layers->len; i++)
        scan_layer((naming){.matcher = matcher, .found = found}, stage->layers->pdata[i], true);
}

void mc_names_scan_store(const mc_list_matcher *matcher, const mc_store *store,
                         mc_scan_result *found)
{
    naming job = {.matcher = matcher, .found = found, .label = ""};
    if (store->role == MC_ROLE_LOG || !store->files->len ||
        scan_text(&job, store->path, IN_NAME, store->member))
        return;
    for (guint i = 0; i < store->files->len; i++) {
        const mc_file *file = store->files->pdata[i];
        if (strcmp(file->location, store->location) != 0)
            scan_text(&job, file->path, IN_NAME, file->name);
    }
}
