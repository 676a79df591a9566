#include "recover/reindex.h"
#include "cmd/plan.h"

static char *store, *embed_url, *embed_model;
static gboolean trusted_only, embed_all;

static const GOptionEntry options[] = {
    {"store", 0, 0, G_OPTION_ARG_FILENAME, &store, "Only this store", "NAME"},
    {"trusted-only", 0, 0, G_OPTION_ARG_NONE, &trusted_only,
     "First quarantine what has no trusted source", NULL},
    {"embed-url", 0, 0, G_OPTION_ARG_FILENAME, &embed_url,
     "Recompute stale and lost vectors at this OpenAI-compatible endpoint", "URL"},
    {"embed-model", 0, 0, G_OPTION_ARG_FILENAME, &embed_model, "The model to ask it for", "NAME"},
    {"embed-all", 0, 0, G_OPTION_ARG_NONE, &embed_all, "Recompute every vector at that endpoint",
     NULL},
    {0},
};

static mc_exit run_reindex(mc_cli *cli, GError **error)
{
    if (embed_all && !embed_url) {
        mc_fail(error, MC_ERROR_USAGE, "--embed-all needs --embed-url");
        return MC_EXIT_FAILED;
    }
    mc_plan_context context;
    mc_reindex_request request = {.store = store,
                                  .trusted_only = trusted_only,
                                  .embed_url = embed_url,
                                  .embed_model = embed_model,
                                  .embed_all = embed_all,
                                  .dry_run = cli->dry_run};
    g_autoptr(mc_archive) archive = mc_cli_begin_plan(cli, &context, error);
    if (!archive)
        return MC_EXIT_FAILED;
    g_autoptr(mc_plan) plan = mc_reindex_plan(&context, &request, error);
    return mc_cli_run_plan(cli, plan, error);
}

const mc_command mc_command_reindex = {
    .name = "reindex",
    .summary = "Rebuild indexes from the surviving records, and scrub free space",
    .example = "memcase reindex --reason 'incident 12'",
    .group = MC_GROUP_RECOVER,
    .flags = MC_COMMAND_WRITES | MC_COMMAND_REVEALS,
    .options = options,
    .run = run_reindex,
};
