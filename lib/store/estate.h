/* All the stores at some paths. Formats are recognised by content. */
#pragma once
#include "store/backup/backup.h"
#include "store/recognise.h"

typedef struct {
    mc_importers importers;
    mc_map *map; /* may be NULL */
    /* With this, copies that bear a sign of being backups are taken for backups. Without it, only
     * tar, zip and compressed files are. */
    const mc_backup_context *context;
    /* Leaves backups unread, in mc_estate.backups. Otherwise each gives way to the stores in it,
     * which have the role "backup"; what is unpacked lasts as long as the estate. */
    bool set_backups_aside;
    /* The one path is a folder that stands for a bundle: no store reaches outside it. */
    bool confined;
    /* Passes over nothing that could hold text: what an interrupted command left is read, and a
     * .git folder is unreadable. Only empty files and an archive named ".memcase" are skipped.
     * Backups are always read so. */
    bool exhaustive;
    /* Optional: names that stores already have, by mc_store.location. Others are named by their
     * path below the one given, and kept apart from these. */
    GHashTable *names;
    /* Those others are named by their whole path instead, from the home folder if they lie in it.
     */
    bool names_in_full;
    /* Optional: the set of the locations in `names` that are not of logs. See
     * mc_source_is_settled(). */
    GHashTable *settled;
} mc_estate_options;

typedef struct {
    /* Of mc_store, in path order. Whatever cannot be read is here too, as MC_STATUS_UNREADABLE:
     * a missing path, or a file that is empty, damaged, encrypted or of no known format. */
    GPtrArray *stores;
    /* Text: what was passed over as holding no records of its own, each with the reason. These are
     * memcase's archives, .git folders, devices, FIFOs, sockets and links that lead in a circle. */
    GPtrArray *skipped;
    GPtrArray *folders; /* the location of each that was looked through */
    GPtrArray *backups; /* of mc_backup, in path order */
    GPtrArray *signs;   /* of mc_sign: those that mc_backup_context.signs lacks, and should gain */
    GPtrArray *stages;
} mc_estate;

/* `paths` ends with NULL. Changes nothing, and fails only on cancellation. */
mc_estate *mc_estate_scan(const char *const *paths, const mc_estate_options *options,
                          GError **error);

/* Has each vault among its backups give way to the backups in it, which may take a password or the
 * network, and finds the chain of each incremental tar. An exhaustive scan does so itself. `live`
 * (of mc_store) may be NULL. Fails only on cancellation. */
bool mc_estate_list_backups(mc_estate *estate, const GPtrArray *live, GError **error);

/* The same store with the files that it has now. Its importer is kept even if a repair has left
 * too little to recognise. Fails only on cancellation. */
mc_store *mc_store_rescan(mc_store *store, mc_importers importers, GError **error);

/* An estate to fill by hand. */
mc_estate *mc_estate_new(void);
void mc_estate_free(mc_estate *estate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_estate, mc_estate_free)
