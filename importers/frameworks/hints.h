/* What the tables of agent frameworks do not tell by their names. They hold on every engine. */
#pragma once
#include "store/table/layout.h"

extern const mc_table_hint mc_hints_mastra[], mc_hints_adk[], mc_hints_agno[], mc_hints_hindsight[];
