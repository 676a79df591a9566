#include "store/backup/vault/repository.h"
#include "base/limits.h"
#include "base/progress.h"
#include "format/json.h"
#include "os/child.h"
#include "os/file.h"
#include "os/scratch.h"
#include "store/backup/vault/layout.h"
#include "store/server.h"
#include "store/url.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

enum { SHORT_ID = 8, LONGEST_CAUSE = 300, SHORTEST_SECRET = 4 };

/* An address, taken apart. */
typedef struct {
    char *shown; /* without the snapshot */
    char *program;
    char *place;    /* as the program takes it */
    char *snapshot; /* may be NULL */
    bool is_local;
} repository;

static void free_repository(void *data)
{
    repository *repo = data;
    g_free(repo->shown);
    g_free(repo->program);
    g_free(repo->place);
    g_free(repo->snapshot);
    g_free(repo);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(repository, free_repository)

/* The "::" of an IPv6 address is in brackets. */
static const char *find_snapshot(const char *address)
{
    const char *host = strchr(address, '['), *found = strstr(address, "::");
    if (g_file_test(address, G_FILE_TEST_EXISTS))
        return NULL;
    return host && found > host && strchr(host, ']') ? strstr(strchr(host, ']'), "::") : found;
}

static repository *parse(const char *address)
{
    repository *repo = g_new0(repository, 1);
    const char *mark = find_snapshot(address);
    repo->snapshot = mark ? g_strdup(mark + 2) : NULL;
    repo->shown = g_strndup(address, mark ? (size_t)(mark - address) : strlen(address));
    const char *place = mc_after_program(repo->shown);
    repo->program = place ? g_strndup(address, strcspn(address, ":"))
                          : g_strdup(mc_repository_program(repo->shown));
    repo->is_local = !place || mc_place_is_local(place);
    repo->place =
        repo->is_local ? g_canonicalize_filename(place ?: repo->shown, NULL) : g_strdup(place);
    return repo;
}

char *mc_repository_folder(const char *address)
{
    g_autoptr(repository) repo = parse(address);
    return repo->is_local && mc_repository_program(repo->place) ? g_strdup(repo->place) : NULL;
}

bool mc_repository_names_snapshot(const char *address)
{
    return find_snapshot(address) != NULL;
}

static bool is_restic(const repository *repo)
{
    return strcmp(repo->program, "restic") == 0;
}

static bool has_password(const repository *repo)
{
    return is_restic(repo) ? g_getenv("RESTIC_PASSWORD") || g_getenv("RESTIC_PASSWORD_FILE") ||
                                 g_getenv("RESTIC_PASSWORD_COMMAND")
                           : g_getenv("BORG_PASSPHRASE") || g_getenv("BORG_PASSCOMMAND");
}

static bool lack_password(const repository *repo, GError **error)
{
    return mc_fail(error, MC_ERROR_CORRUPT, "%s needs its password; set %s", repo->program,
                   is_restic(repo)
                       ? "RESTIC_PASSWORD, RESTIC_PASSWORD_FILE or RESTIC_PASSWORD_COMMAND"
                       : "BORG_PASSPHRASE or BORG_PASSCOMMAND");
}

/* borg notes where it last saw each repository, and stops when that changes. With notes of our own,
 * a look at a copy does not stop the next backup to the original. */
static char **environment_in(const char *folder)
{
    const char *const settings[][2] = {{"BORG_SECURITY_DIR", folder},
                                       {"BORG_CACHE_DIR", folder},
                                       {"BORG_UNKNOWN_UNENCRYPTED_REPO_ACCESS_IS_OK", "yes"},
                                       {"BORG_DISPLAY_PASSPHRASE", "no"},
                                       {"TZ", "UTC"}};
    char **environment = g_environ_unsetenv(g_get_environ(), "RESTIC_REPOSITORY_FILE");
    environment = g_environ_unsetenv(environment, "BORG_PASSPHRASE_FD");
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        environment = g_environ_setenv(environment, settings[i][0], settings[i][1], TRUE);
    return environment;
}

static void hide_secrets(GString *text)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        const char *value = g_getenv(*name);
        if (value && strlen(value) >= SHORTEST_SECRET &&
            g_regex_match_simple("PASS|SECRET|TOKEN|KEY", *name, G_REGEX_RAW, 0))
            g_string_replace(text, value, "***", 0);
    }
    /* borg quotes the words of a command that fails to give the passphrase. */
    const char *command = strstr(text->str, "Command '[");
    if (command)
        g_string_append(g_string_truncate(text, (size_t)(command - text->str)), "it failed");
}

/* The first line that matches, or NULL. */
static char *line_like(const char *pattern, const GString *said)
{
    g_auto(GStrv) lines = g_strsplit(said->str, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_regex_match_simple(pattern, *line, G_REGEX_RAW, 0))
            return g_strstrip(g_strndup(*line, LONGEST_CAUSE));
    return NULL;
}

static bool fail_by_word(const repository *repo, const GString *said, GError **error)
{
    if (!has_password(repo) && strstr(said->str, "passphrase"))
        return lack_password(repo, error);
    g_autofree char *cause = line_like("^Fatal: |^[\\w.]+Error: ", said) ?: line_like("\\S", said);
    const char *words = cause ?: "it failed without a word";
    return mc_fail(error, MC_ERROR_CORRUPT, "%s: %s", repo->program,
                   words + (g_str_has_prefix(words, "Fatal: ") ? strlen("Fatal: ") : 0));
}

/* Runs `child` with its caches in the private `folder`. */
static bool run(const repository *repo, mc_child child, const char *folder, GString *said,
                GError **error)
{
    g_auto(GStrv) environment = environment_in(folder);
    g_autoptr(GError) failure = NULL;
    child.environment = (const char *const *)environment;
    bool done = mc_child_run(&child, said, &failure);
    hide_secrets(said);
    if (done)
        return true;
    if (failure->code != MC_ERROR_FAILED) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return is_restic(repo) && !has_password(repo) && strstr(said->str, "password")
               ? lack_password(repo, error)
               : fail_by_word(repo, said, error);
}

/* borg fills in {now} and the like. */
static char *borg_argument(const repository *repo)
{
    GString *text = g_string_new(repo->snapshot);
    if (repo->is_local)
        g_string_prepend(g_string_prepend(text, repo->snapshot ? "::" : ""), repo->place);
    g_string_replace(text, "{", "{{", 0);
    g_string_replace(text, "}", "}}", 0);
    if (!repo->is_local)
        g_string_prepend(g_string_prepend(text, repo->snapshot ? "::" : ""), repo->place);
    return g_string_free(text, FALSE);
}

static uint64_t count_listed_files(const char *listing)
{
    uint64_t count = 0;
    g_autofree char *line = NULL;
    FILE *lines = fopen(listing, "re");
    for (size_t room = 0; lines && getline(&line, &room, lines) > 0;)
        count += strstr(line, "\"type\":\"file\"") != NULL;
    return lines && fclose(lines) == 0 ? count : UINT64_MAX;
}

static uint64_t count_dumped_files(const char *tar)
{
    uint64_t count = 0;
    struct archive *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    bool is_open = archive_read_open_filename(reader, tar, MC_MIB / 16) == ARCHIVE_OK;
    for (struct archive_entry *entry; is_open;) {
        int status = archive_read_next_header(reader, &entry);
        is_open = status == ARCHIVE_OK || status == ARCHIVE_WARN;
        count +=
            is_open && (archive_entry_filetype(entry) == AE_IFREG || archive_entry_hardlink(entry));
    }
    archive_read_free(reader);
    return count;
}

/* Where restic 0.14 cannot load a folder, its dump ends there as if that were all, and it exits
 * with 0. Its listing does fail. */
static bool confirm_dump(const repository *repo, const char *tar, const char *folder,
                         GError **error)
{
    g_autofree char *output = g_build_filename(folder, "files", NULL);
    const char *argv[] = {"restic", "ls",        "--json", "--no-lock",    "--no-cache",
                          "--repo", repo->place, "--",     repo->snapshot, NULL};
    g_autoptr(GString) said = g_string_new(NULL);
    return run(repo, (mc_child){.argv = argv, .output = output}, folder, said, error) &&
           (count_dumped_files(tar) >= count_listed_files(output) ||
            mc_fail(error, MC_ERROR_CORRUPT, "restic gives fewer files than it lists"));
}

static bool fetch_snapshot(const void *data, const char *location, GError **error)
{
    const repository *repo = data;
    g_autofree char *folder = g_path_get_dirname(location), *archive = borg_argument(repo);
    g_autoptr(mc_scratch) scratch = mc_scratch_new(folder, error);
    if (!scratch)
        return false;
    const char *restic[] = {"restic",    "dump", "--no-lock",    "--no-cache", "--repo",
                            repo->place, "--",   repo->snapshot, "/",          NULL};
    const char *borg[] = {"borg", "export-tar", "--bypass-lock", "--", archive, "-", NULL};
    g_autoptr(GString) said = g_string_new(NULL);
    mc_progress_step(0, "reading %s::%s", repo->shown, repo->snapshot);
    return run(repo, (mc_child){.argv = is_restic(repo) ? restic : borg, .output = location},
               scratch->path, said, error) &&
           (!is_restic(repo) || confirm_dump(repo, location, scratch->path, error));
}

/* Takes `snapshot`, which is how the program knows it. */
static mc_backup *new_snapshot(const repository *repo, const char *name, char *snapshot)
{
    g_autofree char *path = g_strconcat(repo->shown, "::", name, NULL);
    g_autofree char *sign = g_strdup_printf("it is in a %s repository", repo->program);
    repository *own = g_new(repository, 1);
    *own = (repository){.shown = g_strdup(repo->shown),
                        .program = g_strdup(repo->program),
                        .place = g_strdup(repo->place),
                        .snapshot = snapshot,
                        .is_local = repo->is_local};
    mc_backup *backup = mc_backup_new_remote(path, MC_BACKUP_PACKED, sign);
    backup->source = (mc_backup_source){fetch_snapshot, own, free_repository};
    if (repo->is_local) {
        g_strfreev(backup->parts);
        backup->parts = g_strdupv((char *[]){repo->place, NULL});
    }
    return backup;
}

static bool add_snapshots(const repository *repo, const mc_value *list, GPtrArray *all,
                          GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    mc_value_each (item, list) {
        mc_digest digest;
        g_autofree char *id = mc_str_dup(mc_value_get_str(item, "id"));
        g_autofree char *name = mc_str_dup(mc_value_get_str(item, "name"));
        if (!mc_unhex(mc_str_of(id), &digest, sizeof digest) || (!is_restic(repo) && !name))
            return mc_fail(error, MC_ERROR_CORRUPT, "%s lists a snapshot without an id",
                           repo->program);
        bool is_new = g_hash_table_add(taken, g_strndup(id, SHORT_ID));
        g_autofree char *brief = g_strndup(id, is_new ? SHORT_ID : strlen(id));
        mc_backup *backup = is_restic(repo) ? new_snapshot(repo, brief, g_strdup(id))
                                            : new_snapshot(repo, name, g_strdup(name));
        backup->identity = g_strconcat(repo->program, ":", id, NULL);
        backup->made = mc_value_time(mc_value_get(item, "time"));
        backup->partial = name && g_regex_match_simple("\\.checkpoint(\\.\\d+)?$", name, 0, 0);
        g_ptr_array_add(all, backup);
    }
    return true;
}

/* `passed` gets what restic said of a snapshot that it could not load, and then left out. */
static bool ask_for_list(const repository *named, GPtrArray *all, char **passed, GError **error)
{
    repository repo = *named;
    repo.snapshot = NULL;
    g_autoptr(mc_scratch) scratch = mc_scratch_new(NULL, error);
    if (!scratch)
        return false;
    g_autofree char *output = g_build_filename(scratch->path, "list", NULL);
    g_autofree char *place = borg_argument(&repo);
    const char *restic[] = {"restic",     "snapshots", "--json",   "--no-lock",
                            "--no-cache", "--repo",    repo.place, NULL};
    const char *borg[] = {"borg", "list", "--json", "--bypass-lock", "--consider-checkpoints",
                          "--",   place,  NULL};
    mc_child child = {.argv = is_restic(&repo) ? restic : borg,
                      .output = output,
                      .seconds = repo.is_local ? 0 : mc_server_timeout()};
    g_autoptr(GString) said = g_string_new(NULL);
    mc_progress_step(0, "listing %s", repo.shown);
    if (!run(&repo, child, scratch->path, said, error))
        return false;
    *passed = line_like("(could not|failed to|unable to) load|^Ignoring", said);
    g_autoptr(GBytes) text = mc_file_read(output, MC_MAX_DOCUMENT_SIZE, error);
    if (!text)
        return false;
    g_autoptr(mc_arena) arena = mc_arena_new();
    const mc_value *list = mc_json_parse(mc_str_of_bytes(text), arena, error);
    if (!list)
        return mc_fail_in(error, "cannot read what %s lists", repo.program);
    return add_snapshots(&repo, is_restic(&repo) ? list : mc_value_get(list, "archives"), all,
                         error);
}

/* borg's archives go by their names, and restic's snapshots by the start of their ids. */
static bool pick(const repository *repo, GPtrArray *all, GPtrArray *backups, GError **error)
{
    guint count = 0, found = 0, latest = all->len;
    for (guint i = 0; i < all->len; i++) {
        const mc_backup *backup = all->pdata[i];
        const char *own = ((const repository *)backup->source.data)->snapshot;
        if (is_restic(repo) ? *repo->snapshot && g_str_has_prefix(own, repo->snapshot)
                            : strcmp(own, repo->snapshot) == 0) {
            found = i;
            count++;
        }
        if (!backup->partial &&
            (latest == all->len || backup->made >= ((mc_backup *)all->pdata[latest])->made))
            latest = i;
    }
    bool is_latest = count == 0 && latest < all->len && strcmp(repo->snapshot, "latest") == 0;
    if (count != 1 && !is_latest)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "%s lists %s snapshot '%s'", repo->program,
                       count ? "more than one" : "no", repo->snapshot);
    g_ptr_array_add(backups, g_ptr_array_steal_index(all, is_latest ? latest : found));
    return true;
}

bool mc_repository_list(const char *address, GPtrArray *backups, GError **error)
{
    g_autoptr(repository) repo = parse(address);
    g_autoptr(GPtrArray) all = mc_backups_new();
    g_autofree char *passed = NULL;
    if (!repo->program || !*repo->place)
        return mc_fail(error, MC_ERROR_NOT_FOUND, "there is no restic or borg repository there");
    if (!ask_for_list(repo, all, &passed, error))
        return false;
    /* The one that is left out may be the latest. */
    if (repo->snapshot && !(passed && strcmp(repo->snapshot, "latest") == 0))
        return pick(repo, all, backups, error);
    if (all->len == 0 && !passed)
        return mc_fail(error, MC_ERROR_CORRUPT, "%s lists no snapshots", repo->program);
    if (!repo->snapshot)
        g_ptr_array_extend_and_steal(backups, g_steal_pointer(&all));
    return !passed || mc_fail(error, MC_ERROR_CORRUPT, "%s: %s", repo->program, passed);
}
