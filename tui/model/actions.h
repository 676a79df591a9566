/* What the keys that start work do. Each takes the `argument` of its row in keys.c. */
#pragma once
#include "tui/model/model.h"

/* An mc_verdict, on the chosen rows. */
void mc_act_judge(mc_model *model, int verdict);
void mc_act_name_sentences(mc_model *model, int unused);
/* An mc_task that needs no row. */
void mc_act_plain(mc_model *model, int task);
/* An mc_task on the records of the chosen rows. */
void mc_act_on_records(mc_model *model, int task);
/* Tidies the finding under the cursor. */
void mc_act_tidy(mc_model *model, int unused);
/* Accepts the chosen findings. */
void mc_act_accept(mc_model *model, int unused);
/* Takes back the change under the cursor, or the last one of the record there. */
void mc_act_revert(mc_model *model, int unused);
/* Quarantines the chosen records, with a scope that is asked for. */
void mc_act_scoped(mc_model *model, int unused);

void mc_act_open(mc_model *model, int unused);
void mc_act_diff(mc_model *model, int unused);
void mc_act_rollback(mc_model *model, int unused);
void mc_act_restore(mc_model *model, int unused);
void mc_act_undo(mc_model *model, int unused);
/* MC_DO_ADD or MC_DO_CHECK, on a path that is asked for. */
void mc_act_on_path(mc_model *model, int task);
