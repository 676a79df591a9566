#include "report/meaning.h"
#include "format/json_out.h"
#include "report/lines.h"

static double share_of(const mc_meaning_progress *progress)
{
    return progress->texts ? (double)progress->covered / (double)progress->texts
                           : progress->checked;
}

void mc_meaning_json(GString *out, const mc_meaning_progress *progress)
{
    mc_json_begin_object(out, "meaning");
    mc_json_put_bool(out, "checked", progress->checked);
    mc_json_put_int(out, "texts", (int64_t)progress->texts);
    mc_json_put_int(out, "covered", (int64_t)progress->covered);
    mc_json_put_real(out, "share", share_of(progress));
    mc_json_put_int(out, "embedded", (int64_t)progress->embedded);
    mc_json_put_int(out, "entries_without_vector", (int64_t)progress->unknown);
    mc_json_end_object(out);
}

char *mc_meaning_caveat(const mc_meaning_progress *progress)
{
    if (!progress->checked)
        return g_strdup("Meaning was not checked, so a free rewording or a translation may be "
                        "missed; --meaning checks it.");
    GString *text = g_string_new(NULL);
    if (progress->covered < progress->texts)
        g_string_append_printf(text,
                               "Meaning was checked for %" G_GUINT64_FORMAT " of %s (%d%%) before "
                               "the time ran out.",
                               progress->covered, MC_COUNT_TEXT(progress->texts, "text"),
                               (int)(100 * share_of(progress)));
    if (progress->unknown)
        g_string_append_printf(text,
                               "%sMeaning was not checked for %s without a vector: one that was "
                               "added without the model, erased, or exported without "
                               "--with-similarity.",
                               text->len ? " " : "",
                               MC_COUNT_WORDS(progress->unknown, "list entry", "list entries"));
    return g_string_free(text, text->len == 0);
}
