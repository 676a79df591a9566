/* An archive's table of contents, and where its data lies. Private to format/pgdump. */
#pragma once
#include "base/arena.h"
#include "format/pgdump/archive.h"
#include "format/pgdump/codec.h"

/* The minor numbers of the format's versions, by what each brought. */
enum {
    MC_PG_OLDEST = 12, /* PostgreSQL 9.0 */
    MC_PG_WITH_ACCESS_METHOD = 14,
    MC_PG_WITH_METHOD = 15,
    MC_PG_WITH_RELKIND = 16,
    MC_PG_NEWEST = 16, /* PostgreSQL 17 and 18 */
};
/* What the custom format says of an entry's data, and how a block of it starts. */
enum { MC_PG_NOT_PLACED = 1, MC_PG_PLACED, MC_PG_NO_DATA };
enum { MC_PG_TABLE_BLOCK = 1, MC_PG_OBJECTS_BLOCK = 3 };

typedef struct {
    uint64_t start, end;
} mc_pg_span;

typedef struct {
    int64_t id;
    mc_str tag, kind;
    mc_str definition, copy; /* the second is the COPY that its rows follow, unless they are SQL */
    bool has_data;
    mc_str file;     /* of its data, in a folder */
    uint64_t stated; /* where the custom format says that its block is, or 0 */
    uint64_t block;  /* where it is, or 0 */
    /* In the archive. The second is its last field, which says where the data is. */
    mc_pg_span definition_at, data_at;
    mc_pg_span script; /* of its definition */
} mc_pg_entry;

/* The data of a table, or one large object. */
typedef struct {
    bool is_object;
    mc_pg_method method;
    const char *file;  /* in a folder; or else */
    mc_pg_span chunks; /* in the archive, with the empty one that ends them */
    mc_pg_span script;
} mc_pg_stream;

struct mc_pg_archive {
    int fd;
    uint64_t size;
    char *folder; /* of its parts; NULL for the custom format */
    unsigned version, int_size, offset_size;
    mc_pg_method method;
    mc_pg_span count_at; /* of the number of entries, which follow */
    uint64_t toc_end;
    GArray *entries, *streams; /* the second in the order of the script, and of the archive */
    mc_arena *arena;
    int script;
};

/* Reads an archive's numbers and strings. After the first error every read yields nothing. */
typedef struct {
    const mc_pg_archive *archive;
    uint64_t offset;
    GError *error;
    mc_str rest;
    char buffer[4096];
} mc_pg_input;

void mc_pg_stop(mc_pg_input *in, const char *why);
/* Lends up to `most` of the next bytes, and none only after an error. */
mc_str mc_pg_take_some(mc_pg_input *in, uint64_t most);
uint64_t mc_pg_take_bytes(mc_pg_input *in, unsigned width);
int64_t mc_pg_take_int(mc_pg_input *in);

/* Fills the header's fields and `entries`, and leaves `in` after them. */
void mc_pg_read_toc(mc_pg_archive *archive, mc_pg_input *in);
