#include "format/s3_listing.h"

enum { LONGEST_KEY = 3 * 1024 /* with every byte escaped */, DEEPEST = 8 };

typedef struct {
    GPtrArray *objects;
    mc_s3_object *object; /* the one that is open */
    GString *text;
    char *token;
    int depth;
    bool is_listing, is_truncated, is_encoded, has_size;
} page;

static void free_object(void *data)
{
    mc_s3_object *object = data;
    g_free(object->key);
    g_free(object->etag);
    g_free(object);
}

GPtrArray *mc_s3_objects_new(void)
{
    return g_ptr_array_new_with_free_func(free_object);
}

static void open_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *name,
                         const char **names G_GNUC_UNUSED, const char **values G_GNUC_UNUSED,
                         void *data, GError **error)
{
    page *read = data;
    g_string_truncate(read->text, 0);
    if (++read->depth > DEEPEST)
        mc_fail(error, MC_ERROR_CORRUPT, "it is nested too deeply");
    if (read->depth == 1)
        read->is_listing = strcmp(name, "ListBucketResult") == 0;
    if (read->depth != 2 || strcmp(name, "Contents") != 0)
        return;
    read->object = g_new(mc_s3_object, 1);
    *read->object = (mc_s3_object){.modified = MC_TIME_NONE};
    read->has_size = false;
    g_ptr_array_add(read->objects, read->object);
}

static bool is_printable(const char *text)
{
    while (g_ascii_isgraph(*text))
        text++;
    return !*text;
}

static void take_field(page *read, const char *name, const char *text)
{
    mc_s3_object *object = read->object;
    if (strcmp(name, "Key") == 0 && !object->key && *text && strlen(text) <= LONGEST_KEY)
        object->key = g_strdup(text);
    else if (strcmp(name, "ETag") == 0 && !object->etag && *text && is_printable(text))
        object->etag = g_strdup(text);
    else if (strcmp(name, "Size") == 0)
        read->has_size = g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &object->size, NULL);
    else if (strcmp(name, "LastModified") == 0)
        object->modified = mc_time_parse(mc_str_of(text));
}

static void close_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *name, void *data,
                          GError **error)
{
    page *read = data;
    const char *text = read->text->str;
    int depth = read->depth--;
    if (depth == 3 && read->object)
        take_field(read, name, text);
    if (depth != 2)
        return;
    if (read->object && (!read->object->key || !read->has_size))
        mc_fail(error, MC_ERROR_CORRUPT, "an object lacks its key or its size");
    read->object = NULL;
    read->is_truncated |= strcmp(name, "IsTruncated") == 0 && strcmp(text, "true") == 0;
    read->is_encoded |= strcmp(name, "EncodingType") == 0 && strcmp(text, "url") == 0;
    if (strcmp(name, "NextContinuationToken") == 0 && *text && !read->token)
        read->token = g_strdup(text);
}

static void take_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize len,
                      void *data, GError **error G_GNUC_UNUSED)
{
    mc_str_append(((page *)data)->text, (mc_str){text, len});
}

static bool decode_keys(GPtrArray *objects, guint first)
{
    for (guint i = first; i < objects->len; i++) {
        mc_s3_object *object = objects->pdata[i];
        g_autofree char *encoded = object->key;
        if (!(object->key = g_uri_unescape_string(g_strdelimit(encoded, "+", ' '), NULL)))
            return false;
    }
    return true;
}

bool mc_s3_listing_read(mc_str xml, GPtrArray *objects, char **token, GError **error)
{
    static const GMarkupParser parser = {
        .start_element = open_element, .end_element = close_element, .text = take_text};
    g_autoptr(GString) text = g_string_new(NULL);
    page read = {.objects = objects, .text = text};
    guint first = objects->len;
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &read, NULL);
    bool parsed = g_markup_parse_context_parse(context, xml.ptr, (gssize)xml.len, NULL) &&
                  g_markup_parse_context_end_parse(context, NULL);
    g_autofree char *next = read.token;
    if (!parsed || !read.is_listing || (read.is_encoded && !decode_keys(objects, first)))
        return mc_fail(error, MC_ERROR_CORRUPT, "the server's answer is no listing of a bucket");
    if (read.is_truncated && !next)
        return mc_fail(error, MC_ERROR_CORRUPT, "the listing is cut off, and names no next page");
    *token = read.is_truncated ? g_steal_pointer(&next) : NULL;
    return true;
}
