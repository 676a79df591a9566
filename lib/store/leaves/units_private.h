/* What the formats' ways to their units share. */
#pragma once
#include "store/leaves/units.h"

void mc_units_offer(const mc_unit_sink *sink, mc_unit_kind kind, mc_str place,
                    const mc_value *value);
void mc_units_offer_bytes(const mc_unit_sink *sink, mc_unit_kind kind, mc_str place, mc_str bytes);
void mc_units_offer_line(const mc_unit_sink *sink, mc_str line);
/* Offers `*failure`, if there is one, as damage, and clears it. */
void mc_units_offer_damage(const mc_unit_sink *sink, const char *path, mc_str place,
                           GError **failure);

/* Each of these sets `failure` where the rest of the file cannot be read. */
void mc_units_of_sqlite(const char *path, const mc_unit_sink *sink, GError **failure);
void mc_units_of_text(const char *path, mc_str head, const mc_unit_sink *sink, GError **failure);
void mc_units_of_tree(const char *path, const mc_tree_syntax *syntax, const mc_unit_sink *sink,
                      GError **failure);

/* Offers a parsed value at `place`, or if it is large its members. */
void mc_units_offer_tree(const mc_unit_sink *sink, const mc_value *value, GString *place);
