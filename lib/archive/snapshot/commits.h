/* The commits of a git repository as backups, one for each that changed a registered store. */
#pragma once
#include "store/backup/unpack.h"

/* Each commit lasts as long as `keep`. One that is known is not unpacked, and not taken. */
typedef struct {
    bool (*is_known)(const mc_backup *commit, void *data);
    bool (*take)(const mc_backup *commit, const mc_stage *stage, void *data, GError **error);
    void *data;
    mc_importers importers;
    const mc_estate *live;
    GPtrArray *keep; /* from mc_backups_new() */
} mc_commit_visitor;

/* Goes through the first parents of HEAD, oldest first. `path` is a repository or bundle. `*any`
 * tells whether it holds a registered store at all; one that cannot be opened holds none. */
bool mc_commits_each(const char *path, const mc_commit_visitor *visitor, bool *any, GError **error);
