#include "cmd/shard.h"
#include "format/json_out.h"

bool mc_shard_flags_read(const mc_shard_flags *flags, mc_shard *shard, GError **error)
{
    *shard = (mc_shard){0};
    if (flags->shard && flags->merge)
        return mc_fail(error, MC_ERROR_USAGE, "run each --shard first, and then --merge by itself");
    if (!flags->shard != !flags->folder)
        return mc_fail(error, MC_ERROR_USAGE,
                       "--shard K/N and --parts DIR go together; --merge DIR joins the parts");
    return !flags->shard || mc_shard_parse(flags->shard, shard, error);
}

void mc_shard_json(GString *out, mc_shard shard, const char *path)
{
    mc_json_put_int(out, "shard", shard.number);
    mc_json_put_int(out, "shards", shard.count);
    mc_json_put_text(out, "part", path);
}
