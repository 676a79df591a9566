/* What says which files a backup has: the lists of an incremental tar, and a bucket's listing. */
#include "format/s3_listing.h"
#include "format/tar_listing.h"
#include "tests/fuzz/fuzz.h"

static void read_tar(mc_str input)
{
    g_autofree char *path = scratch_file("increment.tar", input);
    g_auto(mc_fd) fd = mc_file_open(path, NULL, NULL);
    g_autoptr(mc_tar_listing) listing = mc_tar_listing_read(fd);
    for (guint i = 0; listing && i < listing->absent->len; i++) {
        const char *name = listing->absent->pdata[i];
        g_autofree char *enclosed = g_strconcat("/", name, "/", NULL);
        g_assert_true(*name != '/' && !strstr(enclosed, "/../"));
    }
}

static void read_page(mc_str input)
{
    g_autoptr(GPtrArray) objects = mc_s3_objects_new();
    g_autofree char *token = NULL;
    if (!mc_s3_listing_read(input, objects, &token, NULL))
        return;
    for (guint i = 0; i < objects->len; i++) {
        const mc_s3_object *object = objects->pdata[i];
        g_assert_true(*object->key && !strpbrk(object->etag ?: "", "\r\n"));
    }
}

static void check(mc_str input)
{
    read_tar(input);
    read_page(input);
}
