/* Whose a record is, by the conventions that applications follow in namespaces, keys and paths:
 * "acme:alice", "memories.alice", "org:acme:user:alice". --map overrides the guess. */
#pragma once
#include "store/reader.h"

typedef enum {
    MC_SCOPE_NAMESPACE, /* a single part is the tenant */
    MC_SCOPE_KEY,       /* a single part only names the thing */
} mc_scope_kind;

/* Fills the tenant and owner that `record` lacks from the parts of `scope` between any of
 * `separators`. `where` is the native field that it came from. */
void mc_scope_take(mc_reader *reader, mc_record *record, mc_str scope, const char *separators,
                   mc_scope_kind kind, const char *where);
