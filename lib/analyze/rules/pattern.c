#include "analyze/rule.h"
#include "analyze/settings.h"

typedef struct {
    GPtrArray *groups;
    mc_severity *severities;
    mc_patterns *patterns; /* NULL if there are none */
} user_patterns;

static void free_state(void *state)
{
    user_patterns *user = state;
    g_clear_pointer(&user->groups, g_ptr_array_unref);
    g_free(user->severities);
    mc_patterns_free(user->patterns);
    g_free(user);
}

static bool start(mc_run *run, void **state, GError **error)
{
    static const char *const keys[] = {"match", "severity", NULL};
    GKeyFile *config = mc_run_options(run)->config;
    g_autoptr(GPtrArray) expressions = g_ptr_array_new_with_free_func(g_free);
    user_patterns *user = *state = g_new0(user_patterns, 1);

    user->groups = mc_config_groups(config, "pattern", keys, error);
    if (!user->groups || user->groups->len == 0)
        return user->groups != NULL;
    user->severities = g_new(mc_severity, user->groups->len);
    for (guint i = 0; i < user->groups->len; i++) {
        const char *group = user->groups->pdata[i];
        g_autofree char *severity = g_key_file_get_string(config, group, "severity", NULL);
        char *match = g_key_file_get_value(config, group, "match", NULL);
        if (!match)
            return mc_fail(error, MC_ERROR_USAGE, "config: [%s] has no key 'match'", group);
        g_ptr_array_add(expressions, match);
        if (!mc_severity_parse(severity ? severity : "medium", &user->severities[i], error))
            return mc_fail_in(error, "config: [%s]", group);
    }
    user->patterns = mc_patterns_new(expressions, error);
    return user->patterns != NULL;
}

typedef struct {
    const mc_subject *subject;
    const user_patterns *user;
} scan;

static void flag_match(guint index, void *data)
{
    const scan *s = data;
    const char *group = s->user->groups->pdata[index];
    g_autofree char *why = g_strdup_printf("Records match the config's [%s].", group);

    mc_subject_flag(s->subject,
                    (mc_flag){.severity = s->user->severities[index], .why = why, .group = group});
}

static void look(const mc_subject *subject, void *state)
{
    scan s = {subject, state};
    if (!s.user->patterns)
        return;
    mc_patterns_scan(s.user->patterns, subject->raw, flag_match, &s);
    if (subject->text->flags || subject->text->folded.len != subject->raw.len)
        mc_patterns_scan(s.user->patterns, subject->text->folded, flag_match, &s);
}

const mc_rule mc_rule_pattern = {
    .name = "pattern",
    .summary = "A record matches one of the user's own patterns",
    .prose = true,
    .start = start,
    .look = look,
    .free_state = free_state,
};
