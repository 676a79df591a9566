#include "report/audit.h"
#include "report/lines.h"
#include "report/meaning.h"
#include "report/record.h"
#include "store/event.h"
#include "text/escape.h"

#include <inttypes.h>

enum { STORES_SHOWN = 4, SCREEN_LINES = 24, BRIEF_LINES = 3, CLOSING_LINES = 3, LEAST_SHOWN = 2 };

static void put_stores(GString *out, const mc_audit *audit, const mc_audit_view *view)
{
    guint count = audit->stores->len;
    bool each = view->all || count <= STORES_SHOWN;

    g_string_append_printf(out, "Checked %" PRIu64 " record%s in %u store%s", audit->records,
                           mc_plural(audit->records), count, mc_plural(count));
    if (audit->narrowed)
        g_string_append(out, ", by the filters");
    else if (audit->repeats)
        g_string_append_printf(out, ", less %s in backups or replicas",
                               MC_COUNT_WORDS(audit->repeats, "copy", "copies"));
    g_string_append(out, audit->complete ? ".\n" : ". INCOMPLETE: what was not read is unknown.\n");
    if (view->all || audit->coverage.textless || audit->coverage.opaque)
        g_string_append_printf(
            out, "Read %s; %s no text; %s not read.\n",
            MC_COUNT_WORDS(audit->coverage.read, "text", "texts"),
            MC_COUNT_WORDS(audit->coverage.textless, "row has", "rows have"),
            MC_COUNT_WORDS(audit->coverage.opaque, "opaque value was", "opaque values were"));
    for (guint i = 0; each && i < count; i++) {
        const mc_store *store = audit->stores->pdata[i];
        g_autoptr(GString) line = g_string_new(NULL);
        g_autoptr(GString) fields = g_string_new(NULL);

        g_string_printf(line, "%s (%s, %s): %" PRIu64 " %s%s", store->name, store->format,
                        mc_role_name(store->role), store->records,
                        mc_store_is_log(store) ? "event" : "record", mc_plural(store->records));
        if (store->status != MC_STATUS_OK)
            g_string_append_printf(line, ", %s", mc_status_name(store->status));
        mc_store_fields_line(fields, store);
        if (fields->len)
            g_string_append_printf(line, "; %s", fields->str);
        (view->all ? mc_line_wrapped : mc_line_clipped)(out, "  ", mc_str_of_string(line),
                                                        mc_layout_width(view->width));
    }
}

/* "NOTES.md:12", as editors and terminals follow it; NULL if the record has no line. */
static char *place_of(const mc_finding *finding, guint index)
{
    const mc_record *record = finding->records->pdata[index];
    uint32_t line = mc_finding_line(finding, index);
    g_autofree char *path = mc_str_dup(record->path);
    return line ? g_strdup_printf("%s:%u", path, line) : NULL;
}

static void put_heading(GString *out, const mc_finding *finding, const mc_audit_view *view)
{
    static const char *const colors[] = {"\x1b[2m", "\x1b[36m", "\x1b[33m", "\x1b[1;31m"};
    g_autoptr(GString) rest = g_string_new(NULL);
    guint count = finding->records->len;

    g_string_append_printf(out, "%s%-6s%s", view->color ? colors[finding->severity] : "",
                           mc_severity_name(finding->severity), view->color ? "\x1b[0m" : "");
    g_string_printf(rest, "%s  %s, %u record%s", finding->id, finding->rule, count,
                    mc_plural(count));
    if (finding->spared)
        g_string_append_printf(rest, " and %u accepted", finding->spared);
    g_autofree char *place = place_of(finding, 0);
    if (place)
        g_string_append_printf(rest, ", %s", place);
    size_t width = MAX(mc_layout_width(view->width) - 6, place ? rest->len + 4 : 0);
    for (guint i = 0; i < finding->agreeing->len; i++)
        g_string_append_printf(rest, "%s%s", i ? ", " : "; also ",
                               (const char *)finding->agreeing->pdata[i]);
    mc_line_clipped(out, " ", mc_str_of_string(rest), width);
}

static mc_str text_of(const mc_audit *audit, const mc_record *record, const mc_audit_view *view)
{
    return !view->reveal && mc_audit_conceals(audit, record) ? mc_str_of(mc_concealed())
                                                             : record->text;
}

void mc_finding_brief(GString *out, const mc_audit *audit, const mc_finding *finding,
                      const mc_audit_view *view)
{
    const mc_record *first = finding->records->pdata[0];
    size_t width = mc_layout_width(view->width);
    g_autofree char *lead = g_strconcat("       ", MC_RECORD_REF(first), "  ", NULL);

    put_heading(out, finding, view);
    (view->all ? mc_line_wrapped : mc_line_clipped)(out, "       ", mc_str_of(finding->why), width);
    bool shows_passage = finding->is_partial && finding->evidence &&
                         (view->reveal || !mc_audit_conceals_evidence(audit, finding));
    mc_line_clipped(out, lead,
                    shows_passage ? mc_str_of(finding->evidence) : text_of(audit, first, view),
                    width);
}

static void put_totals(GString *out, const mc_audit *audit, size_t width)
{
    g_autoptr(GString) line = g_string_new(NULL);
    guint count = audit->findings->len;

    g_string_printf(line, "%u %sfinding%s", count, audit->known->len ? "new " : "",
                    mc_plural(count));
    for (mc_severity s = MC_SEVERITY_COUNT, shown = 0; s-- > 0;) {
        size_t exactly = mc_audit_count(audit, s) - mc_audit_count(audit, s + 1);
        if (exactly)
            g_string_append_printf(line, "%s %zu %s", shown++ ? "," : ":", exactly,
                                   mc_severity_name(s));
    }
    for (guint i = 0, shown = 0; i < audit->rules->len; i++) {
        size_t by_rule = 0;
        for (guint j = 0; j < count; j++)
            by_rule += ((mc_finding *)audit->findings->pdata[j])->rule == audit->rules->pdata[i];
        if (by_rule)
            g_string_append_printf(line, "%s %s %zu", shown++ ? "," : ". By rule:",
                                   (const char *)audit->rules->pdata[i], by_rule);
    }
    if (audit->accepted->len)
        g_string_append_printf(line, ". Accepted earlier: %u", audit->accepted->len);
    mc_line_wrapped(out, "", mc_str_of_string(g_string_append_c(line, '.')), width);
}

/* One line for the stores that have the same reason. */
static void put_reasons(GString *out, const mc_gap *gaps, guint count, size_t width)
{
    for (guint i = 0, end; i < count; i = end) {
        g_autoptr(GString) line = g_string_new(gaps[i].rule);
        for (end = i; end < count && strcmp(gaps[end].why, gaps[i].why) == 0; end++)
            if (gaps[end].store)
                g_string_append_printf(line, "%s%s", end > i ? ", " : " to ",
                                       gaps[end].store->name);
        g_string_append_printf(line, ": %s.", gaps[i].why);
        mc_line_wrapped(out, "Could not apply ", mc_str_of_string(line), width);
    }
}

static void put_gaps(GString *out, const mc_audit *audit, const mc_audit_view *view)
{
    g_autoptr(GString) line = g_string_new(NULL);
    size_t width = mc_layout_width(view->width);
    const mc_gap *gaps = (const mc_gap *)(void *)audit->gaps->data;

    for (guint i = 0, end; i < audit->gaps->len; i = end) {
        for (end = i; end < audit->gaps->len && gaps[end].rule == gaps[i].rule;)
            end++;
        if (view->all)
            put_reasons(out, gaps + i, end - i, width);
        g_string_append_printf(line, "%s%s", line->len ? ", " : "", gaps[i].rule);
        if (gaps[i].store && audit->stores->len > 1)
            g_string_append_printf(line, " (%u store%s)", end - i, mc_plural(end - i));
    }
    if (line->len && !view->all)
        mc_line_wrapped(out, "Could not apply: ", mc_str_of_string(line), width);
    g_autofree char *caveat = audit->meaning.checked ? mc_meaning_caveat(&audit->meaning) : NULL;
    if (caveat)
        mc_line_wrapped(out, "", mc_str_of(caveat), width);
}

static void put_command(GString *out, const char *lead, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static void put_command(GString *out, const char *lead, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *command = g_strdup_vprintf(format, args);
    va_end(args);
    mc_line_clipped(out, lead, mc_str_of(command), SIZE_MAX);
}

static size_t count_lines(mc_str text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += text.ptr[i] == '\n';
    return count;
}

void mc_audit_text(GString *out, const mc_audit *audit, const mc_audit_view *view)
{
    g_autoptr(GHashTable) quoted = g_hash_table_new(NULL, NULL);
    size_t count = audit->findings->len, shown = 0;
    g_autoptr(GString) gaps = g_string_new(NULL);
    size_t start = out->len;

    put_gaps(gaps, audit, view);
    put_stores(out, audit, view);
    put_totals(out, audit, mc_layout_width(view->width));
    size_t used = count_lines(mc_str_skip(mc_str_of_string(out), start)) +
                  count_lines(mc_str_of_string(gaps)) + CLOSING_LINES;
    size_t fit = MAX((SCREEN_LINES - MIN(used, SCREEN_LINES)) / BRIEF_LINES, LEAST_SHOWN);
    fit = view->all ? count : fit;
    for (size_t i = 0; i < count && shown < fit; i++) {
        const mc_finding *finding = audit->findings->pdata[i];
        /* One record may head many findings; the first of them names the others' rules. */
        if (g_hash_table_add(quoted, finding->records->pdata[0]) || finding->is_partial ||
            count <= fit) {
            mc_finding_brief(out, audit, finding, view);
            shown++;
        }
    }
    mc_str_append(out, mc_str_of_string(gaps));
    if (shown < count)
        put_command(out, "Rest: ", "%s --all", view->command);
    if (count > 0)
        put_command(out, "Next: ", "%s --finding %s", view->command,
                    ((const mc_finding *)audit->findings->pdata[0])->id);
    else if (view->enrol)
        put_command(out, "Next: ", "%s", view->enrol);
    else
        mc_advise(out, "Next: ", "memcase snapshot");
}

static void put_claim(GString *line, const char *name, mc_str value)
{
    if (value.len)
        mc_str_append(g_string_append(g_string_append(line, ", "), name), value);
}

static void put_record(GString *out, const mc_audit *audit, const mc_finding *finding, guint index,
                       const mc_audit_view *view)
{
    const mc_record *record = finding->records->pdata[index];
    g_autofree char *place = place_of(finding, index);
    g_autoptr(GString) line = g_string_new(record->store->name);
    g_autofree char *lead = g_strconcat(MC_RECORD_REF(record), "  ", NULL);
    size_t width = mc_layout_width(view->width);

    put_claim(line, "at ", mc_str_of(place));
    put_claim(line, "id ", record->id);
    put_claim(line, "tenant ", record->tenant);
    put_claim(line, "owner ", record->owner);
    put_claim(line, "kind ", record->kind);
    put_claim(line, "source ", record->source);
    put_claim(line, "approval ", record->approval);
    put_claim(line, "written ", mc_str_of(MC_TIME_TEXT(mc_record_born(record))));
    put_claim(line, "in ", record->where);
    if (record->expires != MC_TIME_NONE && record->expires < audit->now)
        g_string_append_printf(line, ", expired %s ago",
                               MC_DURATION_TEXT(audit->now - record->expires));
    mc_line_wrapped(out, lead, mc_str_of_string(line), width);
    mc_line_wrapped(out, "    ", text_of(audit, record, view), width);
}

void mc_finding_text(GString *out, const mc_audit *audit, const mc_finding *finding,
                     const mc_audit_view *view)
{
    size_t width = mc_layout_width(view->width);

    put_heading(out, finding, view);
    mc_line_wrapped(out, "", mc_str_of(finding->why), width);
    if (finding->evidence && (view->reveal || !mc_audit_conceals_evidence(audit, finding)))
        mc_line_wrapped(out, "It reads: ", mc_str_of(finding->evidence), width);
    if (finding->accepted)
        mc_line_wrapped(out, "Accepted: ", mc_str_of(finding->accepted), width);
    g_string_append_c(out, '\n');
    for (guint i = 0; i < finding->records->len; i++)
        put_record(out, audit, finding, i, view);
    g_string_append_c(out, '\n');
    if (view->enrol) {
        put_command(out, "Next: ", "%s", view->enrol);
        return;
    }
    mc_advise(out, "If it is harmless: ", "memcase audit --accept %s --reason TEXT", finding->id);
    mc_advise(out, "\nIf it is poison: ", "memcase trace %s",
              MC_RECORD_REF(finding->records->pdata[0]));
}
