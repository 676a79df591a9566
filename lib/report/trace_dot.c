#include "report/trace.h"
#include "text/escape.h"

enum { LABEL_CELLS = 48 };

/* One left-aligned line of a quoted label, where Graphviz would read escapes and entities. */
static void put_label_line(GString *out, mc_str text)
{
    g_autofree char *shown = mc_escape_clipped(text, LABEL_CELLS);

    for (const char *at = shown; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
        if (*at == '&')
            g_string_append(out, "amp;");
    }
    g_string_append(out, "\\l");
}

static void put_lead(GString *out, const mc_lead *lead, const mc_trace_view *view)
{
    const char *style = lead->confirmed ? "solid" : "dashed";

    g_string_append_printf(out, "  \"%s\" [style=%s, color=%s, label=\"%s\\l", lead->ref, style,
                           lead->confirmed ? "red" : "gray40", lead->ref);
    put_label_line(out, mc_str_of(lead->record->store->name));
    put_label_line(out, mc_lead_text(lead, view->reveal));
    g_string_append(out, "\"];\n");
    if (lead->from)
        g_string_append_printf(out, "  \"%s\" -> \"%s\" [style=%s, label=\"%s\"];\n",
                               lead->from->ref, lead->ref, style, mc_link_name(lead->link));
}

void mc_trace_dot(GString *out, const mc_trace *trace, const mc_trace_view *view)
{
    g_string_append(out,
                    "digraph trace {\n  rankdir=LR;\n  node [shape=box, fontname=monospace];\n");
    for (guint i = 0; i < trace->leads->len; i++)
        put_lead(out, trace->leads->pdata[i], view);
    for (guint i = 0; i < trace->sessions->len; i++) {
        const mc_session *session = trace->sessions->pdata[i];
        const char *style = session->exposed ? "solid" : "dashed";
        g_string_append_printf(out, "  session%u [shape=ellipse, style=%s, label=\"", i, style);
        put_label_line(out, mc_str_of(session->id));
        g_string_append(out, "\"];\n");
        if (session->lead)
            g_string_append_printf(out, "  \"%s\" -> session%u [style=%s, label=read];\n",
                                   session->lead->ref, i, style);
    }
    g_string_append(out, "}\n");
}
