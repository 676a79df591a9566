#include "tui/tui.h"
#include "cmd/command.h"

#include <unistd.h>

static gboolean read_only;

static const GOptionEntry options[] = {
    {"read-only", 0, 0, G_OPTION_ARG_NONE, &read_only, "Allow no verdict and no change", NULL},
    {0},
};

static mc_exit run_tui(mc_cli *cli, GError **error)
{
    if (cli->json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        mc_fail(error, MC_ERROR_USAGE,
                "tui needs a terminal; try 'memcase status' or 'memcase report'");
        return MC_EXIT_FAILED;
    }
    mc_tui_options how = {.archive = cli->archive,
                          .archive_named = cli->archive_named,
                          .importers = cli->importers,
                          .paths = (const char *const *)cli->args,
                          .now = cli->now,
                          .now_named = cli->now_named,
                          .meaning = cli->meaning,
                          .read_only = read_only,
                          .reveal = cli->reveal,
                          .color = cli->color};
    return mc_tui_run(&how, error) ? MC_EXIT_OK : MC_EXIT_FAILED;
}

const mc_command mc_command_tui = {
    .name = "tui",
    .usage = "[PATH...]",
    .summary = "Browse, follow and repair the stores in the terminal",
    .example = "memcase tui\nmemcase tui /srv/agent/memory /backups/agent",
    .group = MC_GROUP_INVESTIGATE,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_REVEALS | MC_COMMAND_MEANING,
    .options = options,
    .run = run_tui,
};
