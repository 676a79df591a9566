/* The terminal. It draws the model, and tells the model only how large its panes are. */
#pragma once
#include "tui/model/model.h"

bool mc_display_open(bool color, GError **error);
void mc_display_close(void);

/* The next key, as in model/keys.h; 0 if none is waiting. */
int mc_display_key(void);
void mc_display_draw(mc_model *model);
