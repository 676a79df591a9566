#include "tui/model/texts.h"
#include "analyze/secrets.h"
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

mc_lister mc_lister_begin(mc_job_process *worker)
{
    return (mc_lister){.worker = worker,
                       .writer = mc_worker_begin(worker),
                       .line = g_string_new(NULL),
                       .detail = g_string_new(NULL),
                       .refs = g_string_new(NULL)};
}

void mc_lister_add(mc_lister *lister, mc_tone tone, const char *name, const char *point)
{
    mc_grid_add(&lister->writer, (mc_row){.tone = tone,
                                          .line = lister->line->str,
                                          .detail = lister->detail->str,
                                          .name = name,
                                          .refs = lister->refs->str,
                                          .point = point});
    g_string_truncate(lister->line, 0);
    g_string_truncate(lister->detail, 0);
    g_string_truncate(lister->refs, 0);
}

void mc_lister_add_record(mc_lister *lister, const mc_record *record, const char *ref, bool conceal)
{
    g_autoptr(mc_record) masked = mc_record_copy(record);
    mc_record_mask_secrets(masked);
    g_autofree char *name = g_strdup(ref ? ref : MC_RECORD_REF(record));
    mc_escape_append_clipped(lister->line, mc_str_of(record->store->name), 24);
    mc_put_text(g_string_append(lister->line, "  "), masked, conceal, LINE_CELLS);
    mc_put_provenance(lister->detail, record);
    mc_put_text(g_string_append(lister->detail, "\n\n"), masked, conceal, DETAIL_CELLS);
    g_string_append(lister->refs, name);
    mc_lister_add(lister, MC_TONE_PLAIN, name, NULL);
}

void mc_lister_end(mc_lister *lister, mc_view view, const char *empty)
{
    mc_worker_send(lister->worker, &lister->writer, (int)view, empty);
    g_string_free(lister->line, TRUE);
    g_string_free(lister->detail, TRUE);
    g_string_free(lister->refs, TRUE);
}
