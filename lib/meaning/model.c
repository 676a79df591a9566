#include "meaning/model.h"
#include "base/path.h"
#include "base/progress.h"
#include "os/file.h"
#include "os/stamp.h"

#define STAMP_FILE "verified"

const mc_model_file mc_model_files[MC_MODEL_FILES] = {
    {"tokenizer.json", "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8", 9081518},
    {"model.safetensors", "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
     470641600},
};

char *mc_model_folder(void)
{
    const char *named = g_getenv("MEMCASE_MODEL");
    return named && *named ? g_strdup(named)
                           : g_build_filename(g_get_user_cache_dir(), "memcase", "model", NULL);
}

bool mc_model_is_present(const char *folder)
{
    return mc_folder_has(folder, mc_model_files[MC_MODEL_TOKENIZER].name) ||
           mc_folder_has(folder, mc_model_files[MC_MODEL_WEIGHTS].name);
}

bool mc_model_verify_file(const mc_model_file *file, const char *path, GError **error)
{
    struct stat info;
    mc_digest digest;
    if (stat(path, &info) < 0)
        return mc_fail_errno(error, "cannot read %s", path);
    mc_progress_step(0, "checking the hash of %s", path);
    bool has_size = (uint64_t)info.st_size == file->size;
    if (has_size && !mc_file_digest(path, &digest, error))
        return false;
    if (has_size && strcmp(mc_hex(&digest, sizeof digest, (char[65]){0}), file->sha256) == 0)
        return true;
    return mc_fail(error, MC_ERROR_VERIFY,
                   "%s is %s: it does not have the SHA-256 hash %.16s... of " MC_MODEL_NAME, path,
                   (uint64_t)info.st_size < file->size ? "cut off or of another model"
                                                       : "damaged or of another model",
                   file->sha256);
}

/* NULL where a change could go unseen. */
static char *stamp_of(const GPtrArray *paths)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    for (size_t i = 0; i < MC_MODEL_FILES; i++)
        mc_sha256_add_part(&sha, mc_str_of(mc_model_files[i].sha256));
    if (!mc_stamp_paths(&sha, paths))
        return NULL;
    mc_digest digest = mc_sha256_finish(&sha);
    return g_strdup(mc_hex(&digest, sizeof digest, (char[65]){0}));
}

bool mc_model_verify(const char *folder, bool afresh, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *location = g_canonicalize_filename(folder, NULL);
    for (size_t i = 0; i < MC_MODEL_FILES; i++) {
        if (!mc_folder_has(folder, mc_model_files[i].name))
            return mc_fail(error, MC_ERROR_NOT_FOUND,
                           "the language model is not installed in %s; run 'memcase model fetch'",
                           folder);
        g_ptr_array_add(paths, g_build_filename(location, mc_model_files[i].name, NULL));
    }
    g_autofree char *file = g_build_filename(folder, STAMP_FILE, NULL);
    g_autofree char *stamp = stamp_of(paths), *passed = NULL;
    if (!afresh && stamp && g_file_get_contents(file, &passed, NULL, NULL) &&
        strcmp(passed, stamp) == 0)
        return true;

    g_autoptr(GError) failure = NULL;
    for (size_t i = 0; i < MC_MODEL_FILES; i++) {
        if (mc_model_verify_file(&mc_model_files[i], paths->pdata[i], &failure))
            continue;
        mc_file_remove(file, NULL);
        return mc_fail(error, (mc_error_code)failure->code, "%s%s", failure->message,
                       failure->code == MC_ERROR_VERIFY ? "; run 'memcase model fetch'" : "");
    }
    if (stamp)
        g_file_set_contents(file, stamp, -1, NULL);
    return true;
}
