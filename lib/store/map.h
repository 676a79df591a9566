/* The user's word on where a field is: `--map [STORE:]FIELD=WHERE`, or the same in the config.
 *
 * STORE is a store's name or a table. WHERE is a column or JSON path, one of @key, @container and
 * @path, or `none`. It may end in #N for the Nth of its parts between any of `:/.|`, counted
 * from the end if negative. `dates=dmy` and `dates=mdy` say how to read 01/02/2026. */
#pragma once
#include "base/error.h"
#include "base/time.h"

typedef enum {
    MC_FIELD_ID,
    MC_FIELD_TEXT,
    MC_FIELD_TENANT,
    MC_FIELD_OWNER,
    MC_FIELD_AGENT,
    MC_FIELD_SESSION,
    MC_FIELD_KIND,
    MC_FIELD_SOURCE,
    MC_FIELD_APPROVAL,
    MC_FIELD_DERIVED_FROM,
    MC_FIELD_CREATED,
    MC_FIELD_UPDATED,
    MC_FIELD_EXPIRES,
    MC_FIELD_TTL, /* `expires`, given as a duration */
    MC_FIELD_VECTOR,
    MC_FIELD_COUNT,
} mc_field;

const char *mc_field_name(mc_field field);

typedef struct {
    char *spec;  /* as given */
    char *scope; /* NULL for every store */
    mc_field field;
    char *where; /* without its #N */
    int part;    /* 0 for the whole */
} mc_map_rule;

typedef struct {
    GPtrArray *rules; /* of mc_map_rule; a later one wins */
    GPtrArray *specs; /* all that was added, as text, for saving */
    mc_date_order dates;
} mc_map;

mc_map *mc_map_new(void);
mc_map *mc_map_ref(mc_map *map);
void mc_map_unref(mc_map *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_map, mc_map_unref)

/* Fails with MC_ERROR_USAGE. */
bool mc_map_add(mc_map *map, const char *spec, GError **error);

/* Part `number` of `whole`, as #N counts them; unknown if there is none. */
mc_str mc_map_part(mc_str whole, int number);
