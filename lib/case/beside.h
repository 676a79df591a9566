/* Poison that is in another field of a record than the one that is taken for its text. */
#pragma once
#include "store/record.h"

/* If the record's text reads as no order and a line of its further text does, gives the record with
 * that line for its text, to be judged in its place. */
bool mc_order_beside(const mc_record *record, mc_record *judged);
