/* What is settled before a bundle is read, to be counted or unpacked: its kind and its budget. */
#include "base/limits.h"
#include "format/bundle.h"

#include <archive.h>

enum { TAR_MAGIC_AT = 257 };

static bool is_zip(mc_str head)
{
    return mc_str_has_prefix(head, MC_STR("PK\3\4")) || mc_str_has_prefix(head, MC_STR("PK\5\6"));
}

bool mc_bundle_is_indexed(mc_str head)
{
    return is_zip(head) || mc_str_has_prefix(head, MC_STR("7z\xbc\xaf\x27\x1c"));
}

bool mc_bundle_sniff(mc_str head)
{
    return mc_bundle_is_indexed(head) || mc_str_has_prefix(head, MC_STR("\x04\x22\x4d\x18")) ||
           mc_str_has_prefix(head, MC_STR("\x1f\x8b\x08")) ||
           mc_str_has_prefix(head, MC_STR("\xfd"
                                          "7zXZ\0")) ||
           mc_str_has_prefix(head, MC_STR("\x28\xb5\x2f\xfd")) ||
           mc_str_has_prefix(head, MC_STR("\x50\x2a\x4d\x18")) ||
           (mc_str_has_prefix(head, MC_STR("BZh")) &&
            mc_str_has_prefix(mc_str_skip(head, 4), MC_STR("1AY&SY"))) ||
           mc_str_has_prefix(mc_str_skip(head, TAR_MAGIC_AT), MC_STR("ustar\0")) ||
           mc_str_has_prefix(mc_str_skip(head, TAR_MAGIC_AT), MC_STR("ustar  \0"));
}

void mc_bundle_support_formats(struct archive *reader, bool is_indexed)
{
    if (is_indexed) {
        archive_read_support_format_7zip(reader);
        archive_read_support_format_zip_seekable(reader);
        return;
    }
    archive_read_support_format_tar(reader);
    /* What follows a tar's end is unpacked by `tar -i`, so it has to be read. */
    archive_read_set_format_option(reader, "tar", "read_concatenated_archives", "1");
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
}

mc_bundle_budget mc_bundle_budget_for(uint64_t size)
{
    return (mc_bundle_budget){
        MAX(MIN(size, UINT64_MAX / MC_MAX_EXPANSION) * MC_MAX_EXPANSION, MC_EXPANSION_FLOOR),
        MC_MAX_BUNDLE_MEMBERS};
}
