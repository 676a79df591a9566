/* What a backup needs, and has left elsewhere. Private to this folder. */
#pragma once
#include "store/backup/unpack.h"

/* Names each link that leads out of the layer as skipped. One in place of a database means that the
 * stage is not whole. */
void mc_layer_note_links(const mc_layer *layer, mc_stage *stage);
/* Why it cannot be read by itself, if it is a compressed database with a compressed log beside it;
 * else NULL. */
char *mc_layer_log_apart(const mc_layer *layer);
