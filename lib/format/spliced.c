#include "format/spliced.h"

bool mc_spliced_next(mc_spliced *range, mc_str *bytes, GError **error)
{
    while (range->count && range->parts->start <= range->offset) {
        *bytes = range->parts->text;
        range->offset = range->parts++->end;
        range->count--;
        if (bytes->len)
            return true;
    }
    uint64_t end = range->count ? range->parts->start : range->end;
    size_t len = end > range->offset ? MIN(sizeof range->buffer, end - range->offset) : 0;
    ssize_t got = mc_read_at(range->fd, range->buffer, len, range->offset);
    if (got < 0)
        return mc_fail_errno(error, "cannot read");
    range->offset += len;
    *bytes = (mc_str){range->buffer, len};
    return (size_t)got == len ||
           mc_fail(error, MC_ERROR_CONFLICT, "the file changed while it was copied");
}
