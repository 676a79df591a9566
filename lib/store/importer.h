/* What memcase needs from one format or product. importers/table.c lists them all. */
#pragma once
#include "store/edit.h"
#include "store/guard.h"
#include "store/reader.h"
#include "store/source.h"

/* The best bid wins; a tie is an error naming both. */
typedef enum {
    MC_BID_NONE,
    MC_BID_TEXT,    /* any text */
    MC_BID_FORMAT,  /* a general format: any SQLite, any JSON Lines */
    MC_BID_WEAK,    /* looks like the product, or is a lesser file of it */
    MC_BID_LIKELY,  /* a product that others build on: Chroma */
    MC_BID_CERTAIN, /* Mem0 on Chroma */
} mc_bid;

/* How a store in a server is frozen. All that a thaw needs is kept in the server. */
typedef struct {
    const char *method, *caveat;
    /* Also proves it, by a test write. */
    bool (*freeze)(const mc_store *store, GError **error);
    bool (*thaw)(const mc_store *store, GError **error);
    /* `blocked`, which may be NULL, gets the number of refused writes where that is known. */
    bool (*is_frozen)(const mc_store *store, int64_t *blocked);
} mc_server_freezer;

struct mc_importer {
    const char *name;

    /* For a server, whose store has no files and a URL as its location: the URL's schemes, parted
     * by spaces; its freezer, in place of `guard`; and what a repair cannot reach. */
    const char *schemes;
    const mc_server_freezer *freezer;
    const char *out_of_reach;
    /* The environment variable that holds its password, and whether its own tools take a lone word
     * before the "@" for one. */
    const char *password_variable;
    bool user_may_be_password;

    /* Only looks at one file. NULL for a server. */
    mc_bid (*probe)(const mc_source *source);

    /* Optional. Called when `source` has become the first file of `store`, best bids first: takes
     * the product's other files with mc_source_claim(), and may set the role or the folder. */
    void (*claim)(mc_store *store, const mc_source *source);

    /* Emits every record, and changes no byte. Damage that costs a part goes to
     * mc_reader_problem(); returning false makes the store unreadable. */
    bool (*read)(mc_reader *reader, GError **error);

    /* All that follows is optional, and absent for what cannot be edited. */

    /* Optional. Refuses, while they are only planned, edits that `apply` is bound to refuse. */
    bool (*can_apply)(const mc_store *store, const mc_edit *edits, size_t count, GError **error);

    /* Makes the `count` edits, each file's atomically, and leaves derived indexes consistent.
     * They come in order of `position`, and were checked against a fresh read, also after a crash.
     * Freeze triggers do not run in mc_sqlite_edit(); file flags are lifted by its caller. */
    bool (*apply)(mc_store *store, const mc_edit *edits, size_t count, GError **error);

    /* Appends to `native` what `record` would be with this text, and this vector unless that is
     * unknown. Touches no file. The result comes back to `apply` as an edit's `after`. */
    bool (*reword)(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error);

    /* Rebuilds derived indexes from the surviving records, and scrubs free space, journals and
     * leftover files. Its caller has already removed MC_RECORD_ORPHAN copies through `apply`. */
    bool (*reindex)(mc_store *store, GError **error);

    /* Says what a freeze must guard. */
    bool (*guard)(const mc_store *store, mc_guards *guards, GError **error);

    /* Its clients keep the store in memory: it is not repaired while one holds it open, and the
     * agent must be restarted afterwards. */
    bool clients_cache;

    /* A blank file, which no probe can recognise, is a store of this format with no records. */
    bool starts_blank;

    /* One record's saved rows lie in several files, so a crash can leave a part of it. */
    bool spread;
};

/* A table of importers ends with NULL. */
typedef const mc_importer *const *mc_importers;
