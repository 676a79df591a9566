#include "analyze/settings.h"

#include "analyze/member.h"
#include "analyze/rule.h"
#include "archive/ledger/digest.h"
#include "base/limits.h"
#include "os/file.h"

static const char *const allow_keys[] = {"store", "tenant", "owner",  "source",
                                         "match", "rules",  "reason", NULL};
enum { ALLOW_FIELDS = 4 }; /* the first of those keys */

typedef struct {
    GStrv rules; /* NULL for all */
    char *fields[ALLOW_FIELDS];
    mc_patterns *match;
    char *reason; /* only if it accepts whole rules */
} allowance;

struct mc_settings {
    GKeyFile *config;
    GPtrArray *allowances;
};

static void free_allowance(void *data)
{
    allowance *a = data;
    g_strfreev(a->rules);
    for (size_t i = 0; i < ALLOW_FIELDS; i++)
        g_free(a->fields[i]);
    mc_patterns_free(a->match);
    g_free(a->reason);
    g_free(a);
}

void mc_settings_free(mc_settings *settings)
{
    if (settings)
        g_ptr_array_unref(settings->allowances);
    g_free(settings);
}

GPtrArray *mc_config_groups(GKeyFile *config, const char *kind, const char *const *keys,
                            GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) groups = config ? g_key_file_get_groups(config, NULL) : NULL;

    for (char **group = groups; group && *group; group++) {
        if (!g_str_has_prefix(*group, kind) || (*group)[strlen(kind)] != ' ')
            continue;
        g_auto(GStrv) given = g_key_file_get_keys(config, *group, NULL, NULL);
        for (char **key = given; *key; key++) {
            if (!g_strv_contains(keys, *key)) {
                g_autofree char *known = g_strjoinv(", ", (char **)keys);
                mc_fail(error, MC_ERROR_USAGE, "config: [%s] has an unknown key '%s'; try %s",
                        *group, *key, known);
                return NULL;
            }
        }
        g_ptr_array_add(found, g_strdup(*group));
    }
    return g_steal_pointer(&found);
}

mc_patterns *mc_config_patterns(const char *const *expressions, unsigned count, GError **error)
{
    mc_patterns *patterns =
        mc_patterns_new(expressions, count, (mc_patterns_options){.dot_all = true}, error);
    if (!patterns)
        mc_fail_in(error, "config");
    return patterns;
}

static bool read_allowance(GKeyFile *config, const char *group, allowance *a, GError **error)
{
    g_autofree char *rules = g_key_file_get_value(config, group, "rules", NULL);
    g_autofree char *match = g_key_file_get_value(config, group, "match", NULL);
    bool narrowed = rules || match;

    a->rules = rules ? g_strsplit_set(rules, ";, ", -1) : NULL;
    for (char **rule = a->rules; rule && *rule; rule++)
        if (**rule && !mc_rule_find(*rule))
            return mc_fail(error, MC_ERROR_USAGE, "config: [%s] names no rule '%s'", group, *rule);
    for (size_t i = 0; i < ALLOW_FIELDS; i++) {
        a->fields[i] = g_key_file_get_string(config, group, allow_keys[i], NULL);
        narrowed |= a->fields[i] != NULL;
    }
    if (!narrowed)
        return mc_fail(error, MC_ERROR_USAGE, "config: [%s] would allow everything", group);
    if (rules && !match)
        a->reason = g_key_file_get_string(config, group, "reason", NULL);
    if (!match)
        return true;
    a->match = mc_config_patterns(&(const char *){match}, 1, error);
    return a->match != NULL;
}

mc_settings *mc_settings_new(GKeyFile *config, GError **error)
{
    g_autoptr(GPtrArray) groups = mc_config_groups(config, "allow", allow_keys, error);
    if (!groups)
        return NULL;
    g_autoptr(mc_settings) settings = g_new(mc_settings, 1);
    *settings = (mc_settings){config, g_ptr_array_new_with_free_func(free_allowance)};
    for (guint i = 0; i < groups->len; i++) {
        allowance *a = g_new0(allowance, 1);
        g_ptr_array_add(settings->allowances, a);
        if (!read_allowance(config, groups->pdata[i], a, error))
            return NULL;
    }
    return g_steal_pointer(&settings);
}

static bool covers(const allowance *a, const char *rule, const mc_record *record)
{
    const mc_str fields[ALLOW_FIELDS] = {mc_str_of(record->store->name), record->tenant,
                                         record->owner, record->source};

    if (a->rules && !g_strv_contains((const char *const *)a->rules, rule))
        return false;
    for (size_t i = 0; i < ALLOW_FIELDS; i++)
        if (a->fields[i] && !mc_str_is(fields[i], a->fields[i]))
            return false;
    if (!a->match)
        return true;
    mc_pattern_result result;
    mc_patterns_scan(a->match, record->text, &result);
    return result == MC_PATTERN_FOUND;
}

bool mc_settings_allow(mc_settings *settings, const char *rule, const mc_record *record,
                       const char **reason)
{
    *reason = NULL;
    for (guint i = 0; i < settings->allowances->len; i++) {
        const allowance *a = settings->allowances->pdata[i];
        if (covers(a, rule, record)) {
            *reason = a->reason;
            return true;
        }
    }
    return false;
}

static bool all_listed(const mc_finding *finding, char **members, const char *salt)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    char member[MC_MEMBER_SIZE];

    for (; *members; members++)
        g_hash_table_add(listed, *members);
    for (guint i = 0; i < finding->records->len; i++) {
        const mc_record *record = finding->records->pdata[i];
        if (!g_hash_table_contains(listed,
                                   salt ? mc_member_digest(finding, record, salt, member)
                                        : mc_member_released_digest(finding, record, member)))
            return false;
    }
    return true;
}

static char *acceptance_of(const mc_settings *settings, const mc_finding *finding)
{
    g_autofree char *group = g_strconcat("accept ", finding->id, NULL);
    if (!settings->config || !g_key_file_has_group(settings->config, group))
        return NULL;
    g_auto(GStrv) members =
        g_key_file_get_string_list(settings->config, group, "members", NULL, NULL);
    g_autofree char *salt = g_key_file_get_value(settings->config, group, "salt", NULL);
    if (members && !all_listed(finding, members, salt))
        return NULL;
    return g_key_file_get_string(settings->config, group, "reason", NULL);
}

/* Release 0.1.0 made a finding of each record that holds a secret, and of each whole text that
 * holds an order. */
static mc_finding *as_released(const mc_finding *finding, const mc_record *record)
{
    if (!finding->is_partial)
        return mc_finding_new(finding->rule, mc_str_of(MC_RECORD_REF(record)));
    g_auto(mc_text) text = {0};
    mc_text_set(&text, record->text);
    return mc_finding_new(finding->rule, mc_str_of(MC_HASH_TEXT(mc_text_hash(&text))));
}

static char *acceptance_of_each(const mc_settings *settings, const mc_finding *finding)
{
    char *reason = NULL;
    for (guint i = 0; i < finding->records->len && (i == 0 || reason); i++) {
        const mc_record *record = finding->records->pdata[i];
        mc_finding *own = as_released(finding, record);
        mc_finding_add(own, record);
        g_free(reason);
        reason = acceptance_of(settings, own);
        mc_finding_free(own);
    }
    return reason;
}

char *mc_settings_acceptance(const mc_settings *settings, const mc_finding *finding)
{
    char *reason = acceptance_of(settings, finding);
    bool had_other_id =
        finding->is_partial || (strcmp(finding->rule, "secret") == 0 && finding->records->len > 1);
    return reason || !had_other_id ? reason : acceptance_of_each(settings, finding);
}

GKeyFile *mc_config_read(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = mc_file_read(path, MC_MAX_RECORD_SIZE, error);
    g_autoptr(GKeyFile) config = g_key_file_new();
    g_autoptr(GError) fault = NULL;

    if (!bytes)
        return NULL;
    mc_str text = mc_str_of_bytes(bytes);
    if (mc_str_has_prefix(text, MC_STR("\xef\xbb\xbf")))
        text = mc_str_skip(text, 3);
    if (!g_key_file_load_from_data(config, text.ptr, text.len, G_KEY_FILE_KEEP_COMMENTS, &fault)) {
        mc_fail(error, MC_ERROR_USAGE, "cannot read the config %s: %s", path, fault->message);
        return NULL;
    }
    return g_steal_pointer(&config);
}

static bool save_group(const char *path, GKeyFile *config, const char *group, const char *reason,
                       GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(reason, -1);
    g_key_file_set_string(config, group, "reason", valid);
    g_autofree char *text = g_key_file_to_data(config, NULL, NULL);
    return mc_file_replace(path, mc_str_of(text), error);
}

static bool has_value(GKeyFile *config, const char *group, const char *key, const char *value)
{
    g_autofree char *own = g_key_file_get_string(config, group, key, NULL);
    return g_strcmp0(own, value) == 0;
}

static bool allows_just(GKeyFile *config, const char *group, const char *rule,
                        const char *const fields[ALLOW_FIELDS])
{
    for (size_t i = 0; i < ALLOW_FIELDS; i++)
        if (!has_value(config, group, allow_keys[i], fields[i]))
            return false;
    return has_value(config, group, "rules", rule) && has_value(config, group, "match", NULL);
}

bool mc_config_allow(const char *path, const char *rule, const mc_filter *filter,
                     const char *reason, GError **error)
{
    const char *const fields[ALLOW_FIELDS] = {filter->store, filter->tenant, filter->owner,
                                              filter->source};
    g_autoptr(GKeyFile) config = mc_config_read(path, error);
    g_autofree char *group = g_strconcat("allow ", rule, NULL);

    if (!config)
        return false;
    for (unsigned number = 2;
         g_key_file_has_group(config, group) && !allows_just(config, group, rule, fields);
         number++) {
        g_free(group);
        group = g_strdup_printf("allow %s %u", rule, number);
    }
    g_key_file_set_value(config, group, "rules", rule);
    for (size_t i = 0; i < ALLOW_FIELDS; i++) {
        if (fields[i] && !g_utf8_validate(fields[i], -1, NULL))
            return mc_fail(error, MC_ERROR_USAGE, "--%s is not UTF-8, as a config must be",
                           allow_keys[i]);
        if (fields[i])
            g_key_file_set_string(config, group, allow_keys[i], fields[i]);
    }
    return save_group(path, config, group, reason, error);
}

bool mc_config_accept(const char *path, const mc_audit *audit, const mc_finding *finding,
                      const char *reason, GError **error)
{
    g_autoptr(GKeyFile) config = mc_config_read(path, error);
    g_autofree char *group = g_strconcat("accept ", finding->id, NULL);
    g_autoptr(GString) members = g_string_new(NULL);
    char member[MC_MEMBER_SIZE];

    if (!config)
        return false;
    mc_salt salt = mc_salt_new();
    for (guint i = 0; i < finding->records->len; i++) {
        const mc_record *record = mc_audit_unmasked(audit, finding->records->pdata[i]);
        g_string_append_printf(members, "%s;",
                               mc_member_digest(finding, record, salt.text, member));
    }
    g_key_file_set_string(config, group, "rule", finding->rule);
    g_key_file_set_string(config, group, "time", MC_TIME_TEXT(g_get_real_time()));
    g_key_file_set_value(config, group, "salt", salt.text);
    g_key_file_set_value(config, group, "members", members->str);
    return save_group(path, config, group, reason, error);
}
