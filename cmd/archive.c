#include "cmd/archive.h"

bool mc_cli_archive_if_any(const mc_cli *cli, mc_archive **archive, GError **error)
{
    *archive = NULL;
    if (!cli->archive_named && !mc_archive_exists(cli->archive))
        return true;
    *archive = mc_archive_open(cli->archive, MC_ARCHIVE_READ, error);
    return *archive != NULL;
}

bool mc_cli_screen(const mc_cli *cli, mc_archive *archive, const mc_screen **screen, GError **error)
{
    *screen = NULL;
    return cli->reveal || !archive || (*screen = mc_archive_screen(archive, error));
}
