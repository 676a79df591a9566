/* One page of the answer to S3's ListObjectsV2. */
#pragma once
#include "base/error.h"
#include "base/time.h"

typedef struct {
    char *key;
    char *etag; /* safe in a header; or NULL */
    uint64_t size;
    mc_time modified;
} mc_s3_object;

/* An array that owns them. */
GPtrArray *mc_s3_objects_new(void);

/* Adds to `objects`. `*token` is set if another page follows. */
bool mc_s3_listing_read(mc_str xml, GPtrArray *objects, char **token, GError **error);
