/* Where OpenClaw says that its notes came from. */
#pragma once
#include "store/store.h"

typedef struct mc_openclaw_origins mc_openclaw_origins;

mc_openclaw_origins *mc_openclaw_origins_new(void);
void mc_openclaw_origins_free(mc_openclaw_origins *origins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_openclaw_origins, mc_openclaw_origins_free)

/* Adds what an agent's database says. Damage is left for the read of its records to report. */
void mc_openclaw_origins_load(mc_openclaw_origins *origins, const mc_file *database);

/* Gives a line of a note its source and session, which `origins` lends. It must be shown the lines
 * in order, since the marker of a promoted entry stands on the line before it. */
void mc_openclaw_origins_take(mc_openclaw_origins *origins, mc_record *record);
