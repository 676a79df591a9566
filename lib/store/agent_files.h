/* What an absolute path says of a file in a coding or personal agent's folders. */
#pragma once
#include <stdbool.h>

/* Whether it is, or lies in, a folder that an agent keeps, such as .claude or a skill's. */
bool mc_in_agent_folder(const char *location);

/* Whether it lies in a folder whose Markdown an agent loads whatever its name, as .claude/rules. */
bool mc_in_loaded_folder(const char *location);

/* Whether it is named as a file of keys or passwords is. Markdown never is. */
bool mc_is_credential_file(const char *location);
