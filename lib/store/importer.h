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

/* What can be done with the files of a database engine, whichever product wrote them. */
typedef struct {
    /* Whether the file is one of its databases. Their free space is read as deleted records. */
    bool (*holds)(const mc_file *file);
    /* Copies such a file as one consistent state, though it may be in use. */
    bool (*copy)(const mc_file *file, const char *to, GError **error);
    /* Counts the terms that its indexes have for no row, and adds up to `most` to `terms`. */
    uint64_t (*stale_terms)(const mc_file *file, GPtrArray *terms, guint most);
    /* Puts the guards on tables in place, and proves them by a test write. */
    bool (*freeze)(const mc_guards *guards, GError **error);
    bool (*thaw)(const mc_store *store, GError **error);
    /* As in mc_server_freezer. */
    bool (*is_frozen)(const mc_store *store, int64_t *blocked);
    /* Adds to `notes` what a repair of the file costs beyond its edits. */
    void (*note_costs)(const mc_file *file, GPtrArray *notes);
} mc_file_engine;

/* What a dump says of whose it is. */
typedef enum { MC_FIT_NONE, MC_FIT_ENGINE, MC_FIT_NAME } mc_fit;

typedef struct mc_database mc_database;

struct mc_importer {
    const char *name;
    /* The formats, parted by spaces, that an earlier release took its files for. A store that was
     * registered as one is still read so, since its refs, verdicts and saved edits depend on how it
     * is split. */
    const char *formerly;
    /* Optional: the format of its files while a database is not beside them, or was not yet read.
     * Their records are the same, so either stands for the other in snapshots and backups. */
    const char *extends;

    /* For a server, whose store has no files and a URL as its location: the URL's schemes, parted
     * by spaces; its freezer, in place of `guard`; and what a repair cannot reach. */
    const char *schemes;
    const mc_server_freezer *freezer;
    const char *out_of_reach;
    const char *removal_caveat; /* optional: what a plan must say if a record goes whole */
    const char *reindex_caveat; /* optional: what a plan must say that `reindex` has it do */
    /* The environment variable that holds its password, and whether its own tools take a lone word
     * before the "@" for one. */
    const char *password_variable;
    bool user_may_be_password;

    /* Only looks at one file. NULL for a server. */
    mc_bid (*probe)(const mc_source *source);

    /* It reads the conversations in a database whose other tables are another store's, and takes no
     * part in the bidding. A file that it accepts makes a log as well, and no store of a general
     * format. The log's location must differ from the other store's. */
    bool shares_file;

    /* Optional. Called when `source` has become the first file of `store`, best bids first: takes
     * the product's other files with mc_source_claim(), and may set the role or the folder. */
    void (*claim)(mc_store *store, const mc_source *source);

    /* For a dump: how far it fits `server`, which is not asked. */
    mc_fit (*fits)(const mc_store *dump, const mc_store *server);

    /* Emits every record, and changes no byte. Damage that costs a part goes to
     * mc_reader_problem(); returning false makes the store unreadable. */
    bool (*read)(mc_reader *reader, GError **error);

    /* Optional, for a store with database files. */
    const mc_file_engine *file_engine;

    /* All that follows is optional, and absent for what cannot be edited. */

    /* For a store of tables (store/table/edit.h): opens one of its files, or with NULL its server.
     * Gives NULL without an error for a file that is not edited as tables. */
    mc_database *(*open_database)(const mc_store *store, const mc_file *file, bool to_change,
                                  GError **error);

    /* Refuses, while they are only planned, edits that `apply` is bound to refuse. */
    bool (*can_apply)(const mc_store *store, const mc_edit *edits, size_t count, GError **error);

    /* Makes the `count` edits, each file's atomically, and leaves derived indexes consistent.
     * They come in order of `position`, and were checked against a fresh read, also after a crash.
     * Freeze triggers do not run in mc_sqlite_edit(); file flags are lifted by its caller. */
    bool (*apply)(mc_store *store, const mc_edit *edits, size_t count, GError **error);

    /* Appends to `native` what `record` would be with this text, and this vector unless that is
     * unknown. Touches no file. The result comes back to `apply` as an edit's `after`. */
    bool (*reword)(const mc_record *record, mc_str text, mc_str vector, GString *native,
                   GError **error);

    /* The same with another owner. It fails with MC_ERROR_UNSUPPORTED where there is no place for
     * one. */
    bool (*assign)(const mc_record *record, mc_str owner, GString *native, GError **error);

    /* The values in a record's native bytes, for the proof of a repair. It is needed only where
     * those are neither text, JSON nor a run of msgpack values. */
    const mc_value *(*open_native)(const mc_record *record, mc_arena *arena);

    /* How the places start, parted by spaces, that its product derives from its records or keeps
     * its own accounts in. What else changes there is a loss in the plan, and stops no repair.
     * "/NAME" stands for all of each file of that name in a folder of the store. */
    const char *derived_places;

    /* How the places start, parted by spaces, at which its files hold such a log. Invalidated text
     * there is evidence, and is listed for review. */
    const char *log_places;

    /* Optional. Whether a rollback to `then`, a snapshot of the store, is to make `edit`. It is not
     * if, for one, the release that took the snapshot did not read that table. */
    bool (*rolls_back)(const mc_store *then, const mc_edit *edit);

    /* Optional, where an edit can turn one record into several. Gives `sink` each of `records`
     * whose native bytes the store has, whether or not a read gives it. */
    bool (*find_saved)(mc_store *store, const GPtrArray *records, mc_sink sink, void *data,
                       GError **error);

    /* Optional, where native bytes hold a place that other edits move. Points the `native` of each
     * `after` at what a read will give once all are made, and adds what owns that to `records`. */
    void (*renumber)(const mc_edit *edits, size_t count, GPtrArray *records);

    /* Rebuilds derived indexes from the surviving records, and scrubs free space, journals and
     * leftover files. Its caller has already removed MC_RECORD_ORPHAN copies through `apply`. */
    bool (*reindex)(mc_store *store, GError **error);

    /* Optional, for one file with a value on each line. Whether `line` is damaged; if so, appends
     * the whole values in it to `whole`, each with a line feed. It leaves out those that `read`
     * passes over unless `unread_too`. `leading` says that no value has come before the line. */
    bool (*salvage_line)(mc_str line, bool leading, bool unread_too, GString *whole);

    /* Optional, with `find_saved`, where the same text may be split into records in two ways, as by
     * two releases. Gives the mc_record that a read would now make of `whole`, or NULL if it stays
     * one; `in_parts` says that its file is to be edited in parts anyway. */
    GPtrArray *(*parts)(const mc_record *whole, bool in_parts);

    /* Says what a freeze must guard. */
    bool (*guard)(const mc_store *store, mc_guards *guards, GError **error);

    /* Its clients keep the store in memory: it is not repaired while one holds it open, and the
     * agent must be restarted afterwards. */
    bool clients_cache;

    /* A blank file, which no probe can recognise, is a store of this format with no records. */
    bool starts_blank;

    /* A repair puts a new file in the place of the old, which open descriptors and other hard links
     * do not follow. */
    bool replaces_file;
    /* Its tables are written out as text, and each row has an offset in that. */
    bool is_script;

    /* Where one record lies in several files: whether `record` is what a crash can leave of `edit`.
     */
    bool (*is_torn)(const mc_record *record, const mc_edit *edit);
};

/* NULL if the store has none. */
static inline const mc_file_engine *mc_store_file_engine(const mc_store *store)
{
    return store->importer ? store->importer->file_engine : NULL;
}

/* The same if it holds `file`, which may be NULL. */
static inline const mc_file_engine *mc_store_engine_of(const mc_store *store, const mc_file *file)
{
    const mc_file_engine *engine = mc_store_file_engine(store);
    return engine && file && engine->holds(file) ? engine : NULL;
}

/* Whether `file` is text that a repair writes anew, and no database or its journal. */
bool mc_store_holds_as_text(const mc_store *store, const mc_file *file);

/* Fails with MC_ERROR_CONFLICT if a file that would be changed in place has another hard link. */
bool mc_store_check_links(const mc_store *store, GError **error);

/* A table of importers ends with NULL. */
typedef const mc_importer *const *mc_importers;
/* NULL if there is none. */
const mc_importer *mc_importer_named(mc_importers importers, const char *format);

/* Whether `store` is of this format, or was taken for it: see mc_importer.formerly . */
bool mc_store_was_format(const mc_store *store, const char *format);
/* Whether its importer `extends` that format. */
bool mc_store_extends(const mc_store *store, const char *format);
/* Has it read by `earlier`, which may be NULL, if it was taken for that. */
void mc_store_keep_format(mc_store *store, const mc_importer *earlier);
