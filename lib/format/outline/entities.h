/* The text of XML as a program gets it. Only entities that the file itself spells out are expanded,
 * and only so far. */
#pragma once
#include "format/outline/outline.h"

/* Gives each scalar its `value`, or sets `lacks_entity`. */
void mc_outline_decode_xml(mc_outline *outline);
