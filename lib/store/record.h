/* One thing that an agent could recall, or a copy of one. */
#pragma once
#include "base/error.h"
#include "base/hash.h"
#include "base/time.h"

/* What stands in place of a forgotten value. */
#define MC_MASK "[forgotten]"

typedef struct mc_store mc_store;

typedef enum {
    MC_STATE_LIVE,
    MC_STATE_COPY,    /* a history, queue or index row */
    MC_STATE_DELETED, /* recovered from free space */
    /* No read gives this: a text file's bytes, as the archive has them. See snapshot/frame.h and
     * store/whole_file.h. */
    MC_STATE_FRAME,
} mc_state;

/* These values are stored in archives. */
typedef enum {
    MC_RECORD_ORPHAN = 1 << 0,     /* an index entry, vector or queue row whose record is gone */
    MC_RECORD_UNINDEXED = 1 << 1,  /* a live record that its store's index lacks */
    MC_RECORD_HIDES = 1 << 2,      /* its product stops serving it once it has expired */
    MC_RECORD_STALE_HASH = 1 << 3, /* the product's own hash is not that of this text */
    MC_RECORD_SUPERSEDED = 1 << 4, /* a copy of an earlier version of its record */
    MC_RECORD_FRAGMENT = 1 << 5,   /* deleted, and only text could be recovered */
    MC_RECORD_SHARED = 1 << 6,     /* a copy of several records: see store/relation.h */
    /* No read gives these; they are in the edits of an operation. */
    MC_RECORD_DEPENDENT = 1 << 7,  /* a row that the schema changes along with a record */
    MC_RECORD_REFERENCES = 1 << 8, /* of such a row, only its key and the references that change */
    MC_RECORD_ANCHORED = 1 << 9, /* all rows that it referred to were there when it was taken out */
    MC_RECORD_UNPARTED = 1 << 10, /* text of a frame, which may hold the bytes of records */
    MC_RECORD_TEXTLESS = 1 << 11, /* only with MC_WANT_TEXTLESS, and never stored */
    MC_RECORD_STRAY = 1 << 12,    /* a secret that no record holds: see store/stray_secrets.h */
    /* In a file with both endings, that of its last line, or else the one before it. They tell how
     * to put it back, and make no other version of it. */
    MC_RECORD_ENDS_LF = 1 << 13,
    MC_RECORD_ENDS_CRLF = 1 << 14,
    MC_RECORD_ENDING = MC_RECORD_ENDS_LF | MC_RECORD_ENDS_CRLF,
} mc_record_flags;

/* `len` of a record's native bytes, after the first `skip`, are the text of its file at `offset`.
 * With a `len` of 0, only the line that it lies in is known. */
typedef struct {
    uint64_t offset; /* as in mc_textfile.text */
    uint32_t skip, len;
} mc_extent;

/* Records in a stream are lent for one call; mc_record_copy() keeps one. */
typedef struct {
    mc_store *store;
    mc_str file; /* the name of the mc_file that holds it */
    mc_str path; /* that file, as reached from the path that the user gave */

    /* With the store's name, its identity: a table, namespace or relative file, and the native key.
     * Unique within a store, copies included. Never a position. */
    mc_str container, key;

    mc_str id, text;
    mc_str other_text; /* further prose in the same row, joined by line feeds */
    mc_str tenant, owner, agent, session;
    mc_str kind, source, approval; /* claims, not proof */
    mc_str derived_from;           /* ids of declared parents, joined by line feeds */
    mc_time created, updated, expires;

    mc_state state;
    mc_record_flags flags;
    mc_str of_container, of_key; /* for a copy; ask store/relation.h */
    mc_str where;                /* for a copy or deleted record: "history", "freelist page 12" */

    mc_str vector; /* little-endian float32; only with MC_WANT_VECTOR */
    /* Opaque to all but its importer, and enough to put the record back exactly, dependent rows
     * included; only with MC_WANT_NATIVE. The same while the record is unchanged, wherever it lies.
     */
    mc_str native;
    /* A hint of where it lay (a rowid, an offset), so that it can go back there; -1 for none. It
     * moves when neighbours do, so it is no part of a version. */
    int64_t position;
    /* Optional, and known only to a fresh read. It spares the archive a second copy of the bytes.
     */
    mc_extent extent;
    /* A tool call or its result. A conversation that lacks one of a pair cannot be resumed, so it
     * gives way to a notice and is never removed: see store/message.h. Known only to a fresh read.
     */
    bool is_paired;
    /* A cell of a row or a column in JSON, whose neighbours would shift, or an item that others lie
     * under or refer to. It gives way to one too. */
    bool is_positional;
    /* More that only a fresh read knows. */
    bool is_loose;          /* no product ties its columns or members to each other */
    bool text_is_guessed;   /* no name marks its text, which is only its wordiest string */
    bool is_lines;          /* it is text of no known structure, whose lines stand alone */
    bool has_own_data;      /* it means something without its prose: see store/own_data.h */
    bool has_borrowed_time; /* `created` is that of what holds it */
    bool is_name;           /* see MC_WANT_NAMES */
    bool has_role;          /* it says who spoke it, as a turn of a conversation does */
    bool has_new_tenant, has_new_owner; /* release 0.1.0 read it without, and listed it so */
    bool lacks_vector;                  /* its store must have one for it, and has lost that */
    mc_time expiry_date;  /* equals `expires` if that was given without a time of day */
    uint32_t room;        /* a cell has this many characters for a notice; 0 for any number */
    mc_str secrets;       /* outside its prose: see store/stray_secrets.h */
    uint64_t private_key; /* mc_hash() of one that its text is only some lines of; or 0 */
    /* Tells apart the headings, entities or members of one container that records stand under.
     * Good for this process only; 0 under none. */
    uint64_t section;
    /* Tells apart records whose other fields differ: see store/particulars.h. Good for this process
     * only, and only with MC_WANT_NATIVE. */
    uint64_t particulars;
    /* Only for mc_importer.reword . It stands for the new text, and is to be applied to every
     * string. An importer that cannot do so leaves them as they are. */
    struct mc_rewriter *rewriter;
    struct mc_whole *whole; /* for an item of a list, or NULL; mc_record_copy() drops it */
} mc_record;

/* The row or entry around the items of a list, read as one record. */
typedef struct mc_whole {
    const mc_record *record;
    bool is_text; /* it is a file or a block of one, and its items are its parts, however marked */
    /* The list's matcher keeps the fingerprint of its text here, from one item to the next. */
    bool has_exact;
    mc_digest exact;
} mc_whole;

/* Whether `item` is whole lines of `text`, or a whole string of its JSON. */
bool mc_text_has_item(mc_str text, mc_str item);

/* A live record of `store` with everything else unknown. */
mc_record mc_record_blank(mc_store *store);

/* A deep copy, which holds a reference to the store. Its fields may be pointed elsewhere. */
mc_record *mc_record_copy(const mc_record *record);
void mc_record_free(mc_record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_record, mc_record_free)
/* An array that owns such copies. */
GPtrArray *mc_record_array_new(void);

/* The last instant at which it has not expired, or INT64_MAX. A date lasts through its day, and a
 * program's zero time, in any zone, stands for none. */
static inline mc_time mc_record_end(const mc_record *record)
{
    if (record->expires < MC_DAY)
        return INT64_MAX;
    return record->expires == record->expiry_date ? record->expires + MC_DAY - 1 : record->expires;
}

/* Whether `id` is among its declared parents. */
bool mc_record_names_parent(const mc_record *child, mc_str id);

/* The first half of SHA-256 over store name, container and key. Stored in archives. */
typedef struct {
    uint8_t bytes[16];
} mc_identity;

mc_identity mc_identity_of(const char *store_name, mc_str container, mc_str key);
mc_identity mc_record_identity(const mc_record *record);
/* A table keyed by `mc_identity *` from mc_identity_key(), which it frees. */
GHashTable *mc_identity_table_new(GDestroyNotify free_value);
mc_identity *mc_identity_key(mc_identity identity);

/* A ref is "m" and the first 8 bytes of the identity in hex. */
enum { MC_REF_BYTES = 8, MC_REF_SIZE = 2 * MC_REF_BYTES + 2 };
char *mc_identity_ref(mc_identity identity, char out[MC_REF_SIZE]);
/* Text that lives to the end of the enclosing block. */
#define MC_RECORD_REF(record) mc_identity_ref(mc_record_identity(record), (char[MC_REF_SIZE]){0})
/* False unless `text` has the form of a ref. */
bool mc_ref_parse(mc_str text, uint8_t prefix[MC_REF_BYTES]);

const char *mc_state_name(mc_state state);

/* Takes one record of a stream. Returning false, with `error` set, ends the stream. */
typedef bool (*mc_sink)(const mc_record *record, void *data, GError **error);

/* What a stream carries beyond live records and their fields. */
typedef enum {
    MC_WANT_LIVE = 0,
    MC_WANT_COPIES = 1 << 0,
    MC_WANT_DELETED = 1 << 1,
    MC_WANT_VECTOR = 1 << 2,
    MC_WANT_NATIVE = 1 << 3,
    /* With MC_WANT_DELETED, keeps memory from growing with the store: deleted records may come
     * more than once, under one key, along with stale images and pieces of live ones. */
    MC_WANT_UNSIFTED = 1 << 4,
    /* With MC_WANT_COPIES, a copy for each row or point that has a vector and no text. */
    MC_WANT_TEXTLESS = 1 << 5,
    /* A record for each key whose name is data in itself, as in Redis. That is its `other_text`,
     * and it has no text. To remove it removes the key, with all its values. */
    MC_WANT_NAMES = 1 << 6,
    /* With MC_WANT_NATIVE, spares the work of mc_record.particulars. */
    MC_WANT_NO_PARTICULARS = 1 << 7,
} mc_want;
