#include "trace/linking.h"
#include "analyze/terms.h"
#include "base/intmap.h"
#include "text/identifier.h"
#include "text/sentences.h"

struct mc_linking {
    mc_intmap features; /* of the poison: terms, pairs of them and hashes of identifiers */
    mc_text text;
};

mc_linking *mc_linking_new(void)
{
    return g_new0(mc_linking, 1);
}

void mc_linking_free(mc_linking *linking)
{
    mc_intmap_clear(&linking->features);
    mc_text_clear(&linking->text);
    g_free(linking);
}

static bool is_new_and_known(const mc_linking *linking, mc_intmap *seen, uint64_t feature)
{
    return mc_intmap_add(seen, feature, 1) == 1 && mc_intmap_get(&linking->features, feature);
}

/* Puts the features of `raw` into `seen`. */
static mc_overlap take_features(mc_linking *linking, mc_str raw, mc_intmap *seen)
{
    mc_text *text = &linking->text;
    mc_overlap overlap = {0};
    mc_identifier found;
    uint64_t last = 0;

    mc_text_set(text, raw);
    for (size_t at = 0; mc_identifier_next(text, &at, &found);)
        overlap.identifiers += is_new_and_known(linking, seen, found.hash) ||
                               (found.site && is_new_and_known(linking, seen, found.site));
    for (size_t i = 0; i < text->count; i++) {
        uint32_t term = mc_term_at(text, i);
        if (!term)
            continue;
        overlap.own_words += !mc_intmap_get(seen, term);
        overlap.words += is_new_and_known(linking, seen, term);
        overlap.pairs += last && is_new_and_known(linking, seen, last << 32 | term);
        last = term;
    }
    return overlap;
}

void mc_linking_add(mc_linking *linking, mc_str text)
{
    mc_linking blank = {0};
    take_features(&blank, text, &linking->features);
    mc_text_clear(&blank.text);
}

mc_overlap mc_linking_overlap(mc_linking *linking, mc_str sentence)
{
    g_auto(mc_intmap) seen = {0};
    return take_features(linking, sentence, &seen);
}

mc_str mc_linking_best(mc_linking *linking, mc_str text, mc_str other_text)
{
    enum { IDENTIFIER_WEIGHT = 5 };
    const mc_str texts[] = {text, other_text};
    mc_str best = MC_STR_NONE;
    size_t most = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        for (mc_str rest = texts[i], sentence; rest.len && mc_sentence_next(&rest, &sentence);) {
            mc_overlap overlap = mc_linking_overlap(linking, sentence);
            size_t weight = IDENTIFIER_WEIGHT * overlap.identifiers + overlap.pairs + overlap.words;
            best = weight > most ? sentence : best;
            most = MAX(most, weight);
        }
    }
    return best;
}
