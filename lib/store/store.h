/* A file, or one product's group of files, that holds records. */
#pragma once
#include "base/intmap.h"
#include "format/value.h"
#include "store/map.h"
#include "store/record.h"

#include <sys/stat.h>

typedef struct mc_importer mc_importer;

typedef enum {
    MC_ROLE_PRIMARY,
    MC_ROLE_SUMMARY,
    MC_ROLE_CACHE,
    MC_ROLE_INDEX,
    MC_ROLE_REPLICA,
    MC_ROLE_LOG, /* evidence: never edited or frozen */
    MC_ROLE_BACKUP,
} mc_role;

const char *mc_role_name(mc_role role);
/* Fails with MC_ERROR_USAGE. */
bool mc_role_parse(const char *name, mc_role *role, GError **error);

typedef enum { MC_STATUS_OK, MC_STATUS_PARTIAL, MC_STATUS_UNREADABLE } mc_status;

const char *mc_status_name(mc_status status);

typedef struct {
    char *name;       /* below the store's folder; the same in a backup as in the live store */
    char *path;       /* as reached from the path the user gave; "a.tar!b.db" inside a backup */
    char *location;   /* absolute, to open; inside a backup, in a scratch folder */
    struct stat info; /* when it was found */
    bool is_part;     /* it is read through its store's first file, whose leaves include its own */
} mc_file;

/* Which native field was taken for one of ours. */
typedef struct {
    char *container;
    mc_field field;
    char *where;
} mc_field_use;

struct mc_store {
    char *name;                  /* unique in its estate, and part of each record's identity */
    char *path;                  /* of its file, or of the folder of its files; see mc_file */
    char *location;              /* the same, absolute */
    char *format;                /* the importer's name, or "unknown" */
    const mc_importer *importer; /* NULL if unknown, or if the store is read from an archive */
    mc_role role;
    mc_map *map;      /* may be NULL */
    GPtrArray *files; /* of mc_file; the first is the one that was recognised */

    char *bundle; /* the path of the outermost tar, zip or compressed file around it, or NULL */
    char *member; /* its path below the root that was scanned, or inside the innermost bundle */

    /* It is an earlier version that its backup still holds, and that no restore would serve. */
    bool is_past;

    /* For a dump that is known as a server's: that one's location. It is then read with the
     * server's names for things, and with `is_narrowed` only as far as that location goes. */
    char *server;
    bool is_narrowed;

    /* Of mc_record, lent; or NULL. A read may pass over records whose native bytes are not theirs.
     */
    const GPtrArray *sought;

    /* It was registered as memory, and stays so. */
    bool looks_like_log;

    /* Its opaque values are told by their places elsewhere, so a read need not report them. */
    bool is_covered;

    /* Optional. Is shown each row of a table, and each value of which no record is made. */
    struct {
        void (*see)(mc_str container, const mc_value *value, void *data);
        void *data;
    } onlooker;

    /* For a repair, and optional. A string that holds a banned value is read as text, though it is
     * no prose, so that there is a record to edit. `tenant` is known only if it is an owner's id.
     */
    bool (*is_banned)(const mc_value *string, mc_str tenant, const void *list);
    const void *banned_by;
    bool rereads_banned; /* it is read to prove edits that were planned with `is_banned` */
    /* For a repair too: a file is read twice, to learn which of its objects others refer to. */
    bool wants_referrers;
    /* For an audit: see store/stray_secrets.h. */
    bool wants_secrets;

    /* What the scan and the latest read found. */
    mc_status status;
    uint64_t records;  /* live ones */
    uint64_t textless; /* rows, entries and items that are no record, as they have no text */
    uint64_t opaque;   /* distinct values that could hold a text unseen */
    bool has_holders;  /* an audit has met a record with a tenant or an owner, field or no field */
    bool has_backlog; /* of writes that a repair applies, so that all its places count as derived */
    GPtrArray *problems;     /* text: why it is not MC_STATUS_OK */
    bool only_index_damaged; /* a reindex mends all of those, given the vectors that were lost */
    GPtrArray *warnings;     /* text: worth saying, though all was read */
    GPtrArray *fields;       /* of mc_field_use */
    mc_intmap field_index;   /* a hash of container and field -> its index in `fields` + 1 */
    /* The store's own tables of them, as sets from mc_str_table_new(); NULL without such a table.
     */
    GHashTable *known_owners, *known_tenants, *known_agents;
    /* Set if it may be a backup: the sign, and the commands that give it a role. Until it has one,
     * it is read like any other store, but neither edited nor frozen. */
    char *undecided;
    /* Its files are to be replaced whole, so it may be edited though it cannot be read. */
    bool is_replaced;
    char *read_only; /* why it must not be edited, such as an unknown schema version; or NULL */
};

mc_store *mc_store_new(const char *name, const char *path, const char *format);
mc_store *mc_store_ref(mc_store *store);
void mc_store_unref(mc_store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_store, mc_store_unref)

/* Streams the store's records in a stable order. Damage does not fail the call: it sets `status`
 * and `problems`, perhaps after some records. Fails only if `sink` does, or on cancellation. */
bool mc_store_read(mc_store *store, mc_want want, mc_sink sink, void *data, GError **error);

/* Whether the record with this container and key is of interest. */
typedef bool (*mc_key_test)(mc_str container, mc_str key, void *data);

/* A quicker read for a few live records that an earlier one met. It gives others too, and may miss
 * any that a store does not keep under its key, so be ready to read in full. What the earlier read
 * found of the store is left as it is. */
bool mc_store_skim(mc_store *store, mc_key_test wanted, mc_sink sink, void *data, GError **error);

/* Lowers the status to `status` at best, and says why. Past 20, problems are only counted. */
void mc_store_problem(mc_store *store, mc_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Repeats are dropped. */
void mc_store_warn(mc_store *store, const char *format, ...) G_GNUC_PRINTF(2, 3);

void mc_store_note_field(mc_store *store, mc_str container, mc_field field, mc_str where);
/* Whether records of `container` have the field, even if some leave it empty. Known after a read.
 */
bool mc_store_has_field(const mc_store *store, mc_str container, mc_field field);
/* Whether the read met any record of `container` that has a field. */
bool mc_store_has_container(const mc_store *store, mc_str container);
/* Which native field was taken for this one in `container`; NULL if none was. */
const mc_field_use *mc_store_field(const mc_store *store, mc_str container, mc_field field);
void mc_store_forget_fields(mc_store *store);

/* Its set of tenants, owners or agents, by that field. */
GHashTable **mc_store_known(mc_store *store, mc_field field);
void mc_store_forget_known(mc_store *store);

/* Whether it is in a server: it has no files, and a URL as its location. */
bool mc_store_is_server(const mc_store *store);

/* Whether it is a part, or is named as the journal or the lock of a database is. */
bool mc_file_is_side(const mc_file *file);
/* Whether the file with this name lies outside the folder of its store. */
bool mc_file_name_is_outside(mc_str name);
bool mc_file_is_lock(const mc_file *file);

/* Adds a file, whose strings are copied. */
mc_file *mc_store_add_file(mc_store *store, const mc_file *file);
/* By mc_file.name; NULL if there is none. */
const mc_file *mc_store_file(const mc_store *store, mc_str name);
const mc_file *mc_store_first_file(const mc_store *store);
/* Where a file of that name is, or would be. NULL if the name leads out of the store. */
char *mc_store_locate(const mc_store *store, mc_str name);
