/* Tells a webhook or a program of an audit's findings. A notice holds nothing that a record says:
 * only rules, severities, counts, refs and the names of stores. */
#pragma once
#include "analyze/audit.h"

typedef struct {
    const char *url;     /* is posted the notice; may be NULL */
    const char *command; /* reads it on standard input; words as a shell parts them; may be NULL */
} mc_recipients;

/* Fails with MC_ERROR_USAGE if either could never be told. */
bool mc_recipients_check(const mc_recipients *recipients, GError **error);

/* Tells both of the findings that are at least this severe, unless there are none. */
bool mc_notice_send(const mc_recipients *recipients, const mc_audit *audit, mc_severity least,
                    GError **error);
