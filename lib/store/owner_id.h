/* Programs write one UUID with and without dashes, and one e-mail address in any letter case. */
#pragma once
#include "base/str.h"

/* Such an id in lower case, and a UUID with its dashes. NULL for any other id. */
char *mc_owner_id_usual(mc_str id);
