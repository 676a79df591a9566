/* Ready parts for importers whose stores are databases, of any engine. */
#pragma once
#include "store/table/edit.h"
#include "store/table/read.h"

/* What every product knows of its tables, from importers/table.c. */
extern const mc_table_products mc_all_products;

/* A ready mc_importer.reword. It changes the text, and the vector, wherever the saved rows hold
 * them, in JSON too. */
bool mc_tables_reword(const mc_record *record, mc_str text, mc_str vector, GString *native,
                      GError **error);
