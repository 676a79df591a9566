/* Where the ledger's files lie, for reading and writing them. */
#pragma once
#include "archive/archive_private.h"

/* Entry 1234 is 000001/234.json, with 000001/234.json.sig and the folder 000001/234 beside it. */
#define MC_FOLDER_ENTRIES 1000u

#define MC_FORMAT_FILE "format"
#define MC_FORMAT_PREFIX "memcase archive "
