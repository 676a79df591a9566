#include "cmd/archive.h"
#include "cmd/terminal.h"
#include "store/url.h"

static char *key_path, *role_name;

static const GOptionEntry options[] = {
    {"key", 0, 0, G_OPTION_ARG_FILENAME, &key_path,
     "Sign with this OpenSSH Ed25519 key, which stays where it is", "FILE"},
    {"role", 0, 0, G_OPTION_ARG_FILENAME, &role_name,
     "The role of these stores, if not the guessed one", "ROLE"},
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

/* A slip of the finger should leave no archive behind. */
static bool check_request(const mc_cli *cli, GError **error)
{
    struct stat info;
    mc_role role;
    for (char **path = cli->args; *path; path++)
        if (!mc_is_url(*path) && stat(*path, &info) < 0)
            return mc_fail_errno(error, "cannot register %s", *path);
    return !role_name || mc_role_parse(role_name, &role, error);
}

static mc_exit run_init(mc_cli *cli, GError **error)
{
    if (key_path && cli->count == 0 && mc_archive_exists(cli->archive))
        return change_key(cli, error);
    g_autoptr(mc_archive) archive =
        check_request(cli, error) ? mc_archive_create(cli->archive, key_path, error) : NULL;
    if (!archive)
        return MC_EXIT_FAILED;
    if (!cli->json)
        mc_say("Created the archive %s. It is not encrypted: guard it as you do the stores.",
               cli->archive);
    return mc_cli_register(cli, archive, role_name, &(mc_backup_options){.as_of = MC_TIME_NONE},
                           error);
}

const mc_command mc_command_init = {
    .name = "init",
    .usage = "[PATH...]",
    .summary = "Create an archive and register stores",
    .example = "memcase init /var/lib/agent",
    .group = MC_GROUP_ARCHIVE,
    .max_args = MC_ANY_ARGS,
    .flags = MC_COMMAND_MAPS,
    .options = options,
    .run = run_init,
};
