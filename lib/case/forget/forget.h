/* Removing a person or a secret from every store and from the archive, for good. Each step may be
 * repeated, so an interrupted run is finished by another. */
#pragma once
#include "archive/list/matcher.h"
#include "archive/list/tidied.h"
#include "recover/plan/plan.h"

typedef struct {
    const char *owner, *tenant; /* either may be NULL */
    const char *const *values;  /* ends with NULL; may be NULL */
    const char *const *keys;    /* likewise: what lies under these is the owner's */
    const char *const *ids;     /* likewise: all ids of the person, each forgotten in its turn */
    bool force;                 /* takes values that are common */
} mc_forget_request;

typedef struct {
    mc_plan_context context;
    mc_forget_request request;
    mc_plan *plan;
    bool is_login;          /* of a user with another of `ids`, which is to be forgotten first */
    bool was_listed;        /* an earlier run has listed the owner */
    size_t removed, masked; /* records in stores, copies included */
    uint64_t erased;        /* lines of the archive */
    /* Text. */
    GPtrArray *proposed;  /* values in the owner's row of a table of users */
    GPtrArray *left;      /* what a store or the archive still holds, or may */
    GPtrArray *spared;    /* what `force` has left in place */
    GPtrArray *unreached; /* logs, backups and vectors */

    /* For this folder. */
    char *owner;            /* the id in its usual spelling, or NULL */
    bool id_is_distinct;    /* a file or a session of that name is not so named by chance */
    bool id_is_code;        /* too short for that, but of letters and digits, and a known owner's */
    bool found_nothing;     /* of an owner who was forced */
    mc_intmap adopted;      /* see unnamed.c */
    mc_intmap gone_threads; /* see threads.c */
    GHashTable *owners;     /* of all stores and snapshots, as a set of text */
    GHashTable *noted;      /* see lines.c; its text is lent by `left` and `spared` */
    struct mc_ties *ties;   /* see ties.h; NULL without an owner */
    mc_tidied *marked;      /* the marks of earlier runs, or NULL */
    mc_list *list;          /* as it will be */
    mc_list_matcher *matcher; /* of that */
    mc_list *sought_list;     /* the same, with the owner's id as a value */
    mc_list_matcher *sought;
    bool id_is_sought;     /* it is long enough for that, and nobody else's */
    GPtrArray *lookalikes; /* text: all owners, and once `sought` is made, the others it matches */
    GPtrArray *new_values; /* text: those that are not listed yet */
    GPtrArray *tenants;    /* text: the owner's; an empty one for none */
    bool id_is_shared;     /* with another tenant's owner */
    GPtrArray *own;        /* of mc_record: the owner's, in the stores */
    GPtrArray *archived;   /* of mc_record: the same in the archive */
} mc_forgetting;

/* Completes the edits of a run that was interrupted, if there was one. */
bool mc_forget_resume(const mc_plan_context *context, GError **error);

/* Changes nothing. Fails with MC_ERROR_USAGE or MC_ERROR_NOT_FOUND on a doubtful request. */
mc_forgetting *mc_forget_plan(const mc_plan_context *context, const mc_forget_request *request,
                              GError **error);
/* Writes all that is held on the owner as JSON, to a file that only the user can read. `jobs` has
 * one for each of their ids, and several make an array. */
bool mc_forget_export(const GPtrArray *jobs, const char *path, GError **error);

void mc_forgetting_free(mc_forgetting *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_forgetting, mc_forgetting_free)
