/* The streams in which pg_dump compresses a table or a large object. Private to format/pgdump. */
#pragma once
#include "base/error.h"
#include "base/str.h"

/* The first four are numbered as in an archive's header. */
typedef enum { MC_PG_PLAIN, MC_PG_ZLIB, MC_PG_LZ4, MC_PG_ZSTD, MC_PG_GZIP } mc_pg_method;

typedef struct {
    /* Lends the next bytes until it is called again; none at the end. */
    bool (*pull)(mc_str *bytes, void *data, GError **error);
    void *from;
    /* Is never given an empty piece. */
    bool (*push)(mc_str bytes, void *data, GError **error);
    void *to;
} mc_pg_pipe;

/* Fails with MC_ERROR_CORRUPT unless the input is whole streams and nothing else. */
bool mc_pg_decode(mc_pg_method method, const mc_pg_pipe *pipe, GError **error);
bool mc_pg_encode(mc_pg_method method, const mc_pg_pipe *pipe, GError **error);
