/* The leaves of YAML, TOML, XML and front matter are lines, which do not show that a value has
 * moved to another key or run into its neighbour. So their outlines are compared as well. */
#pragma once
#include "recover/proof/losses.h"
#include "recover/proof/repair.h"
#include "store/store.h"

/* Fails unless `file`, which was as the file `before` is, still parses and differs only in values
 * that an edit touches. Passes a file of another kind, and one that did not parse. */
bool mc_outlines_prove(const mc_store *store, const mc_repair *repair, const mc_file *file,
                       const char *before, mc_losses *losses, GError **error);
