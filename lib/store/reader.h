/* What an importer reads a store through. For each record:
 *
 *     mc_record record = mc_reader_record(reader, file, container);
 *     mc_fields_take(reader, payload, &record);   // by name, where that helps (store/fields.h)
 *     record.key = ...;                           // then what the product knows better
 *     if (!mc_reader_emit(reader, &record, payload, error)) return false;
 *     mc_arena_reset(reader->arena); */
#pragma once
#include "format/value.h"
#include "store/store.h"

typedef struct {
    mc_store *store;
    mc_want want;        /* what is not wanted may be emitted all the same, and is dropped */
    bool mask_is_banned; /* while it reads a row of users, for edits of what is banned */
    bool all_is_banned;  /* while it reads the row of a user whose id is */
    mc_arena *arena;     /* the importer's, to reset when it likes */
    mc_date_order dates;
    /* Set while keys are certain to be unique, to spare the search for repeats. */
    bool unique_keys;
    /* Set if a second read may run within this one, to find a date such as 25/12/2026 that settles
     * how to read 01/02/2026. */
    bool rereadable;
    /* While a partition is read, the table that it is a part of, which --map may name too. */
    mc_str whole_table;
    /* While a cell's items are read: names, parted by spaces, of members that hold none; or NULL.
     */
    const char *idle_members;
    struct mc_reader_state *state;
} mc_reader;

/* A blank live record in `file`. */
mc_record mc_reader_record(const mc_reader *reader, const mc_file *file, mc_str container);

/* Completes `record` and passes it on. --map is applied, looking in `payload`, which may be NULL.
 * Without a key it gets a hash of its text; a repeated key gets an occurrence number; without an
 * id it gets its key. False means stop, and return false with `error` as it is. */
bool mc_reader_emit(mc_reader *reader, mc_record *record, const mc_value *payload, GError **error);

/* The same for an item within a row or entry. What `payload` lacks, --map looks for in `outer`. */
bool mc_reader_emit_within(mc_reader *reader, mc_record *record, const mc_value *payload,
                           const mc_value *outer, GError **error);

/* The same for a record recovered from free space. Its key, which a live record may have too,
 * becomes its id and gains a hash of its text. */
bool mc_reader_emit_deleted(mc_reader *reader, mc_record *record, const mc_value *payload,
                            GError **error);

/* For mc_store.onlooker. */
void mc_reader_show(const mc_reader *reader, mc_str container, const mc_value *value);

/* Whether only some keys are of interest, and if so whether this is one. An importer that has a key
 * at hand before the rest of its record may pass over the others. */
bool mc_reader_skims(const mc_reader *reader);
bool mc_reader_wants_key(const mc_reader *reader, mc_str container, mc_str key);

/* The key of a record that has none of its own. */
mc_str mc_content_key(mc_str text, mc_arena *arena);

/* Says where the product keeps a field, for those not found by mc_fields_take(). Cheap to repeat.
 * `ownerless` applies only to containers that are known to have an owner or a tenant. */
void mc_reader_field(mc_reader *reader, mc_str container, mc_field field, const char *where);

/* A part of the store could not be read. */
#define mc_reader_problem(reader, ...)                                                             \
    mc_store_problem((reader)->store, MC_STATUS_PARTIAL, __VA_ARGS__)

/* For a step that failed with `*error`. If that is damage, it becomes a problem, `*error` is
 * cleared and the result is true. If the stream itself has been stopped, the result is false. */
bool mc_reader_survive(mc_reader *reader, GError **error);
