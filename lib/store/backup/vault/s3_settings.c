#include "store/backup/vault/s3_settings.h"
#include "base/limits.h"
#include "os/file.h"

enum { USUAL_ATTEMPTS = 4, MOST_ATTEMPTS = 20 };

/* Both files, as "SECTION\nKEY" or "SECTION\nOUTER.KEY" to the value. */
typedef struct {
    GHashTable *values;
    const char *name;
    bool exists;
} profile;

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* GKeyFile cannot read these files: they have ";" comments, and indented keys below an empty one.
 */
static void read_lines(profile *from, mc_str text)
{
    g_autoptr(GString) section = g_string_new(NULL);
    mc_str outer = MC_STR_NONE;
    for (mc_str raw; mc_str_next(&text, '\n', &raw);) {
        mc_str value = mc_str_trim(raw), key;
        if (!value.len || *value.ptr == '#' || *value.ptr == ';')
            continue;
        if (*value.ptr == '[') {
            mc_str_next(&value, ']', &key);
            key = mc_str_trim(mc_str_skip(key, 1));
            if (mc_str_has_prefix(key, MC_STR("profile ")))
                key = mc_str_trim(mc_str_skip(key, strlen("profile ")));
            mc_str_append(g_string_truncate(section, 0), key);
            from->exists |= mc_str_is(key, from->name);
            outer = MC_STR_NONE;
            continue;
        }
        mc_str_next(&value, '=', &key);
        key = mc_str_trim(key);
        value = mc_str_trim(value);
        if (!g_ascii_isspace(*raw.ptr))
            outer = value.len ? MC_STR_NONE : key;
        if (value.len)
            g_hash_table_insert(from->values,
                                g_strdup_printf("%s\n%.*s%s%.*s", section->str, MC_STR_ARG(outer),
                                                outer.len ? "." : "", MC_STR_ARG(key)),
                                mc_str_dup(value));
    }
}

static bool read_file(profile *from, const char *named_by, const char *name, GError **error)
{
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".aws", name, NULL);
    const char *path = variable(named_by) ?: usual;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GBytes) text = mc_file_read(path, MC_MAX_RECORD_SIZE, error);
    if (text)
        read_lines(from, mc_str_of_bytes(text));
    return text != NULL;
}

static const char *value_in(const profile *from, const char *section, const char *key)
{
    g_autofree char *both = g_strconcat(section, "\n", key, NULL);
    return g_hash_table_lookup(from->values, both);
}

static const char *value_of(const profile *from, const char *key)
{
    return value_in(from, from->name, key);
}

static bool is_word(const char *text)
{
    return !text || g_regex_match_simple("^[!-~]+\\z", text, G_REGEX_RAW, 0);
}

static bool take_credentials(mc_s3_settings *settings, const profile *from, GError **error)
{
    bool is_set = variable("AWS_ACCESS_KEY_ID") || variable("AWS_SECRET_ACCESS_KEY");
    settings->key =
        g_strdup(is_set ? variable("AWS_ACCESS_KEY_ID") : value_of(from, "aws_access_key_id"));
    settings->secret = g_strdup(is_set ? variable("AWS_SECRET_ACCESS_KEY")
                                       : value_of(from, "aws_secret_access_key"));
    settings->token =
        g_strdup(is_set ? variable("AWS_SESSION_TOKEN") : value_of(from, "aws_session_token"));
    if (!settings->key != !settings->secret)
        return mc_fail(error, MC_ERROR_FAILED,
                       "S3 needs both an access key and its secret, and only one is given");
    if (!is_word(settings->key) || !is_word(settings->token))
        return mc_fail(error, MC_ERROR_FAILED,
                       "the access key or the session token has a space or a control character");
    bool is_indirect = value_of(from, "credential_process") || value_of(from, "sso_session") ||
                       value_of(from, "sso_start_url") || value_of(from, "role_arn");
    if (!settings->key && (is_indirect || !settings->endpoint))
        return mc_fail(error, MC_ERROR_FAILED,
                       "there are no keys for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                       "or name a profile that holds them in AWS_PROFILE");
    return true;
}

static bool take_endpoint(mc_s3_settings *settings, const profile *from, GError **error)
{
    g_autofree char *services = g_strconcat("services ", value_of(from, "services"), NULL);
    const char *given = variable("AWS_ENDPOINT_URL_S3") ?: variable("AWS_ENDPOINT_URL");
    given = given ?: value_in(from, services, "s3.endpoint_url") ?: value_of(from, "endpoint_url");
    given = given ?: value_of(from, "s3.endpoint_url");
    if (!given)
        return true;
    if (!g_regex_match_simple("^https?://[^/@?#\\s][^@?#\\s]*\\z", given, G_REGEX_RAW, 0))
        return mc_fail(error, MC_ERROR_FAILED,
                       "the S3 endpoint must be an http:// or https:// address with no user, "
                       "password or query");
    settings->endpoint = g_strndup(given, strlen(given) - (g_str_has_suffix(given, "/") ? 1 : 0));
    return true;
}

bool mc_s3_is_region(const char *text)
{
    return g_regex_match_simple("^[\\w-]{1,63}\\z", text, G_REGEX_RAW, 0);
}

bool mc_s3_settings_load(mc_s3_settings *settings, GError **error)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const char *named = variable("AWS_PROFILE") ?: variable("AWS_DEFAULT_PROFILE");
    profile from = {.values = values, .name = named ?: "default"};
    if (!read_file(&from, "AWS_CONFIG_FILE", "config", error) ||
        !read_file(&from, "AWS_SHARED_CREDENTIALS_FILE", "credentials", error))
        return false;
    if (named && !from.exists)
        return mc_fail(error, MC_ERROR_FAILED, "there is no AWS profile '%s'", named);

    const char *region = variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION");
    settings->region = g_strdup(region ?: value_of(&from, "region") ?: "us-east-1");
    if (!mc_s3_is_region(settings->region))
        return mc_fail(error, MC_ERROR_FAILED, "the AWS region is not the name of one");
    settings->authority = g_strdup(variable("AWS_CA_BUNDLE") ?: value_of(&from, "ca_bundle"));
    const char *attempts = variable("AWS_MAX_ATTEMPTS") ?: value_of(&from, "max_attempts");
    settings->attempts = attempts
                             ? (int)CLAMP(g_ascii_strtoll(attempts, NULL, 10), 1, MOST_ATTEMPTS)
                             : USUAL_ATTEMPTS;
    return take_endpoint(settings, &from, error) && take_credentials(settings, &from, error);
}

void mc_s3_settings_clear(mc_s3_settings *settings)
{
    g_free(settings->key);
    g_free(settings->secret);
    g_free(settings->token);
    g_free(settings->region);
    g_free(settings->endpoint);
    g_free(settings->authority);
}
