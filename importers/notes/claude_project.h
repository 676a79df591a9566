/* Which projects a memory folder of Claude Code serves. */
#pragma once
#include "store/store.h"

/* Warns if several projects share the folder, or if its project is gone. */
void mc_claude_check_project(mc_store *store);
