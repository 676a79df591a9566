/* Lists and gets the objects of one bucket. Private to this folder. */
#pragma once
#include "format/s3_listing.h"

typedef struct mc_s3 mc_s3;

/* Sends nothing yet. */
mc_s3 *mc_s3_open(const char *bucket, GError **error);
mc_s3 *mc_s3_ref(mc_s3 *s3);
void mc_s3_unref(mc_s3 *s3);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_s3, mc_s3_unref)

/* Every mc_s3_object whose key starts with `prefix`. */
GPtrArray *mc_s3_list(mc_s3 *s3, const char *prefix, GError **error);
/* Writes it to the new private file `location`. Fails unless it is whole, and as it was listed. */
bool mc_s3_get(mc_s3 *s3, const mc_s3_object *object, const char *location, GError **error);
