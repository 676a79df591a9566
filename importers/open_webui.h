#pragma once
#include "store/table/read.h"

/* An mc_product_read_fn for Open WebUI's tables on a server or in a dump. It keeps those that hold
 * passwords and keys from being read, and so from reaching an archive. */
bool mc_open_webui_pass_over_secrets(mc_tables *tables, GError **error);
