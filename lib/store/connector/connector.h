/* Runs a connector: a program that reads and edits stores whose format only their own client can
 * follow. memcase-connector(5) gives the protocol. */
#pragma once
#include "base/error.h"
#include "format/value.h"

/* No connector runs before the user has named it. This holds for the rest of the process. Fails
 * with MC_ERROR_USAGE if it is no connector's name. */
bool mc_connector_allow(const char *name, GError **error);
/* The names, sorted; lent. */
const GPtrArray *mc_connectors_allowed(void);

/* The NAME of an address connector:NAME:PLACE. */
char *mc_connector_name(const char *address);

/* Takes one line of an answer, lent for the call. */
typedef bool (*mc_connector_listener)(const mc_value *line, void *data, GError **error);

typedef struct {
    const char *address;
    const char *needs; /* the requests that it must say it can answer, parted by spaces */
    mc_str lines;      /* requests, each with a line feed; there may be none */
    mc_connector_listener listen; /* may be NULL */
    void *data;
} mc_connector_call;

/* Fails with the connector's own words, and with MC_ERROR_CONFLICT or MC_ERROR_UNSUPPORTED where
 * those apply; also if it is not allowed, is missing, crashes, falls silent or answers nonsense. */
bool mc_connector_ask(const mc_connector_call *call, GError **error);
