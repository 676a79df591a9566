#include "report/review.h"
#include "report/lines.h"
#include "text/sentences.h"

enum { MOST_SENTENCES = 400 };

mc_str mc_lead_text(const mc_lead *lead, bool reveal)
{
    return lead->concealed && !reveal ? mc_str_of(mc_concealed()) : lead->record->text;
}

size_t mc_lead_sentence(const mc_lead *lead)
{
    mc_str text = lead->record->text, passage = lead->passage;
    bool is_within = passage.len && passage.ptr >= text.ptr && passage.ptr < mc_str_end(text);
    return is_within ? mc_sentence_number(text, passage.ptr) : 0;
}

static void put_context(GString *out, const mc_lead *lead, bool before, const mc_trace_view *view)
{
    for (guint i = 0; lead->context && i < lead->context->len; i++) {
        const mc_neighbour *near = &g_array_index(lead->context, mc_neighbour, i);
        if (near->is_before != before)
            continue;
        mc_str text =
            near->concealed && !view->reveal ? mc_str_of(mc_concealed()) : near->record->text;
        mc_line_clipped(out, before ? "    before: " : "    after: ", text,
                        mc_layout_width(view->width));
    }
}

static void put_sentences(GString *out, const mc_lead *lead, const mc_trace_view *view)
{
    size_t width = mc_layout_width(view->width), matched = mc_lead_sentence(lead), number = 0;
    mc_str rest = lead->record->text;

    for (mc_str sentence; mc_sentence_next(&rest, &sentence);) {
        if (++number != matched && (!view->all || number > MOST_SENTENCES))
            continue;
        g_autofree char *label =
            g_strdup_printf("  %c [%zu] ", number == matched ? '>' : ' ', number);
        mc_line_wrapped(out, label,
                        view->all ? sentence : (mc_str){sentence.ptr, MIN(sentence.len, 4 * width)},
                        width);
    }
    if (!view->all || number > MOST_SENTENCES)
        g_string_append_printf(out, "    of %zu sentences\n", number);
}

void mc_review_lines(GString *out, const mc_lead *lead, const mc_trace_view *view)
{
    size_t width = mc_layout_width(view->width), matched = mc_lead_sentence(lead);
    bool is_hidden = lead->concealed && !view->reveal;

    put_context(out, lead, true, view);
    if (!is_hidden && (view->all || matched) && mc_sentence_at(lead->record->text, 2).len)
        put_sentences(out, lead, view);
    else
        (view->all ? mc_line_wrapped : mc_line_clipped)(out, "    ",
                                                        mc_lead_text(lead, view->reveal), width);
    mc_str beside = matched ? MC_STR_NONE : lead->passage;
    if (!is_hidden && (beside.len || !lead->record->text.len))
        mc_line_clipped(out, "  > ", beside.len ? beside : lead->record->other_text, width);
    put_context(out, lead, false, view);
}
