#include "archive/registry.h"
#include "case/embedding.h"
#include "cmd/options.h"
#include "cmd/shard.h"
#include "cmd/terminal.h"
#include "format/json_out.h"
#include "meaning/install.h"
#include "report/lines.h"
#include "report/meaning.h"

static char *from, *budget;
static mc_shard_flags split;

static const GOptionEntry options[] = {
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &from, "fetch: copy the files from this folder", "DIR"},
    {"budget", 0, 0, G_OPTION_ARG_FILENAME, &budget, "index: stop after this long", "TIME"},
    MC_SHARD_OPTIONS(split),
    {0},
};

static void begin_json(GString *out, const char *folder)
{
    mc_json_begin_object(out, NULL);
    mc_json_put_text(out, "model", MC_MODEL_NAME);
    mc_json_put_text(out, "folder", folder);
}

static mc_exit run_fetch(const mc_cli *cli, const char *folder, GError **error)
{
    uint64_t moved = 0;
    if (!mc_model_install(folder, from, &moved, error))
        return MC_EXIT_FAILED;
    g_autoptr(GString) out = g_string_new(NULL);
    if (cli->json) {
        begin_json(out, folder);
        mc_json_put_int(out, "bytes", (int64_t)moved);
        mc_json_end_object(out);
    } else {
        mc_put_line(out, "The model is %sinstalled in %s. --meaning uses it.",
                    moved ? "" : "already ", folder);
    }
    mc_print(out);
    g_autoptr(GError) trouble = NULL;
    g_autoptr(mc_meaning) meaning = mc_meaning_open(&(mc_meaning_options){0}, &trouble);
    if (!meaning)
        mc_say_aside("note: %s", trouble->message);
    return MC_EXIT_OK;
}

/* A model that is absent is a state to report, and one that is wrong a failed verification. */
static mc_exit run_status(const mc_cli *cli, const char *folder, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    g_autoptr(mc_archive) archive = NULL;
    g_autoptr(mc_meaning) meaning = NULL;
    if (mc_archive_exists(cli->archive) &&
        !(archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error)))
        return MC_EXIT_FAILED;
    bool installed = mc_model_verify(folder, true, &trouble), lasts;
    if (installed)
        mc_case_open_meaning(archive, (mc_meaning_wish){.use = MC_MEANING_ON}, &meaning, &trouble);
    size_t cached = meaning ? mc_meaning_cached(meaning, &lasts) : 0;

    g_autoptr(GString) out = g_string_new(NULL);
    if (cli->json) {
        begin_json(out, folder);
        mc_json_put_bool(out, "installed", installed);
        mc_json_put_bool(out, "usable", meaning);
        mc_json_put_text(out, "problem", trouble ? trouble->message : NULL);
        mc_json_put_text(out, "sha256", mc_model_files[MC_MODEL_WEIGHTS].sha256);
        mc_json_put_int_if(out, "cached_sentences", meaning && archive, (int64_t)cached);
        mc_json_end_object(out);
    } else {
        mc_put_line(out, "Model:   %s", MC_MODEL_NAME);
        mc_put_line(out, "Folder:  %s", folder);
        mc_put_line(out, "State:   %s",
                    trouble ? trouble->message : "installed, and its hashes hold");
        if (meaning && archive)
            mc_put_line(out, "Cache:   %s", MC_COUNT_TEXT(cached, "sentence"));
    }
    mc_print(out);
    return g_error_matches(trouble, MC_ERROR, MC_ERROR_VERIFY) ? MC_EXIT_UNVERIFIED : MC_EXIT_OK;
}

/* The archive is locked only for this step, and only if it has something to do. */
static bool complete_list(const mc_cli *cli, mc_archive *reader, mc_meaning *meaning, size_t *added,
                          GError **error)
{
    size_t due = 0;
    g_autoptr(mc_list) trial = mc_list_load(reader, error);
    if (!trial || !mc_case_complete_gists(reader, trial, NULL, meaning, &due, error))
        return false;
    if (due == 0)
        return true;
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_WRITE, error);
    g_autoptr(mc_list) list = archive ? mc_list_load(archive, error) : NULL;
    g_autoptr(mc_change) change = list ? mc_change_new(archive, "vectors", NULL, error) : NULL;
    if (!change || !mc_case_complete_gists(archive, list, change, meaning, added, error))
        return false;
    mc_change_set_count(change, (int64_t)*added);
    return mc_change_commit(change, error);
}

static void print_index(const mc_cli *cli, const char *folder, mc_meaning *meaning, mc_shard shard,
                        const mc_embedding_result *result, size_t entries)
{
    bool lasts;
    size_t cached = mc_meaning_cached(meaning, &lasts);
    mc_meaning_progress done = mc_meaning_so_far(meaning);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *caveat = mc_meaning_caveat(&done);
    if (cli->json) {
        begin_json(out, folder);
        mc_meaning_json(out, &done);
        mc_json_put_int(out, "cached_sentences", (int64_t)cached);
        mc_json_put_int(out, "entries", (int64_t)entries);
        if (result->part)
            mc_shard_json(out, shard, result->part);
        if (split.merge)
            mc_json_put_int(out, "merged_sentences", (int64_t)result->taken);
        mc_json_end_object(out);
    } else {
        if (split.merge)
            mc_put_line(out, "Took %s from the parts.", MC_COUNT_TEXT(result->taken, "sentence"));
        if (result->part)
            mc_put_line(out, "Embedded %s, and wrote %s.",
                        MC_COUNT_TEXT(done.embedded, "new sentence"), result->part);
        else
            mc_put_line(out, "Embedded %s; the cache holds %zu.",
                        MC_COUNT_TEXT(done.embedded, "new sentence"), cached);
        if (entries)
            mc_put_line(out, "Gave a vector to %s.",
                        MC_COUNT_WORDS(entries, "list entry", "list entries"));
        if (caveat)
            mc_put_line(out, "%s Run it again to go on.", caveat);
    }
    mc_print(out);
}

static bool check_cache(const mc_cli *cli, const mc_meaning *meaning, GError **error)
{
    bool lasts;
    mc_meaning_cached(meaning, &lasts);
    return lasts || mc_fail(error, MC_ERROR_IO, "cannot write the cache in %s/index", cli->archive);
}

/* A shard needs only to read the archive. The list is left to the merge, which changes it once the
 * parts have been held against it. */
static mc_exit run_index(const mc_cli *cli, const char *folder, GError **error)
{
    mc_meaning_wish wish = {.use = MC_MEANING_ON};
    mc_embedding_options how = {.part_folder = split.folder,
                                .merge = (const char *const *)split.merge};
    if (!mc_option_budget(budget, &wish.budget, error) ||
        !mc_shard_flags_read(&split, &how.shard, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_archive) archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    g_autoptr(mc_meaning) meaning = NULL;
    if (!archive || !mc_case_open_meaning(archive, wish, &meaning, error) ||
        (!split.shard && !check_cache(cli, meaning, error)))
        return MC_EXIT_FAILED;
    g_autoptr(mc_estate) estate = mc_registry_estate(archive, cli->importers, NULL, error);
    mc_embedding_result result;
    if (!estate || !mc_case_index_meaning(archive, estate, meaning, &how, &result, error))
        return MC_EXIT_FAILED;
    size_t entries = 0;
    if (!split.shard && (!complete_list(cli, archive, meaning, &entries, error) ||
                         !check_cache(cli, meaning, error)))
        return MC_EXIT_FAILED;
    print_index(cli, folder, meaning, how.shard, &result, entries);
    g_free(result.part);
    return mc_print_trouble(estate->stores, NULL);
}

static mc_exit run_model(mc_cli *cli, GError **error)
{
    const char *action = cli->count ? cli->args[0] : "status";
    bool fetches = strcmp(action, "fetch") == 0, indexes = strcmp(action, "index") == 0;
    g_autofree char *folder = mc_model_folder();
    if (!fetches && !indexes && strcmp(action, "status") != 0)
        mc_fail(error, MC_ERROR_USAGE, "usage: memcase model %s", cli->command->usage);
    else if ((from && !fetches) ||
             ((budget || split.shard || split.folder || split.merge) && !indexes))
        mc_fail(error, MC_ERROR_USAGE,
                "--from goes with fetch only, and --budget, --shard and --merge with index");
    else
        return (fetches ? run_fetch : indexes ? run_index : run_status)(cli, folder, error);
    return MC_EXIT_FAILED;
}

const mc_command mc_command_model = {
    .name = "model",
    .usage = "status | fetch | index",
    .summary = "Install the optional language model, and fill its cache",
    .example = "memcase model fetch\nmemcase model index --budget 10m",
    .group = MC_GROUP_OTHER,
    .max_args = 1,
    .options = options,
    .run = run_model,
};
