/* What a repair takes or changes besides the texts and fields of the records that it names. */
#pragma once
#include "base/str.h"

typedef struct {
    char *store, *file, *place;
    size_t texts;   /* lines of prose that go */
    size_t removed; /* other values that go */
    size_t changed; /* values that are replaced or added: counters, hashes, times */
    char *example;  /* of `texts`, or NULL */
} mc_loss;

/* Of mc_loss, as keys, by store, file and place. */
typedef GTree mc_losses;

mc_losses *mc_losses_new(void);
/* Makes it if it is not there. */
mc_loss *mc_loss_at(mc_losses *losses, const char *store, const char *file, mc_str place);
