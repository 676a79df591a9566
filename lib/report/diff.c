#include "report/diff.h"
#include "format/json_out.h"
#include "report/change.h"
#include "report/lines.h"
#include "report/record.h"
#include "text/escape.h"

mc_diff_kind mc_diff_kind_of(const mc_record *before, const mc_record *after)
{
    return !before                           ? MC_DIFF_ADDED
           : before->state == MC_STATE_FRAME ? MC_DIFF_FILE
           : !after                          ? MC_DIFF_REMOVED
                                             : MC_DIFF_CHANGED;
}

static bool conceals(const mc_diff_view *view, const mc_record *record)
{
    return record && mc_list_matcher_conceals(view->matcher, record);
}

static mc_author author_of(const mc_diff_view *view, const mc_record *after)
{
    return view->authors && after ? mc_authors_find(view->authors, after)
                                  : (mc_author){.time = MC_TIME_NONE};
}

static void put_author(GString *out, mc_author author)
{
    if (!author.session.len)
        return;
    mc_put(out, "    written by session %.*s", MC_STR_ARG(author.session));
    if (author.tool.len)
        mc_put(out, " with %.*s", MC_STR_ARG(author.tool));
    if (author.time != MC_TIME_NONE)
        mc_put(out, " at %s", MC_TIME_TEXT(author.time / MC_SECOND * MC_SECOND));
    g_string_append_c(out, '\n');
}

void mc_diff_entry_text(GString *out, const mc_record *before, const mc_record *after,
                        const mc_diff_view *view)
{
    static const char *const colors[] = {"\x1b[32m", "\x1b[31m", "\x1b[33m", "\x1b[33m"};
    mc_diff_kind kind = mc_diff_kind_of(before, after);
    const mc_record *shown = after ?: before;
    g_string_append_printf(out, "%s%c%s ", view->color ? colors[kind] : "", "+-~~"[kind],
                           view -> color ? "\x1b[0m" : "");
    if (kind == MC_DIFF_FILE) {
        mc_escape_append(out, shown->path);
        g_string_append(out, ", around its records");
    } else {
        mc_record_line(out, shown, conceals(view, shown),
                       view->width == SIZE_MAX ? SIZE_MAX : view->width - 2);
    }
    g_string_append_c(out, '\n');
    if (before && after)
        mc_change_lines(out, before, after, conceals(view, before) || conceals(view, after),
                        view->color);
    put_author(out, author_of(view, after));
}

static void put_author_json(GString *out, mc_author author)
{
    if (!author.session.len) {
        mc_json_put_text(out, "written_by", NULL);
        return;
    }
    mc_json_begin_object(out, "written_by");
    mc_json_put_str(out, "session", author.session);
    mc_json_put_str(out, "tool", author.tool.len ? author.tool : MC_STR_NONE);
    mc_json_put_time(out, "time", author.time);
    mc_json_end_object(out);
}

void mc_diff_entry_json(GString *out, const mc_record *before, const mc_record *after,
                        const mc_diff_view *view)
{
    if (!before || !after) {
        mc_record_json_members(out, after ?: before, conceals(view, after ?: before));
    } else if (before->state == MC_STATE_FRAME) {
        bool conceal = conceals(view, before) || conceals(view, after);
        mc_json_put_text(out, "store", after->store->name);
        mc_json_put_str(out, "path", after->path);
        mc_json_put_str(out, "before", conceal ? MC_STR_NONE : before->text);
        mc_json_put_str(out, "after", conceal ? MC_STR_NONE : after->text);
    } else {
        mc_record_json(out, "before", before, conceals(view, before));
        mc_record_json(out, "after", after, conceals(view, after));
        mc_change_json_fields(out, before, after);
    }
    if (view->authors && after)
        put_author_json(out, author_of(view, after));
}
