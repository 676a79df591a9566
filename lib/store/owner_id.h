/* Programs write one UUID with and without dashes, one e-mail address in any letter case, and 42 as
 * 42.0 in a column that has gaps. */
#pragma once
#include "base/str.h"

/* Such an id in lower case, a UUID with its dashes, a number without a fraction. NULL for any other
 * id. */
char *mc_owner_id_usual(mc_str id);
