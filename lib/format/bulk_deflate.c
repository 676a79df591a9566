#include "format/bulk_deflate.h"
#include "modules.h"

#ifdef MC_HAVE_libisal
#include <isa-l/igzip_lib.h>

enum {
    /* Huffman codes that suited one piece serve for this much that follows. */
    CODE_LIFE = 8 << 20,
    LEAST_SAMPLE = 4 << 10,
    MOST_SAMPLE = 1 << 20,
};

struct mc_bulk_deflate {
    struct isal_zstream stream;
    struct isal_huff_histogram histogram;
    struct isal_hufftables codes;
    size_t life; /* of `codes` */
};

mc_bulk_deflate *mc_bulk_deflate_new(void)
{
    return g_new0(mc_bulk_deflate, 1);
}

static void learn_codes(mc_bulk_deflate *bulk, mc_str sample)
{
    memset(&bulk->histogram, 0, sizeof bulk->histogram);
    isal_update_histogram((uint8_t *)sample.ptr, (int)MIN(sample.len, MOST_SAMPLE),
                          &bulk->histogram);
    bulk->life = isal_create_hufftables(&bulk->codes, &bulk->histogram) == 0 ? CODE_LIFE : 0;
}

size_t mc_bulk_deflate_compress(mc_bulk_deflate *bulk, mc_str bytes, char *out, size_t room)
{
    if (!bulk || bytes.len > INT32_MAX || room > INT32_MAX)
        return 0;
    if (!bulk->life && bytes.len >= LEAST_SAMPLE)
        learn_codes(bulk, bytes);
    if (!bulk->life)
        return 0;
    bulk->life -= MIN(bulk->life, bytes.len);

    struct isal_zstream *stream = &bulk->stream;
    isal_deflate_stateless_init(stream);
    stream->hufftables = &bulk->codes;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)bytes.ptr;
    stream->avail_in = (uint32_t)bytes.len;
    stream->next_out = (uint8_t *)out;
    stream->avail_out = (uint32_t)room;
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

#else

mc_bulk_deflate *mc_bulk_deflate_new(void)
{
    return NULL;
}

size_t mc_bulk_deflate_compress(mc_bulk_deflate *bulk G_GNUC_UNUSED, mc_str bytes G_GNUC_UNUSED,
                                char *out G_GNUC_UNUSED, size_t room G_GNUC_UNUSED)
{
    return 0;
}
#endif
