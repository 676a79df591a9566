/* All that is done to one store at one time. */
#pragma once
#include "store/edit.h"

typedef struct {
    const mc_edit *edits; /* in order of position */
    size_t count;
    bool scrubs;      /* its indexes are rebuilt after the edits */
    bool goes_back;   /* to what the store once held, whether or not that was well formed */
    bool may_be_done; /* in part, by an operation that was interrupted */
} mc_repair;
