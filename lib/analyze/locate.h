/* Finds the lines of findings in their text files. */
#pragma once
#include "analyze/audit.h"

/* Fills each finding's `lines`, reading each file once. Evidence must not have been dropped yet. */
void mc_audit_locate(mc_audit *audit);
