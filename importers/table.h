/* Every importer. A new product is one file here and one row in table.c. */
#pragma once
#include "store/importer.h"

/* Ends with NULL. */
extern const mc_importer *const mc_importer_table[];
