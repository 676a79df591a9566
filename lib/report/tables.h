/* The rows that a repair or a restore changes, by table. */
#pragma once
#include "store/table/count.h"

void mc_table_counts_lines(GString *out, mc_table_counts *counts);
/* Adds the member "tables". */
void mc_table_counts_json(GString *out, mc_table_counts *counts);
