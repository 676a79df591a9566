/* Every importer. */
#pragma once
#include "store/importer.h"

/* Ends with NULL. */
extern const mc_importer *const mc_importer_table[];
