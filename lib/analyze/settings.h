/* What the user's config says about findings: the groups [allow NAME] and [accept ID].
 * memcase-rules(7) describes them. */
#pragma once
#include "analyze/audit.h"
#include "store/filter.h"
#include "text/patterns.h"

typedef struct mc_settings mc_settings;

/* `config` may be NULL, and must outlive the result. Fails with MC_ERROR_USAGE. */
mc_settings *mc_settings_new(GKeyFile *config, GError **error);
void mc_settings_free(mc_settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_settings, mc_settings_free)

/* Whether an allow-list spares the record this rule's findings. If it accepts whole rules, as those
 * of mc_config_allow() do, it lends its `reason`; else that is set to NULL. */
bool mc_settings_allow(mc_settings *settings, const char *rule, const mc_record *record,
                       const char **reason);

/* The reason with which the finding was accepted. NULL if it was not, or has gained a record or
 * seen one's text change since. Ask before its records are masked. */
char *mc_settings_acceptance(const mc_settings *settings, const mc_finding *finding);

/* Reads a config file. */
GKeyFile *mc_config_read(const char *path, GError **error);
/* Notes in the config file at `path` that the finding, as it now is, is accepted. */
bool mc_config_accept(const char *path, const mc_audit *audit, const mc_finding *finding,
                      const char *reason, GError **error);
/* Adds to it an allow-list that spares this rule's findings the records of the filter's store,
 * tenant, owner and source. */
bool mc_config_allow(const char *path, const char *rule, const mc_filter *filter,
                     const char *reason, GError **error);

/* Compiles the `match` keys of some groups. */
mc_patterns *mc_config_patterns(const char *const *expressions, unsigned count, GError **error);

/* The names of the groups "[`kind` NAME]", in full. Fails with MC_ERROR_USAGE if one has a key that
 * is not among `keys`, which ends with NULL. */
GPtrArray *mc_config_groups(GKeyFile *config, const char *kind, const char *const *keys,
                            GError **error);
