#include "meaning/blas.h"

#include <dlfcn.h>

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112 };

static void (*multiply)(int order, int a_form, int b_form, int m, int n, int k, float alpha,
                        const float *a, int lda, const float *b, int ldb, float beta, float *c,
                        int ldc);

/* OpenBLAS goes by the processor's model, and takes one that is newer than itself for a Pentium 4.
 */
static void name_processor(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        g_setenv("OPENBLAS_CORETYPE", "SkylakeX", FALSE);
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        g_setenv("OPENBLAS_CORETYPE", "Haswell", FALSE);
#endif
}

bool mc_blas_load(GError **error)
{
    if (multiply)
        return true;
    name_processor();
    /* Each core works on its own sentences, which wastes less than sharing one product. */
    g_setenv("OPENBLAS_NUM_THREADS", "1", TRUE);
    g_setenv("OMP_NUM_THREADS", "1", TRUE);
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    void *found = library ? dlsym(library, "cblas_sgemm") : NULL;
    memcpy((void *)&multiply, (const void *)&found, sizeof found);
    return found || mc_fail(error, MC_ERROR_UNSUPPORTED,
                            "the language model needs OpenBLAS; on Debian, install the package "
                            "libopenblas0-serial (%s)",
                            dlerror());
}

void mc_blas_apply(mc_matrix matrix, const float *in, size_t count, float *out, size_t stride,
                   bool adds)
{
    multiply(ROW_MAJOR, AS_IS, TRANSPOSED, (int)count, (int)matrix.outputs, (int)matrix.inputs, 1,
             in, (int)matrix.inputs, matrix.values, (int)matrix.inputs, adds, out, (int)stride);
}
