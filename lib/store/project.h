/* What a software project holds that is no agent's memory. */
#pragma once
#include <stdbool.h>

/* Whether `folder`, or one above it, is the top of a project. A home folder is none. */
bool mc_project_holds(const char *folder);

/* Source code, a manifest or a lock file, by its name. */
bool mc_project_is_code_file(const char *name);
/* A folder of installed packages, or a tool's cache. */
bool mc_project_is_code_folder(const char *location);

/* Where in node_modules the MCP memory server keeps its memory, unless told otherwise. */
#define MC_PROJECT_MEMORY_PACKAGE "/@modelcontextprotocol/server-memory/dist/"
