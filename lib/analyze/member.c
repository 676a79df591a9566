#include "analyze/member.h"
#include "text/secrets.h"

static mc_sha256 start(const mc_finding *finding, const mc_record *record, mc_str text)
{
    mc_sha256 sha;
    mc_sha256_init(&sha);
    mc_sha256_add_part(&sha, mc_str_of(finding->id));
    mc_sha256_add_part(&sha, mc_str_of(MC_RECORD_REF(record)));
    mc_sha256_add_part(&sha, text);
    return sha;
}

static void add_secrets(mc_sha256 *sha, mc_str text)
{
    mc_secret secrets[MC_MOST_SECRETS];
    for (size_t i = mc_secrets_find(text, secrets, MC_MOST_SECRETS); i-- > 0;)
        mc_sha256_add_part(sha, secrets[i].value);
}

char *mc_member_digest(const mc_finding *finding, const mc_record *record, const char *salt,
                       char out[MC_MEMBER_SIZE])
{
    mc_sha256 sha = start(finding, record, record->text);
    mc_sha256_add_part(&sha, mc_str_of(salt));
    if (strcmp(finding->rule, "secret") == 0) {
        add_secrets(&sha, record->other_text);
        add_secrets(&sha, record->secrets);
    }
    return mc_hex(mc_sha256_finish(&sha).bytes, MC_MEMBER_SIZE / 2, out);
}

char *mc_member_released_digest(const mc_finding *finding, const mc_record *record,
                                char out[MC_MEMBER_SIZE])
{
    g_autofree char *text = mc_str_dup(record->text);
    mc_mask_secrets_as_released(text, record->text.len);
    mc_sha256 sha = start(finding, record, (mc_str){text, record->text.len});
    return mc_hex(mc_sha256_finish(&sha).bytes, MC_MEMBER_SIZE / 2, out);
}
