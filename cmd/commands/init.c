#include "cmd/register.h"
#include "cmd/terminal.h"

static char *key_path, *role_name, *reason;
static gboolean discover;

static const GOptionEntry options[] = {
    MC_DISCOVER_OPTION(discover),
    {"key", 0, 0, G_OPTION_ARG_FILENAME, &key_path,
     "Sign with this OpenSSH Ed25519 key, which stays where it is", "FILE"},
    {"role", 0, 0, G_OPTION_ARG_FILENAME, &role_name,
     "The role of these stores, if not the guessed one", "ROLE"},
    {"reason", 0, 0, G_OPTION_ARG_FILENAME, &reason, "Why, for the ledger", "TEXT"},
    {0},
};

static mc_exit change_key(const mc_cli *cli, GError **error)
{
    bool endorsed;
    if (!mc_archive_change_key(cli->archive, key_path, &endorsed, error))
        return MC_EXIT_FAILED;
    if (!endorsed)
        mc_say_aside("The old key was not at hand, so 'memcase verify' now needs --signer with the "
                     "new one.");
    if (cli->json)
        mc_say("{\"endorsed\":%s}", endorsed ? "true" : "false");
    else
        mc_say("%s signs from now on.", key_path);
    return MC_EXIT_OK;
}

static mc_exit run_init(mc_cli *cli, GError **error)
{
    if (key_path && cli->count == 0 && !discover && mc_archive_exists(cli->archive))
        return change_key(cli, error);
    mc_add_request request = {
        .paths = (const char *const *)cli->args, .role = role_name, .map = cli->map};
    if (!mc_add_request_check(cli->importers, &request, error))
        return MC_EXIT_FAILED;
    g_autoptr(mc_archive) archive = mc_archive_create(cli->archive, key_path, error);
    if (!archive)
        return MC_EXIT_FAILED;
    if (!cli->json)
        mc_say("Created the archive %s. It is not encrypted: guard it as you do the stores.",
               cli->archive);
    return (discover ? mc_cli_register_found : mc_cli_register)(cli, archive, &request, reason,
                                                                error);
}

const mc_command mc_command_init = {
    .name = "init",
    .usage = "[PATH...]",
    .summary = "Create an archive and register stores",
    .example = "memcase init /var/lib/agent\nmemcase init --discover",
    .group = MC_GROUP_ARCHIVE,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS | MC_COMMAND_CREATES,
    .options = options,
    .run = run_init,
};
