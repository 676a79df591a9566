#include "report/closure.h"
#include "format/json_out.h"
#include "report/lines.h"

static size_t total_of(const mc_case_summary *s)
{
    return s->reviewed + s->for_review + s->waived;
}

char *mc_closure_progress(const mc_case_summary *s)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%zu of %zu reviewed", s->reviewed, total_of(s));
    if (s->waived)
        g_string_append_printf(text, ", and %zu waived", s->waived);
    return g_string_free(text, FALSE);
}

void mc_closure_json_members(GString *out, const mc_case *c, const mc_case_summary *s)
{
    bool is_open = c && !c->overview.distrust && s->state != MC_CASE_QUIET;
    g_autoptr(GArray) points = is_open ? mc_case_open_points(c, s) : NULL;

    mc_json_put_int(out, "reviewed", (int64_t)s->reviewed);
    mc_json_put_int(out, "review_total", (int64_t)total_of(s));
    mc_json_put_int(out, "waived", (int64_t)s->waived);
    mc_json_begin_array(out, "open");
    for (guint i = 0; points && i < points->len; i++) {
        const mc_open_point *point = &g_array_index(points, mc_open_point, i);
        g_autofree char *next = mc_advice(point->command);
        mc_json_begin_object(out, NULL);
        mc_json_put_text(out, "kind", point->kind);
        mc_json_put_text(out, "what", point->what);
        mc_json_put_text(out, "next", next);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}
