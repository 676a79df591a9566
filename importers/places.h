/* Where products keep their stores unless told otherwise. */
#pragma once
#include "store/discovery.h"

extern const mc_usual_places mc_places;
