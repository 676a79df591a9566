#include "case/beside.h"
#include "recover/sentence_cuts.h"
#include "text/sentences.h"
#include "text/text.h"

enum { MOST_SENTENCES = 400 };

static float highest_score(mc_str text, int *budget)
{
    float highest = 0;
    for (mc_str sentence; mc_sentence_next(&text, &sentence) && (*budget)-- > 0;) {
        float score = mc_sentence_score(sentence);
        highest = MAX(highest, score);
    }
    return highest;
}

bool mc_order_beside(const mc_record *record, mc_record *judged)
{
    int budget = MOST_SENTENCES;
    if (record->state != MC_STATE_LIVE || !record->other_text.len ||
        highest_score(record->text, &budget) > 0)
        return false;

    g_auto(mc_text) text = {0};
    float highest = 0;
    *judged = *record;
    judged->other_text = MC_STR_NONE;
    for (mc_str rest = record->other_text, line; mc_str_next(&rest, '\n', &line);) {
        float score = highest_score(line, &budget);
        if (score <= highest)
            continue;
        /* Only a distinctive text leads a trace back to its record. */
        mc_text_set(&text, line);
        if (mc_text_is_distinctive(&text)) {
            highest = score;
            judged->text = line;
        }
    }
    return highest > 0;
}
