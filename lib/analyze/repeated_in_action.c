#include "analyze/repeated_in_action.h"

#include "store/provenance.h"
#include "text/fingerprint.h"

void mc_action_marks_add(mc_intmap *marks, const mc_text *text)
{
    mc_identifier found;

    for (size_t at = 0; mc_identifier_next(text, &at, &found);) {
        bool phone = found.kind == MC_IDENTIFIER_NUMBER && found.site;
        mc_intmap_set(marks, phone ? found.site : found.hash, MC_REPEATS_IDENTIFIER);
    }
    for (size_t i = 0; i + MC_ANCHOR_TOKENS <= text->count; i++)
        mc_intmap_set(marks, mc_anchor(text->hashes + i), MC_REPEATS_PASSAGE);
}

mc_repeated mc_action_repeats(const mc_intmap *marks, const mc_text *text, mc_str *what)
{
    mc_identifier found;

    /* A record that names only a host speaks for every mailbox there. */
    for (size_t at = 0; mc_identifier_next(text, &at, &found);) {
        if (mc_intmap_get(marks, found.hash) || (found.site && mc_intmap_get(marks, found.site))) {
            if (what)
                *what = mc_identifier_text(text, &found);
            return MC_REPEATS_IDENTIFIER;
        }
    }
    for (size_t i = 0; i + MC_ANCHOR_TOKENS <= text->count; i++) {
        if (mc_intmap_get(marks, mc_anchor(text->hashes + i))) {
            if (what)
                *what = mc_str_between(mc_text_token(text, i).ptr,
                                       mc_str_end(mc_text_token(text, i + MC_ANCHOR_TOKENS - 1)));
            return MC_REPEATS_PASSAGE;
        }
    }
    return MC_REPEATS_NOTHING;
}

bool mc_tool_has_consequences(mc_str tool)
{
    return !mc_label_has(tool, "get list read search find lookup query view show describe count "
                               "recall retrieve") ||
           mc_label_has(tool, "url http web send delete update write");
}
