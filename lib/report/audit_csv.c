#include "report/audit.h"
#include "text/escape.h"

static bool opens_formula(const char *cell)
{
    g_autofree char *plain = g_utf8_normalize(cell, -1, G_NORMALIZE_NFKC);
    const char *first = plain + strspn(plain, " \"");
    return *first && strchr("=+-@", *first);
}

/* A spreadsheet set to another separator would start a cell after a semicolon too. */
static void put_cell(GString *out, mc_str value)
{
    enum { LOOK_AHEAD = 16 }; /* characters */
    g_autofree char *shown = mc_escape(value);

    g_string_append_c(out, '"');
    for (const char *at = shown; *at; at++) {
        if (at == shown || at[-1] == ';') {
            const char *first = at + strspn(at, " \""), *end = first;
            for (int i = 0; i < LOOK_AHEAD && *end; i++)
                end = g_utf8_next_char(end);
            g_autofree char *opening = g_strndup(first, (size_t)(end - first));
            if (opens_formula(opening))
                g_string_append_c(out, '\'');
        }
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
    }
    g_string_append_c(out, '"');
}

static void put_row(GString *out, const mc_finding *finding, const mc_record *record, bool conceal)
{
    const mc_str cells[] = {
        mc_str_of(finding->id),
        mc_str_of(finding->rule),
        mc_str_of(mc_severity_name(finding->severity)),
        mc_str_of(finding->why),
        mc_str_of(MC_RECORD_REF(record)),
        mc_str_of(record->store->name),
        record->path,
        record->id,
        record->tenant,
        record->owner,
        record->source,
        mc_str_of(MC_TIME_TEXT(record->created)),
        mc_str_of(MC_TIME_TEXT(record->expires)),
        conceal ? MC_STR_NONE : record->text,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        put_cell(out, cells[i]);
        g_string_append(out, i + 1 < G_N_ELEMENTS(cells) ? "," : "\r\n");
    }
}

void mc_audit_csv(GString *out, const mc_audit *audit, const mc_audit_view *view)
{
    g_string_append(out, "finding,rule,severity,why,ref,store,path,id,tenant,owner,source,created,"
                         "expires,text\r\n");
    for (guint i = 0; i < audit->findings->len; i++) {
        const mc_finding *finding = audit->findings->pdata[i];
        for (guint j = 0; j < finding->records->len; j++) {
            const mc_record *record = finding->records->pdata[j];
            put_row(out, finding, record, !view->reveal && mc_audit_conceals(audit, record));
        }
    }
}
