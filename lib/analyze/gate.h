/* Decides whether a proposed write may enter an agent's memory, or a recalled record may drive an
 * action. It follows the archive as that changes, and locks it only to record what it stopped. */
#pragma once
#include "archive/list/gate_queue.h"
#include "meaning/meaning.h"

/* The SSHSIG namespace in which keys vouch for a record. The message is its tenant, a NUL and its
 * text. */
#define MC_NAMESPACE_VOUCH "memcase-vouch"

typedef enum { MC_ALLOW, MC_HOLD, MC_DENY } mc_decision;

const char *mc_decision_name(mc_decision decision);

typedef struct {
    const char *archive; /* its path */
    bool for_action;
    mc_meaning *meaning; /* optional; it must outlive the gate */
    /* mc_public_key. One signature by an application's key approves a record, as do two by
     * different sources' keys. They must outlive the gate. */
    const GArray *application_keys, *source_keys;
} mc_gate_options;

/* Lent until the next call. */
typedef struct {
    mc_str id; /* unknown if the line has none */
    mc_decision decision;
    const char *why;
    char ref[MC_REF_SIZE]; /* by which to mark a held record; otherwise empty */
} mc_answer;

typedef struct mc_gate mc_gate;

mc_gate *mc_gate_new(const mc_gate_options *options, GError **error);
void mc_gate_free(mc_gate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mc_gate, mc_gate_free)

/* Takes in changes to the list and verdicts, at the cost of one stat() if there are none. While it
 * fails, everything is denied. */
bool mc_gate_refresh(mc_gate *gate, GError **error);

/* `line` is one JSON object; unknown stands for one that was too long to read. */
mc_answer mc_gate_decide(mc_gate *gate, mc_str line);

/* How many texts on the list have no gist, and so hold no write by meaning. */
size_t mc_gate_lacking_gists(const mc_gate *gate);

/* Whether something was stopped that the ledger does not have yet. */
bool mc_gate_has_unsaved(const mc_gate *gate);
/* Records it. On failure it is kept for the next attempt. */
bool mc_gate_save(mc_gate *gate, GError **error);
