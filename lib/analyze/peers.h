/* Which records can stand in for each other if they say the same. The rule `duplicate` and tidying
 * both ask here. */
#pragma once
#include "store/store.h"

/* False for what means something by being said again, or by its place: a message, a tool's result,
 * a cell, a row such as an order. */
bool mc_record_is_memory(const mc_record *record);
/* Whether it is a message, call or result in a conversation. Only a fresh read tells them all. */
bool mc_record_is_turn(const mc_record *record);

/* Equal for the records of one store, tenant, owner and agent. Good for this process only. */
uint64_t mc_holder_hash(const mc_record *record);

/* Equal for those of them that are recalled together: of one kind, in one container and under one
 * heading. Where nobody owns them, they share a session too. */
uint64_t mc_peers_hash(const mc_record *record);
