/* An audit as users and programs see it. Each function appends to `out`, escaped. */
#pragma once
#include "analyze/audit.h"

typedef struct {
    bool reveal; /* shows the text of invalidated records */
    /* The rest is for text. */
    bool all; /* every finding, rather than a screenful */
    bool color;
    size_t width;        /* in cells; SIZE_MAX if there is no terminal */
    const char *command; /* that shows more of this audit, once options are appended */
    const char *enrol;   /* that finds or registers the stores, if any is not yet; else NULL */
} mc_audit_view;

void mc_audit_text(GString *out, const mc_audit *audit, const mc_audit_view *view);
/* One finding as it stands in that list. */
void mc_finding_brief(GString *out, const mc_audit *audit, const mc_finding *finding,
                      const mc_audit_view *view);
/* One finding with all its records in full. */
void mc_finding_text(GString *out, const mc_audit *audit, const mc_finding *finding,
                     const mc_audit_view *view);

void mc_audit_json(GString *out, const mc_audit *audit, const mc_audit_view *view);
void mc_finding_json(GString *out, const mc_audit *audit, const mc_finding *finding,
                     const mc_audit_view *view);
/* The same, into an open object. */
void mc_finding_json_members(GString *out, const mc_audit *audit, const mc_finding *finding,
                             const mc_audit_view *view);

/* SARIF 2.1.0, with a result for each finding. */
void mc_audit_sarif(GString *out, const mc_audit *audit, const mc_audit_view *view);
/* A row for each record of each finding. No cell is ever read as a formula. */
void mc_audit_csv(GString *out, const mc_audit *audit, const mc_audit_view *view);
/* Prometheus's text format. It holds no record text. */
void mc_audit_metrics(GString *out, const mc_audit *audit, const mc_audit_view *view);
