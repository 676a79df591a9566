/* What happened in a case, on one axis. */
#pragma once
#include "case/case.h"

typedef enum {
    MC_MOMENT_WRITE,
    MC_MOMENT_READ,
    MC_MOMENT_ACTION,
    MC_MOMENT_BACKUP,
    MC_MOMENT_SNAPSHOT,
    MC_MOMENT_REPAIR,
    MC_MOMENT_KINDS,
} mc_moment_kind;

/* "write". */
const char *mc_moment_name(mc_moment_kind kind);

typedef struct {
    mc_time time;
    mc_moment_kind kind;
    bool alarming;   /* poison, an action that carries it, or a backup that holds it */
    bool is_unknown; /* a backup that could not be checked in full */
    char *what;      /* not escaped, and without the text of any record */
    const mc_lead *lead;
    const mc_snapshot *snapshot;
} mc_moment;

/* Of mc_moment, oldest first. */
GArray *mc_case_timeline(const mc_case *c, bool reveal);

/* A confirmed record's place in the tree from the origin to its copies. */
typedef struct {
    const mc_lead *lead;
    int parent; /* an index, or -1 */
    unsigned depth;
    size_t sessions; /* that first read this one */
} mc_branch;

/* Of mc_branch, each before its children. */
GArray *mc_case_tree(const mc_case *c);
