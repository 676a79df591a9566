#include "tui/model/texts.h"
#include "analyze/secrets.h"
#include "archive/ledger/trust.h"
#include "report/archive.h"
#include "report/lines.h"
#include "text/escape.h"

/* A list shows this much of a text, and the record's own view all of it. */
enum { LINE_CELLS = 240, DETAIL_CELLS = 4000 };

void mc_put_text(GString *out, const mc_record *record, bool conceal, size_t cells)
{
    mc_escape_append_clipped(out, conceal ? mc_str_of(mc_concealed()) : record->text, cells);
}

char *mc_minute_format(mc_time time, char out[MC_TIME_SIZE])
{
    mc_time_format(time, out);
    if (*out) {
        out[10] = ' ';
        out[16] = '\0';
    }
    return out;
}

void mc_put_provenance(GString *out, const mc_record *record)
{
    mc_put(out, "%s  %s", MC_RECORD_REF(record), record->store->name);
    if (record->tenant.len || record->owner.len)
        mc_put(out, "  %.*s%s%.*s", MC_STR_ARG(record->tenant),
               record->tenant.len && record->owner.len ? "/" : "", MC_STR_ARG(record->owner));
    if (record->source.len)
        mc_put(out, "  from %.*s", MC_STR_ARG(record->source));
    if (MAX(record->created, record->updated) != MC_TIME_NONE)
        mc_put(out, "  %.10s", MC_TIME_TEXT(MAX(record->created, record->updated)));
}

void mc_put_author(GString *out, mc_author author)
{
    if (!author.session.len)
        return;
    mc_put(out, "Written by session %.*s", MC_STR_ARG(author.session));
    if (author.tool.len)
        mc_put(out, " with %.*s", MC_STR_ARG(author.tool));
    if (author.time != MC_TIME_NONE)
        mc_put(out, " at %s", MC_MINUTE_TEXT(author.time));
    g_string_append(out, ".\n");
}

static size_t cells_at(const char *character)
{
    gunichar c = g_utf8_get_char(character);
    return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

void mc_put_cells(GString *out, const char *escaped, size_t cells)
{
    size_t used = 0;
    for (const char *at = escaped; *at; at = g_utf8_next_char(at))
        used += cells_at(at);
    if (used > cells) {
        g_string_append(out, "..");
        for (used += 2; *escaped && (used > cells || !cells_at(escaped));
             escaped = g_utf8_next_char(escaped))
            used -= cells_at(escaped);
    }
    g_string_append_printf(out, "%s%*s", escaped, (int)(cells - used + 2), "");
}

void mc_put_column(GString *out, mc_str text, size_t cells)
{
    g_autofree char *escaped = mc_escape(text);
    mc_put_cells(out, escaped, cells);
}

mc_record *mc_masked(const mc_record *record)
{
    mc_record *copy = mc_record_copy(record);
    if (mc_record_mask_secrets(copy))
        copy->native = MC_STR_NONE;
    return copy;
}

void mc_note_distrust(mc_archive *archive)
{
    if (mc_ledger_distrust(archive))
        mc_set_concealed("(the list is not trusted; v shows it)");
}

mc_lister mc_lister_begin(mc_job_process *worker)
{
    return (mc_lister){.worker = worker,
                       .writer = mc_worker_begin(worker),
                       .heading = g_string_new(NULL),
                       .line = g_string_new(NULL),
                       .detail = g_string_new(NULL),
                       .refs = g_string_new(NULL)};
}

void mc_lister_add(mc_lister *lister, mc_tone tone, const char *name, const char *point)
{
    mc_grid_add(&lister->writer, (mc_row){.tone = tone,
                                          .traits = (uint16_t)lister->traits,
                                          .line = lister->line->str,
                                          .detail = lister->detail->str,
                                          .name = name,
                                          .refs = lister->refs->str,
                                          .point = point});
    g_string_truncate(lister->line, 0);
    g_string_truncate(lister->detail, 0);
    g_string_truncate(lister->refs, 0);
    lister->traits = 0;
}

void mc_lister_add_record(mc_lister *lister, const mc_record *record, const char *ref, bool conceal)
{
    g_autoptr(mc_record) masked = mc_masked(record);
    g_autofree char *name = g_strdup(ref ? ref : MC_RECORD_REF(record));
    mc_put_column(lister->line, mc_str_of(record->store->name), MC_STORE_CELLS);
    mc_put_text(lister->line, masked, conceal, LINE_CELLS);
    mc_put_provenance(lister->detail, record);
    mc_put_text(g_string_append(lister->detail, "\n\n  "), masked, conceal, DETAIL_CELLS);
    g_string_append(lister->refs, name);
    mc_lister_add(lister, lister->tone, name, NULL);
}

void mc_lister_end(mc_lister *lister, mc_view view, const char *empty)
{
    mc_worker_send(lister->worker, &lister->writer, (int)view, lister->heading->str, empty);
    g_string_free(lister->heading, TRUE);
    g_string_free(lister->line, TRUE);
    g_string_free(lister->detail, TRUE);
    g_string_free(lister->refs, TRUE);
}
