/* The paragraphs that agents' own programs write into a new workspace. They are known by their
 * hashes, so one that differs by a byte is a text like any other. */
#pragma once
#include "store/record.h"

bool mc_record_is_stock(const mc_record *record);
