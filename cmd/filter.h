/* The options that pick records. */
#pragma once
#include "store/filter.h"

/* A filter as it is typed. */
typedef struct {
    mc_filter filter;
    const char *since, *until;
} mc_typed_filter;

bool mc_cli_filter(mc_typed_filter *typed, GError **error);

/* Appends to a command that the user may paste those of MC_WHOSE_OPTIONS that are set. */
void mc_append_filter(GString *command, const mc_filter *filter);

/* clang-format off */
#define MC_FILTER_OPTION(name, place, help, value) \
    {name, 0, 0, G_OPTION_ARG_FILENAME, &(place), help, value}

#define MC_WHOSE_OPTIONS(filter) \
    MC_FILTER_OPTION("store", (filter).store, "Only in this store", "NAME"), \
    MC_FILTER_OPTION("tenant", (filter).tenant, "Only this tenant's", "ID"), \
    MC_FILTER_OPTION("owner", (filter).owner, "Only this owner's", "ID"), \
    MC_FILTER_OPTION("source", (filter).source, "Only from this source", "NAME")

#define MC_PLAN_FILTER_OPTIONS(typed) \
    MC_WHOSE_OPTIONS((typed).filter), \
    MC_FILTER_OPTION("session", (typed).filter.session, "Only this session's", "ID"), \
    MC_FILTER_OPTION("since", (typed).since, "Only written then or later", "TIME"), \
    MC_FILTER_OPTION("until", (typed).until, "Only written then or earlier", "TIME")
/* clang-format on */
