#include "analyze/trend.h"
#include "base/limits.h"
#include "format/json.h"
#include "format/json_out.h"
#include "os/file.h"

/* A line of JSON for each audit. */
#define FILE_NAME "trend"

enum { MOST_KEPT = 400 };

GArray *mc_trend_load(const mc_archive *archive, mc_arena *arena)
{
    g_autofree char *path = g_build_filename(mc_archive_path(archive), FILE_NAME, NULL);
    g_autoptr(GBytes) bytes = mc_file_read(path, MC_MAX_RECORD_SIZE, NULL);
    GArray *points = g_array_new(FALSE, FALSE, sizeof(mc_trend_point));
    mc_str rest = bytes ? mc_arena_copy(arena, mc_str_of_bytes(bytes)) : MC_STR("");

    for (mc_str text; mc_str_next(&rest, '\n', &text);) {
        const mc_value *line = mc_json_parse(text, arena, NULL);
        mc_trend_point point = {.time = mc_value_time(mc_value_get(line, "time")),
                                .complete = mc_value_get_integer(line, "complete", 0),
                                .flagged = mc_value_get(line, "flagged")};
        if (point.time != MC_TIME_NONE && mc_value_is(point.flagged, MC_VALUE_OBJECT))
            g_array_append_val(points, point);
    }
    return points;
}

static void put_line(GString *out, mc_time time, bool complete, mc_str flagged)
{
    g_autoptr(GString) line = g_string_new(NULL);
    mc_json_begin_object(line, NULL);
    mc_json_put_time(line, "time", time);
    mc_json_put_bool(line, "complete", complete);
    mc_json_put_raw(line, "flagged", flagged);
    mc_json_end_object(line);
    g_string_append_c(mc_str_append(out, mc_str_of_string(line)), '\n');
}

static bool add_point(const mc_archive *archive, const GArray *points, mc_time time, bool complete,
                      mc_str flagged, GError **error)
{
    g_autofree char *path = g_build_filename(mc_archive_path(archive), FILE_NAME, NULL);
    g_autoptr(GString) out = g_string_new(NULL);

    for (guint i = points->len - MIN(points->len, MOST_KEPT - 1); i < points->len; i++) {
        const mc_trend_point *point = &g_array_index(points, mc_trend_point, i);
        put_line(out, point->time, point->complete, point->flagged->raw);
    }
    put_line(out, time, complete, flagged);
    return mc_file_replace(path, mc_str_of_string(out), error);
}

bool mc_trend_add(const mc_archive *archive, const mc_audit *audit, GError **error)
{
    if (audit->narrowed)
        return true;
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) points = mc_trend_load(archive, arena);
    g_autoptr(GString) flagged = g_string_new(NULL);

    mc_json_begin_object(flagged, NULL);
    for (guint i = 0; i < audit->rules->len; i++) {
        g_autoptr(GPtrArray) records = mc_audit_flagged(audit, audit->rules->pdata[i]);
        mc_json_put_int(flagged, audit->rules->pdata[i], records->len);
    }
    mc_json_end_object(flagged);
    return add_point(archive, points, audit->now, audit->complete, mc_str_of_string(flagged),
                     error);
}

bool mc_trend_repeat(const mc_archive *archive, mc_time now, GError **error)
{
    g_autoptr(mc_arena) arena = mc_arena_new();
    g_autoptr(GArray) points = mc_trend_load(archive, arena);
    if (!points->len)
        return true;
    const mc_trend_point *last = &g_array_index(points, mc_trend_point, points->len - 1);
    return add_point(archive, points, now, last->complete, last->flagged->raw, error);
}
