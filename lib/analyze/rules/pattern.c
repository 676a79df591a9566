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
    if (!user->groups)
        return false;
    if (user->groups->len == 0)
        return true;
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
    user->patterns =
        mc_config_patterns((const char *const *)expressions->pdata, expressions->len, error);
    return user->patterns != NULL;
}

/* A text that was too much work is reported too, or poison could hide in one. */
static void flag_result(const mc_subject *subject, const user_patterns *user, guint index,
                        mc_pattern_result result)
{
    const char *name = user->groups->pdata[index];
    bool found = result == MC_PATTERN_FOUND;
    g_autofree char *group = g_strconcat(name, found ? "" : "\nnot checked", NULL);
    g_autofree char *why =
        found ? g_strdup_printf("Records match the config's [%s].", name)
              : g_strdup_printf("Records may match the config's [%s]: it was too slow to try on "
                                "them. Simplify it, or build memcase with Vectorscan.",
                                name);
    mc_subject_flag(subject,
                    (mc_flag){.severity = user->severities[index], .why = why, .group = group});
}

static void look(const mc_subject *subject, void *state)
{
    const user_patterns *user = state;
    if (!user->patterns)
        return;
    guint count = user->groups->len;
    g_autofree mc_pattern_result *written = g_new0(mc_pattern_result, 2 * (size_t)count);
    mc_pattern_result *folded = written + count;

    mc_patterns_scan(user->patterns, subject->raw, written);
    if (subject->text->flags || subject->text->folded.len != subject->raw.len)
        mc_patterns_scan(user->patterns, subject->text->folded, folded);
    for (guint i = 0; i < count; i++) {
        mc_pattern_result result = MAX(written[i], folded[i]);
        if (result != MC_PATTERN_ABSENT)
            flag_result(subject, user, i, result);
    }
}

const mc_rule mc_rule_pattern = {
    .name = "pattern",
    .summary = "A record matches one of the user's own patterns",
    .prose = true,
    .start = start,
    .look = look,
    .free_state = free_state,
};
