#include "importers/table.h"

const mc_importer *const mc_importer_table[] = {
    NULL,
};
