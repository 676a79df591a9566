#include "report/trend.h"
#include "analyze/trend.h"
#include "format/json_out.h"
#include "report/lines.h"

enum { MOST_SHOWN = 14 };

static GArray *latest_points(const mc_case *c, mc_arena *arena)
{
    GArray *points = mc_trend_load(c->archive, arena);
    if (points->len > MOST_SHOWN)
        g_array_remove_range(points, 0, points->len - MOST_SHOWN);
    return points;
}

/* -1 if the rule did not run then. */
static int64_t count_at(const GArray *points, guint index, const char *rule)
{
    return mc_value_get_integer(g_array_index(points, mc_trend_point, index).flagged, rule, -1);
}

static int64_t count_now(const mc_case *c, const char *rule)
{
    g_autoptr(GPtrArray) records = mc_audit_flagged(c->audit, rule);
    return records->len;
}

static void put_row(mc_markup *page, const mc_case *c, const GArray *points, const char *rule)
{
    g_autoptr(GString) earlier = g_string_new(NULL);
    int64_t now = count_now(c, rule), first = -1, most = now;

    for (guint i = 0; i < points->len; i++) {
        int64_t count = count_at(points, i, rule);
        if (count < 0)
            continue;
        g_string_append_printf(earlier, "%s%" G_GINT64_FORMAT "%s", earlier->len ? ", " : "", count,
                               g_array_index(points, mc_trend_point, i).complete ? "" : "?");
        first = first < 0 ? count : first;
        most = MAX(most, count);
    }
    g_autofree char *present = g_strdup_printf("%" G_GINT64_FORMAT, now);
    g_autofree char *change = first < 0 || now == first
                                  ? g_strdup(first < 0 ? "-" : "level")
                                  : g_strdup_printf("%s %" G_GINT64_FORMAT,
                                                    now > first ? "up" : "down", ABS(now - first));
    size_t accepted = mc_audit_accepted_records(c->audit, rule);
    g_autofree char *told =
        accepted ? g_strdup_printf("%s; %zu accepted", change, accepted) : g_strdup(change);
    if (most || accepted)
        mc_markup_row(page, MC_CELLS(rule, earlier->str, present, told));
}

void mc_trend_section(mc_markup *page, const mc_case *c)
{
    if (c->tenant)
        return;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) points = latest_points(c, arena);
    mc_markup_heading(page, 2, "Trend");
    if (!points->len) {
        mc_markup_paragraph(page, "None yet. Each 'memcase audit --new' adds a point to it.");
        return;
    }
    mc_markup_paragraph(page,
                        "The records that each rule flagged in %s since %.10s, oldest first. A "
                        "question mark means that not all could be read.",
                        MC_COUNT_TEXT(points->len, "scheduled audit"),
                        MC_TIME_TEXT(g_array_index(points, mc_trend_point, 0).time));
    mc_markup_begin_table(page, MC_CELLS("Rule", "Earlier", "Now", "Since the first"));
    for (guint i = 0; i < c->audit->rules->len; i++)
        put_row(page, c, points, c->audit->rules->pdata[i]);
    mc_markup_end_table(page);
}

void mc_trend_json(GString *out, const mc_case *c)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) points = mc_trend_load(c->archive, arena);
    mc_json_begin_array(out, "trend");
    for (guint i = 0; !c->tenant && i < points->len; i++) {
        const mc_trend_point *point = &g_array_index(points, mc_trend_point, i);
        mc_json_begin_object(out, NULL);
        mc_json_put_time(out, "time", point->time);
        mc_json_put_bool(out, "complete", point->complete);
        mc_json_put_value(out, "flagged", point->flagged);
        mc_json_end_object(out);
    }
    mc_json_end_array(out);
}
