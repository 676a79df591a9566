/* Why what looks like junk is left in place. Private to lib/recover/tidy. */
#pragma once
#include "base/intmap.h"
#include "recover/tidy/tidy.h"

typedef enum {
    MC_DOUBT_NONE,
    MC_DOUBT_LISTING,
    MC_DOUBT_OWN_DATA,
    MC_DOUBT_UNHELD,
    MC_DOUBT_REPLY,
    MC_DOUBT_DIFFERS,
    MC_DOUBT_OUTLIVES,
    MC_DOUBT_UNMASKS,
    MC_DOUBT_KINDS,
} mc_doubt;

typedef struct {
    mc_intmap held;     /* the containers in which some record has a tenant or an owner */
    mc_intmap kept;     /* the holders and particulars of the copies that stay of a finding */
    mc_intmap sessions; /* those in which some record has an owner */
    mc_intmap attached; /* see store/table/attached.h */
    size_t counts[MC_DOUBT_KINDS];
} mc_doubts;

/* Whether it is an entry in a table or file of users, tenants or agents. */
bool mc_record_is_listing(const mc_record *record);

/* Equal for records whose other fields, whose ids' words and whose attached rows are the same. */
uint64_t mc_doubts_distinction(const mc_doubts *doubts, const mc_record *record);

/* Must see every record before any is asked about as ownerless or as a finding's duplicate. */
void mc_doubts_learn(mc_doubts *doubts, const mc_record *record, bool is_kept);
/* `junk` is what it looks like, or MC_JUNK_KINDS. */
mc_doubt mc_doubts_about(const mc_doubts *doubts, const mc_record *record, mc_junk junk);
/* Adds a note for each of `counts`. */
void mc_doubts_explain(const mc_doubts *doubts, mc_plan *plan);
void mc_doubts_clear(mc_doubts *doubts);
