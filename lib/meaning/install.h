/* Puts the model's files into its folder. Nothing else in memcase fetches anything unasked. */
#pragma once
#include "meaning/model.h"

/* From the folder `from`, or if that is NULL from $HF_ENDPOINT or huggingface.co. A file that is
 * right already is kept, and a download that was cut short goes on where it ended. A file takes its
 * name only once its hash is right. Adds the bytes that were moved to `*moved`. */
bool mc_model_install(const char *folder, const char *from, uint64_t *moved, GError **error);
