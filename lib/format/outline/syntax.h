/* What the parsers of outlines share. Each reads `outline->text`, and says whether it parses. */
#pragma once
#include "format/outline/outline.h"

/* NULL past MC_MAX_DEPTH. */
mc_node *mc_outline_add(mc_outline *outline, mc_node *parent, mc_node_kind kind, mc_str name);

bool mc_outline_read_yaml(mc_outline *outline);
bool mc_outline_read_toml(mc_outline *outline);
bool mc_outline_read_xml(mc_outline *outline);
