/* Each rule's count of flagged records, now and in earlier scheduled audits. Those counts are of
 * all tenants, so an extract has none. */
#pragma once
#include "case/case.h"
#include "report/markup.h"

void mc_trend_section(mc_markup *page, const mc_case *c);
/* The member `trend`. */
void mc_trend_json(GString *out, const mc_case *c);
