#include "modules.h"
#ifdef MC_HAVE_libmongoc
#include "importers/mongodb/library.h"

#include <dlfcn.h>

mc_mongoc_functions mc_mongoc;

/* Returns why it failed, or NULL. */
static void *load(void *data G_GNUC_UNUSED)
{
    g_setenv("MONGOC_DISABLE_SHM", "1", TRUE);
    void *library = dlopen("libmongoc-1.0.so.0", RTLD_NOW);
    bool whole = library;
#define FIND(name) whole = whole && (mc_mongoc.name = dlsym(library, "mongoc_" #name));
    MC_MONGOC_FUNCTIONS(FIND)
    if (!whole)
        return g_strdup(dlerror());
    mc_mongoc.log_set_handler(NULL, NULL);
    mc_mongoc.init();
    return NULL;
}

bool mc_mongoc_load(GError **error)
{
    static GOnce loaded = G_ONCE_INIT;
    const char *failure = g_once(&loaded, load, NULL);
    return !failure || mc_fail(error, MC_ERROR_UNSUPPORTED,
                               "cannot load libmongoc (%s); install libmongoc-1.0-0", failure);
}
#endif
