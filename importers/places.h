/* Where products keep their stores unless told otherwise. */
#pragma once
#include "store/discovery.h"

/* Ends with an empty one. */
extern const mc_usual_place mc_places[];
