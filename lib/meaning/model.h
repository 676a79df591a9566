/* The optional language model's files: where they lie, and whether they are the right ones. */
#pragma once
#include "base/error.h"
#include "base/hash.h"

#define MC_MODEL_NAME "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

typedef struct {
    const char *name, *sha256;
    uint64_t size;
} mc_model_file;

enum { MC_MODEL_TOKENIZER, MC_MODEL_WEIGHTS, MC_MODEL_FILES };
extern const mc_model_file mc_model_files[MC_MODEL_FILES];

/* $MEMCASE_MODEL, or else memcase/model in the user's cache. */
char *mc_model_folder(void);
/* Whether any of its files is there, right or not. */
bool mc_model_is_present(const char *folder);

/* Fails with MC_ERROR_NOT_FOUND if a file is missing, and with MC_ERROR_VERIFY if one has another
 * hash. Unless `afresh`, files that are unchanged since they last passed are not hashed again. */
bool mc_model_verify(const char *folder, bool afresh, GError **error);
/* The same for one file at any path. */
bool mc_model_verify_file(const mc_model_file *file, const char *path, GError **error);
